"""From an estimator's scores to probabilities and labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kerceptron._estimators.calibration import Calibration


@dataclass(frozen=True)
class Cutoff:
    """Of two classes, predict `positive` where its probability is at least `threshold`."""

    positive: str
    threshold: float

    def decide(self, probabilities: np.ndarray, classes: list[str]) -> np.ndarray:
        positive = classes.index(self.positive)
        return np.where(probabilities[:, positive] >= self.threshold, positive, 1 - positive)


def class_scores(estimator: Any, X: Any) -> np.ndarray:
    """One column for each of `estimator.classes_`. With two classes, they are -score and score."""
    if len(estimator.classes_) == 1:
        return np.zeros((X.shape[0], 1))
    scores = np.asarray(estimator.decision_function(X), dtype=np.float64)
    return scores if scores.ndim == 2 else np.column_stack([-scores, scores])


def top_classes(scores: np.ndarray) -> np.ndarray:
    """As in the estimators, a tie between two classes goes to the second."""
    return (scores[:, 1] >= scores[:, 0]).astype(np.intp) if scores.shape[1] == 2 else scores.argmax(axis=1)


def widen_scores(scores: np.ndarray, known: np.ndarray, class_count: int) -> np.ndarray:
    """Put the scores of the `known` classes in their columns, and rank the other classes last."""
    wide = np.repeat(scores.min(axis=1, keepdims=True) - 1, class_count, axis=1)
    wide[:, known] = scores
    return wide


def calibrate(scores: np.ndarray, truth: np.ndarray) -> Calibration:
    """Fit probabilities to the scores of held-out rows, as the estimators do with `probability=True`."""
    return Calibration.fit(scores, truth, np.ones(len(truth)))
