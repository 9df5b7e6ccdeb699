"""Splitting lines into cells: by Arrow where each line is one whole row, and else by the csv module."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from kerceptron._data.columns.cells import TEXT
from kerceptron._data.columns.numerals import read_numeral
from kerceptron._data.reading.layout import RawRows, Row
from kerceptron._data.reading.lines import Lines
from kerceptron._runtime.config import thread_count

# A comma comes last, since it also occurs inside numbers and sentences.
_SEPARATORS = "\t;|,"
_TWO_SPACES = "  "
_SPACED_NUMBER = re.compile(r"[0-9] | [-+.]?[0-9]")
_BLANK_RUNS = re.compile(r"[ \t]{2,}")


class Dialect(NamedTuple):
    separator: str
    """A character; one space for any run of blanks; two for columns whose cells hold single spaces."""
    quote: str | None = '"'

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        if (sign := self.separator) == " ":
            lines = (line.replace("\t", " ").strip(" ") for line in lines)
        elif sign == _TWO_SPACES:
            lines, sign = (_BLANK_RUNS.sub("\t", line.strip(" \t")) for line in lines), "\t"
        ended = (line + "\n" for line in lines)
        return csv.reader(ended, delimiter=sign, quotechar=self.quote, skipinitialspace=True, strict=strict)

    def split(self, lines: list[str], strict: bool = False) -> list[Row]:
        """Return the lines' rows, or none if their quotes do not suit this dialect."""
        try:
            return list(self.reader(lines, strict))
        except csv.Error:
            return []


def find_dialect(lines: list[str], separator: str | None) -> Dialect:
    """Return the dialect that gives most of these lines the same number of cells."""
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not line.startswith(("# ", "```"))] or lines
    if separator is None:
        marked = _most_regular(lines, _SEPARATORS)
        aligned = _most_regular(lines, [" ", _TWO_SPACES])
        if aligned == " " and " " not in lines[0].strip() and not re.search("[0-9]", lines[-1]):
            aligned = None  # One column of phrases.
        if aligned and (not marked or (marked == "," and _commas_are_decimal(lines, aligned))):
            marked = aligned
        separator = marked or ","
    return Dialect(separator, "'" if _has_single_quotes(lines, separator) else '"')


def _has_single_quotes(lines: list[str], separator: str) -> bool:
    """Return whether cells stand in single quotes: each that opens one closes it, and none has double quotes."""
    openings = {cell[:1] for row in Dialect(separator, None).split(lines) for cell in row}
    return openings & {"'", '"'} == {"'"} and len(Dialect(separator, "'").split(lines, True)) == len(lines)


def _has_loose_quotes(lines: list[str]) -> bool:
    """Return whether tabbed lines open quotes that they never close, as databases and scripts write them."""
    if len({line.count("\t") for line in lines if line}) > 1:
        return False
    # The closing quote excuses a cell that goes on in the next batch.
    tabs = Dialect("\t")
    return not tabs.split(lines, strict=True) and len(tabs.split([*lines, '"'], strict=True)) != len(lines)


def _most_regular(lines: list[str], separators: Iterable[str]) -> str | None:
    """Return the separator that gives the most rows one width, or None if none splits most of the lines."""
    scores = {}
    for separator in separators:
        dialect = Dialect(separator)
        # The last line may lie within a quoted cell.
        whole = dialect.split(lines, strict=True) or dialect.split([*lines, '"'], strict=True)
        rows = whole if len(whole) > 1 else dialect.split(lines)
        if rows is not whole and len(rows) < len(lines) / 2:
            rows = Dialect(separator, None).split(lines)  # An open quote is reported later.
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        width, agreeing = widths.most_common(1)[0]
        below_a_long_title = agreeing > 1 and len(rows[-1]) == width and not separator.startswith(" ")
        if widths.total() > len(rows) / 2 or below_a_long_title:
            stray_quotes = sum('"' in cell for row in rows[:5] for cell in row)
            # Single spaces may join the words of one cell, but never two numbers.
            joined = [cell for cell in rows[-1] if " " in cell] if separator == _TWO_SPACES else []
            joins_words = bool(joined) and not any(map(_SPACED_NUMBER.search, joined))
            # Counted by rows, the lines of one cell would outvote the separator that keeps them together.
            spanned = sum("".join(row).count("\n") for row in whole)
            scores[separator] = (agreeing + spanned, -stray_quotes, joins_words)
    return max(scores, key=scores.__getitem__, default=None)


