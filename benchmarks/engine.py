"""Kernel matrices, `apply` and start-up."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import pairwise as scikit

from benchmarks.harness import geometric_mean, measure, print_table, race, warm
from kerceptron import pairwise
from kerceptron.kernels import RBF

KERNELS = ("linear", "poly", "sigmoid", "rbf", "laplacian", "chi2")
WIDTHS = (16, 128, 900)
SIDE = 3000

FIRST_FIT = """
import time, kerceptron
from sklearn.datasets import load_digits
X, y = load_digits(return_X_y=True)
model, start = kerceptron.{}(), time.perf_counter()
model.fit(X, y).predict(X)
print(time.perf_counter() - start)
"""


def matrix_ratio(kernel: str, features: int, dtype: type, itself: bool = False) -> float:
    X, Y = np.random.default_rng(0).random((2, SIDE, features)).astype(dtype)
    numbers = {} if kernel == "linear" else {"gamma": 1 / features}
    # BLAS spreads the dot products over the cores; the other two need n_jobs for that.
    jobs = -1 if kernel in ("laplacian", "chi2") else None
    ours = partial(pairwise.pairwise_kernels, Y=Y, metric=kernel, **numbers)
    theirs = partial(scikit.pairwise_kernels, Y=Y, metric=kernel, n_jobs=jobs, **numbers)
    np.testing.assert_allclose(ours(X)[:99], theirs(X[:99]), rtol=1e-4)
    other = None if itself else Y
    our_seconds, their_seconds = race(partial(ours, X, Y=other), partial(theirs, X, Y=other))
    return their_seconds / our_seconds


def matrix_rows(dtype: type) -> Iterator[list]:
    ratios = []
    for kernel in KERNELS:
        ratios += [matrix_ratio(kernel, features, dtype) for features in WIDTHS]
        # scikit-learn halves the work of a table against itself only for dot products, so that case is the hardest.
        itself = (
            "" if kernel in ("laplacian", "chi2") else matrix_ratio(kernel, WIDTHS[-1], dtype, itself=True)
        )
        yield [kernel, *ratios[-len(WIDTHS) :], itself]
    yield [f"geometric mean {geometric_mean(ratios):.2f}, least {min(ratios):.2f}", *[""] * (len(WIDTHS) + 1)]


def apply_row() -> list:
    rng = np.random.default_rng(0)
    (X, Y), weights = rng.random((2, 20_000, 16), np.float32), rng.standard_normal(20_000, np.float32)
    ours = warm(lambda: RBF(1 / 16).apply(X, Y, weights))
    theirs = min(
        (
            measure(
                lambda n=rows: np.concatenate(
                    [scikit.rbf_kernel(X[i : i + n], Y) @ weights for i in range(0, len(X), n)]
                ),
                1,
            )
            for rows in (100, 1000)
        ),
        key=lambda measured: measured.seconds,
    )
    error = float(abs(ours.result - theirs.result).max() / abs(theirs.result).max())
    return [
        ours.seconds,
        theirs.seconds,
        theirs.seconds / ours.seconds,
        ours.megabytes,
        theirs.megabytes,
        error,
    ]


def start_up_row(learner: str) -> list:
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-c", FIRST_FIT.format(learner)]
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
        runs = [
            subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
            for _ in range(2)
        ]
    return [learner, *(float(run.stdout) for run in runs), *("compiling" in run.stderr for run in runs)]


def run(data: Path | None) -> None:
    for dtype in (np.float32, np.float64):
        title = f"Times scikit-learn's speed on a {SIDE} x {SIDE} matrix, {dtype.__name__}"
        header = ["Kernel", *(f"{features} features" for features in WIDTHS), f"{WIDTHS[-1]}, against itself"]
        print_table(title, header, matrix_rows(dtype))
    header = ["Ours, s", "Chunked scikit-learn, s", "Ratio", "Our MB", "Their MB", "Relative difference"]
    print_table("RBF apply, 20,000 x 20,000 x 16, float32", header, [apply_row()])
    learners = ("Perceptron", "KernelPerceptron", "MaxMarginPerceptron", "BudgetPerceptron")
    header = ["Learner", "First process, s", "Second, s", "First compiles", "Second compiles"]
    print_table("Fit and predict on the digits, from an empty cache", header, map(start_up_row, learners))
