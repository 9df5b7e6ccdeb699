"""Choosing the working set: the weights that SMO improves next."""

import numpy as np

from kerceptron._runtime.compile import compiled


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
