"""A first run: why kernels exist, one on real data, and the path from a file to explained predictions."""

import csv
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_diabetes, load_digits, load_wine, make_circles
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from kerceptron._data.words import align
from kerceptron._perceptrons.kernel_perceptron import KernelPerceptron
from kerceptron._perceptrons.perceptron import Perceptron
from kerceptron.features import Lift
from kerceptron.svm._svc import MaxMarginPerceptron
from kerceptron.tables import evaluate_file, fit_file, predict_file
from kerceptron.tables._workflows.explain import explain_row


def run_demo() -> None:
    _rings()
    _digits()
    with tempfile.TemporaryDirectory(prefix="kerceptron-") as folder, chdir(folder):
        _classes_from_a_file()
        _numbers_from_a_file()
    print("\nNow try a table of your own: kerceptron auto FILE -o MODEL")


def _compare(models: dict[str, Any], X: np.ndarray, y: np.ndarray) -> None:
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    table = [["", "Held-out accuracy", "Time to fit"]]
    for name, model in models.items():
        model.fit(X_train, y_train)  # The first fit loads or compiles the code, so the second is timed.
        start = time.perf_counter()
        model.fit(X_train, y_train)
        seconds = time.perf_counter() - start
        table.append([name, f"{model.score(X_test, y_test):.1%}", f"{1000 * seconds:.0f} ms"])
    print(align(table), end="\n\n", flush=True)


def _rings() -> None:
    print("1. Two rings, one inside the other. No line splits them, but a plane does once they are lifted.")
    models = {
        "A line": Perceptron(random_state=0),
        "A plane, after adding x² + y²": make_pipeline(Lift(), Perceptron(random_state=0)),
        "An RBF kernel, with no lift to invent": KernelPerceptron(random_state=0),
    }
    _compare(models, *make_circles(n_samples=400, factor=0.3, noise=0.05, random_state=0))


def _digits() -> None:
    X, y = load_digits(return_X_y=True)
    print(f"2. Real data: {len(X):,} handwritten digits of 8 x 8 pixels.")
    models = {
        "Perceptron": Perceptron(random_state=0),
        "Kernel perceptron": KernelPerceptron(random_state=0),
        "Maximum margin": MaxMarginPerceptron(C=10),
    }
    _compare(models, X, y)


def _write_wines() -> None:
    """scikit-learn's wines, as a spreadsheet in much of Europe saves them: semicolons and decimal commas."""
    wine = load_wine()
    rows = [
        [f"W{number:03}", *(f"{x:g}".replace(".", ",") for x in values), f"cultivar {'ABC'[cultivar]}"]
        for number, (values, cultivar) in enumerate(zip(wine.data, wine.target, strict=True), 1)
    ]
    parts = train_test_split(rows, stratify=wine.target, random_state=0)
    for name, part in zip(("wines.csv", "new.csv"), parts, strict=True):
        with Path(name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=";").writerows([["bottle", *wine.feature_names, "cultivar"], *part])


def _auto(name: str) -> None:
    print(f"\n$ kerceptron auto {name}.csv -o {name}.model", flush=True)
    report = fit_file(f"{name}.csv", f"{name}.model", model="auto").report
    print(f"{report}\n", *(f"Note: {notice}" for notice in report.notices), sep="\n")


def _predict(model: str, flags: str, **options: Any) -> None:
    print(f"\n$ kerceptron predict {model} new.csv {flags}")
    predict_file(model, "new.csv", answers := Path("answers.csv"), **options)
    print(*answers.read_text(encoding="utf-8").splitlines()[:4], "...", sep="\n")


def _classes_from_a_file() -> None:
    _write_wines()
    print("3. From a file to predictions, on the chemistry of Italian wines.")
    _auto("wines")
    _predict("wines.model", "--id bottle --probabilities", id_columns=["bottle"], probabilities=True)
    print("\n$ kerceptron evaluate wines.model new.csv --importance")
    report = evaluate_file("wines.model", "new.csv", importance=True)
    leaders = ", ".join(list(report.importance or ())[:3])
    print(f"{report.accuracy:.1%} of {report.rows} new bottles are right. What matters most: {leaders}.")


def _numbers_from_a_file() -> None:
    rows = np.column_stack(load_diabetes(return_X_y=True, scaled=False))
    inputs = "age,sex,body mass index,blood pressure,cholesterol,LDL,HDL,cholesterol ratio,triglycerides"
    for name, part in (("patients.csv", rows[3:]), ("new.csv", rows[:3])):
        np.savetxt(name, part, "%g", ",", header=f"{inputs},glucose,progression", comments="")
    print("\n4. A number, with its range and its reasons: how far diabetes progresses in a year.")
    _auto("patients")
    _predict("patients.model", "--interval 0.9", interval=0.9)
    print("\n$ kerceptron explain patients.model new.csv --row 1")
    print(explain_row("patients.model", "new.csv", 1)[0])
