"""A pipeline as a subject. Its matrix is the rows before the first step, so a column keeps its own name."""

from itertools import takewhile
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from kerceptron._explain.subject import Subject, Wrapper, column_names
from kerceptron._table_model.answers import names_matched
from kerceptron.features import KernelPCA, Lift, Nystroem
from kerceptron.kernels._engine import Matrix

_LANDMARKS = 128


class PipelineSubject(Wrapper):
    def __init__(self, pipeline: Pipeline, last: Subject) -> None:
        super().__init__(last)
        self._steps = [step for _, step in pipeline.steps[:-1] if step not in (None, "passthrough")]
        first = self._steps[0] if self._steps else last.estimator
        if not hasattr(first, "n_features_in_"):
            raise ValueError(
                f"The pipeline's first step, {type(first).__name__}, does not take a table's columns. "
                "Explain the steps after it: explain(pipeline[1:], pipeline[0].transform(rows))."
            )
        self.names = column_names(first)
        self.sources = np.arange(len(self.names))
        self._frame: Any = None
        self._has_strings = False

    def matrix(self, data: Any) -> Matrix:
        self._through_steps(data)  # The steps know best what is wrong with the rows.
        if sparse.issparse(data):
            return sparse.csr_array(data, dtype=np.float64)
        if hasattr(data, "columns"):
            self._frame = type(data), list(data.columns)
            data = data[self.names] if set(self.names) <= set(data.columns) else data
        matrix = np.asarray(data)
        if matrix.dtype.kind in "iuf":
            return matrix.astype(np.float64)
        self._has_strings = True
        return data.to_numpy(object, na_value=np.nan) if hasattr(data, "iloc") else np.array(data, object)

    def _through_steps(self, rows: Any) -> Any:
        with names_matched():
            for step in self._steps:
                rows = step.transform(rows)
            return self.inner.matrix(rows)

    def _inner_matrix(self, matrix: Matrix) -> Matrix:
        if self._frame is not None:  # A step may pick its columns by name.
            kind, labels = self._frame
            labels = self.names if set(self.names) <= set(labels) else labels
            matrix = kind(dict(zip(labels, matrix.T.tolist(), strict=True)))
        return self._through_steps(matrix)

    def stored_rows(self, positions: np.ndarray) -> Matrix | None:
        rows = self.inner.stored_rows(positions)
        takes_numbers = type(self.inner) is Subject
        return _undone(self._steps, rows) if takes_numbers and all(map(_can_undo, self._steps)) else None

    def neutral(self) -> tuple[Matrix, str]:
        if self._has_strings:
            raise ValueError(
                "This pipeline holds no rows to compare with. Pass some training rows as `background`."
            )
        scalers = list(takewhile(_keeps_columns, self._steps))
        if isinstance(following := [*self._steps, None][len(scalers)], Nystroem):
            rows = _undone(scalers, following.components_[:_LANDMARKS])
            return rows, f"the mean over {rows.shape[0]} of the pipeline's landmarks"
        if isinstance(following, KernelPCA) and (count := following.X_fit_.shape[0]):
            rows = _undone(
                scalers, following.X_fit_[np.random.default_rng(0).permutation(count)[:_LANDMARKS]]
            )
            return rows, f"the mean over {rows.shape[0]} of the pipeline's training rows"
        row = _undone(scalers, np.zeros((1, len(self.names))))
        return row, "the row that the pipeline scales to zeros" if row.any() else "a row of zeros"


def _keeps_columns(step: Any) -> bool:
    if isinstance(step, SimpleImputer):
        return len(step.get_feature_names_out()) == step.n_features_in_ and not step.add_indicator
    return isinstance(step, StandardScaler | MinMaxScaler | MaxAbsScaler | RobustScaler)


def _can_undo(step: Any) -> bool:
    return _keeps_columns(step) or isinstance(step, Lift)


def _undone(steps: list[Any], rows: Matrix) -> Matrix:
    with names_matched():
        for step in reversed(steps):
            if isinstance(step, Lift):
                rows = rows[:, :-1]
            elif not isinstance(step, SimpleImputer):
                rows = step.inverse_transform(rows)
    return rows if sparse.issparse(rows) else np.asarray(rows)
