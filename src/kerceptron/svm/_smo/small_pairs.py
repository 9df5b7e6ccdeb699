"""Pairs of small classes, solved in one compiled loop on kernel values that are each computed once.

Classes are gathered into bands of a few hundred rows. A band's own block of the kernel matrix serves all its
classes' pairs, and the block between two bands serves every pair with a class in each.
"""

from typing import Any

import numpy as np

from kerceptron._runtime.compile import compiled
from kerceptron.svm._smo import kkt
from kerceptron.svm._smo.pair_steps import gather_row, steps_before_newton, take_pair_steps
from kerceptron.svm._smo.starts import fill_to_total, rescale

_BAND_ROWS = 320
# The inner loop's own gradient is rounded, so the exact one may send it back a few times.
_ROUNDS = 4


def bands_of(counts: np.ndarray, most_rows: int) -> list[np.ndarray]:
    """Return the classes of each band, in rising order. Classes of over `most_rows` rows are left out."""
    bands: list[list[int]] = []
    rows = _BAND_ROWS
    for label, count in enumerate(counts.tolist()):
        if count <= most_rows:
            if rows + count > _BAND_ROWS:
                bands.append([])
                rows = 0
            bands[-1].append(label)
            rows += count
    return [np.array(band) for band in bands]


@compiled()
def _subtract_sums(totals: np.ndarray, gathered: np.ndarray, blocks: Any, w: np.ndarray) -> None:
    """Do `totals -= K @ w` in float64, gathering the rows of K that it needs."""
    places = blocks[-1]
    for row in range(len(w)):
        if w[row] != 0:
            if places[row] < 0:
                gather_row(gathered, blocks, row)
            K_row, weight = gathered[places[row]], w[row]
            for column in range(len(w)):
                totals[column] -= weight * K_row[column]


@compiled()
def _solve_pair(
    gathered: np.ndarray,
    blocks: Any,
    w: np.ndarray,
    bounds: np.ndarray,
    nu: float,
    tolerance: float,
    most_steps: int,
) -> tuple[float, float, int, bool]:
    """Improve `w` in place. Return the bias, the margin, the number of steps and whether it converged."""
    first, second, _, first_start, second_start, ups, _, _ = blocks
    count, total = len(w), 0.0
    gradient, lower, upper, change = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)
    diagonal = np.empty(count, gathered.dtype)
    for row in range(count):
        if row < ups:
            upper[row], diagonal[row] = bounds[row], first[first_start + row, first_start + row]
        else:
            place = second_start + row - ups
            lower[row], diagonal[row] = -bounds[row], second[place, place]
        if not nu:
            gradient[row] = 1 if row < ups else -1
        total += nu * bounds[row] / 2
    split = ups if nu else 0
    if nu:
        fill_to_total(w[:ups], upper[:ups], total)
        fill_to_total(w[ups:], lower[ups:], -total)
        _subtract_sums(gradient, gathered, blocks, w)
        tolerance *= min(1.0, total)
    else:
        _subtract_sums(change, gathered, blocks, w)
        for row in range(count):
            change[row] = -change[row]
        rescale(gradient, w, lower, upper, change)

    head = (gradient[:split], w[:split], lower[:split], upper[:split])
    tail = (gradient[split:], w[split:], lower[split:], upper[split:])
    steps, most_steps, converged = 0, min(most_steps, steps_before_newton(count)), False
    for attempt in range(_ROUNDS + 1):
        (top, bottom), (other_top, other_bottom) = kkt.extremes(*head), kkt.extremes(*tail)
        converged = max(top - bottom, other_top - other_bottom) <= tolerance
        if converged or attempt == _ROUNDS:
            break
        for row in range(count):
            change[row] = w[row]
        steps += take_pair_steps(
            gathered, blocks, diagonal, gradient, w, lower, upper, split, 0.95 * tolerance, most_steps - steps
        )
        for row in range(count):
            change[row] = w[row] - change[row]
        _subtract_sums(gradient, gathered, blocks, change)
    bias = kkt.bias(*tail)
    margin = (bias - kkt.bias(*head)) / 2 if nu else 0.0
    return bias - margin, margin, steps, converged


@compiled()
def solve_small_pairs(
    bands: tuple[np.ndarray, np.ndarray],
    matrices: tuple[np.ndarray, np.ndarray, np.ndarray],
    edges: np.ndarray,
    bounds: np.ndarray,
    dual: np.ndarray,
    nu: float,
    tolerance: float,
    most_steps: int,
    results: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Solve every pair whose first class is in `bands[0]` and whose second is in `bands[1]`.

    `matrices` are the two bands' own blocks and the block between them. Class c has the columns
    `edges[c]:edges[c + 1]` of `bounds` and `dual`. `nu` is 0 for the form with C. Each pair's bias, margin, steps
    and whether it converged go into `results`. An ill-conditioned pair is left unconverged, for `Solver`.
    """
    classes, most = len(edges) - 1, 0
    for band in bands:
        for label in band:
            most = max(most, 2 * (edges[label + 1] - edges[label]))
    room, places = np.empty(most * most, matrices[0].dtype), np.empty(most + 1, np.intp)
    weights, limits = np.empty(most), np.empty(most)
    biases, margins, steps, converged = results
    first_start = 0
    for first in bands[0]:
        ups, second_start = edges[first + 1] - edges[first], 0
        for second in bands[1]:
            downs = edges[second + 1] - edges[second]
            if first < second:
                count = ups + downs
                w, gathered = weights[:count], room[: count * count].reshape(count, count)
                sides = (second - 1, edges[first], 0, ups), (first, edges[second], ups, downs)
                for dual_row, column, start, size in sides:
                    for k in range(size):
                        w[start + k], limits[start + k] = dual[dual_row, column + k], bounds[column + k]
                        places[start + k] = -1
                places[-1] = 0
                blocks = (*matrices, first_start, second_start, ups, downs, places)
                pair = first * (2 * classes - first - 1) // 2 + second - first - 1
                biases[pair], margins[pair], steps[pair], converged[pair] = _solve_pair(
                    gathered, blocks, w, limits, nu, tolerance, most_steps
                )
                for dual_row, column, start, size in sides:
                    for k in range(size):
                        dual[dual_row, column + k] = w[start + k]
            second_start += downs
        first_start += ups
