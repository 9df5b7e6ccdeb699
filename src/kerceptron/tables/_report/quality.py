"""Charts of the held-out predictions. Each mark sums up many rows, so that no row is in the page."""

from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_curve

from kerceptron._data.words import quantity
from kerceptron._table_model.encoding import stored_values
from kerceptron._table_model.weights import RowWeights
from kerceptron.tables._evaluation.breakdown import FEWEST_ROWS, pooled_runs
from kerceptron.tables._evaluation.forecasts import Backtest
from kerceptron.tables._evaluation.metrics import (
    COVERAGE,
    Outcomes,
    group_means,
    mean_and_margin,
    weighted_quantile,
)
from kerceptron.tables._evaluation.report import Report
from kerceptron.tables._evaluation.tasks import Classification
from kerceptron.tables._report.charts import MOST_SERIES, Axis, Plot, Unit, legend
from kerceptron.tables._report.markup import card

FEWEST_GROUPED = 10
_GROUPS = 12
# The chart has at most so many points for the judged rows, and goes back twice as far as they reach ahead.
_MOST_POINTS, _HISTORY = 60, 2


def quality_cards(report: Report, held: Outcomes) -> list[Element]:
    """Return the charts that suit the task and its loss."""
    if isinstance(task := report.task, Classification):
        return _class_cards(held, task)
    if quantile := task.loss.share_below:
        is_below = held.truth <= held.predicted
        return [calibration_card(held.predicted, is_below, report.label, held.weight, quantile)]
    if not task.loss.variance_power:
        return _residual_cards(held, report.label)
    # Most counts and costs lie far from their mean, so only the means of many rows say anything.
    weights, exposure = RowWeights(held.weight, held.exposure), report.model.exposure
    label = report.label + (f" per {exposure.name}" if exposure else "")
    stated, actual = weights.rates(held.predicted), weights.rates(held.truth)
    return [calibration_card(stated, actual, label, weights.sample_weight)]


def _class_cards(held: Outcomes, task: Classification) -> list[Element]:
    cards, positive = [], task.positive_position
    if (stated := held.probabilities) is not None and len(task.classes) == 2:
        event = f"were {task.classes[positive]!r}"
        cards.append(calibration_card(stated[:, positive], held.truth == positive, event, held.weight))
    elif stated is not None:
        is_right = held.truth == stated.argmax(axis=1)
        cards.append(calibration_card(stated.max(axis=1), is_right, "were right", held.weight))
    return cards + precision_recall_cards(held, task.classes, positive)


