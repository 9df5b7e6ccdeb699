"""Ranking a table's rows from the most to the least unusual."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TextIO

import numpy as np
from scipy import sparse

from kerceptron._data.reading import open_table
from kerceptron._data.words import column_listing, counted
from kerceptron._runtime.output import PathLike
from kerceptron._table_model.answers import predict_cells
from kerceptron._table_model.csv import open_sheet
from kerceptron._table_model.encoding import Encoding, Scale, SparseEncoding, learn_features, stored_values
from kerceptron._table_model.examples import name_columns
from kerceptron._table_model.inputs import read_inputs
from kerceptron._table_model.learners import scale_gamma
from kerceptron._table_model.matching import Layout, find_column
from kerceptron._table_model.model import TableModel
from kerceptron._table_model.settings import FitSettings
from kerceptron.svm import OneClassSVM
from kerceptron.tables._workflows.predict import Answers, copied_columns, reason_columns
from kerceptron.tables._workflows.sources import check_outputs

MOST_FITTED_ROWS = 10_000
_FEWEST_ROWS = 3
# A value this many deviations out counts for nothing in a scale, so that it cannot hide the milder outliers.
_FAR = 10


def _bulk(values: np.ndarray) -> np.ndarray:
    """Return the values before the first, from the median out, that is `_FAR` times their deviation away.

    So a long, unbroken tail stays. So do half the values that differ from the median, however few they are.
    """
    distances = np.abs(values - np.median(values))
    rising = np.sort(distances[distances > 0])
    deviations = np.hypot.accumulate(rising) / np.sqrt(np.arange(1, len(rising) + 1))
    later_half = np.arange((len(rising) + 1) // 2, len(rising))
    far = later_half[rising[later_half] > _FAR * deviations[later_half - 1]]
    return values[distances < rising[far[0]]] if len(far) else values


def _scaled_by_the_bulk(encoding: Encoding, cells: Any) -> Encoding:
    """Return the encoding with each numeric column's centre and scale taken from the bulk of its values."""
    if isinstance(encoding, SparseEncoding):
        by_feature = sparse.csc_array(cells.matrix[:, encoding.columns])
        stored = np.split(np.abs(by_feature.data), by_feature.indptr[1:-1])
        return replace(encoding, scale=np.array([_bulk(values).max() for values in stored]))
    scales = []
    for column, number in encoding.numbers:
        values = np.nan_to_num(stored_values(cells.named[column.name]), nan=number.fill)
        scales.append(replace(Scale.learn(_bulk(values)), fill=number.fill))
    return replace(encoding, scales=tuple(scales))


def _clipped(X: Any) -> Any:
    """Return the features with far values brought in, for a variance that they do not rule."""
    return X.minimum(_FAR).maximum(-_FAR) if sparse.issparse(X) else np.clip(X, -_FAR, _FAR)


def rank_outliers(
    data: Any,
    output: PathLike | TextIO,
    settings: FitSettings,
    *,
    id_columns: Sequence[str | int] = (),
    top: int | None = None,
    reasons: int = 0,
) -> list[str]:
    """Write a CSV of the rows' numbers and scores, the most unusual first, and return the notices.

    A score is the detector's decision function over its offset, negated: up to 1 for a row that is like
    no other, 0 on the edge of the most usual half of the rows, and below 0 within it.
    """
    check_outputs([output], [data])
    if top is not None and top < 1:
        raise ValueError(f"--top must be at least 1, not {top}.")
    with open_table(data, settings.read) as source:
        rows = source.read()
    carried = [find_column(column, source, "--id") for column in id_columns]
    named, notices = name_columns(source, settings), list(source.notices)
    named["drop"] += [name for name in carried if name not in named["keep"]]
    cells = read_inputs(rows, None, named, settings, notices)
    if len(cells) < _FEWEST_ROWS:
        raise ValueError(f"{source.name} has {counted(len(cells), 'row')}, too few to tell what is usual.")

    encoding = _scaled_by_the_bulk(learn_features(cells), cells)
    sample = np.sort(np.random.default_rng(settings.seed).permutation(len(cells))[:MOST_FITTED_ROWS])
    X = encoding.encode(cells.take(sample))
    gamma = scale_gamma(settings, _clipped(X)) if settings.gamma in (None, "scale") else settings.gamma
    detector = OneClassSVM(gamma=gamma).fit(X)
    model = TableModel(detector, Layout(""), encoding)
    scale = -1 / float(detector.offset_[0])
    scores = scale * np.diff(np.asarray(predict_cells(model, cells).scores))[:, 0]
    order = np.argsort(-scores, kind="stable")[:top]

    added: Answers = {"row": order + 1, "score": scores[order].round(6) + 0.0}  # Not -0.
    added.update(reason_columns(model, reasons, scale)(cells.take(order)))
    with open_sheet(output) as sheet:
        sheet.write_columns(copied_columns(rows.take(order), carried, added) | added)
    sampled = f", against a sample of {len(sample):,}" if len(sample) < len(cells) else ""
    return [*notices, f"Ranked {counted(len(cells), 'row')} by {column_listing(model.columns, 30)}{sampled}."]
