"""Each column's effect in a learned kernel, with its band."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from kerceptron._data.columns.column import SECONDS_A_DAY
from kerceptron._data.words import listing
from kerceptron._table_model.effects import MISSING, Effect, classes_in, effects_by_column
from kerceptron.plots import _drawing as drawing
from kerceptron.plots._drawing import Figure
from kerceptron.plots._words import words

_MOST_PANELS, _MOST_LEVELS, _ACROSS = 12, 12, 3
# The letters in a line of a level's name.
_LABEL = 28


def plot_effects(model: Any, columns: Sequence[str] | None = None, *, lang: str = "en") -> Figure:
    """Draw `model.effects()`, with a panel for each column and all on one scale, and return the figure.

    `model` is a learned kernel, or a `TableModel` of one. By default the 12 columns whose effects vary most are
    drawn. A category shows its 12 commonest levels.
    """
    from kerceptron._table_model.model import TableModel, estimator_effects

    text, table = words(lang), model.effects() if isinstance(model, TableModel) else estimator_effects(model)
    effects = _chosen({effect.column: effect for effect in effects_by_column(table)}, columns)
    neutral, classes = float("relativity" in table), classes_in(table)
    title = text["relativity" if neutral else "effect"]
    if len(known := getattr(model, "classes", None) or getattr(model, "classes_", ())) == 2:
        title = text["log_odds"].format(_wrapped(known[getattr(model, "positive_position", 1)], 20))
    across = min(_ACROSS, len(effects))
    down = -(-len(effects) // across)
    labels = [each.values for each in effects if each.kind == "category"]
    lines = [len(names) * max(len(_wrapped(name, _LABEL).splitlines()) for name in names) for names in labels]
    figure = drawing.new_figure(4 * across, max(3.2, 1 + 0.15 * max(lines, default=0)) * down)
    drawn = [each for effect in effects for each in (effect, effect.gap) if each]
    heights = np.concatenate([[neutral], *(each.heights.ravel() for each in drawn)])
    room = 0.05 * (np.ptp(heights) or 1)
    for place, effect in enumerate(effects, 1):
        ax = figure.add_subplot(down, across, place)
        draw = _levels if effect.kind == "category" else _curve
        draw(ax, effect, neutral, text)
        side = "x" if effect.kind == "category" else "y"
        ax.set(**{f"{side}lim": (heights.min() - room, heights.max() + room), f"{side}label": title})
        ax.set_title(_wrapped(effect.column, 40))
        ax.spines[["top", "right"]].set_visible(False)
    if classes:
        line = drawing.matplotlib("lines").Line2D
        keys = [line([], [], color=_colour(number)) for number in range(len(classes))]
        names = [_wrapped(name, 20) for name in classes]
        figure.legend(keys, names, loc="outside lower center", ncols=2 * across)
    return figure


def _chosen(effects: dict[str, Effect], columns: Sequence[str] | None) -> list[Effect]:
    def variance(name: str) -> float:
        heights, rows = effects[name].heights[:, :, 0], effects[name].rows
        return float(np.sum(rows @ (heights - np.average(heights, 0, rows + 1e-9)) ** 2))

    names = sorted(effects, key=variance, reverse=True)[:_MOST_PANELS] if columns is None else columns
    names = [names] if isinstance(names, str) else list(names)
    if (unknown := [name for name in names if name not in effects]) or not names:
        raise ValueError(
            f"The model has no effect of {listing(unknown) or 'any column'} to draw. It has {listing(effects) or 'none'}."
        )
    chosen = [effects[name] for name in names]
    return [each.commonest(_MOST_LEVELS) if each.kind == "category" else each for each in chosen]


def _colour(number: int) -> str:
    return drawing.class_colour(number + 1)  # A single curve is blue.


def _wrapped(name: object, width: int) -> str:
    """Return a name over several lines, since names that were cut short could look alike."""
    return textwrap.fill(str(name), width).replace("$", r"\$")


def _curve(ax: Any, effect: Effect, neutral: float, text: dict[str, str]) -> None:
    x = (SECONDS_A_DAY * effect.values).astype("M8[s]") if effect.kind == "date" else effect.values
    ax.axhline(neutral, color=drawing.GREY, linewidth=0.8, linestyle="--")
    for number, (middle, low, high) in enumerate(effect.heights.transpose(1, 2, 0)):
        ax.plot(x, middle, color=_colour(number))
        ax.fill_between(x, low, high, color=_colour(number), alpha=0.15, linewidth=0)
        if effect.gap:
            ax.axhline(effect.gap.heights[0, number, 0], color=_colour(number), linestyle=":")
    if effect.gap:
        ax.set_xlabel(text["dotted_missing"])
    if effect.kind == "date":
        dates = drawing.matplotlib("dates")
        ax.xaxis.set_major_locator(ticks := dates.AutoDateLocator(minticks=2, maxticks=5))
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks))


def _levels(ax: Any, effect: Effect, neutral: float, text: dict[str, str]) -> None:
    places, count = np.arange(len(effect.values)), effect.heights.shape[1]
    ax.axvline(neutral, color=drawing.GREY, linewidth=0.8, linestyle="--")
    for number, (middle, low, high) in enumerate(effect.heights.transpose(1, 2, 0)):
        at = places + 0.6 * ((number + 0.5) / count - 0.5)
        ax.hlines(at, low, high, color=_colour(number))
        ax.plot(middle, at, "o", color=_colour(number), markersize=4)
    names = [text["missing_level"] if name == MISSING else _wrapped(name, _LABEL) for name in effect.values]
    ax.set_yticks(places, names, fontsize="small")
    ax.set_ylim(len(places) - 0.5, -0.5)
    if effect.left_out:
        ax.set_ylabel(text["commonest"].format(len(places), len(places) + effect.left_out))
