"""A weight for each support vector."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from scipy import sparse

from kerceptron._core.functions.base import Function
from kerceptron._runtime.config import current_device
from kerceptron._runtime.errors import KernelOverflowError
from kerceptron._runtime.saved import Array, RowMatrix, Sizes, choice, require, within
from kerceptron.kernels import Kernel, Linear
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._engine import Matrix, PreparedRows
from kerceptron.kernels._foreign import MatrixRows, Precomputed
from kerceptron.kernels._inputs import cast, same_layout

# Below this, float32 would save no time worth having.
_FLOAT32_ROWS = 1000
# So few rows would leave most of a tile's lanes empty, so the vectors take the lanes instead.
FEW_ROWS = 16
# Dense vectors with fewer values than this take less time than the call itself.
_MANY_VALUES = 2**13


def rows_for(kernel: Kernel, X: Matrix) -> Matrix:
    """Return validated rows as this kernel takes them, or refuse rows outside its domain."""
    if not isinstance(kernel, Precomputed):
        validated.check_rows(kernel, X)
        return X
    if sparse.issparse(X):
        raise ValueError("A precomputed kernel cannot be a sparse matrix. Pass a dense array.")
    return MatrixRows(np.arange(len(X)), X)


def choose_precision(kernel: Kernel, X: Matrix, allowed_error: float) -> str:
    """Return "float32" if the kernel's values on X keep within `allowed_error` there, and else "float64"."""
    worth_trying = X.shape[0] >= _FLOAT32_ROWS and allowed_error > 0
    return "float32" if worth_trying and validated.float32_error(kernel, X) <= allowed_error else "float64"


def as_vectors(X: Matrix) -> Matrix:
    """Return training rows as an expansion keeps them. Under a precomputed kernel it keeps none, as in SVC."""
    return np.empty((0, 0)) if isinstance(X, MatrixRows) else cast(X, np.float64)


@dataclass(frozen=True, eq=False)
class KernelExpansion(Function):
    """`dual @ kernel(vectors, x) + intercept`.

    Attributes
    ----------
    support : the training row numbers of the vectors, of shape (n_vectors,).
    vectors : the result of `as_vectors`.
    dual : float64 weights of shape (n_outputs, n_vectors).
    precision : the float type in which kernel values are computed.
    """

    saved_as = "expansion"
    kernel: Kernel
    support: Annotated[np.ndarray, Array("support vectors", dtypes="int64 int32")]
    vectors: Annotated[Matrix, RowMatrix("support vectors", null_if_empty=True)]
    dual: Annotated[np.ndarray, Array("outputs", "support vectors")]
    intercept: Annotated[np.ndarray, Array("outputs")]
    precision: Annotated[str, choice("float64", "float32")] = "float64"

    @property
    def expansion(self) -> Self:
        return self

    @cached_property
    def coef(self) -> Matrix:
        """Under the linear kernel, the weight of each feature, of shape (n_outputs, n_features)."""
        return self.dual @ self.vectors

    @property
    def collapses(self) -> bool:
        """Whether to score with `coef`. Sparse rows may have more features than memory has room for."""
        return type(self.kernel) is Linear and isinstance(self.vectors, np.ndarray)

    @cached_property
    def _float32_vectors(self) -> Matrix:
        return cast(self.vectors, np.float32)

    @cached_property
    def _prepared_vectors(self) -> PreparedRows:
        vectors = self._float32_vectors if self.precision == "float32" else cast(self.vectors, np.float64)
        return validated.prepare(self.kernel, vectors)

    def drop_caches(self) -> None:
        """Forget the cached properties, such as `coef`."""
        for name in set(vars(self)) - {field.name for field in fields(self)}:
            vars(self).pop(name, None)

    def check_rows(self, X: Matrix) -> Matrix:
        return rows_for(self.kernel, X)

    def scores(self, X: Matrix) -> np.ndarray:
        if self._suits_prepared_vectors(X):
            with suppress(KernelOverflowError):
                values = self._prepared_vectors.matrix(cast(X, self.precision))
                return self._weighted_sums(values) + self.intercept
        sums: Matrix = X @ self.coef.T if self.collapses else self.against_vectors(X, self._sums)
        return np.asarray(sums.toarray() if sparse.issparse(sums) else sums) + self.intercept

    def _suits_prepared_vectors(self, X: Matrix) -> bool:
        if validated.formula_of(self.kernel) is None or X.shape[0] > FEW_ROWS or current_device() != "cpu":
            return False
        if sparse.issparse(self.vectors):
            return bool(sparse.issparse(X))  # A row then costs only the features that it shares with them.
        return isinstance(X, np.ndarray) and self.vectors.size >= _MANY_VALUES and not self.collapses

    def _weighted_sums(self, values: np.ndarray) -> np.ndarray:
        """Return the outputs' sums, given kernel values of shape (n_samples, n_vectors)."""
        return np.einsum("rv,ov->ro", values.astype(np.float64, copy=False), self.dual)

    def _sums(self, X: Matrix, vectors: Matrix) -> np.ndarray:
        return validated.apply(self.kernel, X, vectors, self.dual.T)

    def against_vectors(self, X: Matrix, score: Callable[[Matrix, Matrix], np.ndarray]) -> np.ndarray:
        """Return `score(X, vectors)`, with both in one layout and in the function's precision."""
        if isinstance(X, MatrixRows):
            return score(X, MatrixRows(self.support))
        if self.precision == "float32":
            # Rows far beyond the training ones may overflow float32 alone.
            with suppress(KernelOverflowError):
                return score(*same_layout(cast(X, np.float32), self._float32_vectors))
        return score(*same_layout(cast(X, np.float64), cast(self.vectors, np.float64)))

    def reduced(self, kept: np.ndarray, dual: np.ndarray, intercept: np.ndarray) -> Self:
        """Return the expansion on the `kept` vectors alone, with a row of new weights for each output."""
        support, vectors = self.support[kept], self.vectors[kept]
        return replace(self, support=support, vectors=vectors, dual=dual, intercept=intercept)

    def check_loaded(self, sizes: Sizes) -> None:
        # Under a precomputed kernel there are no support vectors, only their columns in the matrix.
        has_matrix = isinstance(self.kernel, Precomputed)
        require(has_matrix == (self.vectors.shape[1] == 0), "needs support vectors or a precomputed kernel")
        is_inside = not has_matrix or within(self.support, sizes.get("features", 0))
        require(is_inside, "has a support row beyond its matrix")
