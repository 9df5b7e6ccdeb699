"""How far the sum of a learned model's terms may be off, apart from the noise."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._learned.model.additive import CurveTerm
from kerceptron._learned.model.cells import CellExpansion, nearest_cells, rows_by_cell
from kerceptron._learned.model.pairs import PairTerm, pair_scores
from kerceptron._runtime import lapack
from kerceptron._runtime.saved import Array, Axes
from kerceptron.kernels import Kernel
from kerceptron.kernels import _validated as validated

# What keeps the matrix of the centres positive definite, in each precision.
JITTER = {"float32": 1e-4, "float64": 1e-11}
_BLOCK_ROWS = 2048


def centres_of(term: KernelExpansion) -> np.ndarray:
    return np.asarray((term.on_centres if isinstance(term, CellExpansion) else term).vectors)


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws of the sum's deviation from its fitted value, and what the kernel's vectors cannot express.

    Attributes
    ----------
    dual, intercept, curves, pairs : the draws, as the outputs of a kernel term on the centres and of the others.
    variance : the kernel's prior variance.
    ridge : the noise of a typical row over `variance`.
    """

    dual: Annotated[np.ndarray, Array("draws", "")]
    intercept: Annotated[np.ndarray, Array("draws")]
    curves: Annotated[CurveTerm, Axes({"outputs": "draws"})]
    variance: float
    ridge: float
    pairs: Annotated[tuple[PairTerm, ...], Axes({"outputs": "draws"})] = ()

    def variances(
        self, term: KernelExpansion, features: np.ndarray, lifted: np.ndarray, *, roughly: bool = False
    ) -> np.ndarray:
        """Return each row's posterior variance of the sum. `roughly`, a cell counts only its nearest row."""
        draws = self.intercept + self.curves.scores(features) + pair_scores(self.pairs, features)
        if not len(centres := centres_of(term)):
            return np.asarray(np.mean(draws**2, axis=1))
        draws += validated.apply(term.kernel, lifted, centres, self.dual.T)
        unexpressed = _unexplained_share(term.kernel, centres, JITTER[term.precision], lifted)
        if isinstance(term, CellExpansion):
            lifted, share = (
                lifted.astype(np.float32),
                _share_beyond_nearest if roughly else _unexplained_share,
            )
            for cell, rows in rows_by_cell(nearest_cells(term.kernel, term.cells.prototypes, lifted)):
                members = term.vectors[term.cells.members[term.cells.span(cell)]]
                if len(members):
                    local = share(term.kernel, members, self.ridge, lifted[rows])
                    unexpressed[rows] = np.minimum(unexpressed[rows], local)
        return np.asarray(np.mean(draws**2, axis=1) + self.variance * unexpressed)


def _unexplained_share(kernel: Kernel, vectors: np.ndarray, ridge: float, rows: np.ndarray) -> np.ndarray:
    """Return a Gaussian process's variance at `rows`, given noisy values at `vectors`."""
    vectors = vectors.astype(np.float64)
    prepared = validated.prepare(kernel, vectors)
    whitening = lapack.invert_triangle(
        lapack.cholesky(prepared.matrix(vectors) + ridge * np.eye(len(vectors)))
    )
    shares = np.empty(len(rows))
    for start in range(0, len(rows), _BLOCK_ROWS):
        whitened = prepared.matrix(rows[start : start + _BLOCK_ROWS].astype(np.float64)) @ whitening
        shares[start : start + _BLOCK_ROWS] = 1 - np.einsum("ij,ij->i", whitened, whitened)
    return shares.clip(min=0)


def _share_beyond_nearest(kernel: Kernel, vectors: np.ndarray, ridge: float, rows: np.ndarray) -> np.ndarray:
    """Return what `_unexplained_share` would if each row knew only the vector that is most like it."""
    return np.asarray(1 - validated.prepare(kernel, rows).matrix(vectors).max(axis=0) ** 2 / (1 + ridge))
