"""The part of the page on the columns: how much each matters, and the effect of the important ones."""

from itertools import islice
from xml.etree.ElementTree import Element

import numpy as np

from kerceptron._data.words import counted
from kerceptron._table_model.model import TableModel
from kerceptron.tables._evaluation.report import Report
from kerceptron.tables._report.axes import Axis
from kerceptron.tables._report.charts import MOST_SERIES, Plot, bars, dot_chart, legend
from kerceptron.tables._report.markup import card, section
from kerceptron.tables._report.probing import Effect, effect_of, shuffled_relevance

_MOST_BARS, _MOST_EFFECTS = 12, 6
_IMPORTANT = 0.01


def column_shares(report: Report, model: TableModel) -> dict[str, float]:
    """Return each column's share, the largest first; none without a learned kernel or a sample of rows."""
    if report.feature_importances or report.sample is None:
        return report.feature_importances or {}
    return shuffled_relevance(model, report.sample)


def shares_card(shares: dict[str, float], report: Report) -> Element:
    measure = "the rise in held-out loss" if report.feature_importances else "how far predictions move"
    caption = f"Each column's share of {measure} when one is shuffled."
    if rest := list(shares.values())[_MOST_BARS:]:
        caption += f" Not shown: {len(rest):,} more, with {sum(rest):.0%}."
    return card("What it relies on", bars(dict(islice(shares.items(), _MOST_BARS))), caption=caption)


def effects_section(shares: dict[str, float], report: Report, model: TableModel) -> Element | None:
    """Return a chart for each of the most important columns that can be drawn, or None if none can."""
    if (sample := report.sample) is None:
        return None
    leaders = islice(shares.items(), _MOST_BARS)
    found = (effect_of(model, sample, name) for name, share in leaders if share >= _IMPORTANT)
    effects = list(islice(filter(None, found), _MOST_EFFECTS))
    return _effects_section(effects, report, len(shares)) if effects else None


def _effects_section(effects: list[Effect], report: Report, columns: int) -> Element:
    """Return the charts, for some of so many `columns`. They share one scale, so that a flat one is a small effect."""
    means = np.concatenate([effect.means for effect in effects])
    is_share = bool(np.allclose(means.sum(axis=1), 1, atol=1e-4) and means.min() >= 0 and report.classes)
    quantity, series = "Probability" if is_share else "Score", [0]
    if not report.classes:
        title = f"Predicted {report.label}" + (f" per {report.exposure}" if report.exposure else "")
    elif means.shape[1] == 2:
        series = [report.classes.index(report.positive) if report.positive else 1]
        title = f"{quantity} of {report.classes[series[0]]!r}"
    else:
        series, title = sorted(np.argsort(-np.ptp(means, axis=0))[:MOST_SERIES].tolist()), quantity
    scale = Axis.around(title, means[:, series], "share" if is_share else "number")
    names = [report.classes[position] for position in series] if report.classes else []
    lead = (
        "The mean prediction when one column is set to each value, and the others stay as they are. "
        "It shows what the model does, which need not be a cause."
    )
    if len(effects) < columns:
        lead += f" Drawn are {len(effects)} of the {columns:,} columns, by importance."
    if len(series) > 1 and len(series) < means.shape[1]:
        lead += f" The {len(series)} classes that move most are drawn."
    cards = (
        card(effect.column, _chart(effect, series, scale), legend(names), caption=_left_out(effect))
        for effect in effects
    )
    return section("The effect of each column", lead, cards)


def _left_out(effect: Effect) -> str:
    rarer = counted(effect.left_out, "rarer value")
    return f"The {len(effect.grid)} commonest values. Not shown: {rarer}." if effect.left_out else ""


def _chart(effect: Effect, series: list[int], scale: Axis) -> Element:
    description, means = f"{scale.title} by {effect.column}", effect.means[:, series]
    if effect.kind == "category":
        order = np.argsort(-means[:, 0], kind="stable")
        return dot_chart(description, effect.grid[order].tolist(), means[order], scale)
    across = Axis.around(
        effect.column, effect.grid, "date" if effect.kind == "date" else "number", margin=0.03
    )
    plot = Plot(description, across, scale)
    for number, curve in enumerate(means.T):
        plot.line(effect.grid, curve, f"s{number}")
        if len(curve) < 10:
            plot.dots(effect.grid, curve, f"s{number}")
    return plot.svg