def _commas_are_decimal(lines: list[str], separator: str) -> bool:
    cells = (cell for row in Dialect(separator).split(lines) for cell in row if "," in cell)
    return all((numeral := read_numeral(cell)) and not numeral.unit for cell in cells)


def read_rows(blocks: Iterable[Lines], dialect: Dialect, name: str) -> Iterator[RawRows]:
    open_record = None
    for block in blocks:
        if open_record:
            block = Lines(open_record.first, f"{open_record.text}\n{block.text}")
        elif dialect == Dialect("\t") and '"' in block.text and _has_loose_quotes(block.split()):
            dialect = Dialect("\t", None)
        regular = split_regular(block, dialect)
        rows, open_record = (regular, None) if regular else split_any(block, dialect, name)
        yield rows
    if open_record:
        raise _open_quote(name, open_record.first, dialect)


def split_regular(block: Lines, dialect: Dialect) -> RawRows | None:
    """Return the rows as an Arrow table, if each line is one row and all have the same number of cells."""
    text, (separator, quote) = block.text.rstrip("\n"), dialect
    quoted = quote is not None and quote in text
    # Arrow knows no runs of blanks, and takes a quote after a space for part of the cell.
    if separator == " " and any(blanks in f"\n{text}\n" for blanks in ("  ", "\t", "\n ", " \n")):
        return None
    if quoted and re.search(rf"{quote}(?<=[ \n{re.escape(separator)}] {quote})", f"\n{text}"):
        return None
    names = [str(j) for row in dialect.split([text.partition("\n")[0]]) for j in range(len(row))]
    # A quote that the last line leaves open swallows the extra row.
    characters = f"{text}\n{separator.join(names)}".encode()
    try:
        table = read_csv(
            pa.py_buffer(characters),
            ReadOptions(use_threads=thread_count() > 1, block_size=2**18, column_names=names),
            ParseOptions(delimiter=separator, quote_char=quote or False, newlines_in_values=quoted),
            ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, TEXT)),
        )
    except ValueError:
        return None
    ends = np.flatnonzero(np.frombuffer(characters, np.uint8) == ord("\n"))
    if not names or len(table) != len(ends) + 1 or np.diff(ends, prepend=0).max() > csv.field_size_limit():
        return None
    return RawRows(block.first + np.arange(len(ends)), table[:-1])


def split_any(block: Lines, dialect: Dialect, name: str) -> tuple[RawRows, Lines | None]:
    """Return the whole records among these lines, and the lines of one that goes on in the next block."""
    complete, start, lines = RawRows([], []), 0, block.split()
    reader = dialect.reader([*lines, ""])
    try:
        for row in reader:
            if (end := reader.line_num) > len(lines):
                break
            # A stray quote swallows rows up to the next quote, which is seldom at the end of a cell.
            if end - start > 1 and not dialect.split(lines[start:end], strict=True):
                raise _open_quote(name, block.first + start, dialect)
            complete.numbers.append(block.first + start)
            complete.rows.append(row)
            start = end
    except csv.Error:
        raise ValueError(
            f"{name}, row {block.first + start}: a cell is longer than the limit of "
            f"{csv.field_size_limit():,} characters, or a quote is never closed."
        ) from None
    return complete, Lines(block.first + start, "\n".join(lines[start:])) if lines[start:] else None


def _open_quote(name: str, row: int, dialect: Dialect) -> ValueError:
    return ValueError(f"{name}, row {row}: a cell opens a quote ({dialect.quote}) and does not close it.")
