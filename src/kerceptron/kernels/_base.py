"""What every kernel can do, and their sums, products and multiples."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import combinations_with_replacement
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array

from kerceptron._runtime import arguments
from kerceptron._runtime.config import CarriesSettings, current_device
from kerceptron._runtime.errors import KernelOverflowError, require_memory
from kerceptron._runtime.threads import for_each
from kerceptron.kernels import _engine
from kerceptron.kernels._engine import Matrix, PreparedRows
from kerceptron.kernels._engine.rows import blocks
from kerceptron.kernels._inputs import as_pair, as_rows, cast

_MIRRORED_BLOCK = 272  # Not a power of two, whose transpose would thrash the cache.


class Kernel(CarriesSettings, BaseEstimator, ABC):
    """The base of all kernels, for `isinstance` and annotations. For a kernel of your own, pass a callable."""

    __array_ufunc__ = None  # So that a NumPy scalar times a kernel comes to __rmul__.
    _matrices_needed = 1
    _is_thread_safe = True

    def __call__(self, X: Any, Y: Any = None) -> np.ndarray:
        """Return the matrix of k(x, y) for each row of X and each row of Y, which defaults to X."""
        X, Y = self._checked_pair(X, Y)
        require_memory(
            self._matrices_needed * X.shape[0] * Y.shape[0] * X.dtype.itemsize,
            f"A {X.shape[0]:,} x {Y.shape[0]:,} kernel matrix",
            "A kernel's apply(X, Y, weights) gives the matrix times weights without holding it.",
        )
        is_large = isinstance(X, np.ndarray) and X.shape[1] * X.itemsize >= 1000 and len(X) > _MIRRORED_BLOCK
        if Y is X and is_large and self._is_thread_safe and current_device() == "cpu":
            return self._mirrored_matrix(X)
        return self._prepare(Y).matrix(X)

    def apply(self, X: Any, Y: Any, weights: Any) -> np.ndarray:
        """Return `k(X, Y) @ weights`, without holding the matrix. `weights` has one entry or row for each row of Y."""
        X, Y = self._checked_pair(X, Y)
        if np.ndim(weights) not in (1, 2) or np.shape(weights)[0] != Y.shape[0]:
            raise ValueError(
                f"weights needs one row for each of Y's {Y.shape[0]}; its shape is {np.shape(weights)}."
            )
        weights = check_array(weights, ensure_2d=False, dtype=(np.float64, np.float32), input_name="weights")
        totals = self._apply(X, Y, weights.reshape(len(weights), -1).astype(np.float64, copy=False))
        with np.errstate(over="ignore"):
            totals = totals.astype(np.promote_types(X.dtype, weights.dtype), copy=False)
        return _finite(totals if weights.ndim == 2 else totals[:, 0])

    def diagonal(self, X: Any) -> np.ndarray:
        """Return k(x, x) for each row of X."""
        X = as_rows(X)
        self._check_rows(X)
        return self._diagonal(X)

    def __add__(self, other: "Kernel") -> "Kernel":
        return Sum(self, other) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        if isinstance(other, Kernel):
            return Product(self, other)
        return Scaled(self, other) if isinstance(other, Real) else NotImplemented

    __rmul__ = __mul__

    def _checked_pair(self, X: Any, Y: Any) -> tuple[Matrix, Matrix]:
        X, Y = as_pair(X, Y)
        self._check_rows(X)
        if Y is not X:
            self._check_rows(Y)
        return X, Y

    def _mirrored_matrix(self, X: Matrix) -> np.ndarray:
        """Return k(X, X), computing only the blocks on and above the diagonal."""
        K, parts = np.empty((len(X), len(X)), X.dtype), blocks(len(X), _MIRRORED_BLOCK)
        prepared = [self._prepare(X[part]) for part in parts]

        def fill(pair: tuple[int, int]) -> None:
            rows, columns = parts[pair[0]], parts[pair[1]]
            K[rows, columns] = values = prepared[pair[1]].matrix(X[rows])
            K[columns, rows] = values.T

        for_each(fill, list(combinations_with_replacement(range(len(parts)), 2)))
        return K

    # The learners check their rows once, then use the methods below.

    def _check_rows(self, X: Matrix) -> None:
        """Refuse rows outside the kernel's domain."""

    @abstractmethod
    def _prepare(self, X: Matrix) -> PreparedRows: ...

    @abstractmethod
    def _diagonal(self, X: Matrix) -> np.ndarray: ...

    def _float32_error(self, X: Matrix) -> float:
        """Return about how far a value on such rows may be off in float32. Infinity rules float32 out."""
        return np.inf

    def _is_costly(self, X: Matrix) -> bool:
        """Return whether a value on such rows is worth caching."""
        return True

    def _for_chunks(self, work: Callable[[int, int], object], X: Matrix, others: int) -> None:
        _engine.for_chunks(work, X, others)

    def _apply(self, X: Matrix, Y: Matrix, weights: np.ndarray) -> np.ndarray:
        totals = np.empty((X.shape[0], weights.shape[1]))

        def apply_to_chunk(start: int, stop: int) -> None:
            totals[start:stop] = self._prepare(X[start:stop]).apply(Y, weights).T

        self._for_chunks(apply_to_chunk, X, Y.shape[0])
        return totals


