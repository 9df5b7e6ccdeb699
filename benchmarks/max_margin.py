"""MaxMarginPerceptron beside SVC and scikit-learn-intelex."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from benchmarks import datasets
from benchmarks.datasets import Split
from benchmarks.harness import geometric_mean, measure, print_table, warm
from benchmarks.peers import SETTINGS, fitted_svc
from kerceptron import MaxMarginPerceptron

SETS = {"letter": None, "magic": None, "ijcnn1": None, "adult": None, "mnist": 20_000}


def dual_objectives(model: Any, gamma: float) -> np.ndarray:
    """Of each pair of classes, in float64 and with scikit-learn's kernel."""
    labels, objectives = np.repeat(np.arange(len(model.classes_)), model.n_support_), []
    for first, second in zip(*np.triu_indices(len(model.classes_), 1), strict=True):
        w = np.select(
            [labels == first, labels == second], [model.dual_coef_[second - 1], model.dual_coef_[first]]
        )
        w, vectors = w[w != 0], model.support_vectors_[w != 0]
        sums = np.concatenate(
            [rbf_kernel(vectors[i : i + 1000], vectors, gamma) @ w for i in range(0, len(w), 1000)]
        )
        objectives.append(abs(w).sum() - w @ sums / 2)
    return np.array(objectives)


def intelex_seconds(split: Split) -> float:
    if not find_spec("sklearnex"):
        return np.nan
    from sklearnex.svm import SVC as IntelSVC

    return measure(lambda: IntelSVC(**SETTINGS).fit(split.X, split.y), patience=8).seconds


def compare(split: Split) -> tuple[list, list]:
    ours = warm(lambda: MaxMarginPerceptron(C=SETTINGS["C"], tol=SETTINGS["tol"]).fit(split.X, split.y))
    svc, intelex = fitted_svc(split), intelex_seconds(split)
    labels = warm(partial(ours.result.predict, split.X_test))
    default_labels = measure(partial(svc.result.predict, split.X_test))
    # With break_ties, SVC's label is its top score.
    tie_broken = default_labels.result
    if len(svc.result.classes_) > 2:
        tie_broken = svc.result.classes_[svc.result.decision_function(split.X_test).argmax(axis=1)]
    mine, reference = (dual_objectives(fit.result, ours.result.kernel_.gamma) for fit in (ours, svc))
    speed = [
        split.name,
        ours.seconds,
        svc.seconds,
        intelex,
        svc.seconds / ours.seconds,
        intelex / ours.seconds,
    ]
    speed += [default_labels.seconds / labels.seconds, round(ours.megabytes), round(svc.megabytes)]
    shares = [
        np.mean(a == b)
        for a, b in (
            (labels.result, split.y_test),
            (tie_broken, split.y_test),
            (labels.result, tie_broken),
            (labels.result, default_labels.result),
        )
    ]
    return speed, [
        split.name,
        *(f"{100 * share:.2f}%" for share in shares),
        f"{100 * abs(mine / reference - 1).max():.5f}%",
    ]


def small_and_sparse_rows(data: Path | None) -> Iterator[list]:
    texts, (X, y) = datasets.texts(data), load_iris(return_X_y=True)
    for split, kernel, repeats in (
        (texts, "linear", 3),
        (texts, "rbf", 3),
        (Split("iris, 150 rows", X, y, X, y), "rbf", 300),
    ):
        ours = warm(partial(MaxMarginPerceptron(C=10, kernel=kernel).fit, split.X, split.y), repeats)
        theirs = warm(partial(SVC(kernel=kernel, **SETTINGS).fit, split.X, split.y), repeats)
        same = np.mean(ours.result.predict(split.X_test) == theirs.result.predict(split.X_test))
        yield [
            split.name,
            kernel,
            ours.seconds,
            theirs.seconds,
            theirs.seconds / ours.seconds,
            f"{100 * same:.2f}%",
            round(ours.megabytes),
        ]


def log_loss_row(split: Split) -> list:
    models = (
        MaxMarginPerceptron(C=10, probability=True, random_state=0),
        CalibratedClassifierCV(SVC(**SETTINGS), n_jobs=-1),
    )
    return [
        split.name,
        *(
            log_loss(split.y_test[:5000], m.fit(split.X, split.y).predict_proba(split.X_test[:5000]))
            for m in models
        ),
    ]


def run(data: Path | None) -> None:
    speeds, answers = zip(
        *(compare(datasets.load(data, name, rows)) for name, rows in SETS.items()), strict=True
    )
    means = [
        "geometric mean",
        "",
        "",
        "",
        *(geometric_mean(row[column] for row in speeds) for column in (4, 5, 6)),
        "",
        "",
    ]
    header = [
        "Set",
        "Our fit, s",
        "SVC",
        "intelex",
        "x SVC",
        "x intelex",
        "Predict, x SVC",
        "Our MB",
        "SVC's MB",
    ]
    print_table(
        "MaxMarginPerceptron, C=10, tol=1e-3 (nan: intelex is not installed)", header, [*speeds, means]
    )
    header = [
        "Set",
        "Our accuracy",
        "SVC's",
        "Labels as with break_ties",
        "As default SVC",
        "Worst pair's objective off by",
    ]
    print_table("The same answer", header, answers)
    header = ["Set", "Kernel", "Our fit, s", "SVC", "Ratio", "Same labels", "Our MB"]
    print_table("Sparse and small", header, small_and_sparse_rows(data))
    header = ["Set", "probability=True", "CalibratedClassifierCV(SVC)"]
    rows = (log_loss_row(datasets.load(data, name, 6000)) for name in ("letter", "magic", "ijcnn1", "adult"))
    print_table("Log loss, from 6,000 training rows, on up to 5,000 test rows", header, rows)
