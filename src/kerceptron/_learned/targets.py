"""A regressor's targets: their checks, their standard units and the link back from those."""

import sys
import warnings
from dataclasses import replace
from functools import partial

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._data.columns import Columns
from kerceptron._learned.fit.problem import Objective
from kerceptron._learned.lift.sample import mean_and_scale
from kerceptron._learned.losses import Loss, SquaredError, Tweedie
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.model.links import TargetLink

# One target that lies this many times the others' range beyond them is taken for a mistake.
ABSURD_RANGES, LEAST_ROWS = 100, 10
# A target of which this share sits at its least or its largest value is taken to end there.
MASS_AT_BOUND = 0.02


def check_targets(loss: Loss, y: np.ndarray, numbers: np.ndarray) -> None:
    """Refuse targets that the loss cannot take. `numbers` are their rows' positions."""
    if refused := loss.first_refused(y):
        row, needed = refused
        advice = ' For costs that are often 0, use "tweedie".' if y.min() == 0 else ""
        raise ValueError(
            f"The {loss.name} loss needs targets {needed}, but the row at position {numbers[row]} has "
            f"{y[row]:g}.{advice}"
        )


def _extremes(y: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Return the two least and the two largest targets over their row numbers, in shape (2, n)."""
    order = np.argsort(y, kind="stable")
    rows = order if len(order) <= 4 else order[[0, 1, -2, -1]]
    return np.array([y[rows], numbers[rows]])


def _extremes_of(part: Batch) -> np.ndarray:
    return _extremes(part.y[:, 0], part.numbers)


def _without_row(number: int, part: Batch) -> Batch:
    return part.take(np.flatnonzero(part.numbers != number))


def target_extremes(batch: Batch) -> np.ndarray:
    """Return the two least and the two largest targets over their row numbers, among all rows on any machine."""
    found = [_extremes_of(batch), *(batch.elsewhere.gathered(_extremes_of) if batch.elsewhere else [])]
    return _extremes(*np.hstack(found))


def without_absurd_target(batch: Batch, fate: str = "was left out") -> Batch:
    """Return the batch without a lone, absurd target, and warn of its `fate` if there was one."""
    if np.count_nonzero(batch.y) < LEAST_ROWS:  # A few claims among zeros say little of their range.
        return batch
    y, numbers = target_extremes(batch) / [[2], [1]]  # Halved, so that no difference overflows.
    for outer, nearest, farthest in ((3, 2, 0), (0, 1, 3)):
        if abs(y[outer] - y[nearest]) / ABSURD_RANGES > abs(y[nearest] - y[farthest]) > 0:
            number, (low, high) = int(numbers[outer]), sorted(2 * y[[nearest, farthest]])
            warnings.warn(
                f"The row at position {number} {fate}: its target is {2 * y[outer]:g}, and all the others lie "
                f"between {low:g} and {high:g}. Correct it if it is a mistake.",
                stacklevel=2,
            )
            elsewhere = batch.elsewhere and batch.elsewhere.mapped(partial(_without_row, number))
            return replace(_without_row(number, batch), elsewhere=elsewhere)
    return batch


def objective_of(batch: Batch, loss: Loss) -> Objective:
    """Return the loss with its link, which keeps predictions within the target's real bounds."""
    weights = batch.sample_weights_or_ones
    [mean], scale = mean_and_scale(batch.y, weights / weights.max())
    least, largest = target_extremes(batch)[0, [0, -1]].tolist()
    low, high = _lower_bound(batch.X, batch.y[:, 0], least), -_lower_bound(batch.X, -batch.y[:, 0], -largest)
    if loss.variance_power:
        return Objective(loss, TargetLink(np.log(mean), 1.0, low, high, True))
    return Objective(loss, TargetLink(mean, scale, low, high))


def objectives_of(batch: Batch, loss: Loss) -> list[Objective]:
    """Return the objective, and for the squared error of a target that is never negative also one with a log link."""
    first = objective_of(batch, loss)
    assert isinstance(first.link, TargetLink)
    may_multiply = loss == SquaredError() and first.link.low >= 0 and np.ptp(batch.y) > 0
    return [first, objective_of(batch, Tweedie())] if may_multiply else [first]


def _lower_bound(X: Columns, y: np.ndarray, least: float) -> float:
    """Return the `least` target if many different rows pile up there, else 0 if none is negative, and else no bound."""
    piled = np.flatnonzero(y == least)
    if len(piled) >= MASS_AT_BOUND * len(y) and X[piled].row_ids().max() + 1 >= LEAST_ROWS:
        return least
    return 0.0 if least >= 0 else -sys.float_info.max


def with_right_total(function: LearnedFunction, batch: Batch) -> LearnedFunction:
    """Return the function under a log link, scaled so that its predictions add up to the batch's targets."""
    link = function.link
    if not (isinstance(link, TargetLink) and link.logarithmic):
        return function
    totals = partial(_totals, replace(function, posterior=None))
    predicted, given = np.sum(
        [totals(batch), *(batch.elsewhere.gathered(totals) if batch.elsewhere else [])], 0
    )
    return replace(function, link=replace(link, mean=link.mean + np.log(given / predicted)))


def _totals(function: LearnedFunction, part: Batch) -> np.ndarray:
    if not len(part):
        return np.zeros(2)
    return np.asarray(part.sample_weights_or_ones @ np.hstack([function.scores(part.X), part.y]))