def _finite(values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        raise KernelOverflowError(f"The kernel overflows {values.dtype}. Scale the features, or the kernel.")
    return values


class _JoinedRows(PreparedRows):
    """Rows under a kernel whose values are an elementwise function of other kernels' values."""

    def __init__(self, kernel: "_Composite", X: Matrix) -> None:
        self.count, self._kernel = X.shape[0], kernel
        self._parts = [part._prepare(X) for part in kernel._parts()]

    def matrix(self, Y: Matrix) -> np.ndarray:
        return self._kernel._joined([part.matrix(Y) for part in self._parts])

    def apply(self, Y: Matrix, weights: np.ndarray) -> np.ndarray:
        if isinstance(self._kernel, Product):
            return super().apply(Y, weights)
        # Sums and multiples commute with the weighted sum, so their parts stay fused.
        return self._kernel._joined([part.apply(Y, weights) for part in self._parts])


class _Composite(Kernel):
    _part_names: tuple[str, ...]
    _operation: np.ufunc

    @property
    def _matrices_needed(self) -> int:  # type: ignore[override]
        return sum(part._matrices_needed for part in self._parts())

    def _parts(self) -> list[Kernel]:
        for name in self._part_names:
            if not isinstance(getattr(self, name), Kernel):
                raise ValueError(f"{name} must be a kernel object, not {getattr(self, name)!r}.")
        return [getattr(self, name) for name in self._part_names]

    def _joined(self, values: list[Any]) -> np.ndarray:
        """Return the parts' values combined, in the place of the first."""
        with np.errstate(over="ignore", invalid="ignore"):
            return _finite(self._operation(*values, out=values[0]))

    def _check_rows(self, X: Matrix) -> None:
        for part in self._parts():
            part._check_rows(X)

    def _prepare(self, X: Matrix) -> PreparedRows:
        return _JoinedRows(self, X)

    def _diagonal(self, X: Matrix) -> np.ndarray:
        return self._joined([part._diagonal(X) for part in self._parts()])

    def _float32_error(self, X: Matrix) -> float:
        if any(part._float32_error(X) == np.inf for part in self._parts()):
            return np.inf
        return float(np.finfo(np.float32).eps * np.abs(self._diagonal(cast(X, np.float64))).max())


class _Pair(_Composite):
    _part_names = ("k1", "k2")

    def __init__(self, k1: Kernel, k2: Kernel) -> None:
        self.k1, self.k2 = k1, k2


class Sum(_Pair):
    """`k1 + k2`."""

    _operation = np.add

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"{self.k1!r} + {self.k2!r}"


class Product(_Pair):
    """`k1 * k2`."""

    _operation = np.multiply

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"{_as_factor(self.k1)} * {_as_factor(self.k2)}"


class Scaled(_Composite):
    """`scale * kernel`."""

    _part_names = ("kernel",)
    _operation = np.multiply

    def __init__(self, kernel: Kernel, scale: float) -> None:
        self.kernel, self.scale = kernel, scale

    def _joined(self, values: list[Any]) -> np.ndarray:
        return super()._joined([*values, arguments.number("A kernel's scale", self.scale, at_least=0)])

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"{self.scale} * {_as_factor(self.kernel)}"


def _as_factor(kernel: Kernel) -> str:
    return f"({kernel!r})" if isinstance(kernel, Sum) else repr(kernel)
