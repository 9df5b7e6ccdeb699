"""Training rows that lie on other machines, as a solver sees them while it holds only a sample."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol, Self

import numpy as np


class Elsewhere(Protocol):
    """All the rows that are not in the sample. Each part is a batch, and functions of one can be pickled."""

    @property
    def centres(self) -> int:
        """The most rows that the model may keep, or 0 for no limit."""

    def mapped(self, convert: Callable[[Any], Any]) -> Self:
        """Return the rows with each part as `convert` makes it."""

    def gathered(self, function: Callable[[Any], Any]) -> list[Any]:
        """Return `function(part)` for each part."""

    def as_tables(self, weight: float, has_copies: bool) -> Any:
        """Return the rows as the learned model takes them, with their weights multiplied by `weight`.

        `has_copies` is whether a row that equals a held-out one would leak it.
        """

    def sums(self, function: Callable[[Any], np.ndarray]) -> Iterator[np.ndarray]:
        """Start a pass at once, and return an iterator over arrays that add up to the sum of `function(part)`."""
