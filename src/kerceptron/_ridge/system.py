"""The linear system of kernel ridge regression, and the result of solving it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kerceptron._runtime.config import current_device, own_config
from kerceptron._runtime.threads import Item, Result, for_each, free_threads
from kerceptron.kernels import Kernel
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._engine import Matrix, PreparedRows
from kerceptron.kernels._inputs import cast


@dataclass(frozen=True)
class RidgeFit:
    """Scores are `kernel.apply(new, X[support], dual) + intercept`, with one column for each output."""

    support: np.ndarray
    dual: np.ndarray
    intercept: np.ndarray
    stop_reason: str = "converged"  # Or "max_iter", or "max_time".
    n_iter: int = 0  # Steps of conjugate gradients; a direct solve takes none.
    held_out_errors: np.ndarray | None = None  # Each row's error under a fit without it, if asked for.


@dataclass(frozen=True)
class System:
    """`(S K S + alpha I) x = S Y`, where S holds the roots of the sample weights. The dual is `S x`.

    The rows are those of positive weight, in a fixed shuffled order, so any leading part is a fair sample.
    """

    kernel: Kernel
    X: Matrix
    Y: np.ndarray
    roots: np.ndarray
    numbers: np.ndarray  # Each row's place in the caller's table.
    alpha: float
    fit_intercept: bool
    unit: float = 1.0  # The weights and alpha were divided by it.

    @classmethod
    def of(
        cls,
        kernel: Kernel,
        X: Matrix,
        Y: np.ndarray,
        alpha: float,
        weights: np.ndarray | None,
        intercept: bool,
    ) -> Self:
        weights = np.ones(len(Y)) if weights is None else np.asarray(weights, np.float64)
        numbers = np.random.default_rng(0).permutation(np.flatnonzero(weights > 0))
        # Only the weights' ratio to alpha matters, and float32 could not hold every scale.
        unit = weights.max()
        roots, targets = np.sqrt(weights[numbers] / unit), Y[numbers].astype(np.float64)
        return cls(kernel, X[numbers], targets, roots, numbers, float(alpha / unit), intercept, unit)

    @property
    def count(self) -> int:
        return len(self.numbers)

    def head(self, count: int) -> "System":
        return replace(
            self, X=self.X[:count], Y=self.Y[:count], roots=self.roots[:count], numbers=self.numbers[:count]
        )

    def on_other_rows(self, X: Matrix, Y: np.ndarray, weights: np.ndarray) -> "System":
        """Return the same problem on further rows of the caller's table, in the order given."""
        X, roots = cast(X, self.X.dtype), np.sqrt(weights / self.unit)
        return replace(self, X=X, Y=Y, roots=roots, numbers=np.arange(len(Y)))

    def prepare(self, rows: slice | np.ndarray) -> PreparedRows:
        return validated.prepare(self.kernel, self.X[rows])

    def block(
        self, rows: slice | np.ndarray, columns: slice | np.ndarray, prepared: PreparedRows
    ) -> np.ndarray:
        """Return that block of `S K S`, given `prepare(columns)`."""
        values = prepared.matrix(self.X[rows])
        if (self.roots[rows] != 1).any() or (self.roots[columns] != 1).any():
            values *= self.roots[rows, None].astype(values.dtype)
            values *= self.roots[columns].astype(values.dtype)
        return values

    def diagonal(self) -> np.ndarray:
        return np.asarray(validated.diagonal(self.kernel, self.X) * self.roots**2)

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Return `work(item)` for every item, computed on the pool.

        Each runs on one thread. With items that are cut the same way for any number of threads, so is every sum.
        """
        threads = free_threads() if validated.is_thread_safe(self.kernel) and current_device() == "cpu" else 1
        with own_config(threads=1):
            return for_each(work, items, threads)

    def mean(self) -> np.ndarray:
        """Return each output's weighted mean."""
        return np.asarray(np.average(self.Y, axis=0, weights=self.roots**2))

    def offset(self) -> np.ndarray:
        """Return what is taken from each output before solving, so that a large mean costs no digits."""
        return self.mean() if self.fit_intercept else np.zeros(self.Y.shape[1])

    def right_sides(self) -> np.ndarray:
        """Return a column for each output, and a last one for the constant if there is an intercept."""
        centred = self.Y - self.offset()
        sides = np.column_stack([centred, np.ones(self.count)]) if self.fit_intercept else centred
        return np.asarray(sides * self.roots[:, None])

    def fit_from(self, solution: np.ndarray) -> RidgeFit:
        """Return the fit for a solution of `right_sides`. The intercept is what makes the dual sum to 0."""
        dual, intercept = solution * self.roots[:, None], self.offset()
        if self.fit_intercept:
            dual, constant = dual[:, :-1], dual[:, -1:]
            shift = dual.sum(axis=0) / (constant.sum() or np.inf)
            dual, intercept = dual - constant * shift, intercept + shift
        return RidgeFit(self.numbers, dual, intercept)
