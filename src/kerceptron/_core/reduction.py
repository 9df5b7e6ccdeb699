"""A few support vectors, with new weights, that give nearly the scores of many."""

from dataclasses import replace

import numpy as np
from scipy.linalg import lstsq

from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._core.projection import RIDGE
from kerceptron._runtime.threads import serial_blas
from kerceptron.kernels import Kernel
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._inputs import cast

_CHUNK_ROWS = 2048
# Of more vectors than this, an even sample stands for all.
MOST_VECTORS = 60_000


def reduce_expansion(expansion: KernelExpansion, size: int) -> KernelExpansion:
    """Return an expansion on `size` of the vectors, whose scores on all of them are nearly the same."""
    pool = np.arange(0, len(expansion.support), max(1, len(expansion.support) // max(MOST_VECTORS, size)))
    kernel, vectors = expansion.kernel, cast(expansion.vectors[pool], np.float64)
    exact = replace(expansion, precision="float64")
    scores = exact.map_scores(vectors, np.asarray)
    with serial_blas():
        kept = _choose_vectors(kernel, vectors, scores - expansion.intercept, size)
    dual, intercept = _refit(kernel, vectors, scores, kept)
    # Refitted weights can be larger than the old ones, and rounding grows with them.
    rounding = validated.float32_error(kernel, vectors) * np.linalg.norm(dual, axis=1).max()
    return (expansion if rounding < 1e-3 * scores.std() else exact).reduced(pool[kept], dual, intercept)


def _choose_vectors(kernel: Kernel, vectors: Matrix, sums: np.ndarray, size: int) -> np.ndarray:
    """Return the positions of `size` vectors, chosen greedily to explain the most of the model's scores.

    This is a pivoted Cholesky factorisation. `sums` holds each vector's scores without the intercept, and
    leads the pivots. Time and memory grow only in proportion to the number of vectors.
    """
    prepared, unexplained = validated.prepare(kernel, vectors), np.array(sums.T, order="C")
    residual_diagonal = validated.diagonal(kernel, vectors).copy()
    ridges = RIDGE * np.abs(residual_diagonal) + np.finfo(np.float64).tiny ** 0.25
    factor, chosen = np.zeros((size, len(residual_diagonal))), np.zeros(len(residual_diagonal), bool)
    for step in range(size):
        # Only a kernel that is not positive semi-definite can make that diagonal negative.
        gains = np.einsum("ij,ij->j", unexplained, unexplained) / (np.abs(residual_diagonal) + ridges)
        pivot = int(np.where(chosen, -1, gains).argmax())
        chosen[pivot] = True
        residual_row = prepared.matrix(vectors[pivot : pivot + 1])[0] - factor[:step, pivot] @ factor[:step]
        squared_pivot = residual_row[pivot] + ridges[pivot]
        # In a positive semi-definite matrix, an entry's square is at most the product of its two diagonal values.
        largest_squares = 4 * squared_pivot * (np.abs(residual_diagonal) + ridges)
        if squared_pivot > 0 and (residual_row * residual_row <= largest_squares).all():
            factor[step] = residual_row / np.sqrt(squared_pivot)
            unexplained -= np.outer(unexplained[:, pivot] / np.sqrt(squared_pivot), factor[step])
            residual_diagonal -= factor[step] ** 2
    return np.flatnonzero(chosen)


def _refit(
    kernel: Kernel, vectors: Matrix, scores: np.ndarray, kept: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the kept vectors' weights and the intercepts that give `scores` with the least squared error."""
    prepared, width = validated.prepare(kernel, vectors[kept]), len(kept) + 1
    normal, moments = np.zeros((width, width)), np.zeros((width, scores.shape[1]))
    # A very wide kernel's values are nearly equal, and the ridge below must spare their differences.
    origin = prepared.matrix(vectors[:1])[0]
    for start in range(0, len(scores), _CHUNK_ROWS):
        K = prepared.matrix(vectors[start : start + _CHUNK_ROWS])
        design = np.column_stack([K - origin, np.ones(len(K))])
        normal += design.T @ design
        moments += design.T @ scores[start : start + _CHUNK_ROWS]
    # Differences that are only rounding must not be scaled up.
    sizes = np.sqrt(normal.diagonal() + 1e-10 * len(scores) * np.append(origin, 0) ** 2)[:, None]
    sizes[sizes == 0] = 1
    # A slight ridge keeps the weights from growing huge and cancelling.
    solution = lstsq(normal / sizes / sizes.T + 1e-10 * np.eye(width), moments / sizes)[0] / sizes
    return np.ascontiguousarray(solution[:-1].T), solution[-1] - origin @ solution[:-1]
