"""Raw tables in parts: one kind for each column, and rows that can be compared across parts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kerceptron._data.columns import Columns, as_columns
from kerceptron._data.columns.conversion import as_table
from kerceptron._data.columns.frames import is_pandas
from kerceptron._data.columns.profile import Profile
from kerceptron._runtime.errors import import_extra

_SAMPLE_ROWS, _LEAST_ROWS_OF_PART = 20_000, 20


def rows_to_judge(parts: int, X: Any) -> Any:
    """Return a part's share of the rows from which the kinds are inferred, with a value of each column."""
    if isinstance(X, Columns):
        return compacted(X[:1])
    size = min(X.shape[0], max(_LEAST_ROWS_OF_PART, _SAMPLE_ROWS // parts))
    rows = np.linspace(0, X.shape[0] - 1, size).round().astype(np.intp)
    frame = X if is_pandas(X) else import_extra("pandas", "dask").DataFrame(as_table(X))
    sample = frame.iloc[np.union1d(rows, [_first_filled(series) for _, series in frame.items()])]
    return sample if is_pandas(X) else sample.add_prefix("x")


def _first_filled(series: Any) -> int:
    is_filled = series.notna() & (series != "") if series.dtype.kind in "OU" else series.notna()
    return int(is_filled.to_numpy(bool, na_value=False).argmax())


def shared_profiles(samples: Mapping[str, Any]) -> list[Profile]:
    """Return how every part is to be read: by the types that one machine finds in a sample of them all."""
    if not samples:
        return []
    (first, top), *others = samples.items()
    for name, sample in others:
        if sample.shape[1] != top.shape[1]:
            raise ValueError(f"{name}: its columns differ from those of {first.lower()}.")
    if not isinstance(top, Columns):
        aligned = [sample.set_axis(top.columns, axis=1) for sample in samples.values()]
        # Joining categories with different levels would undo their dtype.
        declared = {name: "category" for name, dtype in top.dtypes.items() if dtype.name == "category"}
        top = as_columns(import_extra("pandas", "dask").concat(aligned).astype(declared))
    # A word that the sample lacks is as much a slip as one that it has, and is named in a column that looked empty.
    return [
        Profile(column.name, replace(column.type, kind=column.kind, has_strays=not column.has_levels))
        for column in top
    ]


def compacted(X: Columns) -> Columns:
    """Return the same cells without the levels that only other rows had."""
    return Columns(tuple(column.compact() if column.has_levels else column for column in X))


def stacked(tables: Sequence[Columns]) -> Columns:
    half = len(tables) // 2  # By halves, since each join sorts the levels of both sides.
    return stacked(tables[:half]).followed_by(stacked(tables[half:])) if half else tables[0]


def row_hashes(X: Columns | np.ndarray) -> np.ndarray:
    """Return a uint64 for each row, which equal rows share in any part and on any machine."""
    pandas = import_extra("pandas", "dask")
    if isinstance(X, Columns):
        cells = [
            pandas.util.hash_array(np.append(column.levels, ""), categorize=False)[column.values]
            if column.has_levels
            else np.where(np.isnan(column.values), np.nan, column.values + 0.0)  # One NaN, and one zero.
            for column in X
        ]
        frame = pandas.DataFrame(dict(enumerate(cells)), copy=False)
    else:
        frame = pandas.DataFrame(X)
    return np.asarray(pandas.util.hash_pandas_object(frame, index=False))
