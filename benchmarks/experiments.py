"""Few runs of a smooth function without noise, beside scikit-learn's Matérn process."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern
from sklearn.metrics import root_mean_squared_error

from benchmarks.harness import print_table
from kerceptron import LearnedKernelRegressor

BRANIN_MINIMUM = 0.397887
SEEDS = range(5)


def branin(unit: np.ndarray) -> np.ndarray:
    a, b = (15 * unit - [5, 0]).T
    return (
        (b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6) ** 2
        + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a)
        + 10
    )


def borehole(unit: np.ndarray) -> np.ndarray:
    low = np.array([0.05, 100, 63_070, 990, 63.1, 700, 1120, 9855])
    high = np.array([0.15, 50_000, 115_600, 1110, 116, 820, 1680, 12_045])
    bore, reach, upper, upper_head, lower, lower_head, length, conductivity = (low + unit * (high - low)).T
    logarithm = np.log(reach / bore)
    resistance = 1 + 2 * length * upper / (logarithm * bore**2 * conductivity) + upper / lower
    return 2 * np.pi * upper * (upper_head - lower_head) / (logarithm * resistance)


def error_ratio(function: Callable[[np.ndarray], np.ndarray], columns: int, rows: int, seed: int) -> float:
    """Return our RMSE over the peer's."""
    X, new = np.split(np.random.default_rng(seed).random((rows + 2000, columns)), [rows])
    y, kernel = function(X), ConstantKernel() * Matern(np.ones(columns), nu=2.5)
    with warnings.catch_warnings(action="ignore"):
        # Without restarts, its lengths often collapse and it predicts a constant.
        peer = GaussianProcessRegressor(
            kernel, alpha=1e-8, normalize_y=True, n_restarts_optimizer=5, random_state=0
        )
        theirs = peer.fit(X, y).predict(new)
    ours = LearnedKernelRegressor().fit(X, y).predict(new)
    return root_mean_squared_error(function(new), ours) / root_mean_squared_error(function(new), theirs)


def guided_minimum(seed: int, runs: int = 25, random_runs: int = 8) -> float:
    """Return how far above Branin's minimum the best run is. Each run has the best expected improvement."""
    random = np.random.default_rng(seed)
    X = random.random((random_runs, 2))
    while len(X) < runs:
        candidates = random.random((20_000, 2))
        means, deviations = LearnedKernelRegressor().fit(X, branin(X)).predict(candidates, return_std=True)
        z = (branin(X).min() - means) / deviations
        X = np.vstack([X, candidates[np.argmax(deviations * (z * norm.cdf(z) + norm.pdf(z)))]])
    return float(branin(X).min() - BRANIN_MINIMUM)


def run(data: Path | None) -> None:
    def lines():
        for function, columns in ((branin, 2), (borehole, 8)):
            for rows in (40, 150):
                ratios = [error_ratio(function, columns, rows, seed) for seed in SEEDS]
                yield [function.__name__, rows, f"{np.median(ratios):.2f} ({max(ratios):.2f})"]

    header = ["Function", "Rows", "Over the peer's"]
    print_table("RMSE on five seeds: median (worst)", header, lines())
    print_table(
        "Branin after 25 guided runs",
        ["Seed", "Above the minimum"],
        ([seed, guided_minimum(seed)] for seed in SEEDS),
    )
