"""Raw tables in parts: one kind for each column, and rows that can be compared across parts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kerceptron._columns import Columns, Kind, as_columns, kind_of_strings
from kerceptron._errors import import_extra


def kinds_in_part(X: Any) -> list[str | None]:
    """Return each column's kind, "strings" where the whole table must decide, or None if it is all missing."""
    if isinstance(X, Columns):
        return list(X.kinds)
    declared = [
        getattr(dtype, "name", "") == "category" for dtype in getattr(X, "dtypes", [None] * X.shape[1])
    ]
    kinds: list[str | None] = []
    for column, is_declared in zip(as_columns(X), declared, strict=True):
        if column.has_levels:
            kinds.append("category" if is_declared else "strings")
        else:
            kinds.append(None if np.isnan(column.values).all() else column.kind)
    return kinds


def shared_kinds(by_part: Mapping[str, Sequence[str | None]]) -> list[str]:
    """Return the kinds that one machine would find. Where parts disagree, the cells are taken as strings."""
    for name, kinds in by_part.items():
        if len(kinds) != len(by_part[first := next(iter(by_part))]):
            raise ValueError(f"{name}: its columns differ from those of {first.lower()}.")
    found = [set(filter(None, kinds)) or {"number"} for kinds in zip(*by_part.values(), strict=True)]
    return [kinds.pop() if len(kinds) == 1 else "strings" for kinds in found]


def kinds_to_read(kinds: Sequence[Any]) -> tuple[Kind, ...]:
    return tuple("category" if kind == "strings" else kind for kind in kinds)


def with_strings_judged(sample: Columns, kinds: Sequence[str]) -> Columns:
    """Return the sample with each column of strings taken as a category or as text."""
    return Columns(
        tuple(
            replace(column, kind=kind_of_strings(column.compact())) if kind == "strings" else column
            for column, kind in zip(sample, kinds, strict=True)
        )
    )


def compacted(X: Columns) -> Columns:
    """Return the same cells without the levels that only other rows had."""
    return Columns(tuple(column.compact() if column.has_levels else column for column in X))


def stacked(tables: Sequence[Columns]) -> Columns:
    half = len(tables) // 2  # By halves, since each join sorts the levels of both sides.
    return stacked(tables[:half]).followed_by(stacked(tables[half:])) if half else tables[0]


def table_bytes(X: Columns) -> int:
    # Python keeps about 60 bytes beside each string's characters.
    return sum(column.values.nbytes + sum(map(len, column.levels)) + 60 * len(column.levels) for column in X)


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
