"""How a table's cells become an estimator's features. Learned on training rows, stored in the model."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from kerceptron._errors import require_memory
from kerceptron._reading import Categories, ColumnType

MAX_CATEGORIES = 500
"""A column's commonest values get a feature each; rarer ones count as unseen."""
_NARROW = 256
"""Up to this many features, dense rows are faster than sparse ones."""
_SPARSITY = 4
"""Sparse rows pay where at most one feature in this many holds a value."""
_SMALLER = "Use --drop, or --model budget, which reads the file in chunks."


@dataclass(frozen=True)
class NumericColumn:
    """One feature, `(x - offset) / scale`, where a missing value is `fill` and a date is days since 1970."""

    name: str
    type: ColumnType
    fill: float
    offset: float
    scale: float
    low: float | None = None
    high: float | None = None
    """The least and greatest value in training, where they are known."""

    @classmethod
    def learn(cls, name: str, type: ColumnType, values: np.ndarray, non_negative: bool) -> "NumericColumn":
        missing = np.isnan(values)
        fill = 0.0 if missing.all() else float(np.median(values[~missing]))
        values = np.where(missing, fill, values)
        low, high = float(values.min()), float(values.max())
        if low == high:
            return cls(name, type, fill, low, 1.0, low, high)
        if non_negative:
            return cls(name, type, fill, low, high - low, low, high)
        peak = max(-low, high)  # Squares of the raw values could overflow.
        mean, deviation = float((values / peak).mean() * peak), float((values / peak).std() * peak)
        return cls(name, type, fill, mean, deviation, low, high)

    def count_far(self, values: np.ndarray) -> int:
        """How many values lie outside the training range by more than its width."""
        if self.low is None or self.high is None:
            return 0
        width = max(self.high - self.low, self.scale)
        return int(np.count_nonzero((values < self.low - width) | (values > self.high + width)))

    def range_words(self) -> str:
        ends = np.array([self.low, self.high], float)
        if self.type.kind == "date":
            return " to ".join(map(str, np.floor(ends).astype(np.int64).astype("datetime64[D]")))
        return " to ".join(f"{end:.6g}" for end in ends)


@dataclass(frozen=True)
class CategoricalColumn:
    """One feature for each of `values`, 1 where the cell equals it. "" stands for a missing value."""

    name: str
    values: tuple[str, ...]

    @classmethod
    def learn(cls, name: str, cells: Categories) -> "CategoricalColumn":
        spellings = ("", *cells.values)
        counts = np.bincount(cells.codes + 1, minlength=len(spellings))
        commonest = np.sort(np.argsort(-counts, kind="stable")[:MAX_CATEGORIES])
        return cls(name, tuple(spellings[index] for index in commonest if counts[index]))

    def positions(self, cells: Categories) -> np.ndarray:
        """Each cell's place in `values`; -1 for a missing value and -2 for a value that has none."""
        codes = cells.recode(self.values)
        return np.where(codes == -1, 0, codes) if self.values[0] == "" else codes


