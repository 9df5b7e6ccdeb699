"""BudgetPerceptron, `compress` and Nystroem."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import kernel_approximation
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline

from benchmarks import datasets
from benchmarks.datasets import Split
from benchmarks.harness import measure, print_table, race, resident_megabytes, warm
from kerceptron import BudgetPerceptron, MaxMarginPerceptron, compress
from kerceptron.features import Nystroem

GAMMAS = {"letter": 2 / 16, "ijcnn1": 1 / 22}
BATCH = 1000


def shuffled_batches(split: Split, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    order = np.random.default_rng(seed).permutation(len(split.y))
    return [
        (split.X[order[i : i + BATCH]], split.y[order[i : i + BATCH]]) for i in range(0, len(order), BATCH)
    ]


def budget_pass(batches: list, classes: np.ndarray, gamma: float, budget: int = 500) -> Any:
    model = BudgetPerceptron(budget=budget, gamma=gamma)
    for X, y in batches:
        model.partial_fit(X, y, classes=classes)
    return model


def nystroem_pass(batches: list, classes: np.ndarray, gamma: float, budget: int = 500) -> Any:
    features = kernel_approximation.Nystroem(gamma=gamma, n_components=budget, random_state=0).fit(
        batches[0][0]
    )
    model = SGDClassifier(random_state=0)
    for X, y in batches:
        model.partial_fit(features.transform(X), y, classes=classes)
    return make_pipeline(features, model)


def one_pass_row(split: Split, gamma: float) -> list:
    classes, cells = np.unique(split.y), []
    budget_pass(shuffled_batches(split, 0), classes, gamma)
    for learn in (budget_pass, nystroem_pass):
        runs = [
            measure(partial(learn, shuffled_batches(split, seed), classes, gamma), 1) for seed in range(5)
        ]
        accuracy = np.mean([run.result.score(split.X_test, split.y_test) for run in runs])
        cells += [f"{100 * accuracy:.2f}%", float(np.mean([run.seconds for run in runs]))]
    return [split.name, *cells, cells[3] / cells[1]]


def one_row_at_a_time(split: Split, gamma: float) -> list:
    rows = np.random.default_rng(0).permutation(len(split.y))[:6000]
    X, y, seconds = split.X[rows], split.y[rows], np.zeros(2)
    models, calls = (BudgetPerceptron(gamma=gamma), SGDClassifier()), np.array([300, 30])
    for model in models:
        model.partial_fit(X[:3000], y[:3000], np.unique(y))  # So that the budget is full.
        model.partial_fit(X[:1], y[:1])
    turns = range(3000, 6000, 300)
    for first in turns:
        for position, model in enumerate(models):
            start = time.perf_counter()
            for row in range(first, first + calls[position]):
                model.partial_fit(X[row : row + 1], y[row : row + 1])
            seconds[position] += time.perf_counter() - start
    ours, theirs = (len(turns) * calls / seconds).tolist()
    return [split.name, round(ours), round(theirs), ours / theirs]


def endless_rows(millions: int) -> Iterator[list]:
    model, test, seconds = BudgetPerceptron(gamma=8), datasets.checkerboard(100_000, seed=10**6), 0.0

    def learn_a_million(million: int) -> None:
        for part in range(100):
            model.partial_fit(*datasets.checkerboard(10_000, seed=100 * million + part))

    for million in range(millions):
        measured = measure(partial(learn_a_million, million), 1)
        seconds += measured.seconds
        if million + 1 in (1, 2, 5, millions):
            yield [million + 1, seconds, f"{100 * model.score(*test):.2f}%", round(resident_megabytes())]


def drift_rows(data: Path | None) -> Iterator[list]:
    """Each row is predicted, then learned. Features are standardised on the first thousand rows."""
    from river import feature_extraction, linear_model

    _, X, y, _ = datasets.raw(data, "electricity")
    spreads = X[:1000].std(axis=0)
    X, y = (X - X[:1000].mean(axis=0)) / np.where(spreads > 1e-9, spreads, 1), y == y.max()
    for predictor, half_life in (("average", None), ("average", 1000), ("last", None), ("last", 1000)):
        model = BudgetPerceptron(gamma=1 / 6, half_life=half_life, predictor=predictor).partial_fit(
            X[:1], y[:1], [False, True]
        )
        right = 0
        for row in range(1, len(y)):
            right += model.predict(X[row : row + 1])[0] == y[row]
            model.partial_fit(X[row : row + 1], y[row : row + 1])
        yield [f"BudgetPerceptron, {predictor}, half_life={half_life}", f"{100 * right / (len(y) - 1):.2f}%"]
    river = feature_extraction.RBFSampler(gamma=1 / 6, n_components=83, seed=0) | linear_model.Perceptron()
    right = 0
    for row, label in zip(X.tolist(), y.tolist(), strict=True):
        right += river.predict_one(dict(enumerate(row))) == label
        river.learn_one(dict(enumerate(row)), label)
    yield ["River: RBFSampler (498 features) and Perceptron", f"{100 * right / len(y):.2f}%"]
    yield ["Repeat the last label", f"{100 * np.mean(y[1:] == y[:-1]):.2f}%"]


def compress_rows(split: Split) -> Iterator[list]:
    full = MaxMarginPerceptron(C=10).fit(split.X, split.y)
    for model in (full, compress(full, 500)):
        yield [
            len(model.support_),
            split.accuracy(model),
            warm(partial(model.predict, split.X_test), 7).seconds,
        ]


def nystroem_row(split: Split, gamma: float) -> list:
    kinds = (Nystroem, kernel_approximation.Nystroem)
    ours, theirs = race(
        *(partial(kind(gamma=gamma, n_components=500).fit(split.X).transform, split.X) for kind in kinds)
    )
    return [split.name, ours, theirs, theirs / ours]


def run(data: Path | None) -> None:
    sets = [(datasets.load(data, name), gamma) for name, gamma in GAMMAS.items()]
    header = ["Set", "Our accuracy", "Seconds", "Nystroem + SGD", "Seconds", "Ratio"]
    print_table("One pass, budget 500, the mean of five shuffles", header, (one_pass_row(*s) for s in sets))
    header = ["Set", "Ours", "SGDClassifier", "Ratio"]
    print_table("Rows a second, one row to a call", header, (one_row_at_a_time(*s) for s in sets))
    header = ["Set", "Ours, s", "scikit-learn", "Ratio"]
    print_table("Nystroem's transform, 500 landmarks", header, (nystroem_row(*s) for s in sets))
    print_table(
        f"compress, on {sets[1][0].name}",
        ["Support vectors", "Accuracy", "Predict, s"],
        compress_rows(sets[1][0]),
    )
    print_table(
        "An endless checkerboard", ["Million rows", "Seconds", "Accuracy", "Process MB"], endless_rows(10)
    )
    print_table("A drifting stream, in order", ["Learner", "Accuracy"], drift_rows(data))
