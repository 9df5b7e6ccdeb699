"""Where each feature's curve may bend, and how steep its pieces are at the start."""

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from kerceptron._learned.lift.sample import Sample

PIECES = 8
# This share of the values at each end may be outliers.
TAIL = 0.05
# A feature with no more distinct values than this has a knot at each.
FEW_VALUES = 24
TREE_LEAVES, TREE_CELLS = 24, 200_000
# Far above the best F statistic that noise reaches, so that held-out rows do not leak through the knots.
LEAST_F = 40.0
# A jump is judged on at least this many rows from each side.
NEAR, LEAST_VARIANCE = 20, 0.1
# The height of a step at the start, in standard deviations.
STEP_HEIGHT = 0.1


def thresholds(features: np.ndarray, sample: Sample) -> list[np.ndarray]:
    """Return, for each feature, the values at which a small tree finds a clear change in the target."""
    rows = slice(None, None, -(-len(sample) // max(1000, TREE_CELLS // len(features))))
    features, sample = features[:, rows], sample[rows]
    ranks = np.array([np.unique(line, return_inverse=True)[1] for line in features], np.float32)
    tree = DecisionTreeRegressor(max_leaf_nodes=TREE_LEAVES, min_samples_leaf=5, random_state=0)
    nodes = tree.fit(ranks.T, sample.Y, sample.weights).tree_
    members = tree.decision_path(ranks.T).tocsc()
    found: list[list[float]] = [[] for _ in features]
    for node in np.flatnonzero(nodes.children_left >= 0):
        feature = nodes.feature[node]
        rows = members.indices[members.indptr[node] : members.indptr[node + 1]]
        rows = rows[np.argsort(ranks[feature, rows], kind="stable")]
        left = int(np.sum(ranks[feature, rows] <= nodes.threshold[node]))
        if _jumps(sample.Y[rows[:left]], sample.Y[rows[left:]]):
            found[feature].append(features[feature, rows[left - 1]])
    return [np.unique(values) for values in found]


def _jumps(left: np.ndarray, right: np.ndarray) -> bool:
    """Whether the target changes at the split itself, and not gradually. Rows are in the feature's order."""
    near = int(min(len(left), len(right), max(NEAR, (len(left) + len(right)) / 50)))
    before, after = left[-near:], right[:near]
    jump = np.sum((before.mean(axis=0) - after.mean(axis=0)) ** 2)
    # Rare classes have heavy tails, so no rows are taken to be much less noisy than the whole.
    variance = max(LEAST_VARIANCE * left.shape[1], np.sum(before.var(axis=0) + after.var(axis=0)) / 2)
    return bool(jump * near / 2 > LEAST_F * variance)


def with_steps(knots: np.ndarray, distinct: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the knots with one on each side of each step, and the steps that lie among the `distinct` values."""
    steps = steps[(distinct[0] <= steps) & (steps < distinct[-1])]
    return np.unique([*knots, *steps, *distinct[distinct.searchsorted(steps, "right")]]), steps


def starting_curve(values: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the knots, and the rise over each piece. A sharp step follows each value in `steps`."""
    x = np.sort(values[np.isfinite(values)])
    distinct, counts = np.unique(x, return_counts=True)
    knots = distinct
    if len(distinct) <= 2:  # A rare flag rises no more than an even one, which is by two deviations.
        return distinct, np.full(max(0, len(distinct) - 1), 2.0)
    if len(distinct) > FEW_VALUES:
        shares = [*np.linspace(0, 1, PIECES + 1), TAIL / 2, 1 - TAIL / 2]
        knots = np.unique(np.quantile(x, shares, method="nearest"))
        if counts.max() > 2 * len(x) / PIECES:  # One value, often 0, would take the knots of all the others.
            others = x[x != distinct[counts.argmax()]]
            knots = np.union1d(
                knots, np.quantile(others, np.linspace(0, 1, 2 * PIECES + 1), method="nearest")
            )
    knots, steps = with_steps(knots, distinct, steps)

    def standardised(rises: np.ndarray) -> np.ndarray:
        rises = rises / rises.max()
        return np.asarray(rises / np.interp(x, knots, np.append(0, rises.cumsum())).std())

    by_rank = np.diff(x.searchsorted(knots) + x.searchsorted(knots, "right")).astype(float)
    low, high = np.quantile(distinct, [TAIL, 1 - TAIL], method="nearest")
    by_value = np.minimum(np.diff(knots), high - low)  # An outlier must not flatten the rest.
    rises = standardised(standardised(by_rank) + standardised(by_value))
    rises[knots.searchsorted(steps)] += STEP_HEIGHT
    return knots, rises
