"""Leaving out the rows of a report that only add up the rows above them."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerceptron._data.columns import ColumnType
from kerceptron._data.columns.cells import TEXT
from kerceptron._data.columns.messages import counted, quoted
from kerceptron._data.columns.table import Table
from kerceptron._data.reading.source import NumberedColumns, Origin

TOTAL_WORD = r"(?:grand |sub-?)?(?:total(?:e?s?| general)|sum|suma|summe|gesamt)"
_NAME = rf"(?i)^\s*(?:{TOTAL_WORD}(?: .{{1,40}})?|.{{1,40}} {TOTAL_WORD}):?\s*$"
_SURE_NAME = re.compile("(?:sub-?|grand )total", re.I)
_STEMS = (b"otal", b"OTAL", b"sum", b"Sum", b"SUM", b"esamt")
# Groups of up to so many blocks of the file are added up, which bounds the memory.
_HELD_PARTS = 4
_NESTED_GROUPS = 200
# A report shows its numbers rounded.
_ROUNDING = 1e-3
# The sum of a group that is too long to hold shows by being so many times the largest of the numbers that are held.
_TOWERING = 5


def without_subtotals(
    parts: Iterator[NumberedColumns],
    origin: Origin,
    separator: str | None = None,
    valued: list[int] | None = None,
) -> Iterator[NumberedColumns]:
    """Yield the parts without their subtotals.

    `valued` are the positions of the columns of numbers or dates. By default, they are those typed as numbers.
    """
    subtotals = None
    for numbers, columns in parts:
        if valued is None:
            valued = [j for j, cells in enumerate(columns) if cells.type != TEXT]
        subtotals = subtotals or _Subtotals(origin, valued)
        values = Table(origin.name, {str(j): columns[j] for j in valued}, numbers, origin.options, separator)
        if valued and subtotals.finds_more(values, columns):
            kept = np.flatnonzero(~np.isin(numbers, origin.subtotals))
            numbers, columns = numbers[kept], [column.take(kept) for column in columns]
        yield numbers, columns
    if found := origin.subtotals:
        origin.notices.append(f"Skipped {counted(len(found), 'subtotal')}, from row {found[0]} on.")


class _Subtotals:
    """A subtotal has a name such as "Subtotal" or "North Total", and numbers that are the sums of its group.

    The name alone proves nothing, since Total is also an oil company. So a column whose first such name
    is no sum is watched no longer, and a name that is a sum at first and later none is an error.
    """

    def __init__(self, origin: Origin, valued: list[int]) -> None:
        self._unwatched = set(valued) - {0}
        self._proven: set[str] = set()
        self._held: deque[Table] = deque(maxlen=_HELD_PARTS)
        self._has_forgotten, self.found = False, origin.subtotals

    def finds_more(self, values: Table, columns: list[pa.Array]) -> bool:
        """Look at the next rows, given both their columns of numbers and all their columns."""
        self._has_forgotten |= len(self._held) == _HELD_PARTS
        self._held.append(values)
        if not (named := sorted(self._named_cells(columns))):
            return False
        rows = np.concatenate([table.row_numbers for table in self._held])
        numbers, is_total = np.concatenate(list(map(_numbers_in, self._held))), np.isin(rows, self.found)
        is_named = np.isin(np.arange(len(rows)) - len(rows) + len(values), [row for row, _, _ in named])
        # Row i of the sums adds up the data above row i. A group starts at the top, or below another total.
        data = np.vstack([0 * numbers[:1], numbers * ~(is_total | is_named)[:, None]])
        sums, terms, starts = data.cumsum(axis=0), (data != 0).cumsum(axis=0), [0, *np.flatnonzero(is_total)]
        towering = _TOWERING * np.abs(data).max(axis=0) if self._has_forgotten else np.inf
        for row, column, name in named:
            place, tops = len(rows) - len(values) + row, [0, *starts[-_NESTED_GROUPS:]]
            if column in self._unwatched or is_total[place]:
                continue
            may_repeat = bool(self.found) or name.strip().lower() != "total"
            own, filled = numbers[place], int(np.count_nonzero(numbers[place]))
            if (
                (name in self._proven and (not filled or _SURE_NAME.search(name)))
                or _is_sum(own, sums[place] - sums[tops], terms[place] - terms[tops], may_repeat)
                or 2 * np.count_nonzero(np.abs(own) > towering) >= max(1, filled)
            ):
                self._proven.add(name)
                is_total[place] = True
                self.found.append(rows[place])
                starts.append(place)
            elif name in self._proven:
                raise ValueError(
                    f"{values.name}, row {rows[place]}: {quoted(name)} is no sum of the rows above it, but an "
                    "earlier row of that name is. Delete such rows if they are totals, or else rename them."
                )
            elif not self.found:
                self._unwatched.add(column)
        return bool(is_total[-len(values) :].any())

    def _named_cells(self, columns: list[pa.Array]) -> Iterator[tuple[int, int, str]]:
        """Yield the row, the column and the text of each cell that names a total."""
        for j, cells in enumerate(columns):
            if j not in self._unwatched and cells.type == TEXT and _has_stem(cells):
                rows = np.flatnonzero(pc.match_substring_regex(cells, _NAME))
                yield from zip(rows, repeat(j), cells.take(rows).to_pylist())


def _numbers_in(table: Table) -> np.ndarray:
    values = np.zeros((len(table), len(table.columns)))
    for j, name in enumerate(table.columns):
        with suppress(ValueError):  # Whoever needs the column will report its fault.
            values[:, j] = np.nan_to_num(table.numbers(name, ColumnType("number", has_strays=True)))
    return values


def _is_sum(row: np.ndarray, sums: np.ndarray, terms: np.ndarray, may_repeat: bool) -> bool:
    """Return whether the row has the `sums` of one of these groups, each of so many `terms`.

    Half of its numbers will do, as the others may be means or years. One that repeats a single term proves less.
    """
    agrees, filled = np.isclose(sums, row, rtol=_ROUNDING, atol=0) & (row != 0), max(1, np.count_nonzero(row))
    return 2 * (agrees & (terms > 1)).sum(axis=1).max() >= filled or (
        may_repeat and agrees.sum(axis=1).max() == filled
    )


def _has_stem(cells: pa.Array) -> bool:
    """Return whether a total may be among the cells. Searching their bytes is far quicker than the pattern."""
    characters = bytes(cells.buffers()[2] or b"")
    return any(stem in characters for stem in _STEMS)
