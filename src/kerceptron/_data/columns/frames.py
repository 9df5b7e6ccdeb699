"""From data frames, Arrow tables and dicts to raw cells. Neither pandas nor Polars is imported."""

from collections.abc import Mapping
from datetime import timedelta
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from kerceptron._data.columns.cells import from_arrow, from_values

_TIMES = {"m": "duration", "M": "timestamp"}


def is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc") and hasattr(data, "columns")


def is_arrow(data: Any) -> bool:
    """Return whether the data is a table that Arrow can take, as one of Polars is."""
    return not is_pandas(data) and hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema")


def arrow_batches(data: Any) -> pa.RecordBatchReader:
    if hasattr(data, "get_columns"):  # Arrow has no type for Polars' widest integers, nor for its objects.
        for series in data.get_columns():
            if str(series.dtype) in ("Int128", "UInt128", "Object"):
                data = data.with_columns(type(series)(series.name, from_objects(series.to_list())))
    return pa.RecordBatchReader.from_stream(data)


def declared_by_pandas(dtype: Any) -> str:
    """Return what `Table.declared` says of a column of this dtype."""
    arrow = getattr(dtype, "pyarrow_dtype", None)
    if dtype.name == "category" or isinstance(arrow, pa.DictionaryType):
        return "category"
    zone = getattr(dtype, "tz", None) or getattr(arrow, "tz", None)
    return str(pa.timestamp("s", zone)) if zone else _TIMES.get(dtype.kind, "")


def declared_by_arrow(schema: pa.Schema) -> list[str]:
    """Return what `Table.declared` says of each column."""
    # Parquet gives back categories of numbers as plain numbers, and only pandas' own note tells.
    try:
        noted = (schema.pandas_metadata or {}).get("columns", ())
        categorical = {note["field_name"] for note in noted if note["pandas_type"] == "categorical"}
    except (ValueError, LookupError, TypeError, AttributeError):
        categorical = set()
    return [
        "category" if pa.types.is_dictionary(field.type) or field.name in categorical else str(field.type)
        for field in schema
    ]


def holds_objects(series: Any) -> bool:
    """Return whether a pandas column's cells must be taken one by one, as Python values."""
    dtype = series.dtype
    if dtype.kind in "Mm" or dtype.name.startswith(("str", "period")) or hasattr(dtype, "pyarrow_dtype"):
        return False
    return not (isinstance(dtype, np.dtype) and dtype.char in "bBhHiIlLqQfd")


def series_values(series: Any) -> list[Any]:
    """Return a pandas column as Python values, with None for a missing one."""
    if series.dtype.name == "category":
        levels = [*series.cat.categories.tolist(), None]
        return [levels[code] for code in series.cat.codes.tolist()]
    return series.astype(object).where(series.notna(), None).tolist()


def from_series(series: Any) -> pa.Array:
    """Return the cells of a pandas column."""
    if holds_objects(series):
        return from_objects(series_values(series))
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
        return pa.array(series.to_numpy(series.dtype.char))
    values = pa.array(series.dt.to_timestamp() if series.dtype.name.startswith("period") else series)
    return from_arrow(values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values)


def from_objects(values: list[Any]) -> pa.Array:
    """Return the cells for Python values, with each duration in seconds."""
    if any(issubclass(kind, timedelta | np.timedelta64) for kind in set(map(type, values))):
        values = list(map(in_seconds, values))
    return from_values(values)


def in_seconds(value: Any) -> Any:
    if isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    return value / timedelta(seconds=1) if isinstance(value, timedelta) else value


def holds_dicts(data: Any) -> bool:
    """Return whether the data is a dict, or a list of dicts."""
    if isinstance(data, list | tuple):
        return len(data) > 0 and all(isinstance(row, Mapping) for row in data)
    return isinstance(data, Mapping) and not hasattr(data, "tocsr")  # SciPy's dok_matrix is a dict.


def dict_columns(data: Any) -> dict[Any, list[Any]]:
    """Return each column's values, from a dict of columns, a dict for one row, or a list of such rows."""
    if isinstance(data, Mapping) and all(hasattr(v, "__len__") and np.ndim(v) == 1 for v in data.values()):
        if len(set(map(len, data.values()))) > 1:
            raise ValueError("The dict's columns differ in length.")
        return {key: list(values) for key, values in data.items()}
    rows = [data] if isinstance(data, Mapping) else data
    return {key: [row.get(key) for row in rows] for key in dict.fromkeys(chain.from_iterable(rows))}
