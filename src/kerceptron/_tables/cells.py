"""Rows that have been read but not yet scaled or encoded, so that each fold can learn its own encoding."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from kerceptron._reading import Categories, ColumnType
from kerceptron._solvers.folds import number_distinct_rows, number_distinct_sparse_rows
from kerceptron._tables.encoding import CategoricalColumn, ColumnEncoding, NumericColumn, SparseEncoding

Selection = np.ndarray | slice


def take_categories(cells: Categories, rows: Selection) -> Categories:
    return Categories(cells.values, cells.codes[rows])


@dataclass(frozen=True)
class ColumnCells:
    """Named columns. `numbers` holds NaN for a missing value, and `types` says which of them are dates."""

    numbers: dict[str, np.ndarray]
    categories: dict[str, Categories]
    types: dict[str, ColumnType]

    def __len__(self) -> int:
        return len(self._arrays()[0])

    @property
    def width(self) -> int:
        """About how many features the encoded rows have."""
        return len(self.numbers) + sum(len(cells.values) for cells in self.categories.values())

    def _arrays(self) -> list[np.ndarray]:
        return [*self.numbers.values(), *(cells.codes for cells in self.categories.values())]

    def take(self, rows: Selection) -> "ColumnCells":
        numbers = {name: values[rows] for name, values in self.numbers.items()}
        categories = {name: take_categories(cells, rows) for name, cells in self.categories.items()}
        return ColumnCells(numbers, categories, self.types)

    def shuffle_column(self, name: str, order: np.ndarray) -> "ColumnCells":
        if name in self.numbers:
            return replace(self, numbers={**self.numbers, name: self.numbers[name][order]})
        return replace(
            self, categories={**self.categories, name: take_categories(self.categories[name], order)}
        )

    def number_distinct(self) -> np.ndarray:
        return number_distinct_rows(self._arrays())

    def learn_encoding(self, non_negative: bool) -> ColumnEncoding:
        numeric = (NumericColumn.learn(n, self.types[n], x, non_negative) for n, x in self.numbers.items())
        categorical = (CategoricalColumn.learn(name, cells) for name, cells in self.categories.items())
        return ColumnEncoding(tuple(numeric), tuple(categorical), non_negative)


@dataclass(frozen=True)
class SparseCells:
    """LIBSVM rows. A column is named by its index in the file."""

    matrix: sparse.csr_array
    base: int

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    @property
    def width(self) -> int:
        return int(self.matrix.shape[1])

    def take(self, rows: Selection) -> "SparseCells":
        return SparseCells(self.matrix[np.arange(len(self))[rows]], self.base)

    def shuffle_column(self, name: str, order: np.ndarray) -> "SparseCells":
        entries = self.matrix.tocoo()
        rows = np.where(entries.col == int(name) - self.base, order[entries.row], entries.row)
        return SparseCells(sparse.csr_array((entries.data, (rows, entries.col)), entries.shape), self.base)

    def number_distinct(self) -> np.ndarray:
        return number_distinct_sparse_rows(self.matrix)

    def learn_encoding(self, non_negative: bool) -> SparseEncoding:
        return SparseEncoding.learn(self.matrix, self.base, non_negative)


def sparse_cells(matrix: sparse.csr_array, base: int) -> SparseCells:
    """Cells in one form, so that equal rows compare equal however they were written."""
    matrix = sparse.csr_array(matrix)
    matrix.eliminate_zeros()
    matrix.sort_indices()
    return SparseCells(matrix, base)


Cells = ColumnCells | SparseCells
