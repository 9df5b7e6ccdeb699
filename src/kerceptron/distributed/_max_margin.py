"""The client's side of the widest margin: it solves working sets, and keeps the support vectors.

In a round, the workers offer their worst rows for every pair of classes, the client improves those rows'
weights, and the workers bring their residuals up to date.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.functions.one_against_one import class_pairs
from kerceptron._core.state import Solution, worst_reason
from kerceptron._runtime.monitor import Monitor
from kerceptron.distributed._parts import Parts, joined
from kerceptron.distributed._residuals import (
    Candidates,
    Moves,
    Offer,
    SVMSettings,
    advance,
    dual_rows_in_pair,
    offer,
)
from kerceptron.kernels import Kernel
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._inputs import cast
from kerceptron.svm._smo.all_pairs import pairwise_expansion
from kerceptron.svm._smo.gram import gram_for
from kerceptron.svm._smo.problem import DualProblem
from kerceptron.svm._smo.solver import Solver
from kerceptron.svm._svc import MaxMarginPerceptron
from kerceptron.svm._svm_mixin import limits_of

# A round trip costs as much as solving thousands of rows, so working sets are large.
_MOST_ROWS_OF_PAIR = 4096
_LEAST_ROWS_OF_PAIR = 64
_MOST_ROWS_OF_ROUND = 32_768
_LEAST_ROWS_OF_PART = 4
# The scheduler remembers every move since the residuals were last computed afresh. Starting afresh once
# they outnumber the support vectors this many times bounds that memory, at a like fraction of the work.
_MOVES_PER_SUPPORT_VECTOR = 4


def _rounding_and_weight(kernel: Kernel, part: Batch) -> tuple[float, float]:
    """Return a kernel value's error in float32, and the largest weight of a row."""
    return (validated.float32_error(kernel, part.X), part.weights_or_ones.max()) if len(part) else (0.0, 0.0)


def _precision(model: MaxMarginPerceptron, kernel: Kernel, training: Parts) -> str:
    """Return "float32" if a residual stays good to `tol` in it, as on one machine, and else "float64"."""
    rounding, weight = np.max(training.gathered(partial(_rounding_and_weight, kernel)), axis=0)
    allowed = limits_of(model).allowed_error(model.C * weight, training.rows)
    return "float32" if rounding <= allowed else "float64"


def _bias(shares: list[Candidates], top: float, bottom: float) -> float:
    """Return what `kkt.bias` would on all the parts: the free weights' mean residual, or the middle of its range."""
    if free := sum(share.free_count for share in shares):
        return sum(share.free_total for share in shares) / free
    return (top + bottom) / 2


