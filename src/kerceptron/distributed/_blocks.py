"""Dask arrays and data frames, as lists of blocks of whole rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from kerceptron._runtime.errors import import_extra


def is_lazy(data: Any) -> bool:
    return bool(import_extra("dask", "dask").is_dask_collection(data))


def as_lazy(data: Any) -> Any:
    """Return lazy data as it is, and data in memory as an array of one block."""
    if is_lazy(data):
        return data
    array = data if hasattr(data, "tocsr") else np.asarray(data)
    return import_extra("dask.array", "dask").from_array(array, chunks=-1)


def in_whole_rows(X: Any, name: str = "X") -> Any:
    """Return a lazy table whose blocks each hold all the columns, or raise if X is no such table."""
    if not is_lazy(X) or not hasattr(X, "ndim"):
        raise ValueError(
            f"{name} must be a Dask array or data frame, not {type(X).__name__}. For data in memory, "
            "use the estimator's own methods or dask.array.from_array."
        )
    if X.ndim != 2:
        raise ValueError(f"{name} must have rows and columns, but it has {X.ndim} dimension(s).")
    return X.rechunk({1: -1}) if hasattr(X, "chunks") and X.numblocks[1] > 1 else X


def blocks(data: Any) -> list[Any]:
    """Return a delayed value for each partition, in a graph that is not optimised yet.

    Optimised one by one, X and y would each run their own copy of a random step, and stop lining up.
    Optimising also fuses partitions, so that there would be fewer than `npartitions`.
    """
    delayed = data.to_delayed(optimize_graph=False)
    return list(delayed.ravel() if isinstance(delayed, np.ndarray) else delayed)


def pruned(data: Any) -> Any:
    """Return a frame that reads only the columns that it needs from its source. Its partitions are not fused."""
    return data.simplify() if hasattr(data, "simplify") else data


def as_tuple(*parts: Any) -> tuple[Any, ...]:
    return parts


def blocks_together(*tables: Any) -> list[tuple[Any, ...]]:
    """Return the blocks of tables that are cut alike, as a tuple for each partition.

    Frames are pruned as one, so that a random step which they share still runs once.
    """
    if not all(hasattr(table, "simplify") for table in tables):
        return list(zip(*map(blocks, tables), strict=True))
    together = import_extra("dask.dataframe", "dask").map_partitions(
        as_tuple,
        *tables,
        meta=(None, object),
        align_dataframes=False,
        enforce_metadata=False,
        transform_divisions=False,
    )
    return [tuple(block[place] for place in range(len(tables))) for block in blocks(pruned(together))]


def block_sizes(data: Any) -> tuple[float, ...]:
    """Return the number of rows in each block, or NaN where Dask does not know."""
    return tuple(data.chunks[0]) if hasattr(data, "chunks") else (np.nan,) * data.npartitions


def cut_like(X: Any, column: Any, name: str, *, several: bool = False) -> Any:
    """Return a lazy column, or `several`, cut as the rows of X are."""
    if column is None:
        raise ValueError(f"A fit requires {name} to be passed, but it is None.")
    column = as_lazy(column)
    if several and column.ndim == 2:
        column = in_whole_rows(column, name)
    elif column.shape[1:] not in ((), (1,)) or column.ndim == 0:
        raise ValueError(f"{name} must have one value for each row, in one column.")
    wanted, given = block_sizes(X), block_sizes(column)
    if np.isfinite([*wanted, *given]).all():
        if sum(wanted) != sum(given):
            raise ValueError(
                f"X and {name} have inconsistent numbers of samples: {sum(wanted)} and {sum(given)}."
            )
        column = column.rechunk({0: wanted})
    elif len(wanted) != len(given):
        raise ValueError(
            f"X has {len(wanted)} partitions and {name} has {len(given)}, and their sizes are not known. "
            "Take both from one data frame, or call to_dask_array(lengths=True) on each."
        )
    return column


@contextmanager
def blaming(partition: str) -> Iterator[None]:
    """Put the partition's name before the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{partition}: {error}") from error
