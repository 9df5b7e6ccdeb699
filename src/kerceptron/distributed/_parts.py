"""Training rows that stay on the workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from kerceptron._estimators.batch import Batch
from kerceptron.distributed._cluster import Cluster
from kerceptron.kernels._inputs import stack


def class_counts(part: Batch) -> np.ndarray:
    return np.bincount(part.y, minlength=len(part.classes))


class Part(Batch):
    """A batch that tells Dask its size, so that a worker knows when to spill it to disk."""

    def __sizeof__(self) -> int:
        arrays = (self.X.data, self.X.indices, self.X.indptr) if sparse.issparse(self.X) else (self.X,)
        return sum(a.nbytes for a in (*arrays, self.y, self.numbers, self.sample_weights) if a is not None)


def joined(parts: Sequence[Batch]) -> Batch:
    weights = [part.sample_weights for part in parts if part.sample_weights is not None]
    return replace(
        parts[0],
        X=stack([part.X for part in parts]),
        y=np.concatenate([part.y for part in parts]),
        numbers=np.concatenate([part.numbers for part in parts]),
        sample_weights=np.concatenate(weights) if weights else None,
    )


@dataclass(frozen=True)
class Spread:
    """The training rows, as a future of each part. `counts` has a line for each part and a column for each class."""

    cluster: Cluster
    parts: list[Any]
    counts: np.ndarray

    @classmethod
    def of(cls, cluster: Cluster, parts: list[Any]) -> "Spread":
        return cls(cluster, parts, np.array(cluster.ask(cluster.job(class_counts), parts)))

    @property
    def rows(self) -> int:
        return int(self.counts.sum())

    def ask(self, function: Callable[..., Any], *constants: Any) -> list[Any]:
        """`function(*constants, part)` for each part."""
        return self.cluster.ask(self.cluster.job(function, *constants), self.parts)

    def waves(self) -> list[list[Any]]:
        """The parts, as many at a time as there are lanes."""
        lanes = len(self.cluster.lanes)
        return [self.parts[start : start + lanes] for start in range(0, len(self.parts), lanes)]
