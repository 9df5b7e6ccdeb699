"""Checks of a loaded array that `firsts` cuts into runs, such as one run of knots for each curve."""

import numpy as np

from kerceptron._runtime.saved import require, within


def cuts_into_runs(firsts: np.ndarray, count: int, end: int, least: int) -> bool:
    """Return whether `firsts` cut the positions up to `end` into `count` runs of at least `least`."""
    spans_all = len(firsts) == count + 1 and firsts[0] == 0 and firsts[-1] == end
    return bool(spans_all and within(firsts, end + 1) and (np.diff(firsts) >= least).all())


def check_curves(count: int, firsts: np.ndarray, knots: np.ndarray) -> None:
    require(cuts_into_runs(firsts, count, len(knots), 2), "has curves that do not fit its knots")
    require(np.delete(knots[1:] > knots[:-1], firsts[1:-1] - 1).all(), "has knots out of order")
