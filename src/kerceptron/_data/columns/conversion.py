"""From an estimator's X to typed columns. Typed numbers pass as they are, and all else is read as in a file."""

import datetime
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.utils import check_array

from kerceptron._data.columns import frames
from kerceptron._data.columns.cells import from_arrow, from_values
from kerceptron._data.columns.column import Column, Columns, ColumnType, Kind
from kerceptron._data.columns.profile import Profile
from kerceptron._data.columns.table import Table
from kerceptron._data.words import listing, warn_caller

_NUMBERS = (Real, Decimal, np.bool_, type(None))
_CONTAINERS = (dict, list, set, tuple, np.ndarray, complex)


def as_columns(X: Any, kinds: Sequence[Kind | Profile] | None = None) -> Columns:
    """Return X as typed columns. `kinds` are a fitted model's; without them, each is inferred."""
    columns, notices = read_columns(X, kinds)
    warn_caller(notices)
    return columns


def read_columns(X: Any, kinds: Sequence[Kind | Profile] | None) -> tuple[Columns, list[str]]:
    """Return what `as_columns` does, and its warnings as a list."""
    if isinstance(X, Columns):
        return X, []
    names, given, declared = _split(X)
    shape = len(given[0]) if given else len(X), len(given)
    if 0 in shape:
        raise ValueError(f"X needs at least one row and one column; its shape is {shape}.")
    if kinds is not None and len(kinds) != len(given):
        raise ValueError(f"X has {len(given)} features, but the model is expecting {len(kinds)} features.")
    if len(set(names)) < len(names):
        names = [f"{name} (column {j})" for j, name in enumerate(names, 1)]
    stored: dict[str, Kind | Profile] = {} if kinds is None else dict(zip(names, kinds, strict=True))
    table = Table("X", {}, np.arange(1, shape[0] + 1), declared=dict(zip(names, declared, strict=False)))
    typed = {}
    for name, values in zip(names, given, strict=True):
        known = stored.get(name, table.declared.get(name))
        cells = _cells(name, values, as_levels=getattr(known, "kind", known) in ("category", "text"))
        if isinstance(cells, np.ndarray):
            typed[name] = _typed_column(name, cells, stored.get(name))
        else:
            table.cells[name] = cells
    columns = (typed.get(name) or _written_column(table, name, stored.get(name)) for name in names)
    return Columns(tuple(columns)), table.notices


def as_table(X: Any) -> np.ndarray:
    """Return anything but a data frame as a dense array with two axes, whose cells keep their types."""
    if isinstance(X, (list, tuple)) and np.asarray(X).dtype.kind in "US":
        X = np.array(X, object)  # Or NumPy would turn the numbers among the strings into strings.
    return np.asarray(check_array(X, dtype=None, ensure_all_finite=False, input_name="X"))


def _split(X: Any) -> tuple[list[str], list[Any], list[str]]:
    """Return the names of X's columns, their values, and what a frame's types declare of them."""
    if frames.is_pandas(X):
        columns = [series for _, series in X.items()]
        return list(map(str, X.columns)), columns, [frames.declared_by_pandas(each.dtype) for each in columns]
    if frames.is_arrow(X):
        table = frames.arrow_batches(X).read_all()
        return table.column_names, table.columns, frames.declared_by_arrow(table.schema)
    if frames.holds_dicts(X):
        named = frames.dict_columns(X)
    else:
        named = {f"x{j}": values for j, values in enumerate(as_table(X).T)}
    return list(map(str, named)), list(named.values()), []


def _cells(name: str, values: Any, as_levels: bool) -> np.ndarray | pa.Array:
    """Return float64 for a column of typed numbers or booleans, unless it is wanted as levels; else raw cells."""
    if isinstance(values, pa.ChunkedArray):
        kind = values.type
        if pa.types.is_nested(kind):
            raise ValueError(f"Column {name!r} holds {kind}, not one value in each cell.")
        if not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)):
            return from_arrow(values.combine_chunks())
        values = values.to_pylist() if as_levels else values.cast(pa.float64(), safe=False).to_numpy()
    if hasattr(values, "iloc") and isinstance(values.dtype, np.dtype) and values.dtype.kind in "iufb":
        values = values.to_numpy()
    if hasattr(values, "iloc"):
        if values.dtype.kind in "iufb" and not as_levels:
            return values.to_numpy(np.float64, na_value=np.nan)
        if not frames.holds_objects(values):
            return frames.from_series(values)
        values = frames.series_values(values)
    elif isinstance(values, np.ndarray):
        if values.dtype.kind in "iufb" and not as_levels:
            return np.asarray(values, np.float64)
        values = list(values) if values.dtype.kind in "Mm" else values.tolist()
    if set(map(type, values)) - {str, float, int, type(None)}:
        values = [_plain(name, value) for value in values]
    if not as_levels and all(issubclass(kind, _NUMBERS) for kind in set(map(type, values))):
        return np.array(values, np.float64)
    return from_values(values)


def _plain(name: str, value: Any) -> Any:
    """Return a boolean as 0 or 1, a time or a duration as seconds, and bytes as text."""
    if isinstance(value, _CONTAINERS):
        raise TypeError(
            f"Each cell of the argument must be a string, a date or a real number, but column {name!r} holds "
            f"a {type(value).__name__}."
        )
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, bool | np.bool_):
        return int(value)
    if isinstance(value, datetime.time):
        return 3600 * value.hour + 60 * value.minute + value.second
    return value.decode(errors="replace") if isinstance(value, bytes) else frames.in_seconds(value)


def _typed_column(name: str, values: np.ndarray, known: Kind | Profile | None) -> Column:
    stored = known.type if isinstance(known, Profile) else ColumnType(known or "number")
    if stored.kind == "empty" or (known is None and np.isnan(values).all()):
        return Column(name, "number", np.full(len(values), np.nan), written=ColumnType("empty"))
    if stored.kind == "date" and not np.isnan(values).all():
        raise ValueError(f"Column {name!r} held dates in training, but now holds numbers.")
    return Column(name, "date" if stored.kind == "date" else "number", values, written=stored)


def _written_column(table: Table, name: str, known: Kind | Profile | None) -> Column:
    if known is None:
        return _inferred_column(table, name)
    stored = known.type if isinstance(known, Profile) else ColumnType(known, verbatim=True)
    if stored.has_levels:
        return table.read(name, stored, getattr(known, "levels", ()))
    if isinstance(known, str) and (found := table.infer_quantity(name, forgiving=True)).kind == known:
        stored = found
    # A row is read alike in any batch, so the mark of training decides where a number could have either.
    table = replace(table, options=replace(table.options, decimal="," if stored.decimal == "," else "."))
    try:
        return table.read(name, stored)
    except ValueError as error:
        raise ValueError(f"Column {name!r} held {stored.kind}s in training. {error}") from None


def _inferred_column(table: Table, name: str) -> Column:
    try:
        found = table.infer(name, forgiving=True)
        return table.read(name, replace(found, verbatim=found.has_levels))
    except ValueError:  # An estimator has no flag with which to settle it.
        kind = table.infer_quantity(name, forgiving=True).kind
        column = table.read(name, ColumnType("category", verbatim=True))
        table.note(
            f"Column {name!r} holds {kind}s, such as {listing(column.levels[:2])}, that can be read in "
            f"more than one way, so it is taken as a category. Convert it to use its {kind}s."
        )
        return column
