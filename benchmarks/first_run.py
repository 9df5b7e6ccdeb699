"""A command with an empty compile cache, against the same command again. It takes under two minutes."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

from benchmarks.harness import print_table

IRIS, PENGUINS = ("files/iris.data",), ("files/penguins.csv", "--target", "species")
DIABETES, CONCRETE = ("tables/classification/diabetes.csv",), ("tables/regression/concrete.csv",)
# The last tables of `fit` are too large to go uncompiled.
TABLES = {
    "fit": [IRIS, PENGUINS, ("files/heart_scale",), DIABETES, ("files/winequality-red.csv",), ("files/a1a",)],
    "auto": [IRIS, PENGUINS, DIABETES, CONCRETE],
    "watch": [IRIS, PENGUINS],
}


def first_and_later(command: str, table: Path, *flags: str) -> list:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "page.html" if command == "watch" else "table.model")
        program = [sys.executable, "-m", "kerceptron", command, table, *flags, "-o", output]
        environment, seconds, errors = {**os.environ, "NUMBA_CACHE_DIR": f"{folder}/cache"}, [], []
        for _ in range(2):
            start = time.perf_counter()
            errors.append(subprocess.run(program, env=environment, capture_output=True, check=True).stderr)
            seconds.append(time.perf_counter() - start)
    return [command, table.name, *seconds, seconds[0] / seconds[1], b"compiling" in errors[0]]


def rows(data: Path | None) -> Iterator[list]:
    if data:
        for command, tables in TABLES.items():
            yield from (first_and_later(command, data / name, *flags) for name, *flags in tables)
        return
    with tempfile.TemporaryDirectory() as folder:
        for load in (load_iris, load_wine, load_breast_cancer):
            found, table = load(), Path(folder, f"{load.__name__.removeprefix('load_')}.csv")
            frame = pd.DataFrame(found.data, columns=found.feature_names)
            frame.assign(label=found.target_names[found.target]).to_csv(table, index=False)
            yield from (first_and_later(command, table) for command in TABLES)


def run(data: Path | None) -> None:
    # Python's own bytecode and the system's file cache must not count against the first table.
    subprocess.run([sys.executable, "-c", "import kerceptron.tables, kerceptron.plots"], check=True)
    header = ["Command", "Table", "First run, s", "Later run, s", "Ratio", "The first compiles"]
    print_table("A whole command, from an empty compile cache", header, rows(data))
