"""Each reader on a table and on ten times its rows, beside pandas or scikit-learn on the larger one."""

import gzip
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from kerceptron._reading import LibsvmSource, open_table

ROWS = 100_000
NUMBERS = [f"x{column}" for column in range(8)]


def make_table(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, len(NUMBERS))).round(4), columns=NUMBERS)
    return table.assign(town=rng.choice(["León", "Lugo", "Soria"], rows), label=rng.integers(2, size=rows))


def write_gzip(table: pd.DataFrame, path: Path) -> None:
    path.write_bytes(gzip.compress(table.to_csv(index=False).encode(), compresslevel=1))


def write_parquet(table: pd.DataFrame, path: Path) -> None:
    duckdb.from_df(table).write_parquet(str(path))


def write_libsvm(table: pd.DataFrame, path: Path) -> None:
    dump_svmlight_file(table[NUMBERS].to_numpy(), table["label"], str(path))


SPANISH = {"sep": ";", "decimal": ",", "encoding": "cp1252"}
# The form, its share of the rows, its writer, and the peer's name and reader.
FORMS = [
    ("csv", 1, partial(pd.DataFrame.to_csv, index=False), "pandas", pd.read_csv),
    (
        "semicolons.csv",
        1,
        partial(pd.DataFrame.to_csv, index=False, **SPANISH),
        "pandas",
        partial(pd.read_csv, **SPANISH),
    ),
    ("csv.gz", 1, write_gzip, "pandas", pd.read_csv),
    ("parquet", 1, write_parquet, "DuckDB", lambda path: duckdb.read_parquet(path).df()),
    ("libsvm", 1, write_libsvm, "scikit-learn", load_svmlight_file),
    (
        "xlsx",
        0.1,
        lambda table, path: table.to_excel(path, index=False),
        "pandas",
        partial(pd.read_excel, engine="calamine"),
    ),
]


def stream(path: str) -> None:
    """What `predict` does: every chunk, with every column converted."""
    with open_table(path) as source:
        kinds = None
        for chunk in source.chunks():
            if isinstance(source, LibsvmSource):
                chunk.matrix(0, len(NUMBERS))
                continue
            kinds = kinds or {column: chunk.infer(column) for column in chunk.columns}
            for column, kind in kinds.items():
                if kind.kind == "number":
                    chunk.numbers(column, kind)
                else:
                    chunk.categories(column)


def seconds(read: Callable[[str], object], path: Path) -> float:
    start = time.perf_counter()
    read(str(path))
    return time.perf_counter() - start


def run(data: Path | None) -> None:
    print("| Form | Rows | Seconds | At ten times the rows | Ratio | Peer, at ten times the rows |")
    print("| --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for form, share, write, peer, peer_read in FORMS:
            rows = int(ROWS * share)
            small, large = Path(folder, f"small.{form}"), Path(folder, f"large.{form}")
            write(make_table(rows), small)
            write(make_table(10 * rows), large)
            for warm_up in (stream, peer_read):
                warm_up(str(small))
            short, long = seconds(stream, small), seconds(stream, large)
            theirs = f"{seconds(peer_read, large):.2f} ({peer})"
            print(f"| {form} | {rows:,} | {short:.2f} | {long:.2f} | {long / short:.1f} | {theirs} |")
