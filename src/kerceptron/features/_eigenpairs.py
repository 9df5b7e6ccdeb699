"""The largest eigenvalues of a centred kernel matrix, with their vectors."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, qr

from kerceptron._core.functions.expansion import choose_precision
from kerceptron._ridge.products import multiplier
from kerceptron._ridge.system import System
from kerceptron._runtime.errors import require_memory
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.threads import serial_blas
from kerceptron.kernels._inputs import cast

# The block is wider than the vectors asked for, since the last of them converges by its gap to the first outside.
_SPARE_VECTORS = 4
_MOST_BLOCKS = 8
# Float32 serves while its rounding is under these shares of the last eigenvalue, and of each gap between two.
# The second bounds how far two vectors mix, which in practice is hundreds of times less.
_SHARE_OF_VALUE, _SHARE_OF_GAP = 1e-4, 1e-2


class Eigenpairs(NamedTuple):
    """Falling `values`, a column of `vectors` for each, and the mean of each row of the matrix before centring."""

    values: np.ndarray
    vectors: np.ndarray
    means: np.ndarray
    converged: bool = True


def suits_products(rows: int, count: int) -> bool:
    """Return whether so few eigenpairs are found sooner from products than from the whole matrix."""
    return 3 * _MOST_BLOCKS * (count + _SPARE_VECTORS) < 2 * rows


def from_matrix(system: System, count: int) -> Eigenpairs:
    rows = system.count
    advice = 'Ask for fewer n_components, with eigen_solver="auto".'
    require_memory(3 * 8 * rows**2, f"The whole kernel matrix of {rows:,} rows", advice)
    K = system.prepare(slice(None)).matrix(system.X)
    means = K.mean(axis=1)
    K -= means
    K -= (means - means.mean())[:, None]
    values = vectors = np.empty(0)
    if 4 * count < rows:
        values, vectors = eigh(K, subset_by_index=(rows - count, rows - 1))
    if len(values) < count:  # LAPACK's search for a few also comes back short where many are equal.
        values, vectors = eigh(K.T, overwrite_a=True, driver="evd")
    return Eigenpairs(values[::-1][:count].copy(), vectors[:, ::-1][:, :count], means)


def from_products(system: System, count: int, tol: float, max_iter: int) -> Eigenpairs:
    """Return the eigenpairs in float32 where its rounding turns out to be harmless, and else in float64."""
    start = np.random.default_rng(0).standard_normal((system.count, count + _SPARE_VECTORS))
    size = float(np.abs(system.diagonal()).max()) or 1.0
    for precision in dict.fromkeys([choose_precision(system.kernel, system.X, 1e-6 * size), "float64"]):
        rounded = replace(system, X=cast(system.X, precision))
        with serial_blas():
            found, is_precise = _block_lanczos(rounded, start, count, tol, size, max_iter)
        if is_precise:
            break
        start[:, :count], tol = found.vectors, tol or 1e-9  # That is as much as such close eigenvalues need.
    return found


def _block_lanczos(
    system: System, block: np.ndarray, count: int, tol: float, largest: float, max_iter: int
) -> tuple[Eigenpairs, bool]:
    """Return the eigenpairs, and whether rounding is harmless. No kernel value exceeds `largest`.

    A basis grows by the residuals of its best vectors, until each is within `tol` of its value or is only rounding.
    """
    epsilon = float(np.finfo(system.X.dtype).eps)
    multiply, (rows, width) = multiplier(system, Monitor()), block.shape
    # The basis starts with the constant vector. Whatever is orthogonal to that is centred.
    basis, products = np.empty((2, 1 + _MOST_BLOCKS * width, rows))
    basis[0], done, size = rows**-0.5, 0, 1
    for _ in range(max_iter):
        for _ in range(2):  # One pass leaves too much rounding, where the block nearly lies in the basis.
            block = block - basis[:size].T @ (basis[:size] @ block)
            block = qr(block, mode="economic", check_finite=False)[0]
        basis[size : size + block.shape[1]], size = block.T, size + block.shape[1]
        products[done:size], done = multiply(basis[done:size].T).T, size
        values, mixes = np.linalg.eigh(basis[1:size] @ products[1:size].T)
        values, mixes = values[::-1], mixes[:, ::-1].T
        vectors, images = mixes[:width] @ basis[1:size], mixes[:width] @ products[1:size]
        residuals = images - images.mean(axis=1, keepdims=True) - values[:width, None] * vectors
        # Each kernel value is rounded independently, so their errors grow as the root of the rows.
        floor = 2 * epsilon * largest * rows**0.5 + max(2 * epsilon, 2e-14) * np.abs(values).max()
        is_open = np.linalg.norm(residuals, axis=1) > np.maximum(tol * np.abs(values[:width]), floor)
        if not is_open[:count].any():
            break
        block = residuals[is_open].T
        if size + block.shape[1] > len(basis):  # Start again from the best half.
            kept = mixes[: len(mixes) // 2]
            basis[1 : len(kept) + 1] = kept @ basis[1:size]
            products[1 : len(kept) + 1] = kept @ products[1:size]
            done = size = len(kept) + 1
    means = products[0] / rows**0.5
    found = Eigenpairs(values[:count].copy(), vectors[:count].T, means, not is_open[:count].any())
    gap = np.abs(np.diff(values[: count + 1])).min()
    return found, floor <= min((tol or _SHARE_OF_VALUE) * values[count - 1], _SHARE_OF_GAP * gap)
