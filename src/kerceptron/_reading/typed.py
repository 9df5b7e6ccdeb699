"""Tables that come with names and types: Parquet, Arrow, Polars, pandas, dicts and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from kerceptron._reading import limits
from kerceptron._reading.cells import from_arrow, from_values, write_cell
from kerceptron._reading.lines import Lines
from kerceptron._reading.messages import quoted
from kerceptron._reading.names import name_columns
from kerceptron._reading.source import CHUNK_CELLS, NumberedColumns, Origin, TableSource, no_rows

_FILLED = re.compile(r"(?!```)\s*\S")
_TIMES = {"m": "duration", "M": "timestamp"}
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


def open_parquet(path: Path, origin: Origin) -> TableSource:
    from pyarrow.parquet import ParquetFile

    def schema_then_batches() -> Iterator[Any]:
        try:
            handle = origin.cleanup.enter_context(pa.OSFile(str(path)))  # Never taken for a URL.
            file = ParquetFile(handle, buffer_size=2**16, pre_buffer=False)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            limits.check_packing(origin.name, handle.size(), sum(group.total_byte_size for group in groups))
            yield file.schema_arrow
            for batch in file.iter_batches(
                CHUNK_CELLS // len(file.schema_arrow), use_threads=origin.reads_ahead
            ):
                batch.validate(full=True)
                yield batch
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise ValueError(f"{origin.name} cannot be read as Parquet: {quoted(str(error))}") from None

    batches = schema_then_batches()
    return _open_batches(next(batches), batches, origin)


def open_object(data: Any, origin: Origin) -> TableSource:
    """Open a data frame, an Arrow table, a dict (one row, or else columns) or a list of dicts."""
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        step = CHUNK_CELLS // max(1, len(data.columns))
        frames = (data.iloc[start : start + step].items() for start in range(0, len(data), step))
        parts = _numbered([_from_series(series) for _, series in frame] for frame in frames)
        return _source(data.columns, parts, origin, (_TIMES.get(dtype.kind, "") for dtype in data.dtypes))
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        batches = pa.RecordBatchReader.from_stream(data)
        return _open_batches(batches.schema, batches, origin)
    if isinstance(data, Mapping) and all(hasattr(v, "__len__") and np.ndim(v) == 1 for v in data.values()):
        if len(set(map(len, data.values()))) > 1:
            raise ValueError("The dict's columns differ in length.")
        columns = [from_values(list(map(_in_seconds, values))) for values in data.values()]
        return _source(data, _numbered([columns]), origin)
    rows = [data] if isinstance(data, Mapping) else data
    if not isinstance(rows, list | tuple) or not all(isinstance(row, Mapping) for row in rows):
        raise ValueError(f"A table is a path, a data frame, a dict or a list of dicts, not {data!r:.40}.")
    records = ({key: _in_seconds(value) for key, value in row.items()} for row in rows)
    return _open_records(iter([dict(enumerate(records, 1))]), origin)


def _in_seconds(value: Any) -> Any:
    if isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    return value / timedelta(seconds=1) if isinstance(value, timedelta) else value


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
    return _open_records(batches, origin)


def _open_records(batches: Iterator[dict[int, Any]], origin: Origin) -> TableSource:
    """The keys of the first batch are the columns. Each batch maps the numbers of its rows to dicts."""
    head = next(batches)
    keys = dict.fromkeys(chain.from_iterable(head.values()))

    def parts() -> Iterator[NumberedColumns]:
        seen = set(keys)
        for rows in chain([head], batches):
            late = set().union(*rows.values()) - seen
            seen |= late
            origin.notices.extend(f"Skipped the key {quoted(k)}: the top rows lack it." for k in sorted(late))
            yield np.array(list(rows)), [from_values([row.get(key) for row in rows.values()]) for key in keys]

    return _source(keys, parts(), origin)


def _open_batches(schema: pa.Schema, batches: Iterable[pa.RecordBatch], origin: Origin) -> TableSource:
    kept = {j: name for j, name in enumerate(schema.names) if not _PANDAS_INDEX.fullmatch(name)}
    if len(kept) < len(schema):
        origin.notices.append("Skipped the row index that pandas saved with the table.")
    parts = _numbered([from_arrow(batch[j]) for j in kept] for batch in batches)
    return _source(kept.values(), parts, origin, (str(schema.field(j).type) for j in kept))


def _from_series(series: Any) -> pa.Array:
    if isinstance(series.dtype, np.dtype) and series.dtype.char in "bBhHiIlLqQfd":
        return pa.array(series.to_numpy(series.dtype.char))
    if series.dtype.kind in "Mm" or series.dtype.name in ("str", "string"):
        return from_arrow(pa.chunked_array(series).combine_chunks())
    return from_values(series.astype(object).where(series.notna(), None).tolist())


def _numbered(parts: Iterable[list[pa.Array]]) -> Iterator[NumberedColumns]:
    first = 1
    for columns in parts:
        yield np.arange(first, first := first + len(columns[0])), columns


def _source(
    keys: Iterable[Any], parts: Iterator[NumberedColumns], origin: Origin, types: Iterable[str] = ()
) -> TableSource:
    if not (written := list(map(write_cell, keys))):
        raise no_rows(origin.name)
    limits.check_columns(origin.name, len(written))
    source = TableSource(origin, name_columns(written, origin.expected, origin.notices), parts)
    source.declared.update(zip(source.columns, types, strict=False))
    return source
