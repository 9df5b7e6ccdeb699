"""The benchmark sets from a data folder, or small generated stand-ins without one."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import StandardScaler, normalize

# The features and classes of each set, which its stand-in copies.
SHAPES = {
    "letter": (16, 26),
    "magic": (10, 2),
    "ijcnn1": (22, 2),
    "adult": (108, 2),
    "mnist": (784, 10),
    "electricity": (6, 2),
}


@dataclass(frozen=True, eq=False)
class Split:
    name: str
    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray

    def accuracy(self, model: Any) -> str:
        return f"{100 * model.score(self.X_test, self.y_test):.2f}%"


def raw(data: Path | None, name: str) -> tuple[str, np.ndarray, np.ndarray, int | None]:
    """The name to print, the rows, the labels, and the number of training rows where a standard split exists."""
    if data is None:
        features, classes = SHAPES[name]
        X, y = make_classification(
            8000, features, n_informative=min(features, 12), n_redundant=0, n_classes=classes, random_state=0
        )
        return f"generated like {name}", X, y, None
    with np.load(data / f"{name}.npz") as arrays:
        return (
            name,
            arrays["X"].astype(float),
            arrays["y"],
            int(arrays["n_train"]) if "n_train" in arrays else None,
        )


def _split(name: str, X: Any, y: np.ndarray, train: int | None) -> Split:
    if train is None:
        order = np.random.default_rng(0).permutation(len(y))
        X, y, train = X[order], y[order], len(y) * 3 // 4
    return Split(name, X[:train], y[:train], X[train:], y[train:])


@cache
def load(data: Path | None, name: str, most_rows: int | None = None) -> Split:
    """Pixels are divided by 255, and other features standardised on the training rows."""
    split = _split(*raw(data, name))
    X, y = split.X[:most_rows], split.y[:most_rows]
    scale = (lambda rows: rows / 255) if split.name == "mnist" else StandardScaler().fit(X).transform
    return Split(
        split.name, np.ascontiguousarray(scale(X)), y, np.ascontiguousarray(scale(split.X_test)), split.y_test
    )


def texts(data: Path | None) -> Split:
    if data is None:
        X = normalize(sparse.random(5000, 8000, density=0.002, format="csr", random_state=0))
        return _split("generated sparse rows", X, X @ np.random.default_rng(0).normal(size=8000) > 0, None)
    lines = np.array(
        [line.split("\t", 1) for line in (data / "sms_spam.tsv").read_text("utf-8").split("\n") if line]
    )
    split, words = _split("sms_spam", lines[:, 1], lines[:, 0], None), TfidfVectorizer()
    return Split(
        split.name, words.fit_transform(split.X), split.y, words.transform(split.X_test), split.y_test
    )


def checkerboard(rows: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Uniform points on a 4 x 4 board, standardised."""
    X = np.random.default_rng(seed).random((rows, 2))
    return (X - 0.5) * np.sqrt(12), (4 * X).astype(int).sum(axis=1) % 2
