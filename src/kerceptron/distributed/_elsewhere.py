"""The rows beyond the client's sample. They stay on the workers, which add up a solver's sums over them."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.elsewhere import PartSum
from kerceptron._data.columns import Columns
from kerceptron._learned.fit.problem import Rows
from kerceptron._runtime.sizes import Sized
from kerceptron.distributed._cluster import Cluster
from kerceptron.distributed._columns import compacted, row_hashes

# A part is cut into pieces of so many rows, which take some tens of megabytes once they are lifted.
_PIECE_ROWS = 16_384
# Rows go to their cells in groups of about so many, and in at most so many groups.
_DESTINATION_ROWS, _MOST_DESTINATIONS = 40_000, 64
_ADDED_AT_ONCE = 8

TargetMap = Callable[[np.ndarray], np.ndarray]


class _SizedRows(Sized, Rows):
    pass


def _piece(weight: float, part: Batch, rows: slice) -> Rows:
    piece = part.take(rows)
    return _SizedRows(
        compacted(piece.X), piece.y.ravel(), weight * piece.sample_weights_or_ones, piece.numbers
    )


def _without_copies(hashes: np.ndarray, rows: Rows) -> Rows:
    """Return the rows with no weight for those whose inputs have these hashes."""
    return replace(rows, weights=rows.weights * ~np.isin(row_hashes(rows.X), hashes))


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def _sum_of_part(part_sum: PartSum, targets: TargetMap, part: Batch) -> np.ndarray:
    return part_sum(part.X, targets(part.y), part.sample_weights_or_ones)


@dataclass(frozen=True, eq=False)
class _Parts:
    """`parts` are futures, with `sizes` rows."""

    cluster: Cluster
    parts: list[Any]
    sizes: list[int]

    @property
    def count(self) -> int:
        return sum(self.sizes)

    def mapped(self, convert: Callable[[Any], Any]) -> Self:
        shared = [self.cluster.share(convert)] * len(self.parts)
        return replace(self, parts=self.cluster.each(self.cluster.job(_call), shared, self.parts))

    def gathered(self, function: Callable[[Any], Any]) -> list[Any]:
        return list(self.cluster.client.gather(self.mapped(function).parts))

    def _future_total(self, function: Callable[[Any], np.ndarray]) -> Any:
        return self.cluster.merged(self.cluster.job(sum), self.mapped(function).parts, _ADDED_AT_ONCE)


@dataclass(frozen=True, eq=False)
class RowsOnWorkers(_Parts):
    """The solvers' `Elsewhere`, whose methods it has. Its parts are batches."""

    centres: int
    targets: TargetMap = np.asarray

    def converted(self, targets: TargetMap) -> Self:
        return replace(self, targets=targets)

    def sums(self, part_sum: PartSum) -> Iterator[np.ndarray]:
        total = self._future_total(partial(_sum_of_part, part_sum, self.targets))
        return map(self.cluster.client.gather, [total])

    def as_tables(self, weight: float, has_copies: bool) -> "TablesOnWorkers":
        pieces = [
            (part, slice(start, min(start + _PIECE_ROWS, size)))
            for part, size in zip(self.parts, self.sizes, strict=True)
            for start in range(0, size, _PIECE_ROWS)
        ]
        parts = self.cluster.each(self.cluster.job(_piece, weight), *zip(*pieces, strict=True))
        return TablesOnWorkers(
            self.cluster, parts, [rows.stop - rows.start for _, rows in pieces], has_copies
        )


@dataclass(frozen=True, eq=False)
class TablesOnWorkers(_Parts):
    """The learned model's `OtherRows`, whose methods it has."""

    has_copies: bool
    is_here = False

    def without(self, X: Columns, groups: np.ndarray) -> Self:
        return self.mapped(partial(_without_copies, row_hashes(X))) if self.has_copies else self

    def total(self, function: Callable[[Any], np.ndarray]) -> np.ndarray:
        return np.asarray(self.cluster.client.gather(self._future_total(function)))

    @property
    def destinations(self) -> int:
        return int(np.clip(self.count // _DESTINATION_ROWS, 4, _MOST_DESTINATIONS))

    def exchanged(
        self,
        split: Callable[[Any], Sequence[Any]],
        local: Sequence[Any],
        join: Callable[[int, list[Any]], Any],
    ) -> list[Any]:
        cluster, splits, shared = self.cluster, self.mapped(split).parts, self.cluster.share(join)
        joined = []
        for place, piece in enumerate(local):
            pieces = cluster.client.map(operator.getitem, splits, [place] * len(splits), priority=2)
            joined.append(
                cluster.submit(place, cluster.job(_call), shared, place, [cluster.share(piece), *pieces])
            )
        del splits, pieces  # So that a part is freed once it has been dealt out.
        return list(cluster.client.gather(joined))
