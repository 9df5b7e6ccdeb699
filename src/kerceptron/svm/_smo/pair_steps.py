"""SMO's inner loop: steps on two weights at a time, for a small problem whose kernel matrix is at hand.

Pairs are chosen by the second-order rule of Fan, Chen and Lin (2005).
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from kerceptron._runtime.compile import compiled

# The most rows of a block that is copied for this loop, and the most that the loop can number.
MOST_ROWS, MOST_RANKED = 2**11, 2**12
_ROW_MASK = MOST_RANKED - 1
# A step that ends this close to a bound, for its size, has missed it by rounding alone.
_ROUNDING = 1e-14


@register_jitable(inline="always")
def _ranked(merit: np.float32, row: Any) -> np.int32:
    """Pack a merit and its row into one integer, so that an argmax becomes a maximum, which vectorises.

    Positive floats sort as their bits do, and the row replaces the lowest bits.
    """
    return np.int32((np.float32(merit).view(np.int32) & np.int32(~_ROW_MASK)) | np.int32(row))


@register_jitable
def steps_before_newton(rows: int) -> int:
    """Return the number of steps that a well-conditioned problem of this size rarely needs."""
    return 1000 + 20 * rows


@register_jitable
def gather_row(gathered: np.ndarray, blocks: Any, row: int) -> None:
    """Copy one row of a pair of classes' kernel matrix from its blocks into the next unused row of `gathered`.

    `blocks` holds each class's own block, the block between them, where each class starts in those, and each
    class's size. Last comes each row's place in `gathered` (-1 until gathered), followed by the number in use.
    """
    first, second, between, first_start, second_start, first_count, second_count, places = blocks
    places[row] = places[-1]
    places[-1] += 1
    left, right = gathered[places[row], :first_count], gathered[places[row], first_count:]
    if row < first_count:
        same, other = first[first_start + row, first_start:], between[first_start + row, second_start:]
        for k in range(first_count):
            left[k] = same[k]
        for k in range(second_count):
            right[k] = other[k]
    else:
        column = second_start + row - first_count
        same = second[column, second_start:]
        if between.ctypes.data == second.ctypes.data:  # It is symmetric, and a row is quicker to read.
            other = between[column, first_start:]
            for k in range(first_count):
                left[k] = other[k]
        else:
            for k in range(first_count):
                left[k] = between[first_start + k, column]
        for k in range(second_count):
            right[k] = same[k]


@compiled()
def take_pair_steps(
    K: np.ndarray,
    blocks: Any,
    diagonal: np.ndarray,
    gradient: np.ndarray,
    w: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    split: int,
    goal: float,
    most_steps: int,
) -> int:
    """Improve `w` in place until the KKT violation is under `goal`, and return the number of steps.

    `K` is the kernel matrix if `blocks` is None, and otherwise room for the rows that `gather_row` copies
    when a step first needs them. The weights before `split` are one group and the rest another. `gradient`
    is left as it was.
    """
    count, real = len(w), K.dtype.type
    g = np.empty(count, K.dtype)
    # Added to a gradient, a bar of minus infinity takes the row out of a choice without a branch.
    rise_bar, fall_bar = np.empty(count, K.dtype), np.empty(count, K.dtype)
    largest = 0.0
    for start, stop in ((0, split), (split, count)):
        top, bottom = -np.inf, np.inf
        for k in range(start, stop):
            largest = max(largest, abs(diagonal[k]))
            rise_bar[k] = 0 if w[k] < upper[k] else -np.inf
            fall_bar[k] = 0 if w[k] > lower[k] else -np.inf
            top, bottom = max(top, gradient[k] + rise_bar[k]), min(bottom, gradient[k] - fall_bar[k])
        centre = (top + bottom) / 2 if np.isfinite(top + bottom) else 0.0
        for k in range(start, stop):
            g[k] = gradient[k] - centre  # Small numbers keep more digits.
    largest = largest if largest > 0 else 1.0
    unit, flattest = real(1 / largest), np.float32(1e-12)

    # The groups take turns. Unsigned ranges spare the loops Numba's test for a negative index.
    now, other = (np.uintp(split), np.uintp(count)), (np.uintp(0), np.uintp(split))
    groups = 2 if 0 < split < count else 1
    if split == count:
        now, other = other, now
    floor = other_floor = real(0)
    step, slot_i, slot_j, steps, groups_solved = real(0), np.intp(0), np.intp(0), 0, 0
    while steps < most_steps and groups_solved < groups:
        if groups == 2:
            now, other, floor, other_floor = other, now, other_floor, floor
        best = np.int32(0)
        if step != 0:
            for row in range(now[0], now[1]):
                g[row] -= step * (K[slot_i, row] - K[slot_j, row])
                best = max(best, _ranked(np.float32(g[row] + rise_bar[row] - floor), row))
            for row in range(other[0], other[1]):
                g[row] -= step * (K[slot_i, row] - K[slot_j, row])
        i, step = np.intp(best & _ROW_MASK), real(0)
        if best <= _ROW_MASK:
            # Only gradients above the floor are ranked, and there were none.
            i = np.intp(now[0])
            for row in range(now[0], now[1]):
                if g[row] + rise_bar[row] >= g[i] + rise_bar[i]:
                    i = np.intp(row)
        groups_solved += 1
        if rise_bar[i] != 0:
            continue
        slot_i = i
        if blocks is not None:
            if blocks[-1][i] < 0:
                gather_row(K, blocks, i)
            slot_i = blocks[-1][i]

        best = widest = np.int32(0)
        highest, K_ii = g[i], diagonal[i]
        for row in range(now[0], now[1]):
            gap = np.float32(highest - g[row] + fall_bar[row])
            bend = np.float32((K_ii + diagonal[row] - (K[slot_i, row] + K[slot_i, row])) * unit)
            best = max(best, _ranked(gap * abs(gap) / max(bend, flattest), row))
            widest = max(widest, np.float32(gap).view(np.int32))
        j, violation = np.intp(best & _ROW_MASK), np.int32(widest).view(np.float32)
        floor = real(highest - 2 * max(np.float64(violation), np.float64(goal)))
        if violation <= goal or best <= _ROW_MASK:
            continue
        slot_j = j
        if blocks is not None:
            if blocks[-1][j] < 0:
                gather_row(K, blocks, j)
            slot_j = blocks[-1][j]

        # Where the objective is flat or bends up, as the sigmoid kernel allows, the step runs to a bound.
        curvature = max(np.float64(K_ii) + diagonal[j] - 2.0 * K[slot_i, j], 1e-12 * largest)
        rise_room, fall_room = upper[i] - w[i], w[j] - lower[j]
        exact = min((np.float64(highest) - g[j]) / curvature, rise_room, fall_room)
        reach = exact + _ROUNDING * max(exact, abs(w[i]), abs(w[j]))
        w[i] = upper[i] if reach >= rise_room else w[i] + exact
        w[j] = lower[j] if reach >= fall_room else w[j] - exact
        for moved in (i, j):
            rise_bar[moved] = 0 if w[moved] < upper[moved] else -np.inf
            fall_bar[moved] = 0 if w[moved] > lower[moved] else -np.inf
        step, steps, groups_solved = real(exact), steps + 1, 0
    return steps
