"""The inner solver of the widest margin: pair steps on a small problem whose matrix is at hand.

In signed form the dual problem is: maximise `y·w - w·Kw / 2`, with `lower <= w <= upper` and `sum(w) = 0`.
Its gradient is the residual `y - Kw`. It is solved once no row that can rise has a residual above one that
can fall; the largest such difference is the gap. Pairs are chosen as in Fan, Chen and Lin (2005).
"""

import numpy as np
from numba.extending import register_jitable

from kerceptron._compile import compiled

_ROW_BITS = 11
MOST_ROWS = 2**_ROW_BITS
_ROW_MASK = MOST_ROWS - 1


@register_jitable(inline="always")
def _ranked(merit: np.float32, row: int) -> np.int32:
    """Positive floats sort as their bits do. With the row in the lowest bits, an argmax becomes a maximum
    of integers, which the compiler vectorises."""
    return np.int32((np.float32(merit).view(np.int32) & np.int32(~_ROW_MASK)) | np.int32(row))


@compiled()
def take_pair_steps(
    K: np.ndarray,
    residual: np.ndarray,
    w: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    goal: float,
    most_steps: int,
) -> int:
    """Improve `w` in place until the gap is under `goal`, and return the number of steps."""
    count, real = len(w), K.dtype.type
    diagonal, r = np.empty(count, K.dtype), np.empty(count, K.dtype)
    # Added to a residual, a bar of minus infinity takes the row out of a choice without a branch.
    rise_bar, fall_bar = np.empty(count, K.dtype), np.empty(count, K.dtype)
    top, bottom, largest = -np.inf, np.inf, 0.0
    for k in range(count):
        diagonal[k] = K[k, k]
        largest = max(largest, abs(K[k, k]))
        rise_bar[k] = 0 if w[k] < upper[k] else -np.inf
        fall_bar[k] = 0 if w[k] > lower[k] else -np.inf
        top, bottom = max(top, residual[k] + rise_bar[k]), min(bottom, residual[k] - fall_bar[k])
    if not top - bottom > goal:
        return 0
    for k in range(count):
        r[k] = residual[k] - (top + bottom) / 2  # Small numbers keep more digits.
    largest = largest if largest > 0 else 1.0
    unit, flattest = real(1 / largest), np.float32(1e-12)

    i = j = 0
    step, floor = real(0), real(bottom - top)
    for steps in range(most_steps):
        best = np.int32(0)
        for k in range(count):
            r[k] -= step * (K[i, k] - K[j, k])
            best = max(best, _ranked(np.float32(r[k] + rise_bar[k] - floor), k))
        i = best & _ROW_MASK
        if rise_bar[i] != 0:
            return steps

        best = widest = np.int32(0)
        highest, own = r[i], diagonal[i]
        for k in range(count):
            gap = np.float32(highest - r[k] + fall_bar[k])
            curvature = max(np.float32((own + diagonal[k] - (K[i, k] + K[i, k])) * unit), flattest)
            best = max(best, _ranked(gap * abs(gap) / curvature, k))
            widest = max(widest, np.float32(gap).view(np.int32))
        j, gap = best & _ROW_MASK, np.int32(widest).view(np.float32)
        if gap <= goal or fall_bar[j] != 0 or r[j] >= highest:
            return steps
        floor = real(highest - 2 * gap)

        # Where the objective is flat or bends up, as the sigmoid kernel allows, the step runs to a bound.
        bend = max(np.float64(K[i, i]) + K[j, j] - 2.0 * K[i, j], 1e-12 * largest)
        rise_room, fall_room = upper[i] - w[i], w[j] - lower[j]
        exact = min((np.float64(highest) - r[j]) / bend, rise_room, fall_room)
        w[i] = upper[i] if exact == rise_room else w[i] + exact
        w[j] = lower[j] if exact == fall_room else w[j] - exact
        for k in (i, j):
            rise_bar[k] = 0 if w[k] < upper[k] else -np.inf
            fall_bar[k] = 0 if w[k] > lower[k] else -np.inf
        step = real(exact)
    return most_steps
