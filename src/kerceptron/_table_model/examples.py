"""The labelled rows of a training file: which column is the label, and which rows belong together."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from kerceptron._data.columns import Column, Columns, Profile
from kerceptron._data.columns.levels import merge_case
from kerceptron._data.reading import SparseRows, Table
from kerceptron._data.words import listing
from kerceptron._table_model.cells import Cells
from kerceptron._table_model.inputs import read_inputs
from kerceptron._table_model.labels import read_labels
from kerceptron._table_model.learners import loss_of
from kerceptron._table_model.matching import Layout, find_column
from kerceptron._table_model.settings import OPTIONS, FitSettings
from kerceptron._table_model.weights import RowWeights, rows_that_count, with_labels

_SAMPLE_ROWS = 1000
_ROLES = ("drop", "group", "time", "series", "weight", "exposure")


@dataclass(frozen=True)
class Examples:
    """Rows that all have a label.

    Attributes
    ----------
    labels : a category of classes, or numbers.
    groups : a number for each row, from the `--group` column.
    time, by : the columns of `--time` and `--by`.
    weight, exposure : the name of the `--weight` column, and how to read that of `--exposure`.
    directions : 1 for each `--increasing` input, and -1 for each `--decreasing` one.
    series : the names of the inputs that `--series` gives.
    """

    layout: Layout
    cells: Cells
    labels: Column
    notices: list[str]
    weights: RowWeights
    groups: np.ndarray | None
    time: Column | None
    by: Column | None
    weight: str | None
    exposure: Profile | None
    directions: dict[str, int]
    series: list[str]


def some_rows(cells: Cells) -> Cells:
    return cells.take(np.sort(np.random.default_rng(0).permutation(len(cells))[:_SAMPLE_ROWS]))


def name_columns(source: Any, settings: FitSettings) -> dict[str, list[str]]:
    """Return, for each option that takes columns, their names in this file."""
    named = {}
    for name in (name for name, option in OPTIONS.items() if option.value == "COLUMN"):
        given = getattr(settings, name)
        columns = given if isinstance(given, tuple) else [] if given is None else [given]
        named[name] = [find_column(column, source, f"--{name}") for column in columns]
    return named


def choose_label(source: Any, named: dict[str, list[str]]) -> str:
    """Return `--target`, or else the column that the file calls the class, or the last one without a role."""
    roles = {name: option for option in _ROLES for name in named[option]}
    remaining = [name for name in source.columns if name not in roles and name not in named["by"]]
    if not remaining and not named["target"]:
        raise ValueError(f"No column of {source.name} is left to be the label.")
    label = (named["target"] or [name for name in remaining if name == source.label] or remaining)[-1]
    if label in roles:
        raise ValueError(f"{label!r} is the label, so it cannot also be given to --{roles[label]}.")
    return label


def gather_examples(
    source: Any, rows: Table | SparseRows, settings: FitSettings, *, complete: bool
) -> Examples:
    """Return the rows to learn from. `rows` are all of the source or, if not `complete`, the start of a stream."""
    named = name_columns(source, settings)
    layout = Layout("label")
    if isinstance(rows, Table):
        layout = Layout(choose_label(source, named), source.columns, source.has_header, older_rules=False)
    weight, exposed, group, time, by = (
        next(iter(named[option]), None) for option in ("weight", "exposure", "group", "time", "by")
    )
    if weight and weight == exposed:
        raise ValueError("--exposure weighs the rows already, so its column cannot be --weight too.")
    notices: list[str] = []
    labels = read_labels(rows, layout.label, settings, notices, complete=complete)
    labelled, labels = with_labels(rows, labels, loss_of(settings))
    exposure = Profile(exposed, labelled.infer_quantity(exposed)) if exposed else None
    kept, labels, weights = rows_that_count(labelled, labels, weight, exposure, notices)
    if len(kept) < len(labelled) and len(np.unique(labels.values)) < 2:
        raise ValueError(f"The rows of {rows.name} that weigh more than 0 do not differ in their label.")
    cells = read_inputs(kept, layout.label, named, settings, notices)
    kinds = {column.name: column.kind for column in cells} if isinstance(cells, Columns) else {}
    if absent := [name for name in named["series"] if name not in kinds]:
        raise ValueError(f"--series cannot name {absent[0]!r}, which is not one of the model's inputs.")
    return Examples(
        layout,
        cells,
        labels,
        notices,
        weights,
        group_numbers(merge_case(kept.categories(group, are_inputs=True)).values) if group else None,
        _time_column(kept, time) if time else None,
        read_by(kept, by) if by else None,
        weight,
        exposure,
        _directions(kinds, labels, named, settings),
        named["series"],
    )


def _directions(
    kinds: Mapping[str, str], labels: Column, named: dict[str, list[str]], settings: FitSettings
) -> dict[str, int]:
    """Return each constrained column's direction, and refuse a constraint that cannot hold."""
    directions: dict[str, int] = {}
    for option, direction in (("increasing", 1), ("decreasing", -1)):
        for name in named[option]:
            if len(labels.levels) > 2:
                fault = f"needs a number or two classes, and {labels.name!r} has {len(labels.levels)} classes"
            elif name not in kinds:
                fault = f"needs an input of the model, and {name!r} is none"
            elif kinds[name] != "number":
                fault = f"needs a column of numbers, and {name!r} is a {kinds[name]} column"
            elif name in named["time"]:
                fault = f"cannot name {name!r}, whose trend --time chooses"
            elif directions.setdefault(name, direction) != direction:
                fault = f"and --increasing cannot both name {name!r}"
            else:
                continue
            raise ValueError(f"--{option} {fault}.")
    if directions and labels.has_levels and settings.positive is None:
        raise ValueError(
            f"A constraint is on the probability of one class. Name it with --positive: {listing(labels.levels)}."
        )
    return directions


def read_by(table: Table, name: str) -> Column:
    """Return the column of `--by`, as numbers, as dates, or else as categories."""
    with suppress(ValueError):  # Numbers with stray words serve as categories.
        if (written := table.infer(name)).kind in ("number", "date"):
            return table.read(name, written)
    return merge_case(table.categories(name, are_inputs=True))


def _time_column(table: Table, name: str) -> Column:
    if (form := table.infer_quantity(name)).kind not in ("date", "number"):
        held = "is empty" if form.kind == "empty" else f"holds {listing(table.categories(name).levels, 3)}"
        raise ValueError(f"--time needs dates or numbers, and {name!r} of {table.name} {held}.")
    return table.read(name, form)


def group_numbers(codes: np.ndarray) -> np.ndarray:
    """Return a number for each row. A row with a gap, whose code is negative, is a group of its own."""
    return np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)
