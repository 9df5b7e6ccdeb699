"""The perceptron rule. This loop is all of it:

>>> X, labels = np.array([[2.0, 1], [1, 3], [3, 3], [4, 1], [0, 1]]), np.array([0, 1, 1, 1, 0])
>>> w, b = np.zeros(2), 0.0
>>> for epoch in range(30):
...     for x, y in zip(X, 2 * labels - 1):  # y is -1 or +1
...         if y * (w @ x + b) <= 0:  # a mistake
...             w += y * x
...             b += y
>>> w.tolist(), float(b)
([2.0, 5.0], -11.0)

The rest of this file is the same loop, compiled. It also takes sparse rows, several classes and weights,
shrinks `w` by a penalty, and keeps the sums from which the average comes.

>>> from kerceptron._perceptrons.learner import Weights
>>> learner = LinearLearner(X, labels, Rule(), Weights.zeros(outputs=1, width=2))
>>> for epoch in range(30):
...     mistakes = learner.visit(np.arange(len(X)))
>>> learner.weights.w[0].tolist() == w.tolist(), float(learner.weights.b[0]) == float(b)
(True, True)
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from kerceptron._core.labels import first_label
from kerceptron._perceptrons.learner import PerceptronLearner, Rule, judge, overflow_error
from kerceptron._perceptrons.prefetch import prefetch
from kerceptron._runtime.compile import compiled, read_only
from kerceptron._runtime.threads import for_each, free_threads
from kerceptron.kernels._engine.indexed import CsrArrays, csr_arrays
from kerceptron.kernels._engine.rows import stored_per_row

_ROWS_AHEAD = 8
# A visit ends before the L2 penalty has scaled the weights by less, since the lags would lose their digits.
_LEAST_SCALE = 1e-6
_inlined = register_jitable(inline="always")


@_inlined
def _dense_dot(w: np.ndarray, output: int, X: np.ndarray, row: int) -> float:
    z = 0.0
    for feature in range(X.shape[1]):
        z += w[output, feature] * X[row, feature]
    return z


@_inlined
def _dense_add(w: np.ndarray, output: int, y: float, X: np.ndarray, row: int) -> None:
    for feature in range(X.shape[1]):
        w[output, feature] += y * X[row, feature]


@_inlined
def _dense_fetch(X: np.ndarray, row: int) -> None:
    for feature in range(0, min(X.shape[1], 64) + 7, 8):
        prefetch(X, row * X.shape[1] + feature)


@register_jitable
def _dense_features(X: np.ndarray, row: int) -> range:
    return range(X.shape[1])


@register_jitable
def _sparse_features(X: CsrArrays, row: int) -> np.ndarray:
    return X[1][X[0][row] : X[0][row + 1]]


@_inlined
def _sparse_dot(w: np.ndarray, output: int, X: CsrArrays, row: int) -> float:
    z = 0.0
    for entry in range(X[0][row], X[0][row + 1]):
        z += w[output, X[1][entry]] * X[2][entry]
    return z


@_inlined
def _sparse_add(w: np.ndarray, output: int, y: float, X: CsrArrays, row: int) -> None:
    for entry in range(X[0][row], X[0][row + 1]):
        w[output, X[1][entry]] += y * X[2][entry]


@_inlined
def _sparse_fetch(X: CsrArrays, row: int) -> None:
    prefetch(X[1], X[0][row])
    prefetch(X[2], X[0][row])


def _rule_on(layout: str, dot: Any, add: Any, fetch: Any, features: Any) -> Any:
    @compiled(variant=layout, reorder_sums=True)
    def visit(
        X: Any,
        order: np.ndarray,
        right_outputs: np.ndarray,
        sizes: np.ndarray,
        rule: Rule,
        state: Any,
        seen: int,
        signs: np.ndarray,
    ) -> bool:
        w, b, w_lag, b_lag, losses, l1_paid, l1_owed = state
        # The weights are `scale * w`, so that shrinking them all costs one multiplication. The lags then count
        # each row by its scale, which `elapsed` sums.
        scores, finite, scale, elapsed = np.empty(len(b)), True, 1.0, float(seen)
        for position in range(len(order)):
            row = order[position]
            fetch(X, order[min(position + _ROWS_AHEAD, len(order) - 1)])
            for output in range(len(b)):
                scores[output] = scale * dot(w, output, X, row) + b[output]
                finite &= abs(scores[output]) < np.inf
            scale *= 1 - rule.l2
            if judge(scores, right_outputs[position], rule, signs, position):
                for output in range(len(b)):
                    y = signs[position, output] * sizes[position]
                    if y != 0:
                        step = y / scale if rule.l2 else y
                        add(w, output, step, X, row)  # w += y * x
                        b[output] += y * rule.bias_input
                        add(w_lag, output, step * elapsed, X, row)
                        b_lag[output] += y * (seen + position) * rule.bias_input
                        losses[output] += rule.margin - signs[position, output] * scores[output]
            if rule.l1:
                # A weight pays what it still owes when a row has its feature, but never crosses 0 (Tsuruoka, 2009).
                l1_owed += rule.l1
                for output in range(len(b)):
                    for feature in features(X, row):
                        weight = w[output, feature]
                        sign = np.sign(weight)
                        change = -sign * min(abs(weight), (l1_owed + sign * l1_paid[output, feature]) / scale)
                        w[output, feature] += change
                        w_lag[output, feature] += change * elapsed
                        l1_paid[output, feature] += change * scale
            elapsed += scale
        if rule.l2:
            for place in np.ndindex(w.shape):
                w_lag[place] += w[place] * (scale * (seen + len(order)) - elapsed)
                w[place] *= scale
        return finite

    return visit


_visit_dense = _rule_on("dense", _dense_dot, _dense_add, _dense_fetch, _dense_features)
_visit_sparse = _rule_on("sparse", _sparse_dot, _sparse_add, _sparse_fetch, _sparse_features)


class LinearLearner(PerceptronLearner):
    _rows: np.ndarray | CsrArrays

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.X, np.ndarray):
            self._visit, self._rows = _visit_dense, read_only(self.X)
        else:
            self._visit, self._rows = _visit_sparse, csr_arrays(self.X)
        self._row_cost = (stored_per_row(self.X) + 32) * len(self.weights.b)
        rows_to_least_scale = np.log(_LEAST_SCALE) / np.log1p(-self.rule.l2) if self.rule.l2 else np.inf
        self.stride = max(1, int(min(2e8 / self._row_cost, 2**16, rows_to_least_scale)))
        self._losses, self._l1_owed = np.zeros(len(self.weights.b)), 0.0
        self._l1_paid = np.zeros(self.weights.w.shape if self.rule.l1 else (len(self.weights.b), 0))

    def start_epoch(self) -> None:
        self._losses[:] = 0

    def mean_loss(self) -> float:
        """Return by how much a score fell short of the margin in this epoch, as a mean over rows and outputs."""
        return float(self._losses.mean() / len(self.labels))

    def visit(self, order: np.ndarray) -> np.ndarray:
        weights, outputs = self.weights, len(self.weights.b)
        right_outputs, sizes = self.labels[order] - first_label(outputs), self.step_sizes(order)
        # One-against-rest outputs learn independently, so threads can share them out.
        threads = 1 if self.rule.joint or len(order) * self._row_cost < 2e6 else min(free_threads(), outputs)
        shares = [slice(outputs * i // threads, outputs * (i + 1) // threads) for i in range(threads)]

        def visit_share(share: slice) -> np.ndarray:
            w, w_lag, l1_paid = weights.w[share], weights.w_lag[share], self._l1_paid[share]
            # These are copied so that no two threads write to one cache line.
            b, b_lag = weights.b[share].copy(), weights.b_lag[share].copy()
            losses = self._losses[share].copy()
            state = w, b, w_lag, b_lag, losses, l1_paid, self._l1_owed
            right, signs = right_outputs - share.start, np.zeros((len(order), len(b)), np.int8)
            if not self._visit(self._rows, order, right, sizes, self.rule, state, weights.rows_seen, signs):
                raise overflow_error()
            weights.b[share], weights.b_lag[share], self._losses[share] = b, b_lag, losses
            return signs

        signs = for_each(visit_share, shares, threads)
        weights.rows_seen += len(order)
        self._l1_owed += self.rule.l1 * len(order)
        return signs[0] if threads == 1 else np.hstack(signs)

    def scores(self, w: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.asarray(self.X @ w.T + b)

    def add_steps(self, w: np.ndarray, rows: np.ndarray, steps: np.ndarray) -> None:
        w += steps.T @ self.X[rows]
