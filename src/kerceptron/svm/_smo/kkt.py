"""What the KKT conditions say of one group of weights: the violation, the bias, and which weights to improve next."""

import numpy as np

from kerceptron._runtime.compile import compiled

_AT_BOUND = 1e-9


@compiled()
def extremes(
    gradient: np.ndarray, w: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> tuple[float, float]:
    """Return the top gradient among weights that can rise, and the bottom one among those that can fall.

    Top minus bottom is the KKT violation.
    """
    top, bottom = -np.inf, np.inf
    for row in range(len(w)):
        top = max(top, gradient[row] if w[row] < upper[row] else -np.inf)
        bottom = min(bottom, gradient[row] if w[row] > lower[row] else np.inf)
    return top, bottom


@compiled()
def snap_to_bounds(w: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Return a copy of `w` in which weights that miss a bound only by rounding are on it. The rest are free.

    Take the bias from these. Where no weight is free, any bias in a wide range is optimal, and one weight that
    seemed free would pull it from the middle of that range to an end.
    """
    snapped, largest = np.empty(len(w)), 0.0
    for row in range(len(w)):
        largest = max(largest, abs(w[row]))
    for row in range(len(w)):
        slack = _AT_BOUND * min(largest, upper[row] - lower[row])
        if w[row] - lower[row] <= slack:
            snapped[row] = lower[row]
        else:
            snapped[row] = upper[row] if upper[row] - w[row] <= slack else w[row]
    return snapped


@compiled()
def bias(gradient: np.ndarray, w: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> float:
    """Return the mean gradient of the free weights or, with none, the middle of the optimal range."""
    w, total, free = snap_to_bounds(w, lower, upper), 0.0, 0
    for row in range(len(w)):
        if lower[row] < w[row] < upper[row]:
            total, free = total + gradient[row], free + 1
    if free:
        return total / free
    top, bottom = extremes(gradient, w, lower, upper)
    if np.isinf(top) or np.isinf(bottom):  # The range has only one end, as with nu=1.
        end = top if np.isfinite(top) else bottom
        return end if np.isfinite(end) else 0.0
    return (top + bottom) / 2


@compiled()
def count_free(w: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> int:
    """Return the number of weights strictly between their bounds."""
    count = 0
    for row in range(len(w)):
        count += (lower[row] < w[row]) & (w[row] < upper[row])
    return count


@compiled()
def mark_contenders(
    gradient: np.ndarray,
    w: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    top: float,
    bottom: float,
    marks: np.ndarray,
) -> None:
    """Set `marks` to whether each weight has a partner with which a step would gain."""
    for row in range(len(w)):
        can_gain_by_rising = (w[row] < upper[row]) & (gradient[row] > bottom)
        marks[row] = can_gain_by_rising | ((w[row] > lower[row]) & (gradient[row] < top))


@compiled()
def _take_worst(
    sign: float, gradient: np.ndarray, w: np.ndarray, bound: np.ndarray, count: int, taken: np.ndarray
) -> None:
    """Mark `count` more rows: those with the highest `sign * gradient` that are not at `bound`."""
    if count <= 0:
        return
    merits, rows = np.full(count, -np.inf), np.full(count, -1)  # A heap, with the least merit first.
    least = -np.inf
    for row in range(len(w)):
        merit = sign * gradient[row]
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
    gradient: np.ndarray, w: np.ndarray, lower: np.ndarray, upper: np.ndarray, moved: np.ndarray, size: int
) -> np.ndarray:
    """Return up to `size` rows, in rising order.

    Up to half are free rows that last `moved`: without them the solver zigzags. The rest are the worst KKT
    violators, from both directions, since those from one direction alone cannot be paired.
    """
    taken, carried = np.zeros(len(w), np.bool_), 0
    for row in moved:
        if carried < size // 2 and lower[row] < w[row] < upper[row]:
            taken[row] = True
            carried += 1
    rising = (size - carried) // 2
    _take_worst(1.0, gradient, w, upper, rising, taken)
    _take_worst(-1.0, gradient, w, lower, size - carried - rising, taken)
    rows, found = np.empty(size, np.intp), 0
    for row in range(len(w)):
        if taken[row]:
            rows[found] = row
            found += 1
    return rows[:found]
