"""Removing support vectors with the least harm, by projecting their weights onto the rest.

With M the inverse of the kernel matrix, removing vector i changes the model by `|w_i|² / M_ii`, squared,
in the kernel's own norm. Its weight moves to the others as `w -= w_i * M_i / M_ii`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, eigh, lapack

from kerceptron._compile import compiled

# Each diagonal value grows by this share, so that repeated rows leave the matrix invertible.
RIDGE = 1e-4


@dataclass(frozen=True)
class Inverse:
    """`held + growth.T @ growth`. `held` covers the first rows, and only its upper triangle counts."""

    held: np.ndarray
    growth: np.ndarray

    @classmethod
    def of(cls, K: np.ndarray) -> "Inverse":
        sizes = np.sqrt(np.abs(K.diagonal()))
        sizes[sizes == 0] = 1
        scale = np.outer(1 / sizes, 1 / sizes)
        K = K * scale
        factor, failed = lapack.dpotrf(K + RIDGE * np.eye(len(K)), lower=True)
        if failed:  # The kernel is not positive semi-definite here. Its negative directions count by size.
            values, vectors = eigh(K)
            inverse = (vectors / (np.abs(values) + RIDGE)) @ vectors.T
        else:
            inverse = lapack.dpotri(factor, lower=True)[0].T
        return cls(np.ascontiguousarray(inverse * scale), np.empty((0, len(K))))

    @classmethod
    def extended(cls, held: np.ndarray, lines: np.ndarray) -> "Inverse | None":
        """With more rows, whose `lines` of K end in their own block. None if `held` is no longer good for it."""
        across, own = lines[:, : len(held)], lines[:, len(held) :]
        ridges = RIDGE * np.abs(own.diagonal())
        solved = blas.dsymm(1.0, held.T, across.T, lower=True)
        factor, failed = lapack.dpotrf(own + np.diag(ridges) - across @ solved, lower=True)
        # In exact arithmetic no pivot falls below its ridge, so one that does shows that errors have grown.
        if failed or (factor.diagonal() ** 2 < 0.9 * ridges).any():
            return None
        root = lapack.dtrtri(factor, lower=True)[0]
        return cls(held, np.hstack([root @ solved.T, -root]))


@compiled(reorder_sums=True)
def _add_products(column: np.ndarray, lines: np.ndarray, used: int, i: int, sign: float) -> None:
    """`column += sign * lines[:used, i] @ lines[:used]`, four lines to each pass over the column."""
    for line in range(0, used - 3, 4):
        a, b, c, d = lines[line], lines[line + 1], lines[line + 2], lines[line + 3]
        ai, bi, ci, di = sign * a[i], sign * b[i], sign * c[i], sign * d[i]
        for k in range(len(column)):
            column[k] += ai * a[k] + bi * b[k] + ci * c[k] + di * d[k]
    for line in range(used - used % 4, used):
        share = sign * lines[line, i]
        for k in range(len(column)):
            column[k] += share * lines[line, k]


@compiled(reorder_sums=True)
def _remove(held: np.ndarray, growth: np.ndarray, weights: np.ndarray, removals: np.ndarray) -> np.ndarray:
    """Greedily, one vector for each line of `removals`. The inverse then lacks `removals.T @ removals`."""
    count = weights.shape[1]
    diagonal, harms, kept = np.zeros(count), np.zeros(count), np.ones(count, np.bool_)
    for k in range(len(held)):
        diagonal[k] = held[k, k]
    for line in range(len(growth)):
        for k in range(count):
            diagonal[k] += growth[line, k] * growth[line, k]
    for line in range(len(weights)):
        for k in range(count):
            harms[k] += weights[line, k] * weights[line, k]

    column = np.empty(count)
    for done in range(len(removals)):
        i, least = -1, np.inf
        for k in range(count):
            if kept[k] and (i < 0 or harms[k] < least * diagonal[k]):
                i, least = k, harms[k] / diagonal[k]
        kept[i] = False
        column[:] = 0
        if i < len(held):
            for k in range(len(held)):
                column[k] = held[min(i, k), max(i, k)]
        _add_products(column, growth, len(growth), i, 1.0)
        _add_products(column, removals, done, i, -1.0)
        root = 1 / np.sqrt(column[i]) if column[i] > 0 else 0.0
        for k in range(count):
            column[k] *= root
            diagonal[k] -= column[k] * column[k]
            removals[done, k], harms[k] = column[k], 0
        for line in range(len(weights)):
            moved = weights[line, i] * root
            for k in range(count):
                weight = weights[line, k] - moved * column[k]
                weights[line, k] = weight
                harms[k] += weight * weight
    return kept


@compiled()
def _upper_triangle_of(held: np.ndarray, kept: np.ndarray) -> np.ndarray:
    smaller, inside = np.zeros((len(kept), len(kept))), 0
    for row in kept:
        inside += row < len(held)
    for row in range(inside):
        source, target, columns = held[kept[row]], smaller[row, row:], kept[row:inside]
        for k in range(len(columns)):
            target[k] = source[np.uintp(columns[k])]
    return smaller


def project(inverse: Inverse, weights: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `size` vectors to keep, their new weights, and their `held` inverse. `weights` has a column for each."""
    weights, removals = np.array(weights, order="C"), np.zeros((weights.shape[1] - size, weights.shape[1]))
    kept = np.flatnonzero(_remove(inverse.held, inverse.growth, weights, removals))
    held = _upper_triangle_of(inverse.held, kept)
    for sign, lines in ((1.0, inverse.growth), (-1.0, removals)):
        if len(lines):
            held = blas.dsyrk(sign, lines.take(kept, axis=1).T, 1.0, held.T, lower=True, overwrite_c=True).T
    return kept, weights.take(kept, axis=1), held
