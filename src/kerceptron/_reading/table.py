"""Rows of a file, and their columns as numbers, dates or categories."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from kerceptron._reading import dates, numerals
from kerceptron._reading.categories import Categories, canonical
from kerceptron._reading.cells import as_text, is_numeric, join_cells, write_cell
from kerceptron._reading.kinds import find_kind
from kerceptron._reading.messages import CellError, quoted
from kerceptron._reading.options import ReadOptions

_SAMPLE_ROWS = 1000
_COMMA_NUMBER = re.compile(r"-?[0-9]+(?:,[0-9]+)?")


@dataclass(frozen=True)
class ColumnType:
    """What a column held in training. `asdict` makes it JSON, and `ColumnType(**fields)` brings it back."""

    kind: str
    """number, date, category, or empty for a column without any value."""
    decimal: str | None = None
    """Only breaks a tie: a later file's own spelling of numbers comes first."""
    date_order: str | None = None
    """Likewise for dates."""
    unit: str | None = None
    """What stood beside every number, such as kg."""


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    """The file, as messages name it."""
    cells: dict[str, np.ndarray]
    row_numbers: np.ndarray
    """Each row's line in the file, as an editor or a spreadsheet shows it."""
    options: ReadOptions = field(default_factory=ReadOptions)
    separator: str | None = None
    context: tuple["Table", ...] = ()
    """More rows of the same file, which may show how it writes numbers and dates where these do not."""

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.cells)

    @property
    def nbytes(self) -> int:
        """The memory of the cells, leaving out text longer than 15 bytes."""
        return sum(cells.nbytes for cells in self.cells.values())

    def take(self, rows: np.ndarray | slice) -> "Table":
        """Some of the rows, by positions, mask or slice."""
        cells = {column: values[rows] for column, values in self.cells.items()}
        return replace(self, cells=cells, row_numbers=self.row_numbers[rows], context=self.context or (self,))

    @staticmethod
    def join(parts: Sequence["Table"]) -> "Table":
        cells = {column: join_cells([part.cells[column] for part in parts]) for column in parts[0].cells}
        return replace(parts[-1], cells=cells, row_numbers=np.concatenate([p.row_numbers for p in parts]))

    def infer(self, column: str) -> ColumnType:
        """The column's type. Numbers with a few stray words are a ValueError, not categories."""
        if is_numeric(cells := self._column(column)):
            return ColumnType("empty" if np.isnan(cells).all() else "number")
        text = cells.tolist()
        unit = None
        if (values := numerals.parse_plain(text, lambda _: "," if "," in "".join(text) else ".")) is not None:
            kind = "empty" if np.isnan(values).all() else "number"
        elif (values := dates.parse_iso(text)) is not None:
            kind = "date"
        else:
            with self._locating(column):
                kind, unit = find_kind(text)
        if kind == "date":
            return ColumnType(kind, date_order=self._date_order(column) if values is None else None)
        # A point is what any program writes, so it says nothing about the user's next spreadsheet.
        if kind == "number" and (self.separator == ";" or "," in "".join(text)):
            return ColumnType(kind, self._decimal_mark(column, None, self._marks_in(column)), unit=unit)
        return ColumnType(kind, unit=unit)

    def numbers(self, column: str, stored: ColumnType | None = None) -> np.ndarray:
        """Float64, with NaN for gaps. Under a date type, days since 1970-01-01 with their fraction."""
        cells = self._column(column)
        stored = stored or self.infer(column)
        with self._locating(column):
            if stored.kind == "date":
                if (days := dates.parse_iso(text := as_text(cells))) is not None:
                    return days
                return dates.parse_written(text, self._date_order(column) or stored.date_order)
            if is_numeric(cells):
                if (infinite := np.isinf(cells)).any():
                    raise numerals.not_a_number(write_cell(cells[infinite][0]))
                return cells.astype(float)
            choose_mark = partial(self._decimal_mark, column, stored.decimal)
            if (values := numerals.parse_plain(text := cells.tolist(), choose_mark)) is not None:
                return values
            return numerals.parse_written(text, choose_mark, stored.unit)

    def categories(self, column: str) -> Categories:
        """Any column as canonical text, for categories, labels and groups."""
        found = Categories.from_cells(as_text(self._column(column)))
        numeric = all(map(_COMMA_NUMBER.fullmatch, found.values))
        if numeric and any("," in value for value in found.values) and "," in self._marks_in(column):
            return found.from_spellings([canonical(v.replace(",", ".")) for v in found.values], found.codes)
        return found

    def text(self, column: str) -> list[str]:
        """The cells as written, trimmed, to carry an id to the output: 007 stays 007."""
        return list(map(str.strip, as_text(self._column(column))))

    def _column(self, column: str) -> np.ndarray:
        if column not in self.cells:
            raise ValueError(f"{self.name} has no column {quoted(column)}.")
        return self.cells[column]

    @contextmanager
    def _locating(self, column: str) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            row = self.row_numbers[as_text(self.cells[column]).index(error.cell)]
            raise ValueError(f"{self.name}, row {row}, column {quoted(column)}: {error}") from None

    def _sample(self, column: str) -> list[str]:
        texts = (table.cells[column] for table in (self, *self.context))
        return [cell for cells in texts if not is_numeric(cells) for cell in cells[:_SAMPLE_ROWS].tolist()]

    def _marks_in(self, column: str) -> set[str]:
        """The decimal marks that the column proves, if it holds numbers."""
        found = []
        for cell in {cell for cell in self._sample(column) if "." in cell or "," in cell} - {"."}:
            found.append(numerals.read_numeral(cell))
            if found[-1] is None and not numerals.is_numeric_gap(cell):
                return set()
        return set(numerals.proven_marks(found))

    @cached_property
    def _marks_anywhere(self) -> frozenset[str]:
        return frozenset(mark for column in self.cells for mark in self._marks_in(column))

    @cached_property
    def _date_order_anywhere(self) -> str | None:
        return dates.proven_order(cell for column in self.cells for cell in self._sample(column))

    def _decimal_mark(self, column: str, stored: str | None, proven: set[str]) -> str | None:
        """The mark for values such as 1.234, from the nearest evidence; None if there is none."""
        if self.options.decimal:
            return self.options.decimal
        proven = proven or self._marks_in(column)
        has_commas = any("," in cell for cell in self._sample(column))
        if not proven and not has_commas and self.separator in (",", None):
            return "."
        if marks := proven or self._marks_anywhere:
            return min(marks) if len(marks) == 1 else None
        # The training file's mark counts only where it is also the usual one for this form of file.
        if stored:
            return stored if stored == ("," if self.separator == ";" else ".") else None
        return None if has_commas or self.separator == ";" else "."

    def _date_order(self, column: str) -> str | None:
        # The top of the file speaks first, so that every chunk is read in the same order.
        cells = (cell for table in (*self.context[::-1], self) for cell in as_text(table.cells[column]))
        return self.options.date_order or dates.proven_order(cells) or self._date_order_anywhere
