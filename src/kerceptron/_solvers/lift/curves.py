"""The curves while they are learned: from one vector of parameters to lifted rows, and gradients back."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kerceptron._functions.lift import mixed
from kerceptron._solvers.lift.loops import along_curves, onto_knots

# The precision of the Gaussian prior that holds each kind of parameter near its start.
SCALE_PRIOR, COLUMN_PRIOR, PIECE_PRIOR, MIXING_PRIOR = 0.1, 2.0, 6.0, 100.0
# Wider tables do not mix, since that costs the square of the width.
FREELY_MIXED, MOST_MIXED = 20, 128
MIXING_RATE = 0.2
# The starting lengths of G and H. Each is shared among the columns.
G_START, H_START = 0.5, 0.1
# Keeps a float32 kernel matrix positive definite.
LEAST_NOISE = 3e-4


class Parameters(NamedTuple):
    """Views of the vector. All but `mixing` are logarithms, and start at 0. The two rows are G's and H's."""

    noise: np.ndarray
    overall: np.ndarray
    column: np.ndarray
    piece: np.ndarray
    mixing: np.ndarray


class Curves:
    """A rising piecewise-linear curve for each feature, twice over: for the Laplacian and for the RBF lift."""

    def __init__(self, rises: Sequence[np.ndarray], sources: np.ndarray) -> None:
        self.width = len(rises)
        self.firsts = np.cumsum([0, *(len(own) + 1 for own in rises)])
        self._feature = np.repeat(np.arange(self.width), np.diff(self.firsts))
        self._column = np.unique(sources, return_inverse=True)[1][self._feature]
        columns, mixed = int(self._column.max()) + 1, self.width if self.width <= MOST_MIXED else 0
        # Each knot holds the rise up to it, so a curve's first knot holds 0.
        start = np.concatenate([np.append(0, own) for own in rises])
        self._start = np.outer([G_START / columns, np.sqrt(H_START / columns)], start)
        self._shapes = [(1,), (2, 1), (2, columns), (2, len(start)), (mixed, mixed)]
        sizes = [int(np.prod(shape)) for shape in self._shapes]
        self._ends = np.cumsum(sizes)
        # Each coordinate sums the errors of a whole column of the mixing, so a wide one must move less.
        crowding = max(1, self.width / FREELY_MIXED)
        self.priors = np.repeat(
            [SCALE_PRIOR, SCALE_PRIOR, COLUMN_PRIOR, PIECE_PRIOR, MIXING_PRIOR * crowding], sizes
        )
        self.rates = np.repeat([1, 1, 1, 1, MIXING_RATE / crowding], sizes)

    def split(self, vector: np.ndarray) -> Parameters:
        bounds = zip([0, *self._ends[:-1]], self._ends, self._shapes, strict=True)
        return Parameters(*(vector[start:stop].reshape(shape) for start, stop, shape in bounds))

    def noise(self, vector: np.ndarray) -> float:
        """Return the ridge's penalty for a row of weight 1, less `LEAST_NOISE`."""
        return 0.1 * float(np.exp(vector[0]))

    def rises(self, p: Parameters) -> np.ndarray:
        return np.asarray(self._start * np.exp(p.overall + p.column[:, self._column] + p.piece))

    def heights(self, rises: np.ndarray) -> np.ndarray:
        totals = rises.cumsum(axis=1)
        return np.asarray(totals - totals[:, self.firsts[self._feature]])

    def unmixed(self, rises: np.ndarray, positions: np.ndarray) -> np.ndarray:
        return np.asarray(along_curves(positions, self.firsts, self.heights(rises)))

    def lifted(self, vector: np.ndarray, positions: np.ndarray) -> np.ndarray:
        p = self.split(vector)
        return mixed(self.unmixed(self.rises(p), positions), p.mixing)

    def gradient(
        self, rises: np.ndarray, positions: np.ndarray, dG: np.ndarray, dH: np.ndarray, into: Parameters
    ) -> None:
        """Write the gradient of the curves' parameters, given that of the unmixed rows."""
        of_heights = onto_knots(positions, self.firsts, dG, dH)
        totals = of_heights.cumsum(axis=1)
        # A rise lifts its own knot and every later one of its curve.
        into.piece[:] = rises * (totals[:, self.firsts[self._feature + 1] - 1] - totals + of_heights)
        into.column[:] = [np.bincount(self._column, line) for line in into.piece]
        into.overall[:, 0] = into.column.sum(axis=1)
