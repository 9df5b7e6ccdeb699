"""Probabilities from held-out rows, of which only the logits leave the workers."""

from collections.abc import Callable

from kerceptron._core.batch import Batch
from kerceptron._core.classifier import score_fold
from kerceptron._core.folds import calibration_plan, calibration_split
from kerceptron._core.functions.base import Function
from kerceptron._core.held_out import HeldOut
from kerceptron._core.state import Solution
from kerceptron._runtime.monitor import Monitor
from kerceptron.distributed._parts import TrainingParts


def _training_part(fold: tuple[int, int, int], part: Batch) -> Batch:
    return part.take(calibration_split(part.y, *fold)[0])


def _score(fold: tuple[int, int, int], part: Batch, functions: tuple[Function, Function]) -> HeldOut:
    """Return a part's held-out logits in a fold, given that fold's function and the final one."""
    return score_fold(part, calibration_split(part.y, *fold), *functions)


def solve_with_folds(
    solve: Callable[[TrainingParts, Monitor], Solution], training: TrainingParts, seed: int, monitor: Monitor
) -> tuple[Solution, list[HeldOut]]:
    """Return the solution on all rows, and each part's held-out logits in each fold."""
    cluster, parts, (count, used) = training.cluster, training.parts, calibration_plan(training.rows)
    solution, held_out = solve(training, monitor.share(0, used + 1)), []
    for number in range(used):
        fold = count, seed, number
        rest = TrainingParts.of(cluster, cluster.each(cluster.job(_training_part, fold), parts))
        functions = solve(rest, monitor.share(number + 1, used + 1)).function, solution.function
        held_out += cluster.ask(cluster.job(_score, fold), parts, [cluster.share(functions)] * len(parts))
    return solution, held_out
