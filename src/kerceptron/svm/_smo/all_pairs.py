"""A classifier for every pair of classes (one against one), within one limit on time and one on the cache."""

import math
import time
from dataclasses import replace
from functools import partial

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.functions.base import Function
from kerceptron._core.functions.expansion import as_vectors
from kerceptron._core.functions.one_against_one import class_pairs, class_ranges, pairs_of_class
from kerceptron._core.functions.pairwise import PairwiseExpansion
from kerceptron._core.state import worst_reason
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.threads import for_each, free_threads
from kerceptron.kernels import _validated as validated
from kerceptron.svm._smo.gram import WORKING_SET, gram_for
from kerceptron.svm._smo.machine import Machine
from kerceptron.svm._smo.pair_steps import MOST_ROWS
from kerceptron.svm._smo.problem import DualProblem
from kerceptron.svm._smo.small_pairs import bands_of, solve_small_pairs

# However late it is, the pairs of this many classes get a first round, so that such a model knows them all.
_CLASSES_ALWAYS_STARTED = 10
_PAIRS_ALWAYS_STARTED = math.comb(_CLASSES_ALWAYS_STARTED, 2)
# Fewer pairs than these classes make would never repay compiling the loop over pairs.
_LEAST_CLASSES_TO_COMPILE = 4


