"""Passive-aggressive learning on a bounded number of support vectors.

A row whose class leads every other by its margin changes nothing. Any other row becomes a support vector, with
the smallest weights that restore the margin. Past the budget, `Support.projected` removes some vectors.

As in the kernel perceptron, a block of rows is scored at once, and each step then adds its row of the block's
own kernel matrix to the later scores.
"""

from dataclasses import dataclass

import numpy as np
from numba.extending import register_jitable

from kerceptron._core.batch import Batch
from kerceptron._core.labels import first_label
from kerceptron._perceptrons.learner import overflow_error
from kerceptron._perceptrons.support import Support
from kerceptron._runtime.compile import compiled
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels import Kernel
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._inputs import cast, same_layout, stack

# These were chosen on rows held out from the training parts of letter and ijcnn1.
_OVERSHOOT = 1.3  # A step goes this far past the margin, as projection will wear it down.
_RECENCY = 4  # After T rows, the step at row t counts 1 - (t / T) ** 4 in the average.
_REMOVED_SHARE = 0.1  # Of the budget, at a time.

_MOST_BLOCK_ROWS = 256
# Rows between looks at the clock.
_STRIDE = 1024


@compiled()
def _margin_step(scores: np.ndarray, right: int, margin: float, steps: np.ndarray) -> float:
    """Fill `steps` with the least change of `scores` that gives class `right` its margin. Return its rise."""
    if len(scores) == 1:
        y = 1 if right == 0 else -1
        steps[0] = y * max(0.0, margin - y * scores[0])
        return abs(steps[0])
    # The right class rises by as much as the others fall in all. Each round drops those that need not fall.
    rise, falling = 0.0, len(scores)
    while True:
        total, count = 0.0, 0
        for output in range(len(scores)):
            loss = margin - scores[right] + scores[output]
            if output != right and loss > rise:
                total, count = total + loss, count + 1
        if count == 0 or count >= falling:
            break
        rise, falling = total / (count + 1), count
    for output in range(len(scores)):
        steps[output] = rise if output == right else -max(0.0, margin - scores[right] + scores[output] - rise)
    return rise


@compiled()
def _learn_block(
    K: np.ndarray,
    sums: np.ndarray,
    intercept: np.ndarray,
    right_outputs: np.ndarray,
    margins: np.ndarray,
    offset: float,
    C: float,
    decay: float,
    steps: np.ndarray,
    stepped: np.ndarray,
) -> tuple[int, int]:
    """Take each row's step in turn, until the block ends or `steps` is full.

    Return the number of rows visited (-1 on overflow) and of steps taken. `steps` gets each step's weights, and
    `stepped` its row. `sums`, of shape (n_outputs, n_rows), holds the scores without the intercept.

    Forgetting multiplies all weights by `decay` on every row. It is cheaper to enlarge the later steps instead.
    """
    scores, taken, discount = np.empty(len(sums)), 0, 1.0
    for row in range(len(right_outputs)):
        for output in range(len(sums)):
            scores[output] = discount * (sums[output, row] + intercept[output])
            if not abs(scores[output]) < np.inf:
                return -1, taken
        rise = _margin_step(scores, right_outputs[row], margins[row], steps[taken])
        squared_norm = abs(K[row, row] + offset)
        if rise > 0 and squared_norm > 0:
            size = min(_OVERSHOOT / squared_norm, C * margins[row] / rise) / discount
            for output in range(len(sums)):
                steps[taken, output] *= size
                step = steps[taken, output]
                if step != 0:
                    for later in range(np.uintp(row + 1), np.uintp(len(right_outputs))):
                        sums[output, later] += step * (K[row, later] + offset)
            stepped[taken], taken = row, taken + 1
            if taken == len(steps):
                return row + 1, taken
        discount *= decay
    return len(right_outputs), taken


@register_jitable
def _lagging_share(seen: int, row: int, walked: int, decay: float) -> float:
    """Return the share of a step at the block's `row` that the average still lacks after `walked` rows."""
    # When the model forgets, its average must catch up well within a half-life.
    return ((seen + row) / (seen + walked) * decay ** (2.0 * (walked - row))) ** _RECENCY


