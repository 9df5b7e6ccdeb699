"""Telling a file's form from its content."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from kerceptron._data.columns.options import ReadOptions
from kerceptron._data.columns.spelling import name_key
from kerceptron._data.reading.arff import ARFF_START, open_arff
from kerceptron._data.reading.declared import open_orange, orange_header
from kerceptron._data.reading.delimited import find_dialect, read_rows
from kerceptron._data.reading.grid import has_enough, open_grid
from kerceptron._data.reading.layout import HEAD_ROWS
from kerceptron._data.reading.libsvm import LibsvmSource, looks_like_libsvm, parse_lines
from kerceptron._data.reading.lines import Lines, after_line, read_lines
from kerceptron._data.reading.source import Origin, TableSource
from kerceptron._data.reading.streams import open_stream
from kerceptron._data.reading.typed import open_json_lines, open_object, open_parquet
from kerceptron._data.reading.workbook import read_sheet
from kerceptron._runtime.config import thread_count

_SIGNATURES = {b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel", b"PAR1\x15": "parquet"}
# By their first bytes, with the call that reads each.
_UNREAD_FORMATS = {
    rb"\$FL[23]": ("an SPSS file", "pandas.read_spss"),
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00": ("a Stata file", "pandas.read_stata"),
    rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": ("a SAS file", "pandas.read_sas"),
    rb"ARROW1\x00|FEA1\x00": ("a Feather file", "pandas.read_feather"),
    rb"SQLite format 3\x00": ("a SQLite database", "pandas.read_sql"),
    rb"(RD[XA][23]\n)?X\n\x00\x00\x00": ("an R data file", "pyreadr.read_r"),
}
_OTHER_FORMS = re.compile(r'\s*(?:(?P<JSON>\[?\s*\{\s*"|\[\s*\[)|(?P<markup><(?:[?!]|html|table)))', re.I)
_JSON_OBJECT = re.compile(r'\s*\{\s*".*\}\s*')
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*', re.I)


def open_table(
    data: Any,
    options: ReadOptions | None = None,
    *,
    expected: Sequence[str] = (),
    older_rules: bool = False,
    unused: Collection[str] = (),
) -> TableSource | LibsvmSource:
    """Return the source, for a `with` block, of a path, "-" for standard input, a data frame or dicts.

    `expected` is `source.columns` of the file that a model learned from. It settles whether a later file
    has a header, even one of a single row, and columns that differ from those names only in case or
    spacing take the expected spelling. `older_rules` and `unused` are as in `Origin`, and either keeps subtotals.
    """
    name = "the data frame" if hasattr(data, "columns") else "the data"
    origin = Origin(name, options or ReadOptions(), expected, older_rules, unused)
    is_path = isinstance(data, str | os.PathLike)
    # A caller pairs a model's answers with the rows of a frame, so none may go.
    origin.skips_subtotals = not (older_rules or unused) and (is_path or not expected)
    if not is_path:
        return open_object(data, origin)
    try:
        stream = open_stream(os.fspath(data), origin.cleanup).unzipped()
        origin.name, origin.is_idle = stream.name, lambda: stream.idle
        # A thread that waits on a pipe could not be stopped.
        origin.reads_ahead = not stream.is_pipe and thread_count() > 1
        signed = (form for signature, form in _SIGNATURES.items() if stream.start.startswith(signature))
        form: str | None = origin.options.format or next(signed, None)
        if form == "parquet":
            return open_parquet(stream.on_disk(), origin)
        if form == "excel":
            return open_grid(origin, read_sheet(stream.on_disk(), origin))
        for signature, (name, reader) in _UNREAD_FORMATS.items():
            if re.match(signature, stream.start):
                raise ValueError(
                    f"{origin.name} is {name}. Export it as CSV, or read it with {reader} and save that "
                    "with to_parquet."
                )
        lines = read_lines(stream.blocks(), origin)
        return _open_text(after_line(origin.options.skip_rows or 0, lines), origin)
    except BaseException:
        origin.cleanup.close()
        raise


def _open_text(rest: Iterator[Lines], origin: Origin) -> TableSource | LibsvmSource:
    options, separator = origin.options, origin.options.separator
    head: list[Lines] = []
    sample: list[str] = []
    for block in rest:
        sample += filter(str.strip, block.split())
        if sample:
            head.append(block)
        if has_enough(len(sample), sum(map(len, sample)), origin):
            break
    if not (sample := sample[:HEAD_ROWS]):
        raise ValueError(f"{origin.name} is empty{' after --skip-rows' if options.skip_rows else ''}.")
    first, text = head[0].first, "\n".join(block.text for block in head)
    blocks: Iterator[Lines] = chain([Lines(first, text)], rest)
    undecided = options.format is None and separator is None
    if undecided and ARFF_START.match(text):
        return open_arff(blocks, origin)
    if undecided and (orange := orange_header(Lines(first, text))):
        return open_orange(orange, blocks, origin)
    if undecided and any(map(_JSON_OBJECT.fullmatch, sample[:2])) and not text.startswith("["):
        return open_json_lines(blocks, origin)
    named_libsvm = {".svm", ".libsvm"} & set(Path(origin.name.lower()).suffixes)
    if options.format == "libsvm" or (undecided and (named_libsvm or looks_like_libsvm(sample))):
        return LibsvmSource(origin, (parse_lines(block, origin.name, options.index_base) for block in blocks))
    if undecided and (other := _OTHER_FORMS.match("".join(line[:100] for line in sample[:3]))):
        raise ValueError(f"{origin.name} holds {other.lastgroup}. Save it as CSV, xlsx or JSON Lines.")
    if declared := _SEPARATOR_LINE.fullmatch(text.partition("\n")[0]):
        separator, sample[0], blocks = separator or declared[1], "", after_line(first, blocks)
    # In a file of one column, commas and spaces belong to the cells.
    if separator is None and len(origin.expected) == 2 and _is_one_column(sample, origin.expected):
        separator = "\t"
    dialect = find_dialect(sample, separator)
    origin.separator = dialect.separator
    source = open_grid(origin, read_rows(blocks, dialect, origin.name))
    source.has_single_quotes = dialect.quote == "'"
    return source


def _is_one_column(sample: list[str], expected: Sequence[str]) -> bool:
    """Return whether the top line is one known name, and not a title above a header."""
    keys = set(map(name_key, expected))
    top, *below = (name_key(line.strip('"')) for line in sample[:2])
    return top in keys and not any(keys & set(re.split(r'[,;|"]', line)) for line in below)
