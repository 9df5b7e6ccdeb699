"""Telling a file's form from its content."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

from kerceptron._reading.delimited import find_dialect, read_rows
from kerceptron._reading.grid import has_enough, open_grid
from kerceptron._reading.layout import HEAD_ROWS
from kerceptron._reading.libsvm import LibsvmSource, looks_like_libsvm, parse_lines
from kerceptron._reading.names import name_key
from kerceptron._reading.options import ReadOptions
from kerceptron._reading.source import Origin, TableSource
from kerceptron._reading.streams import ByteStream, Lines, read_lines
from kerceptron._reading.typed import open_frame, open_parquet
from kerceptron._reading.workbook import read_sheet

_SIGNATURES = {b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel", b"PAR1\x15": "parquet"}
_OTHER_FORMS = re.compile(
    r"""\s*(?:(?P<JSON>\[?\s*\{\s*"|\[\s*\[)|(?P<ARFF>@relation)|(?P<markup><(?:\?xml|!doctype|html|table)))""",
    re.I,
)
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*', re.I)


def open_table(
    data: Any, options: ReadOptions | None = None, *, expected: Sequence[str] = ()
) -> TableSource | LibsvmSource:
    """Open a path, "-" for standard input, or a pandas DataFrame. Use the result in a `with` block.

    `expected` is `source.columns` of the file that a model learned from. It settles whether a later file
    has a header, even one of a single row, and columns that differ from those names only in case or
    spacing take the expected spelling.
    """
    options = options or ReadOptions()
    cleanup = ExitStack()
    try:
        if hasattr(data, "iloc") and hasattr(data, "columns"):
            return open_frame(data, Origin("the data frame", [], cleanup), options, expected)
        if not isinstance(data, str | os.PathLike):
            raise ValueError(f"A table is a path or a pandas DataFrame, not {type(data).__name__}.")
        stream = ByteStream(os.fspath(data), cleanup)
        origin = Origin(stream.name, [], cleanup, lambda: stream.idle)
        signed = (form for signature, form in _SIGNATURES.items() if stream.start.startswith(signature))
        form = options.format or next(signed, None)
        if form == "parquet":
            return open_parquet(_on_disk(stream, cleanup), origin, options, expected)
        if form == "excel":
            rows = read_sheet(_on_disk(stream, cleanup), origin, options)
            return open_grid(origin, rows, options, expected, separator=None)
        return _open_text(stream, origin, options, expected)
    except BaseException:
        cleanup.close()
        raise


def _on_disk(stream: ByteStream, cleanup: ExitStack) -> Path:
    """Workbooks and Parquet files keep their index at the end, so a pipe or a packed one is copied out."""
    if stream.path:
        return stream.path
    copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kerceptron-"))) / "table"
    with copy.open("wb") as file:
        file.writelines(stream.blocks())
    return copy


def _open_text(
    stream: ByteStream, origin: Origin, options: ReadOptions, expected: Sequence[str]
) -> TableSource | LibsvmSource:
    rest = _after(options.skip_rows or 0, read_lines(stream, options.encoding, origin.notices))
    head: list[Lines] = []
    sample: list[str] = []
    for batch in rest:
        sample += filter(str.strip, batch.lines)
        if sample:
            head.append(batch)
        if has_enough(len(sample), sum(map(len, sample)), origin):
            break
    del sample[HEAD_ROWS:]
    if not sample:
        raise ValueError(f"{origin.name} is empty{' after --skip-rows' if options.skip_rows else ''}.")
    batches: Iterator[Lines] = chain(head, rest)
    undecided = options.format is None and options.separator is None
    named_libsvm = {".svm", ".libsvm"} & set(Path(origin.name.lower()).suffixes)
    if options.format == "libsvm" or (undecided and (named_libsvm or looks_like_libsvm(sample))):
        parts = (parse_lines(batch, origin.name, options.index_base) for batch in batches)
        return LibsvmSource(origin, "libsvm", parts)
    if undecided and (other := _OTHER_FORMS.match("".join(line[:100] for line in sample[:3]))):
        raise ValueError(f"{origin.name} holds {other.lastgroup}, not a table. Save it as CSV or xlsx.")
    separator = options.separator
    if declared := _SEPARATOR_LINE.fullmatch(head[0].lines[0]):
        separator = separator or declared[1]
        head[0].lines[0] = sample[0] = ""
    # In a file of one column, commas and spaces belong to the cells.
    if separator is None and len(expected) == 2 and _is_one_column(sample, expected):
        separator = "\t"
    dialect = find_dialect(sample, separator)
    return open_grid(origin, read_rows(batches, dialect, origin.name), options, expected, dialect.separator)


def _is_one_column(sample: list[str], expected: Sequence[str]) -> bool:
    """Whether the top line is one known name, and not a title above a header."""
    keys = set(map(name_key, expected))
    top, *below = (name_key(line.strip('"')) for line in sample[:2])
    return top in keys and not any(keys & set(re.split(r'[,;|"]', line)) for line in below)


def _after(skipped: int, batches: Iterator[Lines]) -> Iterator[Lines]:
    for first, lines in batches:
        if lines := lines[max(0, skipped + 1 - first) :]:
            yield Lines(max(first, skipped + 1), lines)
