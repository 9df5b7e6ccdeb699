"""Text files that declare their columns above the rows: Weka's ARFF, KEEL and Orange's .tab."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from kerceptron._columns.spelling import tidy
from kerceptron._reading import limits
from kerceptron._reading.delimited import Dialect, read_rows
from kerceptron._reading.grid import open_grid
from kerceptron._reading.layout import RawRows
from kerceptron._reading.lines import Lines, after_line
from kerceptron._reading.source import Origin, TableSource

ARFF_START = re.compile(r"(?:\s|%.*+)*+@relation\b", re.I)
_NAME = r"""'(?:\\.|[^'\\\n])*+'|"(?:\\.|[^"\\\n])*+"|[^\s{,]++"""
_ATTRIBUTE = re.compile(rf"^[ \t]*+@attribute[ \t]++({_NAME})[ \t]*+(\{{|[a-z]*)", re.I | re.M)
_OUTPUT = re.compile(rf"^[ \t]*+@outputs?[ \t]++({_NAME})", re.I | re.M)
_DATA = re.compile(r"^[ \t]*+@data\b", re.I | re.M)
_COMMENT = re.compile(r"^[ \t]*+%.*", re.M)
_KINDS = dict.fromkeys(["numeric", "real", "integer", "c", "continuous"], "number")
_KINDS |= dict.fromkeys(["{", "d", "discrete"], "category") | dict.fromkeys(
    ["string", "s", "text"], "strings"
)
_ORANGE_TYPES = {"c", "continuous", "d", "discrete", "s", "string", "text", "t", "time"}
_ORANGE_FLAGS = re.compile(r"(?:\s|(?:class|meta|ignore|weight|[cmiw]|[^\s=]++=\S*+)(?!\S))*+")


def open_arff(blocks: Iterator[Lines], origin: Origin) -> TableSource:
    first, text = next(blocks)
    while not (data := _DATA.search(text)):
        if len(text) > limits.MAX_LINE_CHARACTERS or not (more := next(blocks, None)):
            raise ValueError(f"{origin.name} starts as an ARFF file, but has no @data line.")
        text += "\n" + more.text
    header, body = text[: data.start()], text[data.end() :]
    if re.match(r"(?:\s|%.*+)*+\{", body):
        raise ValueError(f"{origin.name} is a sparse ARFF file. Save it in LIBSVM format, which Weka can do.")
    if not (attributes := _ATTRIBUTE.findall(header)):
        raise ValueError(f"{origin.name} starts as an ARFF file, but has no @attribute line.")
    kinds = [_KINDS.get(kind.lower(), "") for _, kind in attributes]
    names, top = [name.strip("'\"") for name, _ in attributes], first + header.count("\n")
    label = output[1].strip("'\"") if (output := _OUTPUT.search(header)) else ""
    quote = '"' if re.search(r'[,{\n] ?"', text) and not re.search(r"[,\n] ?'", body) else "'"
    lines = after_line(top, chain([Lines(first, text)], blocks))
    lines = (Lines(number, _COMMENT.sub("", part) if "%" in part else part) for number, part in lines)
    rows = chain([RawRows([top], [names])], read_rows(lines, Dialect(",", quote, "\\"), origin.name))
    return _open(origin, rows, ",", kinds, label)


def is_orange(top: list[str]) -> bool:
    """Whether the second of these lines holds a type for each column, and the third only flags."""
    if len(top) < 4 or "\t" not in top[0] or not _ORANGE_FLAGS.fullmatch(top[2]):
        return False
    types = {cell.strip() for cell in top[1].split("\t")}
    listed = all(" " in cell for cell in types - _ORANGE_TYPES - {""})  # A column may list its values.
    # Rows of single letters are data.
    return listed and bool(types & _ORANGE_TYPES) and any(len(flag) != 1 for flag in top[2].split("\t"))


def open_orange(top: list[str], first: int, blocks: Iterator[Lines], origin: Origin) -> TableSource:
    names, types, flags = ([cell.strip() for cell in line.split("\t")] for line in top[:3])
    roles = [{word[0] for word in cell.split() if "=" not in word} for cell in flags + [""] * len(names)]
    kinds = [
        "ignored" if role - {"c"} else "category" if " " in kind else _KINDS.get(kind, "")
        for kind, role in zip(types, roles, strict=False)
    ]
    label = next((name for name, role in zip(names, roles, strict=False) if "c" in role), "")
    rows = read_rows(after_line(first + 2, blocks), Dialect("\t"), origin.name)
    return _open(origin, chain([RawRows([first], [names])], rows), "\t", kinds, label)


def _open(origin: Origin, rows: Iterator[RawRows], sign: str, kinds: list[str], label: str) -> TableSource:
    origin.options = replace(origin.options, header=True, skip_rows=0, decimal=origin.options.decimal or ".")
    source = open_grid(origin, rows, sign)
    source.declared.update(zip(source.columns, kinds, strict=False))
    source.label = tidy(label)
    return source
