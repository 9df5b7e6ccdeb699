"""The learned kernel along walks between rows, at three multiplications for each kernel value.

With `h` the sum of one part for each column, the kernel is a product of a factor for each column:

    exp(-|g - G|₁ - |h - H|²) = exp(-|h|²) exp(-|H|²) ∏ⱼ exp(2 hⱼ·H - |gⱼ - Gⱼ|₁)

So a step divides out the background row's factor and multiplies in the explained row's.
"""

import numpy as np

from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._explain.shapley import Steps
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.model.pairs import pair_scores
from kerceptron._runtime.compile import compiled
from kerceptron._runtime.config import current_device
from kerceptron.kernels._engine import formulas

_MOST_BYTES = 2**29
# Beyond these exponents, float32 could lose a kernel value or overflow in a step.
_FARTHEST, _LARGEST_FACTOR = 80.0, 25.0
# This many vectors' factors stay in the CPU's cache.
_BLOCK = 2048


class Walks:
    """Holds the background rows' factors. Rows are those of `LearnedSubject`'s matrix."""

    def __init__(self, function: LearnedFunction, background: np.ndarray) -> None:
        lift, ridge = function.lift, function.kernel_term
        self._splits = [2 * lift.width, background.shape[1] - len(function.paired)]
        background, effects, self._paired = np.split(background, self._splits, axis=1)
        self._effects = effects.reshape(len(background), len(lift.kinds), -1)
        self._function, self._width, self._real = function, lift.width, np.dtype(ridge.precision)
        self._members = (lift.sources == np.arange(len(lift.kinds))[:, None]).astype(self._real)
        self._mixing = np.eye(lift.width) + (lift.mixing if lift.mixing.size else 0)
        # Measured from the middle of the rows, the dot products stay small.
        self._centre = background[:, lift.width :].mean(axis=0)
        G, H = np.split(ridge.vectors.T, 2)
        H = H - (self._centre @ self._mixing)[:, None]
        self._G, self._H, self._dual = (np.ascontiguousarray(part, self._real) for part in (G, H, ridge.dual))
        norms = (H**2).sum(axis=0)
        self._radius = np.sqrt(norms.max())
        self._l1_span = np.maximum.reduceat(lift.heights[0], lift.firsts[:-1]).sum()
        self._l1_span += self._G[lift.width - lift.kernel.categories :].max(axis=1, initial=0).sum()
        self._parts = np.array([self._column_parts(row) for row in background])
        exponents = np.array(list(map(self._exponents, background, self._parts)))
        self._largest = max(exponents.max(), -exponents.min())
        lengths = (self._parts.sum(axis=1) ** 2).sum(axis=1, keepdims=True)
        self._starts = np.exp(exponents.sum(axis=1, dtype=np.float64) - lengths - norms).astype(self._real)
        self._inverses = np.exp(-exponents.clip(min=-_LARGEST_FACTOR, out=exponents))

    @staticmethod
    def suits(function: LearnedFunction, rows: int) -> bool:
        """Return whether every row meets the same vectors, on the CPU, and their factors fit in memory."""
        term = function.kernel_term
        size = 16 * rows * len(function.lift.kinds) * len(term.support)
        return type(term) is KernelExpansion and 0 < size <= _MOST_BYTES and current_device() == "cpu"

    def _column_parts(self, row: np.ndarray) -> np.ndarray:
        """Return each column's part hⱼ of the row's h, in shape (n_columns, width)."""
        return np.asarray(self._members * (row[self._width :] - self._centre) @ self._mixing)

    def _exponents(self, row: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """Return the logarithm of each column's factor against each vector, in shape (n_columns, n_vectors)."""
        g = row[: self._width, None].astype(self._real)
        levels = slice(self._width - self._function.lift.kernel.categories, None)
        distances = np.abs(self._G - g)
        distances[levels] = formulas.mismatch(np, self._G[levels], g[levels])
        return np.asarray((2 * parts).astype(self._real) @ self._H - self._members @ distances)

    def scores(self, row: np.ndarray, steps: Steps) -> np.ndarray | None:
        """Return the function after each step, or None where the product could leave the range of floats."""
        partners, columns, firsts = steps
        row, effects, paired = np.split(row, self._splits)
        parts = self._column_parts(row)
        exponents = self._exponents(row, parts)
        before, after = _squared_lengths(self._parts, parts, steps)
        farthest = self._l1_span + (np.sqrt(max(before.max(), after.max())) + self._radius) ** 2
        if farthest > _FARTHEST or max(self._largest, np.abs(exponents).max()) > _LARGEST_FACTOR:
            return None
        scales, order = np.exp(before - after).astype(self._real), np.argsort(partners, kind="stable")
        sums = _walk(self._starts, self._inverses, np.exp(exponents), self._dual, scales, steps, order)
        changes = effects.reshape(self._effects.shape[1:])[columns] - self._effects[partners, columns]
        sums += self._effects.sum(axis=1)[partners] + _totals_so_far(changes, firsts)
        function = self._function
        is_taken = _totals_so_far(columns[:, None] == function.lift.columns[function.paired], firsts) > 0
        blends = np.where(is_taken, paired, self._paired[partners])
        sums += pair_scores(function.pairs, dict(zip(function.paired, blends.T, strict=True)))
        return function.link(sums + function.intercept)


def _totals_so_far(changes: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """Return the sum of the changes up to each step, within its own walk."""
    totals = changes.cumsum(axis=0)
    return np.asarray(totals - (totals - changes)[np.flatnonzero(firsts)[firsts.cumsum() - 1]])


@compiled()
def _squared_lengths(background: np.ndarray, parts: np.ndarray, steps: Steps) -> np.ndarray:
    """Return |h|² before and after each step, from the `parts` of the explained row and of the background's."""
    partners, columns, firsts = steps
    lengths, h = np.zeros((2, len(partners))), np.zeros(parts.shape[1])
    for step in range(len(partners)):
        theirs = background[partners[step]]
        for k in range(len(h)):
            if firsts[step]:
                h[k] = 0
                for column in range(len(theirs)):
                    h[k] += theirs[column, k]
            lengths[0, step] += h[k] ** 2
            h[k] += parts[columns[step], k] - theirs[columns[step], k]
            lengths[1, step] += h[k] ** 2
    return lengths


@compiled(reorder_sums=True)
def _walk(
    starts: np.ndarray,
    inverses: np.ndarray,
    factors: np.ndarray,
    dual: np.ndarray,
    scales: np.ndarray,
    steps: Steps,
    order: np.ndarray,
) -> np.ndarray:
    """Return `dual @ kernel` after each step. `order` keeps together the walks that share a background row."""
    partners, columns, firsts = steps
    sums, values = np.zeros((len(partners), len(dual))), np.empty(_BLOCK, dual.dtype)
    for first in range(0, dual.shape[1], _BLOCK):
        last = min(first + _BLOCK, dual.shape[1])
        for step in order:
            if firsts[step]:
                start = starts[partners[step], first:last]
                for i in range(len(start)):
                    values[i] = start[i]
            out = inverses[partners[step], columns[step], first:last]
            into = factors[columns[step], first:last]
            weights, scale, total = dual[0, first:last], scales[step], dual.dtype.type(0)
            for i in range(len(out)):
                values[i] = value = values[i] * out[i] * into[i] * scale
                total += weights[i] * value
            sums[step, 0] += total
            for output in range(1, len(dual)):
                weights, total = dual[output, first:last], dual.dtype.type(0)
                for i in range(len(weights)):
                    total += weights[i] * values[i]
                sums[step, output] += total
    return sums
