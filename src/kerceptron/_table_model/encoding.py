"""How a table's cells become an estimator's features. Learned on training rows, stored in the model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from scipy import sparse

from kerceptron._data.columns import Column, Columns, ColumnType, Profile
from kerceptron._data.columns.column import SECONDS_A_DAY
from kerceptron._data.columns.levels import recode
from kerceptron._runtime.errors import require_memory
from kerceptron._runtime.saved import Array, Indices, Sizes, require, within
from kerceptron._table_model.cells import Cells, SparseCells

MAX_CATEGORIES = 500
"""A column's commonest values get a feature each; rarer ones count as unseen."""
_NARROW = 256
"""Up to this many features, dense rows are faster than sparse ones."""
_SPARSITY = 4
"""Sparse rows pay where at most one feature in this many holds a value."""


def stored_values(column: Column) -> np.ndarray:
    """Return a column's numbers in the unit that models store and charts draw, which for dates is days."""
    return column.values / SECONDS_A_DAY if column.kind == "date" else column.values


@dataclass(frozen=True)
class Scale:
    """A number's feature is `(x - offset) / scale`, where a missing value is `fill` and a date is in days."""

    fill: float
    offset: float
    scale: float

    @classmethod
    def learn(cls, values: np.ndarray, non_negative: bool = False) -> "Scale":
        missing = np.isnan(values)
        fill = 0.0 if missing.all() else float(np.median(values[~missing]))
        values = np.where(missing, fill, values)
        low, high = float(values.min()), float(values.max())
        if low == high or non_negative:
            return cls(fill, low, high - low or 1.0)
        peak = max(-low, high)  # Squares of the raw values could overflow.
        return cls(fill, float((values / peak).mean() * peak), float((values / peak).std() * peak))


def _commonest_levels(column: Column) -> tuple[str, ...]:
    """Return the levels that get a feature each. "" stands for a missing value."""
    spellings = ("", *column.levels)
    counts = np.bincount(column.values + 1, minlength=len(spellings))
    commonest = np.sort(np.argsort(-counts, kind="stable")[:MAX_CATEGORIES])
    return tuple(spellings[index] for index in commonest if counts[index])


def level_positions(column: Column, levels: tuple[str, ...]) -> np.ndarray:
    """Return each cell's place in `levels`; -1 for a missing value and -2 for a value that has none."""
    codes = recode(column, levels)
    return np.where(codes == -1, levels.index(""), codes) if "" in levels else codes


