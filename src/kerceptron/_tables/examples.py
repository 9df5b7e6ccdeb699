"""The labelled rows of a training file: which column is the label, and which rows belong together."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kerceptron._columns import Column
from kerceptron._columns.levels import merge_case
from kerceptron._reading import SparseRows, Table
from kerceptron._tables.cells import Cells
from kerceptron._tables.inputs import read_inputs, unlabelled_notice
from kerceptron._tables.labels import check_labels, merged_labels
from kerceptron._tables.matching import Layout, find_column, missing_label_advice
from kerceptron._tables.settings import FitSettings, learner_of
from kerceptron._tables.targets import numeric_target
from kerceptron._tables.words import listing

_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Examples:
    """Rows that all have a label.

    Attributes
    ----------
    labels : a category of classes, or numbers.
    groups, times : a number for each row, from the `--group` and `--time` columns. A missing time is NaN.
    """

    layout: Layout
    cells: Cells
    labels: Column
    groups: np.ndarray | None
    times: np.ndarray | None
    notices: list[str]


def some_rows(cells: Cells) -> Cells:
    return cells.take(np.sort(np.random.default_rng(0).permutation(len(cells))[:_SAMPLE_ROWS]))


def name_columns(source: Any, settings: FitSettings) -> dict[str, list[str]]:
    """Return, for each option that takes columns, their names in this file."""
    given = {"target": [settings.target], "group": [settings.group], "time": [settings.time]}
    given |= {option: getattr(settings, option) for option in ("drop", "keep", "categorical")}
    return {
        option: [find_column(column, source, f"--{option}") for column in columns if column is not None]
        for option, columns in given.items()
    }


def choose_label(source: Any, named: dict[str, list[str]]) -> str:
    remaining = [
        name for name in source.columns if name not in (*named["drop"], *named["group"], *named["time"])
    ]
    if not remaining:
        raise ValueError(f"No column of {source.name} is left to be the label.")
    label = (named["target"] or [name for name in remaining if name == source.label] or remaining)[-1]
    if label not in remaining:
        raise ValueError(f"{label!r} is the label, so it cannot also be given to --drop, --group or --time.")
    return label


def gather_examples(
    source: Any, rows: Table | SparseRows, settings: FitSettings, *, complete: bool
) -> Examples:
    """`rows` are all of the source or, if not `complete`, the start of a stream."""
    named = name_columns(source, settings)
    is_table = isinstance(rows, Table)
    layout = (
        Layout(choose_label(source, named), source.columns, source.has_header)
        if is_table
        else Layout("label")
    )
    notices: list[str] = []
    labels = None
    if "regress" in learner_of(settings).estimators:
        labels = numeric_target(rows, layout.label, settings.task, notices)
    if labels is None:
        labels = _classes(rows, layout.label, settings, notices, complete=complete)
    else:
        notices += unlabelled_notice(int(labels.is_missing.sum()))
    labelled = np.flatnonzero(~labels.is_missing)
    rows = rows if len(labelled) == len(rows) else rows.take(labelled)
    cells = read_inputs(rows, layout.label, named, settings, notices)
    groups = _group_numbers(rows, named["group"][0]) if isinstance(rows, Table) and named["group"] else None
    times = _times(rows, named["time"][0]) if isinstance(rows, Table) and named["time"] else None
    return Examples(layout, cells, labels[labelled], groups, times, notices)


def _classes(
    rows: Table | SparseRows, name: str, settings: FitSettings, notices: list[str], *, complete: bool
) -> Column:
    labels = rows.labels if isinstance(rows, SparseRows) else rows.categories(name)
    if complete:
        notices += unlabelled_notice(int(labels.is_missing.sum()))
        notices += missing_label_advice(rows, name, labels) if isinstance(rows, Table) else []
    labels = labels if settings.keep_case else merged_labels(labels, notices)
    check_labels(labels, name, rows, complete=complete)
    return labels


def _times(table: Table, name: str) -> np.ndarray:
    if (form := table.infer_quantity(name)).kind not in ("date", "number"):
        held = "is empty" if form.kind == "empty" else f"holds {listing(table.categories(name).levels, 3)}"
        raise ValueError(f"--time needs dates or numbers, and {name!r} of {table.name} {held}.")
    return table.numbers(name, form)


def _group_numbers(table: Table, name: str) -> np.ndarray:
    """Return a number for each row. A row with a gap is a group of its own."""
    codes = merge_case(table.categories(name)).values
    return np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)
