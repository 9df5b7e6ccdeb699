"""One typed column, and a table of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

Kind = Literal["number", "date", "category", "text"]


@dataclass(frozen=True, eq=False)
class Column:
    """A number is a float64 and a date its seconds since 1970, with NaN for a missing value.

    A category or a text is an index into `levels`, an object array of distinct strings, with -1 for a missing
    value. Work on strings is thus done once for each distinct one.
    """

    name: str
    kind: Kind
    values: np.ndarray
    levels: np.ndarray = field(default_factory=lambda: np.empty(0, object))

    @classmethod
    def of_strings(cls, name: str, kind: Kind, strings: Iterable[str | None]) -> "Column":
        """Return a category or text column. None and "" are missing values."""
        seen: dict[str, int] = {}
        codes = np.fromiter((seen.setdefault(cell, len(seen)) if cell else -1 for cell in strings), np.intp)
        return cls(name, kind, codes, np.array(list(seen), object))

    @property
    def has_levels(self) -> bool:
        return self.kind in ("category", "text")

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "Column":
        return Column(self.name, self.kind, self.values[rows], self.levels)

    def compact(self) -> "Column":
        """Return the same cells, with only the levels that occur, in sorted order."""
        used = np.unique(self.values[self.values >= 0])
        used = used[np.argsort(self.levels[used])]
        codes = np.full(len(self.levels) + 1, -1)
        codes[used] = np.arange(len(used))
        return replace(self, values=codes[self.values], levels=self.levels[used])

    def ranks(self) -> np.ndarray:
        """Return integers from 0 that are equal where the cells are, and in their order."""
        return np.unique(self.compact().values if self.has_levels else self.values, return_inverse=True)[1]

    def followed_by(self, other: "Column") -> "Column":
        if not self.has_levels or self.levels is other.levels:
            return replace(self, values=np.concatenate([self.values, other.values]))
        levels, codes = np.unique(np.concatenate([self.levels, other.levels]), return_inverse=True)
        first, second = (np.append(part, -1) for part in np.split(codes, [len(self.levels)]))
        return replace(self, values=np.concatenate([first[self.values], second[other.values]]), levels=levels)


@dataclass(frozen=True, eq=False)
class Columns:
    """Columns of one length. Indexing with a slice, a mask or an array of integers selects rows."""

    columns: tuple[Column, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(column.kind for column in self.columns)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.columns)

    def __len__(self) -> int:
        return len(self.columns[0])

    def __iter__(self) -> Iterator[Column]:
        return iter(self.columns)

    def __getitem__(self, rows: Any) -> "Columns":
        return Columns(tuple(column[rows] for column in self))

    def followed_by(self, other: "Columns") -> "Columns":
        """Return these rows and then the other table's, whose columns are of the same kinds."""
        return Columns(tuple(own.followed_by(theirs) for own, theirs in zip(self, other, strict=True)))

    def mixed(self, sources: np.ndarray) -> "Columns":
        """Return a table whose cell (i, j) is this one's cell (sources[i, j], j)."""
        return Columns(tuple(column[rows] for column, rows in zip(self, sources.T, strict=True)))

    def row_ids(self) -> np.ndarray:
        """Return integers from 0 that are equal where whole rows are, whatever the order of the rows."""
        ids = np.zeros(len(self), np.int64)
        for column in self:
            ids = np.unique(ids * len(self) + column.ranks(), return_inverse=True)[1]
            if ids.max() == len(self) - 1:
                break
        return ids
