"""An open file, read once: whole or in chunks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, Self, TypeVar

from kerceptron._errors import require_memory
from kerceptron._reading.table import Table

_CHUNK_CELLS = 400_000
_CHUNK_ROWS = 50_000
PART_CELLS = 40_000
# A part comes from one block of the file, so this bounds a chunk however long its rows are.
_CHUNK_PARTS = 64
# Joining the parts holds them twice, and their numbers come on top.
_COPIES_IN_MEMORY = 3


class _Part(Protocol):
    def __len__(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    def take(self, rows: slice) -> Self: ...
    @staticmethod
    def join(parts: Sequence[Any]) -> Any: ...


Part = TypeVar("Part", bound=_Part)


@dataclass
class Origin:
    """What every form of file has in common while it is read."""

    name: str
    notices: list[str]
    cleanup: ExitStack
    is_idle: Callable[[], bool] = lambda: False


class Source(Generic[Part]):
    name: str
    """The file, as messages name it."""
    format: str
    """csv, excel, parquet, libsvm or frame."""
    notices: list[str]
    """Sentences on what was skipped or assumed. Complete once the last row has been read."""

    def __init__(self, origin: Origin, format: str, parts: Iterator[Part]) -> None:
        self.name, self.notices, self.format = origin.name, origin.notices, format
        self._origin, self._parts = origin, parts
        self._chunk_rows = _CHUNK_ROWS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._origin.cleanup.close()

    def chunks(self, rows: int | None = None) -> Iterator[Part]:
        """Chunks of 1 to `rows` rows, in bounded memory. A slow pipe gives what has arrived so far.

        Empty rows are left out. A file without any data row is a ValueError.
        """
        rows = rows or self._chunk_rows
        waiting: list[Part] = []
        for part in self._filled_parts():
            waiting.append(part)
            flush = self._origin.is_idle() or len(waiting) >= _CHUNK_PARTS
            if flush or sum(map(len, waiting)) >= rows:
                joined = part.join(waiting) if len(waiting) > 1 else part
                end = len(joined) if flush else len(joined) - len(joined) % rows
                waiting = [joined.take(slice(end, None))] if end < len(joined) else []
                for start in range(0, end, rows):
                    yield joined.take(slice(start, start + rows))
        if waiting:
            yield waiting[0].join(waiting)

    def read(self) -> Part:
        """All rows at once."""
        parts, size = [], 0
        for part in self.chunks():
            parts.append(part)
            size += _COPIES_IN_MEMORY * part.nbytes
            require_memory(size, f"Holding all of {self.name}", "`fit --model budget` reads it as a stream.")
        return parts[0].join(parts)

    def _filled_parts(self) -> Iterator[Part]:
        empty = True
        for part in filter(len, self._parts):
            empty = False
            yield part
        if empty:
            raise no_rows(self.name)


class TableSource(Source[Table]):
    columns: tuple[str, ...]
    """Distinct names; column_1, column_2... where the file gives none."""
    has_header: bool

    def __init__(
        self, origin: Origin, format: str, parts: Iterator[Table], columns: Sequence[str], has_header: bool
    ) -> None:
        super().__init__(origin, format, _with_context(parts))
        self.columns, self.has_header = tuple(columns), has_header
        self._chunk_rows = min(_CHUNK_ROWS, _CHUNK_CELLS // len(columns))


def _with_context(parts: Iterator[Table]) -> Iterator[Table]:
    first = None
    for part in filter(len, parts):
        yield replace(part, context=(part,) if first is None else (part, first))
        first = first or part


def no_rows(name: str) -> ValueError:
    return ValueError(f"{name} has no rows of data.")
