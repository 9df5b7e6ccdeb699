"""A learned lift: from typed columns to the rows `[G | H]` that the kernel compares."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from kerceptron._data.columns import Columns, Kind
from kerceptron._learned.model.encoders import ENCODER_OF, Encoder, LevelEncoder
from kerceptron._learned.model.interpolation import interpolate
from kerceptron._learned.model.runs import check_curves
from kerceptron._runtime.saved import Array, Indices, Length, Sizes, require, within
from kerceptron.kernels._split import LaplacianTimesRBF

# Lifted rows may have been rounded to float32.
_ROUNDING = 2.0**-23


@dataclass(frozen=True, eq=False)
class CurveLift:
    """Each column is encoded as features, and each feature passes through two rising piecewise-linear curves.

    The first curves give G. The second give H, whose coordinates then mix. A curve is flat beyond its knots.
    The features of a `LevelEncoder` come last. They have a knot at each level, and their curves need not rise.

    Attributes
    ----------
    kinds, encoders : one for each column.
    kept : the positions, among all the encoders' features, of the `width` that vary.
    firsts : where each kept feature's knots start in `knots`, and then where the last one's end.
    heights : the curves' values at the knots, of shape (2, n_knots).
    mixing : M in `H += H @ M`, of shape (width, width), or (0, 0) where nothing mixes.
    """

    kinds: Annotated[tuple[Kind, ...], Length("features")]
    encoders: Annotated[tuple[Encoder, ...], Length("features")]
    kept: Annotated[np.ndarray, Indices("")]
    firsts: Annotated[np.ndarray, Indices("")]
    knots: Annotated[np.ndarray, Array("knots")]
    heights: Annotated[np.ndarray, Array("", "knots")]
    mixing: Annotated[np.ndarray, Array("", "")]

    @property
    def width(self) -> int:
        return len(self.kept)

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each column's features start among all the encoders', and then where the last one's end."""
        return np.cumsum([0, *(len(encoder.names) for encoder in self.encoders)])

    @cached_property
    def columns(self) -> np.ndarray:
        """The column from which each of the encoders' features comes."""
        return np.repeat(np.arange(len(self.kinds)), np.diff(self.starts))

    @cached_property
    def sources(self) -> np.ndarray:
        """The column from which each kept feature comes."""
        return np.asarray(self.columns[self.kept])

    @cached_property
    def is_category(self) -> np.ndarray:
        """Whether each kept feature is the code of a level."""
        has_codes = [type(encoder) is LevelEncoder and len(encoder.levels) > 1 for encoder in self.encoders]
        return np.array(has_codes)[self.sources]

    @cached_property
    def kernel(self) -> LaplacianTimesRBF:
        """The kernel that compares lifted rows."""
        return LaplacianTimesRBF(self.width, int(self.is_category.sum()))

    def curves(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each kept feature's knots, and its heights in shape (2, n_knots)."""
        for span in map(slice, self.firsts[:-1], self.firsts[1:]):
            yield self.knots[span], self.heights[:, span]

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
        """Return all the encoders' features, in shape (n_features, n_samples)."""
        return encode_columns(self.encoders, X)

    def bend(self, features: np.ndarray) -> np.ndarray:
        """Return `[G | H]` before mixing, in shape (n_samples, 2 * width), for the result of `encode`.

        Coordinates j and `width + j` depend on column `sources[j]` alone.
        """
        unmixed = np.empty((features.shape[1], 2, self.width))
        interpolate(features, self.kept, self.firsts, self.knots, self.heights.T, unmixed)
        return unmixed.reshape(len(unmixed), -1)

    def mix(self, unmixed: np.ndarray) -> np.ndarray:
        return mixed(unmixed, self.mixing)

    def lifted(self, features: np.ndarray) -> np.ndarray:
        """Return `[G | H]`, in shape (n_samples, 2 * width), for the result of `encode`."""
        return self.mix(self.bend(features))

    def __call__(self, X: Columns) -> np.ndarray:
        return self.lifted(self.encode(X))

    def unbend(self, lifted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the features of lifted rows, from G back through its curves, and how far each may be off.

        Both have the shape of `encode`'s result, with NaN for a feature that is not kept.
        """
        features, errors = np.full((2, self.starts[-1], len(lifted)), np.nan)
        for j, (feature, (knots, (heights, _))) in enumerate(zip(self.kept, self.curves(), strict=True)):
            if self.is_category[j]:
                order = np.argsort(heights)
                features[feature], errors[feature] = np.interp(lifted[:, j], heights[order], knots[order]), 0
                continue
            blur = _ROUNDING * np.abs(heights).max()
            low, high = np.interp(lifted[:, j] + np.array([[-blur], [blur]]), heights, knots)
            # A knot within reach is the value itself, as an indicator's 0 or 1 must be.
            knot = knots[np.searchsorted(knots, low).clip(max=len(knots) - 1)]
            features[feature] = np.where(knot <= high, knot, (low + high) / 2)
            errors[feature] = (high - low) / 2
        return features, errors

    def check_loaded(self, sizes: Sizes) -> None:
        for kind, encoder in zip(self.kinds, self.encoders, strict=True):
            require(isinstance(encoder, ENCODER_OF[kind]), "has an encoder for another kind of column")
        require(
            self.width > 0 and within(self.kept, self.starts[-1]), "keeps a feature that no encoder gives"
        )
        check_curves(self.width, self.firsts, self.knots)
        require(len(self.heights) == 2, "needs two heights at each knot")
        require(self.mixing.shape in ((0, 0), (self.width, self.width)), "mixes another number of features")
        require((np.diff(self.is_category.astype(int)) >= 0).all(), "has a category before a number")
        for column, is_category, (knots, _) in zip(
            self.sources, self.is_category, self.curves(), strict=True
        ):
            if isinstance(encoder := self.encoders[column], LevelEncoder) and is_category:
                require(
                    np.array_equal(knots, np.arange(len(encoder.levels) + 1)), "needs a knot at each level"
                )


def encode_columns(encoders: Sequence[Encoder], X: Columns) -> np.ndarray:
    return np.concatenate(
        [encoder(column) for encoder, column in zip(encoders, X, strict=True)], dtype=np.float64
    )


def mixed(unmixed: np.ndarray, mixing: np.ndarray) -> np.ndarray:
    if mixing.size == 0:
        return unmixed
    lifted = unmixed.copy()
    lifted[:, len(mixing) :] += unmixed[:, len(mixing) :] @ mixing.astype(unmixed.dtype, copy=False)
    return lifted