@compiled()
def _updated_weights(
    w: np.ndarray,
    lag: np.ndarray,
    steps: np.ndarray,
    stepped: np.ndarray,
    seen: int,
    walked: int,
    decay: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return `Support.w` and `Support.lag` after `walked` more rows, with a new column for each step."""
    outputs, count = w.shape
    new_w, new_lag = np.empty((outputs, count + len(steps))), np.empty((outputs, count + len(steps)))
    discount = decay ** float(walked)
    lagging = discount * _lagging_share(seen, 0, walked, decay)
    for output in range(outputs):
        for column in range(count):
            new_w[output, column] = discount * w[output, column]
            new_lag[output, column] = lagging * lag[output, column]
    for step in range(len(steps)):
        lagging = discount * _lagging_share(seen, stepped[step], walked, decay)
        for output in range(outputs):
            new_w[output, count + step] = discount * steps[step, output]
            new_lag[output, count + step] = lagging * steps[step, output]
    return new_w, new_lag


@dataclass
class BudgetLearner:
    """Replaces `support` as it learns. The result does not depend on how the rows are cut into calls."""

    kernel: Kernel
    support: Support
    budget: int
    C: float
    half_life: float | None
    steps_taken: int = 0

    def run(self, batch: Batch, order: np.ndarray | None, monitor: Monitor) -> bool:
        """Visit the rows in this `order`, or else in their own. Return False if the time ran out."""
        margins, count = batch.weights_or_ones, len(batch if order is None else order)
        for start in range(0, count, _STRIDE):
            if self.steps_taken and monitor.out_of_time():
                return False
            rows = slice(start, start + _STRIDE) if order is None else order[start : start + _STRIDE]
            self._visit(cast(batch.X[rows], np.float64), batch.y[rows], margins[rows], batch.numbers[rows])
            if monitor.update:
                monitor.report(start / count, f"{self.steps_taken:,} steps")
        return True

    def _visit(self, X: Matrix, labels: np.ndarray, margins: np.ndarray, numbers: np.ndarray) -> None:
        """Learn from these rows, block by block.

        `margins` are the rows' weights: a heavy row asks for a wider margin, since a larger step would overshoot.
        """
        right_outputs = labels - first_label(len(self.support.bias))
        start, size = 0, _MOST_BLOCK_ROWS
        while start < len(right_outputs):
            block, before = slice(start, start + size), self.steps_taken
            walked = self._visit_block(X[block], right_outputs[block], margins[block], numbers[block])
            start += walked
            # A block ends where the budget overflows, and scores beyond that are wasted.
            room = self.budget + 1 - len(self.support.numbers)
            steps_per_row = (self.steps_taken - before + 1) / walked
            size = min(_MOST_BLOCK_ROWS, 16 + int(1.25 * room / steps_per_row))

    def _visit_block(
        self, X: Matrix, right_outputs: np.ndarray, margins: np.ndarray, numbers: np.ndarray
    ) -> int:
        """Learn from these rows until the budget overflows, then project. Return the number of rows visited."""
        old, decay = self.support, 0.5 ** (1 / self.half_life) if self.half_life else 1.0
        X, rows = same_layout(X, old.rows)
        prepared, intercept = validated.prepare(self.kernel, X), old.intercept(old.w)
        K, sums = prepared.matrix(X), prepared.apply(rows, old.w.T)
        room = max(1, min(len(right_outputs), self.budget + 1 - len(old.numbers)))
        steps, stepped = np.empty((room, len(old.bias))), np.empty(room, np.intp)
        walked, taken = _learn_block(
            K, sums, intercept, right_outputs, margins, old.offset, self.C, decay, steps, stepped
        )
        if walked < 0:
            raise overflow_error()
        stepped = stepped[:taken]
        w, lag = _updated_weights(old.w, old.lag, steps[:taken], stepped, old.rows_seen, walked, decay)
        rows = stack([rows, X[stepped]]) if taken else rows
        numbers = np.concatenate([old.numbers, numbers[stepped]])
        bias = old.bias * decay**walked if self.half_life else old.bias
        self.support = Support(
            rows, numbers, w, lag, bias, old.offset, old.rows_seen + walked, old.inverse, old.inverse_age
        )
        self.steps_taken += taken
        if len(numbers) > self.budget:
            size = self.budget - int(_REMOVED_SHARE * self.budget)
            self.support = self.support.projected(self.kernel, size)
        return int(walked)
