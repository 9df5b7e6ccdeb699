"""The models that a report sets beside ours: scikit-learn's linear model and gradient boosting, on defaults."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression, Ridge

from kerceptron._tables.cells import Cells, ColumnCells
from kerceptron._tables.encoding import ColumnEncoding
from kerceptron._tables.tasks import Classification, Task

# Boosting grows a tree for each class over every column, and would take far longer than the model itself.
MOST_BOOSTING_WORK = 2000
_MOST_TREE_LEVELS = 255
_TREE_WORDS = 200
# In standard deviations. A wild held-out value could make a linear model's error overflow.
_FARTHEST = 1e6

Rival = Callable[[Task, Cells, Cells, tuple[str, ...]], tuple[BaseEstimator, Any, Any]]
"""From a task, training rows, held-out rows and the text columns to a model and its two matrices."""


def _without(cells: Cells, text: tuple[str, ...]) -> Cells:
    if not isinstance(cells, ColumnCells):
        return cells
    return replace(cells, categories={name: x for name, x in cells.categories.items() if name not in text})


def _word_features(
    train: Cells, test: Cells, text: tuple[str, ...], most: int | None
) -> list[tuple[Any, Any]]:
    """Return the TF-IDF of each text column, for the training rows and the held-out ones."""
    if not text or not isinstance(train, ColumnCells) or not isinstance(test, ColumnCells):
        return []
    from sklearn.feature_extraction.text import TfidfVectorizer

    blocks = []
    for name in text:
        words = TfidfVectorizer(sublinear_tf=True, max_features=most)
        with suppress(ValueError):  # The column has no word.
            known = words.fit_transform(train.categories[name].strings())
            blocks.append((known, words.transform(test.categories[name].strings())))
    return blocks


def linear(task: Task, train: Cells, test: Cells, text: tuple[str, ...]) -> tuple[BaseEstimator, Any, Any]:
    encoding = _without(train, text).learn_encoding(non_negative=False)
    X, X_test = encoding.encode(train), encoding.encode(test)
    held = X_test.data if sparse.issparse(X_test) else X_test
    np.clip(held, -_FARTHEST, _FARTHEST, out=held)
    if words := _word_features(train, test, text, None):
        # Rows of TF-IDF have length 1, which the default penalty would shrink too much.
        X, X_test = (
            sparse.hstack([sparse.csr_array(own), *(5 * block[side] for block in words)], format="csr")
            for side, own in enumerate((X, X_test))
        )
    is_class = isinstance(task, Classification)
    return LogisticRegression(max_iter=200) if is_class else Ridge(), X, X_test


def boosting(task: Task, train: Cells, test: Cells, text: tuple[str, ...]) -> tuple[BaseEstimator, Any, Any]:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    encoding = _without(train, text).learn_encoding(non_negative=False)
    if isinstance(encoding, ColumnEncoding):
        words = _word_features(train, test, text, _TREE_WORDS)
        X, X_test = (
            np.column_stack([*_tree_columns(encoding, cells), *(block[side].toarray() for block in words)])
            for side, cells in enumerate((train, test))
        )
        categorical = [
            place
            for place, column in enumerate(encoding.categorical, len(encoding.numeric))
            if len(column.values) <= _MOST_TREE_LEVELS
        ]
    else:
        X, X_test, categorical = encoding.encode(train), encoding.encode(test), []
    settings = {"categorical_features": categorical or None, "early_stopping": False, "random_state": 0}
    if isinstance(task, Classification):
        return HistGradientBoostingClassifier(**settings), X, X_test
    return HistGradientBoostingRegressor(**settings), X, X_test


def _tree_columns(encoding: ColumnEncoding, cells: Any) -> list[np.ndarray]:
    """Return each number as it is, and each category as its position, with NaN where it is unknown."""
    numbers = [
        np.zeros(len(cells)) if column.low == column.high else cells.numbers[column.name]
        for column in encoding.numeric
    ]
    places = [column.positions(cells.categories[column.name]) for column in encoding.categorical]
    return numbers + [np.where(place < 0, np.nan, place) for place in places]


def choose_rivals(task: Task, columns: int, *, with_boosting: bool, notices: list[str]) -> dict[str, Rival]:
    """Return the rivals by their names in the report."""
    is_class = isinstance(task, Classification)
    rivals: dict[str, Rival] = {"logistic_regression" if is_class else "linear_regression": linear}
    trees = len(task.classes) if isinstance(task, Classification) and len(task.classes) > 2 else 1
    if with_boosting and trees * max(columns, 20) > MOST_BOOSTING_WORK:
        notices.append("Gradient boosting is left out, as it would take long on so many classes or columns.")
    elif with_boosting:
        rivals["gradient_boosting"] = boosting
    return rivals
