"""Predicting on a file of any length, in its own order."""

import os
from collections.abc import Sequence
from typing import Any, TextIO

import numpy as np

from kerceptron._output import PathLike, check_output
from kerceptron._progress import progress_bar
from kerceptron._reading import ReadOptions
from kerceptron._tables.csv import open_sheet
from kerceptron._tables.matching import find_column
from kerceptron._tables.model import predict_cells, require_probabilities
from kerceptron._workflows.sources import apply_to, paths_among


def predict_file(
    model: Any,
    data: Any,
    output: PathLike | TextIO,
    *,
    probabilities: bool = False,
    id_columns: Sequence[str | int] = (),
    read: ReadOptions | None = None,
    progress: bool = False,
) -> list[str]:
    """Write a CSV with a `prediction` for each row of `data`, and return the notices.

    Parameters
    ----------
    model : a `TableModel`, an estimator fitted in Python, or the path of either.
    data : a path, "-" for standard input, or a pandas DataFrame.
    output : a path or an open text stream.
    probabilities : add a `probability_CLASS` column for each class.
    id_columns : columns of `data` to copy in front of the prediction.
    """
    if isinstance(output, str | os.PathLike):
        check_output(output, paths_among(model, data))
    with (
        apply_to(model, data, read) as applied,
        open_sheet(output) as sheet,
        progress_bar("Predicting", None, progress) as update,
    ):
        classes = applied.model.classes
        if probabilities:
            require_probabilities(applied.model)
        wanted = [id_columns] if isinstance(id_columns, str | int) else id_columns
        carried = [find_column(column, applied.source, "--id") for column in wanted]
        added = ["prediction", *(f"probability_{name}" for name in classes if probabilities)]
        header = [sheet.texts([*(f"input_{name}" if name in added else name for name in carried), *added])]
        labels = np.array(sheet.texts(classes), dtype=object)
        rows = 0
        for chunk in applied.chunks:
            prediction = predict_cells(applied.model, applied.matcher.cells(chunk))
            columns = [
                *(sheet.texts(chunk.text(name)) for name in carried),
                labels[prediction.classes].tolist(),
            ]
            if probabilities and prediction.probabilities is not None:
                columns += prediction.probabilities.round(6).T.tolist()
            # The header waits for the first rows, so that a refused file prints nothing.
            sheet.write_rows(header if rows == 0 else [])
            sheet.write_rows(zip(*columns, strict=True))
            rows += len(chunk)
            update(rows, f"{rows:,} rows")
    return applied.notices()
