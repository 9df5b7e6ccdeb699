"""Tables that come with names and types: Parquet, Arrow, Polars, pandas, dicts and JSON Lines."""

import json
import re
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
from kerceptron._data.columns.messages import quoted
from kerceptron._data.columns.spelling import tidy
from kerceptron._data.reading import limits
from kerceptron._data.reading.layout import name_columns
from kerceptron._data.reading.lines import Lines
from kerceptron._data.reading.source import CHUNK_CELLS, NumberedColumns, Origin, TableSource, no_rows
from kerceptron._data.reading.spans import as_time

_FILLED = re.compile(r"(?!```)\s*\S")
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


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
            is_partial = 0 < len(used) < len(schema) == len(set(schema.names))
            for batch in file.iter_batches(
                CHUNK_CELLS // len(schema),
                columns=used if is_partial else None,
                use_threads=origin.reads_ahead,
            ):
                batch.validate(full=True)
                columns = batch.columns
                if is_partial:
                    columns = [
                        batch[f.name] if f.name in used else pa.nulls(len(batch), f.type) for f in schema
                    ]
                constants = [pa.repeat(pa.scalar(value, TEXT), len(batch)) for value in moved.values()]
                yield pa.RecordBatch.from_arrays([*constants, *columns], whole.names)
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


def open_json_lines(blocks: Iterable[Lines], origin: Origin) -> TableSource:
    def record(number: int, line: str) -> dict[str, Any]:
        try:
            if isinstance(parsed := json.loads(line), dict):
                return parsed
        except (ValueError, RecursionError):
            pass
        raise ValueError(f"{origin.name}, row {number}: {quoted(line)} is not a JSON object on one line.")

    numbered = (enumerate(block.split(), block.first) for block in blocks)
    batches = ({n: record(n, line) for n, line in lines if _FILLED.match(line)} for lines in numbered)
    return _open_records(filter(None, batches), origin)


def _open_records(batches: Iterator[dict[int, Any]], origin: Origin) -> TableSource:
    """Return the source for batches that map row numbers to dicts. Their top is read ahead, to find every key."""

    def by_key(rows: dict[int, Any]) -> tuple[np.ndarray, dict[str, pa.Array]]:
        columns = frames.dict_columns(list(rows.values()))
        return np.array(list(rows)), {key: from_values(values) for key, values in columns.items()}

    def parts() -> Iterator[NumberedColumns]:
        for numbers, cells in chain((top.popleft() for _ in range(len(top))), rest):
            # A model has no use for another column.
            if not origin.expected and (late := cells.keys() - keys):
                raise ValueError(
                    f"{origin.name}, near row {numbers[0]}: the key {quoted(min(late))} first comes too far down to "
                    "become a column. Add it to the first row, where its value may be null."
                )
            yield (
                numbers,
                [cells[key] if key in cells else pa.nulls(len(numbers), pa.float64()) for key in keys],
            )

    rest, size, keys = map(by_key, batches), 0, list[str]()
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
        return from_arrow(values if origin.older_rules else as_time(field, values, field.name in intervals))

    kept = {j: name for j, name in enumerate(schema.names) if not _PANDAS_INDEX.fullmatch(name)}
    if len(kept) < len(schema):
        origin.notices.append("Skipped the row index that pandas saved with the table.")
    parts = _numbered([cells(schema.field(j), batch[j]) for j in kept] for batch in batches)
    declared = frames.declared_by_arrow(schema)
    return _source(kept.values(), parts, origin, (declared[j] for j in kept))


def _numbered(parts: Iterable[list[pa.Array]]) -> Iterator[NumberedColumns]:
    first = 1
    for columns in parts:
        yield np.arange(first, first + len(columns[0])), columns
        first += len(columns[0])


def _source(
    keys: Iterable[Any], parts: Iterator[NumberedColumns], origin: Origin, types: Iterable[str] = ()
) -> TableSource:
    if not (written := list(map(write_cell, keys))):
        raise no_rows(origin.name)
    limits.check_columns(origin.name, len(written))
    source = TableSource(origin, name_columns(written, origin.expected, origin.notices), parts)
    source.declared.update(zip(source.columns, types, strict=False))
    return source
