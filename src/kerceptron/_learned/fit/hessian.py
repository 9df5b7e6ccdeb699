"""The Hessian of the penalised loss in the design's coefficients, nearly, and what it says of them.

All outputs share one curvature for each row. The narrow parts get a Cholesky factor, and the wide part its diagonal.
"""

from copy import copy
from functools import reduce
from operator import iadd

import numpy as np

from kerceptron._learned.fit.design import Design
from kerceptron._ridge.conjugate_gradients import conjugate_gradients, dots
from kerceptron._runtime import lapack
from kerceptron._runtime.threads import for_each

# The narrow parts' Hessian is estimated from about so many rows for each coefficient, within these bounds.
ROWS_PER_COEFFICIENT, LEAST_ROWS = 3, 3000
# It is estimated afresh once the rows' curvatures have changed by this share.
STALE = 0.6
_CHUNK_ROWS = 1024
# Against the diagonal, what keeps the matrix positive definite in each precision.
_JITTER = {np.dtype(np.float32): 1e-5, np.dtype(np.float64): 1e-13}
_PROBES, _PROBE_STEPS, _PROBE_TOL = 2, 15, 1e-2


def _sample(weights: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return about `size` rows, drawn in proportion to their weights, and weights that stand for all rows."""
    falling = np.sort(weights[weights > 0])[::-1]
    if len(falling) <= size:
        return np.flatnonzero(weights), weights[weights > 0]
    # The heaviest rows are all taken, and the others share the places that are left.
    thresholds = falling[::-1].cumsum()[::-1][:size] / np.arange(size, 0, -1)
    threshold = thresholds[np.argmax(falling[:size] <= thresholds)]
    rows = np.flatnonzero(np.diff(np.floor(np.minimum(weights / threshold, 1).cumsum() + 0.5), prepend=0))
    return rows, np.maximum(weights[rows], threshold)


class DesignGram:
    """`designᵀ diag(curvatures) design`: a matrix for the narrow parts, and the diagonal for the wide one."""

    def __init__(self, design: Design, curvatures: np.ndarray, dtype: np.dtype) -> None:
        self.design, self.curvatures = design, curvatures
        size = design.spans[-1].start
        rows, weights = _sample(curvatures, max(LEAST_ROWS, ROWS_PER_COEFFICIENT * size))
        chunks = max(1, -(-len(rows) // _CHUNK_ROWS))

        def square(turn: int) -> np.ndarray:
            values = design.dense_rows(rows[turn::chunks], dtype)
            values *= np.sqrt(weights[turn::chunks, None]).astype(dtype)
            return np.asarray(values.T @ values)

        self.matrix = reduce(iadd, for_each(square, range(chunks)))
        self.diagonal = design.wide.matrix.power(2).T @ curvatures

    def scaled(self, ratio: float) -> "DesignGram":
        """Return the estimate for `ratio` times as many rows. A wide column that is rare here may be less so there."""
        scaled = copy(self)
        scaled.matrix = self.matrix * self.matrix.dtype.type(ratio)
        scaled.diagonal = ratio * self.diagonal + (ratio - 1) * self.curvatures.mean()
        return scaled

    def is_stale(self, curvatures: np.ndarray) -> bool:
        return bool(np.abs(curvatures - self.curvatures).sum() > STALE * curvatures.sum())


class Hessian:
    """A `Space` for the design's coefficients, each with its own `ridge`."""

    def __init__(self, gram: DesignGram, ridge: np.ndarray) -> None:
        self.gram, self.ridge = gram, ridge[:, None]
        self.scores, self.gradient = gram.design.scores, gram.design.gradient
        self._narrow = size = len(gram.matrix)
        # With a diagonal of ones, float32 can hold the matrix whatever the ridges are.
        self._scales = (gram.matrix.diagonal() + ridge[:size])[:, None] ** -0.5
        scales, jitter = self._scales.astype(gram.matrix.dtype), _JITTER[gram.matrix.dtype]
        while True:
            matrix = gram.matrix * scales
            matrix *= scales.T
            np.fill_diagonal(matrix, 1 + jitter)
            try:
                self._factor = lapack.cholesky(matrix)
                break
            except np.linalg.LinAlgError:
                if (jitter := 10 * jitter) > 1:
                    raise
        self._wide = gram.diagonal[:, None] + self.ridge[size:]

    def paired(self, u: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return u

    def precondition(self, gradient: np.ndarray) -> np.ndarray:
        narrow = self._scales * gradient[: self._narrow]
        peak = np.abs(narrow).max() or 1.0
        solved = peak * self._scales * lapack.solve(self._factor, narrow / peak)
        return np.vstack([solved, gradient[self._narrow :] / self._wide])

    def _inverse_factor(self) -> np.ndarray:
        return lapack.invert_triangle(self._factor)

    def score_variances(self, rows: np.ndarray) -> np.ndarray:
        """Return `x @ inverse @ x` for these rows x of the design."""
        design, inverse = self.gram.design, self._inverse_factor()
        whitened = design.dense_rows(rows, inverse.dtype) @ (self._scales.astype(inverse.dtype) * inverse)
        of_wide = design.wide.matrix[rows].power(2) @ (1 / self._wide[:, 0])
        return np.asarray(np.einsum("ij,ij->i", whitened, whitened) + of_wide)

    def determined(self) -> np.ndarray:
        """Return how far the rows, and not its prior, determine each coefficient: from 0 to 1."""
        inverse = self._inverse_factor()
        variances = np.einsum("ij,ij->i", inverse, inverse) * self._scales[:, 0] ** 2
        return np.concatenate([1 - self.ridge[: self._narrow, 0] * variances, self._wide_determined()])

    def _wide_determined(self) -> np.ndarray:
        """Return Hutchinson's estimate, which is right only in sums over many coefficients."""
        part, ridge = self.gram.design.wide, self.ridge[self._narrow :]
        if len(ridge) == 0:
            return np.empty(0)

        def squared(u: np.ndarray) -> np.ndarray:
            return part.gradient(self.gram.curvatures[:, None] * (part.matrix @ u))

        signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(ridge), _PROBES))
        sides = squared(signs / np.sqrt(ridge))
        steps = conjugate_gradients(lambda u: squared(u) + ridge * u, lambda r: r / self._wide, sides)
        for _, (solution, _, energy) in zip(range(_PROBE_STEPS), steps, strict=False):
            if (energy <= _PROBE_TOL**2 * dots(sides, solution)).all():
                break
        return np.asarray((signs * np.sqrt(ridge) * solution).mean(axis=1))

    def draws(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Return `count` columns, whose mean outer product is about the Hessian's inverse."""
        # Orthogonal directions make it exact where there are no more coefficients than draws.
        narrow = np.linalg.qr(random.standard_normal((max(count, self._narrow), count)))[0]
        narrow = np.sqrt(len(narrow)) * self._scales * (self._inverse_factor() @ narrow[: self._narrow])
        return np.vstack([narrow, random.choice([-1.0, 1.0], (len(self._wide), count)) / np.sqrt(self._wide)])
