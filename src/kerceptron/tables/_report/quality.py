"""Charts of the held-out predictions. Each mark sums up many rows, so that no row is in the page."""

from collections.abc import Sequence
from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_curve

from kerceptron._data.words import quantity
from kerceptron.tables._evaluation.metrics import Outcomes, mean_and_margin, weighted_quantile
from kerceptron.tables._report.axes import Axis
from kerceptron.tables._report.charts import MOST_SERIES, Plot, legend
from kerceptron.tables._report.markup import card

FEWEST_ROWS = 10
_GROUPS = 12


def groups_by(values: np.ndarray) -> list[np.ndarray]:
    """Return the rows in groups of rising value: evenly wide, but widened until each has enough rows."""
    order, fewest = np.argsort(values, kind="stable"), max(FEWEST_ROWS, min(len(values) // 30, 100))
    ranked = values[order].astype(float)
    low, high = np.quantile(ranked, [0.005, 0.995])
    cuts = [0]
    for cut in np.searchsorted(ranked, np.linspace(low, high, _GROUPS + 1)[1:-1]):
        if min(cut - cuts[-1], len(values) - cut) >= fewest:
            cuts.append(cut)
    return np.split(order, cuts[1:])


def _group_means(
    stated: np.ndarray, actual: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return, for groups of rising `stated` value, its mean, the mean of `actual`, and that mean's 95% bounds."""
    weights, groups = np.ones(len(stated)) if weights is None else weights, groups_by(stated)
    x = np.array([np.average(stated[rows], weights=weights[rows]) for rows in groups])
    y, margins = np.array([mean_and_margin(actual[rows], weights[rows]) for rows in groups], float).T
    return x, y, np.column_stack([y - margins, y + margins]).clip(0, 1 if actual.dtype == bool else None)


def _means_card(
    title: str, across: Axis, up: Axis, ideal: list[float], means: tuple[np.ndarray, np.ndarray, np.ndarray]
) -> Element:
    plot, (x, y, bounds) = Plot(title, across, up), means
    plot.line([across.low, across.high], ideal, "guide")
    for at, ends in zip(x, bounds, strict=True):
        plot.line([at, at], ends, "whisker")
    plot.dots(x, y, "s0")
    caption = "Each dot is a group of judged rows, with its 95% interval. The dashed line is ideal."
    return card(title, plot.svg, caption=caption)


def calibration_card(
    stated: np.ndarray, actual: np.ndarray, words: str, weights: np.ndarray | None = None
) -> Element:
    """Return how often an event happened against its probability, or a label's mean against its prediction.

    `actual` is a mask for an event, which `words` name; otherwise they name the label.
    """
    means, is_share = _group_means(stated, actual, weights), actual.dtype == bool
    span = Axis.around("", np.append(means[0], means[2]), "share" if is_share else "number")
    titles = (
        ("Stated probability", f"Share that {words}")
        if is_share
        else (f"Predicted {words}", f"Actual {words}")
    )
    across, up = (replace(span, title=title) for title in titles)
    return _means_card("Calibration", across, up, [span.low, span.high], means)


def quantile_card(held: Outcomes, quantile: float, label: str) -> Element:
    """Return the share of labels at or below their predicted quantile, against the prediction."""
    means = _group_means(held.predicted, held.truth <= held.predicted, held.weight)
    up = Axis.around("Share at or below the prediction", np.append(means[2], quantile), "share")
    return _means_card("Calibration", Axis.around(f"Predicted {label}", means[0]), up, [quantile] * 2, means)


def precision_recall_card(
    truth: np.ndarray,
    predicted: np.ndarray,
    scores: np.ndarray,
    classes: Sequence[str],
    positive: int,
    weights: np.ndarray | None = None,
) -> Element | None:
    """Return a curve for the positive class of two, or for the rarest of more. None if none can be drawn."""
    counts = np.bincount(truth, minlength=len(classes))
    wanted = [positive] if len(classes) == 2 else np.argsort(counts, kind="stable").tolist()
    wanted = [label for label in wanted if label < scores.shape[1] and 0 < counts[label] < len(truth)]
    if not (drawn := sorted(wanted[:MOST_SERIES])):
        return None
    plot = Plot("Precision against recall", Axis("Recall", 0, 1, "share"), Axis("Precision", 0, 1, "share"))
    names, weights = [], np.ones(len(truth)) if weights is None else weights
    for number, label in enumerate(drawn):
        is_label, called = truth == label, predicted == label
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
        plot.line([0, 1], [np.average(truth == positive, weights=weights)] * 2, "guide")
        caption = f"Finding {classes[positive]!r} among judged rows, at every threshold. {caption}"
        caption += "The dashed line is chance."
    else:
        caption += "Each class is against the rest" + (
            f", for the {len(drawn)} rarest." if len(drawn) < len(wanted) else "."
        )
    return card("Precision against recall", plot.svg, legend(names), caption=caption)


def residual_cards(held: Outcomes, label: str) -> list[Element]:
    """Return the residuals against the prediction, and the share of rows within each error."""
    residuals, groups, weights = held.truth - held.predicted, groups_by(held.predicted), held.weights
    x, middle = (
        np.array([np.average(values[rows], weights=weights[rows]) for rows in groups])
        for values in (held.predicted, residuals)
    )
    low, high = np.array([weighted_quantile(residuals[rows], [0.1, 0.9], weights[rows]) for rows in groups]).T
    across = Axis.around(f"Predicted {label}", x)
    plot = Plot(
        "Residuals", across, Axis.around("Actual less predicted", np.concatenate([low, middle, high, [0]]))
    )
    plot.band(x, low, high)
    plot.line([across.low, across.high], [0, 0], "guide")
    plot.line(x, middle, "s0")
    plot.dots(x, middle, "s0")

    shares = np.linspace(0, 0.95, 20)
    errors = weighted_quantile(np.abs(residuals), shares, weights)
    sizes = Plot(
        "Size of the errors",
        Axis.around(f"Error in {label}", np.append(errors, 0), margin=0),
        Axis("Share of rows within that error", 0, 1, "share"),
    )
    sizes.line(errors, shares, "s0")
    return [
        card(
            "Residuals",
            plot.svg,
            caption="The mean of each group of judged rows, and a band that holds 80% of them. "
            "Above the dashed line, the model guesses too low.",
        ),
        card(
            "Size of the errors",
            sizes.svg,
            caption=f"Half of the judged rows are within {quantity(errors[10], errors[18])}, "
            f"and nine in ten within {quantity(errors[18], errors[18])}.",
        ),
    ]
