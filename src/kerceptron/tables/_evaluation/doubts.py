"""Notices for where a report's headline would mislead, and what to do about it."""

from collections.abc import Callable, Mapping

import numpy as np

from kerceptron._data.columns import Column, Columns
from kerceptron._data.words import listing, quantity
from kerceptron._learned.estimator import LearnedKernel
from kerceptron._table_model.cells import Cells
from kerceptron.tables._evaluation.metrics import (
    COVERAGE,
    ClassScores,
    NumberScores,
    Outcomes,
    standard_error,
)
from kerceptron.tables._evaluation.report import Report
from kerceptron.tables._evaluation.report_tables import baseline_words
from kerceptron.tables._evaluation.tasks import Classification, Regression, Task

_TOO_RARE = 10
_LEAK_ROWS = 5000
# A column gives the label away if it leaves under this share of the label's variation unexplained.
_LEAK = 0.03
WORSE_LATER = (
    "Fitted on the earlier rows by {column!r} and judged on the latest, the model does much worse: {figures}. "
    "If it is to predict the future, believe that figure, and fit with --time {column!r}."
)
WORSE_ON_NEW = (
    "The model leans on {column!r}, and does much worse on a value of it that training lacked: {figures}. "
    "If it is to predict for new ones, believe that figure, and fit with --group {column!r}."
)
_TRY_AUTO = (
    "`kerceptron auto` learns the kernel from the table. It takes longer, and is usually more accurate."
)


def doubts(report: Report) -> list[str]:
    """Return the notices that follow from a report's own figures."""
    if isinstance(scores := report.scores, NumberScores):
        return _number_doubts(report, scores)
    counts, classes, found = scores.confusion.sum(axis=1), report.task.classes, []
    if rare := [name for name, count in zip(classes, counts, strict=True) if count < _TOO_RARE]:
        found.append(f"Too rare to judge, with under {_TOO_RARE} rows each: {listing(rare)}.")
    missed = [
        name
        for name, count, recall in zip(classes, counts, scores.recall, strict=True)
        if _TOO_RARE <= count < counts.max() / 2 and (recall or 0) < 0.5
    ]
    if missed:
        remedy = _remedy(report, missed[0])
        found.append(f"Most rows of a rare class are missed: {listing(missed)}. To find more, {remedy}.")
    if counts.all() and _does_no_better(scores, scores.of_constant_guess()):
        ranks = scores.auc is not None and scores.auc > 0.5 + 1 / np.sqrt(counts.min())
        though = ", though its probabilities do rank the rows" if ranks else ""
        found.append(f"The model does no better than always naming the commonest class{though}.")
    logistic = report.baselines.get("logistic_regression")
    if isinstance(logistic, ClassScores) and not isinstance(report.model.estimator, LearnedKernel):
        if _does_no_better(scores, logistic):
            found.append("A logistic regression does as well as this model here, or better.")
        if isinstance(report.sample, Columns) and scores.accuracy < 1:
            found.append(_TRY_AUTO)
    return found


def _remedy(report: Report, missed: str) -> str:
    """Return advice that goes beyond what the fit was given."""
    task, weights = report.task, getattr(report.model.estimator, "class_weight", None)
    reweigh = "--class-weight LABEL=WEIGHT" if report.over_time else "--class-weight balanced"
    if weights:
        reweigh = "a larger weight for it, as --class-weight LABEL=WEIGHT"
    if len(task.classes) != 2:
        return f"fit with {reweigh}"
    threshold = f"a --threshold {'below' if missed == task.positive else 'above'} {task.threshold or 0.5:g}"
    return f"use {threshold}" if weights or task.threshold else f"use {threshold}, or fit with {reweigh}"


def _number_doubts(report: Report, scores: NumberScores) -> list[str]:
    constant = report.baselines[Regression(scores.loss).constant_name]
    found, guessed = [], constant.figures()[scores.loss.figure] or 0
    # Where all rows have one label, their mean is no guess.
    if scores.r2 is not None and (scores.error or 0) > 0.995 * guessed > 0:
        guess = "the same number" if scores.loss.share_below else "the mean"
        found.append(f"The model does no better than always giving {guess}.")
    noise = np.sqrt(COVERAGE * (1 - COVERAGE) / scores.rows)
    if scores.coverage is not None and scores.coverage < COVERAGE - 0.03 - 2 * noise:
        held = f"{scores.coverage:.0%}"
        found.append(f"The {COVERAGE:.0%} intervals are too narrow for these rows: they hold {held}.")
    return found


def _does_no_better(ours: ClassScores, other: ClassScores) -> bool:
    return ours.accuracy <= other.accuracy and ours.balanced_accuracy <= other.balanced_accuracy + 0.01


