"""Newton steps on all free weights at once, for the problems on which SMO crawls.

With unscaled features or a large C, the objective is a long, narrow valley. Steps on two weights cross it millions
of times, where one step on all the free weights runs along it.
"""

import numpy as np

from kerceptron._runtime import lapack
from kerceptron._runtime.threads import blas_threads


def _forbid(inverse: np.ndarray, normal: np.ndarray) -> None:
    """Update the inverse Hessian in place, so that the steps it gives are orthogonal to `normal`."""
    image = inverse @ normal
    if (size := image @ normal) > 0:
        inverse -= np.outer(image / size, image)


@blas_threads(1)
def take_newton_steps(
    K: np.ndarray,
    gradient: np.ndarray,
    w: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    split: int,
    most_steps: int,
) -> int:
    """Improve the free weights of `w` in place, and return the number of steps.

    A step that meets a bound leaves that weight there, and the next goes on with the others. The line search is
    exact, so an inexact direction costs time and never the answer.
    """
    free = np.flatnonzero((lower < w) & (w < upper))
    if len(free) < 3:
        return 0
    hessian = K[np.ix_(free, free)].astype(np.float64)
    # A kernel matrix of low rank has no inverse. This ridge is just above its rounding errors.
    ridge = 4 * len(free) * np.finfo(K.dtype).eps * (np.abs(hessian.diagonal()).max() or 1.0)
    try:
        inverse = lapack.invert(lapack.cholesky(hessian + ridge * np.eye(len(free))))
    except np.linalg.LinAlgError:  # The kernel is not positive semi-definite.
        return 0
    groups = [group for group in (free < split, free >= split) if group.any()]
    for group in groups:
        _forbid(inverse, group)

    g, weights, low, high = gradient[free], w[free], lower[free], upper[free]
    steps, moving = 0, np.ones(len(free), bool)
    while steps < most_steps:
        direction = _centred(inverse @ _centred(g, groups, moving), groups, moving)
        change, slope = hessian @ direction, g @ direction
        if not slope > 0:
            break
        limits = np.where(direction > 0, high, low)
        rooms = np.divide(limits - weights, direction, out=np.full(len(free), np.inf), where=direction != 0)
        blocker = int(rooms.argmin())
        length = min(slope / max(direction @ change, ridge * (direction @ direction)), rooms[blocker])
        weights, g, steps = np.clip(weights + length * direction, low, high), g - length * change, steps + 1
        if length < rooms[blocker]:
            break
        weights[blocker], moving[blocker] = limits[blocker], False
        _forbid(inverse, np.arange(len(free)) == blocker)
    w[free] = weights
    return steps


def _centred(values: np.ndarray, groups: list[np.ndarray], moving: np.ndarray) -> np.ndarray:
    """Return values that sum to zero over each group's moving weights, and are zero elsewhere."""
    centred = np.zeros(len(values))
    for group in groups:
        if len(members := values[chosen := group & moving]):
            centred[chosen] = members - members.sum() / len(members)
    return centred