def groups_by(values: np.ndarray) -> np.ndarray:
    """Return each row's group of rising value. They are evenly wide, but widened until each has enough rows."""
    low, high = np.quantile(values.astype(float), [0.005, 0.995])
    places = np.searchsorted(np.linspace(low, high, _GROUPS + 1)[1:-1], values, "right")
    return pooled_runs(np.bincount(places), max(FEWEST_GROUPED, min(len(values) // 30, 100)))[places]


def calibration_card(
    stated: np.ndarray, actual: np.ndarray, words: str, weights: np.ndarray | None = None, quantile: float = 0
) -> Element:
    """Return the mean of `actual` and its 95% bounds, in groups of rising `stated` value.

    `actual` is a mask of the event that `words` name, or else the label that they name. Given a `quantile`, it is a
    mask of the labels at or below their prediction.
    """
    weights, groups = np.ones(len(stated)) if weights is None else weights, groups_by(stated)
    x, members = group_means(groups, stated, weights), (groups == group for group in np.unique(groups))
    y, margins = np.array([mean_and_margin(actual[rows], weights[rows]) for rows in members], float).T
    bounds = np.column_stack([y - margins, y + margins]).clip(0, 1 if actual.dtype == bool else None)
    if quantile:
        across = Axis.around(f"Predicted {words}", x)
        up = Axis.around("Share at or below the prediction", np.append(bounds, quantile), "share")
    elif actual.dtype == bool:
        across = Axis.around("Stated probability", np.append(x, bounds), "share")
        up = replace(across, title=f"Share that {words}")
    else:
        across = Axis.around(f"Predicted {words}", np.append(x, bounds))
        up = replace(across, title=f"Actual {words}")
    plot = Plot("Calibration", across, up)
    plot.line([across.low, across.high], [quantile] * 2 if quantile else [up.low, up.high], "guide")
    for at, ends in zip(x, bounds, strict=True):
        plot.line([at, at], ends, "whisker")
    plot.dots(x, y, "s0")
    caption = "Each dot is a group of judged rows, with its 95% interval. The dashed line is ideal."
    return card("Calibration", plot.svg, caption=caption)


def precision_recall_cards(held: Outcomes, classes: list[str], positive: int) -> list[Element]:
    """Return one chart, if any can be drawn: a curve for the positive class of two, or for the rarest of more."""
    if (scores := held.scores if held.probabilities is None else held.probabilities) is None:
        return []
    truth, weights, names = held.truth, held.weights, []
    counts = np.bincount(truth, minlength=len(classes))
    wanted = [positive] if len(classes) == 2 else np.argsort(counts, kind="stable").tolist()
    wanted = [label for label in wanted if label < scores.shape[1] and 0 < counts[label] < len(truth)]
    if not (drawn := sorted(wanted[:MOST_SERIES])):
        return []
    plot = Plot("Precision against recall", Axis("Recall", 0, 1, "share"), Axis("Precision", 0, 1, "share"))
    for number, label in enumerate(drawn):
        is_label, called = truth == label, held.predicted == label
        precision, recall, _ = precision_recall_curve(is_label, scores[:, label], sample_weight=weights)
        # The highest threshold that reaches each percent of recall.
        steps = np.unique(np.searchsorted(-recall, -np.linspace(0.01, 1, 100), "right") - 1)
        plot.line(np.append(recall[steps], 0), precision[np.append(steps, steps[-1])], f"s{number}")
        if called.any():
            found = weights @ (called & is_label)
            plot.dots([found / (weights @ is_label)], [found / (weights @ called)], f"s{number}")
        area = average_precision_score(is_label, scores[:, label], sample_weight=weights)
        names.append(f"{classes[label]}: PR-AUC {area:.3f}")
    caption = "The dot is the model's own decision. "
    if len(classes) == 2:
        plot.line([0, 1], [held.mean(truth == positive)] * 2, "guide")
        caption = f"Finding {classes[positive]!r} among judged rows, at every threshold. {caption}"
        caption += "The dashed line is chance."
    else:
        some = f", for the {len(drawn)} rarest" if len(drawn) < len(wanted) else ""
        caption += f"Each class is against the rest{some}."
    return [card("Precision against recall", plot.svg, legend(names), caption=caption)]


def _residual_cards(held: Outcomes, label: str) -> list[Element]:
    """Return the residuals against the prediction, and the share of rows within each error."""
    residuals, groups, weights = held.truth - held.predicted, groups_by(held.predicted), held.weights
    x, middle = group_means(groups, held.predicted, weights), group_means(groups, residuals, weights)
    members = (groups == group for group in np.unique(groups))
    bands = [weighted_quantile(residuals[rows], [0.1, 0.9], weights[rows]) for rows in members]
    low, high = np.transpose(bands)
    across = Axis.around(f"Predicted {label}", x)
    up = Axis.around("Actual less predicted", np.concatenate([low, middle, high, [0]]))
    plot = Plot("Residuals", across, up)
    plot.band(x, low, high)
    plot.line([across.low, across.high], [0, 0], "guide")
    plot.line(x, middle, "s0")
    plot.dots(x, middle, "s0")
    caption = "The mean of each group of judged rows, and a band that holds 80% of them. "
    caption += "Above the dashed line, the model guesses too low."

    shares = np.linspace(0, 0.95, 20)
    errors = weighted_quantile(np.abs(residuals), shares, weights)
    across = Axis.around(f"Error in {label}", np.append(errors, 0), margin=0)
    sizes = Plot("Size of the errors", across, Axis("Share of rows within that error", 0, 1, "share"))
    sizes.line(errors, shares, "s0")
    half, most = quantity(errors[10], errors[18]), quantity(errors[18], errors[18])
    within = f"Half of the judged rows are within {half}, and nine in ten within {most}."
    return [
        card("Residuals", plot.svg, caption=caption),
        card("Size of the errors", sizes.svg, caption=within),
    ]


def backtest_card(backtest: Backtest, held: Outcomes, label: str) -> Element:
    """Return the label's mean through time, with the forecast and its interval over the judged rows."""
    past, future = stored_values(backtest.earlier), stored_values(backtest.later)
    split = past.max()
    recent = past >= min(split - _HISTORY * (future.max() - split), np.sort(past)[-FEWEST_ROWS:][0])
    step = -(-len(np.unique(future)) // _MOST_POINTS)
    weights = np.ones(len(past)) if backtest.weights is None else backtest.weights
    then, known = _means_by_time(past[recent], [backtest.labels[recent]], weights[recent], step)
    bounds = [] if held.interval is None else list(held.interval.T)
    series = [held.truth, held.predicted, *bounds]
    when, actual, forecast, *band = _means_by_time(future, series, held.weights, step)

    unit: Unit = "date" if backtest.later.kind == "date" else "number"
    across = Axis.around(backtest.later.name, np.append(then, when), unit, margin=0.02)
    up = Axis.around(label, np.concatenate([known, actual, forecast, *band]))
    plot = Plot("Backtest", across, up)
    caption = "The forecast comes from the rows before the upright line."
    if band:
        plot.band(when, band[0], band[1], "s1")
        caption += f" The band is a row's {COVERAGE:.0%} interval."
    if len(when) < len(future):
        caption += f" Each point is a mean of about {round(len(future) / len(when)):,} rows."
    plot.line([split, split], [up.low, up.high], "guide")
    plot.line(np.append(then, when), np.append(known, actual), "s0 thin")
    plot.line(when, forecast, "s1 thin")
    if len(when) == 1:
        plot.dots(when, forecast, "s1")
    return card("Backtest", plot.svg, legend(["What happened", "Forecast"]), caption=caption)


def _means_by_time(
    times: np.ndarray, series: list[np.ndarray], weights: np.ndarray, step: int
) -> list[np.ndarray]:
    """Return the mean time of each run of `step` different times or more, and then each series' means over those runs."""
    places = np.unique(times, return_inverse=True)[1] // step
    runs = pooled_runs(np.bincount(places))[places]
    return [group_means(runs, values, weights) for values in (times, *series)]
