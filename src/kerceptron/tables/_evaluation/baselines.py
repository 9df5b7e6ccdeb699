"""The models that a report sets beside ours: scikit-learn's linear model and gradient boosting, on defaults."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LogisticRegression, Ridge, TweedieRegressor

from kerceptron._data.columns import Columns
from kerceptron._table_model.cells import Cells
from kerceptron._table_model.encoding import ColumnEncoding, learn_features, level_positions, stored_values
from kerceptron.tables._evaluation.metrics import weighted_quantile
from kerceptron.tables._evaluation.tasks import Classification, Task

# Boosting grows a tree for each class over every column, and would take far longer than the model itself.
MOST_BOOSTING_WORK = 1000
_MOST_TREE_LEVELS = 255
_TREE_WORDS = 200
# In standard deviations. A wild held-out value could make a linear model's error overflow, sooner under a log link.
_FARTHEST, _FARTHEST_IN_LOGS = 1e6, 10

Baseline = Callable[[Task, Cells, Cells], tuple[BaseEstimator, Any, Any]]
"""From a task, training rows and held-out rows to a model and its two matrices."""


class _ShiftedRidge(RegressorMixin, BaseEstimator):
    """Ridge plus a quantile of its errors. scikit-learn's `QuantileRegressor` would take minutes."""

    def __init__(self, quantile: float) -> None:
        self.quantile = quantile

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.ridge_ = Ridge().fit(X, y, sample_weight)
        self.shift_ = weighted_quantile(y - self.ridge_.predict(X), self.quantile, sample_weight)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self.ridge_.predict(X) + self.shift_)


def _without_text(cells: Cells) -> Cells:
    return (
        Columns(tuple(each for each in cells if each.kind != "text")) if isinstance(cells, Columns) else cells
    )


def _word_features(train: Cells, test: Cells, most: int | None) -> list[tuple[Any, Any]]:
    """Return the TF-IDF of each text column, for the training rows and the held-out ones."""
    if not isinstance(train, Columns) or not isinstance(test, Columns) or "text" not in train.kinds:
        return []
    from sklearn.feature_extraction.text import TfidfVectorizer

    blocks = []
    for name in (column.name for column in train if column.kind == "text"):
        words = TfidfVectorizer(sublinear_tf=True, max_features=most)
        with suppress(ValueError):  # The column has no word.
            known = words.fit_transform(train.named[name].strings())
            blocks.append((known, words.transform(test.named[name].strings())))
    return blocks


def linear(task: Task, train: Cells, test: Cells) -> tuple[BaseEstimator, Any, Any]:
    encoding = learn_features(_without_text(train))
    X, X_test = encoding.encode(train), encoding.encode(test)
    held = X_test.data if sparse.issparse(X_test) else X_test
    power = 0 if isinstance(task, Classification) else task.loss.variance_power
    farthest = _FARTHEST_IN_LOGS if power else _FARTHEST
    np.clip(held, -farthest, farthest, out=held)
    if words := _word_features(train, test, None):
        # Rows of TF-IDF have length 1, which the default penalty would shrink too much.
        X, X_test = (
            sparse.hstack([sparse.csr_array(matrix), *(5 * block[side] for block in words)], format="csr")
            for side, matrix in enumerate((X, X_test))
        )
    if isinstance(task, Classification):
        return LogisticRegression(max_iter=200), X, X_test
    if power:
        return TweedieRegressor(power=power, link="log", alpha=10 / len(train)), X, X_test
    return _ShiftedRidge(task.loss.share_below) if task.loss.share_below else Ridge(), X, X_test


def boosting(
    constraints: Mapping[str, int], task: Task, train: Cells, test: Cells
) -> tuple[BaseEstimator, Any, Any]:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    encoding = learn_features(_without_text(train))
    if isinstance(encoding, ColumnEncoding):
        words = _word_features(train, test, _TREE_WORDS)
        X, X_test = (
            np.column_stack([*_tree_columns(encoding, cells), *(block[side].toarray() for block in words)])
            for side, cells in enumerate((train, test))
        )
        is_empty = np.isnan(X).all(axis=0)  # Boosting fails on a column without any value.
        X[:, is_empty] = X_test[:, is_empty] = 0
        categorical = [
            place
            for place, column in enumerate(encoding.categories, len(encoding.numbers))
            if len(column.levels) <= _MOST_TREE_LEVELS
        ]
    else:
        X, X_test, categorical = encoding.encode(train), encoding.encode(test), []
    settings: dict[str, Any] = {
        "categorical_features": categorical or None,
        "early_stopping": False,
        "random_state": 0,
    }
    if constraints:  # The numbers come first.
        assert isinstance(encoding, ColumnEncoding)
        directions = [constraints.get(column.name, 0) for column, _ in encoding.numbers]
        settings["monotonic_cst"] = np.pad(directions, (0, X.shape[1] - len(directions)))
    if isinstance(task, Classification):
        return HistGradientBoostingClassifier(**settings), X, X_test
    return (
        HistGradientBoostingRegressor(loss=task.loss.boosting, quantile=task.loss.share_below, **settings),
        X,
        X_test,
    )


def _tree_columns(encoding: ColumnEncoding, cells: Any) -> list[np.ndarray]:
    """Return each number as it is, and each category as its position, with NaN where it is unknown."""
    numbers = [stored_values(cells.named[column.name]) for column, _ in encoding.numbers]
    places = [level_positions(cells.named[column.name], column.levels) for column in encoding.categories]
    return numbers + [np.where(place < 0, np.nan, place) for place in places]


def choose_baselines(
    task: Task, columns: int, constraints: Mapping[str, int], *, with_boosting: bool, notices: list[str]
) -> dict[str, Baseline]:
    """Return the baselines by their names in the report. Boosting keeps to the model's monotone `constraints`."""
    is_class = isinstance(task, Classification)
    baselines: dict[str, Baseline] = {"logistic_regression" if is_class else "linear_regression": linear}
    trees = len(task.classes) if isinstance(task, Classification) and len(task.classes) > 2 else 1
    if with_boosting and trees * max(columns, 20) > MOST_BOOSTING_WORK:
        notices.append("Gradient boosting is left out, as it would take long on so many classes or columns.")
    elif with_boosting:
        baselines["gradient_boosting"] = partial(boosting, constraints)
    return baselines
