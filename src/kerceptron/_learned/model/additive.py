"""The additive terms of the learned model: each column's own effect, whatever the others hold.

Every effect has a mean of 0 over the training rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from kerceptron._data.columns import Column
from kerceptron._learned.model.encoders import TextEncoder
from kerceptron._learned.model.interpolation import interpolate
from kerceptron._learned.model.runs import check_curves
from kerceptron._runtime.saved import Array, Indices, Sizes, require


def rows_at_knots(knots: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return how many values lie at each knot. One between two knots counts for both, more for the nearer."""
    places = np.interp(values, knots, np.arange(len(knots)))
    left, count = places.astype(int), len(knots) + 1
    beyond = places - left
    return (np.bincount(left, 1 - beyond, count) + np.bincount(left + 1, beyond, count))[:-1]


@dataclass(frozen=True, eq=False)
class CurveTerm:
    """A sum of piecewise-linear curves, one for each feature. A category has a knot at each level.

    Attributes
    ----------
    features : the position of each curve's feature among the encoders'.
    firsts : where each curve's knots start in `knots`, and then where the last one's end.
    heights : the curves' values at the knots, of shape (n_knots, n_outputs).
    rows : the training rows at each knot, as `rows_at_knots` counts them. Older files lack them.
    """

    saved_as = "curves"
    features: Annotated[np.ndarray, Indices("")]
    firsts: Annotated[np.ndarray, Indices("")]
    knots: Annotated[np.ndarray, Array("knots")]
    heights: Annotated[np.ndarray, Array("knots", "outputs")]
    rows: Annotated[np.ndarray, Array("knots")] | None = None

    def spans(self) -> Iterator[tuple[int, slice]]:
        """Yield each curve's feature, and its part of the knots."""
        return zip(self.features.tolist(), map(slice, self.firsts[:-1], self.firsts[1:]), strict=True)

    def effects(self, features: np.ndarray, *, summed: bool = False) -> np.ndarray:
        """Return each curve's value, or their sum, in shape (n_samples, n_outputs, n_curves or 1)."""
        out = np.empty((features.shape[1], self.heights.shape[1], 1 if summed else len(self.features)))
        interpolate(features, self.features, self.firsts, self.knots, self.heights, out)
        return out

    def scores(self, features: np.ndarray) -> np.ndarray:
        return self.effects(features, summed=True)[:, :, 0]

    def check_loaded(self, sizes: Sizes) -> None:
        check_curves(len(self.features), self.firsts, self.knots)


@dataclass(frozen=True, eq=False)
class WordTerm:
    """The scores that `words` gives to the text column at position `column`, less their `mean`."""

    saved_as = "words"
    column: int
    words: TextEncoder
    mean: Annotated[np.ndarray, Array("outputs")]

    def scores(self, texts: Column) -> np.ndarray:
        return np.asarray(self.words.scores(texts) - self.mean)

    def check_loaded(self, sizes: Sizes) -> None:
        require(self.words.coef.shape[1] == len(self.mean), "has words for other outputs")
