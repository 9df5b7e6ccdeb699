"""An open file, read once: whole or in chunks."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np
import pyarrow as pa

from kerceptron._data.columns.options import ReadOptions
from kerceptron._data.columns.table import Table
from kerceptron._data.reading.subtotals import without_subtotals
from kerceptron._runtime.errors import require_memory

CHUNK_CELLS = 400_000
_CHUNK_ROWS = 50_000
# A part comes from one block of the file, so this bounds a chunk however long its rows are.
_CHUNK_PARTS = 8
# Joining the parts holds them twice, and their numbers come on top.
_COPIES_IN_MEMORY = 3

Chunk = TypeVar("Chunk", bound=Any)
Parts = Iterator[tuple[np.ndarray, list[pa.Array]]]
"""For each block, the number of each row in the file, and the cells of each column."""


@dataclass
class Origin:
    """What every form of file has in common while it is read."""

    name: str
    options: ReadOptions
    expected: Sequence[str] = ()
    older_rules: bool = False
    """Whether the rows are for a model that learned before subtotals, periods and intervals were recognised."""
    unused: Collection[str] = ()
    """Columns that a Parquet file may leave unread, and give as empty."""
    cleanup: ExitStack = field(default_factory=ExitStack)
    notices: list[str] = field(default_factory=list)
    is_idle: Callable[[], bool] = lambda: False
    reads_ahead: bool = False
    skips_subtotals: bool = True
    separator: str | None = None
    """That of a text file. The cells of any other may be typed values."""


def no_rows(name: str) -> ValueError:
    return ValueError(f"{name} has no rows of data.")


class Source(Generic[Chunk]):
    """`name` is the file as messages name it. `notices`, on what was skipped or assumed, grow as it is read."""

    def __init__(self, origin: Origin, parts: Iterator[Chunk], chunk_rows: int = _CHUNK_ROWS) -> None:
        self.name, self.notices = origin.name, origin.notices
        self._origin, self._parts, self._chunk_rows = origin, parts, chunk_rows

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._origin.cleanup.close()

    def chunks(self, rows: int | None = None, *, may_be_empty: bool = False) -> Iterator[Chunk]:
        """Yield chunks of 1 to `rows` rows, in bounded memory. A slow pipe gives what has arrived so far.

        Empty rows are left out. A file without any data row is a ValueError, unless it `may_be_empty`.
        """
        size, part = rows or self._chunk_rows, None
        waiting: list[Chunk] = []
        for part in filter(len, self._read_ahead() if self._origin.reads_ahead else self._parts):
            waiting.append(part)
            count = sum(map(len, waiting))
            # Unless a size was asked for, a large part goes out as it is, which saves copying it.
            flush = self._origin.is_idle() or len(waiting) >= _CHUNK_PARTS or (not rows and count > size / 3)
            if flush or count >= size:
                joined, end = part.join(waiting), count if flush else count - count % size
                waiting = [joined.take(slice(end, None))] if end < count else []
                yield from (joined.take(slice(start, start + size)) for start in range(0, end, size))
        if part is None and not may_be_empty:
            raise no_rows(self._origin.name)
        if waiting:
            yield waiting[0].join(waiting)

    def read(self) -> Chunk:
        """Return all rows at once."""
        parts, size = [], 0
        for part in self.chunks():
            parts.append(part)
            size += _COPIES_IN_MEMORY * part.nbytes
            require_memory(size, f"Holding all of {self.name}", "`fit --model budget` reads it as a stream.")
        return parts[0].join(parts)

    def _read_ahead(self) -> Iterator[Chunk]:
        """Yield the parts, splitting the next on another thread while the caller works on this one."""
        worker = self._origin.cleanup.enter_context(ThreadPoolExecutor(1))
        part: Any = next(self._parts, None)
        while part is not None:
            coming = worker.submit(next, self._parts, None)
            yield part
            part = coming.result()


class TableSource(Source[Table]):
    """`columns` holds distinct names: column_1, column_2... where the file gives none.

    `declared` holds the kinds that a file states for its columns, and `label` the one that it calls the class.
    `subtotals` are the numbers of the rows that were skipped as such, by the sums of the `valued` columns.
    """

    def __init__(self, origin: Origin, names: list[str], parts: Parts, valued: list[str] | None) -> None:
        self.columns, self.label, self.subtotals = tuple(names), "", list[int]()
        self.has_header, self.has_single_quotes = True, False
        blank = Table(origin.name, {}, np.empty(0), origin.options, origin.separator, origin.notices)
        self.declared, self.declared_levels = blank.declared, blank.declared_levels
        tables = self._tables(blank, parts)
        if origin.skips_subtotals:
            tables = without_subtotals(tables, valued, self.subtotals, origin.is_idle)
        super().__init__(origin, tables, min(_CHUNK_ROWS, CHUNK_CELLS // len(names)))

    def _tables(self, blank: Table, parts: Parts) -> Iterator[Table]:
        first = None
        for numbers, columns in parts:
            table = replace(blank, cells=dict(zip(self.columns, columns, strict=True)), row_numbers=numbers)
            yield replace(table, context=(table, first) if first else (table,))
            first = first or table
