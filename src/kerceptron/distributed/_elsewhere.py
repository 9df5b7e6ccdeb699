"""The rows beyond the client's sample. They stay on the workers, which add up a solver's sums over them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from kerceptron._columns import Columns
from kerceptron._estimators.batch import Batch
from kerceptron._functions.lift import CurveLift
from kerceptron._solvers.elsewhere import PartSum
from kerceptron.distributed._cluster import Cluster
from kerceptron.distributed._columns import compacted, row_hashes

# Categories widen as they are lifted, so a part is cut into pieces that take about 16 MB afterwards.
_PIECE_VALUES = 2**21
_ADDED_AT_ONCE = 8

Targets = Callable[[np.ndarray], np.ndarray]


def _lifted(part: Batch, rows: slice, shared: tuple[CurveLift, np.ndarray]) -> Batch:
    (lift, unwanted), piece = shared, part.take(rows)
    piece = piece.take(np.flatnonzero(~np.isin(row_hashes(piece.X), unwanted)))
    X = lift(compacted(piece.X)) if len(piece) else np.empty((0, 2 * lift.width))
    return replace(piece, X=X.astype(np.float32))


def _sum_of_part(weight: float, part: Batch, part_sum: PartSum, targets: Targets) -> np.ndarray:
    weights = np.ones(len(part)) if part.sample_weights is None else part.sample_weights
    return part_sum(part.X, targets(part.y), weight * weights)


def _add(sums: list[np.ndarray]) -> np.ndarray:
    return np.asarray(sum(sums))


@dataclass(frozen=True, eq=False)
class RowsOnWorkers:
    """The solvers' `Elsewhere`, whose methods it has. `parts` are futures of batches, with `sizes` rows."""

    cluster: Cluster
    parts: list[Any]
    sizes: list[int]
    centres: int
    targets: Targets = np.asarray
    weight: float = 1.0

    @property
    def count(self) -> int:
        return sum(self.sizes)

    def converted(self, targets: Targets, weight: float = 1.0) -> Self:
        return replace(self, targets=targets, weight=weight)

    def lifted(self, lift: CurveLift, without: Columns) -> Self:
        cluster, step = self.cluster, max(256, _PIECE_VALUES // lift.width)
        pieces = [
            (part, slice(start, min(start + step, size)))
            for part, size in zip(self.parts, self.sizes, strict=True)
            for start in range(0, size, step)
        ]
        shared = cluster.share((lift, row_hashes(without)))
        parts = cluster.each(cluster.job(_lifted), *zip(*pieces, strict=True), [shared] * len(pieces))
        return replace(self, parts=parts, sizes=[rows.stop - rows.start for _, rows in pieces])

    def sums(self, part_sum: PartSum) -> Iterator[np.ndarray]:
        cluster, count = self.cluster, len(self.parts)
        shared = [[cluster.share(value)] * count for value in (part_sum, self.targets)]
        sums = cluster.each(cluster.job(_sum_of_part, self.weight), self.parts, *shared)
        # In a fixed tree, so that the rounding does not depend on which worker is first.
        while len(sums) > 1:
            runs = [sums[start : start + _ADDED_AT_ONCE] for start in range(0, len(sums), _ADDED_AT_ONCE)]
            sums = cluster.each(cluster.job(_add), runs)
        return (cluster.client.gather(total) for total in sums)
