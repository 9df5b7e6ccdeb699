"""Writing CSV to a file, atomically, or to a stream."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerceptron._data.columns import Column
from kerceptron._data.columns.cells import TEXT
from kerceptron._data.words import spreadsheet_text
from kerceptron._runtime.output import PathLike, atomic_path
from kerceptron._runtime.terminal import printable


class Sheet:
    def __init__(self, stream: TextIO) -> None:
        self.stream, self._is_terminal, self._has_header = stream, stream.isatty(), False

    def write_columns(self, columns: Mapping[str, np.ndarray | Column | list[str]]) -> None:
        """Write named columns of numbers, categories or users' text, which stays text. The first call writes the header.

        A number is written in the fewest digits that give it back, and a missing value as an empty cell.
        """
        if not self._has_header:
            self.stream.write(",".join(self._cells(list(columns)).to_pylist()) + "\n")
            self._has_header = True
        lines = pc.binary_join_element_wise(*map(self._cells, columns.values()), _text(","))
        lines = pc.if_else(pc.equal(lines, ""), '""', lines)  # Readers skip an empty line.
        if len(lines):
            whole = pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), _text("\n"))
            self.stream.write(whole[0].as_py() + "\n")
        self.stream.flush()

    def _cells(self, column: np.ndarray | Column | list[str]) -> pa.Array:
        if isinstance(column, Column):
            return self._cells(["", *column.levels]).take(column.values + 1)
        if isinstance(column, np.ndarray) and column.dtype.kind in "iuf":
            return pa.array(column, from_pandas=True).cast(TEXT).fill_null("")
        texts = map(spreadsheet_text, map(printable, column) if self._is_terminal else column)
        cells, quote = pa.array(list(texts), TEXT), _text('"')
        quoted = pc.binary_join_element_wise(quote, pc.replace_substring(cells, '"', '""'), quote, _text(""))
        return pc.if_else(pc.match_substring_regex(cells, '[",\r\n]'), quoted, cells)


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, TEXT)


@contextmanager
def open_sheet(output: PathLike | TextIO) -> Iterator[Sheet]:
    with ExitStack() as stack:
        if isinstance(output, str | os.PathLike):
            draft = stack.enter_context(atomic_path(output))
            output = stack.enter_context(draft.open("w", encoding="utf-8", newline=""))
        yield Sheet(output)
