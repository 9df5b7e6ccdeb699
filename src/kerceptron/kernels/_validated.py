"""What the other layers ask of a kernel, on rows that they have validated already.

These are functions and not methods, so that `Kernel` promises users only its three public operations.
"""

from collections.abc import Callable

import numpy as np

from kerceptron.kernels._base import Kernel
from kerceptron.kernels._engine import Formula, Matrix, PreparedRows
from kerceptron.kernels._standard import FormulaKernel


def check_rows(kernel: Kernel, X: Matrix) -> None:
    """Refuse rows outside the kernel's domain."""
    kernel._check_rows(X)


def prepare(kernel: Kernel, X: Matrix) -> PreparedRows:
    """Return X arranged for many comparisons with other rows."""
    return kernel._prepare(X)


def apply(kernel: Kernel, X: Matrix, Y: Matrix, weights: np.ndarray) -> np.ndarray:
    """Return `k(X, Y) @ weights` in float64, of shape (len(X), n_outputs)."""
    return kernel._apply(X, Y, weights)


def diagonal(kernel: Kernel, X: Matrix) -> np.ndarray:
    """Return k(x, x) for each row."""
    return kernel._diagonal(X)


def for_chunks(kernel: Kernel, work: Callable[[int, int], object], X: Matrix, others: int) -> None:
    """Call `work(start, stop)` on chunks of X that are each to be compared with `others` rows."""
    kernel._for_chunks(work, X, others)


def float32_error(kernel: Kernel, X: Matrix) -> float:
    """Return about how far a value on such rows may be off in float32. Infinity rules float32 out."""
    return kernel._float32_error(X)


def is_costly(kernel: Kernel, X: Matrix) -> bool:
    """Return whether a value on such rows is worth caching."""
    return kernel._is_costly(X)


def is_thread_safe(kernel: Kernel) -> bool:
    return kernel._is_thread_safe


def matrices_needed(kernel: Kernel) -> int:
    """Return how many full matrices computing one takes."""
    return kernel._matrices_needed


def formula_of(kernel: Kernel) -> Formula | None:
    """Return the metric and profile of one of the six kernels, and None for any other."""
    return kernel._formula() if isinstance(kernel, FormulaKernel) else None
