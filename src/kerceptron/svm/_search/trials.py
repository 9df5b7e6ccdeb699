"""Fits of cells on folds, which share their kernel values and start from each other's solutions."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.functions.expansion import KernelExpansion, choose_precision
from kerceptron._core.functions.one_against_one import class_pairs, pairs_of_class
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.threads import for_each
from kerceptron.kernels import Kernel
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._inputs import cast
from kerceptron.svm._pairwise_svm import pairwise_expansion
from kerceptron.svm._search.folds import Fold
from kerceptron.svm._search.matrices import Matrices
from kerceptron.svm._search.on_matrix import add_scores, solve_on_matrix
from kerceptron.svm._single_svm import single_expansion
from kerceptron.svm._smo.all_pairs import AllPairs
from kerceptron.svm._smo.limits import Limits
from kerceptron.svm._smo.single import solve_regression
from kerceptron.svm._svm_mixin import row_weights


class OutOfTimeError(Exception):
    """Unwinds a search whose time is up."""


class Cell(NamedTuple):
    C: float
    gamma: float
    epsilon: float


class Trial(NamedTuple):
    """`dual` has a column for every row, and `scores` has shape (n_held_out, n_outputs)."""

    dual: np.ndarray
    biases: np.ndarray
    scores: np.ndarray


def scale_of(batch: Batch) -> float:
    """Return the unit of the scores: the margin, or the targets' standard deviation."""
    return 1.0 if len(batch.classes) else float(batch.y.std(axis=0).mean()) or 1.0


@dataclass
class Trials:
    """The trials on a batch whose rows are sorted by class. `done[fold]` holds those that are kept, by cell."""

    batch: Batch
    folds: list[Fold]
    kernel_at: Callable[[float], Kernel]
    limits: Limits
    monitor: Monitor

    def __post_init__(self) -> None:
        batch, classes = self.batch, len(self.batch.classes)
        self.done: list[dict[Cell, Trial]] = [{} for _ in self.folds]
        self.matrices, self.scale = (
            Matrices(batch.fixed_kernel, batch.X, self.limits.cache_bytes),
            scale_of(batch),
        )
        self.at_once = self.matrices.room or 3  # The number of gammas at work together.
        if classes:
            self._edges = batch.y.searchsorted(np.arange(classes + 1))
            self._sides = np.array([[(a, b - 1), (b, a)] for a, b in class_pairs(classes)])
            self._targets = np.where(np.arange(classes - 1)[:, None] >= batch.y, 1.0, -1.0)
            self._outputs = pairs_of_class(classes)[batch.y]
        else:
            self._edges, self._targets = np.array([0, len(batch), len(batch)]), batch.y.T.copy()
            self._sides = np.array([[(0, target), (1, target)] for target in range(len(self._targets))])
            self._outputs = np.tile(np.arange(len(self._targets)), (len(batch), 1))

    def run(self, cells: Sequence[Cell], folds: Iterable[int]) -> None:
        """Fit each cell on each fold. Starts are chosen beforehand, so the threads' order changes nothing."""
        jobs = [(cell, fold) for fold in folds for cell in cells if cell not in self.done[fold]]
        gammas, at_once = sorted({cell.gamma for cell, _ in jobs}), self.at_once
        for first in range(0, len(gammas), at_once):
            wave = {
                gamma: self.matrices.of(self.kernel_at(gamma)) for gamma in gammas[first : first + at_once]
            }
            self._run_together([(*job, wave[job[0].gamma]) for job in jobs if job[0].gamma in wave])

    def _run_together(self, jobs: list[tuple[Cell, int, np.ndarray | None]]) -> None:
        starts, found = [self._start(cell, fold) for cell, fold, _ in jobs], {}

        def fit(job: int) -> None:
            if not self.monitor.out_of_time():
                found[job] = self._fit(*jobs[job], starts[job])
            if self.monitor.was_out_of_time():
                raise OutOfTimeError

        for_each(fit, range(len(jobs)), None if validated.is_thread_safe(self.batch.fixed_kernel) else 1)
        for job, (cell, fold, _) in enumerate(jobs):
            self.done[fold][cell] = found[job]

    def _start(self, cell: Cell, fold: int) -> tuple[Trial | None, Trial | None]:
        """Return the fold's nearest trial, and the cell's own on the first fold if that is the better start."""

        def distance(other: Cell) -> float:
            return abs(math.log(other.C / cell.C)) + 3 * abs(math.log(other.gamma / cell.gamma))

        nearest = min(reversed(self.done[fold]), key=distance, default=None)
        is_near = nearest is not None and nearest.gamma == cell.gamma
        return nearest and self.done[fold][nearest], None if is_near else self.done[0].get(cell)

    def _fit(
        self, cell: Cell, fold: int, K: np.ndarray | None, starts: tuple[Trial | None, Trial | None]
    ) -> Trial:
        train, test, class_weights = self.folds[fold]
        weights = row_weights(replace(self.batch, class_weights=class_weights))
        bounds = cell.C * weights * np.bincount(train, minlength=len(weights))
        # A score sums many values that are rounded to float32, each times up to its bound.
        rounding = np.inf if K is None else 2**-24 * abs(K.diagonal()).max() * math.sqrt(bounds @ bounds)
        start = (starts[1] if rounding < 0.02 * self.scale else None) or starts[0]
        dual = np.zeros(self._targets.shape) if start is None else start.dual.copy()
        if rounding < 0.02 * self.scale:
            biases, converged = solve_on_matrix(
                K, self._edges, self._sides, self._targets, bounds, dual, cell.epsilon, self.limits.tolerance
            )
            if converged:
                scores = np.repeat(biases[:, None], len(test), axis=1)
                add_scores(scores, K, test.astype(np.uint32), dual, self._outputs)
                return Trial(dual, biases, -scores.T if len(self.batch.classes) == 2 else scores.T)
        return self._fit_without_matrix(cell, bounds, dual, test)

    def _fit_without_matrix(
        self, cell: Cell, bounds: np.ndarray, dual: np.ndarray, test: np.ndarray
    ) -> Trial:
        """Go on from `dual` as a single fit would, with kernel values computed afresh."""
        train, kernel, limits = np.flatnonzero(bounds), self.kernel_at(cell.gamma), self.limits
        part, bounds, start = self.batch.take(train), bounds[train], dual[:, train]
        precision = choose_precision(kernel, part.X, limits.allowed_error(bounds.max(), len(part)))
        X, monitor = cast(part.X, precision), replace(self.monitor, update=None)
        if classes := len(part.classes):
            counts = np.bincount(part.y, minlength=classes)
            pairs = AllPairs(kernel, X, np.arange(len(part)), counts, bounds, start, limits)
            pairs.solve(monitor)
            dual[:, train], biases = pairs.dual, pairs.biases
        else:
            solved = solve_regression(
                kernel, X, part.y.T, bounds, start, limits, monitor, epsilon=cell.epsilon
            )
            dual[:, train], biases = [one.dual for one in solved], np.array([one.bias for one in solved])
        function = self.function(cell, dual, biases, precision)
        return Trial(dual, biases, function.map_scores(self.batch.X[test], np.asarray))

    def function(
        self, cell: Cell, dual: np.ndarray, biases: np.ndarray, precision: str = "float64"
    ) -> KernelExpansion:
        batch = replace(self.batch, kernel=self.kernel_at(cell.gamma))
        if len(batch.classes):
            return pairwise_expansion(batch, np.arange(len(batch)), dual, biases, precision)
        return single_expansion(batch, dual, biases, precision)
