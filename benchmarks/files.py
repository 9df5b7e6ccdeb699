"""From a file to a model: accuracy beside scikit-learn, the command line's delays, and `predict` at scale."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from benchmarks.harness import print_table
from kerceptron._data.reading import open_table
from kerceptron._table_model.cells import SparseCells, number_distinct
from kerceptron._table_model.examples import gather_examples
from kerceptron._table_model.settings import FitSettings
from kerceptron.tables import fit_file
from kerceptron.tables._evaluation.splits import choose_groups, choose_splits

TARGETS = {"penguins.csv": "species", "BankChurn2.csv": "TARGET"}
KERCEPTRON = [sys.executable, "-m", "kerceptron"]

# What a user would write instead of `kerceptron fit`. With "judge" it cross-validates too, as `fit` does.
PEER_SCRIPT = """
import pickle, sys
import pandas as pd
from sklearn.compose import make_column_selector as select, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

X = pd.read_csv(sys.argv[1], sep=";")
y = X.pop(X.columns[-1])
columns = make_column_transformer(
    (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), select(dtype_include="number")),
    (OneHotEncoder(handle_unknown="ignore", sparse_output=False), select(dtype_exclude="number")),
)
model = make_pipeline(columns, SVC())
if "judge" in sys.argv:
    print(cross_val_score(model, X, y, cv=5).mean())
with open(sys.argv[2], "wb") as file:
    pickle.dump(model.fit(X, y), file)
"""

# A child's peak memory starts at its parent's, so a small process stands between this one and the command.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure_command(*command: str | Path, runs: int = 1) -> tuple[float, float]:
    """The median seconds and peak megabytes of a command."""
    meter = [sys.executable, "-c", METER, *map(os.fspath, command)]
    figures = [list(map(float, subprocess.check_output(meter).split())) for _ in range(runs)]
    seconds, peak = np.median(figures, axis=0)
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def _write_table(path: Path, rows: int, seed: int = 0) -> Path:
    """Six numbers, two categories and a noisy label with a curved boundary."""
    random = np.random.default_rng(seed)
    for start in range(0, rows, 250_000):
        count = min(250_000, rows - start)
        frame = pd.DataFrame(random.normal(size=(count, 6)).round(3), columns=[*"abcdef"])
        frame["region"] = random.choice(["north", "south", "east", "west"], count)
        frame["plan"] = random.choice(["basic", "plus", "family"], count)
        score = frame.a * frame.b + frame.c + (frame.region == "north") + random.normal(0, 0.5, count)
        frame["left"] = np.where(score > 1, "yes", "no")
        frame.to_csv(path, sep=";", index=False, header=not start, mode="a" if start else "w")
    return path


def _peer_inputs(cells: Any) -> tuple[Any, Any]:
    """The same cells as Kerceptron read, and scikit-learn's preprocessing for them."""
    if isinstance(cells, SparseCells):
        return pd.DataFrame(cells.matrix.toarray()), MaxAbsScaler()
    frame = pd.DataFrame({own.name: own.strings() if own.has_levels else own.values for own in cells})
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return frame, make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (categories, make_column_selector(dtype_exclude="number")),
    )


def _accuracy_row(path: Path) -> list[str]:
    settings = FitSettings(target=TARGETS.get(path.name))
    report = fit_file(path, target=settings.target).report
    with open_table(path) as source:
        examples = gather_examples(source, source.read(), settings, complete=True)
    y = examples.labels.values
    splits = choose_splits(y, choose_groups(examples, number_distinct(examples.cells), []), settings.seed)
    X, preprocessing = _peer_inputs(examples.cells)
    peers = []
    for learner in (SVC(), HistGradientBoostingClassifier(random_state=0)):
        model = make_pipeline(preprocessing, learner)
        right = [
            model.fit(X.iloc[train], y[train]).predict(X.iloc[test]) == y[test] for train, test in splits
        ]
        peers.append(np.concatenate(right).mean())
    percentages = [f"{accuracy:.1%}" for accuracy in (report.accuracy, *peers)]
    lead = f"{100 * (report.accuracy - peers[0]):+.1f}"
    return [path.name, f"{report.rows:,}", str(len(report.task.classes)), *percentages, lead]


def accuracy(paths: list[Path]) -> None:
    header = [
        "File",
        "Rows",
        "Classes",
        "Kerceptron",
        "SVC pipeline",
        "Boosting",
        "Points to SVC",
    ]
    print_table("Accuracy of the default model, on the same folds", header, map(_accuracy_row, paths))


def delays(table: Path, folder: Path, runs: int = 5) -> None:
    fit = [*KERCEPTRON, "fit", table, "-o", folder / "warm.model"]
    peer = [sys.executable, "-c", PEER_SCRIPT, table, folder / "peer.pickle"]
    measure_command(*fit)
    commands = {
        "kerceptron --help": [*KERCEPTRON, "--help"],
        f"kerceptron fit {table.name}: five folds, the baseline and the final fit": fit,
        "scikit-learn script: five folds and the final fit": [*peer, "judge"],
        "scikit-learn script: the final fit alone": peer,
    }
    rows = [[name, f"{measure_command(*command, runs=runs)[0]:.2f}"] for name, command in commands.items()]
    print_table(f"Whole processes, warm, median of {runs}", ["Command", "Seconds"], rows)


def prediction_at_scale(folder: Path, rows: int = 5_000_000) -> None:
    model, table, answers = folder / "scale.model", folder / "many.csv", folder / "answers.csv"
    fit_file(_write_table(table, 2000), model)
    predict = [*KERCEPTRON, "predict", model, table, "--probabilities", "-o", answers]
    measure_command(*predict)
    lines = []
    for count in (rows // 10, rows):
        _write_table(table, count, seed=1)
        seconds, megabytes = measure_command(*predict)
        lines.append([f"{count:,} rows", f"{seconds:.1f}", f"{megabytes:.0f}"])
    print_table("kerceptron predict --probabilities", ["Input", "Seconds", "Peak MB"], lines)


def run(data: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if data is None:
            paths = [table := _write_table(folder / "generated.csv", 4500)]
        else:
            paths, table = sorted((data / "files").iterdir()), data / "files" / "bank.csv"
        accuracy(paths)
        delays(table, folder)
        prediction_at_scale(folder)