def clearly_better(task: Task, ours: Outcomes, baselines: Mapping[str, Outcomes]) -> list[str]:
    """Return a notice of the best baseline whose loss or errors are lower by 2% and by 2.5 standard errors; or none."""
    if len(ours.truth) < 3 * _TOO_RARE:
        return []
    measures = [(task.row_losses, "log_loss")]
    # Weights and thresholds give up accuracy on purpose, so a baseline that heeds them less is no better.
    if isinstance(task, Classification) and not (task.class_weight or task.threshold):
        measures.append((task.row_errors, "accuracy"))
    for by_row, figure in measures:
        losses, gains = by_row(ours), {}
        for name, baseline in baselines.items():
            # A forecast of 0 can have an infinite deviance.
            if np.isfinite(gain := losses - by_row(baseline)).all():
                least = max(0.02 * ours.mean(losses), 2.5 * standard_error(gain, ours.weights))
                gains[name] = ours.mean(gain) if ours.mean(gain) > least else 0
        if any(gains.values()):
            best = max(gains, key=gains.__getitem__)
            figures = _side_by_side(task, baselines[best], ours, figure)
            return [f"{baseline_words(best, task.measure(ours))} is clearly better here: {figures}."]
    return []


def _side_by_side(task: Task, first: Outcomes, second: Outcomes, figure: str = "accuracy") -> str:
    if isinstance(task, Regression):
        one, other = (task.measure(outcomes).error or 0 for outcomes in (first, second))
        return f"{task.loss.title} {quantity(one, other)} against {quantity(other, other)}"
    if figure == "log_loss":
        return f"log loss {task.measure(first).log_loss:.3f} against {task.measure(second).log_loss:.3f}"
    return f"accuracy {task.measure(first).accuracy:.1%} against {task.measure(second).accuracy:.1%}"


def much_worse(task: Task, folds: Outcomes, other: Outcomes, notice: str, column: str) -> list[str]:
    """Return the `notice` if the errors on other rows exceed the usual ones by a fifth and by three standard errors."""
    usual, errors = task.row_errors(folds), task.row_errors(other)
    # The roots of the losses have a short tail, so a few rows can show that they have grown.
    usual_roots, roots = np.sqrt(usual.clip(min=0)), np.sqrt(errors.clip(min=0))
    noise = np.hypot(standard_error(usual_roots, folds.weights), standard_error(roots, other.weights))
    if (
        other.mean(errors) > 1.2 * folds.mean(usual)
        and other.mean(roots) - folds.mean(usual_roots) > 3 * noise
    ):
        return [notice.format(column=column, figures=_side_by_side(task, other, folds))]
    return []


def leaks(
    task: Task, cells: Cells, truth: np.ndarray, copies: np.ndarray, time: Column | None = None
) -> list[str]:
    """Return a notice that names the columns from which, alone, the label nearly follows.

    Sorted by such a column, neighbouring rows have nearly the same label. Equal rows count once. A trend is no
    leak, so neither the `time` nor a column that follows from it is named.
    """
    if not isinstance(cells, Columns):
        return []
    rows = np.random.default_rng(0).permutation(np.unique(copies, return_index=True)[1])[:_LEAK_ROWS]
    commonest = np.unique(truth[rows], return_counts=True)[1].max()
    if len(rows) - commonest < 2 * _TOO_RARE or len(cells.columns) < 2:
        return []
    gives_label = _gives_away(truth[rows], are_classes=isinstance(task, Classification))
    telling = [column for column in cells.take(rows) if gives_label(column.values)]
    if time is not None:
        times = time.values[rows]
        telling = [each for each in telling if not _gives_away(each.values, each.has_levels)(times)]
    if not telling:
        return []
    return [
        f"One column alone all but gives the label away: {listing(column.name for column in telling)}. If it is known "
        "only after the label is, the figures are too good to be true: leave it out with --drop."
    ]


def _gives_away(labels: np.ndarray, are_classes: bool) -> Callable[[np.ndarray], bool]:
    """Return a test of whether these labels, of rows in a random order, nearly follow from some values."""
    codes, counts = np.unique(labels, return_inverse=True, return_counts=True)[1:]
    ranks = (np.cumsum(counts) - counts / 2)[codes]

    def variation(values: np.ndarray) -> float:
        order = np.argsort(values, kind="stable")
        if are_classes:  # It takes a few changes to pass through all the classes.
            return float(np.count_nonzero(np.diff(codes[order])) - (len(counts) - 1))
        return float(np.sum(np.diff(ranks[order]) ** 2))

    by_chance = variation(np.zeros(len(labels)))
    return lambda values: variation(values) < _LEAK * by_chance
