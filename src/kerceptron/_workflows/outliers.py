"""Ranking a table's rows from the most to the least unusual."""

from collections.abc import Sequence
from typing import Any, TextIO

import numpy as np

from kerceptron._allowance import expect
from kerceptron._engine.plain import plain_cost
from kerceptron._output import PathLike
from kerceptron._reading import open_table
from kerceptron._tables.csv import open_sheet
from kerceptron._tables.examples import name_columns
from kerceptron._tables.inputs import read_inputs
from kerceptron._tables.learners import learn_encoding
from kerceptron._tables.matching import Layout, find_column
from kerceptron._tables.model import TableModel, predict_cells
from kerceptron._tables.settings import FitSettings
from kerceptron._tables.words import column_listing, counted
from kerceptron._workflows.predict import Answers, copied_columns, reason_columns
from kerceptron._workflows.sources import check_outputs
from kerceptron.svm import OneClassSVM

MOST_FITTED_ROWS = 10_000
_FEWEST_ROWS = 3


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

    expect(2 * plain_cost(len(cells), len(cells), cells.width))
    encoding = learn_encoding(cells, settings)
    sample = np.sort(np.random.default_rng(settings.seed).permutation(len(cells))[:MOST_FITTED_ROWS])
    detector = OneClassSVM(gamma=settings.gamma or "scale").fit(encoding.encode(cells.take(sample)))
    model = TableModel(detector, Layout(""), encoding)
    scale = -1 / float(detector.offset_[0])
    scores = scale * np.diff(np.asarray(predict_cells(model, cells).scores))[:, 0]
    order = np.argsort(-scores, kind="stable")[:top]

    added: Answers = {"row": order + 1, "score": scores[order].round(6) + 0.0}  # Not -0.
    added |= reason_columns(model, reasons, scale)(cells.take(order))
    with open_sheet(output) as sheet:
        sheet.write_columns(copied_columns(rows.take(order), carried, added) | added)
    sampled = f", against a sample of {len(sample):,}" if len(sample) < len(cells) else ""
    return [*notices, f"Ranked {counted(len(cells), 'row')} by {column_listing(model.columns, 30)}{sampled}."]
