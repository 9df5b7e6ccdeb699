"""SMO's step in plain NumPy. `pair_steps.py` is the same step, compiled and tuned."""

import numpy as np

from kerceptron._runtime.allowance import spend

# A step that ends this close to a bound, for its size, has missed it by rounding alone.
ROUNDING = 1e-14


def plain_pair_steps(
    K: np.ndarray,
    blocks: None,
    diagonal: np.ndarray,
    gradient: np.ndarray,
    w: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    split: int,
    goal: float,
    most_steps: int,
) -> int:
    """Do what `take_pair_steps` does on a whole matrix, and return the steps. It stops once the allowance is spent."""
    g, diagonal = gradient.copy(), diagonal.astype(np.float64)
    flattest = 1e-12 * (np.abs(diagonal).max() or 1.0)
    groups = [own for own in (slice(0, split), slice(split, len(w))) if own.start < own.stop]

    def step_within(own: slice) -> bool:
        """Raise the weight with the highest gradient, and lower the partner with which that gains most."""
        can_rise = np.where(w[own] < upper[own], g[own], -np.inf)
        i = own.start + can_rise.argmax()
        gaps = np.where(w[own] > lower[own], can_rise[i - own.start] - g[own], -np.inf)
        if not gaps.max() > goal:  # The KKT violation.
            return False
        curvatures = np.maximum(diagonal[i] + diagonal[own] - 2 * K[i, own], flattest)
        best = (gaps * np.abs(gaps) / curvatures).argmax()
        j = own.start + best

        rise_room, fall_room = upper[i] - w[i], w[j] - lower[j]
        step = min(gaps[best] / curvatures[best], rise_room, fall_room)
        reach = step + ROUNDING * max(step, abs(w[i]), abs(w[j]))
        w[i] = upper[i] if reach >= rise_room else w[i] + step
        w[j] = lower[j] if reach >= fall_room else w[j] - step
        g[:] -= step * (K[i] - K[j])
        return True

    for steps in range(most_steps):
        groups.reverse()  # They take turns.
        if not any(map(step_within, groups)):
            return steps
        if not spend(20_000 + 15 * len(w)):
            return steps + 1
    return most_steps