class AllPairs(Machine):
    """`nu` must be feasible. Each pair's solution is then divided by its margin, so that scores are ±1 there."""

    def start_from(self, earlier: Function, rows: np.ndarray) -> None:
        if isinstance(earlier, PairwiseExpansion) and not earlier.compressed:
            classes = len(earlier.counts)
            has_same_labels = (self.batch.y[rows] == np.repeat(np.arange(classes), earlier.counts)).all()
            if has_same_labels and classes == len(self.batch.classes):
                self.dual[:, rows] = _sign(classes) * earlier.dual

    def function(self) -> PairwiseExpansion:
        return pairwise_expansion(self.batch, self.dual, self.biases, self.precision)

    def solve(self, monitor: Monitor) -> str:
        # `order` lists the rows class by class, `counts` to a class. Meanwhile `_dual` and `_bounds` follow it.
        self.order = np.argsort(self.batch.y, kind="stable")
        self.counts = np.bincount(self.batch.y, minlength=len(self.batch.classes))
        self._dual, self._bounds = self.dual.take(self.order, axis=1), self.bounds[self.order]
        self._ranges, self._monitor, self._reasons = class_ranges(self.counts), monitor, {"converged"}
        count = len(self.steps)
        self._progress, self._finished, self._started = np.zeros(count), np.zeros(count, bool), 0
        self._solve_small_pairs()
        # A pair that used up its share of the time goes on with what the others have left.
        while len(waiting := np.flatnonzero(~self._finished)):
            self._sweep(waiting.tolist())
            if monitor.out_of_time():
                break
        if self.nu:
            self._divide_by_margins()
        self.dual[:, self.order] = self._dual
        return worst_reason(self._reasons) if self._finished.all() else "max_time"

    def _is_too_late(self) -> bool:
        return self._monitor.out_of_time() and self._started >= _PAIRS_ALWAYS_STARTED

    def _steps_for_small_pair(self, began: float) -> int:
        """Return a pair's step limit in the compiled loop, which cannot read the clock.

        Once over half the time is gone, and more of it than of the pairs, a pair gets only a first round.
        That leaves time to start the others, and `_sweep` shares out what then remains.
        """
        share = max(0.5, self._started / len(self.steps))
        is_behind = time.monotonic() > began + share * (self._monitor.deadline - began)
        return min(self.limits.steps_for(2), WORKING_SET) if is_behind else self.limits.steps_for(2)

    def _largest_small_class(self) -> int:
        # A pair's three blocks and its gathered rows take up to seven times a class's own block.
        fitting = math.isqrt(int(self.limits.cache_bytes / 8 / self.X.dtype.itemsize))
        return min(MOST_ROWS // 2, max(WORKING_SET // 2, fitting))

    def _solve_small_pairs(self) -> None:
        if len(self.counts) < _LEAST_CLASSES_TO_COMPILE:
            return
        began, bands = time.monotonic(), bands_of(self.counts, self._largest_small_class())
        if sum(map(len, bands)) < _LEAST_CLASSES_TO_COMPILE:
            return
        rows = [np.concatenate([self.order[self._ranges[label]] for label in band]) for band in bands]
        edges = np.concatenate([[0], np.cumsum(self.counts)])
        kept: dict[int, np.ndarray] = {}
        threads = free_threads() if len(bands) > 2 and validated.is_thread_safe(self.kernel) else 1

        def block(first: int, second: int) -> np.ndarray:
            if first == second and first in kept:
                return kept[first]
            return validated.prepare(self.kernel, self.X[rows[second]]).matrix(self.X[rows[first]])

        def keep(band: int) -> None:
            if band < _CLASSES_ALWAYS_STARTED or not self._monitor.out_of_time():
                kept[band] = block(band, band)

        def solve(job: tuple[int, int]) -> None:
            if self._is_too_late():
                return
            first, second = job
            within = block(first, first)
            matrices = (within,) * 3 if first == second else (within, block(second, second), block(*job))
            solve_small_pairs(
                (bands[first], bands[second]),
                matrices,
                edges,
                self._bounds,
                self._dual,
                self.nu,
                self.limits.tolerance,
                self._steps_for_small_pair(began),
                (self.biases, self.margins, self.steps, self._finished),
            )
            self._started += int(np.less.outer(bands[first], bands[second]).sum())
            if self._monitor.update:
                self._monitor.report(self._finished.mean(), f"{self._finished.sum():,} pairs of classes")

        if len(bands) > 1:
            # Each thread at work holds about two blocks, and the rest of the cache keeps the bands' own.
            sizes = np.array([len(members) ** 2 * self.X.dtype.itemsize for members in rows])
            threads = max(1, min(threads, int(max(self.limits.cache_bytes, 2**25) / 4 / sizes.max())))
            room = self.limits.cache_bytes - 2 * threads * sizes.max()
            for_each(keep, range(sizes.cumsum().searchsorted(room)), threads)
        jobs = [(a, b) for b in range(len(bands)) for a in range(b + 1) if a < b or len(bands[a]) > 1]
        for_each(solve, jobs, threads)
        self._progress[self._finished] = 1

    def _sweep(self, pairs: list[int]) -> None:
        # Threads take a pair each where there are pairs enough; otherwise they share each pair's kernel values.
        are_enough = len(pairs) >= 2 * free_threads() and len(self.order) >= 100 * len(self.counts)
        threads = free_threads() if are_enough and validated.is_thread_safe(self.kernel) else 1

        def solve(turn: int) -> None:
            if not self._is_too_late():
                self._started += 1
                self._solve_pair(pairs[turn], self._monitor.share(turn, len(pairs), threads), threads)

        if not self._is_too_late():
            for_each(solve, range(len(pairs)), threads)

    def _solve_pair(self, pair: int, monitor: Monitor, threads: int) -> None:
        first, second = class_pairs(len(self.counts))[pair]
        ups, downs = self._ranges[first], self._ranges[second]
        rows, split = np.concatenate([self.order[ups], self.order[downs]]), int(self.counts[first])
        y, lower, upper = np.ones(len(rows)), np.zeros(len(rows)), np.zeros(len(rows))
        y[split:], upper[:split], lower[split:] = -1, self._bounds[ups], -self._bounds[downs]
        gram, total = gram_for(self.kernel, self.X[rows], self.limits.cache_bytes / threads), 1.0
        start = np.concatenate([self._dual[second - 1, ups], self._dual[first, downs]])
        if self.nu:
            total = self.nu * (upper - lower).sum() / 2
            problem = DualProblem(gram, np.zeros(len(rows)), np.zeros(len(rows)), lower, upper, split)
            problem.start_with_totals(start, [total, -total])
        else:
            problem = DualProblem(gram, y, np.zeros(len(rows)), lower, upper)
            problem.start_from(start)

        if monitor.update:  # Pairs run side by side, so the bar shows their mean.
            monitor = replace(monitor, update=partial(self._report, pair), start=0.0, stop=1.0)
        reason = self._solve_output(pair, problem, monitor, total)
        self._dual[second - 1, ups], self._dual[first, downs] = problem.w[:split], problem.w[split:]
        if reason != "max_time":
            self._finished[pair], self._progress[pair] = True, 1
            self._reasons.add(reason)

    def _divide_by_margins(self) -> None:
        # A margin that is not positive is lost in the tolerance. The estimator warns of it.
        scales = np.where(self.margins == 0, 1, np.abs(self.margins))
        self.biases /= scales
        for pairs, members in zip(pairs_of_class(len(self.counts)), self._ranges, strict=True):
            self._dual[:, members] /= scales[pairs, None]

    def _report(self, pair: int, completed: float, note: str = "") -> None:
        self._progress[pair] = max(self._progress[pair], completed)
        self._monitor.report(self._progress.mean(), note)


def _sign(classes: int) -> float:
    """Return -1 for two classes, whose lone score is positive for the second. A pair's is for its first."""
    return -1.0 if classes == 2 else 1.0


def pairwise_expansion(
    batch: Batch, dual: np.ndarray, biases: np.ndarray, precision: str
) -> PairwiseExpansion:
    """Return the function of the rows with a weight, sorted by class. `dual` has a column for each of the batch's."""
    used, sign = np.flatnonzero(dual.any(axis=0)), _sign(len(batch.classes))
    rows = used[np.argsort(batch.y[used], kind="stable")]
    counts = np.bincount(batch.y[rows], minlength=len(batch.classes)).astype(np.int32)
    support, vectors = batch.numbers[rows].astype(np.int32), as_vectors(batch.X[rows])
    return PairwiseExpansion(
        batch.fixed_kernel, support, vectors, sign * dual[:, rows], sign * biases, precision, counts=counts
    )
