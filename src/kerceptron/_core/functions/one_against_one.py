"""Many classes from a boundary for each pair, in LIBSVM's layout.

Pairs run (0, 1), (0, 2), ..., (1, 2), ..., and a score is positive for the first of its pair. Support
vectors are grouped by class, and `dual` has a row for each other class that they face, in order.
"""

from functools import cache

import numpy as np

from kerceptron._runtime.compile import compiled


@cache
def class_pairs(classes: int) -> list[tuple[int, int]]:
    return [(first, second) for first in range(classes) for second in range(first + 1, classes)]


@cache
def pairs_of_class(classes: int) -> np.ndarray:
    """Return, for each class, the number of the pair to which each row of `dual` belongs."""
    numbers = np.zeros((classes, classes), np.intp)
    numbers[np.triu_indices(classes, 1)] = np.arange(classes * (classes - 1) // 2)
    return (numbers + numbers.T)[~np.eye(classes, dtype=bool)].reshape(classes, classes - 1)


def class_ranges(counts: np.ndarray) -> list[slice]:
    """Return each class's slice of rows that are sorted by class."""
    ends = np.cumsum(counts).tolist()
    return [slice(start, end) for start, end in zip([0, *ends[:-1]], ends, strict=True)]


@compiled()
def _standings(scores: np.ndarray, classes: int) -> np.ndarray:
    standings = np.zeros((3, classes, scores.shape[1]))
    standings[2] = np.inf
    pair = 0
    for first in range(classes):
        for second in range(first + 1, classes):
            for side, sign in ((first, 1.0), (second, -1.0)):
                wins = standings[0, side]
                total = standings[1, side]
                worst = standings[2, side]
                of_pair = scores[pair]
                for row in range(len(of_pair)):
                    wins[row] += (of_pair[row] >= 0) == (sign > 0)
                    total[row] += sign * of_pair[row]
                    worst[row] = min(worst[row], sign * of_pair[row])
            pair += 1
    return standings


def standings(scores: np.ndarray, classes: int) -> np.ndarray:
    """Return each class's wins, sum of scores and worst score, in shape (3, n_samples, n_classes)."""
    return np.asarray(_standings(np.ascontiguousarray(scores.T), classes).transpose(0, 2, 1))


def against_rest(scores: np.ndarray, classes: int) -> np.ndarray:
    """Return SVC's score for each class: its wins, with ties broken by a term that stays under a third."""
    wins, total, _ = standings(scores, classes)
    return np.asarray(wins + total / (3 * (np.abs(total) + 1)))
