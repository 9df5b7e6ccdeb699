"""Notices for where a report's headline would mislead, and what to do about it."""

from collections.abc import Mapping

import numpy as np

from kerceptron._columns import Columns
from kerceptron._evaluation.metrics import COVERAGE, ClassScores, NumberScores, Outcomes, Scores
from kerceptron._evaluation.report import Report
from kerceptron._evaluation.tasks import Classification, Task
from kerceptron._tables.cells import Cells
from kerceptron._tables.words import listing, quantity

_TOO_RARE = 10
_LEAK_ROWS = 5000
# A column gives the label away if it leaves under this share of the label's variation unexplained.
_LEAK = 0.03


def doubts(report: Report, *, streamed: bool = False) -> list[str]:
    """Return the notices that follow from a report's own figures."""
    if isinstance(scores := report.scores, NumberScores):
        return _number_doubts(scores, report.baselines["mean"].figures()["rmse"] or 0)
    counts, found = scores.confusion.sum(axis=1), []
    if rare := [name for name, count in zip(report.classes, counts, strict=True) if count < _TOO_RARE]:
        found.append(f"Too rare to judge, with under {_TOO_RARE} rows each: {listing(rare)}.")
    missed = [
        name
        for name, count, recall in zip(report.classes, counts, scores.recall, strict=True)
        if _TOO_RARE <= count < counts.max() / 2 and (recall or 0) < 0.5
    ]
    if missed:
        remedy = _remedy(report, missed[0], streamed)
        found.append(f"Most rows of a rare class are missed: {listing(missed)}. To find more, {remedy}.")
    if counts.all() and does_no_better(scores, scores.of_constant_guess()):
        ranks = scores.auc is not None and scores.auc > 0.5 + 1 / np.sqrt(counts.min())
        found.append(
            "The model does no better than always naming the commonest class"
            + (", though its probabilities do rank the rows." if ranks else ".")
        )
    return found


def _remedy(report: Report, missed: str, streamed: bool) -> str:
    """Return advice that goes beyond what the fit was given."""
    weights = report.model.get("class_weight")
    reweigh = "--class-weight LABEL=WEIGHT" if streamed else "--class-weight balanced"
    if weights:
        reweigh = "a larger weight for it, as --class-weight LABEL=WEIGHT"
    if len(report.classes) != 2:
        return f"fit with {reweigh}"
    threshold = (
        f"a --threshold {'below' if missed == report.positive else 'above'} {report.threshold or 0.5:g}"
    )
    return f"use {threshold}" if weights or report.threshold else f"use {threshold}, or fit with {reweigh}"


def _number_doubts(scores: NumberScores, rmse_of_mean: float) -> list[str]:
    found = []
    if scores.rmse > 0.995 * rmse_of_mean > 0:  # Where all rows have one label, their mean is no guess.
        found.append("The model does no better than always giving the mean.")
    noise = np.sqrt(COVERAGE * (1 - COVERAGE) / scores.rows)
    if scores.coverage is not None and scores.coverage < COVERAGE - 0.03 - 2 * noise:
        found.append(
            f"The {COVERAGE:.0%} intervals are too narrow for these rows: they hold {scores.coverage:.0%}."
        )
    return found


def does_no_better(scores: ClassScores, baseline: ClassScores) -> bool:
    return (
        scores.accuracy <= baseline.accuracy and scores.balanced_accuracy <= baseline.balanced_accuracy + 0.01
    )


def clearly_better(task: Task, own: Outcomes, baselines: Mapping[str, Outcomes]) -> list[str]:
    """Return a notice for each baseline whose loss or errors are lower by 2% and by 2.5 standard errors."""
    found, measures = [], [(task.row_losses, "log_loss")]
    # Weights and thresholds give up accuracy on purpose, so a baseline that heeds them less is no better.
    if isinstance(task, Classification) and not (task.class_weight or task.cutoff):
        measures.append((task.row_errors, "accuracy"))
    for name, baseline in baselines.items() if len(own.truth) >= 3 * _TOO_RARE else ():
        for by_row, figure in measures:
            gains = by_row(own) - by_row(baseline)
            if gains.mean() > max(0.02 * by_row(own).mean(), 2.5 * gains.std() / np.sqrt(len(gains))):
                figures = _side_by_side(task.measure(baseline), task.measure(own), figure)
                found.append(f"{name.replace('_', ' ').capitalize()} is clearly better here: {figures}.")
                break
    return found


def _side_by_side(first: Scores, second: Scores, figure: str = "accuracy") -> str:
    if isinstance(first, ClassScores) and isinstance(second, ClassScores):
        if figure == "log_loss":
            return f"log loss {first.log_loss:.3f} against {second.log_loss:.3f}"
        return f"accuracy {first.accuracy:.1%} against {second.accuracy:.1%}"
    assert isinstance(first, NumberScores) and isinstance(second, NumberScores)  # noqa: PT018
    return f"RMSE {quantity(first.rmse, second.rmse)} against {quantity(second.rmse, second.rmse)}"


def worse_later(task: Task, folds: Outcomes, later: Outcomes, column: str) -> list[str]:
    """Return a notice if the errors on the latest rows exceed those in folds by a fifth and by three standard errors."""
    usual, late = task.row_errors(folds), task.row_errors(later)
    noise = np.sqrt(usual.var() / len(usual) + late.var() / len(late))
    if late.mean() - usual.mean() <= max(0.2 * usual.mean(), 3 * noise):
        return []
    return [
        f"Fitted on the earlier rows by {column!r} and judged on the latest, the model does much worse: "
        f"{_side_by_side(task.measure(later), task.measure(folds))}. If it is to predict the future, "
        f"believe that figure, and fit with --time {column!r}."
    ]


def leaks(task: Task, cells: Cells, truth: np.ndarray, copies: np.ndarray) -> list[str]:
    """Return a notice that names the columns from which, alone, the label nearly follows.

    Sorted by such a column, neighbouring rows have nearly the same label. Equal rows count once.
    """
    if not isinstance(cells, Columns):
        return []
    rows = np.random.default_rng(0).permutation(np.unique(copies, return_index=True)[1])[:_LEAK_ROWS]
    labels, counts = np.unique(truth[rows], return_inverse=True, return_counts=True)[1:]
    ranks = (np.cumsum(counts) - counts / 2)[labels]

    def variation(values: np.ndarray) -> float:
        order = np.argsort(values, kind="stable")
        if isinstance(task, Classification):  # It takes a few changes to pass through all the classes.
            return float(np.count_nonzero(np.diff(labels[order])) - (len(counts) - 1))
        return float(np.sum(np.diff(ranks[order]) ** 2))

    columns = {column.name: column.values for column in cells}
    if len(rows) - counts.max() < 2 * _TOO_RARE or len(columns) < 2:
        return []
    by_chance = variation(np.zeros(len(rows)))
    telling = [name for name, values in columns.items() if variation(values[rows]) < _LEAK * by_chance]
    if not telling:
        return []
    return [
        f"One column alone all but gives the label away: {listing(telling)}. If it is known only after the "
        "label is, the figures are too good to be true: leave it out with --drop."
    ]
