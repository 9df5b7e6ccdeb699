"""The tables of a report as rows of text, which the terminal and the page share."""

from collections.abc import Mapping

import numpy as np

from kerceptron._data.words import is_number, listing, quantity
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
    "deviance": "{loss}",
    "pinball_loss": "Pinball loss",
    "share_below": "At or below it",
    "actual_over_predicted": "Actual/predicted",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "coverage": f"In the {COVERAGE:.0%} interval",
}
_AMOUNTS = ("rmse", "mae", "deviance", "pinball_loss", "actual", "predicted", "bias")
_RATIOS = ("auc", "f1", "pr_auc", "log_loss", "r2", "actual_over_predicted")
# The figures that say little of a model that was fitted for this one.
_UNSUITED = {"deviance": ("mae", "r2"), "pinball_loss": ("rmse", "mae", "r2")}


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def baseline_words(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _cell(name: str, value: float | None, spread: float | None, unit: float) -> str:
    """Return a figure and its spread. An amount gets the decimals that suit `unit`."""
    if value is None:
        return "-"
    if name in _RATIOS:
        return f"{value:z.3f}"
    if name in _AMOUNTS:
        return quantity(value, unit) + ("" if spread is None else f" ± {quantity(spread, unit)}")
    return percent(value) + ("" if spread is None else f" ± {100 * spread:.1f}")


def _headings(names: list[str], scores: Scores, positive: str | None) -> list[str]:
    loss = scores.loss.title if isinstance(scores, NumberScores) else None
    return [_HEADINGS[name].format(positive=positive, loss=loss) for name in names]


def comparison_table(own: Scores, baselines: Mapping[str, Scores], positive: str | None) -> Grid:
    """Return a row for the model and for each baseline, with the figures that the model has."""
    first = own.figures()
    hidden = (
        _UNSUITED.get(own.loss.figure, ()) if isinstance(own, NumberScores) else () if positive else ("f1",)
    )
    # A deviance keeps its place when it is infinite.
    known = {name for name, value in first.items() if value is not None or name == "deviance"}
    shown = [name for name in _HEADINGS if name in known and name not in hidden]
    rows = [["", *_headings(shown, own, positive)]]
    for model, scores in {"this_model": own, **baselines}.items():
        figures, units = scores.figures(), first | {"mae": first.get("rmse")}
        cells = (
            _cell(name, figures[name], figures.get(f"{name}_spread"), units[name] or 0) for name in shown
        )
        rows.append([baseline_words(model), *cells])
    return rows


def breakdown_table(by: Breakdown, scores: Scores, positive: str | None) -> tuple[str, Grid]:
    """Return a title, and a row for each group. A mean prediction is shown without its margin."""
    shown = [name for name in _HEADINGS if any(name in group.figures for group in by.groups)]
    overall = scores.figures()
    rows = [[by.column, "Rows", *_headings(shown, scores, positive)]]
    for group in by.groups:
        rows.append([group.name, f"{group.rows:,}"])
        for name in shown:
            mean, margin = group.figures.get(name, (None, None))
            is_stated = name in ("predicted", "probability", "expected_error_rate")
            unit = 10 * (overall.get(name) or overall.get("mae") or 0)
            rows[-1].append(_cell(name, mean, None if is_stated else margin, unit))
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
    in_units = metric in _AMOUNTS

    def amount(value: float) -> str:
        return quantity(value, unit) if in_units else f"{100 * value:.1f}"

    words = metric.upper() if metric in ("rmse", "mae") else metric.replace("_", " ")
    header = ["Shuffled column", f"Rise in {words}" if in_units else "Points lost", ""]
    return [header, *([name, amount(fall), f"± {amount(sd)}"] for name, (fall, sd) in importance.items())]
