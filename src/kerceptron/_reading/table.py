"""Rows of a file, and their columns as numbers, dates or categories."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerceptron._reading import dates, numerals
from kerceptron._reading.categories import Categories, canonical, is_missing, tidy
from kerceptron._reading.cells import TEXT, distinct, join_cells, write_cell
from kerceptron._reading.kinds import find_kind
from kerceptron._reading.messages import CellError, not_a, quoted
from kerceptron._reading.options import ReadOptions

_SAMPLE_ROWS = 1000
_COMMA_NUMBER = re.compile(r"-?[0-9]+(?:,[0-9]+)?")
_NO_PROOF = r"^(?:[^.,]*| *-?[1-9][0-9]{0,2}[.,][0-9]{3})$"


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
    cells: dict[str, pa.Array]
    row_numbers: np.ndarray
    """Each row's line in the file, as an editor or a spreadsheet shows it."""
    options: ReadOptions = field(default_factory=ReadOptions)
    separator: str | None = None
    declared: dict[str, str] = field(default_factory=dict)
    """What the file says that a column is: number, category, ignored for no input, or an Arrow type."""
    context: tuple["Table", ...] = ()
    """More rows of the same file, which may show how it writes numbers and dates where these do not."""

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.cells)

    @property
    def nbytes(self) -> int:
        return sum(cells.nbytes for cells in self.cells.values())

    def take(self, rows: np.ndarray | slice) -> "Table":
        """Return some of the rows, by positions, mask or slice."""
        rows = rows if isinstance(rows, slice) else np.arange(len(self))[rows]
        cells = {name: c[rows] if isinstance(rows, slice) else c.take(rows) for name, c in self.cells.items()}
        return replace(self, cells=cells, row_numbers=self.row_numbers[rows], context=self.context or (self,))

    @staticmethod
    def join(parts: Sequence["Table"]) -> "Table":
        cells = {column: join_cells([part.cells[column] for part in parts]) for column in parts[0].cells}
        return replace(parts[-1], cells=cells, row_numbers=np.concatenate([p.row_numbers for p in parts]))

    def infer(self, column: str) -> ColumnType:
        """Return the column's type. Numbers with a few stray words are a ValueError, not categories."""
        cells, declared = self._column(column), self.declared.get(column)
        if cells.type != TEXT:
            return ColumnType("empty" if pc.all(cells.is_null(nan_is_null=True)).as_py() else "number")
        if (values := numerals.parse_plain(cells)) is not None and not np.isnan(values).all():
            kind, unit = "number", None
        elif values is None and declared != "category" and dates.parse_iso(cells) is not None:
            return ColumnType("date")
        elif values is None and declared in ("number", "category"):
            kind, unit = declared, None
        else:
            spellings, codes = distinct(cells)
            with self._locating(column):
                kind, unit = find_kind(dict(zip(spellings, np.bincount(codes).tolist(), strict=True)))
        if declared == "category" and kind != "empty":
            return ColumnType("category")
        if kind == "date":
            return ColumnType(kind, date_order=self._date_order(column))
        # A point is what any program writes, so it says nothing about the user's next spreadsheet.
        if kind == "number" and (self.separator == ";" or _has_commas(cells)):
            return ColumnType(kind, self._decimal_mark(column, None, set()), unit=unit)
        return ColumnType(kind, unit=unit)

    def numbers(self, column: str, stored: ColumnType | None = None) -> np.ndarray:
        """Return float64, NaN where missing. A date is days since 1970, with the time of day as a fraction."""
        cells, stored = self._column(column), stored or self.infer(column)
        with self._locating(column):
            if stored.kind == "date":
                if cells.type == TEXT and (days := dates.parse_iso(cells)) is not None:
                    return days
                order, (spellings, codes) = self._date_order(column) or stored.date_order, distinct(cells)
                return np.array([dates.parse_date(cell, order) for cell in spellings])[codes]
            if cells.type != TEXT:
                if (infinite := np.isinf(typed := cells.to_numpy(zero_copy_only=False).astype(float))).any():
                    raise not_a("finite number", write_cell(typed[infinite][0]))
                return typed
            choose_mark = partial(self._decimal_mark, column, stored.decimal)
            if (values := numerals.parse_plain(cells, choose_mark)) is not None:
                return values
            spellings, codes = distinct(cells)
            return numerals.parse_written(spellings, choose_mark, stored.unit)[codes]

    def categories(self, column: str, known: Collection[str] = ()) -> Categories:
        """Return any column as canonical text. A word such as NA is a value if a model has it as `known`."""
        spellings, codes = distinct(self._column(column))
        kept = {word.lower() for value in known if is_missing(word := value.strip("'"))}
        words = [canonical(cell, self.options.keep_na or tidy(cell).lower() in kept) for cell in spellings]
        found = Categories.from_spellings(words, codes)
        numeric = all(map(_COMMA_NUMBER.fullmatch, found.values))
        if numeric and any("," in value for value in found.values) and "," in self._marks_in(column):
            return found.from_spellings([canonical(v.replace(",", ".")) for v in found.values], found.codes)
        return found

    def text(self, column: str) -> list[str]:
        """Return the cells as written, trimmed, for free text and for ids: 007 stays 007."""
        spellings, codes = distinct(self._column(column))
        return np.array(list(map(str.strip, spellings)), dtype=object)[codes].tolist()

    def _column(self, column: str) -> pa.Array:
        if column not in self.cells:
            raise ValueError(f"{self.name} has no column {quoted(column)}.")
        return self.cells[column]

    @contextmanager
    def _locating(self, column: str) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            row = self.row_numbers[self.text(column).index(error.cell.strip())]
            raise ValueError(f"{self.name}, row {row}, column {quoted(column)}: {error}") from None

    def _sample(self, column: str) -> pa.Array:
        parts = (table.cells[column][:_SAMPLE_ROWS] for table in (self, *self.context))
        return pa.chunked_array([cells for cells in parts if cells.type == TEXT], TEXT).unique()

    def _marks_in(self, column: str) -> set[str]:
        """Return the decimal marks that the column proves, if it holds numbers."""
        cells, found = self._sample(column), []
        for cell in cells.filter(pc.invert(pc.match_substring_regex(cells, _NO_PROOF))).to_pylist():
            found.append(numerals.read_numeral(cell))
            if found[-1] is None and not numerals.is_missing_number(cell):
                return set()
        return set(numerals.proven_marks(found))

    @cached_property
    def _marks_anywhere(self) -> frozenset[str]:
        return frozenset(mark for column in self.cells for mark in self._marks_in(column))

    @cached_property
    def _date_order_anywhere(self) -> str | None:
        return dates.proven_order(cell for column in self.cells for cell in self._sample(column).to_pylist())

    def _decimal_mark(self, column: str, stored: str | None, proven: set[str]) -> str | None:
        """The mark for values such as 1.234, from the nearest evidence; None if there is none."""
        if self.options.decimal:
            return self.options.decimal
        if proven := proven or self._marks_in(column):
            return min(proven) if len(proven) == 1 else None
        if not (has_commas := _has_commas(self._sample(column))) and self.separator in (",", None):
            return "," if self.separator is None and self._marks_anywhere == {","} else "."
        if marks := self._marks_anywhere:
            return min(marks) if len(marks) == 1 else None
        # The training file's mark counts only where it is also the usual one for this form of file.
        if stored:
            return stored if stored == ("," if self.separator == ";" else ".") else None
        return None if has_commas or self.separator == ";" else "."

    def _date_order(self, column: str) -> str | None:
        # The top of the file speaks first, so that every chunk is read in the same order.
        cells = (cell for table in (*self.context[::-1], self) for cell in distinct(table.cells[column])[0])
        return self.options.date_order or dates.proven_order(cells) or self._date_order_anywhere


def _has_commas(cells: pa.Array) -> bool:
    return bool(pc.any(pc.match_substring(cells, ",")).as_py())
