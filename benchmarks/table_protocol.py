"""How the benchmark tables are split and scored, and how the boosted trees are given them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from kerceptron import LearnedKernelClassifier, LearnedKernelRegressor
from kerceptron._data.columns import as_columns
from kerceptron._runtime.config import thread_count

SMALLEST_CLASS, MOST_NUMBERED_CLASSES = 9, 10
POOLED_ROWS = 2000
MOST_TEST_ROWS = 6000

Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    X: pd.DataFrame
    y: np.ndarray
    classify: bool
    weights: np.ndarray | None = None

    @classmethod
    def read(cls, path: Path) -> "Table":
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""], low_memory=False)
        target = frame.iloc[:, -1]
        classify = path.parent.name != "regression"
        if path.parent.name in ("small", "time"):
            classify = not pd.api.types.is_numeric_dtype(target) or target.nunique() <= MOST_NUMBERED_CLASSES
        if classify:
            frame = frame[target.map(target.value_counts()) >= SMALLEST_CLASS].reset_index(drop=True)
        y = frame.iloc[:, -1].to_numpy(str if classify else float)
        return cls(path.name.split(".")[0], frame.iloc[:, :-1], y, classify)

    def splits(self, seed: int = 0, most_rows: int = 20_000) -> Iterator[Split]:
        """Yield training and test rows. Equal rows stay on one side."""
        random = np.random.default_rng(seed)
        group = pd.factorize(pd.util.hash_pandas_object(self.X, index=False))[0]
        order = random.permutation(len(group))
        third = (random.permutation(group.max() + 1) % 3)[group[order]]
        for test in range(3 if len(group) <= POOLED_ROWS else 1):
            yield order[third != test][:most_rows], order[third == test][:MOST_TEST_ROWS]

    def fit(self, model: Any, X: pd.DataFrame, rows: np.ndarray) -> Any:
        name = "model__sample_weight" if isinstance(model, Pipeline) else "sample_weight"
        return model.fit(
            X.iloc[rows], self.y[rows], **({} if self.weights is None else {name: self.weights[rows]})
        )

    def answers(self, model: Any, X: pd.DataFrame) -> np.ndarray:
        return np.asarray(model.predict_proba(X) if self.classify else model.predict(X))

    def loss(self, rows: np.ndarray, answers: np.ndarray) -> float:
        """Return the log loss, or the RMSE."""
        if self.classify:
            return log_loss(self.y[rows], answers, labels=np.unique(self.y))
        return root_mean_squared_error(self.y[rows], answers)


def ours(table: Table) -> tuple[Any, pd.DataFrame]:
    return (LearnedKernelClassifier if table.classify else LearnedKernelRegressor)(), table.X


def tables_in(data: Path, *folders: str) -> list[Table]:
    return [Table.read(path) for folder in folders for path in sorted((data / folder).glob("*.csv"))]


def word_columns(table: Table) -> list[str]:
    return [name for name, kind in table.X.dtypes.items() if kind.kind not in "iufbM"]


def text_columns(table: Table) -> list[str]:
    return [column.name for column in as_columns(table.X) if column.kind == "text"]


def for_peers(table: Table) -> pd.DataFrame:
    """Return the rows with "" for a missing word, and each date as its day, weekday and day of the year."""
    X = table.X.fillna(dict.fromkeys(word_columns(table), ""))
    for name, dates in table.X.select_dtypes("datetime").items():
        X[name] = (dates - pd.Timestamp(0)).dt.days
        X[f"{name} weekday"], X[f"{name} in the year"] = dates.dt.day_of_week, dates.dt.day_of_year
    return X


def linear(table: Table) -> tuple[Any, pd.DataFrame]:
    """Return ridge or logistic regression with a cross-validated penalty, and the rows as it takes them."""
    texts = text_columns(table)
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), [name for name in word_columns(table) if name not in texts]),
        *((TfidfVectorizer(), name) for name in texts),
        remainder=make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
    )
    if table.classify:
        search = {"C": np.logspace(-3, 4, 8)}
        model = GridSearchCV(LogisticRegression(max_iter=300), search, scoring="neg_log_loss", cv=3)
    elif word_columns(table) and len(table.y) > 8000:  # Exact leave-one-out errors would take minutes.
        model = GridSearchCV(Ridge(), {"alpha": np.logspace(-2, 4, 7)}, cv=3)
    else:
        model = RidgeCV(np.logspace(-6, 5, 23))
    return Pipeline([("columns", columns), ("model", model)]), for_peers(table)


def catboost(table: Table, threads: int) -> tuple[Any, pd.DataFrame]:
    """Return the model on its defaults, and the rows as it takes them."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if table.classify else CatBoostRegressor
    model = kind(cat_features=word_columns(table), thread_count=threads, verbose=0, allow_writing_files=False)
    return model, for_peers(table)


def lightgbm_frame(table: Table) -> pd.DataFrame:
    X = for_peers(table).astype(dict.fromkeys(word_columns(table), "category"))
    return X.set_axis([f"x{place}" for place in range(X.shape[1])], axis=1)


def fit_lightgbm(table: Table, X: pd.DataFrame, train: np.ndarray, **settings: Any) -> Any:
    """Return LightGBM stopped early on a tenth of the training rows. By default it has 31 leaves and a rate of 0.05."""
    import lightgbm

    kind = lightgbm.LGBMClassifier if table.classify else lightgbm.LGBMRegressor
    model = kind(
        **{"n_estimators": 5000, "learning_rate": 0.05, "verbose": -1, "n_jobs": thread_count(), **settings}
    )
    stopping, fitting = np.split(np.random.default_rng(0).permutation(train), [len(train) // 10])
    weights = {}
    if table.weights is not None:
        weights = {"sample_weight": table.weights[fitting], "eval_sample_weight": [table.weights[stopping]]}
    watched = {
        "eval_set": [(X.iloc[stopping], table.y[stopping])],
        "callbacks": [lightgbm.early_stopping(50, verbose=False)],
    }
    return model.fit(X.iloc[fitting], table.y[fitting], **watched, **weights)


def lightgbm_answers(table: Table, train: np.ndarray, test: np.ndarray, **settings: Any) -> np.ndarray:
    X = lightgbm_frame(table)
    return table.answers(fit_lightgbm(table, X, train, **settings), X.iloc[test])
