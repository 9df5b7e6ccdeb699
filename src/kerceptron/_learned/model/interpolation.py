"""Piecewise-linear curves, which are flat beyond their knots."""

from functools import partial

import numpy as np

from kerceptron._runtime.compile import compiled, read_only
from kerceptron._runtime.threads import for_ranges

# Rough nanoseconds to find one value's piece.
_SEARCH_COST = 15


def pieces_of(knots: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the knot on each value's left, and the share of the way to the next."""
    places = np.interp(values, knots, np.arange(len(knots)))
    left = np.fmin(places, len(knots) - 2).astype(int)
    return left, places - left


def along(knots: np.ndarray, heights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return each column of `heights` at these values, in shape (n_values, n_columns)."""
    left, share = pieces_of(knots, values)
    return np.asarray(heights[left] + share[:, None] * (heights[left + 1] - heights[left]))


def interpolate(
    features: np.ndarray,
    kept: np.ndarray,
    firsts: np.ndarray,
    knots: np.ndarray,
    heights: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write curve j at `features[kept[j]]` into `out[:, :, j]`, or add up the curves if that axis has length 1.

    Curve j has the knots from `firsts[j]` to `firsts[j + 1]`, and is flat beyond them. `heights` has shape
    (n_knots, n_outputs), and `out` has (n_samples, n_outputs, n_curves). A feature of NaN gives 0.
    """
    out[:] = 0
    arrays = map(read_only, (features, kept, firsts, knots, heights))
    for_ranges(partial(_add_curves, *arrays, out), len(out), len(kept) * (_SEARCH_COST + heights.shape[1]))


@compiled()
def _add_curves(
    features: np.ndarray,
    kept: np.ndarray,
    firsts: np.ndarray,
    knots: np.ndarray,
    heights: np.ndarray,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    for block in range(start, stop, 128):  # These rows of `out` stay in the cache.
        for j in range(len(kept)):
            first, last, place = firsts[j], firsts[j + 1] - 1, j % out.shape[2]
            for row in range(block, min(block + 128, stop)):
                value = features[kept[j], row]
                if np.isnan(value):
                    continue
                left, count = first, last - first
                while count > 1:  # A binary search without branches.
                    half = count // 2
                    left += half * (knots[left + half] <= value)
                    count -= half
                share = min(1.0, max(0.0, (value - knots[left]) / (knots[left + 1] - knots[left])))
                for output in range(heights.shape[1]):
                    low, high = heights[left, output], heights[left + 1, output]
                    # Exact at the knots, so that a level keeps its very value, and monotone between them.
                    out[row, output, place] += high if share == 1 else low + share * (high - low)
