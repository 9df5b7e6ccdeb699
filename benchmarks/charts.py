"""Charts of benchmark results, written to `build/`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from benchmarks.harness import geometric_mean


def save_chart(
    name: str, panels: Mapping[str, Mapping[str, Mapping[int, float]]], x: str, y: str, y_scale: str
) -> None:
    """`panels` maps a title to lines, and a line maps x to y."""
    figure = Figure(figsize=(2 + 4.2 * len(panels), 3.8), layout="constrained")
    for axes, (title, lines) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        for (label, points), marker in zip(lines.items(), "os^Dv", strict=False):
            axes.plot(list(points), list(points.values()), marker=marker, label=label)
        axes.set(title=title, xlabel=x, ylabel=y, xscale="log", yscale=y_scale)
        ticks = sorted({tick for points in lines.values() for tick in points})
        axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        axes.set_xticks([], minor=True)
        axes.grid(alpha=0.3)
        axes.legend()
    _save(figure, name)


def save_ratios(name: str, panels: Mapping[str, Mapping[str, Sequence[float]]], x: str) -> None:
    """`panels` maps a title to rows of ratios. Each ratio is a dot, and a bar marks a row's geometric mean."""
    figure = Figure(figsize=(9.5, 1.5 + 0.42 * max(map(len, panels.values()))), layout="constrained")
    for axes, (title, rows) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        for place, ratios in enumerate(rows.values()):
            axes.plot(ratios, place + np.linspace(-0.15, 0.15, len(ratios)), "o", color="C0", alpha=0.6, ms=5)
            axes.vlines(geometric_mean(ratios), place - 0.35, place + 0.35, color="C3", linewidth=2.5)
        axes.axvline(1, color="black", linewidth=1)
        axes.set(title=title, xscale="log", ylim=(len(rows) - 0.5, -0.5))
        axes.set_yticks(range(len(rows)), list(rows))
        low, high = axes.get_xlim()
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if high / low > 10 else (1, 1.2, 2, 4, 6, 8)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_xticks([], minor=True)
        axes.grid(axis="x", alpha=0.3)
    figure.supxlabel(x, fontsize="medium")
    _save(figure, name)


def _save(figure: Figure, name: str) -> None:
    Path("build").mkdir(exist_ok=True)
    figure.savefig(f"build/{name}.png", dpi=100)
    print(f"\nWrote build/{name}.png")
