"""Splitting lines of text into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from kerceptron._reading.layout import Row, Rows
from kerceptron._reading.numerals import read_numeral
from kerceptron._reading.streams import Lines

# A comma comes last, since it also occurs inside numbers and sentences.
_SEPARATORS = "\t;|,"
_WIDE_GAP = "  "
_SPACED_NUMBER = re.compile(r"[0-9] | [-+.]?[0-9]")
_WIDE_GAPS = re.compile(r"[ \t]{2,}")


@dataclass(frozen=True)
class Dialect:
    separator: str
    """A character; one space for any run of blanks; two for columns whose cells hold single spaces."""
    quotes: bool = True

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        delimiter = self.separator
        if delimiter == " ":
            lines = (line.replace("\t", " ").strip(" ") for line in lines)
        elif delimiter == _WIDE_GAP:
            lines, delimiter = (_WIDE_GAPS.sub("\t", line.strip(" \t")) for line in lines), "\t"
        quoting: Any = csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, quoting=quoting, strict=strict)

    def split(self, lines: list[str], strict: bool = False) -> list[Row]:
        """The lines' rows, or none if their quotes do not suit this dialect."""
        try:
            return list(self.reader(lines, strict))
        except csv.Error:
            return []


def find_dialect(lines: list[str], separator: str | None) -> Dialect:
    """The dialect that gives most of these lines the same number of cells."""
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not line.startswith(("# ", "```"))] or lines
    if separator is None:
        marked = _most_regular(lines, _SEPARATORS)
        aligned = _most_regular(lines, [" ", _WIDE_GAP])
        if aligned == " " and " " not in lines[0].strip() and not re.search("[0-9]", lines[-1]):
            aligned = None  # One column of phrases.
        if aligned and (not marked or (marked == "," and _commas_are_decimal(lines, aligned))):
            marked = aligned
        separator = marked or ","
    return Dialect(separator)


def _has_loose_quotes(lines: list[str]) -> bool:
    """Databases and scripts write tabs with no quoting, so a cell may open a quote and never close it."""
    if not any('"' in line for line in lines) or len({line.count("\t") for line in lines if line}) > 1:
        return False
    # The closing quote excuses a cell that goes on in the next batch.
    tabs = Dialect("\t")
    return not tabs.split(lines, strict=True) and len(tabs.split([*lines, '"'], strict=True)) != len(lines)


def _most_regular(lines: list[str], separators: Iterable[str]) -> str | None:
    scores = {}
    for separator in separators:
        dialect = Dialect(separator)
        rows = dialect.split(lines)
        if len(rows) < len(lines) / 2 and not dialect.split(lines, strict=True):
            rows = Dialect(separator, quotes=False).split(lines)  # An open quote is reported later.
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        width, agreeing = widths.most_common(1)[0]
        below_a_long_title = agreeing > 1 and len(rows[-1]) == width and not separator.startswith(" ")
        if widths.total() > len(rows) / 2 or below_a_long_title:
            stray_quotes = sum('"' in cell for row in rows[:5] for cell in row)
            # Single spaces may join the words of one cell, but never two numbers.
            joined = [cell for cell in rows[-1] if " " in cell] if separator == _WIDE_GAP else []
            joins_words = bool(joined) and not any(map(_SPACED_NUMBER.search, joined))
            scores[separator] = (agreeing, -stray_quotes, joins_words)
    return max(scores, key=scores.__getitem__, default=None)


def _commas_are_decimal(lines: list[str], separator: str) -> bool:
    cells = (cell for row in Dialect(separator).split(lines) for cell in row if "," in cell)
    return all((numeral := read_numeral(cell)) and not numeral.unit for cell in cells)


def read_rows(batches: Iterable[Lines], dialect: Dialect, name: str) -> Iterator[Rows]:
    open_record = Lines(1, [])
    for first, lines in batches:
        if open_record.lines:
            first, lines = open_record.first, open_record.lines + lines
        elif dialect == Dialect("\t") and _has_loose_quotes(lines):
            dialect = Dialect("\t", quotes=False)
        # The extra line comes back as a row of its own unless a quote is still open.
        rows = dialect.split([*lines, ""])
        if len(rows) == len(lines) + 1:
            open_record = Lines(1, [])
            yield Rows(list(range(first, first + len(lines))), rows[:-1])
        else:
            complete, open_record = _split_with_line_breaks(Lines(first, lines), dialect, name)
            yield complete
    if open_record.lines:
        raise _open_quote(name, open_record.first)


def _split_with_line_breaks(batch: Lines, dialect: Dialect, name: str) -> tuple[Rows, Lines]:
    """The whole records among these lines, and the lines of one that goes on in the next batch."""
    complete, start = Rows([], []), 0
    reader = dialect.reader(line + "\n" for line in [*batch.lines, ""])
    try:
        for row in reader:
            if (end := reader.line_num) > len(batch.lines):
                break
            # A stray quote swallows rows up to the next quote, which is seldom at the end of a cell.
            if end - start > 1 and not dialect.split(batch.lines[start:end], strict=True):
                raise _open_quote(name, batch.first + start)
            complete.numbers.append(batch.first + start)
            complete.rows.append(row)
            start = end
    except csv.Error:
        raise ValueError(
            f"{name}, row {batch.first + start}: a cell is longer than the limit of "
            f"{csv.field_size_limit():,} characters, or a quote is never closed."
        ) from None
    return complete, Lines(batch.first + start, batch.lines[start:])


def _open_quote(name: str, row: int) -> ValueError:
    return ValueError(f'{name}, row {row}: a cell opens a quote (") and does not close it.')
