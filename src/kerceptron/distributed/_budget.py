"""Every lane learns on from the same budget model. Their mean is then projected back within the budget."""

import math
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kerceptron._estimators.batch import Batch
from kerceptron._solvers.budget import BudgetLearner
from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.support import Support, mixed
from kerceptron.distributed._cluster import Cluster
from kerceptron.distributed._parts import Spread
from kerceptron.kernels import Kernel
from kerceptron.kernels._inputs import cast

_LEAST_ROUNDS = 4
# Projecting costs the cube of the rows, so many lanes are merged in a tree, a few at a time.
_MERGED_AT_ONCE = 4
_STRIDE = 1024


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
    deadline = time.monotonic() + this.seconds
    order = np.random.default_rng(this.seed).permutation(len(part)) if this.seed else np.arange(len(part))
    order = np.array_split(order, this.cuts)[this.cut]
    learner = BudgetLearner(kernel, start, budget, C, None)
    margins = np.ones(len(part)) if (weights := part.weights) is None else weights
    for first in range(0, len(order), _STRIDE):
        rows = order[first : first + _STRIDE]
        learner.visit(cast(part.X[rows], np.float64), part.labels[rows], margins[rows], part.numbers[rows])
        if time.monotonic() >= deadline:
            break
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


def _merged(cluster: Cluster, model: Any, lessons: list[Any]) -> _Lesson:
    job = cluster.job(_merge, model.kernel_, model.budget)
    while len(lessons) > 1:
        starts = range(0, len(lessons), _MERGED_AT_ONCE)
        lessons = [cluster.submit(start, job, lessons[start : start + _MERGED_AT_ONCE]) for start in starts]
    return cluster.client.gather(lessons)[0]


def fit_budget(model: Any, spread: Spread, few: Batch, seed: int, monitor: Monitor) -> None:
    model._start(few)
    cluster, support, waves = spread.cluster, model._support, spread.waves()
    cuts = math.ceil(_LEAST_ROUNDS / len(waves)) if len(cluster.lanes) > 1 else 1
    rounds = [(wave, cut) for wave in waves for cut in range(cuts)]
    model.n_iter_, model.stop_reason_, model._gamma_is_open = 0, "max_iter", False
    while model.n_iter_ < model.max_iter and model.stop_reason_ == "max_iter":
        steps = 0
        # The shuffle across the workers has put the rows in order for the first pass.
        order_seed = [seed, model.n_iter_] if model.shuffle and model.n_iter_ else None
        for done, (wave, cut) in enumerate(rounds, 1):
            this = _Round(order_seed, cut, cuts, monitor.deadline - time.monotonic())
            job = cluster.job(_learn, model.kernel_, model.budget, float(model.C), this)
            lesson = _merged(cluster, model, cluster.each(job, wave, [cluster.share(support)] * len(wave)))
            support, steps = lesson.support, steps + lesson.steps
            monitor.report(
                (model.n_iter_ + done / len(rounds)) / model.max_iter, f"round {done}, {steps:,} steps"
            )
            if monitor.out_of_time():
                model.stop_reason_ = "max_time"
                break
        else:
            model.stop_reason_ = "max_iter" if steps else "converged"
        model.n_iter_ += 1
    model._publish(support)