@dataclass(frozen=True)
class ColumnEncoding:
    """The numeric features in order, then the features of each categorical column.

    With `non_negative`, for the chi-squared kernel, a scaled number below 0 becomes 0.
    """

    numeric: tuple[NumericColumn, ...]
    categorical: tuple[CategoricalColumn, ...]
    non_negative: bool = False
    fills_missing: ClassVar[bool] = True

    @property
    def feature_count(self) -> int:
        return len(self.numeric) + sum(len(column.values) for column in self.categorical)

    @property
    def numeric_names(self) -> list[str]:
        return [column.name for column in self.numeric]

    @property
    def categorical_names(self) -> list[str]:
        return [column.name for column in self.categorical]

    @property
    def text_names(self) -> list[str]:
        return []

    @property
    def stays_sparse(self) -> bool:
        """Whether `encode` gives a CSR matrix, as it does where categories make wide rows of zeros."""
        return self.feature_count > max(_NARROW, _SPARSITY * (len(self.numeric) + len(self.categorical)))

    def encode(self, cells: Any) -> Any:
        """Return the features of `ColumnCells`, of shape (n_rows, feature_count)."""
        shape = (len(cells), self.feature_count)
        numbers = np.empty((len(self.numeric), len(cells)))
        for scaled, number in zip(numbers, self.numeric, strict=True):
            np.copyto(scaled, cells.numbers[number.name])
            scaled[np.isnan(scaled)] = number.fill
            scaled -= number.offset
            scaled /= number.scale
        if self.non_negative:
            np.maximum(numbers, 0, out=numbers)
        rows, features = self._ones(cells)
        if self.stays_sparse:
            ones = sparse.csr_array(
                (np.ones(len(rows)), (rows, features)), (shape[0], shape[1] - len(numbers))
            )
            return sparse.hstack([sparse.csr_array(numbers.T), ones], format="csr")
        require_memory(8 * shape[0] * shape[1], f"A table of {shape[0]:,} x {shape[1]:,} features", _SMALLER)
        X = np.zeros(shape)
        X[:, : len(numbers)] = numbers.T
        X[rows, len(numbers) + features] = 1
        return X

    def _ones(self, cells: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the row of each 1, and its place among the features of the categories."""
        rows, features, start = [np.empty(0, np.intp)], [np.empty(0, np.intp)], 0
        for column in self.categorical:
            positions = column.positions(cells.categories[column.name])
            rows.append(np.flatnonzero(positions >= 0))
            features.append(start + positions[rows[-1]])
            start += len(column.values)
        return np.concatenate(rows, dtype=np.int32), np.concatenate(features, dtype=np.int32)


@dataclass(frozen=True, eq=False)
class SparseEncoding:
    """For LIBSVM rows: feature j is `(x[columns[j]] - offset[j]) / scale[j]`.

    Attributes
    ----------
    base : the index, 0 or 1, that the file gives to column 0 of x.
    width : the length of x in the training file.
    columns : those that held a value in training, ascending. The others are ignored.
    offset : all zeros, which keeps rows sparse, unless `non_negative` had to lift negative values.
    """

    base: int
    width: int
    columns: np.ndarray
    offset: np.ndarray
    scale: np.ndarray
    non_negative: bool = False

    @classmethod
    def learn(cls, matrix: sparse.csr_array, base: int, non_negative: bool) -> "SparseEncoding":
        columns, features = np.unique(matrix.indices, return_inverse=True)
        low, high = np.zeros((2, len(columns)))
        np.minimum.at(low, features, matrix.data)
        np.maximum.at(high, features, matrix.data)
        offset, scale = (low, high - low) if non_negative else (np.zeros_like(low), np.maximum(high, -low))
        return cls(base, int(matrix.shape[1]), columns.astype(np.int64), offset, scale, non_negative)

    @property
    def feature_count(self) -> int:
        return len(self.columns)

    @property
    def numeric_names(self) -> list[str]:
        return [str(index) for index in self.columns + self.base]

    @property
    def categorical_names(self) -> list[str]:
        return []

    @property
    def text_names(self) -> list[str]:
        return []

    @property
    def stays_sparse(self) -> bool:
        return self.feature_count > _NARROW and not self.offset.any()

    def encode(self, cells: Any) -> Any:
        """The features of `SparseCells`."""
        entries = cells.matrix.tocoo()
        known = np.isin(entries.col, self.columns, kind="sort")
        features = np.searchsorted(self.columns, entries.col[known])
        shape = (len(cells), self.feature_count)
        places = (entries.row[known].astype(np.int32), features.astype(np.int32))
        X = sparse.csr_array((entries.data[known] / self.scale[features], places), shape=shape)
        if self.stays_sparse:
            return X.maximum(0) if self.non_negative else X
        require_memory(8 * shape[0] * shape[1], f"A table of {shape[0]:,} x {shape[1]:,} features", _SMALLER)
        dense = X.toarray() - self.offset / self.scale
        return np.maximum(dense, 0) if self.non_negative else dense


Encoding = ColumnEncoding | SparseEncoding
