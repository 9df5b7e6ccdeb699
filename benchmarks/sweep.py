"""`svm.SVC` beside scikit-learn's over many shapes of data, to find where it gains least.

Each cell changes one or two things about 2,000 scaled, dense rows of 20 features and 2 classes, with the RBF kernel.
Run single sections with `python -m benchmarks.sweep SECTION ...`.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.svm
from scipy import sparse

from benchmarks.charts import save_ratios
from benchmarks.harness import geometric_mean, measure, print_table
from kerceptron import svm


@dataclass(frozen=True)
class Cell:
    rows: int = 2000
    features: int = 20
    classes: int = 2
    kernel: str = "rbf"
    scaled: bool = True
    density: float = 1.0
    max_time: float | None = None
    probability: bool = False
    weighted: bool = False

    def __str__(self) -> str:
        changed = [field.name for field in fields(self) if getattr(self, field.name) != field.default]
        return ", ".join(f"{name}={getattr(self, name)}" for name in changed) or "the middle"

    def data(self) -> tuple[Any, np.ndarray, Any]:
        """Overlapping Gaussian classes: training rows, their labels, and 1,000 more rows."""
        rng, count = np.random.default_rng(0), self.rows + 1000
        y = np.arange(count) % self.classes
        spread = 3 / np.sqrt(self.features * self.density)
        X = spread * rng.standard_normal((self.classes, self.features))[y]
        X += rng.standard_normal(X.shape)
        X /= X.std(axis=0)
        if not self.scaled:
            X = (X + 3) * np.geomspace(0.1, 30, self.features)
        if self.density < 1:
            X = sparse.csr_matrix(X * (rng.random(X.shape) < self.density))
        return X[: self.rows], y[: self.rows], X[self.rows :]


WORKS = ("Fit", "Predict 1,000 rows", "Predict one row")
SECTIONS = {
    "rows": [
        Cell(rows=rows, features=features)
        for rows in (100, 500, 2000, 10_000, 50_000)
        for features in (2, 20)
    ],
    "features": [Cell(rows, features) for rows in (100, 2000) for features in (200, 2000)],
    "classes": [
        *(Cell(rows, classes=classes) for rows in (100, 2000, 10_000) for classes in (3, 10)),
        Cell(classes=100),
        Cell(classes=400),
        Cell(classes=400, kernel="linear"),
        Cell(classes=50, features=2000),
    ],
    "kernels": [
        Cell(rows, kernel=kernel, scaled=scaled)
        for kernel in ("linear", "poly", "sigmoid", "rbf")
        for rows, scaled in ((100, True), (2000, True), (2000, False))
    ],
    "sparse": [
        Cell(rows, features, classes, kernel, density=density)
        for rows, classes in ((100, 2), (2000, 2), (2000, 50))
        for features, density, kernel in ((20, 0.5, "rbf"), (2000, 0.01, "rbf"), (2000, 0.01, "linear"))
    ],
    # The time limit is never reached, and scikit-learn has none.
    "options": [
        Cell(rows, features, classes, **option)
        for option in ({"max_time": 600}, {"probability": True}, {"weighted": True})
        for rows, features, classes in ((2000, 20, 2), (10_000, 20, 10), (3000, 784, 10))
    ],
}


def seconds(work: Any) -> float:
    return measure(work, repeats=30, patience=0.2).seconds


def ratios(cell: Cell) -> list[float]:
    X, y, new = cell.data()
    weights = np.random.default_rng(0).uniform(0.5, 2, cell.rows) if cell.weighted else None
    shared = {"kernel": cell.kernel, **({"probability": True} if cell.probability else {})}
    ours, theirs = svm.SVC(**shared, max_time=cell.max_time), sklearn.svm.SVC(**shared, cache_size=1000)
    for rows in (new, new[:1]):  # This compiles.
        ours.fit(X, y, weights).predict(rows)
    fit = seconds(partial(theirs.fit, X, y, weights)) / seconds(partial(ours.fit, X, y, weights))
    predict = [
        seconds(partial(theirs.predict, rows)) / seconds(partial(ours.predict, rows))
        for rows in (new, new[:1])
    ]
    return [fit, *predict, float(100 * np.mean(ours.predict(new[:500]) == theirs.predict(new[:500])))]


def lines(cells: list[Cell], measured: list[list[float]]) -> Iterator[list]:
    for cell in cells:
        measured.append(ratios(cell))
        yield [cell, *measured[-1]]
    for title, summary in (("geometric mean", geometric_mean), ("worst", min)):
        yield [title, *map(summary, zip(*measured, strict=True))]


def draw(measured: dict[str, list[list[float]]]) -> None:
    panels = {
        work: {name: [cell[place] for cell in cells] for name, cells in measured.items()}
        for place, work in enumerate(WORKS)
    }
    save_ratios("sweep", panels, "Times the speed of scikit-learn's SVC. Each dot is one shape of data.")


def run(data: Path | None, sections: tuple[str, ...] = ()) -> None:
    measured: dict[str, list[list[float]]] = {name: [] for name in sections or SECTIONS}
    for name, cells in measured.items():
        header = ["Cell", *WORKS, "Same labels, %"]
        print_table(f"Times scikit-learn's speed, by {name}", header, lines(SECTIONS[name], cells))
    draw(measured)


if __name__ == "__main__":
    run(None, tuple(sys.argv[1:]))
