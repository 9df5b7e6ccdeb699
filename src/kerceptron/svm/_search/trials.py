"""Fits of cells on folds, which share their kernel values and start from each other's solutions."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.decision import Decision
from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._core.functions.one_against_one import pairs_of_class
from kerceptron._runtime.monitor import Monitor, OutOfTimeError
from kerceptron._runtime.threads import for_each
from kerceptron.kernels import Kernel
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._engine.rows import BLOCK_VALUES, blocks
from kerceptron.svm._search.folds import Fold
from kerceptron.svm._search.matrices import Matrices
from kerceptron.svm._smo.all_pairs import AllPairs, pairwise_expansion
from kerceptron.svm._smo.machine import Machine, single_expansion, zero_dual
from kerceptron.svm._smo.on_matrix import add_pair_scores, solve_on_matrix
from kerceptron.svm._smo.pair_steps import MOST_RANKED
from kerceptron.svm._smo.single import Regression
from kerceptron.svm._smo.small_pairs import solve_small_pairs
from kerceptron.svm._smo.solver import Limits


class Cell(NamedTuple):
    C: float
    gamma: float
    epsilon: float


class Trial(NamedTuple):
    """`dual` has a column for every row. `answers` has a row for each held-out one: see `Trials._answers`."""

    dual: np.ndarray
    biases: np.ndarray
    answers: np.ndarray


def scale_of(batch: Batch) -> float:
    """Return the unit of the scores: the margin, or the targets' standard deviation."""
    return 1.0 if len(batch.classes) or (batch.y == batch.y[0]).all() else float(batch.y.std(axis=0).mean())


def machine_for(batch: Batch, bounds: np.ndarray, limits: Limits, epsilon: float) -> Machine:
    if len(batch.classes):
        return AllPairs(batch, bounds, limits)
    return Regression(batch, bounds, limits, epsilon=epsilon)


