"""What every fitted function can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from kerceptron.kernels._engine import Matrix

if TYPE_CHECKING:
    from kerceptron._core.functions.expansion import KernelExpansion


class Function(ABC):
    """A map from rows to scores. Subclasses are frozen dataclasses, whose arrays no fit changes in place."""

    # Of shape (n_outputs,).
    intercept: np.ndarray

    @abstractmethod
    def scores(self, X: Matrix) -> np.ndarray:
        """Return float64 scores of shape (n_samples, n_outputs) for rows from `check_rows`."""

    def check_rows(self, X: Matrix) -> Matrix:
        """Return validated rows as `scores` takes them, or refuse rows outside the function's domain."""
        return X

    @property
    def expansion(self) -> "KernelExpansion | None":
        """The kernel expansion that holds this function's support vectors, if it has any."""
        return None

    def with_expansion(self, expansion: "KernelExpansion") -> "Function":
        """Return this function around another `expansion`."""
        return expansion

    def features(self, X: Matrix) -> Matrix:
        """Return the rows as `expansion` sees them."""
        return X

    def scores_of_features(self, features: Matrix) -> np.ndarray:
        """Return the scores of rows that are given as `features` gives them, such as support vectors."""
        return self.map_scores(features, np.asarray)

    def map_scores(self, X: Matrix, convert: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return `convert(scores)`, in chunks: one against one has hundreds of scores for each row."""
        step, parts = max(16, 2**22 // max(32, len(self.intercept))), []
        for start in range(0, max(1, X.shape[0]), step):
            with np.errstate(over="ignore", invalid="ignore"):
                scores = self.scores(X if step >= X.shape[0] else X[start : start + step])
            if not np.isfinite(scores).all():
                raise ValueError("The scores overflow float64. Scale X as the training rows were scaled.")
            parts.append(convert(scores))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def __getstate__(self) -> dict[str, Any]:
        """Return the fields, without what is only cached."""
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
