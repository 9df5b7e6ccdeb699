"""The tables of a report as rows of text, which the terminal and the page share."""

from collections.abc import Mapping

import numpy as np

from kerceptron._data.words import is_number, listing, quantity
from kerceptron._table_model.settings import METRICS
from kerceptron.tables._evaluation.breakdown import Breakdown
from kerceptron.tables._evaluation.metrics import COVERAGE, ClassScores, NumberScores, Scores

Grid = list[list[str]]

_WIDEST_CONFUSION = 12
_HEADINGS = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced",
    "auc": "AUC",
    "f1": "F1 of {positive}",
    "pr_auc": "PR-AUC",
    "log_loss": "Log loss",
    "error_rate": "Errors",
    "expected_error_rate": "Errors expected",
    "positive_rate": "Are {positive}",
    "probability": "Probability",
    "flagged": "Flagged",
    "recall": "Recall",
    "false_alarms": "False alarms",
    "actual": "Mean actual",
    "predicted": "Mean predicted",
    "bias": "Too high by",
    "loss": "",
    "share_below": "At or below it",
    "actual_over_predicted": "Actual/predicted",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "coverage": f"In the {COVERAGE:.0%} interval",
}
_RATIOS = ("auc", "f1", "pr_auc", "log_loss", "r2", "actual_over_predicted")
# The other figures of a number are amounts, and those of classes are shares.
_SHARES_OF_NUMBERS = ("share_below", "coverage")


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def baseline_words(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _cell(scores: Scores, name: str, value: float | None, spread: float | None, unit: float) -> str:
    """Return a figure and its spread. An amount gets the decimals that suit `unit`."""
    if value is None:
        return "-"
    if name in _RATIOS:
        return f"{value:z.3f}"
    if isinstance(scores, NumberScores) and name not in _SHARES_OF_NUMBERS:
        return quantity(value, unit) + ("" if spread is None else f" ± {quantity(spread, unit)}")
    return percent(value) + ("" if spread is None else f" ± {100 * spread:.1f}")


def _headings(scores: Scores, positive: str | None) -> dict[str, str]:
    """Return each figure's heading, in the order of a table's columns."""
    headings = {}
    for name, heading in _HEADINGS.items():
        if name != "loss":
            headings[name] = heading.format(positive=positive)
        elif isinstance(scores, NumberScores):
            headings[scores.loss.figure] = scores.loss.title
    return headings


def comparison_table(ours: Scores, others: Mapping[str, Scores], positive: str | None) -> Grid:
    """Return a row for the model and for each of the others, with the figures that suit the model."""
    first, headings = ours.figures(), _headings(ours, positive)
    known = {name for name, value in first.items() if value is not None}
    if isinstance(ours, ClassScores):
        known -= set() if positive else {"f1"}
    elif ours.loss.figure != "rmse":
        known -= {"mae", "r2"} if ours.loss.share_below is None else {"rmse", "mae", "r2"}
        known.add(ours.loss.figure)  # It keeps its place when it is infinite.
    shown, units = [name for name in headings if name in known], first | {"mae": first.get("rmse")}
    rows = [["", *(headings[name] for name in shown)]]
    for model, scores in {"this_model": ours, **others}.items():
        figures = scores.figures()
        cells = (
            _cell(ours, name, figures[name], figures.get(f"{name}_spread"), units[name] or 0)
            for name in shown
        )
        rows.append([baseline_words(model), *cells])
    return rows


def breakdown_table(by: Breakdown, scores: Scores, positive: str | None) -> tuple[str, Grid]:
    """Return a title, and a row for each group. A mean prediction is shown without its margin."""
    headings = _headings(scores, positive)
    shown = [name for name in headings if any(name in group.figures for group in by.groups)]
    overall = scores.figures()
    rows = [[by.column, "Rows", *(headings[name] for name in shown)]]
    for group in by.groups:
        rows.append([group.name, f"{group.rows:,}"])
        for name in shown:
            mean, margin = group.figures.get(name, (None, None))
            is_stated = name in ("predicted", "probability", "expected_error_rate")
            unit = 10 * (overall.get(name) or overall.get("mae") or 0)
            rows[-1].append(_cell(scores, name, mean, None if is_stated else margin, unit))
    return f"By {listing([by.column])}, with 95% margins", rows


def class_table(classes: list[str], scores: ClassScores) -> tuple[str, Grid]:
    """Return a title, and each class's precision and recall beside its row of the confusion matrix."""
    order = np.argsort(
        [float(name) for name in classes] if all(map(is_number, classes)) else range(len(classes))
    )
    guesses = order if len(order) <= _WIDEST_CONFUSION else order[:0]
    precision, recall = scores.precision, scores.recall
    rows = [["Class", "Rows", "Precision", "Recall", *(f"as {classes[j]}" for j in guesses)]]
    for i, counts in zip(order, scores.confusion[order], strict=True):
        shares = percent(precision[i]), percent(recall[i])
        rows.append([classes[i], f"{counts.sum():,}", *shares, *(f"{counts[j]:,}" for j in guesses)])
    title = "By class" if scores.weighted is None else "By class, with weighted shares and counts of rows"
    return title if len(guesses) else f"{title} (--json has the confusion table, which is too wide)", rows


def threshold_table(thresholds: list[dict[str, float | None]]) -> Grid:
    shares = ("flagged", "precision", "recall")
    rows = ([f"{row['threshold']:g}", *(percent(row[name]) for name in shares)] for row in thresholds)
    return [["Threshold", "Rows flagged", "Precision", "Recall"], *rows]


def importance_table(importance: Mapping[str, tuple[float, float]], metric: str) -> Grid:
    unit = max(fall for fall, _ in importance.values())
    in_units = metric not in (*METRICS["classify"], "r2")

    def amount(value: float) -> str:
        return quantity(value, unit) if in_units else f"{100 * value:.1f}"

    words = metric.upper() if metric in ("rmse", "mae") else metric.replace("_", " ")
    header = ["Shuffled column", f"Rise in {words}" if in_units else "Points lost", ""]
    return [header, *([name, amount(fall), f"± {amount(sd)}"] for name, (fall, sd) in importance.items())]
