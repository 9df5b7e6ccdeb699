"""The kernel matrix of a table's rows."""

import csv
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from kerceptron._core.kernel_mixin import needs_non_negative
from kerceptron._data.reading import Table, open_table
from kerceptron._runtime.output import atomic_path
from kerceptron._table_model.csv import open_sheet
from kerceptron._table_model.encoding import ColumnEncoding, Encoding, Scale, learn_features
from kerceptron._table_model.examples import choose_label, name_columns
from kerceptron._table_model.inputs import read_inputs
from kerceptron._table_model.settings import FitSettings
from kerceptron.kernels._resolve import resolve_kernel

MAX_MATRIX_ROWS = 20_000


def _unscaled(encoding: Encoding) -> Encoding:
    if isinstance(encoding, ColumnEncoding):
        return ColumnEncoding(
            encoding.profiles, tuple(Scale(number.fill, 0, 1) for _, number in encoding.numbers)
        )
    return replace(
        encoding, offset=0 * encoding.offset, scale=np.ones_like(encoding.scale), non_negative=False
    )


def table_kernel(
    data: Any, settings: FitSettings, *, labelled: bool, raw: bool
) -> tuple[np.ndarray, list[str]]:
    """Return the matrix that `fit` would use or, if `raw`, that of the numbers as written; and the notices."""
    if not labelled and settings.target is not None:
        raise ValueError("--target names a label, and --no-label says that there is none.")
    with open_table(data, settings.read) as source:
        chunks: list[Any] = []
        for chunk in source.chunks():
            chunks.append(chunk)
            if sum(map(len, chunks)) > MAX_MATRIX_ROWS:
                raise ValueError(
                    f"{source.name} has over {MAX_MATRIX_ROWS:,} rows, the limit for a kernel matrix. In "
                    "Python, a kernel's apply gives the matrix times weights without holding it."
                )
    rows, named, notices = chunks[0].join(chunks), name_columns(source, settings), list(source.notices)
    label = choose_label(source, named) if labelled and isinstance(rows, Table) else None
    if label is not None and settings.target is None:
        notices.append(f"Left out {label!r} as the label. --no-label uses it too.")
    cells = read_inputs(rows, label, named, settings, notices)
    encoding = learn_features(cells, needs_non_negative(settings.kernel))
    X = (_unscaled(encoding) if raw else encoding).encode(cells)
    kernel = resolve_kernel(
        settings.kernel or "rbf", settings.gamma or "scale", settings.degree or 3, settings.coef0 or 0, X
    )
    scaling = "as written" if raw else "scaled as fit scales them (--raw leaves them as written)"
    return kernel(X), [*notices, f"The kernel is {kernel!r}, on numbers {scaling}."]


def write_matrix(matrix: np.ndarray, output: Path | TextIO) -> None:
    """Write NumPy's format for a name that ends in .npy, and otherwise CSV without a header."""
    if isinstance(output, Path) and output.suffix.lower() == ".npy":
        with atomic_path(output) as draft, draft.open("wb") as file:
            np.save(file, matrix)
        return
    with open_sheet(output) as sheet:
        if sheet.stream.isatty():
            print(np.array2string(matrix, 120, 3, suppress_small=True, threshold=225), file=sheet.stream)
        else:
            csv.writer(sheet.stream, lineterminator="\n").writerows(row.tolist() for row in matrix)
