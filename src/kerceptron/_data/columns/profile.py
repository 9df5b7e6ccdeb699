"""What a model remembers of a training column: how to read it again, and what its values were like."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from kerceptron._data.columns.column import Column, ColumnType
from kerceptron._runtime.saved import Sizes, require, whole

_QUANTILES = np.linspace(0.05, 0.95, 10)
_COMMON_LEVELS = 10


@dataclass(frozen=True)
class Distribution:
    """Counts of a column's training rows, with which a later batch can be compared.

    Attributes
    ----------
    rows, missing : how many rows there were, and how many had no value.
    rare_levels : the levels of one or two rows. As many new rows again bring about so many unknown levels.
    cut_points, common_levels : those of a column of numbers, or of a category. Dates move on, so they have none.
    counts : the rows at or below each cut point, or with each common level.
    """

    rows: Annotated[int, whole(1)]
    missing: int
    rare_levels: int = 0
    cut_points: tuple[float, ...] = ()
    common_levels: tuple[str, ...] = ()
    counts: tuple[int, ...] = ()

    @classmethod
    def learn(cls, column: Column) -> "Distribution":
        found = cls(len(column), int(column.is_missing.sum()))
        if column.kind == "category":
            counts = column.counts()
            commonest = np.argsort(-counts, kind="stable")[: min(_COMMON_LEVELS, np.sum(counts > 1))]
            rare = int(np.isin(counts, (1, 2)).sum())
            found = replace(found, rare_levels=rare, common_levels=tuple(column.levels[commonest]))
        elif column.kind == "number":
            found = replace(found, cut_points=_cut_points(column.values[np.isfinite(column.values)]))
        return replace(found, counts=tuple(found.count(column)))

    def count(self, column: Column) -> list[int]:
        """Return what `counts` would be for these rows."""
        by_level = (
            dict(zip(column.levels, column.counts().tolist(), strict=True)) if column.has_levels else {}
        )
        below = np.less_equal(column.values, np.array(self.cut_points)[:, None]).sum(axis=1)
        return below.tolist() + [by_level.get(level, 0) for level in self.common_levels]

    def check_loaded(self, sizes: Sizes) -> None:
        marks, filled = len(self.cut_points) + len(self.common_levels), self.rows - self.missing
        require(len(self.counts) == marks, "must have a count for each cut point or level")
        require(max([self.rare_levels, *self.counts]) <= filled, "counts more rows than it has")
        require(filled > 0 or not marks, "has cut points or levels, but no values")


def _cut_points(values: np.ndarray) -> tuple[float, ...]:
    """Return points near the quantiles. Each lies between two values, so that rounding moves no row across it."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 2:
        return ()
    places = np.searchsorted(np.cumsum(counts), _QUANTILES * len(values))
    below = np.unique(places.clip(max=len(distinct) - 2))
    return tuple((distinct[below] / 2 + distinct[below + 1] / 2).tolist())


@dataclass(frozen=True)
class Profile:
    """One training column. Older models lack the range and the distribution.

    Attributes
    ----------
    levels : a category's levels. "" among them stands for a missing value.
    low, high : the least and the greatest number, or date in seconds since 1970.
    """

    name: str
    type: ColumnType
    levels: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    distribution: Distribution | None = None

    @classmethod
    def learn(cls, column: Column) -> "Profile":
        levels: tuple[str, ...] = ()
        low = high = None
        if column.kind == "category":
            levels = ("", *column.levels[column.counts() > 0])
        elif not column.has_levels and len(finite := column.values[np.isfinite(column.values)]):
            low, high = float(finite.min()), float(finite.max())
        return cls(column.name, column.type, levels, low, high, Distribution.learn(column))

    def without_values(self) -> "Profile":
        """Return the profile of a category that a model ignores, and so has no reason to keep."""
        return Profile(self.name, self.type, ("",))

    @property
    def kind(self) -> str:
        """The kind of the column as a model takes it. An empty one is numbers that are all missing."""
        return "number" if self.type.kind == "empty" else self.type.kind

    def check_loaded(self, sizes: Sizes) -> None:
        require((self.low is None) == (self.high is None), "has only one end of its range")
        require(len(self.levels) == len(set(self.levels)), "must have distinct levels")
        require(bool(self.levels) == (self.kind == "category"), "must have levels only as a category")
