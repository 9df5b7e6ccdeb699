"""A weight for each feature."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from kerceptron._core.functions.base import Function
from kerceptron._runtime.saved import Array
from kerceptron.kernels._engine import Matrix


@dataclass(frozen=True, eq=False)
class LinearFunction(Function):
    """`coef @ x + intercept`, where `coef` has shape (n_outputs, n_features)."""

    saved_as = "linear"
    coef: Annotated[np.ndarray, Array("outputs", "features")]
    intercept: Annotated[np.ndarray, Array("outputs")]

    def scores(self, X: Matrix) -> np.ndarray:
        return np.asarray(X @ self.coef.T + self.intercept)
