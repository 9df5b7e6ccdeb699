"""`kerceptron.svm` beside `sklearn.svm` and scikit-learn-intelex.

Run single sections with `python -m benchmarks.svm SECTION ... --data FOLDER`.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sklearn.svm
from sklearn.datasets import make_friedman1
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler, scale

from benchmarks import datasets
from benchmarks.datasets import Split
from benchmarks.harness import geometric_mean, measure, print_table, warm
from kerceptron import svm

REGRESSIONS = ["kin8nm", "california", "bike_sharing", "protein", "diamonds"]
PEER_CACHE = 2000


def regression(data: Path | None, name: str, most_rows: int) -> Split:
    """Three quarters of a table to train on, one-hot encoded, with the features and the target standardised."""
    if data is None:
        X, y = make_friedman1(min(8000, most_rows), noise=1, random_state=REGRESSIONS.index(name))
        name = f"generated in place of {name}"
    else:
        table = pd.read_csv(data / "tables/regression" / f"{name}.csv").sample(frac=1, random_state=0)
        inputs = pd.get_dummies(table.iloc[:most_rows, :-1]).astype(float)
        X, y = inputs.fillna(inputs.median()).to_numpy(), table.iloc[:most_rows, -1].to_numpy(float)
    train = len(y) * 3 // 4
    X, y = np.ascontiguousarray(StandardScaler().fit(X[:train]).transform(X)), scale(y)
    return Split(name, X[:train], y[:train], X[train:], y[train:])


def dual_objective(model: Any, gamma: float, y: np.ndarray) -> float:
    """In float64, with scikit-learn's kernel."""
    w, vectors = model.dual_coef_[0], model.support_vectors_
    if hasattr(model, "classes_"):
        w = w / abs(w).sum()  # NuSVC divides its solution by the margin.
    square = sum(
        w[i : i + 1000] @ rbf_kernel(vectors[i : i + 1000], vectors, gamma) @ w
        for i in range(0, len(w), 1000)
    )
    if not type(model).__name__.endswith("SVR"):
        return -square / 2
    return y[model.support_] @ w - model.get_params().get("epsilon", 0) * abs(w).sum() - square / 2


def compare(name: str, settings: dict, split: Split) -> list:
    def fit(module: Any, **more: Any) -> Any:
        return getattr(module, name)(**settings, **more).fit(split.X, split.y)

    ours, theirs = warm(partial(fit, svm)), measure(partial(fit, sklearn.svm, cache_size=PEER_CACHE), 1)
    intelex = np.nan
    if name == "SVR" and find_spec("sklearnex"):
        intelex = measure(partial(fit, import_module("sklearnex.svm"), cache_size=PEER_CACHE), 2).seconds
    mine = warm(partial(ours.result.predict, split.X_test))
    reference = measure(partial(theirs.result.predict, split.X_test), 1)
    if name.endswith("SVR"):
        agreement = f"within {100 * abs(mine.result - reference.result).max() / split.y.std():.2f}% of std"
    else:
        agreement = f"{100 * np.mean(mine.result == reference.result):.2f}% of labels"
    objectives = [dual_objective(one.result, ours.result.kernel_.gamma, split.y) for one in (ours, theirs)]
    return [
        split.name,
        len(split.y),
        ours.seconds,
        theirs.seconds / ours.seconds,
        intelex / ours.seconds,
        reference.seconds / mine.seconds,
        round(ours.megabytes),
        agreement,
        f"{100 * abs(objectives[0] / objectives[1] - 1):.4f}%",
    ]


def section(name: str, settings: dict, splits: Iterator[Split]) -> None:
    def lines() -> Iterator[list]:
        ratios = []
        for split in splits:
            yield (line := compare(name, settings, split))
            ratios.append(line[3:6])
        for title, summary in (("geometric mean", geometric_mean), ("worst", min)):
            yield [title, "", "", *map(summary, zip(*ratios, strict=True)), "", "", ""]

    header = ["Set", "Rows", "Our fit, s", "x scikit-learn", "x intelex", "Predict, x scikit-learn", "Our MB"]
    print_table(f"{name}, {settings}", [*header, "Test predictions", "Dual objective off by"], lines())


def run(data: Path | None, sections: tuple[str, ...] = (), most_rows: int = 20_000) -> None:
    def tables(names: list[str]) -> Iterator[Split]:
        return (regression(data, name, most_rows) for name in names)

    classes = (datasets.load(data, name, most_rows * 3 // 4) for name in ("magic", "electricity", "adult"))
    # The nu forms have their defaults, but that nu=0.5 is infeasible on adult, with 24% in one class.
    known = {
        "svr": ("SVR", {"C": 10, "epsilon": 0.1}, tables(REGRESSIONS)),
        "nu_svr": ("NuSVR", {"C": 1, "nu": 0.5}, tables(REGRESSIONS)),
        "nu_svc": ("NuSVC", {"nu": 0.45}, classes),
        "one_class": ("OneClassSVM", {"nu": 0.5}, tables(REGRESSIONS)),
    }
    for name in sections or known:
        section(*known[name])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help="svr, nu_svr, nu_svc or one_class; by default all")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--rows", type=int, default=20_000, help="the most rows of a set")
    arguments = parser.parse_args()
    run(arguments.data, tuple(arguments.sections), arguments.rows)
