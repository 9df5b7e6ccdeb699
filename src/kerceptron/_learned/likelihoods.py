"""Each task's loss, as a function of the sum of the model's terms.

`scores` have shape (n_samples, n_outputs). `y` has one axis, and holds positions of classes or numbers.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from kerceptron._learned.lift.sample import class_columns

CORNER = 0.3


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

    def tuned(self, y: np.ndarray, scores: np.ndarray) -> "Likelihood":
        """Return the likelihood that suits errors like these."""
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


class Gaussian(Likelihood):
    is_quadratic = True

    def constant(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.array([np.average(y, weights=weights)])

    def derivatives(self, y: np.ndarray, scores: np.ndarray) -> Derivatives:
        errors = scores - y[:, None]
        return Derivatives(errors[:, 0] ** 2 / 2, errors, np.ones_like(errors))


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
        own = np.arange(len(y)), y
        chances = scores - scores.max(axis=1, keepdims=True)
        loss = -chances[own]
        totals = np.exp(chances, out=chances) @ np.ones(self.classes, chances.dtype)
        chances /= totals[:, None]
        gradient = chances.copy()
        gradient[own] -= 1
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


@dataclass(frozen=True)
class Tweedie(Likelihood):
    """A log link, with a variance in proportion to the mean to the `power`: 1 is Poisson's, and 2 the gamma's."""

    power: float

    def constant(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.log([max(np.average(y, weights=weights), 1e-9)])

    def columns(self, y: np.ndarray) -> np.ndarray:
        return np.log1p(y / (y.mean() or 1))[:, None]

    def derivatives(self, y: np.ndarray, scores: np.ndarray) -> Derivatives:
        logs, p = np.clip(scores[:, 0], -40, 40), self.power
        first, second = y * np.exp((1 - p) * logs), np.exp((2 - p) * logs)
        # Half the deviance, which is 0 where the mean is y.
        exact = np.log(np.maximum(y, 1e-300))
        loss = y * (_box_cox(exact, 1 - p) - _box_cox(logs, 1 - p))
        loss -= _box_cox(exact, 2 - p) - _box_cox(logs, 2 - p)
        return Derivatives(loss, (second - first)[:, None], ((2 - p) * second + (p - 1) * first)[:, None])


def _box_cox(logs: np.ndarray, power: float) -> np.ndarray:
    return logs if power == 0 else np.expm1(power * logs) / power


@dataclass(frozen=True)
class Pinball(Likelihood):
    """The loss of a quantile, with its corner rounded over about `width`, so that Newton's method applies."""

    quantile: float
    width: float = 0.2
    calibrates_intercept = True

    def constant(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.array([np.quantile(y, self.quantile, weights=weights, method="inverted_cdf")])

    def tuned(self, y: np.ndarray, scores: np.ndarray) -> Likelihood:
        """The corner is as narrow as leaves a fair share of the rows within it."""
        share = min(self.quantile, 1 - self.quantile)
        return Pinball(self.quantile, max(1e-3, CORNER * float(np.quantile(np.abs(scores[:, 0] - y), share))))

    def derivatives(self, y: np.ndarray, scores: np.ndarray) -> Derivatives:
        excess = (scores - y[:, None]) / self.width
        above = expit(excess)
        loss = self.width * (np.logaddexp(0, excess) - self.quantile * excess)
        return Derivatives(loss[:, 0], above - self.quantile, above * (1 - above) / self.width)
