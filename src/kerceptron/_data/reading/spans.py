"""The types of time that Arrow leaves undecoded: SQL's intervals, and pandas' periods."""

import json
import struct

import pyarrow as pa

from kerceptron._data.columns.column import SECONDS_A_DAY
from kerceptron._runtime.errors import import_extra

_DAYS_A_MONTH = 30  # As DuckDB and PostgreSQL compare intervals.
_NO_PERIOD = -(2**63)


def as_time(field: pa.Field, values: pa.Array, is_parquet_interval: bool) -> pa.Array:
    """Return intervals as seconds, periods as their first moments, and any other values as they are."""
    if is_parquet_interval or pa.types.is_interval(field.type):
        return pa.array([span and _seconds(span) for span in values.to_pylist()], pa.float64())
    # The type is known by name only once pandas has registered it.
    notes = field.metadata or {}
    if notes.get(b"ARROW:extension:name") == b"pandas.period":
        frequency = json.loads(notes[b"ARROW:extension:metadata"])["freq"]
    elif getattr(field.type, "extension_name", "") == "pandas.period":
        frequency, values = field.type.freq, values.storage
    else:
        return values
    ordinals = values.fill_null(_NO_PERIOD).to_numpy()
    periods = import_extra("pandas", "dask").PeriodIndex.from_ordinals(ordinals, freq=frequency)
    return pa.array(periods.to_timestamp())


def _seconds(span: bytes | tuple[int, int, int]) -> float:
    """Parquet packs months, days and milliseconds, and Arrow gives months, days and nanoseconds."""
    (months, days, ticks), ticks_a_second = (
        (struct.unpack("<3I", span), 1e3) if isinstance(span, bytes) else (span, 1e9)
    )
    return (_DAYS_A_MONTH * months + days) * SECONDS_A_DAY + ticks / ticks_a_second
