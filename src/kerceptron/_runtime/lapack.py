"""Cholesky factors, solves and inverses that release the GIL, so that threads can run them side by side.

SciPy's Python wrappers of LAPACK hold the GIL. These call the same routines through ctypes.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

_SMALL_BLOCK = 64
_UPPER, _NOT_UNIT = np.tri(_SMALL_BLOCK, dtype=np.float32).T.copy(), np.frombuffer(b"N", np.uint8)


@cache
def _routine(name: str, arguments: int, library: str = "lapack") -> Any:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)


def _call(name: str, matrix: np.ndarray, *arguments: np.ndarray | int) -> None:
    if not (matrix.flags.c_contiguous and matrix.dtype in (np.float32, np.float64)):
        raise TypeError("LAPACK needs a C-contiguous matrix of floats.")
    status = ctypes.c_int()
    pointers = [
        a.ctypes.data if isinstance(a, np.ndarray) else ctypes.byref(ctypes.c_int(a)) for a in arguments
    ]
    routine = _routine(("s" if matrix.dtype == np.float32 else "d") + name, len(arguments) + 2)
    routine(b"L", *pointers, ctypes.byref(status))  # Fortran's lower triangle is our upper one.
    if status.value:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """Overwrite the upper triangle with U such that `matrix = U.T @ U`, and return the same array."""
    _call("potrf", matrix, len(matrix), matrix, len(matrix))
    return matrix


def solve(factor: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """Return `inverse(matrix) @ Y` in the factor's float type, for Y of shape (n, n_outputs)."""
    lines = np.array(Y.T, factor.dtype, order="C")
    if len(lines) == 1:  # LAPACK takes four times as long over one right side.
        substitute = _routine(("s" if factor.dtype == np.float32 else "d") + "trsv", 8, "blas")
        size, step = ctypes.byref(ctypes.c_int(len(factor))), ctypes.byref(ctypes.c_int(1))
        for transposed in (b"N", b"T"):
            substitute(b"L", transposed, b"N", size, factor.ctypes.data, size, lines.ctypes.data, step)
        return lines.T
    _call("potrs", factor, len(factor), len(lines), factor, len(factor), lines, len(factor))
    return lines.T


def invert_triangle(factor: np.ndarray) -> np.ndarray:
    """Return the inverse of the upper triangle, with zeros below it.

    LAPACK's own routine reaches a fifth of a matrix product's speed, so it inverts only small blocks.
    """
    inverse = np.zeros_like(factor)
    _invert_into(factor, inverse)
    return inverse


def _invert_into(factor: np.ndarray, inverse: np.ndarray) -> None:
    if (size := len(factor)) <= _SMALL_BLOCK:
        block = factor * _UPPER[:size, :size]
        _call("trtri", block, _NOT_UNIT, size, block, size)
        inverse[:] = block
        return
    first, second = slice(size // 2), slice(size // 2, None)
    for half in (first, second):
        _invert_into(factor[half, half], inverse[half, half])
    inverse[first, second] = inverse[first, first] @ -factor[first, second] @ inverse[second, second]


def invert(factor: np.ndarray) -> np.ndarray:
    """Return the whole inverse of the matrix that has this Cholesky factor."""
    inverse = invert_triangle(factor)
    return np.asarray(inverse @ inverse.T)
