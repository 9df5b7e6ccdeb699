"""An estimator's answers on held-out rows, beside the truth."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from kerceptron._core.held_out import aligned
from kerceptron._learned.regressor import held_out_intervals
from kerceptron._table_model.answers import ask, gives_intervals
from kerceptron._table_model.weights import RowWeights
from kerceptron.tables._evaluation.metrics import COVERAGE, Outcomes, widen_scores
from kerceptron.tables._evaluation.tasks import Task


def held_out_outcomes(
    task: Task, estimator: BaseEstimator, X: Any, truth: np.ndarray, weights: RowWeights, rows: int
) -> Outcomes:
    """Return the estimator's answers for X beside the truth, with a column for each of the task's classes.

    It learned from so many `rows`, among which some class may have been absent.
    """
    answers = ask(estimator, X, COVERAGE if gives_intervals(estimator) else None, weights.exposure)
    if answers.scores is None:
        return Outcomes.of(truth, answers).weighted(weights)
    present, count = np.searchsorted(task.classes, estimator.classes_), len(task.classes)
    probabilities = answers.probabilities
    if probabilities is not None and len(present) < count:
        # A class that was absent is no likelier than one of the rows.
        probabilities = np.full((len(truth), count), 1 / rows)
        probabilities[:, present] = answers.probabilities
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    scores = widen_scores(answers.scores, present, count)
    return Outcomes(truth, present[answers.values], scores, probabilities, weight=weights.weight)


def own_outcomes(estimator: Any, truth: np.ndarray, rows: np.ndarray) -> Outcomes:
    """Return a learned kernel's predictions for some of the `rows` that its own fit held out."""
    order = np.argsort(estimator.held_out_rows_)
    places = order[np.searchsorted(estimator.held_out_rows_, rows, sorter=order)]
    predicted = estimator.held_out_predictions_[places]
    if predicted.ndim > 1:
        return Outcomes(truth[rows], predicted.argmax(axis=1), np.log(predicted.clip(min=1e-300)), predicted)
    interval = held_out_intervals(estimator, COVERAGE)[places] if gives_intervals(estimator) else None
    return Outcomes(truth[rows], predicted, interval=interval)


def on_scale_of(
    task: Task, logits: np.ndarray, estimator: BaseEstimator, X: Any, final: np.ndarray
) -> np.ndarray:
    """Return the estimator's held-out logits on the scale of a final model, whose logits for X are `final`."""
    present = np.searchsorted(task.classes, estimator.classes_)
    scaled = aligned(logits[:, present], np.asarray(ask(estimator, X).scores), final[:, present])
    return widen_scores(scaled, present, len(task.classes))
