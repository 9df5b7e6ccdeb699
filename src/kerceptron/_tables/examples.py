"""The labelled rows of a training file: which column is the label, and which rows belong together."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kerceptron._reading import Categories, SparseRows, Table
from kerceptron._tables.cells import Cells, take_categories
from kerceptron._tables.inputs import read_inputs, unlabelled_notice
from kerceptron._tables.labels import check_labels, merge_label_case
from kerceptron._tables.matching import Layout, find_column, missing_label_advice
from kerceptron._tables.settings import FitSettings


@dataclass(frozen=True)
class Examples:
    """Rows that all have a label. `groups` numbers the values of the `--group` column."""

    layout: Layout
    cells: Cells
    labels: Categories
    groups: np.ndarray | None
    notices: list[str]


def name_columns(source: Any, settings: FitSettings) -> dict[str, list[str]]:
    """For each option that takes columns, their names in this file."""
    given = {"target": [settings.target], "group": [settings.group]}
    given |= {option: getattr(settings, option) for option in ("drop", "keep", "categorical")}
    return {
        option: [find_column(column, source, f"--{option}") for column in columns if column is not None]
        for option, columns in given.items()
    }


def choose_label(source: Any, named: dict[str, list[str]]) -> str:
    remaining = [name for name in source.columns if name not in (*named["drop"], *named["group"])]
    if not remaining:
        raise ValueError(f"No column of {source.name} is left to be the label.")
    label = (named["target"] or [name for name in remaining if name == source.label] or remaining)[-1]
    if label not in remaining:
        raise ValueError(f"{label!r} is the label, so it cannot also be given to --drop or --group.")
    return label


def gather_examples(
    source: Any, rows: Table | SparseRows, settings: FitSettings, *, complete: bool
) -> Examples:
    """`rows` are all of the source or, if not `complete`, the start of a stream."""
    named = name_columns(source, settings)
    if isinstance(rows, SparseRows):
        layout, labels = Layout("label"), rows.labels
    else:
        layout = Layout(choose_label(source, named), source.columns, source.has_header)
        labels = rows.categories(layout.label)
    labelled = np.flatnonzero(labels.codes >= 0)
    notices = unlabelled_notice(len(rows) - len(labelled)) if complete else []
    if complete and isinstance(rows, Table):
        notices += missing_label_advice(rows, layout.label, labels)
    labels = labels if settings.keep_case else merge_label_case(labels, notices)
    check_labels(labels, layout.label, rows, complete=complete)

    rows = rows if len(labelled) == len(rows) else rows.take(labelled)
    cells = read_inputs(rows, layout.label, named, settings, notices)
    groups = _group_numbers(rows, named["group"][0]) if isinstance(rows, Table) and named["group"] else None
    return Examples(layout, cells, take_categories(labels, labelled), groups, notices)


def _group_numbers(table: Table, name: str) -> np.ndarray:
    """A row with a gap is a group of its own."""
    codes = table.categories(name).merge_case().codes
    return np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)
