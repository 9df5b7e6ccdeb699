"""An open table, read once: whole or in chunks."""

from collections.abc import Iterator
from typing import Self

from kerceptron._reading.table import Table


class Source:
    name: str
    """The file, as messages name it."""
    format: str
    """csv, excel, parquet, libsvm or frame."""
    notices: list[str]
    """Sentences on what was skipped or assumed. Complete once the last row has been read."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None: ...


class TableSource(Source):
    columns: tuple[str, ...]
    """Distinct names; column_1, column_2... where the file gives none."""
    has_header: bool

    def chunks(self, rows: int | None = None) -> Iterator[Table]:
        """Tables of 1 to `rows` rows, in bounded memory. A slow pipe gives what has arrived so far.

        Empty rows are left out. A file without any data row is a ValueError.
        """
        raise NotImplementedError

    def read(self) -> Table:
        """All rows as one table."""
        raise NotImplementedError
