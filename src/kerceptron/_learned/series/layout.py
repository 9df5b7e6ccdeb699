"""Where a table's rows lie: in which series, and at which step of time."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._data.columns import Column, Columns, number_distinct_rows
from kerceptron._data.words import counted, listing
from kerceptron._learned.named_columns import column_position
from kerceptron._learned.series.clock import Clock, stray_times

# Columns name the series if they leave at most this share of the rows with another's series and time.
REPEATED_SHARE = 0.02
# So many of the columns that are steadiest through time are tried.
MOST_KEYS = 12
# Columns name no series if they leave more than this share of the rows alone in theirs.
MOST_LONE_ROWS = 0.75


@dataclass(frozen=True, eq=False)
class Layout:
    """The `clock`, and each row's series and step."""

    clock: Clock
    series: np.ndarray
    steps: np.ndarray

    @classmethod
    def of(cls, time: Column, keys: Sequence[np.ndarray]) -> "Layout":
        series = number_distinct_rows([np.zeros(len(time)), *keys])
        clock = Clock.of(time, series)
        return cls(clock, series, clock.steps_of(time.values))

    @property
    def is_pooled(self) -> bool:
        """Whether several rows share a series and a step, as bookings do."""
        return 2 * len(np.unique(self.series * self.clock.width + self.steps)) <= len(self.steps)

    @property
    def is_settled(self) -> np.ndarray:
        """Whether each row is past the first third of its series, over which the level and the seasons are learned."""
        firsts = np.full(self.series.max() + 1, self.clock.history)
        np.minimum.at(firsts, self.series, self.steps)
        ages = self.steps - firsts[self.series]
        return np.asarray(ages >= self.series_means(ages)[self.series] * 2 / 3)

    def means(self, values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each series' mean and total weight at each step of the history and the forecast."""
        shape = self.series.max() + 1, self.clock.width
        cells = self.series * shape[1] + self.steps
        sums, totals = (np.bincount(cells, each, np.prod(shape)) for each in (weights * values, weights))
        return (sums / np.where(totals > 0, totals, 1)).reshape(shape), totals.reshape(shape)

    def series_means(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        weighted = values if weights is None else weights * values
        return np.bincount(self.series, weighted) / np.bincount(self.series, weights)


def key_positions(series: Any, X: Columns, time: int) -> list[int]:
    """Return the positions of the columns that the argument `series` names, or for None those that are found."""
    series = find_keys(X, X.columns[time]) if series is None else series
    named = series if np.iterable(series) and not isinstance(series, str) else [series]
    keys = sorted({column_position("series", X, name) for name in named})
    for column in (X.columns[key] for key in keys):
        if column is X.columns[time]:
            raise ValueError(f"Column {column.name!r} cannot both be the time and name the series.")
        if not column.has_levels and column.is_missing.any():
            raise ValueError(
                f"Column {column.name!r} names the series, but has gaps. Fill those in or drop them, or name "
                "other columns as the series."
            )
    numbers = number_distinct_rows([np.zeros(len(X)), *(X.columns[key].values for key in keys)])
    if (share := np.mean(np.bincount(numbers)[numbers] == 1)) > MOST_LONE_ROWS:
        raise ValueError(
            f"A series must go on through time, but {listing(X.columns[key].name for key in keys)} would leave "
            f"{share:.0%} of the rows in a series of their own. Name only columns such as a shop or a product."
        )
    return keys


def find_keys(X: Columns, time: Column) -> list[int]:
    """Return the fewest columns that, with the time, identify a row, and whose values go on through time.

    Categories are tried first, and then with numbers, which may be codes. If none will do, there is one series.
    """
    moments = time.ranks()
    enough = (1 - REPEATED_SHARE) * len(X)
    if moments.max() + 1 >= enough:
        return []

    def cells(keys: Sequence[int]) -> int:
        return int(number_distinct_rows([moments, *(X.columns[key].values for key in keys)]).max()) + 1

    def steadiness(keys: Sequence[int]) -> float:
        """Return the share of the rows whose values occur again at the next time."""
        places = number_distinct_rows([X.columns[key].values for key in keys]) * (moments.max() + 2) + moments
        return float(np.isin(places + 1, places).mean())

    usable = [place for place, column in enumerate(X) if column.name != time.name]
    steady = sorted(usable, key=lambda place: steadiness([place]))
    categories = [place for place in steady if X.columns[place].has_levels]
    for keys in (categories[-MOST_KEYS:], steady[-MOST_KEYS:]):
        if (filled := cells(keys)) >= enough:
            for key in list(keys):
                if cells(others := [other for other in keys if other != key]) == filled:
                    keys = others
            if steadiness(keys) > 0.25:
                return sorted(keys)
    return []


def with_keys_as_categories(batch: Batch, keys: Sequence[int]) -> Batch:
    """Return the batch with any free text that names the series as a category."""
    columns = (
        replace(column, kind="category") if place in keys and column.has_levels else column
        for place, column in enumerate(batch.X)
    )
    return replace(batch, X=Columns(tuple(columns)))


def without_stray_times(batch: Batch, time: int) -> Batch:
    """Return the batch without the few rows whose times must be mistyped, and warn if there were any."""
    column = batch.X.columns[time]
    if not (is_stray := stray_times(column.values)).any():
        return batch
    warnings.warn(
        f"The forecast leaves out {counted(int(is_stray.sum()), 'row')} whose {column.name!r} lies far from all the "
        f"others, at position {', '.join(map(str, batch.numbers[is_stray][:5]))}. Correct that if it is a mistake.",
        stacklevel=2,
    )
    return batch.take(np.flatnonzero(~is_stray))
