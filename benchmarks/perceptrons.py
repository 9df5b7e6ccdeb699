"""The two plain perceptrons, and the published MNIST table."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import linear_model

from benchmarks import datasets
from benchmarks.datasets import Split
from benchmarks.harness import geometric_mean, print_table, race, warm
from benchmarks.peers import fitted_svc
from kerceptron import KernelPerceptron, Perceptron

# Li and Long (1999), table 1: for each number of epochs, the voted and last errors in percent, and the mistakes.
PUBLISHED = {1: (2.26, 2.84, 7970), 2: (1.88, 2.27, 10539)}
SHUFFLES = 3


def million_rows() -> Split:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1_100_000, 50))
    y = X @ rng.standard_normal(50) + rng.standard_normal(len(X)) > 0
    return Split("a million generated rows of 50", X[:1_000_000], y[:1_000_000], X[1_000_000:], y[1_000_000:])


def linear_row(split: Split) -> list:
    models = Perceptron(max_iter=5), linear_model.Perceptron(max_iter=5, tol=None, n_jobs=-1)
    fits = [partial(model.fit, split.X, split.y) for model in models]
    megabytes, (ours, theirs) = warm(fits[0], 1).megabytes, race(*fits, rounds=5, patience=np.inf)
    accuracies = map(split.accuracy, models)
    return [split.name, models[0].n_iter_, ours, theirs, theirs / ours, *accuracies, round(megabytes)]


def kernel_rows(data: Path | None) -> Iterator[list]:
    ratios = []
    for split in (datasets.load(data, name, None) for name in ("letter", "magic", "ijcnn1", "adult")):
        ours = warm(partial(KernelPerceptron(predictor="average", max_iter=1).fit, split.X, split.y))
        theirs = fitted_svc(split)
        ratios.append(theirs.seconds / ours.seconds)
        accuracies = (split.accuracy(measured.result) for measured in (ours, theirs))
        yield [split.name, 1, ours.seconds, theirs.seconds, ratios[-1], *accuracies, round(ours.megabytes)]
    yield ["geometric mean", "", "", "", geometric_mean(ratios), "", "", ""]


def published_row(data: Path, epochs: int) -> list:
    _, X, y, train = datasets.raw(data, "mnist")
    results = []
    for seed in range(SHUFFLES):
        order = np.random.default_rng(seed).permutation(train)
        # The kernel's own constant stands in for the intercept, and each epoch repeats one order.
        settings = {
            "kernel": "poly",
            "degree": 4,
            "gamma": 1,
            "coef0": 1,
            "fit_intercept": False,
            "shuffle": False,
        }
        models = [
            KernelPerceptron(predictor=p, max_iter=epochs, **settings).fit(X[order], y[order])
            for p in ("vote", "last")
        ]
        results.append(
            [*(100 * (1 - model.score(X[train:], y[train:])) for model in models), models[0].n_mistakes_]
        )
    (voted, last, mistakes), published = np.mean(results, axis=0).tolist(), PUBLISHED[epochs]
    return [epochs, voted, published[0], last, published[1], round(mistakes), published[2]]


def run(data: Path | None) -> None:
    header = ["Set", "Epochs", "Ours, s", "Peer, s", "Ratio", "Our accuracy", "Peer's", "Our MB"]
    print_table(
        "Perceptron beside scikit-learn's",
        header,
        map(linear_row, (datasets.load(data, "mnist"), million_rows())),
    )
    print_table("KernelPerceptron, averaged, beside SVC(C=10)", header, kernel_rows(data))
    if data:
        header = [
            "Epochs",
            "Voted error, %",
            "Published",
            "Last error, %",
            "Published",
            "Mistakes",
            "Published",
        ]
        print_table(
            f"MNIST with (1 + x·z)⁴, the mean of {SHUFFLES} shuffles",
            header,
            (published_row(data, n) for n in PUBLISHED),
        )
