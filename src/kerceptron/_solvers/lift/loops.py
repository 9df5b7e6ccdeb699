"""The loops of one descent step."""

import numpy as np

from kerceptron._compile import compiled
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
            own, below, above = g[i], zero, zero
            for k in range(len(g)):
                below += weights[k] if own > g[k] else zero
                above += weights[k] if own < g[k] else zero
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
    draws = random.random((len(lifted) // cell + 2, 2))
    order, pending, used = np.arange(len(lifted)), [(0, len(lifted))], 0
    while pending:
        start, stop = pending.pop()
        count = stop - start
        if count <= cell:
            continue
        rows, used = order[start:stop], used + 1
        first, second = rows[int(draws[used, 0] * count)], rows[int(draws[used, 1] * count)]
        order[start:stop] = rows[(lifted.take(rows, axis=0) @ (lifted[first] - lifted[second])).argsort()]
        middle = start + (count + cell - 1) // cell // 2 * cell
        pending.append((start, middle))
        pending.append((middle, stop))
    return order
