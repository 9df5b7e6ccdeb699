"""A forecast's term: a table with a value for each series at each step of time."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from kerceptron._runtime.saved import Array, Indices, Sizes, Store, require


@dataclass(frozen=True, eq=False)
class SeriesIndex:
    """Finds a row's series and its step among the encoded features.

    Attributes
    ----------
    time, keys : the positions of the time's feature, and of those that name the series.
    key_values : each key's values in training, rising.
    codes : each series' code, rising. Its digits are the places of its keys' values.
    starts : where each step starts. They go on beyond the table, whose last `period` steps repeat there.
    """

    time: int
    keys: Annotated[np.ndarray, Indices("keys")]
    key_values: tuple[Annotated[np.ndarray, Array("")], ...]
    codes: Annotated[np.ndarray, Array("")]
    starts: Annotated[np.ndarray, Array("")]
    width: int
    period: int

    def series(self, features: np.ndarray) -> np.ndarray:
        """Return each row's series. An unknown one comes after them all."""
        codes = codes_of(features[self.keys], self.key_values)
        places = last_at_most(self.codes, codes)
        return np.where(self.codes[places] == codes, places, len(self.codes))

    def steps(self, features: np.ndarray) -> np.ndarray:
        return last_at_most(self.starts, features[self.time])

    @property
    def digits(self) -> tuple[np.ndarray, ...]:
        """For each key, the place of each series' value."""
        shape = tuple(map(len, self.key_values))
        return np.unravel_index(self.codes.astype(int), shape) if shape else ()

    @property
    def slots(self) -> np.ndarray:
        """The table's place for each step."""
        steps, last_season = np.arange(len(self.starts)), self.width - self.period
        return np.where(steps < self.width, steps, last_season + (steps - self.width) % self.period)

    def check_loaded(self, sizes: Sizes) -> None:
        require(len(self.key_values) == len(self.keys), "has values for other keys")
        require(0 < self.period <= self.width <= len(self.starts), "has a season longer than its steps")
        for values in (self.codes, self.starts, *self.key_values):
            require(len(values) and (np.diff(values) > 0).all(), "has values out of order")


def last_at_most(rising: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the place of the last that is at most each value, or 0 where none is."""
    return rising[1:].searchsorted(values, "right")


def codes_of(keys: np.ndarray, key_values: tuple[np.ndarray, ...]) -> np.ndarray:
    """Return each row's code, or NaN if one of its keys has an unknown value."""
    codes = np.zeros(keys.shape[1])
    for given, known in zip(keys, key_values, strict=True):
        places = last_at_most(known, given)
        codes = codes * len(known) + np.where(known[places] == given, places, np.nan)
    return codes


class _RowCounts(Array):
    """A series' path follows its labels closely, so a file is said to hold all the rows behind it."""

    def read(self, stored: Any, store: Store, at: str) -> np.ndarray:
        counts = super().read(stored, store, at)
        store.training_rows = max(store.training_rows, int(counts.clip(0, 2**53).sum()))
        return counts


@dataclass(frozen=True, eq=False)
class SeriesTerm:
    """Each series' expected score at each step, given the steps before. The last series is for an unknown one.

    Attributes
    ----------
    key_effects : what each key adds to a series' scores on the whole. The rest of them is the time's effect.
    deviations : the standard deviations of the scores.
    spreads : the factor by which a series and a step make the error of a new row larger.
    last_season : the target's means at the last steps, with which a report compares a forecast. An additive
        model keeps no labels, so there it has no steps.
    series_rows, step_rows : the training rows of each series, and of each step up to the last that had any.
    """

    saved_as = "series"
    index: SeriesIndex
    scores: Annotated[np.ndarray, Array("series", "steps", "outputs")]
    key_effects: Annotated[np.ndarray, Array("series", "keys", "outputs")]
    deviations: Annotated[np.ndarray, Array("series", "steps", dtypes="float32")]
    spreads: Annotated[np.ndarray, Array("series", "steps", dtypes="float32")]
    last_season: Annotated[np.ndarray, Array("series", "")]
    series_rows: Annotated[np.ndarray, _RowCounts("series")]
    step_rows: Annotated[np.ndarray, Array("")]

    def look_up(self, table: np.ndarray, features: np.ndarray) -> np.ndarray:
        return np.asarray(table[self.index.series(features), self.index.slots[self.index.steps(features)]])

    def horizons(self, features: np.ndarray) -> np.ndarray:
        """Return by how many steps each row follows the last of training."""
        return self.index.steps(features) + 1 - len(self.step_rows)

    def doubt(self, table: np.ndarray, features: np.ndarray) -> np.ndarray:
        """Look up `deviations` or `spreads`. Beyond the table, they grow with the horizon."""
        growth = self.horizons(features) / (self.index.width - len(self.step_rows))
        return np.asarray(self.look_up(table, features) * np.maximum(growth, 1))

    def check_loaded(self, sizes: Sizes) -> None:
        index = self.index
        require(self.scores.shape[:2] == (len(index.codes) + 1, index.width), "has other series or steps")
        require(self.key_effects.shape[1] == len(index.keys), "has effects of other keys")
        require(self.last_season.shape[1] <= len(self.step_rows), "has a season longer than its history")
        require(0 < len(self.step_rows) < index.width, "has no steps beyond its history")
