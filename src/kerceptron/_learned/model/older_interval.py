"""The intervals of the regressors that formats 2 and 3 saved. Later ones have a `Spread`."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.special import ndtri

from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._learned.model.spread import check_multiples, multiples_at
from kerceptron._runtime.saved import Array, Axes, Sizes, require

# In units of the mean absolute error.
LEAST_SPREAD = 0.2


@dataclass(frozen=True, eq=False)
class Interval:
    """Bounds at multiples of the expected size of a row's error. Held-out errors set each side's multiple.

    Attributes
    ----------
    sizes : rising predictions and the mean absolute error at each, in shape (2, n_knots).
    spread : the factor by which errors near a lifted row differ from that.
    multiples : rising coverages, then the multiples below and above that reach each, in shape (3, n).
    new_level : for each column, the deviation that a level unseen in training adds.
    reach, farthest : what each column adds for each range beyond its training values, up to so many ranges.
    growth : by what share each column widens the interval, for each such range.
    low, high : the target's bounds.
    """

    sizes: Annotated[np.ndarray, Array("", "")]
    spread: Annotated[
        KernelExpansion, Axes({"features": "lifted features", "support vectors": "spread vectors"})
    ]
    multiples: Annotated[np.ndarray, Array("", "")]
    new_level: Annotated[np.ndarray, Array("features")]
    reach: Annotated[np.ndarray, Array("features")]
    farthest: float
    growth: Annotated[np.ndarray, Array("features")]
    low: float
    high: float

    def error_sizes(self, predictions: np.ndarray, lifted: np.ndarray) -> np.ndarray:
        spreads = np.maximum(self.spread.scores(lifted)[:, 0], LEAST_SPREAD)
        return np.asarray(np.interp(predictions, *self.sizes) * spreads)

    def bounds(
        self,
        predictions: np.ndarray,
        lifted: np.ndarray,
        is_new: np.ndarray,
        outside: np.ndarray,
        coverage: float,
    ) -> np.ndarray:
        """Return shape (n_samples, 2). `is_new` and `outside` come from `novelty`."""
        multiples = np.abs(multiples_at(self.multiples, coverage))
        outside = np.minimum(outside, self.farthest)
        widths = np.outer(self.error_sizes(predictions, lifted) * (1 + outside @ self.growth), multiples)
        unknown = ndtri((1 + coverage) / 2) * np.hypot.reduce(is_new * self.new_level, axis=1, keepdims=True)
        widths = np.where(unknown > 0, np.hypot(widths, unknown), widths)
        widths += coverage * (outside @ self.reach)[:, None]
        return np.asarray(np.clip(predictions[:, None] + widths * [-1, 1], self.low, self.high))

    def check_loaded(self, sizes: Sizes) -> None:
        require(len(self.sizes) == 2 and self.sizes.size, "needs the sizes of its errors")
        require((np.diff(self.sizes[0]) >= 0).all(), "has predictions out of order")
        check_multiples(self.multiples)
