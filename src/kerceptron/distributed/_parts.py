"""Training rows that stay on the workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._data.columns import Columns
from kerceptron.distributed._cluster import Cluster
from kerceptron.distributed._columns import stacked
from kerceptron.kernels._inputs import stack


def class_counts(part: Batch) -> np.ndarray:
    """Return the number of rows of each class. A regressor's rows count as one class."""
    return np.bincount(part.y, minlength=len(part.classes)) if len(part.classes) else np.array([len(part)])


def joined(parts: Sequence[Batch]) -> Batch:
    weights = None
    if any(part.sample_weights is not None for part in parts):
        weights = np.concatenate([part.sample_weights_or_ones for part in parts])
    return replace(
        parts[0],
        X=(stacked if isinstance(parts[0].X, Columns) else stack)([part.X for part in parts]),
        y=np.concatenate([part.y for part in parts]),
        numbers=np.concatenate([part.numbers for part in parts]),
        sample_weights=weights,
    )


@dataclass(frozen=True, eq=False)
class Parts:
    """A future of each part of the rows. A part is a `Batch`, or what `mapped` has made of one."""

    cluster: Cluster
    parts: list[Any]

    def mapped(self, convert: Callable[..., Any], *beside: Sequence[Any], priority: int = 0) -> Self:
        """Return the parts as `convert` makes them. `beside` has further arguments for each, such as `shared`."""
        futures = self.cluster.each(self.cluster.job(convert), self.parts, *beside, priority=priority)
        return replace(self, parts=futures)

    def shared(self, value: Any) -> list[Any]:
        """Return a large value for each part. It is sent once, where a function travels with each task."""
        return [self.cluster.share(value)] * len(self.parts)

    def gathered(self, function: Callable[..., Any], *beside: Sequence[Any]) -> list[Any]:
        """As `mapped`, but wait and return the results."""
        return list(self.cluster.client.gather(self.mapped(function, *beside).parts))

    def merged(self, merge: Callable[[list[Any]], Any], at_once: int) -> Any:
        """Return the future of all the parts merged, up to `at_once` at a time.

        The tree is fixed, so that the rounding does not depend on which worker is first.
        """
        job, futures = self.cluster.job(merge), self.parts
        while len(futures) > 1:
            starts = range(0, len(futures), at_once)
            futures = [self.cluster.submit(start, job, futures[start : start + at_once]) for start in starts]
        return futures[0]

    @cached_property
    def counts(self) -> np.ndarray:
        """The numbers of rows, of shape (n_parts, n_classes)."""
        return np.array(self.gathered(class_counts))

    @property
    def rows(self) -> int:
        return int(self.counts.sum())

    def ask_fullest(self, function: Callable[[Batch], Any]) -> Any:
        """Return `function(part)` for the part with the most rows."""
        return Parts(self.cluster, [self.parts[self.counts.sum(axis=1).argmax()]]).gathered(function)[0]

    def waves(self) -> list["Parts"]:
        """Return the parts in groups that run at the same time, one part to a slot."""
        parts, slots = self.parts, len(self.cluster.slots)
        return [Parts(self.cluster, parts[start : start + slots]) for start in range(0, len(parts), slots)]
