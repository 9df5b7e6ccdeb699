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
from kerceptron._learned.estimator import LearnedKernel
from kerceptron._table_model.cells import Cells
from kerceptron._table_model.encoding import ColumnEncoding, learn_features, level_positions, stored_values
from kerceptron._table_model.model import TableModel
from kerceptron.tables._evaluation.metrics import weighted_quantile
from kerceptron.tables._evaluation.tasks import Classification, Task

# Boosting grows a tree for each class over every column, and would take far longer than the model itself.
MOST_BOOSTING_WORK = 1000
_MOST_TREE_LEVELS = 255
_TREE_WORDS = 200
# In standard deviations. A wild held-out value could make a linear model's error overflow, sooner under a log link.
_FARTHEST, _FARTHEST_IN_LOGS = 1e6, 10

Prepared = tuple[BaseEstimator, Any, Any]
Baseline = Callable[[Task, Cells, Cells], Prepared]
"""From a task, training rows and held-out rows to an unfitted model and its two matrices."""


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
    if not isinstance(cells, Columns):
        return cells
    return Columns(tuple(column for column in cells if column.kind != "text"))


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


def linear(task: Task, train: Cells, test: Cells) -> Prepared:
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


def boosting(constraints: Mapping[str, int], task: Task, train: Cells, test: Cells) -> Prepared:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    settings: dict[str, Any] = {"early_stopping": False, "random_state": 0}
    if isinstance(encoding := learn_features(_without_text(train)), ColumnEncoding):
        words = _word_features(train, test, _TREE_WORDS)
        X, X_test = (
            np.column_stack([*_tree_columns(encoding, cells), *(block[side].toarray() for block in words)])
            for side, cells in enumerate((train, test))
        )
        is_empty = np.isnan(X).all(axis=0)  # Boosting fails on a column without any value.
        X[:, is_empty] = X_test[:, is_empty] = 0
        by_place = enumerate(encoding.categories, len(encoding.numbers))
        categorical = [place for place, column in by_place if len(column.levels) <= _MOST_TREE_LEVELS]
        settings["categorical_features"] = categorical or None
        if constraints:  # The numbers come first.
            directions = [constraints.get(column.name, 0) for column, _ in encoding.numbers]
            settings["monotonic_cst"] = np.pad(directions, (0, X.shape[1] - len(directions)))
    else:
        X, X_test = encoding.encode(train), encoding.encode(test)
    if isinstance(task, Classification):
        return HistGradientBoostingClassifier(**settings), X, X_test
    settings |= {"loss": task.loss.boosting, "quantile": task.loss.share_below}
    return HistGradientBoostingRegressor(**settings), X, X_test


def _tree_columns(encoding: ColumnEncoding, cells: Any) -> list[np.ndarray]:
    """Return each number as it is, and each category as its position, with NaN where it is unknown."""
    numbers = [stored_values(cells.named[column.name]) for column, _ in encoding.numbers]
    places = [level_positions(cells.named[column.name], column.levels) for column in encoding.categories]
    return numbers + [np.where(place < 0, np.nan, place) for place in places]


def choose_baselines(task: Task, model: TableModel, notices: list[str]) -> dict[str, Baseline]:
    """Return the baselines by their names in the report. A learned kernel also meets boosting, under its constraints."""
    baselines: dict[str, Baseline] = {"logistic_regression" if task.classes else "linear_regression": linear}
    if not isinstance(model.estimator, LearnedKernel):
        return baselines
    trees = len(task.classes) if len(task.classes) > 2 else 1
    if trees * max(len(model.columns), 20) > MOST_BOOSTING_WORK:
        notices.append("Gradient boosting is left out, as it would take long on so many classes or columns.")
        return baselines
    return baselines | {"gradient_boosting": partial(boosting, model.estimator.monotonic_cst or {})}
