"""Leaving out the rows of a report that only add up other rows."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow.compute as pc

from kerceptron._data.columns import ColumnType
from kerceptron._data.columns.cells import TEXT, characters_of
from kerceptron._data.columns.table import Table
from kerceptron._data.words import counted, quoted

_WORD = r"(?:grand |sub-?)?(?:total(?:e?s?| general)|sum|suma|summe|gesamt)"
_NAME = rf"(?i)^\s*(?:{_WORD}(?: .{{1,40}})?|.{{1,40}} {_WORD}):?\s*$"
BARE_TOTAL = re.compile(f"{_WORD}:?", re.I)
# The firm Total, or a lump sum, may equal its one neighbour by chance.
_EVERYDAY_NAME = re.compile(r"^\s*total\s*$|\bsum\b", re.I)
_SURE_NAME = re.compile("(?:sub-?|grand )total", re.I)
# Searching a column's bytes for these is far quicker than the pattern.
_STEMS = (b"otal", b"OTAL", b"sum", b"Sum", b"SUM", b"esamt")
# So many blocks of the file are added up on either side of a total, which bounds the memory.
_HELD_PARTS = 4
_NESTED_GROUPS = 200
# Among fewer rows, or in smaller numbers, the first could be their sum by chance.
_TOP_ROWS, _TOP_COLUMNS, _LEAST_UNNAMED_TOTAL = 10, 20, 100
# A name that has this many rows may be a level, such as Total Loss, unless its first rows are usually sums.
_MANY_ROWS, _USUALLY = 4, 0.7
# A report shows its numbers rounded.
_ROUNDING, _NEARLY = 1e-3, 0.05
# The sum of a group that is too long to hold shows by being so many times the largest of the numbers that are held.
_TOWERING = 5


def without_subtotals(
    tables: Iterator[Table], valued: list[str] | None, found: list[int], is_idle: Callable[[], bool]
) -> Iterator[Table]:
    """Yield the tables without their totals, and add the numbers of those rows to `found`.

    `valued` are the columns of numbers or dates; by default, those typed as numbers. A pipe that `is_idle` is not
    waited on for the rows below a total.
    """
    finder, below = None, deque[Table]()
    while (table := below.popleft() if below else next(tables, None)) is not None:
        finder = finder or _Finder(table, valued, found)
        if finder.meets_a_name(table):
            below.extend(islice(tables, 0 if is_idle() else _HELD_PARTS - len(below)))
            finder.search(below)
            table = table.take(~np.isin(table.row_numbers, found))
        yield table
    if finder and found:
        finder.above[0].note(f"Skipped {counted(len(found), 'subtotal')}, from row {min(found)} on.")


class _Finder:
    """A subtotal has a name such as "Subtotal" or "North Total", and numbers that are the sums of its group.

    The name alone proves nothing, since Total is also an oil company. So a column whose first such name
    is no sum is watched no longer, and a name that is a sum at first and later none is an error.
    Totals may stand above their groups only in a table that opens with one. That row may have any name of its own,
    such as World.
    """

    def __init__(self, first: Table, valued: list[str] | None, found: list[int]) -> None:
        typed = [column for column, cells in first.cells.items() if cells.type != TEXT]
        self._valued, self._found = typed if valued is None else valued, found
        self._unwatched, self._proven = set(self._valued) - {first.columns[0]}, set[str]()
        self.above, self._has_forgotten = deque[Table](maxlen=_HELD_PARTS), False
        self._leading_row = first.row_numbers[0] if _may_open_with_total(first, self._valued) else None
        self._may_lead = any(place == 0 for place, _, _ in self._named_cells(first))

    def meets_a_name(self, table: Table) -> bool:
        """Take the next rows, and return whether any is named as a total."""
        self._has_forgotten |= len(self.above) == _HELD_PARTS
        self.above.append(table)
        return bool(self._valued and self._named_cells(table))

    def search(self, below: Sequence[Table]) -> None:
        """Find the totals among the latest rows, given those that follow."""
        held, goes_on = Table.join([*self.above, *below]), len(below) == _HELD_PARTS
        rows, numbers, named = held.row_numbers, _numbers_in(held, self._valued), self._named_cells(held)
        if not (self._found or self._has_forgotten or goes_on):
            self._found += rows[_margins(numbers, named)].tolist()
        places, is_total = np.unique([place for place, _, _ in named]), np.isin(rows, self._found)
        # Row i of the sums adds up the data above row i. A group lies between two totals, or a total and an end.
        data = np.vstack([0 * numbers[:1], numbers])
        data[places + 1] = 0
        sums, terms = data.cumsum(axis=0), (data != 0).cumsum(axis=0)
        towering = _TOWERING * np.abs(data).max(axis=0)

        def adds_up(place: int, name: str, tolerance: float = _ROUNDING) -> bool:
            at, row = places.searchsorted(place), numbers[place]
            ends, least = [0, *places[:at][-_NESTED_GROUPS:]], towering if self._has_forgotten else np.inf
            if self._may_lead:
                ends += [*places[at:][:_NESTED_GROUPS], len(rows)]
            if self._may_lead and goes_on and name:
                least = np.minimum(least, np.maximum(towering, np.abs(sums[-1] - sums[place])))
            sides = np.sign(place - np.array(ends))[:, None]
            groups = sides * (sums[place] - sums[ends]), sides * (terms[place] - terms[ends])
            may_repeat = bool(self._found) or not _EVERYDAY_NAME.search(name)
            return _is_most(np.abs(row) > least, row) or _is_sum(row, *groups, may_repeat, tolerance)

        def is_level(name: str) -> bool:
            namesakes = [place for place, _, other in named if other == name][:_TOP_ROWS]
            sums_found = sum(adds_up(place, name) for place in namesakes)
            return len(namesakes) >= _MANY_ROWS and sums_found < _USUALLY * len(namesakes)

        first, last = rows.searchsorted(self.above[-1].row_numbers[[0, -1]])
        for place, column, name in named:
            if column in self._unwatched or is_total[place] or not first <= place <= last:
                continue
            is_sure = name in self._proven and (not numbers[place].any() or _SURE_NAME.search(name))
            if is_sure or (adds_up(place, name) and (self._found or not is_level(name))):
                self._proven.add(name)
                is_total[place] = True
                self._found.append(rows[place])
            elif name in self._proven:
                raise ValueError(
                    f"{held.name}, row {rows[place]}: {quoted(name)} is no sum of the rows beside it, but an "
                    "earlier row of that name is. Delete such rows if they are totals, or else rename them."
                )
            elif not self._found:
                self._unwatched.add(column)
                opens = self._may_lead and (not is_level(name) if name else adds_up(place, name, _NEARLY))
                if opens or BARE_TOTAL.fullmatch(name.strip()):
                    held.note(
                        f"Row {rows[place]} looks like a total, but is no sum of others, so it is data."
                    )

    def _named_cells(self, table: Table) -> list[tuple[int, str, str]]:
        """Return the position, the column and the text of each cell that names a total, from the top down."""
        named: list[tuple[int, str, str]] = []
        for column, cells in table.cells.items():
            if column not in self._unwatched and any(map(characters_of(cells).__contains__, _STEMS)):
                places = np.flatnonzero(pc.match_substring_regex(cells, _NAME))
                named += zip(places, [column] * len(places), cells.take(places).to_pylist(), strict=True)
        if table.row_numbers[0] == self._leading_row and "" not in self._unwatched:
            named += [] if any(place == 0 for place, _, _ in named) else [(0, "", "")]
        return sorted(named)


def _numbers_in(table: Table, columns: list[str]) -> np.ndarray:
    numbers, quiet = np.zeros((len(table), len(columns))), replace(table, notices=[])
    for j, column in enumerate(columns):
        with suppress(ValueError):  # Whoever needs the column will report its fault.
            numbers[:, j] = np.nan_to_num(quiet.numbers(column, ColumnType("number", has_strays=True)))
    return numbers


def _is_most(columns: np.ndarray, row: np.ndarray) -> bool:
    """Return whether the mask has half of a row's numbers. That will do, as the others may be means or years."""
    return bool(2 * columns.sum() >= max(1, int(np.count_nonzero(row))))


