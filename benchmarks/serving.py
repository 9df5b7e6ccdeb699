"""A model in a service: starting up, and one row at a time."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from sklearn.datasets import make_classification

from kerceptron import export_onnx
from kerceptron.tables import fit_file

ROWS, COLUMNS = 5000, 20
START = "import kerceptron; kerceptron.load({path!r}).predict({row!r})"


def milliseconds(call: Callable[[], object], repeats: int) -> str:
    """The median, and the slowest call."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - start))
    return f"{np.median(times[1:]):,.2f} ms (worst {max(times[1:]):,.2f})"


def measure(kind: str, frame: pd.DataFrame, folder: Path) -> None:
    path, graph = str(folder / f"{kind}.model"), folder / f"{kind}.onnx"
    model = fit_file(frame, path, model=kind).model
    rows = frame.drop(columns="label")[:1000].to_dict("records")
    export_onnx(model, graph)
    session, feed = onnxruntime.InferenceSession(graph), {name: np.array([x]) for name, x in rows[0].items()}
    command = [sys.executable, "-c", START.format(path=path, row=rows[0])]
    print(
        f"{kind}: a new process to its first answer {milliseconds(lambda: subprocess.run(command, check=True), 3)}"
    )
    print(f"  one dict {milliseconds(lambda: model.predict(rows[0]), 200)}")
    print(f"  1,000 dicts {milliseconds(lambda: model.predict(rows), 10)}")
    print(f"  one row in ONNX Runtime {milliseconds(lambda: session.run(None, feed), 200)}")


def run(data: Path | None) -> None:
    X, y = make_classification(ROWS, COLUMNS, n_informative=8, random_state=0)
    frame = pd.DataFrame(X).add_prefix("x").assign(label=y)
    print(f"Serving a model of {ROWS:,} generated rows and {COLUMNS} columns")
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("auto", "maxmargin"):
            measure(kind, frame, Path(folder))
