"""KernelRidge beside scikit-learn's, and on more rows than that can take.

    python -m benchmarks.ridge SECTION [DATA]

On two cores `small` and `search` take under a minute each, `peer` two minutes and `large` at most two.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import kernel_ridge
from sklearn.datasets import make_friedman1
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import measure, print_table, race, resident_megabytes
from kerceptron import KernelRidge, KernelRidgeCV

TEST_ROWS = 2000
Table = tuple[str, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def table(data: Path | None, name: str, rows: int) -> Table:
    """Return the name to print, standardised training rows and targets, and the same for testing."""
    if data is None:
        name, (X, y) = "Friedman 1", make_friedman1(rows + TEST_ROWS, noise=1, random_state=0)
    else:
        cells = np.loadtxt(data / "tables" / "regression" / f"{name}.csv", delimiter=",", skiprows=1)
        cells = np.random.default_rng(0).permutation(cells)
        X, y = cells[:, :-1], cells[:, -1]
    X = StandardScaler().fit(X[:rows]).transform(X[: rows + TEST_ROWS])
    return name, X[:rows], y[:rows], X[rows:], y[rows : len(X)]


def peer_rows(data: Path | None, rows: int) -> Iterator[list]:
    # From easy to hard for conjugate gradients. The direct solve takes the same time on all.
    for name, kernel, alpha in (
        ("protein", "rbf", 1),
        ("protein", "laplacian", 0.1),
        ("bike_sharing", "rbf", 0.01),
    ):
        name, X, y, X_test, _ = table(data, name, rows)
        KernelRidge(alpha, kernel=kernel).fit(X[:4001], y[:4001])  # Compiles.
        ours, theirs = (
            measure(partial(cls(alpha, kernel=kernel).fit, X, y), repeats=1)
            for cls in (KernelRidge, kernel_ridge.KernelRidge)
        )
        difference = abs(ours.result.predict(X_test) - theirs.result.predict(X_test)).max() / y.std()
        times = ours.seconds, theirs.seconds, theirs.seconds / ours.seconds
        sizes = round(ours.megabytes, -1), round(theirs.megabytes, -1)
        yield [
            f"{name}, {kernel}, alpha={alpha}",
            ours.result.n_iter_,
            *times,
            *map("{:,.0f}".format, sizes),
            difference,
        ]


def peer(data: Path | None, rows: int = 15_000) -> None:
    title = f"KernelRidge on {rows:,} rows (targets: 3 times as fast, and within 1e-4 of the target's spread)"
    header = [
        "Case",
        "Steps",
        "Ours, s",
        "scikit-learn, s",
        "Ratio",
        "Our MB",
        "Their MB",
        "Largest difference",
    ]
    print_table(title, header, peer_rows(data, rows))


def small_row(rows: int) -> list:
    _, X, y, X_test, _ = table(None, "", rows)
    models = [cls(0.1, kernel="rbf").fit(X, y) for cls in (KernelRidge, kernel_ridge.KernelRidge)]
    ratios = []
    for method, arguments in (("fit", (X, y)), ("predict", (X_test,)), ("predict", (X_test[:1],))):
        ours, theirs = race(*(partial(getattr(model, method), *arguments) for model in models), rounds=3)
        ratios.append(theirs / ours)
    return [f"{rows:,}", *ratios]


def small(data: Path | None, sizes: tuple[int, ...] = (100, 500, 2000, 4000)) -> None:
    header = ["Rows", "Fit", f"Predict {TEST_ROWS:,}", "Predict one"]
    print_table(
        "KernelRidge's direct solve, times scikit-learn's speed; RBF, Friedman 1",
        header,
        map(small_row, sizes),
    )


def large(data: Path | None, rows: int = 100_000) -> None:
    name, X, y, X_test, y_test = table(None, "", rows)
    model = KernelRidge(kernel="rbf", gamma=0.03, max_time=120)
    seconds = measure(partial(model.fit, X, y), repeats=1).seconds
    error = float(np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2)))
    print_table(
        f"{model!r} on {rows:,} rows of {name}, whose noise is 1 (target: under 2 GB)",
        ["Seconds", "Steps", "Stopped", "The process's peak, GB", "Test RMSE"],
        [[seconds, model.n_iter_, model.stop_reason_, resident_megabytes("VmHWM") * 2**20 / 1e9, error]],
    )


def search_row(data: Path | None, name: str, rows: int) -> list:
    name, X, y, X_test, y_test = table(data, name, rows)
    alphas, gammas = np.logspace(-4, 1, 6), np.logspace(-2, 1, 5) / X.shape[1]
    KernelRidgeCV([1], [1]).fit(X, y)  # Compiles.
    grid = {"alpha": alphas, "gamma": gammas}
    peer = GridSearchCV(kernel_ridge.KernelRidge(kernel="rbf"), grid, scoring="neg_mean_squared_error")
    theirs, searched, given = (
        measure(partial(model.fit, X, y), patience=1)
        for model in (peer, KernelRidgeCV(), KernelRidgeCV(alphas, gammas))
    )
    errors = [np.mean((run.result.predict(X_test) - y_test) ** 2) for run in (theirs, searched, given)]
    speeds = theirs.seconds / searched.seconds, theirs.seconds / given.seconds
    return [name, f"{rows:,}", theirs.seconds, *speeds, errors[1] / errors[0], errors[2] / errors[0]]


def search(data: Path | None, sizes: tuple[int, int] = (1000, 2000)) -> None:
    cases = [(name, sizes[0]) for name in ("bike_sharing", "pol", "wine_quality")]
    found = [search_row(data, *case) for case in (*cases, ("kin8nm", sizes[1]), ("protein", sizes[1]))]
    speeds = [row[3] for row in found]
    print_table(
        "KernelRidgeCV against scikit-learn's grid of 30 cells and five folds (target: 15 times as fast): "
        f"median {np.median(speeds):.1f}, worst {min(speeds):.1f}",
        [
            "Set",
            "Rows",
            "Their s",
            "Speed, no grid",
            "Speed, that grid",
            "Test MSE over theirs",
            "On that grid",
        ],
        found,
    )


SECTIONS = {"small": small, "search": search, "large": large, "peer": peer}


def run(data: Path | None) -> None:
    for section in SECTIONS.values():
        section(data)


if __name__ == "__main__":
    SECTIONS[sys.argv[1]](Path(sys.argv[2]) if sys.argv[2:] else None)
