"""A column's cells: an array of numbers where the file typed them so, and of text otherwise."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np

# A quarter of the memory that Python's strings take.
TEXT = np.dtypes.StringDType()


def is_numeric(cells: np.ndarray) -> bool:
    return cells.dtype.kind in "iuf"


def write_cell(value: Any) -> str:
    """A typed value as a clean CSV file would hold it."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        return "" if value != value else np.format_float_positional(value, trim="-")
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    return "" if value is None else str(value)


def write_among_text(value: Any) -> str:
    """As `write_cell`, but a typed 1.234 gets a fourth decimal, so that it is never taken for 1234."""
    text = write_cell(value)
    return text + "0" if isinstance(value, float) and text[-4:-3] == "." else text


def as_text(cells: np.ndarray) -> list[str]:
    if not is_numeric(cells):
        return cells.tolist()
    distinct, codes = np.unique(cells, return_inverse=True)
    return np.array([write_cell(value) for value in distinct], dtype=object)[codes].tolist()


def from_values(values: Sequence[Any]) -> np.ndarray:
    """The cells for Python values, with None for a gap."""
    types = set(map(type, values))
    if types <= {str}:
        return np.array(values, dtype=TEXT)
    if types <= {float, type(None)}:
        return np.array(values, dtype=float)
    if types == {int} and (integers := np.array(values)).dtype.kind == "i":
        return integers
    return np.array([write_among_text(value) for value in values], dtype=TEXT)


def join_cells(parts: list[np.ndarray]) -> np.ndarray:
    if len({part.dtype.kind for part in parts}) > 1:
        parts = [
            np.array(list(map(write_among_text, part.tolist())), dtype=TEXT) if is_numeric(part) else part
            for part in parts
        ]
    return np.concatenate(parts)
