"""From a pandas or Polars frame, or an array, to typed columns. Neither library is imported."""

import datetime
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_array

from kerceptron._columns.column import Column, Columns, Kind

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# With no more distinct values than this, even long phrases are categories.
_FEW_LEVELS = 30
_STRAY_WORDS = 3


def as_columns(X: Any, kinds: Sequence[Kind] | None = None) -> Columns:
    """Return X as typed columns. `kinds` are a fitted model's; without them, each is judged from its cells."""
    if isinstance(X, Columns):
        return X
    if hasattr(X, "iloc") and X.ndim == 2:
        cells = [_from_pandas(series) for _, series in X.items()]
    elif hasattr(X, "get_columns"):
        cells = [_from_polars(series) for series in X.get_columns()]
    else:
        X = as_table(X)
        cells = [(column, False) for column in X.T]
    if 0 in X.shape:
        raise ValueError(f"X needs at least one row and one column; its shape is {X.shape}.")
    if kinds is not None and len(kinds) != len(cells):
        raise ValueError(f"X has {len(cells)} features, but the model is expecting {len(kinds)} features.")
    names = map(str, X.columns) if hasattr(X, "columns") else (f"x{j}" for j in range(len(cells)))
    return Columns(
        tuple(
            _column(name, values, kinds[j] if kinds else "category" if is_category else None)
            for j, (name, (values, is_category)) in enumerate(zip(names, cells, strict=True))
        )
    )


def as_table(X: Any) -> np.ndarray:
    """Return anything but a data frame as a dense array with two axes, whose cells keep their types."""
    if isinstance(X, (list, tuple)) and np.asarray(X).dtype.kind in "US":
        X = np.array(X, object)  # Or NumPy would turn the numbers among the strings into strings.
    return np.asarray(check_array(X, dtype=None, ensure_all_finite=False, input_name="X"))


def kind_of_strings(column: Column) -> Kind:
    """Return "text" for many distinct phrases of several words, and "category" for other strings."""
    levels = column.levels
    if len(levels) <= _FEW_LEVELS:
        return "category"
    words = np.mean([len(level.split()) for level in levels[:: 1 + len(levels) // 1000]])
    return "text" if words >= (1.5 if 2 * len(levels) > np.sum(column.values >= 0) else 4) else "category"


def _from_pandas(series: Any) -> tuple[np.ndarray, bool]:
    """Return the cells, and whether they are declared as categories."""
    if series.dtype.name.startswith("period"):
        series = series.dt.to_timestamp()
    if series.dtype.kind in "iufb":
        return series.to_numpy(np.float64, na_value=np.nan), False
    if series.dtype.kind in "Mm":
        return series.to_numpy("datetime64[us]" if series.dtype.kind == "M" else "timedelta64[us]"), False
    return series.to_numpy(object, na_value=None), series.dtype.name == "category"


def _from_polars(series: Any) -> tuple[np.ndarray, bool]:
    """Return the cells, and whether they are declared as categories."""
    if series.dtype.is_nested():
        raise ValueError(f"Column {series.name!r} holds {series.dtype}, not one value in each cell.")
    return series.to_numpy(), str(series.dtype).startswith(("Categorical", "Enum"))


def _column(name: str, cells: np.ndarray, kind: Kind | None) -> Column:
    if cells.dtype.kind in "iufbmM" and kind not in ("category", "text"):
        return _from_typed(name, cells, kind)
    if cells.dtype.kind == "M":
        cells = cells.astype("datetime64[us]")  # Nanoseconds would become integers.
    strings = Column.of_strings(name, "category", (_spelled(name, cell) for cell in cells.tolist()))
    if kind in ("category", "text"):
        return replace(strings, kind=kind)
    attempts: list[Kind] = [kind] if kind else ["number", "date"]
    for attempt in attempts:
        try:
            parse = _number if attempt == "number" else _seconds
            parsed = [np.nan if level.isspace() else parse(level) for level in strings.levels]
        except ValueError as error:
            if kind:
                raise ValueError(f"Column {name!r} held {kind}s in training, but now: {error}.") from None
        else:
            return Column(name, attempt, np.array([*parsed, np.nan])[strings.values])
    _warn_of_stray_words(strings)
    return replace(strings, kind=kind_of_strings(strings))


def _warn_of_stray_words(column: Column) -> None:
    """Many numbers and a word such as "n/a" make a category, which knows nothing of their order."""
    words = []
    for level in column.levels:
        try:
            _number(level)
        except ValueError:
            words.append(level)
            if len(words) > _STRAY_WORDS:
                return
    if len(column.levels) - len(words) > _FEW_LEVELS:
        warnings.warn(
            f"Column {column.name!r} holds numbers but for {', '.join(map(repr, words))}, so it is taken as a "
            "category. Make those cells missing to use its numbers, or give it a categorical dtype.",
            stacklevel=2,
        )


def _from_typed(name: str, cells: np.ndarray, kind: Kind | None) -> Column:
    found: Kind = "date" if cells.dtype.kind == "M" else "number"
    if found == "date":
        cells = cells.astype("datetime64[us]") - np.datetime64(0, "us")
    values = cells / np.timedelta64(1, "s") if cells.dtype.kind == "m" else np.asarray(cells, np.float64)
    if kind not in (None, found) and not np.isnan(values).all():
        raise ValueError(f"Column {name!r} held {kind}s in training, but now holds {found}s.")
    return Column(name, kind or found, values)


def _spelled(name: str, cell: Any) -> str | None:
    """One spelling for a value whatever its type: 1, 1.0 and True are all "1"."""
    if isinstance(cell, str) or cell is None:
        return cell
    if isinstance(cell, (dict, list, set, tuple, np.ndarray, complex)):
        raise TypeError(
            f"Each cell of the argument must be a string, a date or a real number, but column {name!r} holds "
            f"a {type(cell).__name__}."
        )
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    elif isinstance(cell, datetime.time):
        cell = 3600 * cell.hour + 60 * cell.minute + cell.second
    if isinstance(cell, (Real, np.bool_)):
        return None if cell != cell else str(int(cell) if float(cell).is_integer() else float(cell))  # type: ignore[arg-type]
    spelled = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    return None if spelled in ("<NA>", "NaT") else spelled


def _number(cell: str) -> float:
    if "_" in cell:  # Python reads "1_2" as 12.
        raise ValueError(f"{cell!r} is not a number")
    return float(cell)


def _seconds(cell: str) -> float:
    if not _ISO_DATE.match(cell):
        raise ValueError(f"{cell!r} is not a date such as 2024-01-31")
    moment = datetime.datetime.fromisoformat(cell)
    return (moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - _EPOCH).total_seconds()
