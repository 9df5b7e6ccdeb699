"""Noticing that new rows are unlike those of training: unknown levels, wild values, later dates and changed columns."""

from collections.abc import Sequence
from operator import add

import numpy as np
from scipy.special import bdtrc, xlogy

from kerceptron._data.columns.column import SECONDS_A_DAY, Column, Columns
from kerceptron._data.columns.profile import Profile
from kerceptron._data.words import counted, listing

# Of batches that are drawn like the training rows, at most this share is said to have changed.
_FALSE_ALARMS = 0.01
# A change is plain if it moves this share of the rows.
_PLAIN = 0.3
# A column matters if its relevance is this share of the mean column's.
_MATTERS = 0.2


class Tally:
    """The counts of one column over the new rows so far."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.rows = self.missing = self.unknown = self.far = self.later = 0
        self.example = ""
        self._counts = [0] * len(profile.distribution.counts) if profile.distribution else []

    def add(self, column: Column) -> None:
        """Count more rows, whose known levels are in the spelling of training."""
        self.missing += int(np.count_nonzero(column.is_missing))
        if self.profile.distribution:
            self._counts = list(map(add, self._counts, self.profile.distribution.count(column)))
        self.add_oddities(column)

    def add_oddities(self, column: Column) -> None:
        """Count only the values that are far out of range, later than any in training, or unknown."""
        self.rows += len(column)
        low, high = self.profile.low, self.profile.high
        if low is not None and high is not None:
            width = (high - low) or (SECONDS_A_DAY if column.kind == "date" else 1)
            self.far += int(np.count_nonzero((column.values < low - width) | (column.values > high + width)))
            self.later += int(np.count_nonzero(column.values > high)) if column.kind == "date" else 0
        elif column.kind == "category" and (new := set(column.levels).difference(self.profile.levels)):
            is_new = np.array([*(level in new for level in column.levels), False])[column.values]
            self.unknown += int(np.count_nonzero(is_new))
            if not self.example and is_new.any():
                self.example = column.levels[column.values[is_new.argmax()]]

    @property
    def is_as_in_training(self) -> bool:
        """Whether the counts are exactly those of training, where a model has kept any."""
        then = self.profile.distribution
        if then is None or then.rows != self.rows:
            return True
        return (then.missing, *then.counts) == (self.missing, *self._counts)

    def take_later_dates(self, option: str) -> list[str]:
        """Return a notice if chance cannot explain the later dates, which then count as wild values no longer.

        It is for a model that does not forecast, and `option` is the way to make it.
        """
        name, then = self.profile.name, self.profile.distribution
        if (
            not (self.later and then)
            or bdtrc(self.later - 1, self.rows, min(1, 5 / then.rows)) >= _FALSE_ALARMS
        ):
            return []
        self.far = 0
        return [
            f"Column {name!r} has dates later than any in training, and the model holds its trend level there. "
            f"To forecast, fit with {option}{name!r}."
        ]

    def notices(self, tested: int, of_unknown: bool = True) -> list[str]:
        """Return the notices of wild values, of unknown levels and, unless no column is `tested`, of a change."""
        found = [self._far_notice()] if self.far else []
        if self.unknown and of_unknown:
            found.append(
                f"Column {self.profile.name!r} has {counted(self.unknown, 'row')} with a value that the model does "
                f"not know, such as {listing([self.example])}. Such a value counts as none of the categories."
            )
        return found + (self._change_notice(tested) if tested else [])

    def _far_notice(self) -> str:
        ends = np.array([self.profile.low, self.profile.high], float)
        if self.profile.kind == "date":
            low, high = (ends // SECONDS_A_DAY).astype(np.int64).astype("datetime64[D]")
        else:
            low, high = (f"{end:.6g}" for end in ends)
        return (
            f"Column {self.profile.name!r} has {counted(self.far, 'row')} far outside its training range, "
            f"{low} to {high}. Trust those predictions less, or fit again with such rows or without the column."
        )

    def expects_unknown(self, rows: int, columns: int) -> bool:
        """Return whether training had so many rare levels that these unknown levels are no surprise."""
        then = self.profile.distribution
        if then is None or rows * then.rare_levels / then.rows < _FALSE_ALARMS:
            return False
        now, before = (self.unknown, rows), (then.rare_levels, then.rows)
        return _gap(now, before) <= 0 or not _is_significant(now, before, columns)

    def _change_notice(self, columns: int) -> list[str]:
        """Return a notice of a plain change that chance cannot explain, in one of so many `columns`; or none."""
        if (then := self.profile.distribution) is None or self.rows < 2:
            return []
        rises = {
            "is missing": ((self.missing, self.rows), (then.missing, then.rows)),
            "is unknown to the model": ((self.unknown, self.rows), (then.rare_levels, then.rows)),
        }
        events = {words: pair for words, pair in rises.items() if _gap(*pair) >= _PLAIN}
        filled = self.rows - self.missing - self.unknown
        marks = [f"is at most {point:.6g}" for point in then.cut_points]
        marks += [f"is {listing([level])}" for level in then.common_levels]
        shifts = {
            words: ((now, filled), (before, then.rows - then.missing))
            for words, now, before in zip(marks, self._counts, then.counts, strict=True)
        }
        if shifts and filled:
            widest = max(shifts, key=lambda words: abs(_gap(*shifts[words])))
            if abs(_gap(*shifts[widest])) >= _PLAIN:
                events[widest] = shifts[widest]
        for words, (now, before) in events.items():
            if _is_significant(now, before, columns * (len(rises) + 2 * len(shifts))):
                return [
                    f"Column {self.profile.name!r} has changed since training: it {words} in "
                    f"{now[0] / now[1]:.0%} of these rows, against {before[0] / before[1]:.0%} then. "
                    "Check how it is filled and in which units, or fit again."
                ]
        return []


def surprises(
    columns: Columns, profiles: Sequence[Profile], relevance: Sequence[float], forecasts: bool
) -> list[str]:
    """Return the notices on one batch, but only for columns that matter, and not of what training foretold.

    An estimator is called in loops, such as cross-validation's, where a new level of an id is no news.
    """
    notices, important = [], important_columns(relevance)
    for j in important:
        tally = Tally(profiles[j])
        if len(columns) > 1:
            tally.add(columns.columns[j])
        else:  # A service's single row is no batch, and should not wait for the counts of one.
            tally.add_oddities(columns.columns[j])
        notices += [] if forecasts else tally.take_later_dates("time=")
        is_news = tally.unknown > 0 and not tally.expects_unknown(len(columns), len(important))
        notices += tally.notices(len(important), of_unknown=is_news)
    return notices


def important_columns(relevance: Sequence[float]) -> list[int]:
    """Return the positions of the columns that matter, given each one's share in the model."""
    return [j for j, share in enumerate(relevance) if share >= _MATTERS / len(relevance)]


Share = tuple[int, int]
"""A count, and the number of rows that it is out of."""


def _gap(now: Share, before: Share) -> float:
    return now[0] / now[1] - before[0] / before[1]


def _is_significant(now: Share, before: Share, tests: int) -> bool:
    """Return whether two shares differ beyond chance, by their likelihood ratio and Bonferroni's correction."""

    def likelihood(count: int, rows: int) -> float:
        return float(xlogy(count, count / rows) + xlogy(rows - count, 1 - count / rows))

    pooled = likelihood(now[0] + before[0], now[1] + before[1])
    return bool(likelihood(*now) + likelihood(*before) - pooled > np.log(tests / _FALSE_ALARMS))
