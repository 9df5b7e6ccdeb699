"""Telling a column that names the rows from one that measures them.

A model that learns from an id scores well wherever the file was sorted by label, and fails on new rows.
"""

import re

import numpy as np

from kerceptron._data.columns import Column
from kerceptron._data.columns.kinds import seldom_repeat
from kerceptron._data.columns.lookalikes import names_a_quantity

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|idx|index|key|uid|row[\W_]?(number|num|no|names?))([\W_]|$))|[a-z](Id|ID)$"
)
# These may also name a measurement, as in "atomic number".
_NUMBER_NAME = re.compile(r"(?i:(^|[\W_])(number|num|no|nr|nº|n°|code|serial)\.?$)|[a-z](Number|No)$|^#$")
# What pandas and R call an index that was saved once and read back.
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|level_0|\.\.\.1|row\.?names")
# Measurements show no repeat where this many are expected in 1 table of 400.
_EXPECTED_REPEATS = 6
# Fewer values, or values with more rows each, are a closed list such as the states of a country.
_MANY_NAMES, _MOST_ROWS_OF_NAME = 20, 200


def unnamed_index(columns: tuple[str, ...]) -> str | None:
    """Return the first column, if the header names the second but not it: pandas and R save an index so."""
    return columns[0] if columns[:1] == ("column_1",) and columns[1:2] != ("column_2",) else None


def _is_numeric_id(name: str, values: np.ndarray, unnamed: bool) -> bool:
    """Whether these are whole numbers that are named as an id, or that are handed out one to a row."""
    values = values[~np.isnan(values)]
    if len(values) < 5 or (values != np.round(values)).any():
        return False
    distinct = np.unique(values)
    if unnamed or _INDEX_NAME.fullmatch(name):
        return len(distinct) >= 5  # Tables that were stacked each count from 0.
    if names_a_quantity(name):  # A table is often sorted by one, as by a year or a dose.
        return False
    if _ID_NAME.search(name):
        return len(distinct) > len(values) / 2
    if len(values) < 10 or len(distinct) < 0.95 * len(values):  # A few rows may have been entered twice.
        return False
    if _NUMBER_NAME.search(name) or _is_sorted(values):
        return True
    return len(distinct) == len(values) and _is_counter(distinct)


def _is_sorted(values: np.ndarray) -> bool:
    """Whether the values rise or fall, but for a few new starts, such as at each class."""
    return bool(abs((values[1:] > values[:-1]).mean() - 0.5) > 0.4)


def _is_counter(distinct: np.ndarray) -> bool:
    """Whether sorted values fill so much of their range that measurements would have repeated."""
    if max(-distinct[0], distinct[-1]) > 2**53:
        return False
    steps = np.diff(distinct).astype(np.int64)
    places, count = steps.sum() // np.gcd.reduce(steps) + 1, len(distinct)
    return bool(count == places or count * (count - 1) / (2 * places) > _EXPECTED_REPEATS)


def is_repeated_id(column: Column) -> bool:
    """Whether the column may name customers or sites, of which later rows could bring new ones."""
    if column.kind != "category":
        is_named = _ID_NAME.search(column.name) or _NUMBER_NAME.search(column.name)
        is_whole = column.kind == "number" and not (np.nan_to_num(column.values) % 1).any()
        if not (is_named and is_whole) or names_a_quantity(column.name):
            return False
    return len(column) > len(np.unique(column.values)) >= max(_MANY_NAMES, len(column) / _MOST_ROWS_OF_NAME)


def is_id(column: Column, unnamed: bool) -> bool:
    if column.has_levels:
        return seldom_repeat(len(column.levels), int(column.counts().sum()))
    is_bare = column.kind == "number" and not column.type.unit
    return is_bare and _is_numeric_id(column.name, column.values, unnamed)
