"""Predicting on a file of any length, in its own order."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TextIO

import numpy as np

from kerceptron._core.estimator import Estimator, fitted_state
from kerceptron._data.columns import Column
from kerceptron._data.reading import ReadOptions, SparseRows, Table
from kerceptron._data.words import listing
from kerceptron._runtime.output import PathLike
from kerceptron._runtime.progress import progress_bar
from kerceptron._table_model.answers import Prediction, predict_cells, predict_values
from kerceptron._table_model.cells import Cells
from kerceptron._table_model.csv import open_sheet
from kerceptron._table_model.matching import find_column
from kerceptron._table_model.model import TableModel, require_intervals, require_probabilities, with_cutoff
from kerceptron.tables._workflows.sources import ModelOrPath, apply_to, check_outputs

Answers = dict[str, np.ndarray | Column | list[str]]


def predict_file(
    model: ModelOrPath,
    data: Any,
    output: PathLike | TextIO,
    *,
    probabilities: bool = False,
    id_columns: Sequence[str | int] = (),
    read: ReadOptions | None = None,
    progress: bool = False,
    interval: float | None = None,
    reasons: int = 0,
    threshold: float | None = None,
    positive: str | None = None,
) -> list[str]:
    """Write a CSV with a `prediction` for each row of `data`, and return the notices.

    Parameters
    ----------
    model : a `TableModel`, an estimator fitted in Python, or the path of either.
    data : a path, "-" for standard input, or a data frame.
    output : a path or an open text stream.
    probabilities : add a `probability_CLASS` column for each class.
    id_columns : columns of `data` to copy in front of the prediction.
    read : how to read the file, where it leaves that open.
    progress : show a bar on standard error.
    interval : for a number, add `lower` and `upper`, between which it lies with this chance.
    reasons : add this many columns, `reason_1` and so on, with the inputs that weigh most in each row.
    threshold, positive : of two classes, predict `positive` from this probability up.
    """
    check_outputs([output], [model, data])
    with (
        apply_to(model, data, read) as (matcher, chunks),
        open_sheet(output) as sheet,
        progress_bar("Predicting", None, progress) as update,
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Intervals of .* may not hold")  # A notice says so, once.
        fitted = with_cutoff(matcher.model, threshold, positive)
        if probabilities:
            require_probabilities(fitted)
        if interval is not None:
            require_intervals(fitted, interval)
        explain = reason_columns(fitted, reasons)
        wanted = [id_columns] if isinstance(id_columns, str | int) else id_columns
        carried = [find_column(column, matcher.source, "--id") for column in wanted]
        rows = 0
        for chunk in chunks:
            cells = matcher.cells(chunk)
            is_plain = not probabilities and interval is None
            prediction = predict_values(fitted, cells) if is_plain else predict_cells(fitted, cells, interval)
            added = {**_answers(fitted, prediction, probabilities), **explain(cells)}
            sheet.write_columns(copied_columns(chunk, carried, added) | added)
            rows += len(chunk)
            update(rows, f"{rows:,} rows")
    return matcher.notices() + _interval_notice(fitted, interval) + _reasons_notice(fitted, reasons)


def _interval_notice(model: TableModel, coverage: float | None) -> list[str]:
    if coverage is None or not isinstance(model.estimator, Estimator):
        return []
    most = getattr(fitted_state(model.estimator).function, "most_coverage", None)
    if most is None or coverage <= most:
        return []
    return [
        f"The model held out too few rows to support --interval {coverage:g}. These are its widest bounds, "
        f"which hold about {most:.2%} of new rows."
    ]


def _reasons_notice(model: TableModel, count: int) -> list[str]:
    """Return a notice that names the class that the amounts are of: in a row of the other, they are negative."""
    if not count or model.task != "classify" or len(model.classes) != 2:
        return []
    positive = model.classes[model.positive_position]
    return [f"In the reasons, + is toward {listing([positive])} and - is away from it."]


def copied_columns(rows: Table | SparseRows, names: list[str], added: Answers) -> Answers:
    """Return the columns of `--id`. One with the name of an added column gets input_ in front."""
    if not isinstance(rows, Table):
        return {}
    return {f"input_{name}" if name in added else name: rows.text(name) for name in names}


def reason_columns(
    model: TableModel, count: int, scale: float = 1.0
) -> Callable[[Cells], Mapping[str, list[str]]]:
    """Return what makes `count` columns of reasons for some rows, with their amounts times `scale`."""
    if count < 0:
        raise ValueError(f"--reasons cannot be negative, as {count} is.")
    if count == 0:
        return lambda cells: {}
    from kerceptron._explain import Reasons

    return Reasons(model, count, scale)


def _answers(model: TableModel, prediction: Prediction, probabilities: bool) -> Answers:
    values = prediction.values
    answers: Answers = {"prediction": values}
    if model.task != "regress":
        answers["prediction"] = Column("prediction", "category", values, np.array(model.classes, object))
    if values.ndim > 1:
        answers = {f"prediction_{place}": column for place, column in enumerate(values.T, 1)}
    if model.task == "outliers" and prediction.scores is not None:
        answers["score"] = prediction.scores[:, 1] - prediction.scores[:, 0]
    if probabilities and prediction.probabilities is not None:
        names = (f"probability_{name}" for name in model.classes)
        answers |= zip(names, prediction.probabilities.round(6).T, strict=True)
    if prediction.interval is not None:
        answers |= zip(("lower", "upper"), prediction.interval.T, strict=True)
    return answers
