"""Cholesky factors, solves and inverses that release the GIL, so that threads can run them side by side.

SciPy's Python wrappers of LAPACK hold the GIL. These call the same routines through ctypes.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address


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


def invert(factor: np.ndarray) -> np.ndarray:
    """Overwrite the upper triangle with that of the matrix's inverse, and return the same array."""
    _call("potri", factor, len(factor), factor, len(factor))
    return factor


def invert_triangle(factor: np.ndarray) -> np.ndarray:
    """Overwrite the upper triangle with its own inverse, and return the same array."""
    _call("trtri", factor, np.frombuffer(b"N", np.uint8), len(factor), factor, len(factor))
    return factor
