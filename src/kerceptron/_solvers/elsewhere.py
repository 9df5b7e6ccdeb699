"""Training rows that lie on other machines, as a solver sees them while it holds only a sample."""

from collections.abc import Callable, Iterator
from typing import Protocol, Self

import numpy as np

from kerceptron._columns import Columns
from kerceptron._engine import Matrix
from kerceptron._functions.lift import CurveLift

PartSum = Callable[[Matrix, np.ndarray, np.ndarray], np.ndarray]
"""From some rows' X, targets and weights to an array that adds up over disjoint rows. It can be pickled."""


class Elsewhere(Protocol):
    """All the rows that are not in the sample."""

    @property
    def count(self) -> int:
        """The number of rows."""

    @property
    def centres(self) -> int:
        """The most rows that the model may keep."""

    def converted(self, targets: Callable[[np.ndarray], np.ndarray], weight: float = 1.0) -> Self:
        """Return the same rows with `targets(y)` for y, and their weights multiplied by `weight`."""

    def lifted(self, lift: CurveLift, without: Columns) -> Self:
        """Return the rows as float32 `lift(X)`, less those that equal a row of `without`."""

    def sums(self, part_sum: PartSum) -> Iterator[np.ndarray]:
        """Start a pass at once, and return an iterator over arrays that add up to the sum over all these rows."""
