"""Training rows that stay on the workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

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


@dataclass(frozen=True)
class TrainingParts:
    """The training rows, as a future of each part. `counts` has shape (n_parts, n_classes)."""

    cluster: Cluster
    parts: list[Any]
    counts: np.ndarray

    @classmethod
    def of(cls, cluster: Cluster, parts: list[Any]) -> "TrainingParts":
        return cls(cluster, parts, np.array(cluster.ask(cluster.job(class_counts), parts)))

    @property
    def rows(self) -> int:
        return int(self.counts.sum())

    def ask(self, function: Callable[..., Any], *constants: Any) -> list[Any]:
        """Return `function(*constants, part)` for each part."""
        return self.cluster.ask(self.cluster.job(function, *constants), self.parts)

    def ask_fullest(self, function: Callable[..., Any], *constants: Any) -> Any:
        """Return `function(*constants, part)` for the part with the most rows."""
        fullest = self.parts[self.counts.sum(axis=1).argmax()]
        return self.cluster.ask(self.cluster.job(function, *constants), [fullest])[0]

    def waves(self) -> list[list[Any]]:
        """Return the parts in groups that run at the same time, one part to a slot."""
        slots = len(self.cluster.slots)
        return [self.parts[start : start + slots] for start in range(0, len(self.parts), slots)]
