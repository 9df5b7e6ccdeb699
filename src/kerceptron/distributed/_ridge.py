"""Kernel ridge, with a given or a learned kernel: the client holds a sample, and the workers sum over the rest.

The sample gives the centres, the preconditioner and any lift. Sums do not depend on the order of the rows, so
nothing is shuffled.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.estimator import generator_from
from kerceptron._core.state import Inputs
from kerceptron._data.columns import Columns
from kerceptron._learned.classifier import LearnedKernelClassifier
from kerceptron._learned.fit.problem import Rows
from kerceptron._learned.plan import SAMPLE_ROWS
from kerceptron._learned.regressor import LearnedKernelRegressor
from kerceptron._learned.training import LEAST_ROWS_OF_CLASS
from kerceptron._learned.typed_rows import profiled
from kerceptron._ridge.centres import SAMPLE_ROWS_PER_CENTRE
from kerceptron._ridge.kernel_ridge import KernelRidge
from kerceptron._runtime import arguments
from kerceptron._runtime.sizes import Sized
from kerceptron.distributed._columns import compacted, row_hashes
from kerceptron.distributed._loading import Partition, load
from kerceptron.distributed._parts import Parts, joined
from kerceptron.distributed._scale import few_rows, kernel_over

RidgeModel: TypeAlias = KernelRidge | LearnedKernelClassifier | LearnedKernelRegressor

# A part is cut into pieces of so many rows, which take some tens of megabytes once they are lifted.
_PIECE_ROWS = 16_384
# Rows go to their cells in groups of about so many, and in at most so many groups.
_DESTINATION_ROWS, _MOST_DESTINATIONS = 40_000, 64
_ADDED_AT_ONCE = 8
_CENTRES = 4000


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


@dataclass(frozen=True, eq=False)
class _Draw:
    """A row is sampled with its class's chance, which is `rate`, or more for a rare class.

    A row drawn at a higher chance brings only part of its weight, so that the sample is a fair one. The
    remainder stays on the workers.
    """

    seed: int
    rate: float
    chances: np.ndarray

    def shares(self, part: Batch) -> np.ndarray:
        """Return the share of each row's weight that goes to the sample."""
        chances = self.chances[part.y] if len(part.classes) else self.rate
        draws = np.random.default_rng([self.seed, *part.numbers[:1]]).random(len(part))
        return np.where(draws < chances, self.rate / chances, 0.0)


def _weighed(part: Batch, shares: np.ndarray) -> Batch:
    """Return the rows whose share is above zero, each with that share of its weight."""
    if part.sample_weights is not None or not np.isin(shares, (0, 1)).all():
        part = replace(part, sample_weights=shares * part.sample_weights_or_ones)
    return part.take(np.flatnonzero(shares))


def _sampled(draw: _Draw, part: Batch) -> Batch:
    part = _weighed(part, draw.shares(part))
    return replace(part, X=compacted(part.X)) if isinstance(part.X, Columns) else part


def _left_over(draw: _Draw, part: Batch) -> Batch:
    return _weighed(part, 1 - draw.shares(part))


def draw_sample(
    model: RidgeModel, partitions: Sequence[Partition], client: Any, centres: int | None
) -> tuple[Batch, Inputs]:
    """Return a bounded sample of the rows, whose `elsewhere` has the others, and the table's columns."""
    is_ridge = isinstance(model, KernelRidge)
    default = _CENTRES if is_ridge else 0
    centres = default if centres is None else arguments.whole("centres", centres, at_least=10)
    seed = int(generator_from(getattr(model, "random_state", 0)).integers(2**63))
    training, inputs, _, _ = load(model, partitions, client)
    kernel = kernel_over(model, training, few_rows(training).X) if is_ridge else None

    rate = min(1.0, max(SAMPLE_ROWS_PER_CENTRE * centres, 0 if is_ridge else SAMPLE_ROWS) / training.rows)
    draw = _Draw(seed, rate, np.clip(LEAST_ROWS_OF_CLASS / training.counts.sum(axis=0), rate, 1))
    sampled = training.mapped(partial(_sampled, draw))
    others = training.mapped(partial(_left_over, draw)) if rate < 1 else None
    del training  # So that the workers hold each row only once.
    sample = replace(joined(client.gather(sampled.parts)), kernel=kernel)
    if isinstance(sample.X, Columns):
        inputs = profiled(inputs, sample.X)
    if others and others.rows:
        sizes = others.counts.sum(axis=1).tolist()
        parts = [part for part, size in zip(others.parts, sizes, strict=True) if size]
        sample.elsewhere = OtherParts(others.cluster, parts, list(filter(None, sizes)), centres)
    return sample, inputs
