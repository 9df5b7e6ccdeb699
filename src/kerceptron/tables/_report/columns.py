"""The part of the page on the columns: how much each matters, and the effect of those that do."""

from dataclasses import replace
from itertools import islice
from xml.etree.ElementTree import Element

import numpy as np

from kerceptron._data.columns import Columns
from kerceptron._data.words import counted, quantity
from kerceptron._table_model.answers import predict_cells
from kerceptron._table_model.cells import Cells, SparseCells, shuffled
from kerceptron._table_model.effects import Effect, classes_in, effects_by_column
from kerceptron._table_model.encoding import stored_values
from kerceptron._table_model.model import TableModel
from kerceptron.tables._evaluation.breakdown import FEWEST_ROWS, pooled_runs
from kerceptron.tables._evaluation.metrics import Outcomes, standard_error
from kerceptron.tables._evaluation.report import Report
from kerceptron.tables._report.charts import MOST_SERIES, Axis, Plot, Unit, bars, interval_rows, legend
from kerceptron.tables._report.markup import card, section

_MOST_BARS = _MOST_LEVELS = 12
# A column matters if it has this share of the importance.
_MATTERS = 0.01
_MOST_COLUMNS, _SHUFFLED_ROWS = 1000, 50_000


def shares_card(report: Report) -> Element:
    """Return each column's share: a learned kernel's own, or else one that is measured on the report's sample."""
    title, measure, facts = "What it relies on", "the rise in held-out loss", report.model.facts()
    shares, margins = facts["feature_importances"] or {}, facts["importance_margins"] or {}
    if not shares and (report.held_out is None or beats_guess(report.held_out)):
        (shares, margins), measure = (
            shuffled_relevance(report.model, report.sample),
            "how far predictions move",
        )
    if not any(shares.values()):
        return card(title, caption="No column, since the model does no better than a guess.")
    caption = f"Each column's share of {measure} when one is shuffled{', with a 95% margin' * bool(margins)}."
    if rest := list(shares.values())[_MOST_BARS:]:
        caption += f" Not shown: {len(rest):,} more, with {sum(rest):.0%}."
    return card(title, bars(dict(islice(shares.items(), _MOST_BARS)), margins), caption=caption)


def effects_section(report: Report) -> Element | None:
    """Return a chart for each column that matters. They share one scale, so that a flat one is a small effect."""
    model = report.model
    try:
        table = model.effects()
    except ValueError:  # Only a learned kernel has effects, and only one that this release fitted.
        return None
    matter = [name for name, share in (model.importances or {}).items() if share >= _MATTERS]
    drawable = {effect.column: _without_rows(effect, report.sample) for effect in effects_by_column(table)}
    drawn = [
        effect
        for name in matter
        for column, effect in drawable.items()
        if effect
        and (column == name or (column.startswith(f"{name}: ") and column not in model.encoding.kinds))
    ]
    if not drawn:
        return None
    heights, classes = np.concatenate([effect.heights for effect in drawn]), classes_in(table)
    series = sorted(np.argsort(-np.ptp(heights[:, :, 0], axis=0))[:MOST_SERIES].tolist())
    names, neutral = [classes[place] for place in series if classes], float("relativity" in table)
    scale = Axis.around(_scale_words(model, bool(neutral)), np.append(heights[:, series], neutral))
    lead = _lead(model, len(model.columns) - len({effect.column for effect in drawn} & set(matter)))
    if len(series) < len(classes):
        lead += f" The {len(series)} classes that move most are drawn."
    cards = (_effect_card(effect, series, names, scale, neutral) for effect in drawn)
    return section("The effect of each column", lead, cards)


def _without_rows(effect: Effect, sample: Cells) -> Effect | None:
    """Return what can be drawn without showing a single row, a rare level or a column's extremes, if anything can."""
    if effect.kind == "category":
        effect = effect.commonest(_MOST_LEVELS, FEWEST_ROWS)
    else:
        # A forecast has a knot at each time, which may follow that time's one row.
        effect = effect.pooled(pooled_runs(effect.rows))
        if isinstance(sample, Columns) and (column := sample.named.get(effect.column)) is not None:
            if len(values := np.sort(stored_values(column[~column.is_missing]))) < 2 * FEWEST_ROWS:
                return None
            effect = effect.between(values[FEWEST_ROWS - 1], values[-FEWEST_ROWS])
    if effect.gap and effect.gap.rows[0] < FEWEST_ROWS:
        effect = replace(effect, gap=None)
    return effect if len(effect.values) > 1 else None


