"""The learned kernel's function: a lift, a kernel expansion on the lifted rows, and a link."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kerceptron._columns import Columns
from kerceptron._functions.base import Function
from kerceptron._functions.expansion import KernelExpansion
from kerceptron._functions.lift import CurveLift

# Ridge's estimate of a probability can be negative, so it has no logarithm. `arcsinh(share / SOFTNESS)` stands in.
SOFTNESS = 0.05
_LIFTED_VALUES = 2**22


def class_terms(shares: np.ndarray) -> np.ndarray:
    """Return each class's share and its softened logarithm, in shape (n_samples, n_classes, 2).

    `shares` are ridge's estimates of 0/1 columns. Two classes have one column, for the second.
    After logistic regression they are logits instead, and the second term has no slope.
    """
    if shares.shape[1] == 1:
        shares = np.hstack([1 - shares, shares])
    return np.stack([shares, np.arcsinh(shares / SOFTNESS)], axis=-1)


@dataclass(frozen=True, eq=False)
class ClassLink:
    """From the classes' shares to logits: `class_terms(shares) @ slopes + offsets`."""

    slopes: np.ndarray
    offsets: np.ndarray

    def __call__(self, shares: np.ndarray) -> np.ndarray:
        logits = (class_terms(shares) * self.slopes).sum(axis=-1) + self.offsets
        return np.asarray(logits[:, 1:] - logits[:, :1] if shares.shape[1] == 1 else logits)


@dataclass(frozen=True, eq=False)
class TargetLink:
    """From standard units to the target's, within the range of the training targets."""

    mean: float
    scale: float
    low: float
    high: float

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(np.clip(self.mean + self.scale * scores, self.low, self.high))


@dataclass(frozen=True, eq=False)
class LearnedFunction(Function):
    """`link(ridge(lift(X)))`: logits, or a prediction of the target.

    Attributes
    ----------
    spread : for a regressor, the expected absolute error of a lifted row, over its mean.
    """

    lift: CurveLift
    ridge: KernelExpansion
    link: ClassLink | TargetLink
    spread: KernelExpansion | None = None

    @property
    def intercept(self) -> np.ndarray:  # type: ignore[override]
        return self.ridge.intercept

    @property
    def expansion(self) -> KernelExpansion:
        return self.ridge

    def with_expansion(self, expansion: KernelExpansion) -> Self:
        return replace(self, ridge=expansion)

    def check_rows(self, X: Columns) -> Columns:
        return self.lift.check_rows(X)

    def features(self, X: Columns) -> np.ndarray:
        return self.lift(X)

    def scores_of_features(self, features: np.ndarray) -> np.ndarray:
        return self.link(self.ridge.scores(features))

    def scores(self, X: Columns) -> np.ndarray:
        return self.map_lifted(X, self.scores_of_features)

    def map_lifted(self, X: Columns, convert: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return `convert(lift(X))`, in chunks that bound the memory."""
        step = max(256, _LIFTED_VALUES // self.lift.width)
        return np.concatenate(
            [convert(self.lift(X[start : start + step])) for start in range(0, len(X), step)]
        )
