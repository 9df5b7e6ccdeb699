"""Rows of a file, and their columns as numbers, dates or categories."""

from dataclasses import dataclass

import numpy as np

from kerceptron._reading.categories import Categories


@dataclass(frozen=True)
class ColumnType:
    """What a column held in training. `asdict` makes it JSON, and `ColumnType(**fields)` brings it back."""

    kind: str
    """number, date, category, or empty for a column without any value."""
    decimal: str | None = None
    """Only breaks a tie: a later file's own spelling of numbers comes first."""
    date_order: str | None = None
    """Likewise for dates."""


class Table:
    name: str
    """The file, as messages name it."""
    columns: tuple[str, ...]
    row_numbers: np.ndarray
    """Each row's line in the file, as an editor or a spreadsheet shows it."""

    def __len__(self) -> int:
        return len(self.row_numbers)

    def take(self, rows: np.ndarray | slice) -> "Table":
        """Some of the rows, by positions, mask or slice."""
        raise NotImplementedError

    def infer(self, column: str) -> ColumnType:
        """The column's type. Numbers with a few stray words are a ValueError, not categories."""
        raise NotImplementedError

    def numbers(self, column: str, stored: ColumnType | None = None) -> np.ndarray:
        """Float64, with NaN for gaps. Under a date type, days since 1970-01-01 with their fraction."""
        raise NotImplementedError

    def categories(self, column: str) -> Categories:
        """Any column as canonical text, for categories, labels and groups."""
        raise NotImplementedError

    def text(self, column: str) -> list[str]:
        """The cells as written, trimmed, to carry an id to the output: 007 stays 007."""
        raise NotImplementedError
