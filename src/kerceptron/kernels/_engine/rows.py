"""Rows that are ready to be compared with others: the one interface of every back end."""

from abc import ABC, abstractmethod
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from kerceptron._runtime.compile import compiled
from kerceptron._runtime.errors import KernelOverflowError
from kerceptron.kernels._engine.cpu import TILE
from kerceptron.kernels._engine.formulas import Formula, Profile
from kerceptron.kernels._engine.tiles import profiling_strip

# A C-contiguous float array, or a CSR matrix with sorted indices and no repeats.
Matrix: TypeAlias = Any

BLOCK_VALUES = 2**20


class PreparedRows(ABC):
    """`count` rows X, arranged once for many comparisons. Every Y has their float type and layout."""

    count: int

    @abstractmethod
    def matrix(self, Y: Matrix) -> np.ndarray:
        """Return k(Y, X), of shape (len(Y), count)."""

    def apply(self, Y: Matrix, weights: np.ndarray) -> np.ndarray:
        """Return `weights.T @ k(Y, X)` in float64, of shape (n_outputs, count). `weights` must be float64."""
        totals = np.zeros((weights.shape[1], self.count))
        step = max(64, BLOCK_VALUES // max(1, self.count))
        for start in range(0, Y.shape[0], step):
            block = self.matrix(Y if step >= Y.shape[0] else Y[start : start + step])
            of_block = np.array(weights[start : start + step], order="C")
            add_weighted_rows(totals, block, np.arange(len(block)), of_block)
        return totals


@compiled()
def add_weighted_rows(totals: np.ndarray, block: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> None:
    """`totals += weights.T @ block[rows]`, in float64 and in one order whatever the batch."""
    for position, row in enumerate(rows):
        for output in range(weights.shape[1]):
            weight = weights[position, output]
            if weight != 0:
                for column in range(block.shape[1]):
                    totals[output, column] += weight * block[row, column]


def not_finite(formula: Formula, dtype: np.dtype) -> ValueError:
    if not float(formula.degree).is_integer():
        return KernelOverflowError(
            f"The kernel is not finite: the fractional degree {formula.degree} met a negative base, or the "
            f"power overflows {dtype}. Use a whole degree or a larger coef0, or scale the features."
        )
    return KernelOverflowError(
        f"The kernel overflows {dtype}. Scale the features, or lower gamma or the degree."
    )


@cache
def _profile_loop(profile: Profile, whole_degree: int | None) -> Any:
    finish, width_bytes = profiling_strip(profile, whole_degree), TILE.width(1)

    @compiled(variant=f"{profile.__name__}_{whole_degree}")
    def profile_block(block: np.ndarray, numbers: tuple[float, ...]) -> bool:
        broken = False
        for row in range(len(block)):
            for column in range(0, block.shape[1], width_bytes // block.itemsize):
                broken |= finish(block, row, column, numbers)
        return broken

    return profile_block


def apply_profile(formula: Formula, block: np.ndarray) -> None:
    """Turn a block of metric totals into kernel values, in place."""
    if _profile_loop(formula.profile, formula.whole_degree)(block, formula.numbers):
        raise not_finite(formula, block.dtype)


def blocks(count: int, size: int) -> list[slice]:
    """Return the slices that cut `count` rows into runs of `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def stored_per_row(X: Matrix) -> float:
    return float(X.nnz / max(1, X.shape[0]) if sparse.issparse(X) else X.shape[1])
