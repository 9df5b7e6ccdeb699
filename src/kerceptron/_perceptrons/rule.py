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
and keeps the sums from which the average comes.

>>> learner = LinearLearner(X, labels, Rule(), Weights.zeros(outputs=1, width=2))
>>> for epoch in range(30):
...     mistakes = learner.visit(np.arange(len(X)))
>>> learner.weights.w[0].tolist() == w.tolist(), float(learner.weights.b[0]) == float(b)
(True, True)
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from scipy import sparse

from kerceptron._core.outputs import first_label
from kerceptron._perceptrons.learner import PerceptronLearner
from kerceptron._perceptrons.mistakes import Rule, judge, overflow_error
from kerceptron._perceptrons.prefetch import prefetch
from kerceptron._runtime.compile import compiled, read_only
from kerceptron._runtime.threads import for_each, free_threads
from kerceptron.kernels._engine.indexed import CsrArrays, csr_arrays
from kerceptron.kernels._engine.rows import stored_per_row

_ROWS_AHEAD = 8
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


def _rule_on(layout: str, dot: Any, add: Any, fetch: Any) -> Any:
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
        w, b, w_lag, b_lag = state
        scores, finite = np.empty(len(b)), True
        for position in range(len(order)):
            row = order[position]
            fetch(X, order[min(position + _ROWS_AHEAD, len(order) - 1)])
            for output in range(len(b)):
                scores[output] = dot(w, output, X, row) + b[output]
                finite &= abs(scores[output]) < np.inf
            if judge(scores, right_outputs[position], rule, signs, position):
                for output in range(len(b)):
                    y = signs[position, output] * sizes[position]
                    if y != 0:
                        add(w, output, y, X, row)  # w += y * x
                        b[output] += y * rule.bias_input
                        add(w_lag, output, y * (seen + position), X, row)
                        b_lag[output] += y * (seen + position) * rule.bias_input
        return finite

    return visit


_visit_dense = _rule_on("dense", _dense_dot, _dense_add, _dense_fetch)
_visit_sparse = _rule_on("sparse", _sparse_dot, _sparse_add, _sparse_fetch)


class LinearLearner(PerceptronLearner):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._visit = _visit_sparse if sparse.issparse(self.X) else _visit_dense
        self._rows = csr_arrays(self.X) if sparse.issparse(self.X) else read_only(self.X)
        self._row_cost = (stored_per_row(self.X) + 32) * len(self.weights.b)
        self.stride = int(np.clip(2e8 / self._row_cost, 1, 2**16))

    def visit(self, order: np.ndarray) -> np.ndarray:
        weights, outputs = self.weights, len(self.weights.b)
        right_outputs, sizes = self.labels[order] - first_label(outputs), self.step_sizes(order)
        # One-against-rest outputs learn independently, so threads can share them out.
        threads = 1 if self.rule.joint or len(order) * self._row_cost < 2e6 else min(free_threads(), outputs)
        bounds = [outputs * thread // threads for thread in range(threads + 1)]
        signs = [np.zeros((len(order), bounds[i + 1] - bounds[i]), np.int8) for i in range(threads)]

        def visit_share(thread: int) -> None:
            share = slice(bounds[thread], bounds[thread + 1])
            # The biases are copied so that no two threads write to one cache line.
            b, b_lag = weights.b[share].copy(), weights.b_lag[share].copy()
            state, right = (weights.w[share], b, weights.w_lag[share], b_lag), right_outputs - share.start
            if not self._visit(
                self._rows, order, right, sizes, self.rule, state, weights.rows_seen, signs[thread]
            ):
                raise overflow_error()
            weights.b[share], weights.b_lag[share] = b, b_lag

        for_each(visit_share, range(threads), threads)
        weights.rows_seen += len(order)
        return signs[0] if threads == 1 else np.hstack(signs)

    def scores(self, w: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.asarray(self.X @ w.T + b)

    def add_steps(self, w: np.ndarray, rows: np.ndarray, steps: np.ndarray) -> None:
        w += steps.T @ self.X[rows]
