"""A kernel expansion for many rows, in which a row meets only the centres and its own cell's neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._learned.model.runs import cuts_into_runs
from kerceptron._runtime.config import own_config
from kerceptron._runtime.saved import Array, Indices, RowMatrix, Sizes, require, within
from kerceptron._runtime.threads import for_each, free_threads
from kerceptron.kernels import Kernel
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._engine import Matrix

# Fewer rows than this are not worth waking a second thread for.
_MANY_ROWS = 512


def nearest_cells(kernel: Kernel, prototypes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the position of the prototype that is most like each float32 row."""
    prepared, cells = validated.prepare(kernel, prototypes), np.empty(len(rows), np.intp)
    step = max(1, 2**17 // len(prototypes))

    def assign(start: int) -> None:
        cells[start : start + step] = prepared.matrix(rows[start : start + step]).argmax(axis=1)

    for_each(assign, range(0, len(rows), step))
    return cells


def rows_by_cell(cells: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each cell that occurs, with the positions at which it does."""
    order = np.argsort(cells, kind="stable")
    found, firsts = np.unique(cells[order], return_index=True)
    return zip(found.tolist(), np.split(order, firsts[1:]), strict=False)


@dataclass(frozen=True, eq=False)
class Cells:
    """Local expansions. A row is scored by the cell whose prototype is most like it.

    Attributes
    ----------
    firsts : where each cell's vectors start in `members`, and then where the last one's end.
    members : positions among the vectors. One near a border is a member of several cells.
    dual : a weight for each member, of shape (n_members, n_outputs).
    """

    prototypes: Annotated[np.ndarray, Array("", "lifted features", dtypes="float32")]
    firsts: Annotated[np.ndarray, Indices("")]
    members: Annotated[np.ndarray, Array("members", dtypes="int32")]
    dual: Annotated[np.ndarray, Array("members", "outputs", dtypes="float32")]

    def span(self, cell: int) -> slice:
        return slice(self.firsts[cell], self.firsts[cell + 1])

    def scores(self, kernel: Kernel, vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        scores = np.zeros((len(rows), self.dual.shape[1]))

        def score(work: tuple[int, np.ndarray]) -> None:
            span, places = self.span(work[0]), work[1]
            prepared = validated.prepare(kernel, rows[places])
            scores[places] = prepared.apply(vectors[self.members[span]], self.dual[span].astype(np.float64)).T

        cells = list(rows_by_cell(nearest_cells(kernel, self.prototypes, rows)))
        threads = free_threads() if len(rows) >= _MANY_ROWS else 1
        with own_config(threads=1):
            for_each(score, cells, threads)
        return scores

    def check_loaded(self, sizes: Sizes) -> None:
        count = len(self.prototypes)
        has_cells = count and cuts_into_runs(self.firsts, count, len(self.members), 0)
        require(has_cells, "has cells that do not fit their members")


@dataclass(frozen=True, eq=False, kw_only=True)
class CellExpansion(KernelExpansion):
    """`dual` weighs only the vectors at the positions `centres`, and `cells` add to that. Vectors are float32."""

    saved_as = "cells"
    vectors: Annotated[np.ndarray, RowMatrix("support vectors", dtypes="float32")]
    dual: Annotated[np.ndarray, Array("outputs", "centres")]
    centres: Annotated[np.ndarray, Indices("centres")]
    cells: Cells

    @cached_property
    def on_centres(self) -> KernelExpansion:
        return self.reduced(self.centres, self.dual, self.intercept)

    def scores(self, X: Matrix) -> np.ndarray:
        local = self.cells.scores(self.kernel, self.vectors, np.ascontiguousarray(X, np.float32))
        return np.asarray(self.on_centres.scores(X) + local)

    def reduced(self, kept: np.ndarray, dual: np.ndarray, intercept: np.ndarray) -> KernelExpansion:  # type: ignore[override]
        vectors = self.vectors[kept].astype(np.float64)
        return KernelExpansion(self.kernel, self.support[kept], vectors, dual, intercept, self.precision)

    def check_loaded(self, sizes: Sizes) -> None:
        require(isinstance(self.vectors, np.ndarray), "needs dense vectors")
        for rows in (self.centres, self.cells.members):
            require(within(rows, len(self.support)), "names a row that it does not hold")
