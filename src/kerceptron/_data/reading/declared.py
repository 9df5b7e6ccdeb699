"""Text files that declare their columns above the rows: what they share, and Orange's .tab."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from kerceptron._data.columns.spelling import tidy
from kerceptron._data.reading.delimited import Dialect, read_rows
from kerceptron._data.reading.grid import open_grid
from kerceptron._data.reading.layout import RawRows
from kerceptron._data.reading.lines import Lines, after_line
from kerceptron._data.reading.source import Origin, TableSource

_TOP_LINES = 20
_KINDS = dict.fromkeys(["c", "continuous"], "number") | dict.fromkeys(["d", "discrete"], "category")
_KINDS |= dict.fromkeys(["s", "string", "text"], "strings")
_UNKNOWN_VALUE = re.compile(r"(?<![^\t\n])~(?![^\t\n])")
_ORANGE_TYPES = {"c", "continuous", "d", "discrete", "s", "string", "text", "t", "time"}
_ORANGE_FLAGS = re.compile(r"(?:\s|(?:class|meta|ignore|weight|[cmiw]|[^\s=]++=\S*+)(?!\S))*+")


def orange_header(head: Lines) -> list[Lines] | None:
    """Return the lines of names, types and flags, if the file starts with them. Empty lines may part them."""
    numbered = enumerate(head.text.split("\n", _TOP_LINES)[:_TOP_LINES], head.first)
    top = [Lines(number, line) for number, line in numbered if line.strip(" ")][:4]
    if _is_orange([line.text for line in top]):
        return top[:3]
    if len(top) < 3 or top[2].first == top[1].first + 1:
        return None
    top.insert(2, Lines(top[1].first + 1, ""))  # The empty line is that of the flags.
    return top[:3] if _is_orange([line.text for line in top]) else None


def _is_orange(top: list[str]) -> bool:
    """Return whether the second of these lines holds a type for each column, and the third only flags."""
    if len(top) < 4 or "\t" not in top[0] or not _ORANGE_FLAGS.fullmatch(top[2]):
        return False
    types = {cell.strip() for cell in top[1].split("\t")}
    listed = all(" " in cell for cell in types - _ORANGE_TYPES - {""})  # A column may list its values.
    pairs = zip(top[3].split("\t"), top[1].split("\t"), strict=False)
    are_values = all(cell.strip() in [*values.split(), "?", "~"] for cell, values in pairs)
    is_typed = bool(types & _ORANGE_TYPES) or "class" in top[2].split() or are_values
    # Rows of single letters are data.
    return listed and is_typed and any(len(flag) != 1 for flag in top[2].split("\t"))


def open_orange(top: list[Lines], blocks: Iterator[Lines], origin: Origin) -> TableSource:
    names, types, flags = ([cell.strip() for cell in line.text.split("\t")] for line in top)
    roles = [{word[0] for word in cell.split() if "=" not in word} for cell in flags + [""] * len(names)]
    kinds = [
        "ignored" if role - {"c"} else "category" if " " in kind else _KINDS.get(kind, "")
        for kind, role in zip(types, roles, strict=False)
    ]
    label = next((name for name, role in zip(names, roles, strict=False) if "c" in role), "")
    lines = (
        Lines(number, _UNKNOWN_VALUE.sub("?", text) if "~" in text else text)
        for number, text in after_line(top[2].first, blocks)
    )
    rows = read_rows(lines, Dialect("\t"), origin.name)
    return open_declared(origin, chain([RawRows([top[0].first], [names])], rows), "\t", kinds, label)


def open_declared(
    origin: Origin, rows: Iterator[RawRows], sign: str, kinds: list[str], label: str
) -> TableSource:
    """Return the source of rows whose first holds the names. `kinds` are as in `Table.declared`."""
    origin.options = replace(origin.options, header=True, skip_rows=0, decimal=origin.options.decimal or ".")
    origin.separator = sign
    source = open_grid(origin, rows)
    source.declared.update(zip(source.columns, kinds, strict=False))
    source.label = tidy(label)
    return source
