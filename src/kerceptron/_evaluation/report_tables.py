"""The tables of a report as rows of text, which the terminal and the page share."""

from collections.abc import Mapping

import numpy as np

from kerceptron._evaluation.metrics import COVERAGE, ClassScores, Scores
from kerceptron._tables.words import is_number, quantity

Grid = list[list[str]]

_WIDEST_CONFUSION = 12
_HEADINGS = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced",
    "auc": "AUC",
    "f1": "F1 of {}",
    "pr_auc": "PR-AUC",
    "log_loss": "Log loss",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "coverage": f"In the {COVERAGE:.0%} interval",
}


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _cell(name: str, figures: Mapping[str, float | None], unit: float) -> str:
    value, spread = figures[name], figures.get(f"{name}_spread")
    if value is None or name in ("accuracy", "balanced_accuracy", "coverage"):
        return percent(value) + ("" if spread is None else f" ± {100 * spread:.1f}")
    if name in ("rmse", "mae"):
        return quantity(value, unit) + ("" if spread is None else f" ± {quantity(spread, unit)}")
    return f"{value:z.3f}"


def comparison_table(models: Mapping[str, Scores], positive: str | None) -> Grid:
    """Return a row for each model, with the figures that the first one has."""
    figures = {name: scores.figures() for name, scores in models.items()}
    first = next(iter(figures.values()))
    shown = [name for name in _HEADINGS if first.get(name) is not None and (name != "f1" or positive)]
    return [
        ["", *(_HEADINGS[name].format(positive) for name in shown)],
        *(
            [
                model.replace("_", " ").capitalize(),
                *(_cell(name, own, first.get("rmse") or 0) for name in shown),
            ]
            for model, own in figures.items()
        ),
    ]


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
    title = "By class" if len(guesses) else "By class (--json has the confusion table, which is too wide)"
    return title, rows


def threshold_table(thresholds: list[dict[str, float | None]]) -> Grid:
    shares = ("flagged", "precision", "recall")
    rows = ([f"{row['threshold']:g}", *(percent(row[name]) for name in shares)] for row in thresholds)
    return [["Threshold", "Rows flagged", "Precision", "Recall"], *rows]


def importance_table(importance: Mapping[str, tuple[float, float]], metric: str) -> Grid:
    unit = max(fall for fall, _ in importance.values())
    in_units = metric in ("rmse", "mae")

    def amount(value: float) -> str:
        return quantity(value, unit) if in_units else f"{100 * value:.1f}"

    header = ["Shuffled column", f"Rise in {metric.upper()}" if in_units else "Points lost", ""]
    return [header, *([name, amount(fall), f"± {amount(sd)}"] for name, (fall, sd) in importance.items())]
