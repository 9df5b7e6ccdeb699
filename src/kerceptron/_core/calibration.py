"""From logits to probabilities: a softmax with one slope and an offset for each class.

With two classes that is Platt's sigmoid.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from kerceptron._core.labels import predicted_labels
from kerceptron._runtime.saved import Array

# What the predicted class gets over a class with which it was levelled.
NUDGE = 1e-7
# Levelling may add this share to the held-out log loss, and this much in all, which chance alone could.
_LEVELLING_SHARE, _LEVELLING_SLACK = 0.05, 2.0


def logit_scale(logits: np.ndarray) -> float:
    """Return the typical size of logits, leaving out any constant of a row or of a class."""
    return float(np.abs(_centred(logits)[0]).mean())


def _centred(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return logits whose mean is 0 in each row and each class, and the classes' means."""
    logits = logits - logits.mean(axis=1, keepdims=True)
    means = logits.mean(axis=0)
    return logits - means, means


def fit_softmax(terms: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the slopes and offsets with which `softmax(terms @ slopes + offsets)` has the least log loss.

    `terms` has shape (n_samples, n_classes, n_terms). Slopes are positive. The result is fitted in
    standard units, so shifting or scaling a term does not change the probabilities.
    """
    count, classes, width = terms.shape
    terms, means = _centred(terms)
    sizes = np.abs(terms).mean(axis=(0, 1))
    sizes[sizes <= 1e-14 * np.abs(means).max(axis=0)] = np.inf  # A constant term says nothing.
    terms, weights = terms / sizes, weights / weights.mean()
    # As in Platt's method, targets fall short of 1, so that a perfect split does not give certainty.
    targets = np.full((count, classes), 1 / (count + classes))
    targets[np.arange(count), labels] += count / (count + classes)
    targets *= weights[:, None]

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(np.einsum("ijk,k->ij", terms, parameters[:width]) + parameters[width:], axis=1)
        excess = np.exp(logs) * weights[:, None] - targets
        gradient = np.append(np.einsum("ij,ijk->k", excess, terms), excess.sum(axis=0))
        return -(targets * logs).sum() / count, gradient / count

    start = np.append(np.full(width, 1 / width), np.zeros(classes))
    bounds = [(1e-3, None)] * width + [(None, None)] * classes
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-9).x
    slopes = best[:width] / sizes
    return slopes, best[width:] - means @ slopes


@dataclass(frozen=True, eq=False)
class Calibration:
    """`softmax(slope * logits + offsets)`.

    Attributes
    ----------
    levelled : whether the predicted class is raised to the top probability, where another would have it.
    on_votes : whether the logits of pairwise classifiers are their vote counts, as in tables of format 1.
    """

    slope: float
    offsets: Annotated[np.ndarray, Array("classes")]
    levelled: bool = True
    on_votes: bool = False

    @classmethod
    def fit(cls, logits: np.ndarray, labels: np.ndarray, weights: np.ndarray, levelled: bool = True) -> Self:
        """Return the calibration with the least log loss on held-out `logits`, of shape (n_samples, n_classes).

        It is not levelled where that would spoil it, as when a model never predicts a rare class.
        """
        if len(labels) == 0 or logits.shape[1] == 1:
            return cls(1.0, np.zeros(logits.shape[1]), levelled)
        slopes, offsets = fit_softmax(logits[:, :, None], labels, weights)
        calibration = cls(float(slopes[0]), offsets, levelled)

        def log_loss(predicted: np.ndarray | None) -> float:
            of_labels = calibration.probabilities(logits, predicted)[np.arange(len(labels)), labels]
            return float(-np.log(of_labels + 1e-300) @ (weights / weights.mean()))

        plain_loss, levelled_loss = log_loss(None), log_loss(top_classes(logits))
        if levelled_loss - plain_loss > max(_LEVELLING_SHARE * plain_loss, _LEVELLING_SLACK):
            return replace(calibration, levelled=False)
        return calibration

    @classmethod
    def imitating(cls, logits: np.ndarray, probabilities: np.ndarray, levelled: bool) -> Self:
        """Return the calibration closest to these probabilities: each row counts for each class by its chance."""
        count, classes = logits.shape
        labels = np.tile(np.arange(classes), count)
        return cls.fit(np.repeat(logits, classes, axis=0), labels, probabilities.ravel(), levelled)

    def probabilities(self, logits: np.ndarray, predicted: np.ndarray | None) -> np.ndarray:
        """Return shape (n_samples, n_classes). Levelling needs the position of each `predicted` class."""
        probabilities = softmax(self.slope * logits + self.offsets, axis=1)
        if self.levelled and predicted is not None:
            of_predicted = probabilities[np.arange(len(predicted)), predicted]
            beaten = np.flatnonzero((probabilities >= of_predicted[:, None]).sum(axis=1) > 1)
            lead = self.slope * np.abs(logits[beaten, predicted[beaten]])
            probabilities[beaten] = _levelled(probabilities[beaten], predicted[beaten], lead)
        return np.asarray(probabilities)


def top_classes(logits: np.ndarray) -> np.ndarray:
    """Return each row's position of the top logit. A tie between two classes goes to the second."""
    return predicted_labels(logits[:, 1:] - logits[:, :1] if logits.shape[1] == 2 else logits)


def _levelled(probabilities: np.ndarray, predicted: np.ndarray, lead: np.ndarray) -> np.ndarray:
    """Return the nearest probabilities with the predicted class first: it and those above it get their mean."""
    rows = np.arange(len(predicted))
    of_predicted = probabilities[rows, predicted][:, None]
    above = np.maximum(-np.sort(-probabilities, axis=1), of_predicted)
    level = ((of_predicted + above.cumsum(axis=1)) / np.arange(2, above.shape[1] + 2)).max(axis=1)
    levelled = np.minimum(probabilities, level[:, None])
    # The nudge grows with the score, so that probabilities still rank rows as the scores do.
    levelled[rows, predicted] = level + NUDGE * (1 + lead)
    return levelled / levelled.sum(axis=1, keepdims=True)
