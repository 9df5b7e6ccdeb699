"""Passive-aggressive learning on a bounded number of support vectors."""

from dataclasses import dataclass

import numpy as np

from kerceptron._compile import compiled
from kerceptron._engine import Matrix
from kerceptron._solvers.mistakes import first_label, overflow_error
from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.support import Support
from kerceptron.kernels import Kernel
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._inputs import cast, same_layout, stack

# These were chosen on rows held out from the training parts of letter and ijcnn1.
_OVERSHOOT = 1.3  # A step goes this far past the margin, as projection will wear it down.
_RECENCY = 4  # After T rows, the step at row t counts 1 - (t / T) ** 4 in the average.
_REMOVED_SHARE = 0.1  # Of the budget, at a time.

_MOST_BLOCK_ROWS = 256
# Rows between looks at the clock.
_STRIDE = 1024


@compiled()
def _step(scores: np.ndarray, right: int, margin: float, steps: np.ndarray) -> float:
    """The least change of scores that gives the right class its margin. Returns that class's rise."""
    if len(scores) == 1:
        y = 1 if right == 0 else -1
        steps[0] = y * max(0.0, margin - y * scores[0])
        return abs(steps[0])
    # The right class rises by as much as its rivals fall in all. Each round drops rivals that need not fall.
    rise, rivals = 0.0, len(scores)
    while True:
        total, count = 0.0, 0
        for output in range(len(scores)):
            loss = margin - scores[right] + scores[output]
            if output != right and loss > rise:
                total, count = total + loss, count + 1
        if count == 0 or count >= rivals:
            break
        rise, rivals = total / (count + 1), count
    for output in range(len(scores)):
        steps[output] = rise if output == right else -max(0.0, margin - scores[right] + scores[output] - rise)
    return rise


@compiled()
def _all_have_their_margin(
    sums: np.ndarray, intercept: np.ndarray, rights: np.ndarray, margins: np.ndarray, decay: float
) -> bool:
    scores, steps, faded = np.empty(len(sums)), np.empty(len(sums)), 1.0
    for row in range(len(rights)):
        for output in range(len(sums)):
            scores[output] = faded * (sums[output, row] + intercept[output])
        if _step(scores, rights[row], margins[row], steps) > 0:
            return False
        faded *= decay
    return True


@compiled()
def _walk(
    K: np.ndarray,
    sums: np.ndarray,
    intercept: np.ndarray,
    rights: np.ndarray,
    margins: np.ndarray,
    offset: float,
    C: float,
    decay: float,
    steps: np.ndarray,
    stepped: np.ndarray,
) -> tuple[int, int]:
    """Until the block ends or `steps` is full. Returns the rows walked (-1 on overflow) and the steps taken.

    Forgetting shrinks all weights on every row. It is cheaper to grow the later steps instead.
    """
    scores, taken, faded = np.empty(len(sums)), 0, 1.0
    for row in range(len(rights)):
        for output in range(len(sums)):
            scores[output] = faded * (sums[output, row] + intercept[output])
            if not abs(scores[output]) < np.inf:
                return -1, taken
        rise, own = _step(scores, rights[row], margins[row], steps[taken]), abs(K[row, row] + offset)
        if rise > 0 and own > 0:
            size = min(_OVERSHOOT / own, C * margins[row] / rise) / faded
            for output in range(len(sums)):
                steps[taken, output] *= size
                step = steps[taken, output]
                if step != 0:
                    for later in range(np.uintp(row + 1), np.uintp(len(rights))):
                        sums[output, later] += step * (K[row, later] + offset)
            stepped[taken], taken = row, taken + 1
            if taken == len(steps):
                return row + 1, taken
        faded *= decay
    return len(rights), taken