def _may_open_with_total(table: Table, valued: list[str]) -> bool:
    """Return whether the first row outweighs the next ones together, and has a name that no other row has."""
    if len(table) < _TOP_ROWS:
        return False
    first, *others = np.abs(_numbers_in(table.take(slice(_TOP_ROWS)), valued[-_TOP_COLUMNS:]))
    largest, least = np.max(others, axis=0), np.maximum(_LEAST_UNNAMED_TOTAL, np.sum(others, axis=0))
    is_halved = np.isclose(first, 2 * largest, rtol=_ROUNDING)  # The steps of a dilution add up to its first.
    if not _is_most((first > largest) & (first >= (1 - _ROUNDING) * least) & ~is_halved, first):
        return False
    names = (table.cells[column] for column in table.cells.keys() - valued)
    return any(cells[1:].index(cells[0]).as_py() < 0 for cells in names)


def _margins(numbers: np.ndarray, named: list[tuple[int, str, str]]) -> np.ndarray:
    """Return a mask of the totals that together add up all other rows, as those of each year do, wherever they are."""
    is_margin = np.zeros(len(numbers), bool)
    for column in {column for _, column, _ in named}:
        is_named = np.isin(np.arange(len(numbers)), [place for place, where, _ in named if where == column])
        totals, others = numbers[is_named], numbers[~is_named]
        # Two firms can have equal sums of years or flags, so a total must also exceed its parts.
        exceeds = np.abs(totals).max(axis=0) > np.abs(others).max(axis=0, initial=0)
        agrees = exceeds & np.isclose(others.sum(axis=0), totals.sum(axis=0), rtol=_ROUNDING, atol=0)
        # Two levels of equal size, such as Total Loss and Partial Loss, have about equal sums too.
        if _is_most(agrees, np.abs(totals).sum(axis=0)) and 1.5 * len(totals) <= len(others):
            is_margin |= is_named
    return is_margin


def _is_sum(row: np.ndarray, sums: np.ndarray, terms: np.ndarray, may_repeat: bool, tolerance: float) -> bool:
    """Return whether the row has the `sums` of one of these groups, each of so many `terms`.

    A row that only repeats a single term proves less, so all of its numbers must agree.
    """
    agrees = np.isclose(sums, row, rtol=tolerance, atol=0) & (row != 0)
    is_repeat = may_repeat and agrees.sum(axis=1).max() == max(1, np.count_nonzero(row))
    proofs = agrees & (terms > 1)
    return bool(is_repeat) or _is_most(proofs[proofs.sum(axis=1).argmax()], row)
