"""Nystroem's low-rank approximation, plus the diagonal that it misses, as a preconditioner."""

from functools import partial

import numpy as np
from scipy.linalg import lapack

from kerceptron._ridge.cholesky import Cholesky, add_ridge, divided
from kerceptron._ridge.system import System
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels._engine import PreparedRows
from kerceptron.kernels._engine.rows import blocks

_MOST_BYTES = 2**30
_CANDIDATES = 128
_CHUNK_ROWS = 2048


class Preconditioner:
    """The inverse of `F @ F.T + D`, where D makes its diagonal that of the system.

    F is a partial Cholesky factor whose pivots are drawn in proportion to the diagonal still unexplained.
    So it wastes no column on a repeated row, and stops early on a kernel of low rank.
    """

    def __init__(self, system: System, monitor: Monitor) -> None:
        self._system, self._chunks = system, blocks(system.count, _CHUNK_ROWS)
        self._unexplained = diagonal = system.diagonal()
        self._rounding = 100 * float(np.finfo(system.X.dtype).eps) * np.abs(diagonal)
        self.trace = float(np.abs(diagonal).sum())
        most = min(int(8 * system.count**0.5), _MOST_BYTES // (8 * system.count), system.count)
        self._factor, self.rank = np.empty((most, system.count)), 0
        self._grow(monitor)
        # Inverting through the small matrix cancels digits, in proportion to the trace over this diagonal.
        missing = np.maximum(self._unexplained, 0) + system.alpha
        self._scale = np.maximum(missing, 1e-11 * self.trace or 1)[:, None] ** -0.5
        self._factor = factor = self._factor[: self.rank]
        factor *= self._scale.T

        def entries(rows: slice, columns: slice) -> np.ndarray:
            monitor.check_time()
            return add_ridge(factor[rows] @ factor[columns].T, rows, columns, 1)

        self._inner = Cholesky(system, entries, self.rank, np.float64, Monitor()) if self.rank else None

    def _grow(self, monitor: Monitor) -> None:
        system, random, most = self._system, np.random.default_rng(0), len(self._factor)
        while self.rank < most:
            chances = np.maximum(self._unexplained - self._rounding, 0)
            if chances.sum() <= system.alpha:
                return
            draws = random.choice(system.count, min(_CANDIDATES, most - self.rank), p=chances / chances.sum())
            pivots, corner = self._independent(np.unique(draws))
            if len(pivots) == 0:
                return
            extend = partial(self._extend, pivots, system.prepare(pivots), corner, monitor)
            left = self._unexplained - np.concatenate(system.map(extend, self._chunks))
            if (left < -100 * self._rounding - system.alpha).any():
                return  # The kernel is indefinite, and these columns would explain more than there is.
            self._unexplained, self.rank = left, self.rank + len(pivots)
            monitor.report(self.rank / most, "preconditioning")

    def _independent(self, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the candidates that each add a direction, and the lower factor of their block."""
        system, known = self._system, self._factor[: self.rank, candidates]
        (block,) = system.map(lambda rows: system.block(rows, rows, system.prepare(rows)), [candidates])
        block = block - known.T @ known
        least = max(self._rounding[candidates].max(), 1e-4 * block.diagonal().max())
        lower, order, rank, _ = lapack.dpstrf(block, tol=least, lower=True)
        return candidates[order[:rank] - 1], np.tril(lower[:rank, :rank])

    def _extend(
        self, pivots: np.ndarray, prepared: PreparedRows, corner: np.ndarray, monitor: Monitor, rows: slice
    ) -> np.ndarray:
        """Write the new columns at these rows, and return how much of their diagonal they explain."""
        monitor.check_time()
        known = self._factor[: self.rank]
        residual = self._system.block(rows, pivots, prepared) - known[:, rows].T @ known[:, pivots]
        new = divided(residual, corner)
        self._factor[self.rank : self.rank + len(pivots), rows] = new.T
        return np.asarray(np.einsum("ij,ij->i", new, new))

    def __call__(self, residual: np.ndarray) -> np.ndarray:
        system, factor, scaled = self._system, self._factor, residual * self._scale
        if self._inner:  # Woodbury's identity.
            parts = system.map(lambda rows: factor[:, rows] @ scaled[rows], self._chunks)
            inner = self._inner.solve(np.sum(parts, axis=0))
            scaled -= np.vstack(system.map(lambda rows: factor[:, rows].T @ inner, self._chunks))
        return np.asarray(scaled * self._scale)
