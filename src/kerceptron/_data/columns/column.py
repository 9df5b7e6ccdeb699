"""One typed column, and a table of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np

from kerceptron._runtime.saved import choice

Kind = Literal["number", "date", "category", "text"]
SECONDS_A_DAY = 86_400
POSIX_FIRST_YEAR = 1969


@dataclass(frozen=True)
class ColumnType:
    """What a column held in training, and how it was written.

    Attributes
    ----------
    kind : a `Kind`, or "empty" for a column without any value.
    decimal, date_order : these only break a tie, since a later file's own spelling comes first.
    unit : what stood beside every number, such as kg.
    has_strays : whether words among the numbers or dates count as missing, rather than as errors.
    verbatim : whether strings keep their spelling, as an estimator's do.
    has_shorthand : whether cells such as <0.2 or 5K were numbers.
    first_year : where the hundred years of two-digit dates begin; None if the column left that open.
    zone : the time zone on whose clock a date's seconds are counted, or None for UTC.
    """

    kind: Annotated[str, choice("number", "date", "category", "text", "empty")]
    decimal: Annotated[str | None, choice(".", ",")] = None
    date_order: Annotated[str | None, choice("dmy", "mdy", "ymd")] = None
    unit: str | None = None
    has_strays: bool = False
    verbatim: bool = False
    has_shorthand: bool = False
    first_year: int | None = POSIX_FIRST_YEAR
    zone: str | None = None

    @property
    def has_levels(self) -> bool:
        return self.kind in ("category", "text")


@dataclass(frozen=True, eq=False)
class Column:
    """A number is a float64 and a date its seconds since 1970, with NaN for a missing value.

    A category or a text is an index into `levels`, an object array of distinct strings, with -1 for a missing
    value. Work on strings is thus done once for each distinct one. `written` is the type by which the
    cells were read.
    """

    name: str
    kind: Kind
    values: np.ndarray
    levels: np.ndarray = field(default_factory=lambda: np.empty(0, object))
    written: ColumnType | None = None

    @classmethod
    def of_spellings(cls, name: str, spellings: Sequence[str], codes: np.ndarray) -> "Column":
        """Return a category whose row i holds `spellings[codes[i]]`, with sorted levels. "" and -1 are missing."""
        levels = sorted(set(spellings) - {""})
        position = {level: code for code, level in enumerate(levels)}
        recoded = np.array([*(position.get(text, -1) for text in spellings), -1], np.intp)
        return cls(name, "category", recoded[codes], np.array(levels, object))

    @property
    def type(self) -> ColumnType:
        return self.written or ColumnType(self.kind)

    @property
    def has_levels(self) -> bool:
        return self.kind in ("category", "text")

    @property
    def is_missing(self) -> np.ndarray:
        return self.values < 0 if self.has_levels else np.isnan(self.values)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "Column":
        return Column(self.name, self.kind, self.values[rows], self.levels, self.written)

    def counts(self) -> np.ndarray:
        """Return how many rows hold each level."""
        return np.bincount(self.values + 1, minlength=len(self.levels) + 1)[1:]

    def strings(self) -> np.ndarray:
        """Return an object array of each row's level, with "" for a missing value."""
        return np.array([*self.levels, ""], object)[self.values]

    def respelled(self, spellings: Sequence[str]) -> "Column":
        """Return the column with each level renamed. Levels that get one name are merged."""
        merged = Column.of_spellings(self.name, spellings, self.values)
        return replace(self, values=merged.values, levels=merged.levels)

    def compact(self) -> "Column":
        """Return the same cells, with only the levels that occur, in sorted order."""
        used = np.unique(self.values[self.values >= 0])
        used = used[np.argsort(self.levels[used])]
        codes = np.full(len(self.levels) + 1, -1)
        codes[used] = np.arange(len(used))
        return replace(self, values=codes[self.values], levels=self.levels[used])

    def ranks(self) -> np.ndarray:
        """Return integers from 0 that are equal where the cells are, and in their order."""
        values = self.compact().values if self.has_levels else self.values
        return np.unique(values).searchsorted(values)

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

    @property
    def width(self) -> int:
        """The number of features if each level had one of its own."""
        return sum(len(column.levels) if column.has_levels else 1 for column in self)

    @cached_property
    def named(self) -> dict[str, Column]:
        return {column.name: column for column in self}

    def __len__(self) -> int:
        return len(self.columns[0])

    def __iter__(self) -> Iterator[Column]:
        return iter(self.columns)

    def take(self, rows: Any) -> "Columns":
        return Columns(tuple(column[rows] for column in self))

    __getitem__ = take

    def with_values(self, name: str, values: np.ndarray) -> "Columns":
        """Return the table with other values, or codes of levels, in one column."""
        return Columns(tuple(replace(old, values=values) if old.name == name else old for old in self))

    def values_of(self, name: str) -> np.ndarray:
        return self.named[name].values

    def followed_by(self, other: "Columns") -> "Columns":
        """Return these rows and then the other table's, whose columns are of the same kinds."""
        return Columns(tuple(upper.followed_by(lower) for upper, lower in zip(self, other, strict=True)))

    def row_ids(self) -> np.ndarray:
        """Return integers from 0 that are equal where whole rows are, whatever the order of the rows."""
        return number_distinct_rows([(each.compact() if each.has_levels else each).values for each in self])


def number_distinct_rows(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Return a number from 0 for each row, which two rows share only if they are equal in every column."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for values in columns:
        distinct, codes = np.unique(values, return_inverse=True)
        numbers = numbers * len(distinct) + codes
        if numbers.max() >= 2**62 // len(numbers):  # The next column might overflow.
            numbers = np.unique(numbers, return_inverse=True)[1]
            if numbers.max() == len(numbers) - 1:
                break
    return np.unique(numbers, return_inverse=True)[1]
