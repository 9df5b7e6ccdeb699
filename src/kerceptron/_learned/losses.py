"""The losses by which a number is learned and judged. A new one needs its class, and its name in `LOSSES`."""

from abc import abstractmethod
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit

from kerceptron._learned.likelihoods import Derivatives, Likelihood

# A quantile's corner is rounded over this share of the small errors.
CORNER = 0.3


@dataclass(frozen=True)
class Loss(Likelihood):
    """A likelihood for the fit, with the link, the figure and the baselines that go with it.

    Attributes
    ----------
    name : what `loss=` and `--loss` call it.
    figure, title : the key and the words for its mean over the rows, which leads a report.
    boosting : the nearest loss of scikit-learn's gradient boosting, for a report's baseline.
    """

    name: ClassVar[str]
    figure: ClassVar[str]
    title: ClassVar[str]
    boosting: ClassVar[str] = "squared_error"

    @abstractmethod
    def of_rows(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return each row's loss, in the target's own units. An impossible target's is not finite."""

    @property
    def variance_power(self) -> float:
        """The power of the mean that the variance follows. Above 0, the link is the logarithm."""
        return 0.0

    @property
    def share_below(self) -> float | None:
        """The share of the targets that should lie below the prediction, or None where that is a mean."""
        return None

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments that ask `LearnedKernelRegressor` for this loss."""
        return {"loss": self.name} | {name: getattr(self, name) for name in self.parameters()}

    @classmethod
    def parameters(cls) -> list[str]:
        return [each.name for each in fields(cls) if each.repr]

    def best_constant(self, y: np.ndarray, weights: np.ndarray | None) -> float:
        """Return the best prediction that ignores the inputs."""
        if self.share_below is None:
            return float(np.average(y, weights=weights))
        return float(np.quantile(y, self.share_below, weights=weights, method="inverted_cdf"))

    def constant(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        best = self.best_constant(y, weights)
        return np.array([np.log(max(best, 1e-9)) if self.variance_power else best])

    def first_refused(self, y: np.ndarray) -> tuple[int, str] | None:
        """Return the position of a target that this loss cannot take, and what it needs in words."""
        is_wrong, needed = (y <= 0, "above 0") if self.variance_power == 2 else (y < 0, "of 0 or more")
        return (int(is_wrong.argmax()), needed) if self.variance_power and is_wrong.any() else None


@dataclass(frozen=True)
class SquaredError(Loss):
    name, figure, title = "squared_error", "rmse", "RMSE"
    is_quadratic = True

    def of_rows(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return np.asarray((y - predicted) ** 2)

    def derivatives(self, y: np.ndarray, scores: np.ndarray) -> Derivatives:
        errors = scores - y[:, None]
        return Derivatives(errors[:, 0] ** 2 / 2, errors, np.ones_like(errors))


@dataclass(frozen=True)
class Tweedie(Loss):
    """A log link, with a variance in proportion to the mean to the `power`, from 1 to 2."""

    power: float = 1.5
    name, figure, title, boosting = "tweedie", "deviance", "Tweedie deviance", "poisson"

    @property
    def variance_power(self) -> float:
        return self.power

    def of_rows(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return 2 * self._half_deviance(y, np.log(predicted))

    def _half_deviance(self, y: np.ndarray, logs: np.ndarray) -> np.ndarray:
        exact, p = np.log(np.maximum(y, 1e-300)), self.power
        gap = y * (_box_cox(exact, 1 - p) - _box_cox(logs, 1 - p))
        return np.asarray(gap - _box_cox(exact, 2 - p) + _box_cox(logs, 2 - p))

    def columns(self, y: np.ndarray) -> np.ndarray:
        return np.log1p(y / (y.mean() or 1))[:, None]

    def derivatives(self, y: np.ndarray, scores: np.ndarray) -> Derivatives:
        logs, p = np.clip(scores[:, 0], -40, 40), self.power
        first, second = y * np.exp((1 - p) * logs), np.exp((2 - p) * logs)
        observed = (2 - p) * second + (p - 1) * first
        return Derivatives(
            self._half_deviance(y, logs), (second - first)[:, None], np.column_stack([observed, second])
        )

    def curvature(self, hessian: np.ndarray) -> np.ndarray:
        """Return the expected curvature. The observed one vanishes where the mean is far above the target."""
        return hessian[:, 1]


def _box_cox(logs: np.ndarray, power: float) -> np.ndarray:
    return logs if power == 0 else np.expm1(power * logs) / power


@dataclass(frozen=True)
class Poisson(Tweedie):
    power: float = field(default=1.0, repr=False)
    name, title = "poisson", "Poisson deviance"


@dataclass(frozen=True)
class Gamma(Tweedie):
    power: float = field(default=2.0, repr=False)
    name, title, boosting = "gamma", "Gamma deviance", "gamma"


@dataclass(frozen=True)
class Quantile(Loss):
    """The pinball loss. For the fit its corner is rounded over about `width`, so that Newton's method applies."""

    quantile: float = 0.5
    width: float | np.ndarray = field(default=0.2, repr=False)
    name, figure, title, boosting = "quantile", "pinball_loss", "Pinball loss", "quantile"
    calibrates_intercept = True

    @property
    def share_below(self) -> float:
        return self.quantile

    def of_rows(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return np.asarray((self.quantile - (y < predicted)) * (y - predicted))

    def tuned(self, errors: np.ndarray) -> Self:
        """Return the loss with a corner as narrow as leaves a fair share of these errors within it."""
        share = min(self.quantile, 1 - self.quantile)
        return replace(self, width=max(1e-6, CORNER * float(np.quantile(np.abs(errors), share))))

    def for_rows(self, weights: np.ndarray) -> Self:
        """A row of twice the weight is taken to have half the noise, so its corner is half as wide."""
        return replace(self, width=self.width / np.where(weights > 0, weights, 1)[:, None])

    def derivatives(self, y: np.ndarray, scores: np.ndarray) -> Derivatives:
        excess = (scores - y[:, None]) / self.width
        above = expit(excess)
        loss = self.width * (np.logaddexp(0, excess) - self.quantile * excess)
        return Derivatives(loss[:, 0], above - self.quantile, above * (1 - above) / self.width)


LOSSES: dict[str, type[Loss]] = {
    kind.name: kind for kind in (SquaredError, Poisson, Gamma, Tweedie, Quantile)
}


def loss_of_estimator(estimator: object) -> Loss:
    """Return a learned regressor's loss, and the squared error for any other estimator."""
    kind = LOSSES.get(getattr(estimator, "loss", ""), SquaredError)
    return kind(**{name: getattr(estimator, name) for name in kind.parameters()})
