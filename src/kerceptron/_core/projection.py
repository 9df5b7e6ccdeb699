"""Removing support vectors with the least harm, by projecting their weights onto the rest.

With M the inverse of the kernel matrix, removing vector i changes the model by `|w_i|² / M_ii`, squared,
in the kernel's own norm. Its weight moves to the others as `w -= w_i * M_i / M_ii`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, eigh, lapack

from kerceptron._runtime.compile import compiled

# Each diagonal value grows by this share, so that repeated rows leave the matrix invertible.
RIDGE = 1e-4


@dataclass(frozen=True)
class Inverse:
    """The inverse of a kernel matrix, as `base + growth.T @ growth`.

    `base` is the inverse for the first vectors alone, of which only the upper triangle counts.
    """

    base: np.ndarray
    growth: np.ndarray

    @classmethod
    def of(cls, K: np.ndarray) -> "Inverse":
        """Return the inverse of K plus its ridge."""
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
    def extended(cls, base: np.ndarray, new_rows: np.ndarray) -> "Inverse | None":
        """Return the inverse with more vectors, or None if rounding errors have built up in `base`.

        `new_rows` are the new vectors' rows of the kernel matrix: against the old vectors, then among themselves.
        """
        against_old, among_new = new_rows[:, : len(base)], new_rows[:, len(base) :]
        ridges = RIDGE * np.abs(among_new.diagonal())
        solved = blas.dsymm(1.0, base.T, against_old.T, lower=True)
        factor, failed = lapack.dpotrf(among_new + np.diag(ridges) - against_old @ solved, lower=True)
        # In exact arithmetic no pivot falls below its ridge, so one that does shows that errors have grown.
        if failed or (factor.diagonal() ** 2 < 0.9 * ridges).any():
            return None
        root = lapack.dtrtri(factor, lower=True)[0]
        return cls(base, np.hstack([root @ solved.T, -root]))


@compiled(reorder_sums=True)
def _add_products(column: np.ndarray, factors: np.ndarray, used: int, i: int, sign: float) -> None:
    """Do `column += sign * factors[:used, i] @ factors[:used]`, with four rows to each pass over the column."""
    for row in range(0, used - 3, 4):
        a, b, c, d = factors[row], factors[row + 1], factors[row + 2], factors[row + 3]
        ai, bi, ci, di = sign * a[i], sign * b[i], sign * c[i], sign * d[i]
        for k in range(len(column)):
            column[k] += ai * a[k] + bi * b[k] + ci * c[k] + di * d[k]
    for row in range(used - used % 4, used):
        share = sign * factors[row, i]
        for k in range(len(column)):
            column[k] += share * factors[row, k]


@compiled(reorder_sums=True)
def _remove(base: np.ndarray, growth: np.ndarray, weights: np.ndarray, removals: np.ndarray) -> np.ndarray:
    """Remove the least harmful vector `len(removals)` times, and return a mask of those kept.

    `weights` is projected in place. `removals` is filled so that the new inverse is the old one less
    `removals.T @ removals`.
    """
    count = weights.shape[1]
    diagonal, squared_weights, kept = np.zeros(count), np.zeros(count), np.ones(count, np.bool_)
    for k in range(len(base)):
        diagonal[k] = base[k, k]
    for row in range(len(growth)):
        for k in range(count):
            diagonal[k] += growth[row, k] * growth[row, k]
    for row in range(len(weights)):
        for k in range(count):
            squared_weights[k] += weights[row, k] * weights[row, k]

    column = np.empty(count)
    for done in range(len(removals)):
        i, least = -1, np.inf
        for k in range(count):
            if kept[k] and (i < 0 or squared_weights[k] < least * diagonal[k]):
                i, least = k, squared_weights[k] / diagonal[k]
        kept[i] = False
        column[:] = 0
        if i < len(base):
            for k in range(len(base)):
                column[k] = base[min(i, k), max(i, k)]
        _add_products(column, growth, len(growth), i, 1.0)
        _add_products(column, removals, done, i, -1.0)
        root = 1 / np.sqrt(column[i]) if column[i] > 0 else 0.0
        for k in range(count):
            column[k] *= root
            diagonal[k] -= column[k] * column[k]
            removals[done, k], squared_weights[k] = column[k], 0
        for row in range(len(weights)):
            moved = weights[row, i] * root
            for k in range(count):
                weight = weights[row, k] - moved * column[k]
                weights[row, k] = weight
                squared_weights[k] += weight * weight
    return kept


@compiled()
def _upper_triangle_of(base: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Return the upper triangle of `base[kept, kept]`, with zeros for vectors beyond `base`."""
    smaller, inside = np.zeros((len(kept), len(kept))), 0
    for row in kept:
        inside += row < len(base)
    for row in range(inside):
        source, target, columns = base[kept[row]], smaller[row, row:], kept[row:inside]
        for k in range(len(columns)):
            target[k] = source[np.uintp(columns[k])]
    return smaller


def project(inverse: Inverse, weights: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the positions of the `size` vectors to keep, their new weights, and their inverse kernel matrix.

    `weights` has a column for each vector.
    """
    weights, removals = np.array(weights, order="C"), np.zeros((weights.shape[1] - size, weights.shape[1]))
    kept = np.flatnonzero(_remove(inverse.base, inverse.growth, weights, removals))
    base = _upper_triangle_of(inverse.base, kept)
    for sign, factors in ((1.0, inverse.growth), (-1.0, removals)):
        if len(factors):
            base = blas.dsyrk(sign, factors.take(kept, axis=1).T, 1.0, base.T, lower=True, overwrite_c=True).T
    return kept, weights.take(kept, axis=1), base
