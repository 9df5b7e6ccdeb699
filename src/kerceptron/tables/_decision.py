"""From an estimator's scores to probabilities and labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax


@dataclass(frozen=True, eq=False)
class Calibration:
    """Probabilities are `softmax(slope * scores + offsets)`, over `class_scores`."""

    slope: float
    offsets: np.ndarray

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.slope * scores + self.offsets, axis=1)


@dataclass(frozen=True)
class Cutoff:
    """Of two classes, predict `positive` where its probability is at least `threshold`."""

    positive: str
    threshold: float

    def decide(self, probabilities: np.ndarray, classes: list[str]) -> np.ndarray:
        positive = classes.index(self.positive)
        return np.where(probabilities[:, positive] >= self.threshold, positive, 1 - positive)


def class_scores(estimator: Any, X: Any) -> np.ndarray:
    """One column for each of `estimator.classes_`. With two classes, the first is 0."""
    if len(estimator.classes_) == 1:
        return np.zeros((X.shape[0], 1))
    scores = np.asarray(estimator.decision_function(X), dtype=np.float64)
    return scores if scores.ndim == 2 else np.column_stack([np.zeros_like(scores), scores])


def widen_scores(scores: np.ndarray, known: np.ndarray, class_count: int) -> np.ndarray:
    """Put the scores of the `known` classes in their columns, and rank the other classes last."""
    wide = np.repeat(scores.min(axis=1, keepdims=True) - 1, class_count, axis=1)
    wide[:, known] = scores
    return wide


def calibrate(scores: np.ndarray, truth: np.ndarray, *, with_offsets: bool) -> Calibration:
    """Fit probabilities to the scores of held-out rows.

    Without offsets the likeliest class is always the predicted one. Class weights need them: they
    move the decision, and the offsets move the probabilities back to the true frequencies.
    """
    rows, count = scores.shape
    spread = float(scores.std(axis=1).mean()) or 1.0
    unit_scores = scores / spread
    # Platt's smoothing: a few rows, all of them right, must not give certainty.
    doubt = count / (rows + count)
    targets = np.full(scores.shape, doubt / count)
    targets[np.arange(rows), truth] += 1 - doubt

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(parameters[0] * unit_scores + parameters[1:], axis=1)
        errors = np.exp(logs) - targets
        gradient = np.append((errors * unit_scores).sum(), errors.sum(axis=0))
        return -(targets * logs).sum() / rows, gradient / rows

    bounds = [(1e-3, None), *[(None, None) if with_offsets else (0, 0)] * count]
    best = minimize(loss, np.append(1.0, np.zeros(count)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return Calibration(float(best[0] / spread), best[1:])
