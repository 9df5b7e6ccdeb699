"""Finding the header and the first row of data among the top rows of a sheet or a text file, and naming the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low
from typing import Any, NamedTuple

import pyarrow as pa

from kerceptron._data.columns.dates import read_date
from kerceptron._data.columns.numerals import OFFICIAL_GAP, is_formatting, is_missing_number, read_numeral
from kerceptron._data.columns.spelling import name_key, tidy
from kerceptron._data.reading.source import Origin
from kerceptron._data.reading.subtotals import BARE_TOTAL
from kerceptron._data.words import quoted

HEAD_ROWS = 200
_YEAR = re.compile("(?:19|20)[0-9]{2}")
# Enough columns to tell a header from data, however wide the table.
_JUDGED_COLUMNS = 40
# What survey tools write below a question that has no parts, and in their row of internal names.
_PLAIN_ANSWERS = ("Response", "Open-Ended Response")
_IMPORT_ID = '{"ImportId"'

Row = list[Any]


class RawRows(NamedTuple):
    """Rows as the file has them, with their numbers: lists of cells, or a table if Arrow has split them."""

    numbers: Any
    rows: Any

    def as_lists(self) -> "RawRows":
        if not isinstance(self.rows, pa.Table):
            return self
        columns = (column.to_numpy().tolist() for column in self.rows.columns)
        return RawRows(self.numbers.tolist(), list(map(list, zip(*columns, strict=True))))


class HeaderLayout(NamedTuple):
    header: int | None
    """The header's position among the rows."""
    start: int
    """The position of the first row of data."""
    names: Row | None = None
    """The columns' names, where all the rows from `header` to `start` make them together."""


def filled(row: Row) -> list[str]:
    return [cell for cell in map(str.strip, row) if cell]


def is_value(cell: str) -> bool:
    return bool(read_numeral(cell) or read_date(cell))


def is_word(cell: str) -> bool:
    return not (_is_gap(cell) or is_value(cell))


def _is_gap(cell: str) -> bool:
    return is_missing_number(cell) or OFFICIAL_GAP.fullmatch(cell) is not None


def usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row) for row in reversed(rows))
    return max(widths, key=lambda width: (width > 1 and widths[width] > 1, widths[width], width))


