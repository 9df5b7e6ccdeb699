"""The curves while they are learned: from one vector of parameters to lifted rows, and gradients back."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kerceptron._learned.lift.loops import along_curves, onto_knots
from kerceptron._learned.model.lift import mixed
from kerceptron.kernels._split import LaplacianTimesRBF

# The precision of the Gaussian prior that holds each kind of parameter near its start.
SCALE_PRIOR, PIECE_PRIOR, MIXING_PRIOR = 2.0, 6.0, 100.0
# Wider tables do not mix, since that costs the square of the width.
FREELY_MIXED, MOST_MIXED = 20, 128
# Against the other parameters. A column may have to stretch a hundredfold, as a date does to tell days apart.
COLUMN_RATE, MIXING_RATE = 2.0, 0.2
# The starting lengths of G and H. Each is shared among the columns.
G_START, H_START = 0.5, 0.1
# In deviations of a number: a level's starting distance from all others, and how freely it moves along H.
LEVEL_DISTANCE, LEVEL_FREEDOM = 3.0, 1.5
# Keeps a float32 kernel matrix positive definite.
LEAST_NOISE = 3e-4


class Parameters(NamedTuple):
    """Views of the vector, which starts at 0. The two rows are G's and H's.

    All are logarithms, except `mixing` and a category's pieces of H, which move its levels.
    """

    noise: np.ndarray
    overall: np.ndarray
    column: np.ndarray
    piece: np.ndarray
    mixing: np.ndarray


class Curves:
    """A piecewise-linear curve for each feature, twice over: for the Laplacian and for the RBF lift.

    A number's curves rise by `rises`. A category's common levels have a knot each and start at their `places`
    on H, and all its other levels share one more knot. `sources` has the numbers' columns, then the categories'.
    """

    def __init__(
        self, rises: Sequence[np.ndarray], places: Sequence[np.ndarray], sources: np.ndarray
    ) -> None:
        self.width = len(sources)
        self.kernel = LaplacianTimesRBF(self.width, len(places))
        self.firsts = np.cumsum([0, *(len(pieces) + 1 for pieces in (*rises, *places))])
        self._numbers, self._levels = len(rises), slice(self.firsts[len(rises)], None)
        self._feature = np.repeat(np.arange(self.width), np.diff(self.firsts))
        self._last_knots = np.diff(self.firsts).astype(np.float32) - 1
        self._column = np.unique(sources, return_inverse=True)[1][self._feature]
        columns = int(self._column.max()) + 1
        mixed = self.width if self.width <= MOST_MIXED else 0
        self._lengths = np.array([[G_START / columns], [np.sqrt(H_START / columns)]])
        # Each knot of a number holds the rise up to it, so its first knot holds 0.
        starts = [*(np.append(0, pieces) for pieces in rises), *(np.append(levels, 0) for levels in places)]
        self._start = np.tile(np.concatenate(starts), (2, 1))
        self._start[0, self._levels] = LEVEL_DISTANCE
        self._shapes = [(1,), (2, 1), (2, columns), self._start.shape, (mixed, mixed)]
        sizes = [int(np.prod(shape)) for shape in self._shapes]
        ends = np.cumsum(sizes).tolist()
        self._spans = list(map(slice, [0, *ends], ends))
        # Each coordinate sums the errors of a whole column of the mixing, so a wide one must move less.
        crowding = max(1, self.width / FREELY_MIXED)
        self.priors = np.repeat(
            [SCALE_PRIOR, SCALE_PRIOR, SCALE_PRIOR, PIECE_PRIOR, MIXING_PRIOR * crowding], sizes
        )
        self.rates = np.repeat([1, 1, COLUMN_RATE, 1, MIXING_RATE / crowding], sizes)

    def split(self, vector: np.ndarray) -> Parameters:
        return Parameters(
            *(vector[span].reshape(shape) for span, shape in zip(self._spans, self._shapes, strict=True))
        )

    def noise(self, vector: np.ndarray) -> float:
        """Return the ridge's penalty for a row of weight 1, less `LEAST_NOISE`."""
        return 0.1 * float(np.exp(vector[0]))

    def _values(self, p: Parameters) -> tuple[np.ndarray, np.ndarray]:
        """Return each knot's rise, or its height for a level, and the derivative of that in its own piece."""
        scales = self._lengths * np.exp(p.overall + p.column)[:, self._column]
        levels = self._levels
        values = scales * self._start * np.exp(p.piece)
        slopes = values.copy()
        slopes[1, levels] = LEVEL_FREEDOM * scales[1, levels]
        values[1, levels] = (
            scales[1, levels] * self._start[1, levels] + slopes[1, levels] * p.piece[1, levels]
        )
        return values, slopes

    def heights(self, p: Parameters) -> np.ndarray:
        values = self._values(p)[0]
        totals = values.cumsum(axis=1)
        heights = totals - totals[:, self.firsts[self._feature]]
        heights[:, self._levels] = values[:, self._levels]
        return np.asarray(heights)

    def unmixed(self, p: Parameters, positions: np.ndarray) -> np.ndarray:
        """Return `[G | H]` before mixing. A category's position is its level's code."""
        rows = along_curves(np.minimum(positions, self._last_knots), self.firsts, self.heights(p))
        # The kernel tells levels apart by their values, so those that share a knot must differ in the last bits.
        rows[:, self._numbers : self.width] *= 1 + np.float32(2**-21) * positions[:, self._numbers :]
        return np.asarray(rows)

    def lifted(self, vector: np.ndarray, positions: np.ndarray) -> np.ndarray:
        p = self.split(vector)
        return mixed(self.unmixed(p, positions), p.mixing)

    def gradient(
        self, p: Parameters, positions: np.ndarray, dG: np.ndarray, dH: np.ndarray, into: Parameters
    ) -> None:
        """Write the gradient of the curves' parameters, given that of the unmixed rows."""
        of_heights = onto_knots(np.minimum(positions, self._last_knots), self.firsts, dG, dH)
        totals = of_heights.cumsum(axis=1)
        # A rise lifts its own knot and every later one of its curve.
        of_values = totals[:, self.firsts[self._feature + 1] - 1] - totals + of_heights
        of_values[:, self._levels] = of_heights[:, self._levels]
        values, slopes = self._values(p)
        into.piece[:] = slopes * of_values
        into.column[:] = [np.bincount(self._column, half) for half in values * of_values]
        into.overall[:, 0] = into.column.sum(axis=1)