class _Descent:
    """The client's state: the support vectors and their weights, and each pair's bias, violation and stop reason."""

    def __init__(self, model: MaxMarginPerceptron, training: Parts, few: Batch, monitor: Monitor) -> None:
        kernel = few.fixed_kernel
        self.settings = SVMSettings(kernel, float(model.C), _precision(model, kernel, training))
        self.limits, self.monitor, self.pairs = limits_of(model), monitor, class_pairs(len(few.classes))
        counts = training.counts.sum(axis=0)
        self.pair_rows = [int(counts[first] + counts[second]) for first, second in self.pairs]
        self.support, self.dual = few.take(np.arange(0)), np.zeros((len(counts) - 1, 0))
        self.biases, self.steps = np.zeros(len(self.pairs)), np.zeros(len(self.pairs), np.int64)
        self.reasons = [""] * len(self.pairs)
        self.gaps = np.full(len(self.pairs), 2.0)

    def sizes(self, parts: int) -> dict[int, int]:
        """Return how many rows each part should offer, for each pair still at work."""
        active = [pair for pair, reason in enumerate(self.reasons) if not reason]
        most = min(_MOST_ROWS_OF_PAIR, _MOST_ROWS_OF_ROUND // max(1, len(active)))
        totals = {pair: max(_LEAST_ROWS_OF_PAIR, min(most, self.pair_rows[pair] // 4)) for pair in active}
        return {pair: max(_LEAST_ROWS_OF_PART, total // parts) for pair, total in totals.items()}

    def improve(self, offers: list[Offer]) -> Moves:
        """Solve each pair's working set among the offered rows, and return the weights that moved."""
        rows = joined([one.rows for one in offers])
        starts = np.cumsum([0, *(len(one.rows) for one in offers)])
        is_support = np.isin(rows.numbers, self.support.numbers)
        before = np.zeros((len(self.dual), len(rows)))
        before[:, is_support] = self.dual[:, self.support.numbers.searchsorted(rows.numbers[is_support])]
        dual, late = before.copy(), self.steps.any() and self.monitor.out_of_time()
        for pair in offers[0].by_pair:
            shares = [one.by_pair[pair] for one in offers]
            top, bottom = max(share.top for share in shares), min(share.bottom for share in shares)
            self.biases[pair], self.gaps[pair] = _bias(shares, top, bottom), top - bottom
            steps_left = self.limits.steps_for(self.pair_rows[pair]) - int(self.steps[pair])
            if top - bottom <= self.limits.tolerance:
                self.reasons[pair] = "converged"
            elif steps_left <= 0 or late:
                self.reasons[pair] = "max_iter" if steps_left <= 0 else "max_time"
            else:
                places = [start + share.places for start, share in zip(starts, shares, strict=False)]
                residual = np.concatenate([share.residual for share in shares])
                self._solve(pair, rows, np.concatenate(places), residual, dual, steps_left)
        moved = np.flatnonzero((dual != before).any(axis=0))
        moved = moved[np.argsort(rows.numbers[moved])]
        moves = Moves(rows.take(moved), dual[:, moved], dual[:, moved] - before[:, moved])
        self._keep(moves)
        return moves

    def _solve(
        self, pair: int, rows: Batch, members: np.ndarray, residual: np.ndarray, dual: np.ndarray, steps: int
    ) -> None:
        """Improve one pair's weights in `dual`, in place. `members` are its positions in `rows`."""
        (first, second), limits = self.pairs[pair], self.limits
        cells = dual_rows_in_pair(rows.y[members], first, second), members
        X = cast(rows.X[members], self.settings.precision)
        gram = gram_for(self.settings.kernel, X, limits.cache_bytes)
        problem = DualProblem(gram, residual, dual[cells], *self.settings.bounds(rows, members, first))
        # Rows outside the set are about to undo the last digits, so those wait until the end.
        goal = max(limits.tolerance / 2, self.gaps[pair] / 30)
        solver = Solver(replace(limits, tolerance=goal), steps, replace(self.monitor, update=None))
        solver.solve(problem)
        self.steps[pair] += solver.steps
        if (problem.w == dual[cells]).all():
            self.reasons[pair] = "no_improvement"
        dual[cells] = problem.w

    def _keep(self, moves: Moves) -> None:
        """Bring the support vectors up to date with the moves, and drop those whose weights are now zero."""
        rows, dual = joined([moves.rows, self.support]), np.hstack([moves.dual, self.dual])
        latest = np.unique(rows.numbers, return_index=True)[1]
        latest = latest[dual[:, latest].any(axis=0)]
        self.support, self.dual = rows.take(latest), dual[:, latest]

    def report(self, round: int) -> None:
        done = sum(map(self.limits.share_done, self.gaps)) / len(self.gaps)
        self.monitor.report(done, f"round {round}, gap {self.gaps.max():.2g}")


def fit_max_margin(
    model: MaxMarginPerceptron, training: Parts, few: Batch, seed: int, monitor: Monitor
) -> Solution:
    """Return the SVM of all the parts. `few` is a sample that gives the classes and the kernel."""
    descent = _Descent(model, training, few, monitor)
    moves, states = Moves(descent.support, descent.dual, descent.dual), [None] * len(training.parts)
    remembered = round = 0
    while sizes := descent.sizes(len(training.parts)):
        remembered, round = remembered + len(moves.rows), round + 1
        if remembered > _MOVES_PER_SUPPORT_VECTOR * len(descent.support):
            moves, remembered = Moves(descent.support, descent.dual, descent.dual), 0
            states = [None] * len(training.parts)
        states = training.mapped(partial(advance, descent.settings), states, training.shared(moves)).parts
        moves = descent.improve(training.gathered(partial(offer, descent.settings, sizes), states))
        descent.report(round)
    support = replace(descent.support, kernel=few.kernel)
    function = pairwise_expansion(support, descent.dual, descent.biases, descent.settings.precision)
    return Solution(function, worst_reason(descent.reasons), descent.steps)
