"""Raw cells from any source: the inference of each column's type, and its reading as a typed column."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress, islice
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerceptron._data.columns import dates, lookalikes, numerals
from kerceptron._data.columns.cells import (
    TEXT,
    CellError,
    StrayCellError,
    characters_of,
    counts_of,
    distinct,
    join_cells,
    write_cell,
)
from kerceptron._data.columns.column import Column, ColumnType, Kind
from kerceptron._data.columns.kinds import find_type, kind_of_strings, seldom_repeat
from kerceptron._data.columns.levels import is_na_a_level, read_levels, spelled_as
from kerceptron._data.columns.options import ReadOptions
from kerceptron._data.columns.spelling import canonical
from kerceptron._data.words import listing, quoted

_SAMPLE_ROWS = 1000
_COMMA_NUMBER = re.compile(r"-?[0-9]+(?:,[0-9]+)?")
_NO_PROOF = r"^(?:[^.,]*| *-?[1-9][0-9]{0,2}[.,][0-9]{3})$"


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    """The file, as messages name it."""
    cells: dict[str, pa.Array]
    row_numbers: np.ndarray
    """Each row's line in the file, as an editor or a spreadsheet shows it."""
    options: ReadOptions = field(default_factory=ReadOptions)
    separator: str | None = None
    notices: list[str] = field(default_factory=list)
    """The file's notices, to which reading a column may add."""
    declared: dict[str, str] = field(default_factory=dict)
    """What the file says that a column is: number, category, strings, ignored for no input, or an Arrow type."""
    context: tuple["Table", ...] = ()
    """More rows of the same file, which may show how it writes numbers and dates where these do not."""
    declared_levels: dict[str, list[str]] = field(default_factory=dict)
    """Words such as NA that the file lists among a category's levels."""
    _judged: dict[str, pa.Array] = field(default_factory=dict, init=False)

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

    def infer(self, column: str, *, forgiving: bool = False) -> ColumnType:
        """Return the column's type: the declared one, or else what its cells show.

        Numbers or dates with a few stray words are a ValueError. If `forgiving`, the words count as missing.
        """
        declared = self.declared.get(column)
        if declared in ("category", "strings") and len((strings := self.categories(column)).levels):
            kind = kind_of_strings(strings.levels.tolist(), int(strings.counts().sum()))
            return ColumnType("category" if declared == "category" else kind)
        found = self.infer_quantity(column, forgiving=forgiving)
        if found.kind != "number" or declared == "number":
            return found
        if twins := self.doubtful_codes(column):
            raise ValueError(
                f"{self.name}, column {quoted(column)} has {listing(twins)}, which could be two codes or one "
                "number. For numbers, give `--decimal .`"
            )
        return ColumnType("category") if self._has_padded_codes(column) else found

    def doubtful_codes(self, column: str) -> list[str]:
        """Return two cells such as 1.1 and 1.10 from a column of numbers, unless they are plainly one number."""
        cells = self._without_repeats(column)
        if self.options.decimal or (cells is self.cells[column] and not lookalikes.names_a_code(column)):
            return []
        twins = lookalikes.codes_alike(cells.to_pylist() if b"." in characters_of(cells) else [])
        if twins and lookalikes.are_measured(column, counts_of(self.cells[column]), twins):
            self._note_cells(column, twins[:2], "read as one number. If they are codes, give --categorical")
            return []
        return twins[:2]

    def infer_quantity(self, column: str, *, forgiving: bool = False) -> ColumnType:
        """Return the type as `infer` does, but take whatever can be read as numbers or dates for them."""
        cells, declared = self._column(column), self.declared.get(column, "")
        if cells.type != TEXT:
            return ColumnType("empty" if pc.all(cells.is_null(nan_is_null=True)).as_py() else "number")
        values = numerals.parse_plain(spellings := self._without_repeats(column))
        if values is None and dates.parse_iso(spellings) is not None:
            first_year = self.options.first_year or dates.find_first_year(cells[:_SAMPLE_ROWS], None)
            return ColumnType("date", first_year=first_year, zone=dates.zone_of(cells, declared))
        if declared == "number" if values is None else not np.isnan(values).all():
            return ColumnType("number", decimal=self._mark_to_store(column))
        with self._locating(column):
            found = find_type(counts := counts_of(cells), forgiving)
            if found.has_shorthand and not found.unit:
                found = replace(found, unit=self._infer_unit(column, list(counts)))
        if found.kind == "date":
            order = self._date_order(column)
            first_year = self.options.first_year or dates.find_first_year(cells, order)
            return replace(found, date_order=order, first_year=first_year)
        return replace(found, decimal=self._mark_to_store(column)) if found.kind == "number" else found

    def read(self, column: str, stored: ColumnType, known: Sequence[str] = ()) -> Column:
        """Return the cells as a column of the `stored` type. Levels that are `known` take that spelling."""
        if stored.kind == "empty":
            return Column(column, "number", np.full(len(self), np.nan), written=stored)
        if not stored.has_levels:
            return Column(column, cast(Kind, stored.kind), self.numbers(column, stored), written=stored)
        if known:
            found = spelled_as(self.categories(column, known), known)
        elif stored.verbatim:
            found = Column.of_spellings(column, *distinct(self._column(column)))
        elif stored.kind == "text":
            found = self.categories(column, known=[""])  # A text is read alike in any batch.
        else:
            found = self.categories(column, are_inputs=True)
        return replace(found, kind=cast(Kind, stored.kind), written=stored)

    def numbers(self, column: str, stored: ColumnType | None = None) -> np.ndarray:
        """Return float64, NaN where missing. A date is seconds since 1970, and a time or a duration seconds."""
        cells, stored = self._column(column), stored or self.infer_quantity(column)
        with self._locating(column):
            if stored.kind == "date":
                return dates.on_clock(self._read_dates(column, stored), stored.zone)
            if cells.type == TEXT:
                return self._read_numerals(column, stored)
            if (infinite := np.isinf(typed := cells.to_numpy(zero_copy_only=False).astype(float))).any():
                raise StrayCellError(write_cell(typed[infinite][0]))
            return typed

    def categories(self, column: str, known: Sequence[str] = (), *, are_inputs: bool = False) -> Column:
        """Return any column as canonical text, but for the levels that a model has as `known`.

        Without those, the column shows which cells to keep as written. Only where they `are_inputs` does it decide
        on NA, since a gap that is taken for a level harms no input, and would harm a label.
        """
        spellings, codes = distinct(self._column(column))
        kept = known or [*lookalikes.codes_alike(spellings), *self.declared_levels.get(column, ())]
        if are_inputs and is_na_a_level(spellings):
            kept = [*kept, "NA"]
        found = Column.of_spellings(column, read_levels(spellings, kept, self.options.keep_na), codes)
        if all(map(_COMMA_NUMBER.fullmatch, found.levels)):
            with_commas = {level for level in found.levels if "," in level}
            if with_commas and with_commas.isdisjoint(known) and "," in self._marks_in(column):
                return found.respelled([canonical(level.replace(",", ".")) for level in found.levels])
        return found

    def text(self, column: str) -> list[str]:
        """Return the cells as written, trimmed, for free text and for ids: 007 stays 007."""
        spellings, codes = distinct(self._column(column))
        return np.array(list(map(str.strip, spellings)), dtype=object)[codes].tolist()

    def _column(self, column: str) -> pa.Array:
        if column not in self.cells:
            raise ValueError(f"{self.name} has no column {quoted(column)}.")
        return self.cells[column]

    def _without_repeats(self, column: str) -> pa.Array:
        """Return the distinct cells if they are text that repeats, which is quicker to judge; else all the cells."""
        if column not in self._judged:
            cells, top = self.cells[column], self.cells[column][:_SAMPLE_ROWS]
            repeats = cells.type == TEXT and not seldom_repeat(len(top.unique()), len(top))
            self._judged[column] = cells.unique() if repeats else cells
        return self._judged[column]

    @contextmanager
    def _locating(self, column: str) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            row = self.row_numbers[self.text(column).index(error.cell.strip())]
            raise ValueError(f"{self.name}, row {row}, column {quoted(column)}: {error}") from None

    def _read_dates(self, column: str, stored: ColumnType) -> np.ndarray:
        if (cells := self.cells[column]).type == TEXT and (seconds := dates.parse_iso(cells)) is not None:
            return seconds
        order, (spellings, codes) = self._date_order(column) or stored.date_order, distinct(cells)
        parse = partial(
            dates.parse_date, order=order, first_year=self.options.first_year or stored.first_year
        )
        return self._parse(column, spellings, parse, stored)[codes]

    def _read_numerals(self, column: str, stored: ColumnType) -> np.ndarray:
        choose_mark = partial(self._decimal_mark, column, stored.decimal)
        if (values := numerals.parse_plain(self.cells[column], choose_mark)) is not None:
            return values
        spellings, codes = distinct(self.cells[column])
        if not (stored.unit or stored.has_shorthand) and (letter := lookalikes.lone_suffix(spellings)):
            stored = replace(stored, unit=letter if self._suffix_role(column, letter) == "unit" else None)
        values = self._parse(
            column, spellings, numerals.number_parser(spellings, choose_mark, stored), stored
        )
        read = list(compress(spellings, ~np.isnan(values)))
        self._note_cells(column, filter(numerals.is_limit, read), "taken as those limits")
        if not stored.unit:
            self._note_cells(column, filter(numerals.is_flagged, read), "read without their flags")
        return values[codes]

    def _parse(
        self, column: str, spellings: list[str], parse: Callable[[str], float], stored: ColumnType
    ) -> np.ndarray:
        """Return the value of each distinct cell, and add a notice of the strays that count as missing."""
        values, strays = np.full(len(spellings), np.nan), []
        for position, cell in enumerate(spellings):
            try:
                values[position] = parse(cell)
            except StrayCellError:
                is_gap = dates.ZERO_DATE.fullmatch(cell) or numerals.GAP_MARK.fullmatch(cell)
                if not (is_gap or stored.has_strays):
                    raise
                strays.append(cell)
        if strays:
            advice = " If its values are codes, give it a categorical dtype." if stored.has_strays else ""
            held = f"{stored.kind}s but for {listing(strays, 3)}"
            self.note(f"Column {column!r} holds {held}, taken as missing.{advice}")
        return values

    def note(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)

    def _note_cells(self, column: str, cells: Iterable[str], how: str) -> None:
        if examples := list(islice(cells, 3)):
            self.note(f"Column {column!r} has values such as {listing(examples)}, {how}.")

    def _suffix_role(self, column: str, letter: str) -> str | None:
        return self.options.suffix or lookalikes.suffix_role(column, letter)

    def _infer_unit(self, column: str, spellings: list[str]) -> str | None:
        """Return the letter of cells such as 270K, if it is their unit and no multiplier."""
        if (letter := lookalikes.lone_suffix(spellings)) is None:
            return None
        if (role := self._suffix_role(column, letter)) is None:
            example = next(cell for cell in spellings if lookalikes.lone_suffix([cell]))
            advice = "If it is a unit, put a space before it, or give --suffix unit"
            self._note_cells(column, [example], f"whose {letter} is read as a multiplier. {advice}")
        return letter if role == "unit" else None

    def _has_padded_codes(self, column: str) -> bool:
        """Return whether the cells are repeating strings of digits, some with a leading zero, as postcodes are."""
        if self.cells[column].type != TEXT:
            return False
        cells = pc.ascii_trim_whitespace(self._without_repeats(column))
        padded = cells.filter(pc.starts_with(cells, "0"))
        if not pc.any(pc.and_(pc.ascii_is_decimal(padded), pc.not_equal(padded, "0"))).as_py():
            return False
        found = self.categories(column)
        are_digits = all(level.isdecimal() or numerals.is_missing_number(level) for level in found.levels)
        return are_digits and not seldom_repeat(len(found.levels), int(found.counts().sum()))

    def _mark_to_store(self, column: str) -> str | None:
        """Return the decimal mark that a model should remember for the column, or None if the file shows none."""
        if self.separator == ";" or _has_commas(self._without_repeats(column)):
            return self._decimal_mark(column, None)
        # A point is what any program writes, so it says nothing about the user's next spreadsheet.
        return "," if self.separator is None and self._decimal_mark(column, None) == "," else None

    def _sample(self, column: str) -> pa.Array:
        """Return the distinct text cells among the top rows of this chunk and of its context."""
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

    def _decimal_mark(self, column: str, stored: str | None, proven: Collection[str] = ()) -> str | None:
        """Return the decimal mark for values such as 1.234, from the nearest evidence, or None if there is none.

        The evidence, in order: --decimal; the other values of the column; the point, in a comma-separated or typed
        table (unless the latter has decimal commas elsewhere); other columns; the mark of training, if it is usual
        for this separator; and the point, between tabs, bars or spaces.
        """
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
