"""A first run: why kernels exist, one on real data, and the path from a file to explained predictions."""

import csv
import tempfile
import time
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
from kerceptron.svm._max_margin import MaxMarginPerceptron
from kerceptron.tables import evaluate_file, fit_file, predict_file
from kerceptron.tables._workflows.explain import explain_row


def run_demo() -> None:
    _rings()
    _digits()
    with tempfile.TemporaryDirectory(prefix="kerceptron-") as folder:
        _classes_from_a_file(Path(folder))
        _numbers_from_a_file(Path(folder))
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


def _write_wines(known: Path, new: Path) -> None:
    """scikit-learn's wines, as a spreadsheet in much of Europe saves them: semicolons and decimal commas."""
    wine = load_wine()
    rows = [
        [f"W{number:03}", *(f"{x:g}".replace(".", ",") for x in values), f"cultivar {'ABC'[cultivar]}"]
        for number, (values, cultivar) in enumerate(zip(wine.data, wine.target, strict=True), 1)
    ]
    parts = train_test_split(rows, stratify=wine.target, random_state=0)
    for path, part in zip((known, new), parts, strict=True):
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=";").writerows([["bottle", *wine.feature_names, "cultivar"], *part])


def _auto(table: Path, model: Path) -> None:
    print(f"\n$ kerceptron auto {table.name} -o {model.name}", flush=True)
    report = fit_file(table, model, model="auto").report
    notes = "".join(f"\nNote: {notice}" for notice in report.notices)
    print(f"{report}\n{notes}".replace(str(table), table.name).replace(str(model), model.name))


def _head(answers: Path) -> None:
    print(*answers.read_text(encoding="utf-8").splitlines()[:4], "...", sep="\n")


def _classes_from_a_file(folder: Path) -> None:
    known, new, model, answers = (
        folder / name for name in ("wines.csv", "new.csv", "wines.model", "answers.csv")
    )
    _write_wines(known, new)
    print("3. From a file to predictions, on the chemistry of Italian wines.")
    _auto(known, model)

    print("\n$ kerceptron predict wines.model new.csv --id bottle --probabilities")
    predict_file(model, new, answers, id_columns=["bottle"], probabilities=True)
    _head(answers)

    print("\n$ kerceptron evaluate wines.model new.csv --importance")
    report = evaluate_file(model, new, importance=True)
    leaders = ", ".join(list(report.importance or ())[:3])
    print(f"{report.accuracy:.1%} of {report.rows} new bottles are right. What matters most: {leaders}.")


def _numbers_from_a_file(folder: Path) -> None:
    known, new, model, answers = (
        folder / name for name in ("patients.csv", "new.csv", "patients.model", "answers.csv")
    )
    diabetes = load_diabetes(scaled=False)
    rows = np.column_stack([diabetes.data, diabetes.target])
    header = (
        "age,sex,body mass index,blood pressure,cholesterol,LDL,HDL,cholesterol ratio,triglycerides,glucose"
    )
    for path, part in ((known, rows[3:]), (new, rows[:3])):
        np.savetxt(path, part, "%g", ",", header=f"{header},progression", comments="")
    print("\n4. A number, with its range and its reasons: how far diabetes progresses in a year.")
    _auto(known, model)

    print("\n$ kerceptron predict patients.model new.csv --interval 0.9")
    predict_file(model, new, answers, interval=0.9)
    _head(answers)

    print("\n$ kerceptron explain patients.model new.csv --row 1")
    print(explain_row(model, new, 1)[0])