class Head:
    """The top rows, none of them empty, with what their lower half says: which columns are `valued` or `worded`."""

    def __init__(self, head: RawRows) -> None:
        self.numbers, self.rows = head
        body = self.rows[len(self.rows) // 2 :]
        self.width = usual_width(body)
        body = [row for row in body if len(row) == self.width]
        self.usual_fill = median_low(len(filled(row)) for row in body)
        half = _JUDGED_COLUMNS // 2
        self.valued: list[int] = []
        self.worded: list[int] = []
        for column in (j for j in range(self.width) if j < half or j >= self.width - half):
            cells = [row[column] for row in body if not _is_gap(row[column])]
            if cells:
                mostly_values = 2 * sum(map(is_value, cells)) >= len(cells)
                (self.valued if mostly_values else self.worded).append(column)

    def cells(self, position: int, columns: list[int]) -> list[str]:
        row = self.rows[position]
        return [row[column].strip() if column < len(row) else "" for column in columns]

    def words(self, position: int) -> int:
        """Return how many of the row's cells hold a word where the rows below hold numbers."""
        return sum(map(is_word, self.cells(position, self.valued)))

    def values(self, position: int) -> int:
        return sum(map(is_value, self.cells(position, self.valued)))

    def recurrences(self, position: int) -> list[bool]:
        """Return, for each column of repeating words, whether this row's word comes again below."""
        found = []
        for column, cell in zip(self.worded, self.cells(position, self.worded), strict=True):
            below = [name_key(row[column]) for row in self.rows[position + 1 :] if column < len(row)]
            recurs = bool(cell) and name_key(cell) in below
            if recurs or 2 * len(set(below)) <= len(below):
                found.append(recurs)
        return found

    def is_title(self, position: int) -> bool:
        row = self.rows[position]
        if len(row) < self.width:
            return len(filled(row)) == 1 or not self.values(position)
        sparse = len(filled(row)) <= max(1, self.usual_fill // 3) < self.usual_fill
        return sparse and not self.values(position) and not any(self.recurrences(position))

    def is_data(self, position: int) -> bool:
        row = self.rows[position]
        if len(row) < self.width or len(filled(row)) < self.usual_fill or BARE_TOTAL.fullmatch(row[0]):
            return False
        return not self.words(position) if self.valued else True

    def names_columns(self, position: int) -> bool:
        if self.is_title(position) and len(filled(self.rows[position])) < max(2, self.width - 1):
            return False
        words, values = self.words(position), self.values(position)
        recurs = self.recurrences(position)
        if not self.valued:
            return 2 * sum(recurs) < max(1, len(recurs))
        return words > 0 and (words > values or not any(recurs))

    def header_rank(self, position: int) -> tuple[bool, bool, int]:
        """Return a sort key by which the likeliest header comes last."""
        row = self.rows[position]
        return not row[0].startswith("# "), len(row) <= self.width, len(set(filled(row)))

    def is_units(self, position: int) -> bool:
        """Return whether the row gives units, such as (kg), below a header."""

        def bare(columns: list[int]) -> int:
            cells = [cell for cell in self.cells(position, columns) if not is_missing_number(cell)]
            return sum(cell[0] + cell[-1] not in ("()", "[]") and not is_formatting(cell) for cell in cells)

        if set(filled(self.rows[position])) == {"-"}:
            return True
        # One bare word could as well be a slip in a row of data.
        plausible = self.words(position) > 1 or (self.words(position) == 1 and not bare(self.valued))
        return plausible and not self.values(position) and not bare(self.worded)


def find_layout(head: Head, origin: Origin) -> HeaderLayout:
    options, expected = origin.options, origin.expected
    everywhere = range(len(head.rows))
    top = 0
    if options.skip_rows is None:
        top = next((position for position in everywhere if not head.is_title(position)), 0)
    header = None
    if options.header is not False:
        candidates = everywhere if options.skip_rows is None else range(1)
        header = _expected_header(head, candidates, expected)
        learned_without = bool(expected) and all(name == default_name(j) for j, name in enumerate(expected))
        if header is None and (head.valued or not learned_without):
            header = _likely_header(head, candidates)
        if header is None and (options.header or _is_numbered_header(head, top, origin.name)):
            header = top
        if stacked := _stacked_header(head, top if header is None else header, expected):
            return stacked
    if header is None:
        return HeaderLayout(None, top)
    has_units = header + 2 < len(head.rows) and head.is_units(header + 1)
    return HeaderLayout(header, header + 1 + has_units)


def _stacked_header(head: Head, near: int, expected: Sequence[str]) -> HeaderLayout | None:
    """Return the layout of a survey's export, whose header has two or three rows, one of them at `near`."""
    for top in range(max(0, near - 2), min(near + 1, len(head.rows) - 2)):
        upper, lower, third = head.rows[top : top + 3]
        if third[0].startswith(_IMPORT_ID):
            names, start = lower, top + 3
        elif top >= near - 1 and _has_parts_below(head, top):
            names, start = _joined_names(upper, lower), top + 2
        else:
            continue
        # A model may have learned its names from one of these rows alone.
        known = [len(set(map(name_key, row)) & set(map(name_key, expected))) for row in (names, upper, lower)]
        return HeaderLayout(top, start, names) if known[0] == max(known) else None
    return None


def _has_parts_below(head: Head, top: int) -> bool:
    """Return whether this row holds questions, and the next their parts, with a gap that no row of data has."""
    upper, lower, *body = head.rows[top:]
    if len(upper) != len(lower) or len(filled(upper)) < 2 or head.numbers[top + 1] > head.numbers[top] + 1:
        return False
    partless = (column for column, part in enumerate(lower) if upper[column] and not part)
    if head.values(top) or not any(all(any(row[j : j + 1]) for row in body) for j in partless):
        return False
    plain = [column for column, cell in enumerate(lower) if cell in _PLAIN_ANSWERS]
    if any(all(row[column : column + 1] != [lower[column]] for row in body) for column in plain):
        return True
    fills_gaps = any(part and not question for question, part in zip(upper, lower, strict=True))
    return fills_gaps and head.words(top + 1) > 0 and not head.values(top + 1)


def _joined_names(questions: Row, parts: Row) -> Row:
    names, question = [], ""
    for written, part in zip(questions, parts, strict=True):
        is_part = part not in ("", *_PLAIN_ANSWERS)
        question = (written or question) if is_part else ""  # It is written once, above its first part.
        names.append(f"{question}: {part}".removeprefix(": ") if is_part else written)
    return names


def _expected_header(head: Head, candidates: range, expected: Sequence[str]) -> int | None:
    """Return the first row made mostly of the names that the model knows."""
    if not (keys := set(map(name_key, expected))):
        return None
    # Names such as 0 and 1 are also data, so they count only when all but the label are there.
    words = {key for key in keys if not is_value(key)}
    for position in candidates:
        cells = set(map(name_key, filled(head.rows[position])))
        complete = keys <= cells or (cells < keys and len(cells) == len(keys) - 1 > 1)
        if complete or 2 * len(cells & words) > min(len(cells), len(keys)) >= min(2, head.width):
            return position
        if position and head.valued and head.is_data(position):
            break
    return None


def _likely_header(head: Head, candidates: range) -> int | None:
    """Return the row above the data that has the most distinct names."""
    first = 0
    # Details of an export can look like data, but an empty line parts them from the table.
    if head.valued:
        for position in candidates[1:12]:
            parted = head.numbers[position] > head.numbers[position - 1] + 1
            new = head.rows[position] not in head.rows[:position]
            all_words = head.words(position) == len(head.valued)
            if parted and new and all_words and not any(head.recurrences(position)):
                first = position
    above = []
    for position in candidates[first:]:
        if head.names_columns(position):
            above.append(position)
        if head.is_data(position):
            break
    best = max(above, key=head.header_rank, default=None)
    # A stray word below rows of data with missing values is not a header.
    if best and any(head.values(position) and any(head.recurrences(position)) for position in range(best)):
        return None
    return best


def _is_numbered_header(head: Head, top: int, name: str) -> bool:
    """Return whether the columns are named by numbers: 0, 1, 2 as pandas does, or years or wavelengths."""
    numerals = [read_numeral(cell) for cell in head.cells(top, head.valued)]
    numbers = [next(iter(numeral.readings.values())) for numeral in numerals if numeral]
    if len(numbers) < 2 or len(head.rows) < top + 4 or any(recurs := head.recurrences(top)):
        return False
    names, below = head.cells(top, head.valued), head.cells(top + 1, head.valued)
    are_whole = all(cell.lstrip("-").isdigit() for cell in below + head.cells(top + 2, head.valued))
    if names == list(map(str, head.valued)) and (recurs or not are_whole):
        return True
    are_years = all(map(_YEAR.fullmatch, names)) and not any(map(_YEAR.fullmatch, below))
    if are_years and all(abs(a - b) == 1 for a, b in pairwise(numbers)):
        return True
    if recurs and len(numbers) > 2 and all(a < b for a, b in pairwise(numbers)):
        raise ValueError(
            f"{name}, row {head.numbers[top]}: these rising numbers could be column names or data. "
            "Say which with --header or --no-header."
        )
    return False


def default_name(position: int) -> str:
    return f"column_{position + 1}"


def name_columns(written: Sequence[str], expected: Sequence[str], notices: list[str]) -> list[str]:
    """Return a distinct name for each column, in a model's `expected` spelling where one matches."""
    tidied = [tidy(name) or default_name(position) for position, name in enumerate(written)]
    present, known = set(tidied), set(expected)
    absent = {name_key(name): name for name in expected if name not in present}
    names: dict[str, None] = {}
    copies: dict[str, int] = {}
    for name in tidied:
        name = original = name if name in known else absent.get(name_key(name), name)
        while name in names or (name != original and name in present):
            copies[original] = copies.get(original, 1) + 1
            name = f"{original}_{copies[original]}"
        names[name] = None
    for name in copies:
        notices.append(f"Several columns are named {quoted(name)}; the later ones have a number added.")
    return list(names)
