"""Validated training rows, with their targets and weights, and those that lie on other machines."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np

from kerceptron._runtime.sizes import Sized
from kerceptron.kernels import Kernel
from kerceptron.kernels._engine import Matrix


class Elsewhere(Protocol):
    """The rows on a cluster that are not in a solver's sample. Each part is a batch, and its functions are pickled."""

    @property
    def centres(self) -> int:
        """The most rows that the model may keep, or 0 for no limit."""

    def mapped(self, convert: Callable[[Any], Any]) -> Self:
        """Return the rows with each part as `convert` makes it."""

    def gathered(self, function: Callable[[Any], Any]) -> list[Any]:
        """Return `function(part)` for each part."""

    def as_tables(self, weight: float, has_copies: bool) -> Any:
        """Return the rows as the learned model takes them, with their weights multiplied by `weight`.

        `has_copies` is whether a row that equals a held-out one would leak it.
        """

    def sums(self, function: Callable[[Any], np.ndarray]) -> Iterator[np.ndarray]:
        """Start a pass at once, and return an iterator over arrays that add up to the sum of `function(part)`."""


@dataclass
class Batch(Sized):
    """What a solver learns from. Rows of zero weight are left out.

    Attributes
    ----------
    y : each row's position in `classes`, or float targets of shape (n_samples, n_targets).
    numbers : the caller's own row numbers, of which there were `rows_given`.
    kernel : with gamma fixed on all the rows, so that folds share it.
    groups : a whole number for each row. Rows that share one are held out together.
    flat_targets : whether the y that the user passed had one axis.
    elsewhere : the other rows, if these are only a sample of a table on a cluster.
    """

    X: Matrix
    y: np.ndarray
    sample_weights: np.ndarray | None
    numbers: np.ndarray
    rows_given: int
    classes: np.ndarray = field(default_factory=lambda: np.empty(0))
    class_weights: np.ndarray = field(default_factory=lambda: np.empty(0))
    kernel: Kernel | None = None
    groups: np.ndarray | None = None
    flat_targets: bool = True
    elsewhere: Elsewhere | None = None

    @classmethod
    def of(cls, X: Matrix, y: np.ndarray, sample_weight: Any) -> Self:
        """Return all the rows, after checking that the lengths agree."""
        if len(y) != X.shape[0]:
            raise ValueError(f"X and y have inconsistent numbers of samples: {X.shape[0]} and {len(y)}.")
        weights = None if sample_weight is None else _checked_weights(sample_weight, len(y))
        return cls(X, y, weights, np.arange(len(y)), len(y))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def weights(self) -> np.ndarray | None:
        """Each row's sample weight times its class's weight. None stands for all ones."""
        if set(self.class_weights.tolist()) <= {1}:
            return self.sample_weights
        by_class = self.class_weights[self.y]
        return by_class if self.sample_weights is None else by_class * self.sample_weights

    @property
    def weights_or_ones(self) -> np.ndarray:
        return np.ones(len(self)) if (weights := self.weights) is None else weights

    @property
    def sample_weights_or_ones(self) -> np.ndarray:
        return np.ones(len(self)) if self.sample_weights is None else self.sample_weights

    @property
    def fixed_kernel(self) -> Kernel:
        """`kernel`, for an estimator that always has one."""
        assert self.kernel is not None
        return self.kernel

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            sample_weights=None if self.sample_weights is None else self.sample_weights[rows],
            numbers=self.numbers[rows],
            groups=None if self.groups is None else self.groups[rows],
        )

    def without_zero_weights(self) -> Self:
        weights = self.weights
        return self if weights is None or weights.all() else self.take(np.flatnonzero(weights))

    def require_rows(self) -> Self:
        if len(self) == 0:
            raise ValueError(
                "Invalid input - all samples have zero or negative weights. A row whose weight is zero is left "
                "out, so there is nothing to learn from."
            )
        return self


def _checked_weights(sample_weight: Any, count: int) -> np.ndarray:
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape not in ((), (count,)):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {count} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    return np.full(count, weights)
