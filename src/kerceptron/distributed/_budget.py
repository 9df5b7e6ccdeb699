"""Every lane learns on from the same budget model. Their mean is then projected back within the budget."""

import math
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kerceptron._estimators.batch import Batch
from kerceptron._estimators.budget import BudgetPerceptron, solution_of
from kerceptron._estimators.online import first_solution
from kerceptron._estimators.state import Solution
from kerceptron._solvers.budget import BudgetLearner
from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.support import Support, mixed
from kerceptron.distributed._cluster import Cluster
from kerceptron.distributed._parts import Spread
from kerceptron.kernels import Kernel

_LEAST_ROUNDS = 4
# Projecting costs the cube of the rows, so many lanes are merged in a tree, a few at a time.
_MERGED_AT_ONCE = 4


@dataclass(frozen=True)
class _Lesson:
    """What one lane, or several merged, made of a round."""

    support: Support
    rows: int
    steps: int


@dataclass(frozen=True)
class _Round:
    """The `cut`-th of `cuts` slices of each part, in the order that `seed` gives, within `seconds`."""

    seed: list[int] | None
    cut: int
    cuts: int
    seconds: float


def _learn(kernel: Kernel, budget: int, C: float, this: _Round, part: Batch, start: Support) -> _Lesson:
    monitor = Monitor(time.monotonic() + this.seconds)
    order = np.random.default_rng(this.seed).permutation(len(part)) if this.seed else np.arange(len(part))
    order = np.array_split(order, this.cuts)[this.cut]
    learner = BudgetLearner(kernel, start, budget, C, None)
    learner.run(part.X, part.y, part.weights, part.numbers, order, monitor)
    end = learner.support.without_inverse()
    return _Lesson(end, end.rows_seen - start.rows_seen, learner.steps_taken)


def _without_repeats(support: Support) -> Support:
    """Lanes share the rows that they started from, whose weights simply add."""
    numbers, firsts, places = np.unique(support.numbers, return_index=True, return_inverse=True)
    w, lag = np.zeros((2, len(support.w), len(numbers)))
    np.add.at(w.T, places, support.w.T)
    np.add.at(lag.T, places, support.lag.T)
    return replace(support, rows=support.rows[firsts], numbers=numbers, w=w, lag=lag)


def _merge(kernel: Kernel, budget: int, lessons: list[_Lesson]) -> _Lesson:
    if not (rows := sum(lesson.rows for lesson in lessons)):
        return lessons[0]
    supports, shares = [lesson.support for lesson in lessons], [lesson.rows / rows for lesson in lessons]
    # The mixture's clock, by which the average favours recent rows, runs at a lane's pace.
    seen = round(np.dot(shares, [support.rows_seen for support in supports]))
    support = _without_repeats(mixed(supports, shares, seen)).projected(kernel, budget)
    return _Lesson(support.without_inverse(), rows, sum(lesson.steps for lesson in lessons))


def _merged(cluster: Cluster, kernel: Kernel, budget: int, lessons: list[Any]) -> _Lesson:
    job = cluster.job(_merge, kernel, budget)
    while len(lessons) > 1:
        starts = range(0, len(lessons), _MERGED_AT_ONCE)
        lessons = [cluster.submit(start, job, lessons[start : start + _MERGED_AT_ONCE]) for start in starts]
    return cluster.client.gather(lessons)[0]


def fit_budget(model: BudgetPerceptron, spread: Spread, few: Batch, seed: int, monitor: Monitor) -> Solution:
    cluster, waves = spread.cluster, spread.waves()
    kernel, support = few.fixed_kernel, first_solution(model, few).memory
    cuts = math.ceil(_LEAST_ROUNDS / len(waves)) if len(cluster.lanes) > 1 else 1
    rounds = [(wave, cut) for wave in waves for cut in range(cuts)]
    epoch, reason = 0, "max_iter"
    while epoch < model.max_iter and reason == "max_iter":
        steps = 0
        # The shuffle across the workers has put the rows in order for the first pass.
        order_seed = [seed, epoch] if model.shuffle and epoch else None
        for done, (wave, cut) in enumerate(rounds, 1):
            this = _Round(order_seed, cut, cuts, monitor.deadline - time.monotonic())
            job = cluster.job(_learn, kernel, model.budget, float(model.C), this)
            lesson = _merged(
                cluster, kernel, model.budget, cluster.each(job, wave, [cluster.share(support)] * len(wave))
            )
            support, steps = lesson.support, steps + lesson.steps
            monitor.report((epoch + done / len(rounds)) / model.max_iter, f"round {done}, {steps:,} steps")
            if monitor.out_of_time():
                reason = "max_time"
                break
        else:
            reason = "max_iter" if steps else "converged"
        epoch += 1
    return solution_of(model, kernel, support, reason, epoch)
