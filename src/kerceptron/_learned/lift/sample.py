"""The rows' targets, weights and groups, as the lift's descent takes them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

ENCODING_FOLDS = 7


@dataclass(frozen=True, eq=False)
class Sample:
    """`Y` is centred and scaled, in shape (n_samples, n_outputs). `weights` have a mean of 1.

    `groups` are integers in a random order. The rows of one group are left out together.
    """

    Y: np.ndarray
    weights: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, Y: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> Self:
        """Return the sample of these columns, in standard units."""
        means, scale = mean_and_scale(Y, weights)
        return cls(((Y - means) / scale).astype(np.float32), weights / weights.mean(), groups)

    def __len__(self) -> int:
        return len(self.Y)

    def __getitem__(self, rows: Any) -> "Sample":
        return Sample(self.Y[rows], self.weights[rows], self.groups[rows])

    def encoding_folds(self) -> Iterator[np.ndarray]:
        """Yield masks of rows to hold out. They cut across the folds on which the model is judged."""
        folds = self.groups % ENCODING_FOLDS
        return (held for fold in np.unique(folds) if not (held := folds == fold).all())


def group_traits(features: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row of each group, and a mask of the features that never vary within one.

    A group's other rows say nothing new of such a feature, and would pass the group's luck off as its effect.
    """
    _, firsts, codes = np.unique(groups, return_index=True, return_inverse=True)
    leaders = firsts[codes]
    return firsts, np.array([np.array_equal(line, line[leaders], equal_nan=True) for line in features])


def mean_and_scale(Y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Return each column's mean, and one deviation for them all, which is 1 for constants."""
    means = Y[0] + np.average(Y - Y[0], axis=0, weights=weights)  # Exact for a constant.
    peak = float(np.abs(Y - means).max()) or 1.0  # Squares of the raw values might overflow.
    variance = np.average(((Y - means) / peak) ** 2, axis=0, weights=weights).mean()
    return means, peak * float(np.sqrt(variance)) or 1.0


def class_columns(labels: np.ndarray, count: int) -> np.ndarray:
    """Return a 0/1 column for each of `count` classes. Two classes share one, for the second."""
    return np.asarray(labels[:, None] == (np.arange(count) if count > 2 else [1]), np.float32)
