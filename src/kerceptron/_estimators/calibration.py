"""From scores to probabilities: a softmax with one slope and an offset for each class.

With two classes that is Platt's sigmoid.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

# What the predicted class gets over a rival with which it was levelled.
NUDGE = 1e-7


@dataclass(frozen=True)
class Calibration:
    slope: float
    offsets: np.ndarray

    @classmethod
    def fit(cls, evidence: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> "Calibration":
        """`evidence` has a column for each class, from a model that had not seen these rows."""
        count, classes = evidence.shape
        if count == 0 or (size := typical_size(evidence)) == 0:
            return cls(1.0, np.zeros(classes))
        evidence, weights = (evidence - evidence.mean(axis=1, keepdims=True)) / size, weights / weights.mean()
        # As in Platt's method, targets fall short of 1, so that a perfect split does not give certainty.
        targets = np.full((count, classes), 1 / (count + classes))
        targets[np.arange(count), labels] += count / (count + classes)
        targets *= weights[:, None]

        def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            slope, offsets = parameters[0], parameters[1:]
            logs = log_softmax(slope * evidence + offsets, axis=1)
            excess = np.exp(logs) * weights[:, None] - targets
            gradient = np.append((excess * evidence).sum(), excess.sum(axis=0) + offsets / 10)
            return (offsets @ offsets / 20 - (targets * logs).sum()) / count, gradient / count

        bounds = [(1e-3, None)] + [(None, None)] * classes
        best = minimize(loss, np.append(1.0, np.zeros(classes)), jac=True, method="L-BFGS-B", bounds=bounds).x
        return cls(float(best[0] / size), best[1:])

    @classmethod
    def imitating(cls, evidence: np.ndarray, probabilities: np.ndarray) -> "Calibration":
        """The one that comes closest to these probabilities: each row counts for each class by its chance."""
        count, classes = evidence.shape
        labels = np.tile(np.arange(classes), count)
        return cls.fit(np.repeat(evidence, classes, axis=0), labels, probabilities.ravel())

    def probabilities(self, evidence: np.ndarray, predicted: np.ndarray | None) -> np.ndarray:
        """Where `predicted` is given, that class comes out on top in every row."""
        probabilities = softmax(self.slope * evidence + self.offsets, axis=1)
        if predicted is not None:
            own = probabilities[np.arange(len(predicted)), predicted]
            beaten = np.flatnonzero((probabilities >= own[:, None]).sum(axis=1) > 1)
            lead = self.slope * np.abs(evidence[beaten, predicted[beaten]])
            probabilities[beaten] = _levelled(probabilities[beaten], predicted[beaten], lead)
        return np.asarray(probabilities)


def _levelled(probabilities: np.ndarray, predicted: np.ndarray, lead: np.ndarray) -> np.ndarray:
    """The least change that puts the predicted class first: it shares the mean of those above it."""
    rows = np.arange(len(predicted))
    own = probabilities[rows, predicted][:, None]
    above = np.maximum(-np.sort(-probabilities, axis=1), own)
    level = ((own + above.cumsum(axis=1)) / np.arange(2, above.shape[1] + 2)).max(axis=1)
    levelled = np.minimum(probabilities, level[:, None])
    # The nudge grows with the score, so that probabilities still rank rows as the scores do.
    levelled[rows, predicted] = level + NUDGE * (1 + lead)
    return levelled / levelled.sum(axis=1, keepdims=True)


def typical_size(evidence: np.ndarray) -> float:
    return float(np.abs(evidence - evidence.mean(axis=1, keepdims=True)).mean())
