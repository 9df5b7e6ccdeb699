"""Each task's loss, as a function of the sum of the model's terms.

`scores` have shape (n_samples, n_outputs). `y` has one axis, and holds positions of classes or numbers.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from kerceptron._learned.lift.sample import class_columns


class Derivatives(NamedTuple):
    """Each row's loss and its gradient in the scores, with what `Likelihood.bend` needs of its Hessian."""

    loss: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray


class Likelihood(ABC):
    """The loss is minus the log likelihood, times a dispersion that only numbers have."""

    has_dispersion, is_quadratic = True, False
    # Whether the intercept is set by the held-out rows, and not so that the training rows' total is right.
    calibrates_intercept = False

    @abstractmethod
    def constant(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the best scores that ignore the inputs, of shape (n_outputs,)."""

    @abstractmethod
    def derivatives(self, y: np.ndarray, scores: np.ndarray) -> Derivatives: ...

    def columns(self, y: np.ndarray) -> np.ndarray:
        """Return the targets as columns for the lift's squared loss."""
        return y[:, None]

    def for_rows(self, weights: np.ndarray) -> "Likelihood":
        """Return the likelihood of rows that have these weights."""
        return self

    def bend(self, hessian: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """Return each row's second derivative as its scores move along `direction`."""
        return np.asarray(hessian[:, 0] * direction[:, 0] ** 2)

    def curvature(self, hessian: np.ndarray) -> np.ndarray:
        """Return each row's mean second derivative over the directions that matter."""
        return hessian[:, 0]

    @property
    def directions(self) -> int:
        """The number of independent scores in a row."""
        return 1


class Bernoulli(Likelihood):
    has_dispersion, calibrates_intercept = False, True

    def constant(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.array([logit(np.clip(np.average(y, weights=weights), 1e-9, 1 - 1e-9))])

    def derivatives(self, y: np.ndarray, scores: np.ndarray) -> Derivatives:
        against, chances = scores[:, 0] * (1 - 2 * y), expit(scores)
        loss = np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))
        return Derivatives(loss, chances - y[:, None], chances * (1 - chances))


@dataclass(frozen=True)
class Multinomial(Likelihood):
    """Its `hessian` holds the probabilities p, since the Hessian is `diag(p) - p pᵀ`."""

    classes: int
    has_dispersion, calibrates_intercept = False, True

    def constant(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.asarray(np.log(np.bincount(y, weights, self.classes) / weights.sum() + 1e-9))

    def derivatives(self, y: np.ndarray, scores: np.ndarray) -> Derivatives:
        of_label = np.arange(len(y)), y
        chances = scores - scores.max(axis=1, keepdims=True)
        loss = -chances[of_label]
        totals = np.exp(chances, out=chances) @ np.ones(self.classes, chances.dtype)
        chances /= totals[:, None]
        gradient = chances.copy()
        gradient[of_label] -= 1
        return Derivatives(loss + np.log(totals), gradient, chances)

    def columns(self, y: np.ndarray) -> np.ndarray:
        return class_columns(y, self.classes)

    def bend(self, hessian: np.ndarray, direction: np.ndarray) -> np.ndarray:
        weighted = hessian * direction
        return np.asarray(np.einsum("ij,ij->i", weighted, direction) - weighted.sum(axis=1) ** 2)

    def curvature(self, hessian: np.ndarray) -> np.ndarray:
        return np.asarray(np.maximum(1 - np.einsum("ij,ij->i", hessian, hessian), 0) / self.directions)

    @property
    def directions(self) -> int:
        return self.classes - 1


def likelihood_of_classes(count: int) -> Likelihood:
    return Bernoulli() if count == 2 else Multinomial(count)
