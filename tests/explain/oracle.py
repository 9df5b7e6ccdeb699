"""Shapley values straight from their definition, through a model's public methods alone."""

from itertools import combinations
from math import factorial

import numpy as np


def brute_force(function, row, background):
    """`row` is one row of the array or data frame `background`, in the same type."""
    count, is_frame = background.shape[1], hasattr(background, "columns")
    worth = {}
    for size in range(count + 1):
        for subset in combinations(range(count), size):
            blends = background.copy()
            for j in subset:
                if is_frame:
                    blends[blends.columns[j]] = row.iloc[0, j]
                else:
                    blends[:, j] = row[0, j]
            worth[frozenset(subset)] = np.mean(function(blends))
    values = np.zeros(count)
    for subset, value in worth.items():
        for j in set(range(count)) - subset:
            weight = factorial(len(subset)) * factorial(count - len(subset) - 1) / factorial(count)
            values[j] += weight * (worth[subset | {j}] - value)
    return values


def assert_adds_up(found, expected):
    """The value is the model's own answer, and the parts make it up."""
    np.testing.assert_allclose(found.value, expected, rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(
        found.baseline + found.contributions.sum(axis=1), found.value, rtol=1e-12, atol=1e-12
    )