@dataclass
class Trials:
    """The trials on a batch whose rows are sorted by class. `done[fold]` holds those that are kept, by cell."""

    batch: Batch
    folds: list[Fold]
    kernel_at: Callable[[float], Kernel]
    limits: Limits
    monitor: Monitor
    break_ties: bool

    def __post_init__(self) -> None:
        self.done: list[dict[Cell, Trial]] = [{} for _ in self.folds]
        self.matrices = Matrices(self.batch.fixed_kernel, self.batch.X, self.limits.cache_bytes)
        self.at_once = self.matrices.room or 3  # The number of gammas at work together.
        self.classes, self.scale = len(self.batch.classes), scale_of(self.batch)

    def run(self, cells: Sequence[Cell], folds: Iterable[int]) -> None:
        """Fit each cell on each fold. They start only from earlier trials, so the threads change nothing."""
        jobs = [(cell, fold) for fold in folds for cell in cells if cell not in self.done[fold]]
        jobs.sort(key=lambda job: job[0].gamma)  # One matrix at a time stays in the processor's cache.
        gammas = sorted({cell.gamma for cell, _ in jobs})
        threads = None if validated.is_thread_safe(self.batch.fixed_kernel) else 1
        for some in blocks(len(gammas), self.at_once):
            wave = {gamma: self.matrices.of(self.kernel_at(gamma)) for gamma in gammas[some]}
            together = [job for job in jobs if job[0].gamma in wave]
            found = for_each(partial(self._fit_in_time, wave), together, threads)
            for (cell, fold), trial in zip(together, found, strict=True):
                self.done[fold][cell] = trial

    def _fit_in_time(self, matrices: dict[float, np.ndarray | None], job: tuple[Cell, int]) -> Trial:
        self.monitor.check_time()
        trial = self._fit(*job, matrices[job[0].gamma])
        if self.monitor.was_out_of_time():
            raise OutOfTimeError
        return trial

    def _start(self, cell: Cell, fold: int, *, may_cross: bool) -> np.ndarray:
        """Return the weights of the fold's nearest trial or, if that has another gamma, of the cell's first fold."""

        def distance(other: Cell) -> float:
            return abs(math.log(other.C / cell.C)) + 3 * abs(math.log(other.gamma / cell.gamma))

        nearest = min(reversed(self.done[fold]), key=distance, default=None)
        if may_cross and cell in self.done[0] and not (nearest and nearest.gamma == cell.gamma):
            return self.done[0][cell].dual.copy()
        return self.done[fold][nearest].dual.copy() if nearest else zero_dual(self.batch)

    def _fit(self, cell: Cell, fold: int, K: np.ndarray | None) -> Trial:
        train, test, class_weights = self.folds[fold]
        weights = replace(self.batch, class_weights=class_weights).weights_or_ones
        bounds = cell.C * weights * np.bincount(train, minlength=len(weights))
        for smaller in (other for other in self.done[fold] if other[1:] == cell[1:] and other < cell):
            # Where no weight has reached its bound, a larger C has the same solution.
            if (abs(self.done[fold][smaller].dual) < 0.999 * smaller.C * weights).all():
                return self.done[fold][smaller]
        # A score sums many values that are rounded to float32, each times up to its bound.
        if K is not None and 2**-24 * abs(K.diagonal()).max() * np.sqrt((bounds**2).sum()) < self.scale / 50:
            dual = self._start(cell, fold, may_cross=self.classes <= 2)
            fit = self._fit_pairs if self.classes > 2 else self._fit_whole
            return fit(cell, bounds, dual, test, K) or self._fit_without_matrix(cell, bounds, dual, test)
        return self._fit_without_matrix(cell, bounds, self._start(cell, fold, may_cross=False), test)

    def _fit_whole(
        self, cell: Cell, bounds: np.ndarray, dual: np.ndarray, test: np.ndarray, K: np.ndarray
    ) -> Trial | None:
        """Fit two classes or a regression on the matrix. Return None if that is too slow to converge."""
        y = self.batch.y
        targets, lower, upper = (
            ([1.0 - 2 * y], -bounds * y, bounds * (1 - y)) if self.classes else (y.T.copy(), -bounds, bounds)
        )
        biases, scores = np.empty(len(dual)), np.empty((len(test), len(dual)))
        all_converged = True
        for output, (target, w) in enumerate(zip(targets, dual, strict=True)):
            biases[output], residuals, converged = solve_on_matrix(
                K, target, w, lower, upper, cell.epsilon, self.limits.tolerance
            )
            all_converged &= converged
            scores[:, output] = target[test] - residuals[test] + biases[output]
        answers = self._answers(-scores if self.classes else scores)
        return Trial(dual, biases, answers) if all_converged else None

    def _fit_pairs(
        self, cell: Cell, bounds: np.ndarray, dual: np.ndarray, test: np.ndarray, K: np.ndarray
    ) -> Trial | None:
        """Fit every pair of classes on the matrix. Return None if one is too large, or too slow to converge."""
        labels, count = np.arange(self.classes), math.comb(self.classes, 2)
        edges = self.batch.y.searchsorted(np.arange(self.classes + 1))
        if np.sort(np.diff(edges))[-2:].sum() > MOST_RANKED:
            return None
        biases, converged = np.zeros(count), np.zeros(count, bool)
        results = biases, np.zeros(count), np.zeros(count, np.int64), converged
        tolerance, steps = self.limits.tolerance, self.limits.steps_for(2)
        solve_small_pairs((labels, labels), (K, K, K), edges, bounds, dual, 0.0, tolerance, steps, results)
        if not converged.all():
            return None
        outputs, answers = pairs_of_class(self.classes)[self.batch.y], []
        parts = min(len(test), 1 + len(test) * count // BLOCK_VALUES)
        for rows in np.array_split(test.astype(np.uint32), parts):
            scores = np.repeat(biases[:, None], len(rows), axis=1)
            add_pair_scores(scores, K, rows, dual, outputs)
            answers.append(self._answers(scores.T))
        return Trial(dual, biases, np.concatenate(answers))

    def _answers(self, scores: np.ndarray) -> np.ndarray:
        """Return the predictions; or each class's worst score against another, and last the predicted class."""
        if not self.classes:
            return scores
        decision = Decision(self.classes, pairwise=self.classes > 2, break_ties=self.break_ties)
        return np.column_stack([decision.logits(scores), decision.labels(scores)])

    def _fit_without_matrix(
        self, cell: Cell, bounds: np.ndarray, dual: np.ndarray, test: np.ndarray
    ) -> Trial:
        """Go on from `dual` as a single fit would, with kernel values computed afresh."""
        train = np.flatnonzero(bounds)
        part = replace(self.batch.take(train), kernel=self.kernel_at(cell.gamma))
        machine = machine_for(part, bounds[train], self.limits, cell.epsilon)
        machine.dual[:] = dual[:, train]
        machine.solve(replace(self.monitor, update=None))
        dual[:, train] = machine.dual
        return Trial(dual, machine.biases, machine.function().map_scores(self.batch.X[test], self._answers))

    def function(self, cell: Cell, fold: int) -> KernelExpansion:
        trial, expansion = self.done[fold][cell], pairwise_expansion if self.classes else single_expansion
        batch = replace(self.batch, kernel=self.kernel_at(cell.gamma))
        return expansion(batch, trial.dual, trial.biases, "float64")
