"""Line charts of benchmark results, written to `build/`."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure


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
    Path("build").mkdir(exist_ok=True)
    figure.savefig(f"build/{name}.png", dpi=100)
    print(f"\nWrote build/{name}.png")