@dataclass(frozen=True)
class ColumnEncoding:
    """A table's typed columns, which a learned kernel takes as they are.

    The other learners take a matrix. For them the numbers come first, each with one of the `scales`, and then
    each level of each category is a feature of 0 or 1. With `non_negative`, for the chi-squared kernel, a scaled
    number below 0 becomes 0.
    """

    profiles: tuple[Profile, ...]
    scales: tuple[Scale, ...] | None = None
    non_negative: bool = False
    saved_as = "columns"

    @classmethod
    def scaled(cls, cells: Columns, non_negative: bool) -> "ColumnEncoding":
        """Return the encoding of these rows as a matrix. Its profiles have only what that takes."""
        numbers = [column for column in cells if not column.has_levels]
        profiles = [Profile(column.name, column.type) for column in numbers]
        categories = (column for column in cells if column.has_levels)
        profiles += [Profile(c.name, ColumnType("category"), _commonest_levels(c)) for c in categories]
        scales = (Scale.learn(stored_values(column), non_negative) for column in numbers)
        return cls(tuple(profiles), tuple(scales), non_negative)

    def with_distributions(self, cells: Columns) -> "ColumnEncoding":
        """Return the encoding with what it takes to tell that later rows are unlike these."""
        profiles = (
            replace(Profile.learn(cells.named[known.name]), type=known.type, levels=known.levels)
            for known in self.profiles
        )
        return replace(self, profiles=tuple(profiles))

    @property
    def numbers(self) -> list[tuple[Profile, Scale]]:
        """The columns that are scaled, each beside its scale."""
        return list(zip(self.profiles, self.scales or (), strict=False))

    @property
    def categories(self) -> tuple[Profile, ...]:
        """The columns that have a feature for each level."""
        return () if self.scales is None else self.profiles[len(self.scales) :]

    @cached_property
    def kinds(self) -> dict[str, str]:
        return {profile.name: profile.kind for profile in self.profiles}

    @property
    def feature_count(self) -> int:
        return len(self.profiles) + sum(len(profile.levels) - 1 for profile in self.categories)

    @property
    def stays_sparse(self) -> bool:
        """Whether `encode` gives a CSR matrix, as it does where categories make wide rows of zeros."""
        return self.feature_count > max(_NARROW, _SPARSITY * len(self.profiles))

    def encode(self, cells: Any) -> Any:
        """Return what the estimator takes for `Columns`, without the exposure that may follow the inputs."""
        if self.scales is None:
            return Columns(cells.columns[: len(self.profiles)])
        numbers = np.empty((len(self.scales), len(cells)))
        for scaled, (profile, number) in zip(numbers, self.numbers, strict=True):
            np.copyto(scaled, stored_values(cells.named[profile.name]))
            scaled[np.isnan(scaled)] = number.fill
            scaled -= number.offset
            scaled /= number.scale
        if self.non_negative:
            np.maximum(numbers, 0, out=numbers)
        rows, features = self._ones(cells)
        if self.stays_sparse:
            shape = len(cells), self.feature_count - len(numbers)
            ones = sparse.csr_array((np.ones(len(rows)), (rows, features)), shape)
            return sparse.hstack([sparse.csr_array(numbers.T), ones], format="csr")
        _require_room(len(cells), self.feature_count)
        X = np.zeros((len(cells), self.feature_count))
        X[:, : len(numbers)] = numbers.T
        X[rows, len(numbers) + features] = 1
        return X

    def _ones(self, cells: Columns) -> tuple[np.ndarray, np.ndarray]:
        """Return the row of each 1, and its place among the features of the categories."""
        rows, features, start = [np.empty(0, np.intp)], [np.empty(0, np.intp)], 0
        for profile in self.categories:
            positions = level_positions(cells.named[profile.name], profile.levels)
            rows.append(np.flatnonzero(positions >= 0))
            features.append(start + positions[rows[-1]])
            start += len(profile.levels)
        return np.concatenate(rows, dtype=np.int32), np.concatenate(features, dtype=np.int32)

    def check_loaded(self, sizes: Sizes) -> None:
        require(len(self.kinds) == len(self.profiles), "names a column twice")
        require(all(number.scale for number in self.scales or ()), "has a scale of 0")
        are_numbers = [profile.kind in ("number", "date") for profile, _ in self.numbers]
        is_in_order = sum(are_numbers) == len(self.scales or ()) and all(p.levels for p in self.categories)
        require(is_in_order, "must have a scale for each number, and only categories after those")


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

    base: Literal[0, 1]
    width: int
    columns: Annotated[np.ndarray, Indices("features")]
    offset: Annotated[np.ndarray, Array("features")]
    scale: Annotated[np.ndarray, Array("features")]
    non_negative: bool = False
    saved_as = "sparse"

    @classmethod
    def learn(cls, matrix: sparse.csr_array, base: Any, non_negative: bool) -> "SparseEncoding":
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
        _require_room(*shape)
        dense = X.toarray() - self.offset / self.scale
        return np.maximum(dense, 0) if self.non_negative else dense

    def check_loaded(self, sizes: Sizes) -> None:
        are_in_order = within(self.columns, self.width) and (np.diff(self.columns) > 0).all()
        require(are_in_order, "has columns out of order")
        require(self.scale.all(), "has a scale of 0")


def _require_room(rows: int, features: int) -> None:
    advice = "Use --drop, or --model budget, which reads the file in chunks."
    require_memory(8 * rows * features, f"A table of {rows:,} x {features:,} features", advice)


Encoding = ColumnEncoding | SparseEncoding


def learn_features(cells: Cells, non_negative: bool = False) -> Encoding:
    """Return the encoding that turns these rows into a matrix of numbers."""
    if isinstance(cells, SparseCells):
        return SparseEncoding.learn(cells.matrix, cells.base, non_negative)
    return ColumnEncoding.scaled(cells, non_negative)


def names_by_kind(kinds: dict[str, str]) -> dict[str, list[str]]:
    """Return the names of the "numeric", "categorical" and "text" columns, as a report lists them."""
    groups = {"numeric": ("number", "date"), "categorical": ("category",), "text": ("text",)}
    return {group: [name for name in kinds if kinds[name] in members] for group, members in groups.items()}
