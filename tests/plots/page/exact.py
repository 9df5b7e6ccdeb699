"""The perceptron and the distance between two convex hulls, in exact fractions."""

from fractions import Fraction
from itertools import combinations_with_replacement


def fractions(values):
    return [Fraction(str(value)) for value in values]


def by_hand(X, y, start, rate, tie, epochs):
    """The textbook rule: (row, score, *weights, b) for each update."""
    w, rate, steps = fractions(start), Fraction(str(rate)), []
    for _ in range(epochs):
        for row, (point, label) in enumerate(zip(X.tolist(), y.tolist(), strict=True)):
            x = [*fractions(point), 1]
            z = sum(a * b for a, b in zip(w, x, strict=True))
            if label * z <= 0 if tie == "mistake" else (z >= 0) != (label > 0):
                w = [a + rate * label * b for a, b in zip(w, x, strict=True)]
                steps.append([row, *map(float, (z, *w))])
    return steps


def hull_distance(X, y):
    """Of classes that a line splits: the least distance from a point of one to a segment within the other."""
    above, below = ([fractions(point) for point in X[y == sign].tolist()] for sign in (1, -1))
    return (
        min(
            _squared_distance(point, *segment)
            for points, others in ((above, below), (below, above))
            for point in points
            for segment in combinations_with_replacement(others, 2)
        )
        ** 0.5
    )


def _squared_distance(point, start, end):
    (x, y), (dx, dy) = ((p[0] - start[0], p[1] - start[1]) for p in (point, end))
    share = min(1, max(0, (x * dx + y * dy) / (dx * dx + dy * dy))) if dx or dy else 0
    return (x - share * dx) ** 2 + (y - share * dy) ** 2
