"""Prediction intervals: a model of the error's size, scaled so that it covers held-out errors (split conformal)."""

from dataclasses import replace

import numpy as np

from kerceptron._functions.expansion import KernelExpansion
from kerceptron._solvers.lift.model import expansion_of
from kerceptron._solvers.ridge import solve_ridge
from kerceptron.kernels._split import LaplacianTimesRBF

SPREAD_ROWS, SPREAD_NOISE = 800, 2.0
# In units of the mean absolute error: the least spread, the spread far from all rows, and the most that one row teaches.
LEAST_SPREAD, FAR_SPREAD, LARGEST_ERROR = 0.2, 2.5, 8.0


def fit_spread(
    lifted: np.ndarray, errors: np.ndarray, random: np.random.Generator
) -> tuple[KernelExpansion, np.ndarray]:
    """Return the model of the spread, and each absolute error over the spread that it has without that row."""
    sizes = np.minimum(errors, 10 * np.quantile(errors, 0.9) or np.inf)
    sizes = np.minimum(sizes / (sizes.mean() or 1), LARGEST_ERROR)
    chosen = random.permutation(len(errors)) < SPREAD_ROWS
    kernel, rows = LaplacianTimesRBF(lifted.shape[1] // 2), np.arange(len(errors))
    fit = solve_ridge(
        kernel, lifted, sizes[:, None] - FAR_SPREAD, SPREAD_NOISE, weights=chosen, leave_one_out=rows
    )
    assert fit.held_out is not None
    spread = replace(expansion_of(fit, lifted), intercept=np.array([FAR_SPREAD]))
    return spread, errors / np.maximum(fit.held_out[:, 0] + FAR_SPREAD, LEAST_SPREAD)


def coverage_table(ratios: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return rising coverages, and the multiple of the spread that reaches each, in shape (2, n_samples)."""
    order = np.argsort(ratios)
    # A new row is one more among these, so the largest ratio covers only n of n + 1.
    return np.array([weights[order].cumsum() / (weights.sum() + weights.mean()), ratios[order]])


def multiple_for(table: np.ndarray, coverage: float) -> float:
    return float(table[1, min(table[0].searchsorted(coverage), table.shape[1] - 1)])
