"""How far a learned regressor may be off: intervals for a new target, and the deviation of the mean."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import ndtri

from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._learned.model.additive import CurveTerm
from kerceptron._learned.model.cells import CellExpansion, nearest_cells, rows_by_cell
from kerceptron._learned.model.lift import CurveLift
from kerceptron._runtime.saved import Array, Axes, Sizes, require
from kerceptron.kernels import Kernel
from kerceptron.kernels import _validated as validated

# In units of the mean absolute error.
LEAST_SPREAD = 0.2
# What keeps the matrix of the centres positive definite, in each precision.
JITTER = {"float32": 1e-4, "float64": 1e-11}


def novelty(lift: CurveLift, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return which cells hold a new level, and how far each number or date lies outside the training range.

    The distance is in ranges. Both have shape (n_samples, n_columns).
    """
    is_new, outside = np.zeros((2, features.shape[1], len(lift.kinds)))
    for j, (knots, heights) in enumerate(lift.curves()):
        feature, column = lift.kept[j], lift.sources[j]
        values = features[feature]
        if lift.is_category[j]:
            is_new[:, column] = values == knots[-1]
        elif lift.kinds[column] in ("number", "date") and feature == lift.starts[column] and heights.any():
            beyond = np.maximum(knots[0] - values, values - knots[-1])
            outside[:, column] = np.maximum(beyond, 0) / (knots[-1] - knots[0])
    return is_new, outside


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

    @property
    def most_coverage(self) -> float:
        """The largest coverage that the held-out rows can support."""
        return float(self.multiples[0, -1])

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
        coverages, *sides = self.multiples
        multiples = np.array(sides)[:, min(coverages.searchsorted(coverage), len(coverages) - 1)]
        outside = np.minimum(outside, self.farthest)
        widths = np.outer(self.error_sizes(predictions, lifted) * (1 + outside @ self.growth), multiples)
        unknown = ndtri((1 + coverage) / 2) * np.hypot.reduce(is_new * self.new_level, axis=1, keepdims=True)
        widths = np.where(unknown > 0, np.hypot(widths, unknown), widths)
        widths += coverage * (outside @ self.reach)[:, None]
        return np.asarray(np.clip(predictions[:, None] + widths * [-1, 1], self.low, self.high))

    def check_loaded(self, sizes: Sizes) -> None:
        require(len(self.sizes) == 2 and self.sizes.size, "needs the sizes of its errors")
        require(len(self.multiples) == 3 and self.multiples.size, "needs a table of coverages")
        for keys in (self.sizes[0], self.multiples[0]):
            require((keys[1:] >= keys[:-1]).all(), "has predictions or coverages out of order")


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws of the sum's deviation from its fitted value, and what the kernel's vectors cannot express.

    Attributes
    ----------
    dual, intercept, curves : the draws, as the outputs of a kernel term on the centres and of a curve term.
    variance : the kernel's prior variance.
    ridge : the noise of a typical row over `variance`.
    """

    dual: Annotated[np.ndarray, Array("draws", "")]
    intercept: Annotated[np.ndarray, Array("draws")]
    curves: Annotated[CurveTerm, Axes({"outputs": "draws"})]
    variance: float
    ridge: float

    def deviations(self, term: KernelExpansion, features: np.ndarray, lifted: np.ndarray) -> np.ndarray:
        """Return each row's posterior standard deviation of the sum."""
        centres = (term.on_centres if isinstance(term, CellExpansion) else term).vectors
        draws = validated.apply(term.kernel, lifted, centres, self.dual.T) + self.intercept
        draws += self.curves.scores(features)
        unexpressed = _unexplained_share(term.kernel, centres, JITTER[term.precision], lifted)
        if isinstance(term, CellExpansion):
            cells = nearest_cells(term.kernel, term.cells.prototypes, lifted.astype(np.float32))
            for cell, rows in rows_by_cell(cells):
                members = term.vectors[term.cells.members[term.cells.span(cell)]].astype(np.float64)
                local = _unexplained_share(term.kernel, members, self.ridge, lifted[rows].astype(np.float32))
                unexpressed[rows] = np.minimum(unexpressed[rows], local)
        return np.asarray(np.sqrt(np.mean(draws**2, axis=1) + self.variance * unexpressed))


def _unexplained_share(kernel: Kernel, vectors: np.ndarray, ridge: float, rows: np.ndarray) -> np.ndarray:
    """Return a Gaussian process's variance at `rows`, given noisy values at `vectors`."""
    if len(vectors) == 0:
        return np.ones(len(rows))
    prepared = validated.prepare(kernel, vectors)
    lower = np.linalg.cholesky(prepared.matrix(vectors) + ridge * np.eye(len(vectors)))
    shares = []
    for start in range(0, len(rows), 2048):
        values = prepared.matrix(rows[start : start + 2048].astype(np.float64))
        shares.append(1 - (solve_triangular(lower, values.T, lower=True) ** 2).sum(axis=0))
    return np.asarray(np.concatenate(shares).clip(min=0))
