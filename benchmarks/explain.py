"""What an explanation costs beside a prediction, and how close it comes to exact Shapley values.

`python -m benchmarks.explain speed` or `accuracy` runs one section. A data folder may follow the name.
"""

import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1

from benchmarks.harness import print_table, race
from kerceptron import KernelRidge, LearnedKernelClassifier, LearnedKernelRegressor, Perceptron, explain, svm
from kerceptron.tables import fit_file
from tests.explain.oracle import brute_force

TABLES = ("abalone", "california", "concrete", "insurance", "kin8nm")


def speeds(rows: int) -> Iterator[list[Any]]:
    X, y = make_friedman1(rows + 20, 20, noise=1, random_state=0)
    frame, is_high = pd.DataFrame(X).add_prefix("x"), y > np.median(y)
    models = {
        "`auto`, on a data frame": (
            lambda: fit_file(frame[20:].assign(y=is_high[20:]), model="auto").model,
            frame,
        ),
        "`LearnedKernelClassifier`, on a data frame": (
            lambda: LearnedKernelClassifier().fit(frame[20:], is_high[20:]),
            frame,
        ),
        "`LearnedKernelRegressor`, on an array": (lambda: LearnedKernelRegressor().fit(X[20:], y[20:]), X),
        "`SVC`, on an array": (lambda: svm.SVC().fit(X[20:], is_high[20:]), X),
        "`KernelRidge`, on an array": (lambda: KernelRidge(kernel="rbf").fit(X[20:], y[20:]), X),
        "`Perceptron`, on an array": (lambda: Perceptron().fit(X[20:], is_high[20:]), X),
    }
    for name, (fit, new) in models.items():
        explain(fit(), new[:1])  # Compiles.
        model = fit()
        start = time.perf_counter()
        explain(model, new[:1])
        first = time.perf_counter() - start
        predict, one, batch = race(
            partial(model.predict, new[:1]),
            partial(explain, model, new[:1]),
            partial(explain, model, new[:20]),
            rounds=3,
        )
        yield [name, 1e3 * predict, 1e3 * one, round(one / predict), round(first / predict), 1e3 * batch / 20]


def six_column_tables(data: Path | None, rows: int) -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    X, y = make_friedman1(rows, 6, noise=1, random_state=0)
    yield "generated", pd.DataFrame(X).add_prefix("x"), y
    for name in TABLES if data else ():
        table = (
            pd.read_csv(data / "tables" / "regression" / f"{name}.csv").dropna().sample(rows, random_state=0)
        )
        yield name, table.iloc[:, :6], table.iloc[:, -1].to_numpy()


def errors(data: Path | None, rows: int, explained: int) -> Iterator[list[Any]]:
    for name, X, y in six_column_tables(data, rows + explained):
        new, known, y = X[:explained], X[explained:], y[explained:]
        number = LearnedKernelRegressor().fit(known, y)
        kind = LearnedKernelClassifier().fit(known, y > np.median(y))
        worst = []
        for model, answer in (
            (number, number.predict),
            (kind, lambda X, kind=kind: kind.predict_proba(X)[:, 1]),
        ):
            exact = np.array([brute_force(answer, new[i : i + 1], known) for i in range(explained)])
            worst.append(f"{np.abs(explain(model, new).contributions - exact).max() / np.ptp(exact):.1%}")
        yield [name, *worst]


def speed(data: Path | None, rows: int = 5000) -> None:
    header = [
        "Model",
        "Predict, ms",
        "Explain, ms",
        "Ratio",
        "Ratio, a model's first call",
        "In a batch, ms a row",
    ]
    print_table(f"One row of 20 columns, after {rows:,} training rows", header, speeds(rows))


def accuracy(data: Path | None, rows: int = 1000, explained: int = 6) -> None:
    title = f"The largest error in {explained} rows, over the range of brute-force values on {rows:,} training rows"
    print_table(title, ["Six columns of", "A number", "A probability"], errors(data, rows, explained))


def run(data: Path | None) -> None:
    speed(data)
    accuracy(data)


if __name__ == "__main__":
    {"speed": speed, "accuracy": accuracy}[sys.argv[1]](Path(sys.argv[2]) if sys.argv[2:] else None)
