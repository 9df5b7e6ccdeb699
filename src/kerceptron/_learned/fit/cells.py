"""Exact kernel fits of what the centres leave, in small overlapping cells of neighbours.

A row belongs to the cell whose prototype is most like it, and also helps the next nearest cells near their borders.
Cells are independent, so they suit threads and a cluster, and they bound the cost of a prediction.
"""

from typing import NamedTuple

import numpy as np

from kerceptron._learned.fit.evidence import ROUGH
from kerceptron._learned.fit.newton import MOST_STEPS, Point, RowTargets, minimise
from kerceptron._learned.lift.loops import neighbourly_order
from kerceptron._learned.model.cells import nearest_cells, rows_by_cell
from kerceptron._runtime import lapack
from kerceptron._runtime.compile import compiled
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.threads import for_each
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._split import LaplacianTimesRBF

# A cell has about CORE_ROWS of its own. Rows for which it is among the nearest few fill it up to CELL_ROWS.
CORE_ROWS, CELL_ROWS, NEAREST = 320, 800, 4
# Only rows that the kernel can hardly tell apart crowd into a cell of more than this. It is fitted to so many.
MOST_CELL_ROWS = 3000
PROTOTYPE_ROUNDS, PROTOTYPE_ROWS = 2, 60
# A row whose loss has less slope and curvature than this would not move a cell's fit.
SETTLED = 2e-3


def unsettled_rows(targets: RowTargets, scores: np.ndarray) -> np.ndarray:
    """Return the numbers of the rows that are worth a place in a cell."""
    now = targets.derivatives(scores)
    pull = np.abs(now.gradient).max(axis=1) + targets.likelihood.curvature(now.hessian)
    return np.flatnonzero(np.sqrt(targets.weights) * pull > SETTLED)


def choose_prototypes(
    kernel: LaplacianTimesRBF, lifted: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """Return prototypes for cells of `count` rows that are spread as `lifted` is, by a few rounds of k-means."""
    cells = 1 if count <= CELL_ROWS else min(-(-count // CORE_ROWS), len(lifted))
    rows = lifted[random.permutation(len(lifted))[: PROTOTYPE_ROWS * cells]]
    size = -(-len(rows) // cells)
    homes = np.empty(len(rows), np.intp)
    homes[neighbourly_order(kernel, rows, size, random)] = np.arange(len(rows)) // size
    for turn in range(PROTOTYPE_ROUNDS + 1):
        prototypes = np.unique([_middle(kernel, rows[members]) for _, members in rows_by_cell(homes)], axis=0)
        if turn < PROTOTYPE_ROUNDS:
            homes = nearest_cells(kernel, prototypes, rows)
    return prototypes


def _middle(kernel: LaplacianTimesRBF, rows: np.ndarray) -> np.ndarray:
    """Return the rows' mean, with each category at their commonest level."""
    middle = rows.mean(axis=0)
    for j in range(kernel.split - kernel.categories, kernel.split):
        values, counts = np.unique(rows[:, j], return_counts=True)
        middle[j] = values[counts.argmax()]
    return np.asarray(middle)


class Places(NamedTuple):
    """Each row's nearest cells, and how much less like it they are than the first: of shape (n_samples, n)."""

    cells: np.ndarray
    gaps: np.ndarray


def place_rows(kernel: LaplacianTimesRBF, prototypes: np.ndarray, lifted: np.ndarray) -> Places:
    prepared = validated.prepare(kernel, prototypes)
    shape = (len(lifted), min(NEAREST, len(prototypes)))
    cells, likeness = np.zeros(shape, np.int32), np.full(shape, -1, np.float32)
    step = max(1, 2**17 // len(prototypes))

    def place(start: int) -> None:
        span = slice(start, start + step)
        _keep_largest(prepared.matrix(lifted[span]), cells[span], likeness[span])

    for_each(place, range(0, len(lifted), step))
    return Places(cells, 1 - likeness / np.maximum(likeness[:, :1], np.float32(1e-37)))


@compiled()
def _keep_largest(values: np.ndarray, columns: np.ndarray, largest: np.ndarray) -> None:
    """Write each row's largest values in falling order, and their columns."""
    for row in range(len(values)):
        for column in range(values.shape[1]):
            value, place = values[row, column], largest.shape[1] - 1
            if value > largest[row, place]:
                while place > 0 and value > largest[row, place - 1]:
                    largest[row, place], columns[row, place] = (
                        largest[row, place - 1],
                        columns[row, place - 1],
                    )
                    place -= 1
                largest[row, place], columns[row, place] = value, column


def members_of(places: Places, cells: range) -> list[np.ndarray]:
    """Return the rows that each of these cells is fitted to: its own, and then the nearest others."""
    members = dict.fromkeys(cells, np.empty(0, np.intp))
    for cell, entries in rows_by_cell(places.cells.ravel()):
        if cell in cells:
            entries = np.random.default_rng(0).permutation(entries)
            gaps = places.gaps.ravel()[entries]
            size = np.clip(np.sum(gaps == 0), CELL_ROWS, MOST_CELL_ROWS)
            members[cell] = np.sort(entries[np.argsort(gaps, kind="stable")[:size]] // places.cells.shape[1])
    return list(members.values())


class _Dual:
    """A `Space` of one weight for each row, whose scores are `matrix @ weights`."""

    def __init__(self, matrix: np.ndarray, curvatures: np.ndarray, ridge: float) -> None:
        self.ridge, self._matrix = ridge, matrix
        # The Hessian is `diag(curvatures) @ matrix + ridge`. The floor keeps float32 from losing the ridge.
        self._noises = np.maximum(ridge / np.maximum(curvatures, 1e-4 * ridge), 1e-4)[:, None]
        factor = matrix.copy()
        factor.flat[:: len(factor) + 1] += self._noises[:, 0]
        self._factor = lapack.cholesky(factor)

    def scores(self, u: np.ndarray) -> np.ndarray:
        peak = np.abs(u).max() or 1.0
        return np.asarray(peak * (self._matrix @ (u / peak).astype(np.float32)).astype(np.float64))

    def paired(self, u: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return scores

    def gradient(self, of_scores: np.ndarray) -> np.ndarray:
        return of_scores

    def precondition(self, gradient: np.ndarray) -> np.ndarray:
        return np.asarray(lapack.solve(self._factor, gradient * self._noises / self.ridge), np.float64)


def solve_cell(
    kernel: LaplacianTimesRBF,
    lifted: np.ndarray,
    targets: RowTargets,
    scores: np.ndarray,
    ridge: float,
    monitor: Monitor,
) -> np.ndarray:
    """Return the dual weights that best add to these rows' `scores`, or zeros if time has run out."""
    if len(lifted) == 0 or monitor.out_of_time():
        return np.zeros(scores.shape, np.float32)
    space = _Dual(validated.prepare(kernel, lifted).matrix(lifted), targets.curvatures(scores), ridge)
    steps = 1 if targets.likelihood.is_quadratic else MOST_STEPS
    best = minimise(space, targets, Point(np.zeros_like(scores), scores), ROUGH, steps, monitor)
    return best.coefficients.astype(np.float32)
