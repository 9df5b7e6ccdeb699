"""`SVCCV` and `SVRCV` beside a grid of 10 by 10 with five folds, and beside liquidSVM's own search.

Run `python -m benchmarks.search --data FOLDER --rows 1000 3000 --sets magic kin8nm`. Every contestant gets one thread.

scikit-learn's time is an estimate, from one fold of `--cells` cells, no two of which share a C or a gamma. A peer that
outlasts its limit counts as having taken just that long, and its ratio is marked ">" and counts so in the means.
The grid's test error is that of the cell which our search of the same grid picks, and the first table shows that those
scores are `GridSearchCV`'s.

liquidSVM 1.0.1 needs NumPy 1, and `'EXT_SUFFIX'` in place of `'SO'` in its `__init__.py`. Install it in an environment of
its own, and set LIQUIDSVM_PYTHON to that interpreter. It regresses by least squares.
"""

import argparse
import multiprocessing
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.svm
from sklearn.model_selection import GridSearchCV, check_cv
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from benchmarks.datasets import Split
from benchmarks.harness import geometric_mean, measure, print_table
from benchmarks.svm import PEER_CACHE, REGRESSIONS, regression
from kerceptron import config_context, svm

SETS = ("magic", "ijcnn1", "electricity", "letter", "kin8nm", "california", "protein")
ROWS = (1000, 3000, 20_000)
# The gammas are multiples of "scale".
CS, GAMMAS = 3.0 ** np.arange(-2, 8), 2.5 ** np.arange(-6, 4)
TEST_ROWS = 5000
_LIQUID = """
import sys, time
import liquidSVM, numpy as np
folder, scenario = sys.argv[1:]
data = np.load(folder + "/data.npz")
X, y, X_test = data["X"], data["y"], data["X_test"]
print(flush=True)
start = time.perf_counter()
model = getattr(liquidSVM, scenario)(X, y, threads=1, display=0)
seconds = time.perf_counter() - start
np.savez(folder + "/result.npz", seconds=seconds, answers=model.predict(X_test).reshape(len(X_test), -1)[:, 0])
"""


def load(data: Path | None, name: str, rows: int) -> Split:
    """A sample of the set's training rows, with whole numbers for classes."""
    split = regression(data, name, 20_000) if name in REGRESSIONS else datasets.load(data, name)
    rng = np.random.default_rng(0)
    train, test = rng.permutation(len(split.y))[:rows], rng.permutation(len(split.y_test))[:TEST_ROWS]
    y, y_test = split.y[train], split.y_test[test]
    if name not in REGRESSIONS:
        y, y_test = (np.unique(split.y).searchsorted(labels) for labels in (y, y_test))
    return Split(split.name, split.X[train], y, split.X_test[test], y_test)


def kind(split: Split) -> str:
    return "SVR" if split.y.dtype.kind == "f" else "SVC"


def error(split: Split, answers: np.ndarray) -> float:
    """The share of mistakes, or the root mean squared error."""
    if kind(split) == "SVC":
        return float(np.mean(answers != split.y_test))
    return float(np.sqrt(np.mean((answers - split.y_test) ** 2)))


def grid(split: Split) -> dict[str, np.ndarray]:
    return {"C": CS, "gamma": GAMMAS / (split.X.shape[1] * split.X.var())}


def scikit_learn_seconds(split: Split, cells: int, limit: float) -> tuple[float, bool]:
    """The estimated time of the whole grid, and whether it is only a lower bound. `limit` is for one fit."""
    train, test = next(check_cv(5, split.y, classifier=kind(split) == "SVC").split(split.X, split.y))
    context, times = multiprocessing.get_context("fork"), []
    places = np.arange(cells) * len(CS) // cells
    for C, gamma in zip(
        CS[places], np.random.default_rng(0).permutation(grid(split)["gamma"][places]), strict=True
    ):
        model, seconds = (
            getattr(sklearn.svm, kind(split))(C=C, gamma=gamma, cache_size=PEER_CACHE),
            context.Value("d"),
        )

        def fit(model: Any = model, seconds: Any = seconds) -> None:
            start = time.perf_counter()
            model.fit(split.X[train], split.y[train]).predict(split.X[test])
            seconds.value = time.perf_counter() - start

        child = context.Process(target=fit)
        child.start()
        child.join(limit)
        if child.exitcode not in (None, 0):
            raise RuntimeError("scikit-learn's fit failed.")
        child.kill()
        child.join()
        times.append(seconds.value or limit)
    return 5 * len(CS) * len(GAMMAS) * float(np.mean(times)), limit in times


