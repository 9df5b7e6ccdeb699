"""Each worker thread learns on from the same budget model. Their mean is then projected back within the budget."""

import math
import time
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.state import Solution
from kerceptron._perceptrons.budget import BudgetPerceptron, solution_of
from kerceptron._perceptrons.budget_rule import BudgetLearner
from kerceptron._perceptrons.epochs import ENDLESS_PATIENCE, EpochCounter
from kerceptron._perceptrons.online import first_solution
from kerceptron._perceptrons.support import Support, mixed
from kerceptron._runtime.monitor import Monitor
from kerceptron.distributed._parts import Parts
from kerceptron.kernels import Kernel

_LEAST_ROUNDS = 4
# Projecting costs the cube of the rows, so many models are merged in a tree, a few at a time.
_MERGED_AT_ONCE = 4


@dataclass(frozen=True)
class _RoundResult:
    """A model after a round, with the rows that it saw and the steps that it took. It may be a merger of several."""

    support: Support
    rows: int
    steps: int


@dataclass(frozen=True)
class _Round:
    """A round's settings. Each part is shuffled by `seed` and cut into `pieces`, of which it takes one."""

    kernel: Kernel
    budget: int
    C: float
    seed: list[int] | None
    piece: int
    pieces: int
    seconds: float

    def learn(self, part: Batch, start: Support) -> _RoundResult:
        monitor = Monitor(time.monotonic() + self.seconds)
        order = np.random.default_rng(self.seed).permutation(len(part)) if self.seed else np.arange(len(part))
        order = np.array_split(order, self.pieces)[self.piece]
        learner = BudgetLearner(self.kernel, start, self.budget, self.C, None)
        learner.run(part, order, monitor)
        end = learner.support.without_inverse()
        return _RoundResult(end, end.rows_seen - start.rows_seen, learner.steps_taken)


def _without_repeats(support: Support) -> Support:
    """Return the model with each vector once, and its weights summed. Threads share the vectors of their start."""
    numbers, firsts, places = np.unique(support.numbers, return_index=True, return_inverse=True)
    w, lag = np.zeros((2, len(support.w), len(numbers)))
    np.add.at(w.T, places, support.w.T)
    np.add.at(lag.T, places, support.lag.T)
    return replace(support, rows=support.rows[firsts], numbers=numbers, w=w, lag=lag)


def _merge(kernel: Kernel, budget: int, results: list[_RoundResult]) -> _RoundResult:
    """Return the mean of the models, each counted by its rows, projected within the budget."""
    if not (rows := sum(result.rows for result in results)):
        return results[0]
    supports, shares = [result.support for result in results], [result.rows / rows for result in results]
    # The average favours recent rows by this count, so it must grow as one thread's does, and not as their sum.
    seen = round(np.dot(shares, [support.rows_seen for support in supports]))
    support = _without_repeats(mixed(supports, shares, seen)).projected(kernel, budget)
    return _RoundResult(support.without_inverse(), rows, sum(result.steps for result in results))


def fit_budget(model: BudgetPerceptron, training: Parts, few: Batch, seed: int, monitor: Monitor) -> Solution:
    """Return the budget model of all the parts. `few` is a sample that gives the shapes and the kernel."""
    kernel, support, waves = few.fixed_kernel, first_solution(model, few).memory, training.waves()
    pieces = math.ceil(_LEAST_ROUNDS / len(waves)) if len(training.cluster.slots) > 1 else 1
    rounds = [(wave, piece) for wave in waves for piece in range(pieces)]
    budget, C = model.budget, float(model.C)
    counter, reason = EpochCounter(training.rows, model.max_iter, ENDLESS_PATIENCE), ""
    while not reason:
        epoch, steps = counter.epochs, 0
        # The shuffle across the workers has put the rows in order for the first pass.
        order_seed = [seed, epoch] if model.shuffle and epoch else None
        for done, (wave, piece) in enumerate(rounds, 1):
            seconds = monitor.deadline - time.monotonic()
            current = _Round(kernel, budget, C, order_seed, piece, pieces, seconds)
            results = wave.mapped(current.learn, wave.shared(support))
            result = results.merged(partial(_merge, kernel, budget), _MERGED_AT_ONCE).result()
            support, steps = result.support, steps + result.steps
            monitor.report((epoch + done / len(rounds)) / model.max_iter, f"round {done}, {steps:,} steps")
            if is_late := monitor.out_of_time():
                break
        reason = counter.end_epoch(steps, whole=not is_late, monitor=monitor)
    return solution_of(model, kernel, support, reason, counter.epochs)
