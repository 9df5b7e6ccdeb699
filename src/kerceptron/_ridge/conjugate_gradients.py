"""Preconditioned conjugate gradients, on several right sides at once."""

from collections.abc import Callable, Iterator

import numpy as np

Operator = Callable[[np.ndarray], np.ndarray]


def dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the dot product of each pair of columns."""
    return np.asarray(np.einsum("ij,ij->j", a, b))


def ratio(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return `a / b`, with 0 for a column that is solved already."""
    return np.asarray(np.divide(a, b, out=np.zeros(len(a)), where=np.abs(b) > 1e-280))


def conjugate_gradients(
    multiply: Operator, precondition: Operator, sides: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """After each step, yield the solution, its residual r, and each column's `r @ precondition(r)`."""
    solution, residual = np.zeros_like(sides), sides
    direction = precondition(residual)
    energy = dots(residual, direction)
    while True:
        product = multiply(direction)
        step = ratio(energy, dots(direction, product))
        solution, residual = solution + step * direction, residual - step * product
        preconditioned = precondition(residual)
        energy, before = dots(residual, preconditioned), energy
        yield solution, residual, energy
        direction = preconditioned + ratio(energy, before) * direction
