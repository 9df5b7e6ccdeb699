"""How the benchmark tables are split and scored, and how the boosted trees are given them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss, root_mean_squared_error

SMALLEST_CLASS = 12
POOLED_ROWS = 2000
MOST_TEST_ROWS = 6000
# Added to error rates, so that a handful of rows on a nearly solved table does not rule the mean.
ERROR_FLOOR = 0.002


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    X: pd.DataFrame
    y: np.ndarray
    classify: bool

    @classmethod
    def read(cls, path: Path) -> "Table":
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""], low_memory=False)
        classify, target = path.parent.name != "regression", frame.iloc[:, -1]
        if classify:
            frame = frame[target.map(target.value_counts()) >= SMALLEST_CLASS].reset_index(drop=True)
        y = frame.iloc[:, -1].to_numpy(str if classify else float)
        return cls(path.name.split(".")[0], frame.iloc[:, :-1], y, classify)

    @property
    def is_numeric(self) -> bool:
        return all(map(pd.api.types.is_numeric_dtype, self.X.dtypes))

    def splits(self, seed: int = 0, most_rows: int = 4000) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield training and test rows. Equal rows stay on one side."""
        random = np.random.default_rng(seed)
        group = pd.factorize(pd.util.hash_pandas_object(self.X, index=False))[0]
        order = random.permutation(len(group))
        third = (random.permutation(group.max() + 1) % 3)[group[order]]
        for test in range(3 if len(group) <= POOLED_ROWS else 1):
            yield order[third != test][:most_rows], order[third == test][:MOST_TEST_ROWS]

    def answers(self, model: Any, X: pd.DataFrame) -> np.ndarray:
        return np.asarray(model.predict_proba(X) if self.classify else model.predict(X))

    def losses(self, rows: np.ndarray, answers: np.ndarray) -> dict[str, float]:
        if not self.classify:
            return {"RMSE": root_mean_squared_error(self.y[rows], answers)}
        classes = np.unique(self.y)
        errors = float(np.mean(classes[answers.argmax(axis=1)] != self.y[rows]))
        return {"log loss": log_loss(self.y[rows], answers, labels=classes), "errors": errors + ERROR_FLOOR}


def tables_in(data: Path, *folders: str) -> list[Table]:
    return [Table.read(path) for folder in folders for path in sorted((data / "tables" / folder).iterdir())]


def word_columns(table: Table) -> list[str]:
    return [name for name, kind in table.X.dtypes.items() if not pd.api.types.is_numeric_dtype(kind)]


def catboost(table: Table, threads: int) -> tuple[Any, pd.DataFrame]:
    """Return the model on its defaults, and the rows as it takes them."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if table.classify else CatBoostRegressor
    model = kind(cat_features=word_columns(table), thread_count=threads, verbose=0, allow_writing_files=False)
    return model, table.X.fillna(dict.fromkeys(word_columns(table), ""))


def hist_gradient_boosting(table: Table) -> tuple[Any, pd.DataFrame]:
    """Return the model on its defaults, and the rows as it takes them."""
    kind = HistGradientBoostingClassifier if table.classify else HistGradientBoostingRegressor
    return kind(random_state=0), table.X.astype(dict.fromkeys(word_columns(table), "category"))