@compiled()
def _advance(
    w: np.ndarray,
    lag: np.ndarray,
    steps: np.ndarray,
    stepped: np.ndarray,
    seen: int,
    walked: int,
    decay: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and their lag, `walked` rows later and with a column for each step."""
    outputs, count = w.shape
    new_w, new_lag = np.empty((outputs, count + len(steps))), np.empty((outputs, count + len(steps)))
    faded = decay ** float(walked)
    for column in range(-1, len(steps)):
        # When the model forgets, its average must catch up well within a half-life.
        row = 0 if column < 0 else stepped[column]
        lagging = faded * ((seen + row) / (seen + walked) * decay ** (2.0 * (walked - row))) ** _RECENCY
        for output in range(outputs):
            if column < 0:
                for old in range(count):
                    new_w[output, old], new_lag[output, old] = (
                        faded * w[output, old],
                        lagging * lag[output, old],
                    )
            else:
                new_w[output, count + column] = faded * steps[column, output]
                new_lag[output, count + column] = lagging * steps[column, output]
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

    def run(
        self,
        X: Matrix,
        labels: np.ndarray,
        weights: np.ndarray | None,
        numbers: np.ndarray,
        order: np.ndarray | None,
        monitor: Monitor,
    ) -> bool:
        """Visit the rows in this `order`, or else in their own. Return False if the time ran out."""
        margins = np.ones(len(labels)) if weights is None else weights
        count = len(labels if order is None else order)
        for start in range(0, count, _STRIDE):
            if self.steps_taken and monitor.out_of_time():
                return False
            rows = slice(start, start + _STRIDE) if order is None else order[start : start + _STRIDE]
            self._visit(cast(X[rows], np.float64), labels[rows], margins[rows], numbers[rows])
            if monitor.update:
                monitor.report(start / count, f"{self.steps_taken:,} steps")
        return True

    def _visit(self, X: Matrix, labels: np.ndarray, margins: np.ndarray, numbers: np.ndarray) -> None:
        """A row's weight is the margin that it asks for. A larger step would only overshoot."""
        rights = labels - first_label(len(self.support.bias))
        if len(rights) == 1:
            self._visit_block(X, rights, margins, numbers)
            return
        start, size = 0, _MOST_BLOCK_ROWS
        while start < len(rights):
            block, before = slice(start, start + size), self.steps_taken
            walked = self._visit_block(X[block], rights[block], margins[block], numbers[block])
            start += walked
            # A block ends where the budget overflows, and scores beyond that are wasted.
            room, rate = self.budget + 1 - len(self.support.numbers), (self.steps_taken - before + 1) / walked
            size = min(_MOST_BLOCK_ROWS, 16 + int(1.25 * room / rate))

    def _visit_block(self, X: Matrix, rights: np.ndarray, margins: np.ndarray, numbers: np.ndarray) -> int:
        old, decay = self.support, 0.5 ** (1 / self.half_life) if self.half_life else 1.0
        X, rows = same_layout(X, old.rows)
        prepared, intercept = validated.prepare(self.kernel, X), old.intercept(old.w)
        sums = prepared.apply(rows, old.w.T)
        room = max(1, min(len(rights), self.budget + 1 - len(old.numbers)))
        steps, stepped = np.empty((room, len(old.bias))), np.empty(room, np.intp)
        walked, taken = len(rights), 0
        if not _all_have_their_margin(sums, intercept, rights, margins, decay):
            K = prepared.matrix(X)
            walked, taken = _walk(
                K, sums, intercept, rights, margins, old.offset, self.C, decay, steps, stepped
            )
        if walked < 0:
            raise overflow_error()
        stepped = stepped[:taken]
        w, lag = _advance(old.w, old.lag, steps[:taken], stepped, old.rows_seen, walked, decay)
        rows, numbers = (
            (stack([rows, X[stepped]]), np.concatenate([old.numbers, numbers[stepped]]))
            if taken
            else (rows, old.numbers)
        )
        bias = old.bias * decay**walked if self.half_life else old.bias
        self.support = Support(
            rows, numbers, w, lag, bias, old.offset, old.rows_seen + walked, old.inverse, old.inverse_age
        )
        self.steps_taken += taken
        if len(numbers) > self.budget:
            self.support = self.support.projected(
                self.kernel, self.budget - int(_REMOVED_SHARE * self.budget)
            )
        return int(walked)
