"""Feasible weights to start from, given those of an earlier solution or zeros."""

import numpy as np

from kerceptron._runtime.compile import compiled


@compiled()
def rescale(
    gradient: np.ndarray, w: np.ndarray, lower: np.ndarray, upper: np.ndarray, sums: np.ndarray
) -> None:
    """Scale `w`, which sums to zero, to suit these bounds. `sums` is `Kw`; `gradient` goes from p to `p - Kw`."""
    reach, linear, quadratic = np.inf, 0.0, 0.0
    for row in range(len(w)):
        if w[row] != 0:
            reach = min(reach, (upper[row] if w[row] > 0 else lower[row]) / w[row])
            linear, quadratic = linear + gradient[row] * w[row], quadratic + sums[row] * w[row]
    # After C has grown, weights that sat at the old bound mostly belong at the new one. Scale up if that gains.
    gains = 1 < reach < np.inf and linear > (1 + reach) / 2 * quadratic
    scale = reach if reach < 1 or gains else 1.0
    for row in range(len(w)):
        gradient[row] -= scale * sums[row]
        if w[row] != 0:
            bound = upper[row] if w[row] > 0 else lower[row]
            w[row] = bound if scale * w[row] / bound > 1 - 1e-12 else scale * w[row]


@compiled()
def fill_to_total(w: np.ndarray, bounds: np.ndarray, total: float) -> None:
    """Change `w` in place so that it sums to `total`, with each weight between 0 and its bound.

    Weights, bounds and total share one sign. What scaling cannot place goes to the first rows with room.
    """
    current = 0.0
    for row in range(len(w)):
        current += w[row]
    scale, missing, sign = total / current if current else 0.0, abs(total), 1.0 if total > 0 else -1.0
    for row in range(len(w)):
        w[row] = bounds[row] if scale * w[row] / bounds[row] > 1 - 1e-12 else scale * w[row]
        missing -= abs(w[row])
    for row in range(len(w)):
        if missing <= 1e-13 * abs(total):
            break
        room = abs(bounds[row] - w[row])
        w[row] = bounds[row] if missing >= room else w[row] + sign * missing
        missing -= room
