"""Training rows that lie on other machines, as a solver sees them while it holds only a sample."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol, Self

import numpy as np

from kerceptron.kernels._engine import Matrix

PartSum = Callable[[Matrix, np.ndarray, np.ndarray], np.ndarray]
"""From some rows' X, targets and weights to an array that adds up over disjoint rows. It can be pickled."""


class Elsewhere(Protocol):
    """All the rows that are not in the sample."""

    @property
    def count(self) -> int:
        """The number of rows."""

    @property
    def centres(self) -> int:
        """The most rows that the model may keep, or 0 for no limit."""

    def converted(self, targets: Callable[[np.ndarray], np.ndarray]) -> Self:
        """Return the same rows with `targets(y)` for y."""

    def mapped(self, convert: Callable[[Any], Any]) -> Self:
        """Return the rows with each part, which is a batch, as `convert` makes it."""

    def gathered(self, function: Callable[[Any], Any]) -> list[Any]:
        """Return `function(part)` for each part."""

    def as_tables(self, weight: float, has_copies: bool) -> Any:
        """Return the rows as the learned model takes them, with their weights multiplied by `weight`.

        `has_copies` is whether a row that equals a held-out one would leak it.
        """

    def sums(self, part_sum: PartSum) -> Iterator[np.ndarray]:
        """Start a pass at once, and return an iterator over arrays that add up to the sum over all these rows."""
