"""The rows beyond the client's sample. They stay on the workers, which add up a solver's sums over them."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._data.columns import Columns
from kerceptron._learned.fit.problem import Rows
from kerceptron._runtime.sizes import Sized
from kerceptron.distributed._columns import compacted, row_hashes
from kerceptron.distributed._parts import Parts

# A part is cut into pieces of so many rows, which take some tens of megabytes once they are lifted.
_PIECE_ROWS = 16_384
# Rows go to their cells in groups of about so many, and in at most so many groups.
_DESTINATION_ROWS, _MOST_DESTINATIONS = 40_000, 64
_ADDED_AT_ONCE = 8


class _SizedRows(Sized, Rows):
    pass


def _piece(weight: float, part: Batch, rows: slice) -> Rows:
    piece = part.take(rows)
    weights = weight * piece.sample_weights_or_ones
    return _SizedRows(compacted(piece.X), piece.y.ravel(), weights, piece.numbers)


def _without_copies(hashes: np.ndarray, rows: Rows) -> Rows:
    """Return the rows with no weight for those whose inputs have these hashes."""
    return replace(rows, weights=rows.weights * ~np.isin(row_hashes(rows.X), hashes))


def _applied(part: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    return function(part, *arguments)


@dataclass(frozen=True, eq=False)
class OtherParts(Parts):
    """Parts of `sizes` rows. They are the solvers' `Elsewhere`, and `as_tables` the learned model's `OtherRows`."""

    sizes: list[int]
    centres: int
    has_copies: bool = False
    is_here = False

    @property
    def count(self) -> int:
        return sum(self.sizes)

    def mapped(self, convert: Callable[..., Any], *beside: Sequence[Any], priority: int = 0) -> Self:
        # A solver's function holds its model.
        return super().mapped(_applied, self.shared(convert), *beside, priority=priority)

    def sums(self, function: Callable[[Any], np.ndarray]) -> Iterator[np.ndarray]:
        return map(self.cluster.client.gather, [self.mapped(function).merged(sum, _ADDED_AT_ONCE)])

    def as_tables(self, weight: float, has_copies: bool) -> Self:
        pieces = [
            (part, slice(start, min(start + _PIECE_ROWS, size)))
            for part, size in zip(self.parts, self.sizes, strict=True)
            for start in range(0, size, _PIECE_ROWS)
        ]
        parts = self.cluster.each(self.cluster.job(_piece, weight), *zip(*pieces, strict=True))
        sizes = [rows.stop - rows.start for _, rows in pieces]
        return replace(self, parts=parts, sizes=sizes, has_copies=has_copies)

    def without(self, X: Columns, groups: np.ndarray) -> Self:
        return self.mapped(partial(_without_copies, row_hashes(X))) if self.has_copies else self

    def total(self, function: Callable[[Any], np.ndarray]) -> np.ndarray:
        return next(self.sums(function))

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
        joined, call = [], cluster.job(operator.call)
        for place, piece in enumerate(local):
            pieces = cluster.client.map(operator.getitem, splits, [place] * len(splits), priority=2)
            joined.append(cluster.submit(place, call, shared, place, [cluster.share(piece), *pieces]))
        del splits, pieces  # So that a part is freed once it has been dealt out.
        return list(cluster.client.gather(joined))
