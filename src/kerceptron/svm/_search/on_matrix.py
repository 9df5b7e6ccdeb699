"""SMO on a whole kernel matrix, in compiled loops, so that a trial costs little more than its steps.

A held-out row has bounds of 0, so one matrix serves every fold. In regression a row has one signed weight here,
which each working set confines to one side of 0. A classifier is the case of targets ±1 and an epsilon of 0.
"""

import numpy as np

from kerceptron._runtime.compile import compiled
from kerceptron.svm._smo import kkt
from kerceptron.svm._smo.pair_steps import MOST_ROWS, take_pair_steps
from kerceptron.svm._smo.starts import rescale
from kerceptron.svm._smo.working_set import next_working_set

# A problem that needs more is ill-conditioned, and is left for the Newton steps of `Solver`.
_STEPS_PER_ROW = 100
# A working set has room for the free weights, half as many again, and this many.
_SPARE_ROWS = 160


@compiled()
def _subtract_rows(totals: np.ndarray, K: np.ndarray, rows: np.ndarray, split: int, w: np.ndarray) -> None:
    """Do `totals -= w @ K[rows][:, rows]`. The rows before `split` are consecutive, and so are the rest."""
    for place in range(len(w)):
        weight = w[place]
        for start, stop in ((0, split), (split, len(w))):
            if weight != 0 and start < stop:
                part, K_row = totals[start:stop], K[rows[place], rows[start] :]
                for column in range(len(part)):
                    part[column] -= weight * K_row[column]


@compiled()
def _leave_out(w: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> None:
    """Set the weights of held-out rows to 0, and take as much from the opposite sign, so that the sum stays 0."""
    excess = 0.0
    for row in range(len(w)):
        if lower[row] == upper[row]:
            excess, w[row] = excess - w[row], 0
    for row in range(len(w)):
        if w[row] * excess > 0:
            cut = w[row] if abs(w[row]) < abs(excess) else excess
            excess, w[row] = excess - cut, w[row] - cut


@compiled()
def _solve(
    K: np.ndarray, rows: np.ndarray, split: int, problem: np.ndarray, epsilon: float, tolerance: float
) -> tuple[float, bool]:
    """`problem` holds the rows' targets, weights and two bounds. Return the bias, and whether it converged."""
    residuals, w, lower, upper, count = problem[0], problem[1], problem[2], problem[3], len(rows)
    gradient, change, low, high = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)
    _leave_out(w, lower, upper)
    _subtract_rows(change, K, rows, split, w)
    for row in range(count):
        gradient[row], change[row] = residuals[row] - epsilon * np.sign(w[row]), -change[row]
    rescale(gradient, w, lower, upper, change)
    for row in range(count):
        residuals[row] = gradient[row] + epsilon * np.sign(w[row])

    steps_left, chosen = 1000 + _STEPS_PER_ROW * count, np.arange(count)
    while True:
        top, bottom = -np.inf, np.inf
        for row in range(count):
            if w[row] < upper[row]:
                top = max(top, residuals[row] + (epsilon if w[row] < 0 else -epsilon))
            if w[row] > lower[row]:
                bottom = min(bottom, residuals[row] + (-epsilon if w[row] > 0 else epsilon))
        for row in range(count):
            # A weight of 0 takes the side that its residual pulls it to, if it has two.
            is_pulled_up = (lower[row] == 0) | ((upper[row] > 0) & (2 * residuals[row] > top + bottom))
            is_up = (w[row] > 0) | ((w[row] == 0) & is_pulled_up)
            gradient[row] = residuals[row] + (-epsilon if is_up else epsilon)
            low[row], high[row] = 0.0 if is_up else lower[row], upper[row] if is_up else 0.0
        if top - bottom <= tolerance or steps_left <= 0:
            return kkt.bias(gradient, w, low, high), top - bottom <= tolerance

        size = min(MOST_ROWS, _SPARE_ROWS + 3 * kkt.count_free(w, low, high) // 2)
        chosen = next_working_set(gradient, w, low, high, chosen, size)
        size = len(chosen)
        block, diagonal = np.empty((size, size), K.dtype), np.empty(size, K.dtype)
        part, columns = np.empty((4, size)), np.empty(size, np.uint32)
        for place, row in enumerate(chosen):
            part[0, place], part[1, place] = gradient[row], w[row]
            part[2, place], part[3, place], columns[place] = low[row], high[row], rows[row]
        for place in range(size):
            K_row, block_row = K[columns[place]], block[place]
            for column in range(size):
                block_row[column] = K_row[columns[column]]
            diagonal[place] = block_row[place]
        goal = max(0.9 * tolerance, (top - bottom) / 10)
        steps = take_pair_steps(
            block, None, diagonal, part[0], part[1], part[2], part[3], 0, goal, steps_left
        )
        steps_left, change[:] = steps_left - steps if steps else 0, 0
        for place, row in enumerate(chosen):
            change[row], w[row] = part[1, place] - w[row], part[1, place]
        _subtract_rows(residuals, K, rows, split, change)


@compiled()
def solve_on_matrix(
    K: np.ndarray,
    edges: np.ndarray,
    sides: np.ndarray,
    targets: np.ndarray,
    bounds: np.ndarray,
    dual: np.ndarray,
    epsilon: float,
    tolerance: float,
) -> tuple[np.ndarray, bool]:
    """Improve `dual` in place. Return each output's bias, and whether all have converged.

    Class c has the rows `edges[c]:edges[c + 1]`. `sides[output]` names its two classes, each with its row of `dual`
    and of `targets`. In regression, the second class is empty.
    """
    biases, all_converged = np.empty(len(sides)), True
    for output in range(len(sides)):
        (first, first_layer), (second, second_layer) = sides[output, 0], sides[output, 1]
        split = edges[first + 1] - edges[first]
        rows = np.empty(split + edges[second + 1] - edges[second], np.intp)
        problem = np.empty((4, len(rows)))
        for place in range(len(rows)):
            row = rows[place] = edges[first] + place if place < split else edges[second] + place - split
            layer = first_layer if place < split else second_layer
            problem[0, place], problem[1, place] = targets[layer, row], dual[layer, row]
            problem[2, place] = -bounds[row] if place >= split or split == len(rows) else 0
            problem[3, place] = bounds[row] if place < split else 0
        biases[output], converged = _solve(K, rows, split, problem, epsilon, tolerance)
        all_converged &= converged
        for place in range(len(rows)):
            dual[first_layer if place < split else second_layer, rows[place]] = problem[1, place]
    return biases, all_converged


@compiled()
def add_scores(
    scores: np.ndarray, K: np.ndarray, test: np.ndarray, dual: np.ndarray, outputs: np.ndarray
) -> None:
    """Add each weight times its kernel values on the `test` rows to the row of `scores` that `outputs` names."""
    values = np.empty(len(test))
    for row in range(len(K)):
        K_row, is_gathered = K[row], False
        for layer in range(len(dual)):
            weight, totals = dual[layer, row], scores[outputs[row, layer]]
            if weight != 0:
                for column in range(0 if is_gathered else len(test)):
                    values[column] = K_row[test[column]]
                is_gathered = True
                for column in range(len(test)):
                    totals[column] += weight * values[column]
