"""The kernel perceptron: `w` has a weight for each row, and a mistake on row i does `w[i] += y`.

The rule is sequential, but its arithmetic need not be. A block of rows is scored at once; then each
mistake adds its row of the block's own matrix to the later scores.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kerceptron._core.labels import first_label
from kerceptron._perceptrons.learner import PerceptronLearner, Rule, judge, overflow_error
from kerceptron._runtime.compile import compiled
from kerceptron.kernels import Kernel
from kerceptron.kernels import _validated as validated

_BLOCK_ROWS = 512


@compiled()
def _learn_block(
    K: np.ndarray,
    sums: np.ndarray,
    block: np.ndarray,
    right_outputs: np.ndarray,
    sizes: np.ndarray,
    rule: Rule,
    state: Any,
    seen: int,
    signs: np.ndarray,
) -> bool:
    """Apply the rule to each row of the block in turn, and return whether all the scores were finite.

    `sums`, of shape (n_outputs, n_rows), holds the scores without the bias. `signs` gets each update's y.
    """
    w, b, w_lag, b_lag = state
    scores, finite = np.empty(len(b)), True
    for position, row in enumerate(block):
        for output in range(len(b)):
            scores[output] = sums[output, position] + b[output]
            finite &= abs(scores[output]) < np.inf
        if judge(scores, right_outputs[position], rule, signs, position):
            for output in range(len(b)):
                y = signs[position, output] * sizes[position]
                if y != 0:
                    w[output, row] += y
                    b[output] += y * rule.bias_input
                    w_lag[output, row] += y * (seen + position)
                    b_lag[output] += y * (seen + position) * rule.bias_input
                    for later in range(np.uintp(position + 1), np.uintp(len(block))):
                        sums[output, later] += y * K[position, later]
    return finite


@dataclass(eq=False, kw_only=True)
class DualLearner(PerceptronLearner):
    """`weights.w` has a column for each row of X. `earlier` is what rows outside X add to each score."""

    kernel: Kernel
    earlier: np.ndarray | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.stride, weights, earlier = _BLOCK_ROWS, self.weights, self.earlier
        # `_kept_sums` are the kernel sums under `_kept_w`. Only the rows that differ from it cost time.
        self._kept_sums = np.zeros(weights.w.T.shape) if earlier is None else earlier
        self._kept_w = np.zeros(weights.w.shape)
        self._changed = np.asarray(weights.w.any(axis=0))
        self._recent_mistakes = 0

    def visit(self, order: np.ndarray) -> np.ndarray:
        signs = np.zeros((len(order), len(self.weights.b)), np.int8)
        for start in range(0, len(order), _BLOCK_ROWS):
            self._visit_block(order[start : start + _BLOCK_ROWS], signs[start : start + _BLOCK_ROWS])
        return signs

    def _visit_block(self, block: np.ndarray, signs: np.ndarray) -> None:
        weights, X = self.weights, self.X[block]
        rows, sums = validated.prepare(self.kernel, X), np.ascontiguousarray(self._kept_sums[block].T)
        if len(changed := np.flatnonzero(self._changed)):
            sums += rows.apply(self.X[changed], (weights.w[:, changed] - self._kept_w[:, changed]).T)
        right_outputs = self.labels[block] - first_label(len(sums))
        state = weights.w, weights.b, weights.w_lag, weights.b_lag
        K, sizes = rows.matrix(X), self.step_sizes(block)
        if not _learn_block(K, sums, block, right_outputs, sizes, self.rule, state, weights.rows_seen, signs):
            raise overflow_error()
        weights.rows_seen += len(block)
        missed = block[signs.any(axis=1)]
        self._changed[missed] = True
        self._recent_mistakes += len(missed)

    def start_epoch(self) -> None:
        """Bring the kept sums up to date, once that costs less than carrying the changes along."""
        if len(self.labels) > _BLOCK_ROWS and np.count_nonzero(self._changed) > 1.5 * self._recent_mistakes:
            self._kept_sums, self._kept_w = self._sums(self.weights.w), self.weights.w.copy()
            self._changed[:] = False
        self._recent_mistakes = 0

    def _sums(self, w: np.ndarray) -> np.ndarray:
        """Return every row's scores without the bias, under the weights `w`."""
        changed = np.flatnonzero((w != self._kept_w).any(axis=0))
        if len(changed) == 0:
            return self._kept_sums
        changes = (w - self._kept_w)[:, changed].T
        return self._kept_sums + validated.apply(self.kernel, self.X, self.X[changed], changes)

    def scores(self, w: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self._sums(w) + b

    def add_steps(self, w: np.ndarray, rows: np.ndarray, steps: np.ndarray) -> None:
        w[:, rows] += steps.T