def liquid_svm(split: Split, limit: float) -> tuple[float, bool, float]:
    """Its seconds, whether they are only a lower bound, and its test error. NaN stands for what is not known."""
    if not (python := os.environ.get("LIQUIDSVM_PYTHON")):
        return np.nan, False, np.nan
    with tempfile.TemporaryDirectory() as folder:
        np.savez(f"{folder}/data.npz", X=split.X, y=split.y.astype(float), X_test=split.X_test)
        command = [python, "-I", "-c", _LIQUID, folder, "lsSVM" if kind(split) == "SVR" else "mcSVM"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
            child.stdout.readline()  # Its clock starts here.
            try:
                child.communicate(timeout=limit)
            except subprocess.TimeoutExpired:
                child.kill()
                return limit, True, np.nan
        with np.load(f"{folder}/result.npz") as result:
            return float(result["seconds"]), False, error(split, result["answers"])


def searched(split: Split, *axes: np.ndarray) -> Any:
    return getattr(svm, f"{kind(split)}CV")(*axes).fit(split.X, split.y)


def summaries(columns: Sequence[Sequence[float]], worst: Sequence[Any]) -> Iterator[tuple[str, list]]:
    known = [[value for value in column if np.isfinite(value)] or [np.nan] for column in columns]
    yield "geometric mean", [geometric_mean(column) for column in known]
    yield "median", [float(np.median(column)) for column in known]
    yield "worst", [float(pick(column)) for pick, column in zip(worst, known, strict=True)]


def own_search(
    splits: list[Split], grids: dict, cells: int, fit_limit: float, liquid_limit: float
) -> Iterator[list]:
    ratios = []
    for split in splits:
        ours = measure(partial(searched, split), patience=1)
        our_error, tried = (
            error(split, ours.result.predict(split.X_test)),
            len(ours.result.cv_results_["params"]),
        )
        grid_error = error(split, grids[split].predict(split.X_test)) if split in grids else np.nan
        theirs, is_bound = scikit_learn_seconds(split, cells, fit_limit)
        liquid, liquid_is_bound, liquid_error = liquid_svm(split, liquid_limit)
        ratios.append(
            [theirs / ours.seconds, liquid / ours.seconds, our_error / grid_error, our_error / liquid_error]
        )
        speeds = [
            f"{'>' * bound}{ratio:.1f}"
            for bound, ratio in zip((is_bound, liquid_is_bound), ratios[-1], strict=False)
        ]
        yield [split.name, len(split.y), ours.seconds, tried, our_error, *speeds, *ratios[-1][2:]]
    for title, figures in summaries(list(zip(*ratios, strict=True)), (min, min, max, max)):
        yield [title, "", "", "", "", *(f"{speed:.1f}" for speed in figures[:2]), *figures[2:]]


def given_grid(splits: list[Split], grids: dict) -> Iterator[list]:
    """Fills `grids` with our fitted searches."""
    ratios, gaps = [], []
    for split in splits:
        ours = measure(partial(searched, split, *grid(split).values()), patience=0.5)
        theirs = measure(
            partial(GridSearchCV(getattr(svm, kind(split))(), grid(split)).fit, split.X, split.y), 1
        )
        scores = [one.result.cv_results_["mean_test_score"] for one in (ours, theirs)]
        grids[split] = ours.result
        ratios.append(theirs.seconds / ours.seconds)
        gaps.append(float(abs(scores[0] - scores[1]).max()))
        yield [split.name, len(split.y), ours.seconds, ratios[-1], gaps[-1]]
    for title, figures in summaries([ratios], [min]):
        yield [title, "", "", *figures, max(gaps, default=np.nan) if title == "worst" else ""]


def run(
    data: Path | None,
    sets: Sequence[str] = SETS,
    rows: Sequence[int] = ROWS,
    grid_rows: int = 1000,
    cells: int = 10,
    fit_limit: float = 1.0,
    liquid_limit: float = 12.0,
) -> None:
    splits, grids = [load(data, name, count) for count in rows for name in sets], {}
    with config_context(threads=1), threadpool_limits(1):
        for name in sets:  # These compile.
            for count in (300, 1500):
                searched(load(data, name, count))
        header = [
            "Set",
            "Rows",
            "Our search, s",
            "x GridSearchCV on our machine",
            "Largest gap in a cell's score",
        ]
        print_table(
            "A given grid", header, given_grid([one for one in splits if len(one.y) <= grid_rows], grids)
        )
        header = ["Set", "Rows", "Our search, s", "Cells", "Test error", "x scikit-learn's grid (estimated)"]
        header += ["x liquidSVM", "Error / the grid's", "Error / liquidSVM's"]
        print_table(
            "Our own search, with its last fit",
            header,
            own_search(splits, grids, cells, fit_limit, liquid_limit),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS, choices=[*datasets.SHAPES, *REGRESSIONS])
    parser.add_argument(
        "--rows", nargs="+", type=int, default=ROWS, help="a smaller set gives all that it has"
    )
    parser.add_argument(
        "--grid-rows", type=int, default=1000, help="the most rows on which to run whole grids"
    )
    parser.add_argument(
        "--cells", type=int, default=10, choices=range(1, 11), help="for scikit-learn's estimate"
    )
    parser.add_argument("--fit-limit", type=float, default=1.0, help="seconds for one fit of scikit-learn's")
    parser.add_argument("--liquid-limit", type=float, default=12.0, help="seconds for liquidSVM's search")
    run(**vars(parser.parse_args()))
