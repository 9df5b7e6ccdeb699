"""A weight for each feature."""

from dataclasses import dataclass

import numpy as np

from kerceptron._core.functions.base import Function
from kerceptron.kernels._engine import Matrix


@dataclass(frozen=True, eq=False)
class LinearFunction(Function):
    """`coef @ x + intercept`, where `coef` has shape (n_outputs, n_features)."""

    coef: np.ndarray
    intercept: np.ndarray

    def scores(self, X: Matrix) -> np.ndarray:
        return np.asarray(X @ self.coef.T + self.intercept)
