"""Tables that come with names and types: Parquet, Arrow, Polars, pandas, dicts and JSON Lines."""

import json
import re
import struct
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, filterfalse
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from kerceptron._data.columns import frames
from kerceptron._data.columns.cells import TEXT, from_arrow, from_values, write_cell
from kerceptron._data.columns.column import SECONDS_A_DAY
from kerceptron._data.columns.spelling import tidy
from kerceptron._data.reading import limits
from kerceptron._data.reading.layout import name_columns
from kerceptron._data.reading.lines import Lines
from kerceptron._data.reading.source import CHUNK_CELLS, Origin, Parts, TableSource, no_rows
from kerceptron._data.words import quoted
from kerceptron._runtime.errors import import_extra

_FILLED = re.compile(r"(?!```)\s*\S")
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_DAYS_A_MONTH = 30  # As DuckDB and PostgreSQL compare intervals.
_NO_PERIOD = -(2**63)


def folder_columns(path: Path) -> dict[str, str]:
    """Return the columns that a writer moved out of this file, into folder names such as year=2024."""
    pairs = (name.split("=", 1) for name in path.parent.parts if "=" in name)
    return {
        tidy(unquote(key)): "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, value in pairs
    }


def open_parquet(path: Path, origin: Origin) -> TableSource:
    """Return the file's source. An expected column that it lacks may come from the names of its folders."""
    from pyarrow.parquet import ParquetFile

    intervals: set[str] = set()

    def schema_then_batches() -> Iterator[Any]:
        try:
            handle = origin.cleanup.enter_context(pa.OSFile(str(path)))  # Never taken for a URL.
            # In nanoseconds, Spark's timestamps would wrap around beyond the year 2262.
            file = ParquetFile(
                handle,
                buffer_size=2**16,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",
                page_checksum_verification=True,
            )
            intervals.update(leaf.path for leaf in file.schema if leaf.converted_type == "INTERVAL")
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            limits.check_packing(origin.name, handle.size(), sum(group.total_byte_size for group in groups))
            schema = file.schema_arrow
            lacking = set(origin.expected) - set(map(tidy, schema.names))
            moved = {key: value for key, value in folder_columns(path.absolute()).items() if key in lacking}
            # They come first, since the last column is the label by default.
            whole = pa.schema([*((key, TEXT) for key in moved), *schema], schema.metadata)
            yield whole
            used = [name for name in schema.names if name not in origin.unused]
            wanted = used if 0 < len(used) < len(schema) == len(set(schema.names)) else None
            step = CHUNK_CELLS // len(schema)
            for batch in file.iter_batches(step, columns=wanted, use_threads=origin.reads_ahead):
                batch.validate(full=True)
                padded = (batch[f.name] if f.name in used else pa.nulls(len(batch), f.type) for f in schema)
                constants = [pa.repeat(pa.scalar(value, TEXT), len(batch)) for value in moved.values()]
                yield pa.record_batch([*constants, *(padded if wanted else batch.columns)], whole.names)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise ValueError(f"{origin.name} cannot be read as Parquet: {quoted(str(error))}") from None

    batches = schema_then_batches()
    return _open_batches(next(batches), batches, origin, intervals)


def open_object(data: Any, origin: Origin) -> TableSource:
    """Return the source for a data frame, an Arrow table, a dict (one row, or else columns) or a list of dicts."""
    if frames.is_pandas(data):
        step = CHUNK_CELLS // max(1, len(data.columns))
        pieces = (data.iloc[start : start + step].items() for start in range(0, len(data), step))
        parts = _numbered([frames.from_series(series) for _, series in piece] for piece in pieces)
        return _source(data.columns, parts, origin, map(frames.declared_by_pandas, data.dtypes))
    if frames.is_arrow(data):
        batches = frames.arrow_batches(data)
        return _open_batches(batches.schema, batches, origin)
    if isinstance(data, list | tuple) and not data:
        raise no_rows(origin.name)
    if not frames.holds_dicts(data):
        raise ValueError(f"A table is a path, a data frame, a dict or a list of dicts, not {data!r:.40}.")
    columns = frames.dict_columns(data)
    return _source(columns, _numbered([list(map(frames.from_objects, columns.values()))]), origin)


def _records(block: Lines, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(block.split(), block.first):
        if _FILLED.match(line):
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise ValueError(f"{name}, row {number}: {quoted(line)} is not a JSON object on one line.")
            yield number, record


def open_json_lines(blocks: Iterable[Lines], origin: Origin) -> TableSource:
    """Return the source. The top of the file is read ahead, to find every key."""

    def by_key(rows: dict[int, Any]) -> tuple[np.ndarray, dict[str, pa.Array]]:
        columns = frames.dict_columns(list(rows.values()))
        return np.array(list(rows)), {key: from_values(values) for key, values in columns.items()}

    def parts() -> Parts:
        for numbers, cells in chain((top.popleft() for _ in range(len(top))), rest):
            # A model has no use for another column.
            if not origin.expected and (late := cells.keys() - keys):
                raise ValueError(
                    f"{origin.name}, near row {numbers[0]}: the key {quoted(min(late))} first comes too far down to "
                    "become a column. Add it to the first row, where its value may be null."
                )
            empty = pa.nulls(len(numbers), pa.float64())
            yield numbers, [cells.get(key, empty) for key in keys]

    batches = (dict(_records(block, origin.name)) for block in blocks)
    rest, size, keys = map(by_key, filter(None, batches)), 0, list[str]()
    top: deque[tuple[np.ndarray, dict[str, pa.Array]]] = deque()
    for numbers, cells in rest:
        top.append((numbers, cells))
        keys[-1:-1] = filterfalse(set(keys).__contains__, cells)  # The last is the label by default.
        limits.check_columns(origin.name, len(keys))
        size += sum(column.nbytes for column in cells.values())
        if size > limits.JSON_LOOK_AHEAD_BYTES or origin.is_idle():
            break
    return _source(keys, parts(), origin)


def _open_batches(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch], origin: Origin, intervals: Collection[str] = ()
) -> TableSource:
    def cells(field: pa.Field, values: pa.Array) -> pa.Array:
        return from_arrow(values if origin.older_rules else _as_time(field, values, field.name in intervals))

    kept = {j: name for j, name in enumerate(schema.names) if not _PANDAS_INDEX.fullmatch(name)}
    if len(kept) < len(schema):
        origin.notices.append("Skipped the row index that pandas saved with the table.")
    parts = _numbered([cells(schema.field(j), batch[j]) for j in kept] for batch in batches)
    declared = frames.declared_by_arrow(schema)
    return _source(kept.values(), parts, origin, (declared[j] for j in kept))


def _as_time(field: pa.Field, values: pa.Array, is_parquet_interval: bool) -> pa.Array:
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
    months, days, ticks = struct.unpack("<3I", span) if isinstance(span, bytes) else span
    return (_DAYS_A_MONTH * months + days) * SECONDS_A_DAY + ticks / (1e3 if isinstance(span, bytes) else 1e9)


def _numbered(parts: Iterable[list[pa.Array]]) -> Parts:
    first = 1
    for columns in parts:
        yield np.arange(first, first + len(columns[0])), columns
        first += len(columns[0])


def _source(keys: Iterable[Any], parts: Parts, origin: Origin, types: Iterable[str] = ()) -> TableSource:
    if not (written := list(map(write_cell, keys))):
        raise no_rows(origin.name)
    limits.check_columns(origin.name, len(written))
    source = TableSource(origin, name_columns(written, origin.expected, origin.notices), parts, None)
    source.declared.update(zip(source.columns, types, strict=False))
    return source
