"""Which columns of a training file are inputs, and of what type. Ids and empty columns are set aside."""

import numpy as np

from kerceptron._reading import ColumnType, SparseRows, Table
from kerceptron._tables.cells import Cells, ColumnCells, sparse_cells
from kerceptron._tables.encoding import MAX_CATEGORIES
from kerceptron._tables.ids import is_numeric_id, is_text_id, unnamed_index
from kerceptron._tables.settings import FitSettings
from kerceptron._tables.typed import is_free_text
from kerceptron._tables.words import counted, listing


def unlabelled_notice(count: int) -> list[str]:
    return [f"Skipped {counted(count, 'row')} without a label."] if count else []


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
    empty, ignored = [], []
    for name in rows.columns:
        if name in (label, *named["drop"], *named["group"]):
            continue
        if rows.declared.get(name) == "ignored" and name not in (*named["keep"], *named["categorical"]):
            ignored.append(name)
            continue
        type = ColumnType("category") if name in named["categorical"] else _infer(rows, name)
        if type.kind == "empty":
            empty.append(name)
        elif type.kind == "category":
            found = rows.categories(name)
            cells.categories[name] = found if settings.keep_case else found.merge_case()
        else:
            cells.numbers[name], cells.types[name] = rows.numbers(name, type), type
    if ignored:
        notices.append(f"Set aside, as the file marks them: {listing(ignored)}. --keep uses one.")
    if empty:
        notices.append(f"Set aside as empty: {listing(empty)}.")
    kept = [*named["keep"], *named["categorical"]]
    prose = [name for name, values in cells.categories.items() if name not in kept and is_free_text(values)]
    cells = _set_aside_ids(
        cells, kept + prose * (settings.model == "auto"), unnamed_index(rows.columns), notices
    )
    if unused := [name for name in prose if name not in cells.categories]:
        notices.append(f"`kerceptron auto` learns from free text, such as {listing(unused)}.")
    if not cells.numbers and not cells.categories:
        raise ValueError(" ".join([f"{rows.name} has no column to learn from besides the label.", *notices]))
    if settings.model != "auto":
        notices += _encoding_notices(cells)
    return cells


def _infer(table: Table, name: str) -> ColumnType:
    try:
        return table.infer(name)
    except ValueError as error:
        raise ValueError(
            f"{error} If the column is not a quantity, name it with --categorical or --drop."
        ) from None


def _set_aside_ids(
    cells: ColumnCells, kept: list[str], unnamed: str | None, notices: list[str]
) -> ColumnCells:
    texts = [name for name, values in cells.categories.items() if is_text_id(values)]
    numbers = [
        name
        for name, x in cells.numbers.items()
        if cells.types[name].kind == "number" and is_numeric_id(name, x, name == unnamed)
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


def _encoding_notices(cells: ColumnCells) -> list[str]:
    notices = []
    missing = {name: np.isnan(values).sum() for name, values in cells.numbers.items()}
    if filled := [name for name, count in missing.items() if count]:
        notices.append(
            f"Filled {counted(sum(missing.values()), 'missing value')} with the median, in {listing(filled)}."
        )
    if dates := [name for name in cells.numbers if cells.types[name].kind == "date"]:
        notices.append(f"Dates count as numbers of days: {listing(dates)}.")
    if wide := [name for name, values in cells.categories.items() if len(values.values) > MAX_CATEGORIES]:
        notices.append(f"Only the {MAX_CATEGORIES} commonest values are told apart in {listing(wide)}.")
    return notices
