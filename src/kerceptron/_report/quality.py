"""Charts of the held-out predictions. Each mark sums up many rows, so that no row is in the page."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_curve

from kerceptron._report.axes import Axis
from kerceptron._report.charts import MOST_SERIES, Plot, legend
from kerceptron._report.markup import card
from kerceptron._tables.words import quantity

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


def calibration_card(stated: np.ndarray, happened: np.ndarray, event: str) -> Element:
    """Return how often `event` happened against its stated probability, with Wilson's 95% intervals."""
    groups = groups_by(stated)
    x, y = (np.array([values[rows].mean() for rows in groups]) for values in (stated, happened))
    pull = 1.96**2 / np.array(list(map(len, groups)))
    centre, reach = (y + pull / 2) / (1 + pull), np.sqrt(pull * y * (1 - y) + pull**2 / 4) / (1 + pull)
    span = Axis.around("", np.concatenate([x, centre - reach, centre + reach]), "share")
    plot = Plot(
        "Calibration",
        Axis("Stated probability", span.low, span.high, "share"),
        Axis(f"Share that {event}", span.low, span.high, "share"),
    )
    plot.line([span.low, span.high], [span.low, span.high], "guide")
    for at, low, high in zip(x, centre - reach, centre + reach, strict=True):
        plot.line([at, at], [low, high], "whisker")
    plot.dots(x, y, "s0")
    caption = "Each dot is a group of judged rows, with its 95% interval. The dashed line is ideal."
    return card("Calibration", plot.svg, caption=caption)


def precision_recall_card(
    truth: np.ndarray, predicted: np.ndarray, scores: np.ndarray, classes: Sequence[str], positive: int
) -> Element | None:
    """Return a curve for the positive class of two, or for the rarest of more. None if none can be drawn."""
    counts = np.bincount(truth, minlength=len(classes))
    wanted = [positive] if len(classes) == 2 else np.argsort(counts, kind="stable").tolist()
    wanted = [label for label in wanted if label < scores.shape[1] and 0 < counts[label] < len(truth)]
    if not (drawn := sorted(wanted[:MOST_SERIES])):
        return None
    plot = Plot("Precision against recall", Axis("Recall", 0, 1, "share"), Axis("Precision", 0, 1, "share"))
    names = []
    for number, label in enumerate(drawn):
        is_label, called = truth == label, predicted == label
        precision, recall, _ = precision_recall_curve(is_label, scores[:, label])
        # The highest threshold that reaches each percent of recall.
        steps = np.unique(np.searchsorted(-recall, -np.linspace(0.01, 1, 100), "right") - 1)
        plot.line(np.append(recall[steps], 0), precision[np.append(steps, steps[-1])], f"s{number}")
        if called.any():
            plot.dots([called[is_label].mean()], [is_label[called].mean()], f"s{number}")
        names.append(f"{classes[label]}: PR-AUC {average_precision_score(is_label, scores[:, label]):.3f}")
    caption = "The dot is the model's own decision. "
    if len(classes) == 2:
        plot.line([0, 1], [counts[positive] / len(truth)] * 2, "guide")
        caption = f"Finding {classes[positive]!r} among judged rows, at every threshold. {caption}"
        caption += "The dashed line is chance."
    else:
        caption += "Each class is against the rest" + (
            f", for the {len(drawn)} rarest." if len(drawn) < len(wanted) else "."
        )
    return card("Precision against recall", plot.svg, legend(names), caption=caption)


def residual_cards(truth: np.ndarray, predicted: np.ndarray, label: str) -> list[Element]:
    """Return the residuals against the prediction, and the share of rows within each error."""
    residuals, groups = truth - predicted, groups_by(predicted)
    x, middle = (np.array([values[rows].mean() for rows in groups]) for values in (predicted, residuals))
    low, high = np.array([np.quantile(residuals[rows], [0.1, 0.9]) for rows in groups]).T
    across = Axis.around(f"Predicted {label}", x)
    plot = Plot(
        "Residuals", across, Axis.around("Actual less predicted", np.concatenate([low, middle, high, [0]]))
    )
    plot.band(x, low, high)
    plot.line([across.low, across.high], [0, 0], "guide")
    plot.line(x, middle, "s0")
    plot.dots(x, middle, "s0")

    shares = np.linspace(0, 0.95, 20)
    errors = np.quantile(np.abs(residuals), shares)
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
