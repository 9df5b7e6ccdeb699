"""A row's values as a person would read them."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from kerceptron._data.columns import Column
from kerceptron._data.words import shortened
from kerceptron.kernels._engine import Matrix

# A number, or the text of a category or a date. None is a missing value.
Cell = float | str | None
# From a column's position to its cell. A sparse row leaves out its zeros.
Record = dict[int, Cell]

_LONGEST = 40


def matrix_records(X: Matrix) -> list[Record]:
    if not sparse.issparse(X):
        return [dict(enumerate(map(plain, row))) for row in X.tolist()]
    rows = map(slice, X.indptr[:-1], X.indptr[1:])
    return [dict(zip(X.indices[row].tolist(), map(plain, X.data[row].tolist()), strict=True)) for row in rows]


def column_records(columns: Iterable[Column]) -> list[Record]:
    return [dict(enumerate(row)) for row in zip(*map(_column_cells, columns), strict=True)]


def _column_cells(column: Column) -> list[Cell]:
    if column.has_levels:
        return [level or None for level in column.strings()]
    return list(map(date_cell if column.kind == "date" else plain, column.values.tolist()))


def plain(value: object) -> Cell:
    """Return any cell as a JSON value."""
    if not isinstance(value, (int, float, np.number)) or isinstance(value, bool):
        return None if value is None else str(value)
    if np.isnan(value):
        return None
    return float(value) if np.isfinite(value) else str(value)


def roundest(value: float, tolerance: float) -> float:
    """Return the number with the fewest digits within `tolerance`: a value from before it was scaled.

    >>> roundest(29.849998, 1e-5), roundest(-3e-9, 1e-5)
    (29.85, 0.0)
    """
    candidates = (0.0, *(float(f"{value:.{digits}e}") for digits in range(17)))
    return next((number for number in candidates if abs(number - value) <= tolerance), value)


def date_cell(seconds: float, tolerance: float = 0.5) -> Cell:
    """Return the roundest moment within `tolerance` of these seconds since 1970.

    >>> date_cell(86_397, 5), date_cell(90_000)
    ('1970-01-02', '1970-01-02 01:00')
    """
    if not np.isfinite(seconds):
        return None
    for step, unit in ((86_400, "D"), (3600, "m"), (60, "m"), (1, "s")):  # noqa: B007
        if abs((rounded := step * round(seconds / step)) - seconds) <= tolerance:
            break
    return str(np.datetime64(rounded, "s").astype(f"M8[{unit}]")).replace("T", " ")


def cell_text(cell: Cell) -> str:
    if not isinstance(cell, str):
        return "(missing)" if cell is None else f"{cell:.{6 if abs(cell) < 1e4 else 12}g}"
    return shortened(cell, _LONGEST)
