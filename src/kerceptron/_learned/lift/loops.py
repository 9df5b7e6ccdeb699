"""The loops of one descent step."""

import numpy as np

from kerceptron._runtime.compile import compiled
from kerceptron.kernels._split import LaplacianTimesRBF


@compiled()
def along_curves(positions: np.ndarray, firsts: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Return the rows `[G | H]` before mixing. A position of 2.5 is halfway along a curve's third piece."""
    count, width = positions.shape
    lifted = np.empty((count, 2 * width), np.float32)
    for i in range(count):
        for j in range(width):
            piece = min(int(positions[i, j]), firsts[j + 1] - firsts[j] - 2)
            knot, share = firsts[j] + piece, positions[i, j] - piece
            for half in range(2):
                lifted[i, half * width + j] = (
                    heights[half, knot] * (1 - share) + heights[half, knot + 1] * share
                )
    return lifted


@compiled()
def onto_knots(positions: np.ndarray, firsts: np.ndarray, dG: np.ndarray, dH: np.ndarray) -> np.ndarray:
    """Return the gradient of the heights, given that of `along_curves`."""
    gradient = np.zeros((2, firsts[-1]))
    for i in range(len(positions)):
        for j in range(positions.shape[1]):
            piece = min(int(positions[i, j]), firsts[j + 1] - firsts[j] - 2)
            knot, share = firsts[j] + piece, positions[i, j] - piece
            gradient[0, knot] += dG[i, j] * (1 - share)
            gradient[0, knot + 1] += dG[i, j] * share
            gradient[1, knot] += dH[i, j] * (1 - share)
            gradient[1, knot + 1] += dH[i, j] * share
    return gradient


@compiled(reorder_sums=True)
def signed_sums(W: np.ndarray, G_by_feature: np.ndarray, numbers: int) -> np.ndarray:
    """Return, for each row i and feature j, the sum over k of `W[i, k] * sign(G[i, j] - G[k, j])`.

    Past the first `numbers` features, which are followed by categories, any difference counts as positive.
    """
    sums, zero = np.empty((len(W), len(G_by_feature)), np.float32), np.float32(0)
    for i in range(len(W)):
        weights = W[i]
        for j in range(len(G_by_feature)):
            g = G_by_feature[j]
            value, below, above = g[i], zero, zero
            for k in range(len(g)):
                below += weights[k] if value > g[k] else zero
                above += weights[k] if value < g[k] else zero
            sums[i, j] = below - above if j < numbers else below + above
    return sums


def neighbourly_order(
    kernel: LaplacianTimesRBF, lifted: np.ndarray, cell: int, random: np.random.Generator
) -> np.ndarray:
    """Return an order of the rows in which each run of `cell` is a leaf of a random projection tree."""
    if kernel.categories:
        # A level's last bits serve as a hash, which puts it at a random place about its distance from others.
        lifted, levels = lifted.copy(), slice(kernel.split - kernel.categories, kernel.split)
        distances = lifted[:, levels].astype(np.float32)
        lifted[:, levels] = 2 * distances * np.sin(distances.view(np.int32) % 1009)
    order = np.arange(len(lifted))
    _halve(np.ascontiguousarray(lifted, np.float32), order, cell, random.random((len(lifted) // cell + 2, 2)))
    return order


@compiled(reorder_sums=True)
def _halve(lifted: np.ndarray, order: np.ndarray, cell: int, draws: np.ndarray) -> None:
    """Split each run of `order` in two, along the line between two of its rows, until it is one cell."""
    keys, direction = np.empty(len(order), np.float32), np.empty(lifted.shape[1], np.float32)
    pending, used = [(0, len(order))], 0
    while pending:
        start, stop = pending.pop()
        count = stop - start
        if count <= cell:
            continue
        used += 1
        first = order[start + int(draws[used, 0] * count)]
        second = order[start + int(draws[used, 1] * count)]
        for j in range(len(direction)):
            direction[j] = lifted[first, j] - lifted[second, j]
        for place in range(start, stop):
            row, key = lifted[order[place]], np.float32(0)
            for j in range(len(direction)):
                key += row[j] * direction[j]
            keys[place] = key
        middle = start + (count + cell - 1) // cell // 2 * cell
        _partition(keys, order, start, middle, stop - 1)
        pending.append((start, middle))
        pending.append((middle, stop))


@compiled()
def _partition(keys: np.ndarray, order: np.ndarray, low: int, middle: int, high: int) -> None:
    """Move the smaller keys from `low` to `high` before `middle`, and `order` with them: Hoare's selection."""
    while low < high:
        pivot, left, right = keys[middle], low, high
        while left <= right:
            while keys[left] < pivot:
                left += 1
            while pivot < keys[right]:
                right -= 1
            if left <= right:
                keys[left], keys[right] = keys[right], keys[left]
                order[left], order[right] = order[right], order[left]
                left, right = left + 1, right - 1
        if right < middle:
            low = left
        if middle < left:
            high = right
