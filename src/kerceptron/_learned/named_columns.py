"""The arguments that name columns of X."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kerceptron._data.columns import Columns


def column_position(argument: str, X: Columns, column: Any) -> int:
    """Return the position of the column that an argument gives by its name or its position."""
    if isinstance(column, str) and column in X.names:
        return X.names.index(column)
    if isinstance(column, int | np.integer) and not isinstance(column, bool) and 0 <= column < X.shape[1]:
        return int(column)
    raise ValueError(f"{argument} names the column {column!r}, which X does not have.")


def monotone_directions(constraints: Any, X: Columns) -> dict[int, int]:
    """Return 1 or -1 for the position of each column that `monotonic_cst` constrains."""
    if constraints is None:
        return {}
    if not isinstance(constraints, Mapping):
        if np.shape(constraints) != (X.shape[1],):
            raise ValueError(
                f"monotonic_cst must be a dict from column to 1 or -1, or have one value for each of the "
                f"{X.shape[1]} columns, not {constraints!r}."
            )
        constraints = dict(enumerate(constraints))
    directions = {}
    for key, direction in constraints.items():
        column = X.columns[position := column_position("monotonic_cst", X, key)]
        if isinstance(direction, str) or direction not in (-1, 0, 1):
            raise ValueError(
                f"monotonic_cst must give 1, -1 or 0 for column {column.name!r}, not {direction!r}."
            )
        if direction and column.kind != "number":
            raise ValueError(
                f"Column {column.name!r} is a {column.kind}, and only a column of numbers can be increasing or "
                "decreasing."
            )
        if direction:
            directions[position] = int(direction)
    return directions