def _scale_words(model: TableModel, is_relative: bool) -> str:
    if not model.classes:
        return "Relativity" if is_relative else f"Effect on {model.layout.label}"
    is_odds = len(model.classes) == 2
    return f"Log odds of {model.classes[model.positive_position]!r}" if is_odds else "The class's score"


def _lead(model: TableModel, left_out: int) -> str:
    sentences = [
        "How each column moves the answer from that of an average row, with a 95% band.",
        f"Interactions between columns, which no chart shows, make {share:.1%} of the model's variance."
        if (share := model.estimator.interaction_share_)
        else "No columns interact in this model.",
        "An effect is what the model does, which need not be a cause.",
        f"Not drawn: {counted(left_out, 'column')} of little importance, of free text or of rare values.",
    ]
    return " ".join(sentences if left_out else sentences[:-1])


def _caption(effect: Effect, scale: Axis) -> str:
    if effect.left_out:
        return f"The {len(effect.values)} commonest values. Not shown: {counted(effect.left_out, 'rarer value')}."
    if effect.gap is None or effect.heights.shape[1] > 1:
        return ""
    middle, low, high = (quantity(x, 10 * (scale.high - scale.low)) for x in effect.gap.heights[0, 0])
    return f"A missing value has {middle}, within {low} to {high}."


def _effect_card(effect: Effect, series: list[int], names: list[str], scale: Axis, neutral: float) -> Element:
    description, heights = f"{scale.title} by {effect.column}", effect.heights[:, series]
    if effect.kind == "category":
        chart = interval_rows(description, effect.values.tolist(), heights, scale, neutral)
    else:
        unit: Unit = "date" if effect.kind == "date" else "number"
        across = Axis.around(effect.column, effect.values, unit, margin=0.03)
        plot = Plot(description, across, scale)
        plot.line([across.low, across.high], [neutral, neutral], "guide")
        for number, (middle, low, high) in enumerate(heights.transpose(1, 2, 0)):
            plot.band(effect.values, low, high, f"s{number}")
            plot.line(effect.values, middle, f"s{number}")
        chart = plot.svg
    return card(effect.column, chart, legend(names), caption=_caption(effect, scale))


def beats_guess(judged: Outcomes) -> bool:
    """Return whether the answers beat a guess that ignores the inputs, by two standard errors."""
    truth = judged.truth
    if judged.scores is None:
        gains = (truth - judged.mean(truth)) ** 2 - (truth - judged.predicted) ** 2
    elif judged.probabilities is None or truth.max() >= judged.probabilities.shape[1]:
        gains = 1.0 * (truth == judged.predicted) - (truth == np.bincount(truth).argmax())
    else:
        stated = judged.probabilities[np.arange(len(truth)), truth].clip(min=1e-15)
        gains = np.log(stated * len(truth) / np.bincount(truth)[truth])
    return judged.mean(gains) > 2 * standard_error(gains, judged.weights)


def _outputs(model: TableModel, cells: Cells) -> np.ndarray:
    """Return probabilities, failing those scores, or the predicted numbers or rates; of shape (n_rows, n_outputs)."""
    answer = predict_cells(replace(model, exposure=None), cells)
    found = next(part for part in (answer.probabilities, answer.scores, answer.values) if part is not None)
    return found.reshape(len(cells), -1)


def shuffled_relevance(model: TableModel, sample: Cells) -> tuple[dict[str, float], dict[str, float]]:
    """Return each column's share of how far the outputs move when it is shuffled, the largest first, and margins."""
    names = list(model.columns)
    if isinstance(sample, SparseCells):
        columns, counts = np.unique(sample.matrix.indices, return_counts=True)
        commonest = columns[np.argsort(-counts)[:_MOST_COLUMNS]]
        names = list(map(str, commonest + sample.base)) or names
    random = np.random.default_rng(0)
    rows = sample.take(random.permutation(len(sample))[: max(50, _SHUFFLED_ROWS // len(names))])
    usual, order = _outputs(model, rows), random.permutation(len(rows))
    outputs = (_outputs(model, shuffled(rows, name, order)) for name in names)
    moves = np.array([abs(moved - usual).mean(axis=1) for moved in outputs])
    moves /= moves.mean(axis=1).sum() or 1
    shares, margins = moves.mean(axis=1), 1.96 * moves.std(axis=1) / np.sqrt(len(rows))
    ranked = {names[j]: float(shares[j]) for j in np.argsort(-shares, kind="stable")}
    return ranked, dict(zip(names, margins.tolist(), strict=True))
