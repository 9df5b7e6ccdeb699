"""How a table's cells become an estimator's features. Learned on training rows, stored in the model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from kerceptron._data.columns import Column, Columns, ColumnType
from kerceptron._data.columns.column import SECONDS_A_DAY
from kerceptron._data.columns.levels import recode
from kerceptron._data.columns.profile import Distribution, Profile
from kerceptron._runtime.errors import require_memory
from kerceptron._table_model.cells import Cells, SparseCells

MAX_CATEGORIES = 500
"""A column's commonest values get a feature each; rarer ones count as unseen."""
_NARROW = 256
"""Up to this many features, dense rows are faster than sparse ones."""
_SPARSITY = 4
"""Sparse rows pay where at most one feature in this many holds a value."""
_SMALLER = "Use --drop, or --model budget, which reads the file in chunks."


def stored_values(column: Column) -> np.ndarray:
    """Return a column's numbers in the unit that models store and charts draw, which for dates is days."""
    return column.values / SECONDS_A_DAY if column.kind == "date" else column.values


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
    distribution: Distribution | None = None

    @classmethod
    def learn(cls, column: Column, non_negative: bool) -> "NumericColumn":
        values, missing = stored_values(column), column.is_missing
        fill = 0.0 if missing.all() else float(np.median(values[~missing]))
        values = np.where(missing, fill, values)
        low, high = float(values.min()), float(values.max())
        if low == high:
            offset, scale = low, 1.0
        elif non_negative:
            offset, scale = low, high - low
        else:
            peak = max(-low, high)  # Squares of the raw values could overflow.
            offset, scale = float((values / peak).mean() * peak), float((values / peak).std() * peak)
        return cls(column.name, column.type, fill, offset, scale, low, high)

    @property
    def profile(self) -> Profile:
        unit = SECONDS_A_DAY if self.type.kind == "date" else 1
        low, high = (None if end is None else end * unit for end in (self.low, self.high))
        return Profile(self.name, self.type, (), low, high, self.distribution)


@dataclass(frozen=True)
class CategoricalColumn:
    """One feature for each of `values`, 1 where the cell equals it. "" stands for a missing value."""

    name: str
    values: tuple[str, ...]
    distribution: Distribution | None = None

    @classmethod
    def learn(cls, column: Column) -> "CategoricalColumn":
        spellings = ("", *column.levels)
        counts = np.bincount(column.values + 1, minlength=len(spellings))
        commonest = np.sort(np.argsort(-counts, kind="stable")[:MAX_CATEGORIES])
        return cls(column.name, tuple(spellings[index] for index in commonest if counts[index]))

    @property
    def profile(self) -> Profile:
        return Profile(self.name, ColumnType("category"), self.values, distribution=self.distribution)

    def positions(self, column: Column) -> np.ndarray:
        """Return each cell's place in `values`; -1 for a missing value and -2 for a value that has none."""
        codes = recode(column, self.values)
        return np.where(codes == -1, 0, codes) if self.values[0] == "" else codes


@dataclass(frozen=True)
class ColumnEncoding:
    """The numeric features in order, then the features of each categorical column.

    With `non_negative`, for the chi-squared kernel, a scaled number below 0 becomes 0.
    """

    numeric: tuple[NumericColumn, ...]
    categorical: tuple[CategoricalColumn, ...]
    non_negative: bool = False

    @classmethod
    def learn(cls, cells: Columns, non_negative: bool) -> "ColumnEncoding":
        numeric = (NumericColumn.learn(column, non_negative) for column in cells if not column.has_levels)
        categorical = (CategoricalColumn.learn(column) for column in cells if column.has_levels)
        return cls(tuple(numeric), tuple(categorical), non_negative)

    def with_distributions(self, cells: Columns) -> "ColumnEncoding":
        """Return the encoding with what it takes to tell that later rows are unlike these."""
        found = {column.name: Distribution.learn(column) for column in cells}
        return replace(
            self,
            numeric=tuple(replace(own, distribution=found[own.name]) for own in self.numeric),
            categorical=tuple(replace(own, distribution=found[own.name]) for own in self.categorical),
        )

    @cached_property
    def profiles(self) -> tuple[Profile, ...]:
        return (*(own.profile for own in self.numeric), *(own.profile for own in self.categorical))

    @property
    def kinds(self) -> dict[str, str]:
        return {profile.name: profile.kind for profile in self.profiles}

    @property
    def feature_count(self) -> int:
        return len(self.numeric) + sum(len(column.values) for column in self.categorical)

    @property
    def stays_sparse(self) -> bool:
        """Whether `encode` gives a CSR matrix, as it does where categories make wide rows of zeros."""
        return self.feature_count > max(_NARROW, _SPARSITY * (len(self.numeric) + len(self.categorical)))

    def encode(self, cells: Any) -> Any:
        """Return the features of `Columns`, of shape (n_rows, feature_count)."""
        shape = (len(cells), self.feature_count)
        numbers = np.empty((len(self.numeric), len(cells)))
        for scaled, number in zip(numbers, self.numeric, strict=True):
            np.copyto(scaled, stored_values(cells.named[number.name]))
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
            positions = column.positions(cells.named[column.name])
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
    def kinds(self) -> dict[str, str]:
        return dict.fromkeys(map(str, self.columns + self.base), "number")

    @property
    def stays_sparse(self) -> bool:
        return self.feature_count > _NARROW and not self.offset.any()

    def encode(self, cells: Any) -> Any:
        """Return the features of `SparseCells`."""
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


@dataclass(frozen=True)
class TypedEncoding:
    """The columns as they are, for a learned kernel, which does its own filling and scaling."""

    profiles: tuple[Profile, ...]

    @classmethod
    def learn(cls, cells: Columns) -> "TypedEncoding":
        return cls(tuple(map(Profile.learn, cells)))

    @property
    def kinds(self) -> dict[str, str]:
        return {profile.name: profile.kind for profile in self.profiles}

    @property
    def feature_count(self) -> int:
        return len(self.profiles)

    @property
    def stays_sparse(self) -> bool:
        return False

    def encode(self, cells: Any) -> Any:
        """Return the inputs, without the exposure that may follow them."""
        return Columns(cells.columns[: len(self.profiles)])


Encoding = ColumnEncoding | SparseEncoding | TypedEncoding


def learn_features(cells: Cells, non_negative: bool = False) -> ColumnEncoding | SparseEncoding:
    """Return the encoding that turns these rows into a matrix of numbers."""
    if isinstance(cells, SparseCells):
        return SparseEncoding.learn(cells.matrix, cells.base, non_negative)
    return ColumnEncoding.learn(cells, non_negative)


def names_by_kind(kinds: dict[str, str]) -> dict[str, list[str]]:
    """Return the names of the "numeric", "categorical" and "text" columns, as a report lists them."""
    groups = {"numeric": ("number", "date"), "categorical": ("category",), "text": ("text",)}
    return {group: [name for name, kind in kinds.items() if kind in own] for group, own in groups.items()}
