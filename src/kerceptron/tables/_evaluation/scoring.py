"""An estimator's answers on held-out rows, and the judged model with its report. Every workflow ends here."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from kerceptron._core.held_out import aligned
from kerceptron._learned.regressor import held_out_intervals
from kerceptron._table_model.answers import ask, gives_intervals
from kerceptron._table_model.model import TableModel
from kerceptron._table_model.weights import RowWeights
from kerceptron.tables._evaluation.doubts import doubts
from kerceptron.tables._evaluation.metrics import COVERAGE, Outcomes, Scores, widen_scores
from kerceptron.tables._evaluation.report import FitResult, Report
from kerceptron.tables._evaluation.tasks import Classification, Task


def held_out_outcomes(
    task: Task, estimator: BaseEstimator, X: Any, truth: np.ndarray, weights: RowWeights, rows: int
) -> Outcomes:
    """Return the estimator's answers for X beside the truth, with a column for each of the task's classes.

    It learned from so many `rows`, among which some class may have been absent.
    """
    answers = ask(estimator, X, COVERAGE if gives_intervals(estimator) else None, weights.exposure)
    if not isinstance(task, Classification) or answers.scores is None:
        return Outcomes.of(truth, answers).weighted(weights)
    present, count = _present(task, estimator), len(task.classes)
    probabilities = answers.probabilities
    if probabilities is not None and len(present) < count:
        # A class that was absent is no likelier than one of the rows.
        probabilities = np.full((len(truth), count), 1 / rows)
        probabilities[:, present] = answers.probabilities
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    scores = widen_scores(answers.scores, present, count)
    return Outcomes(truth, present[answers.values], scores, probabilities, weight=weights.weight)


def own_outcomes(estimator: Any, X: Any, truth: np.ndarray, rows: np.ndarray) -> Outcomes:
    """Return a learned kernel's predictions for some of the `rows` of X that its own fit held out."""
    order = np.argsort(estimator.held_out_rows_)
    places = order[np.searchsorted(estimator.held_out_rows_, rows, sorter=order)]
    predicted = estimator.held_out_predictions_[places]
    if predicted.ndim > 1:
        return Outcomes(truth[rows], predicted.argmax(axis=1), np.log(predicted.clip(min=1e-300)), predicted)
    if not gives_intervals(estimator):
        return Outcomes(truth[rows], predicted)
    return Outcomes(truth[rows], predicted, interval=held_out_intervals(estimator, COVERAGE)[places])


def on_scale_of(
    task: Classification, logits: np.ndarray, estimator: BaseEstimator, X: Any, final_logits: np.ndarray
) -> np.ndarray:
    """Return the estimator's held-out logits on the scale of a final model, which gives `final_logits` for X."""
    present, fold_logits = _present(task, estimator), np.asarray(ask(estimator, X).scores)
    return widen_scores(
        aligned(logits[:, present], fold_logits, final_logits[:, present]), present, len(task.classes)
    )


def _present(task: Classification, estimator: BaseEstimator) -> np.ndarray:
    """Return the position among the task's classes of each that the estimator knows."""
    return np.searchsorted(task.classes, estimator.classes_)


def judged(model: TableModel, scores: Scores, *, streamed: bool = False, **facts: Any) -> FitResult:
    """Return the model with its figure on unseen rows, and its report. `facts` are the report's other fields."""
    figures = scores.figures()
    model = replace(model, accuracy=figures.get("accuracy"), rmse=figures.get("rmse"))
    report = Report.of(model, scores, **facts)
    report.notices.extend(doubts(report, streamed=streamed))
    return FitResult(model, report)
