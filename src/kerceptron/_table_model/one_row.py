"""A service's single row, taken without opening it as a table."""

from typing import Any

import numpy as np

from kerceptron._data.columns import Column, Columns, Profile

_FIRST_LEVEL = np.zeros(1, np.intp)
_NUMBERS = (float, int, np.float64, np.int64)


class RowReader:
    """Reads a dict whose values leave nothing to work out or to warn of: known levels, and numbers in range."""

    def __init__(self, profiles: tuple[Profile, ...]) -> None:
        self._profiles = [(profile, frozenset(profile.levels) - {""}) for profile in profiles]

    def __call__(self, row: dict[Any, Any]) -> Columns | None:
        """Return the row's cells, or None if it must be read as a table is."""
        columns = []
        for profile, levels in self._profiles:
            value = row.get(profile.name)
            if type(value) is str and value in levels:
                columns.append(Column(profile.name, "category", _FIRST_LEVEL, np.array([value], object)))
            elif type(value) in _NUMBERS and _is_in_range(value, profile):
                columns.append(Column(profile.name, "number", np.array([value], float)))
            else:
                return None
        return Columns(tuple(columns))


def _is_in_range(value: Any, profile: Profile) -> bool:
    low, high = profile.low, profile.high
    return profile.type.kind == "number" and low is not None and high is not None and low <= value <= high
