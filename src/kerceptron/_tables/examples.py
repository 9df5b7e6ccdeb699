"""The labelled rows of a training file: which column is the label, and which are inputs of what type."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from kerceptron._reading import Categories, ColumnType, SparseRows, Table
from kerceptron._tables.cells import Cells, ColumnCells, sparse_cells, take_categories
from kerceptron._tables.encoding import MAX_CATEGORIES
from kerceptron._tables.labels import check_labels, merge_label_case
from kerceptron._tables.matching import Layout, find_column
from kerceptron._tables.settings import FitSettings
from kerceptron._tables.words import counted, listing

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|idx|index|key|uid|row_?number)([\W_]|$))|[a-z](Id|ID)$")


@dataclass(frozen=True)
class Examples:
    """Rows that all have a label. `groups` numbers the values of the `--group` column."""

    layout: Layout
    cells: Cells
    labels: Categories
    groups: np.ndarray | None
    notices: list[str]


def unlabelled_notice(count: int) -> list[str]:
    return [f"Skipped {counted(count, 'row')} without a label."] if count else []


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
    label = (named["target"] or remaining)[-1]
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


def read_inputs(
    rows: Table | SparseRows,
    label: str | None,
    named: dict[str, list[str]],
    settings: FitSettings,
    notices: list[str],
) -> Cells:
    """Every column that a model can learn from. What is set aside or assumed is added to `notices`."""
    if isinstance(rows, SparseRows):
        values = sparse_cells(rows.matrix(rows.base, rows.width(rows.base))[0], rows.base)
        if not values.matrix.nnz:
            raise ValueError(f"{rows.name} has no value other than 0 to learn from.")
        return values
    cells = ColumnCells({}, {}, {})
    empty = []
    for name in rows.columns:
        if name in (label, *named["drop"], *named["group"]):
            continue
        type = ColumnType("category") if name in named["categorical"] else _infer(rows, name)
        if type.kind == "empty":
            empty.append(name)
        elif type.kind == "category":
            found = rows.categories(name)
            cells.categories[name] = found if settings.keep_case else found.merge_case()
        else:
            cells.numbers[name], cells.types[name] = rows.numbers(name, type), type
    if empty:
        notices.append(f"Set aside as empty: {listing(empty)}.")
    cells = _set_aside_ids(cells, [*named["keep"], *named["categorical"]], notices)
    _check_inputs(cells, rows.name, notices)
    return cells


def _infer(table: Table, name: str) -> ColumnType:
    try:
        return table.infer(name)
    except ValueError as error:
        raise ValueError(
            f"{error} If the column is not a quantity, name it with --categorical or --drop."
        ) from None


def _is_numeric_id(name: str, values: np.ndarray) -> bool:
    """Whole numbers that are named as an id, or that count the rows."""
    values = values[~np.isnan(values)]
    if len(values) < 5 or (values != np.round(values)).any():
        return False
    distinct = np.unique(values)
    counts_rows = len(values) >= 10 and len(distinct) == len(values) == distinct[-1] - distinct[0] + 1
    return counts_rows or (_ID_NAME.search(name) is not None and len(distinct) > len(values) / 2)


def _is_text_id(cells: Categories) -> bool:
    distinct, filled = len(cells.values), int((cells.codes >= 0).sum())
    return distinct == filled >= 5 or distinct > max(20, filled / 2)


def _set_aside_ids(cells: ColumnCells, kept: list[str], notices: list[str]) -> ColumnCells:
    texts = [name for name, values in cells.categories.items() if _is_text_id(values)]
    numbers = [
        name
        for name, x in cells.numbers.items()
        if cells.types[name].kind == "number" and _is_numeric_id(name, x)
    ]
    if len(texts) + len(numbers) == len(cells.categories) + len(cells.numbers):
        numbers = []  # A table of 1, 2, 3... and a label is an exercise, not a list of ids.
    ids = [name for name in numbers + texts if name not in kept]
    if ids:
        notices.append(
            f"Set aside as ids, with a different value in most rows: {listing(ids)}. --keep uses one."
        )
    return ColumnCells(
        {name: values for name, values in cells.numbers.items() if name not in ids},
        {name: values for name, values in cells.categories.items() if name not in ids},
        cells.types,
    )


def _check_inputs(cells: ColumnCells, file: str, notices: list[str]) -> None:
    if not cells.numbers and not cells.categories:
        raise ValueError(" ".join([f"{file} has no column to learn from besides the label.", *notices]))
    gaps = {name: np.isnan(values).sum() for name, values in cells.numbers.items()}
    if filled := [name for name, count in gaps.items() if count]:
        notices.append(f"Filled {counted(sum(gaps.values()), 'gap')} with the median, in {listing(filled)}.")
    if dates := [name for name in cells.numbers if cells.types[name].kind == "date"]:
        notices.append(f"Dates count as numbers of days: {listing(dates)}.")
    if wide := [name for name, values in cells.categories.items() if len(values.values) > MAX_CATEGORIES]:
        notices.append(f"Only the {MAX_CATEGORIES} commonest values are told apart in {listing(wide)}.")
