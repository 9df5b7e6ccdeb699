"""Tables whose columns come with names and types: Parquet files and data frames."""

import glob
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kerceptron._reading import limits
from kerceptron._reading.cells import from_values, write_cell
from kerceptron._reading.names import name_columns
from kerceptron._reading.options import ReadOptions
from kerceptron._reading.source import PART_CELLS, Origin, TableSource, no_rows
from kerceptron._reading.table import Table

_DUCKDB_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    "threads": 1,
}
_FILE = "read_parquet($path, hive_partitioning = false)"
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


def open_parquet(path: Path, origin: Origin, options: ReadOptions, expected: Sequence[str]) -> TableSource:
    import duckdb

    connection = origin.cleanup.enter_context(duckdb.connect(config=_DUCKDB_SETTINGS))
    # DuckDB takes every path as a pattern. Being absolute, this one cannot be taken for a URL.
    parameters = {"path": glob.escape(str(path.resolve()))}

    def fetch(query: str, rows: int) -> Iterator[list[tuple[Any, ...]]]:
        try:
            connection.execute(query, parameters)
            while batch := connection.fetchmany(rows):
                yield batch
        except (duckdb.Error, UnicodeDecodeError) as error:
            reason = str(error).splitlines()[0]
            raise ValueError(f"{origin.name} cannot be read as a Parquet file: {reason}") from None

    connection.execute("SET enable_progress_bar = false; SET enable_external_file_cache = false")
    [(unpacked,)] = next(fetch("SELECT sum(total_uncompressed_size) FROM parquet_metadata($path)", 1))
    limits.check_packing(origin.name, path.stat().st_size, unpacked or 0)
    described = [column for batch in fetch(f"DESCRIBE FROM {_FILE}", 1000) for column in batch]
    kept = {j: column for j, column in enumerate(described, 1) if not _PANDAS_INDEX.fullmatch(column[0])}
    if len(kept) < len(described):
        origin.notices.append("Skipped the row index that pandas saved with the table.")
    names = _names([column[0] for column in kept.values()], origin, expected)
    # Columns go by position, so that no name ever becomes part of a query.
    selection = ", ".join(_select(position, column[1]) for position, column in kept.items())
    batches = fetch(f"SELECT {selection} FROM {_FILE}", PART_CELLS // len(names))
    parts = ([from_values(values) for values in zip(*batch, strict=True)] for batch in batches)
    return TableSource(origin, "parquet", _tables(parts, names, origin, options), names, has_header=True)


def _select(position: int, sql_type: str) -> str:
    if re.fullmatch(r"DOUBLE|U?(TINY|SMALL|BIG)INT|U?INTEGER", sql_type):
        return f"#{position}"
    if re.fullmatch(r"FLOAT|DECIMAL\(\d+, ?[1-9]\d*\)", sql_type):
        return f"#{position}::VARCHAR::DOUBLE"  # So that a single-precision 5.1 is the 5.1 of a CSV file.
    if sql_type.startswith("TIMESTAMP") and not sql_type.endswith(("]", "ZONE")):
        return f"coalesce(replace(#{position}::VARCHAR, ' 00:00:00', ''), '')"
    return f"coalesce(#{position}::VARCHAR, '')"


def open_frame(frame: Any, origin: Origin, options: ReadOptions, expected: Sequence[str]) -> TableSource:
    names = _names([write_cell(name) for name in frame.columns], origin, expected)
    step = PART_CELLS // len(names)
    parts = (
        [_series_cells(series) for _, series in frame.iloc[start : start + step].items()]
        for start in range(0, len(frame), step)
    )
    return TableSource(origin, "frame", _tables(parts, names, origin, options), names, has_header=True)


def _series_cells(series: Any) -> np.ndarray:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
        return series.to_numpy()
    gaps = series.isna().tolist()
    return from_values([None if gap else value for value, gap in zip(series.tolist(), gaps, strict=True)])


def _names(written: list[str], origin: Origin, expected: Sequence[str]) -> list[str]:
    if not written:
        raise no_rows(origin.name)
    limits.check_columns(origin.name, len(written))
    return name_columns(written, expected, origin.notices)


def _tables(
    parts: Iterator[list[np.ndarray]], names: list[str], origin: Origin, options: ReadOptions
) -> Iterator[Table]:
    first = 1
    for columns in parts:
        numbers = np.arange(first, first + len(columns[0]))
        yield Table(origin.name, dict(zip(names, columns, strict=True)), numbers, options)
        first += len(numbers)
