"""Writing CSV to a file, atomically, or to a stream."""

import csv
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, TextIO

from kerceptron._output import PathLike, atomic_path
from kerceptron._tables.words import spreadsheet_text
from kerceptron._terminal import printable


@dataclass(frozen=True)
class Sheet:
    write_rows: Callable[[Iterable[Iterable[Any]]], None]
    is_terminal: bool

    def texts(self, cells: Iterable[str]) -> list[str]:
        """Users' text, made safe for where it is going."""
        return list(map(spreadsheet_text, map(printable, cells) if self.is_terminal else cells))


@contextmanager
def open_sheet(output: PathLike | TextIO) -> Iterator[Sheet]:
    with ExitStack() as stack:
        if isinstance(output, str | os.PathLike):
            draft = stack.enter_context(atomic_path(output))
            output = stack.enter_context(draft.open("w", encoding="utf-8", newline=""))
        stream = output
        writer = csv.writer(stream, lineterminator="\n")

        def write_rows(rows: Iterable[Iterable[Any]]) -> None:
            writer.writerows(rows)
            stream.flush()

        yield Sheet(write_rows, stream.isatty())
