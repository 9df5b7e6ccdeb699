"""Rows that have been read but not yet scaled or encoded, so that each fold can learn its own encoding."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from kerceptron._core.folds import number_distinct_sparse_rows
from kerceptron._data.columns import Column, Columns, Profile, number_distinct_rows
from kerceptron._data.reading import SparseRows

_FIRST_LEVEL = np.zeros(1, np.intp)
_NUMBERS = (float, int, np.float64, np.int64)


@dataclass(frozen=True)
class SparseCells:
    """LIBSVM rows, with the methods of `Columns` that a table needs. A column is named by its index in the file."""

    matrix: sparse.csr_array
    base: int

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    @property
    def width(self) -> int:
        return int(self.matrix.shape[1])

    def take(self, rows: np.ndarray | slice) -> "SparseCells":
        return SparseCells(self.matrix[np.arange(len(self))[rows]], self.base)

    def values_of(self, name: str) -> np.ndarray:
        return self.matrix[:, [int(name) - self.base]].toarray()[:, 0]

    def with_values(self, name: str, values: np.ndarray) -> "SparseCells":
        place = int(name) - self.base
        parts = [self.matrix[:, :place], sparse.csr_array(values[:, None]), self.matrix[:, place + 1 :]]
        return SparseCells(sparse.hstack(parts, format="csr"), self.base)


Cells = Columns | SparseCells


def read_sparse(rows: SparseRows, base: int, width: int) -> tuple[SparseCells, int]:
    """Return the cells, so that equal rows compare equal however they were written; and how many lay beyond `width`."""
    written, beyond = rows.matrix(base, width)
    matrix = sparse.csr_array(written)
    matrix.eliminate_zeros()
    matrix.sort_indices()
    return SparseCells(matrix, base), beyond


def shuffled(cells: Cells, name: str, order: np.ndarray) -> Cells:
    """Return the cells with one column's rows in another order."""
    return cells.with_values(name, cells.values_of(name)[order])


def number_distinct(cells: Cells) -> np.ndarray:
    """Return a number for each row, from 0, which only equal rows share."""
    if isinstance(cells, SparseCells):
        return number_distinct_sparse_rows(cells.matrix)
    numbers_first = sorted(cells, key=lambda column: column.has_levels)
    return number_distinct_rows([column.values for column in numbers_first])


class RowReader:
    """Takes a service's single row without opening it as a table, if it has known levels and numbers in range."""

    def __init__(self, profiles: tuple[Profile, ...]) -> None:
        self._profiles = [(profile, frozenset(profile.levels) - {""}) for profile in profiles]

    def __call__(self, row: dict[Any, Any]) -> Columns | None:
        """Return the row's cells, or None if it must be read as a table is."""
        columns = []
        for profile, levels in self._profiles:
            value = row.get(profile.name)
            if type(value) is str and value in levels:
                columns.append(Column(profile.name, "category", _FIRST_LEVEL, np.array([value], object)))
            elif type(value) in _NUMBERS and _is_in_range(value, profile):
                columns.append(Column(profile.name, "number", np.array([value], float)))
            else:
                return None
        return Columns(tuple(columns))


def _is_in_range(value: Any, profile: Profile) -> bool:
    low, high = profile.low, profile.high
    return profile.type.kind == "number" and low is not None and high is not None and low <= value <= high
