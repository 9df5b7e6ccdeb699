"""SMO on a whole kernel matrix, in one compiled loop, so that a trial costs little more than its steps.

A held-out row has bounds of 0, so one matrix serves every fold. In regression a row has one signed weight here,
which each round confines to one side of 0. Two classes are the case of targets ±1 and an epsilon of 0.
"""

import numpy as np

from kerceptron._runtime.compile import compiled
from kerceptron.svm._smo import kkt
from kerceptron.svm._smo.pair_steps import MOST_RANKED, MOST_ROWS, take_pair_steps
from kerceptron.svm._smo.starts import rescale

# So many steps are taken on the whole matrix, since fewer do not repay copying a working set.
_STEPS_ON_WHOLE = 6000
# A problem that needs more steps for each row is ill-conditioned, and is left for the Newton steps of `Solver`.
_MOST_STEPS = 300


@compiled(reorder_sums=True)
def _subtract_product(totals: np.ndarray, K: np.ndarray, w: np.ndarray) -> None:
    """Do `totals -= w @ K`, with four rows in each pass over the totals."""
    rows, weights, used = np.zeros(len(w) + 3, np.uintp), np.zeros(len(w) + 3), 0
    for row in range(len(w)):
        rows[used], weights[used] = row, w[row]
        used += w[row] != 0
    for at in range(0, used, 4):
        a, b, c, d = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
        w_a, w_b, w_c, w_d = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
        for k in range(len(w)):
            totals[k] -= w_a * K[a, k] + w_b * K[b, k] + w_c * K[c, k] + w_d * K[d, k]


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
def _improve(K: np.ndarray, problem: np.ndarray, chosen: np.ndarray, goal: float, most_steps: int) -> int:
    """Take steps on the `chosen` columns of `problem`, whose rows are the gradient, the weights and two bounds."""
    size, block, part = len(chosen), K, problem
    if size < len(K):
        block, part, columns = np.empty((size, size), K.dtype), np.empty((4, size)), chosen.astype(np.uint32)
        for place, row in enumerate(columns):
            for k in range(4):
                part[k, place] = problem[k, row]
            for k in range(size):
                block[place, k] = K[row, columns[k]]
    diagonal = np.empty(size, K.dtype)
    for place in range(size):
        diagonal[place] = block[place, place]
    steps = take_pair_steps(block, None, diagonal, part[0], part[1], part[2], part[3], 0, goal, most_steps)
    for place, row in enumerate(chosen):
        problem[1, row] = part[1, place]
    return steps


@compiled()
def solve_on_matrix(
    K: np.ndarray,
    y: np.ndarray,
    w: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    epsilon: float,
    tolerance: float,
) -> tuple[float, np.ndarray, bool]:
    """Improve `w` in place. Return the bias, the residuals `y - K @ w`, and whether it has converged."""
    count = len(w)
    problem, residuals, change = np.empty((4, count)), np.empty(count), np.zeros(count)
    gradient, new_w, low, high = problem[0], problem[1], problem[2], problem[3]
    _leave_out(w, lower, upper)
    _subtract_product(change, K, w)
    for row in range(count):
        gradient[row], change[row] = y[row] - epsilon * np.sign(w[row]), -change[row]
    rescale(gradient, w, lower, upper, change)
    for row in range(count):
        residuals[row] = gradient[row] + epsilon * np.sign(w[row])

    steps, most_steps, chosen = 0, 1000 + _MOST_STEPS * count, np.arange(count)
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
            gradient[row], new_w[row] = residuals[row] + (-epsilon if is_up else epsilon), w[row]
            low[row], high[row] = 0.0 if is_up else lower[row], upper[row] if is_up else 0.0
        if top - bottom <= tolerance or steps >= most_steps:
            return kkt.bias(gradient, w, low, high), residuals, top - bottom <= tolerance

        allowed = _STEPS_ON_WHOLE - steps if count <= MOST_RANKED else 0
        if allowed <= 0:
            size = min(MOST_ROWS, 64 + 3 * kkt.count_free(w, low, high) // 2)
            chosen, allowed = kkt.next_working_set(gradient, w, low, high, chosen, size), most_steps - steps
        # Rough rounds come first, since the sides and the working set will change.
        goal = max(0.9 * tolerance, (top - bottom) / 10)
        steps += _improve(K, problem, chosen, goal, allowed) or most_steps
        for row in range(count):
            change[row], w[row] = new_w[row] - w[row], new_w[row]
        _subtract_product(residuals, K, change)


@compiled()
def add_pair_scores(
    scores: np.ndarray, K: np.ndarray, test: np.ndarray, dual: np.ndarray, pairs: np.ndarray
) -> None:
    """Add each weight times its kernel values on the `test` rows to the row of `scores` that `pairs` names."""
    values = np.empty(len(test))
    for row in range(len(K)):
        is_gathered = False
        for other in range(len(dual)):
            weight, pair = dual[other, row], pairs[row, other]
            if weight != 0:
                for column in range(0 if is_gathered else len(test)):
                    values[column] = K[row, test[column]]
                is_gathered = True
                for column in range(len(test)):
                    scores[pair, column] += weight * values[column]
