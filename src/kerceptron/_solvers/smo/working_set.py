"""Choosing which rows of the widest-margin problem to improve next. `pair_steps` states the problem."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from kerceptron._compile import compiled


@compiled()
def extremes(
    residual: np.ndarray, w: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> tuple[float, float]:
    """The top residual among rows that can rise, and the bottom one among rows that can fall."""
    top, bottom = -np.inf, np.inf
    for row in range(len(w)):
        top = max(top, residual[row] if w[row] < upper[row] else -np.inf)
        bottom = min(bottom, residual[row] if w[row] > lower[row] else np.inf)
    return top, bottom


@compiled()
def _take_worst(
    sign: float, residual: np.ndarray, w: np.ndarray, bound: np.ndarray, count: int, taken: np.ndarray
) -> None:
    """Mark `count` more rows: those with the highest `sign * residual` that are not at `bound`."""
    if count <= 0:
        return
    merits, rows = np.full(count, -np.inf), np.full(count, -1)  # A heap, with the least merit first.
    least = -np.inf
    for row in range(len(w)):
        merit = sign * residual[row]
        if (merit > least) & (w[row] != bound[row]) & (not taken[row]):
            place = 0
            while 2 * place + 1 < count:
                child = 2 * place + 1
                child += child + 1 < count and merits[child + 1] < merits[child]
                if merits[child] >= merit:
                    break
                merits[place], rows[place] = merits[child], rows[child]
                place = child
            merits[place], rows[place] = merit, row
            least = merits[0]
    for row in rows:
        if row >= 0:
            taken[row] = True


@compiled()
def next_working_set(
    residual: np.ndarray, w: np.ndarray, lower: np.ndarray, upper: np.ndarray, moved: np.ndarray, size: int
) -> np.ndarray:
    """Up to half from the rows that last `moved` and are free; the rest are the worst from both directions.

    Without the carried half the solver zigzags, and violators from one direction alone cannot be paired.
    """
    taken, carried = np.zeros(len(w), np.bool_), 0
    for row in moved:
        if carried < size // 2 and lower[row] < w[row] < upper[row]:
            taken[row] = True
            carried += 1
    rising = (size - carried) // 2
    _take_worst(1.0, residual, w, upper, rising, taken)
    _take_worst(-1.0, residual, w, lower, size - carried - rising, taken)
    rows, found = np.empty(size, np.intp), 0
    for row in range(len(w)):
        if taken[row]:
            rows[found] = row
            found += 1
    return rows[:found]


@register_jitable
def is_contender(residual: Any, w: Any, lower: Any, upper: Any, top: float, bottom: float) -> Any:
    """Whether a row, or each of many, has a partner with which a pair step would gain."""
    return ((w < upper) & (residual > bottom)) | ((w > lower) & (residual < top))


@compiled()
def count_contenders(
    residual: np.ndarray, w: np.ndarray, lower: np.ndarray, upper: np.ndarray, top: float, bottom: float
) -> int:
    count = 0
    for row in range(len(w)):
        count += is_contender(residual[row], w[row], lower[row], upper[row], top, bottom)
    return count
