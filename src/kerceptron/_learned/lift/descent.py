"""Adam on the leave-one-out error of small batches."""

from collections.abc import Iterator

import numpy as np

from kerceptron._learned.lift.curves import Curves
from kerceptron._learned.lift.gradient import loss_and_gradient
from kerceptron._learned.lift.loops import neighbourly_order
from kerceptron._learned.lift.sample import Sample
from kerceptron._learned.plan import Plan
from kerceptron._runtime.monitor import Monitor

CELLS_IN_BATCH = 12
# Adam's step, and how much of its mean gradient and of its mean square are kept at each.
RATE, MOMENTUM, MEMORY = 0.1, 0.8, 0.99


def descend(
    curves: Curves,
    positions: np.ndarray,
    sample: Sample,
    plan: Plan,
    random: np.random.Generator,
    monitor: Monitor,
) -> tuple[np.ndarray, int]:
    """Return the parameters, and the number of steps that there was time for.

    It minimises `n / 2 * log(mean squared error)` plus the priors, so that few rows move the curves little.
    """
    vector, mean, square = np.zeros((3, len(curves.priors)))
    evidence, steps = plan.worth * len(sample) / 2, plan.descent_steps(curves.width)
    batches = _batches(curves, vector, positions, plan.descent_batch, random)
    usual_loss = 0.0
    for step, rows in zip(range(1, steps + 1), batches, strict=False):
        if monitor.out_of_time():
            return vector, step - 1
        loss, gradient = loss_and_gradient(curves, vector, positions[rows], sample[rows])
        usual_loss = loss if step == 1 else loss + MOMENTUM * (usual_loss - loss)
        gradient = gradient * (evidence / (usual_loss + 1e-6 * len(rows))) + curves.priors * vector
        mean, square = gradient + MOMENTUM * (mean - gradient), gradient**2 + MEMORY * (square - gradient**2)
        rate = RATE * min(1, 2 * (1 - (step - 1) / steps)) * np.sqrt(1 - MEMORY**step) / (1 - MOMENTUM**step)
        vector -= rate * curves.rates * mean / (np.sqrt(square) + 1e-8)
        monitor.report(step / steps, "learning the lift")
    return vector, steps


def _batches(
    curves: Curves, vector: np.ndarray, positions: np.ndarray, batch: int, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield batches made of a few cells of neighbours, under the lift as it is by then.

    In a batch of random rows the neighbours are far off, so it would teach a kernel too smooth for the whole table.
    """
    count, cell = len(positions), batch // CELLS_IN_BATCH
    while count <= batch:
        yield np.arange(count)
    cells = -(-count // cell)
    while True:
        order = neighbourly_order(curves.kernel, curves.lifted(vector, positions), cell, random)
        for _ in range(max(4, count // batch // 2)):
            places = (
                random.choice(cells, CELLS_IN_BATCH, replace=False)[:, None] * cell + np.arange(cell)
            ).ravel()
            yield order[places[places < count]]
