"""What the KKT conditions say of one group of weights: the violation, the bias, and which weights can gain."""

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
