"""From the sum of the learned model's terms to logits, or to a prediction of the target."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from kerceptron._runtime.saved import Array, Sizes, require

# Ridge's estimate of a probability can be negative, so it has no logarithm. `arcsinh(share / SOFTNESS)` stands in.
SOFTNESS = 0.05


@dataclass(frozen=True, eq=False)
class LogitLink:
    """The sum is the logits. Two classes have one, for the second."""

    saved_as = "logits"

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return scores


@dataclass(frozen=True, eq=False)
class ShareLink:
    """The classifiers of format version 2, whose sum estimates a 0/1 column for each class.

    A logit is `slopes[0] * share + slopes[1] * arcsinh(share / SOFTNESS) + offset`.
    """

    saved_as = "classes"
    slopes: Annotated[np.ndarray, Array("")]
    offsets: Annotated[np.ndarray, Array("classes")]

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        is_binary = scores.shape[1] == 1
        shares = np.hstack([1 - scores, scores]) if is_binary else scores
        logits = self.slopes[0] * shares + self.slopes[1] * np.arcsinh(shares / SOFTNESS) + self.offsets
        return np.asarray(logits[:, 1:] - logits[:, :1] if is_binary else logits)

    def check_loaded(self, sizes: Sizes) -> None:
        require(len(self.slopes) == 2, "needs two slopes")


@dataclass(frozen=True, eq=False)
class TargetLink:
    """`mean + scale * sum`, or its exponential if `logarithmic`, kept between `low` and `high`."""

    saved_as = "target"
    mean: float
    scale: float
    low: float
    high: float
    logarithmic: bool = False

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        values = self.mean + self.scale * scores
        with np.errstate(over="ignore"):
            return np.asarray(np.clip(np.exp(values) if self.logarithmic else values, self.low, self.high))

    def standard(self, y: np.ndarray) -> np.ndarray:
        """Return targets in the units in which the fit takes them."""
        return np.asarray(y / np.exp(self.mean) if self.logarithmic else (y - self.mean) / self.scale)

    def slopes(self, predictions: np.ndarray) -> np.ndarray:
        """Return how fast each prediction rises with its sum."""
        return self.scale * (predictions if self.logarithmic else np.ones_like(predictions))

    def inverse(self, predictions: np.ndarray) -> np.ndarray:
        return np.asarray(
            ((np.log(predictions) if self.logarithmic else predictions) - self.mean) / self.scale
        )

    def check_loaded(self, sizes: Sizes) -> None:
        require(sizes["outputs"] == 1, "is for one output")


Link = LogitLink | ShareLink | TargetLink
