"""A regressor's targets: their checks, their standard units and the link back from those."""

import sys
import warnings
from dataclasses import replace
from functools import partial

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._learned.fit.problem import Objective
from kerceptron._learned.lift.sample import mean_and_scale
from kerceptron._learned.losses import Loss
from kerceptron._learned.model.links import TargetLink

# One target that lies this many times the others' range beyond them is taken for a mistake.
ABSURD_RANGES, LEAST_ROWS = 100, 10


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


def without_absurd_target(batch: Batch) -> Batch:
    """Return the batch without a lone, absurd target, and warn if there was one."""
    if np.count_nonzero(batch.y) < LEAST_ROWS:  # A few claims among zeros say little of their range.
        return batch
    y, numbers = target_extremes(batch) / [[2], [1]]  # Halved, so that no difference overflows.
    for own, nearest, farthest in ((3, 2, 0), (0, 1, 3)):
        if abs(y[own] - y[nearest]) / ABSURD_RANGES > abs(y[nearest] - y[farthest]) > 0:
            number, (low, high) = int(numbers[own]), sorted(2 * y[[nearest, farthest]])
            warnings.warn(
                f"The row at position {number} was left out: its target is {2 * y[own]:g}, and all the others lie "
                f"between {low:g} and {high:g}. Correct it if it is a mistake.",
                stacklevel=2,
            )
            elsewhere = batch.elsewhere and batch.elsewhere.mapped(partial(_without_row, number))
            return replace(_without_row(number, batch), elsewhere=elsewhere)
    return batch


def objective_and_link(batch: Batch, loss: Loss, *, forecasts: bool) -> tuple[Objective, TargetLink]:
    """Return the likelihood in standard units, and the link back from those.

    Predictions stay within the targets' range. A forecast may leave it, but not fall below 0 if no target does.
    """
    y = batch.y[:, 0]
    weights = (
        np.ones(len(y)) if batch.sample_weights is None else batch.sample_weights / batch.sample_weights.max()
    )
    [mean], scale = mean_and_scale(batch.y, weights)
    low, high = target_extremes(batch)[0, [0, -1]].tolist()
    if forecasts:
        low, high = 0.0 if low >= 0 else -sys.float_info.max, sys.float_info.max
    if loss.variance_power:
        return Objective(loss, 0.0, mean), TargetLink(np.log(mean), 1.0, max(low, 1e-9 * mean), high, True)
    return Objective(loss, mean, scale), TargetLink(mean, scale, low, high)
