"""The effect of two features together, beyond the sum of their own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated

import numpy as np

from kerceptron._learned.model.interpolation import pieces_of
from kerceptron._learned.model.runs import check_curves
from kerceptron._runtime.saved import Array, Indices, Sizes, require

Features = np.ndarray | Mapping[int, np.ndarray]
CORNERS = tuple(product((0, 1), repeat=2))


@dataclass(frozen=True, eq=False)
class PairTerm:
    """A surface that is bilinear within a grid of knots, and flat beyond it. A category has a knot at each level.

    Over the training rows it has no mean and no trend along either feature, whose own effect is in its curve.

    Attributes
    ----------
    features : the positions of the two among the encoders' features.
    knots : those of the first feature, and then those of the second.
    heights : the values on the grid, of shape (n_first_knots, n_second_knots, n_outputs).
    """

    features: Annotated[np.ndarray, Indices("")]
    knots: Annotated[np.ndarray, Array("")]
    heights: Annotated[np.ndarray, Array("", "", "outputs")]

    @property
    def firsts(self) -> np.ndarray:
        """Where each feature's knots start, and then where the second one's end."""
        return np.array([0, len(self.heights), len(self.knots)])

    def scores(self, features: Features) -> np.ndarray:
        """Return shape (n_samples, n_outputs). A feature of NaN gives 0."""
        first, second = self.features.tolist()
        i, down = pieces_of(self.knots[: len(self.heights)], features[first])
        j, across = pieces_of(self.knots[len(self.heights) :], features[second])
        downs, acrosses = (1 - down, down), (1 - across, across)
        scores = sum((downs[a] * acrosses[b])[:, None] * self.heights[i + a, j + b] for a, b in CORNERS)
        return np.where(np.isnan(scores), 0, scores)

    def check_loaded(self, sizes: Sizes) -> None:
        require(len(self.features) == 2, "needs two features")
        require(sum(self.heights.shape[:2]) == len(self.knots), "needs a height at each pair of knots")
        check_curves(2, self.firsts, self.knots)


def pair_scores(pairs: Sequence[PairTerm], features: Features) -> np.ndarray | int:
    """Return the sum of the pairs' scores, which is a plain 0 if there are none."""
    return sum(pair.scores(features) for pair in pairs)
