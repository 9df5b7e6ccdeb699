"""A learned lift: from typed columns to the rows `[G | H]` that the kernel compares."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kerceptron._columns import Columns, Kind
from kerceptron._functions.encoders import Encoder


@dataclass(frozen=True, eq=False)
class CurveLift:
    """Each column is encoded as features, and each feature passes through two rising piecewise-linear curves.

    The first curves give G. The second give H, whose coordinates then mix. A curve is flat beyond its knots.

    Attributes
    ----------
    kinds, encoders : one for each column.
    kept : the positions, among all the encoders' features, of the `width` that vary.
    firsts : where each kept feature's knots start in `knots`, and then where the last one's end.
    heights : the curves' values at the knots, of shape (2, n_knots).
    mixing : M in `H += H @ M`, of shape (width, width), or (0, 0) where nothing mixes.
    """

    kinds: tuple[Kind, ...]
    encoders: tuple[Encoder, ...]
    kept: np.ndarray
    firsts: np.ndarray
    knots: np.ndarray
    heights: np.ndarray
    mixing: np.ndarray

    @property
    def width(self) -> int:
        return len(self.kept)

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each column's features start among all the encoders', and then where the last one's end."""
        return np.cumsum([0, *(len(encoder.names) for encoder in self.encoders)])

    @cached_property
    def sources(self) -> np.ndarray:
        """The column from which each kept feature comes."""
        return np.repeat(np.arange(len(self.kinds)), np.diff(self.starts))[self.kept]

    def curves(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each kept feature's knots, and its heights in shape (2, n_knots)."""
        for own in map(slice, self.firsts[:-1], self.firsts[1:]):
            yield self.knots[own], self.heights[:, own]

    def feature_names(self, columns: list[str]) -> list[str]:
        names = [
            column if name == "value" else f"{column}: {name}"
            for column, encoder in zip(columns, self.encoders, strict=True)
            for name in encoder.names
        ]
        return [names[feature] for feature in self.kept]

    def check_rows(self, X: Columns) -> Columns:
        for column, kind in zip(X, self.kinds, strict=True):
            if column.has_levels != (kind in ("category", "text")):
                raise ValueError(f"Column {column.name!r} was of kind {kind} in training, not {column.kind}.")
        return X

    def encode(self, X: Columns) -> np.ndarray:
        """Return the kept features, in shape (width, n_samples)."""
        features = [encoder(column) for encoder, column in zip(self.encoders, X, strict=True)]
        return np.vstack(features, dtype=np.float64)[self.kept]

    def bend(self, features: np.ndarray) -> np.ndarray:
        """Return `[G | H]` before mixing, in shape (n_samples, 2 * width), for the result of `encode`."""
        unmixed = np.empty((2, *features.shape))
        for j, (knots, heights) in enumerate(self.curves()):
            unmixed[0, j] = np.interp(features[j], knots, heights[0])
            unmixed[1, j] = np.interp(features[j], knots, heights[1])
        return np.ascontiguousarray(unmixed.reshape(2 * self.width, -1).T)

    def unmixed(self, X: Columns) -> np.ndarray:
        """Return `[G | H]` before mixing. Coordinates j and `width + j` depend on column `sources[j]` alone."""
        return self.bend(self.encode(X))

    def mix(self, unmixed: np.ndarray) -> np.ndarray:
        return mixed(unmixed, self.mixing)

    def __call__(self, X: Columns) -> np.ndarray:
        """Return `[G | H]`, in shape (n_samples, 2 * width)."""
        return self.mix(self.unmixed(X))

    def overreach(self, X: Columns) -> np.ndarray:
        """Return how far each number lies outside its training range, in ranges. The shape is that of X."""
        distances = np.zeros(X.shape)
        for feature, column, (knots, _) in zip(self.kept, self.sources, self.curves(), strict=True):
            if self.kinds[column] == "number" and feature == self.starts[column]:
                values = X.columns[column].values
                outside = np.fmax(0, np.maximum(knots[0] - values, values - knots[-1]))
                distances[:, column] = outside / (knots[-1] - knots[0])
        return distances


def mixed(unmixed: np.ndarray, mixing: np.ndarray) -> np.ndarray:
    if mixing.size == 0:
        return unmixed
    lifted = unmixed.copy()
    lifted[:, len(mixing) :] += unmixed[:, len(mixing) :] @ mixing.astype(unmixed.dtype, copy=False)
    return lifted
