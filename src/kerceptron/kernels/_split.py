"""The learned kernel's formula: a Laplacian kernel on some columns, times an RBF kernel on the others."""

from functools import reduce
from operator import imul

import numpy as np

from kerceptron._runtime import arguments
from kerceptron.kernels import _engine
from kerceptron.kernels._base import Kernel
from kerceptron.kernels._engine import Matrix, PreparedRows, formulas
from kerceptron.kernels._inputs import canonical
from kerceptron.kernels._standard import RBF, FormulaKernel, Laplacian


class SameLevel(FormulaKernel):
    """`exp(-Σ (x + x'))` over the columns in which the rows differ.

    A value names a level of a category, and is also that level's distance from all others. So this is the
    Laplacian kernel on scaled indicators, with one column for any number of levels.
    """

    _steps = formulas.mismatch, formulas.decay


class LaplacianTimesRBF(Kernel):
    """`exp(-‖g - g'‖₁ - ‖h - h'‖₂²)` for rows `[g | h]`, whose first `split` columns are `g`.

    The last `categories` columns of `g` are compared as `SameLevel` does. Any part may have no columns.
    """

    _matrices_needed = 2

    def __init__(self, split: int, categories: int = 0) -> None:
        self.split = split
        self.categories = categories

    def factors(self, features: int) -> list[tuple[FormulaKernel, slice]]:
        """Return the kernels whose product this is, each with its columns of rows that are this wide."""
        split = arguments.whole("split", self.split, at_least=0)
        numbers = split - arguments.whole("categories", self.categories, at_least=0)
        if split > features:
            raise ValueError(f"split is {split}, but the rows have only {features} features.")
        if numbers < 0:
            raise ValueError(f"categories is {self.categories}, but split is only {split}.")
        parts = [
            (Laplacian(), slice(0, numbers)),
            (SameLevel(), slice(numbers, split)),
            (RBF(), slice(split, features)),
        ]
        return [(kernel, columns) for kernel, columns in parts if columns.start < columns.stop]

    def _prepare(self, X: Matrix) -> PreparedRows:
        factors = self.factors(X.shape[1])
        if len(factors) == 1:
            return factors[0][0]._prepare(X)
        metrics = formulas.l1, formulas.mismatch, formulas.squared_l2
        fused = _engine.prepare_product(metrics, (int(self.split - self.categories), int(self.split)), X)
        return fused or _FactorRows(factors, X)

    def _diagonal(self, X: Matrix) -> np.ndarray:
        return np.ones(X.shape[0], X.dtype)

    def _is_costly(self, X: Matrix) -> bool:
        return RBF()._is_costly(X)

    def _float32_error(self, X: Matrix) -> float:
        return max(kernel._float32_error(X[:, columns]) for kernel, columns in self.factors(X.shape[1]))


class _FactorRows(PreparedRows):
    """Each factor apart, for the back ends that have no tile for the product."""

    def __init__(self, factors: list[tuple[FormulaKernel, slice]], X: Matrix) -> None:
        self.count = X.shape[0]
        self._parts = [(kernel._prepare(canonical(X[:, columns])), columns) for kernel, columns in factors]

    def matrix(self, Y: Matrix) -> np.ndarray:
        return reduce(imul, (part.matrix(canonical(Y[:, columns])) for part, columns in self._parts))
