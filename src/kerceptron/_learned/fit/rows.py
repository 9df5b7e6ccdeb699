"""The rows that the fit learns from, and what their weights and repeats mean.

Equal rows are merged and their weights added, so a weight of k is k such rows. Among measurements, equal rows are
copies, which must not leak into each other's held-out scores. Where chance explains them, they are separate
observations, and the folds share them, as they share the counts of a frequency table.
"""

from dataclasses import dataclass

import numpy as np

from kerceptron._data.columns import Columns
from kerceptron._learned.fit.near_copies import subjects_of

# A number with no more values than this is no measurement.
_FEW_VALUES = 20
# Separate observations of one row are dealt out in at most this many parts.
MOST_PARTS = 8
# A weight must stay above 0 and finite, whatever it is divided by.
_LIGHTEST = 1e-12


@dataclass(frozen=True, eq=False)
class DistinctRows:
    """`kept` numbers the rows to fit, and `places` gives every given row's position among those.

    `groups` are numbered from 0 in a random order. `has_groups` is whether the user's groups join any rows.
    """

    kept: np.ndarray
    places: np.ndarray
    weights: np.ndarray
    groups: np.ndarray
    has_groups: bool
    are_observations: bool


def distinct_rows(
    X: Columns,
    y: np.ndarray,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
    random: np.random.Generator,
) -> DistinctRows:
    """Merge the rows whose inputs, target and group are equal."""
    if len(X) == 1:
        raise ValueError("The learned kernel needs two rows or more, but there is only 1 sample.")
    inputs = X.row_ids()
    groups = subjects_of(X, inputs) if groups is None else groups
    given = np.zeros(len(X), np.intp) if groups is None else np.unique(groups, return_inverse=True)[1]
    if groups is not None and not given.any():
        raise ValueError("groups has only one group, so no rows can be held out. Pass two or more, or None.")
    order = np.lexsort((y, inputs, given))
    differs = (np.diff(given[order]) != 0) | (np.diff(inputs[order]) != 0) | (np.diff(y[order]) != 0)
    is_first = np.append(True, differs)
    places = np.empty(len(X), np.intp)
    places[order] = is_first.cumsum() - 1
    kept = order[is_first]
    totals = np.bincount(places, None if weights is None else weights / weights.max())
    counts, bounded = np.bincount(places), _bounded(totals, inputs[kept])

    has_outcomes = y.dtype.kind != "f" or len(np.unique(y)) <= _FEW_VALUES
    are_observations = len(kept) == 1 or (
        _are_observations(X[kept], inputs[kept], bounded)
        and (has_outcomes or not _are_copies(inputs[kept], y[kept], counts))
    )
    if not (are_observations and has_outcomes):
        totals = bounded
    if are_observations:
        masses = totals * len(X) / totals.sum()
        if weights is not None and has_outcomes and _is_frequency_table(inputs, y, counts):
            counts = masses = masses * np.clip(weights.mean(), 1, 1 / _LIGHTEST)
        parts = np.clip(np.rint(counts), 1 + (len(kept) == 1), MOST_PARTS).astype(int)
        # Each given row stands for one of its parts.
        turns = np.empty(len(X), np.intp)
        turns[order] = np.arange(len(X)) - np.flatnonzero(is_first)[places[order]]
        places = (parts.cumsum() - parts)[places] + turns % parts[places]
        kept, totals = np.repeat(kept, parts), _dealt(masses, counts, parts, random)
    else:
        totals = totals / totals.mean()

    if groups is not None:
        together = given[kept]
    elif has_outcomes and not are_observations:
        # Holding out one outcome of some inputs would leave only the other outcomes to predict it from.
        together = inputs[kept]
    else:
        together = np.arange(len(kept))
    has_groups = groups is not None and bool(together.max() + 1 < len(kept))
    shuffled = random.permutation(together.max() + 1)[together]
    return DistinctRows(kept, places, np.maximum(totals, _LIGHTEST), shuffled, has_groups, are_observations)


def rows_for_each_label(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return how many of each row's group it takes to say as much as one label.

    That is 1 where a group's labels agree only by chance, by Fleiss's kappa, and the whole group where they always
    do, as for the images of one patient. A group's own effect would grow without end to explain those.
    """
    sizes, shares = np.bincount(groups), np.bincount(labels) / len(labels)
    alike = np.unique(groups * len(shares) + labels, return_counts=True)[1]
    disagreement = 1 - float(alike @ (alike - 1)) / float(sizes @ (sizes - 1))
    return np.asarray(np.clip((1 - shares @ shares) / max(disagreement, _LIGHTEST), 1, sizes[groups]))


def _dealt(
    masses: np.ndarray, counts: np.ndarray, parts: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Return each part's mass. The parts of many observations differ as random shares of those would."""
    owners = np.repeat(np.arange(len(parts)), parts)
    deviations = np.sqrt(np.maximum(1 - parts / counts, 0) * parts / counts)[owners]
    shares = np.exp(deviations * random.standard_normal(len(owners)))
    return np.asarray(shares * (masses / np.bincount(owners, shares))[owners])


def _bounded(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Return weights in which no one set of inputs, among n, has more than the root of n times the mean.

    This is the bound of truncated importance sampling. Without it, copies of one row could outweigh the table.
    """
    totals = np.bincount(inputs, weights)
    falling, root = np.sort(totals)[::-1], np.sqrt(len(totals))
    # With the k heaviest at the bound, it is the sum of the others over (root - k).
    heavy = np.arange(np.ceil(root), dtype=int)
    bounds = falling[::-1].cumsum()[::-1][heavy] / (root - heavy)
    return np.asarray(weights * np.minimum(1, bounds.min() / np.maximum(totals, _LIGHTEST))[inputs])


def _is_frequency_table(inputs: np.ndarray, y: np.ndarray, repeats: np.ndarray) -> bool:
    """Return whether each row counts the observations of one outcome, so that its weight is no exposure.

    Rows of single observations with equal inputs often share an outcome too, and those of a frequency table do
    not. `repeats` counts the given rows of each distinct one. The weights themselves have no say.
    """
    sizes, outcomes = np.bincount(inputs), np.unique(y, return_counts=True)[1]
    chance = outcomes @ (outcomes - 1) / (len(y) * (len(y) - 1))
    expected, found = chance * (sizes @ (sizes - 1)) / 2, repeats @ (repeats - 1) / 2
    # Lone rows say nothing either way, so a table that has many needs a few pairs.
    return bool(4 * (found + np.mean(sizes == 1)) < expected)


def _are_copies(inputs: np.ndarray, y: np.ndarray, repeats: np.ndarray) -> bool:
    """Return whether the targets of these distinct rows are noisy, and those that repeat do not do so by chance.

    A value that other inputs have too, as many policies have no claim, repeats by chance.
    """
    _, values, holders = np.unique(y, return_inverse=True, return_counts=True)
    extra = repeats - 1
    return bool(extra[holders[values] == 1].sum() > 0.9 * extra.sum() and inputs.max() + 1 < 0.95 * len(y))


def _are_observations(X: Columns, inputs: np.ndarray, weights: np.ndarray) -> bool:
    """Return whether equal inputs are to be expected: most have several targets, or they fill a small grid."""
    targets = np.bincount(inputs)
    if weights[targets[inputs] > 1].sum() > weights.sum() / 2:
        return True
    combinations = 1
    for column in X:
        values = int(column.ranks().max()) + 1
        combinations *= values
        if combinations > 4 * len(targets) or (values > _FEW_VALUES and column.kind != "category"):
            return False
    return True
