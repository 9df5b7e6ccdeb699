"""Which columns of a training file are inputs. Ids and empty columns are set aside."""

import re
from dataclasses import replace

from kerceptron._data.columns import Column, Columns, ColumnType
from kerceptron._data.columns.levels import merge_case
from kerceptron._data.reading import SparseRows, Table
from kerceptron._data.words import counted, listing, private
from kerceptron._table_model.cells import Cells, read_sparse
from kerceptron._table_model.encoding import MAX_CATEGORIES
from kerceptron._table_model.ids import is_id, unnamed_index
from kerceptron._table_model.learners import loss_of
from kerceptron._table_model.settings import FitSettings

_DIGITS_AND_SIGNS = re.compile(r"[\W\d]+")
_LISTED = 12


def read_inputs(
    rows: Table | SparseRows,
    label: str | None,
    named: dict[str, list[str]],
    settings: FitSettings,
    notices: list[str],
) -> Cells:
    """Return every column that a model can learn from. What is set aside or assumed is added to `notices`."""
    if isinstance(rows, SparseRows):
        values, _ = read_sparse(rows, rows.base, rows.width(rows.base))
        if not values.matrix.nnz:
            raise ValueError(f"{rows.name} has no value other than 0 to learn from.")
        return values
    kept = [*named["keep"], *named["categorical"]]
    if settings.is_learned:
        kept += [*named["time"], *named["series"], *named["increasing"], *named["decreasing"]]
    left_out = [label, *named["drop"], *named["group"], *named["weight"]]
    # A mean is in proportion to the exposure. A quantile is not, so its rate must be free to depend on that too.
    (left_out if loss_of(settings).share_below is None else kept).extend(named["exposure"])
    names = [name for name in rows.columns if name not in left_out]
    if ignored := [name for name in names if rows.declared.get(name) == "ignored" and name not in kept]:
        notices.append(f"Set aside, as the file marks them: {listing(ignored)}. --keep uses one.")
    types = {name: _type_of(rows, name, named) for name in names if name not in ignored}
    if empty := [name for name, found in types.items() if found.kind == "empty"]:
        notices.append(f"Set aside as empty: {listing(empty)}.")
    columns = [rows.read(name, found) for name, found in types.items() if found.kind != "empty"]
    prose = [column.name for column in columns if column.kind == "text"]
    if settings.is_learned:
        kept += prose
    else:
        plain = ColumnType("category")
        columns = [replace(c, kind="category", written=plain) if c.kind == "text" else c for c in columns]
    if not settings.keep_case:
        columns = _in_one_case(columns, notices)
    ids = _set_aside_ids(rows, columns, kept, notices)
    if unused := [name for name in prose if name in ids]:
        notices.append(f"`kerceptron auto` learns from free text, such as {listing(unused)}.")
    if not (columns := [column for column in columns if column.name not in ids]):
        raise ValueError(" ".join([f"{rows.name} has no column to learn from besides the label.", *notices]))
    if not settings.is_learned:
        notices += _encoding_notices(columns)
    return Columns(tuple(columns))


def _type_of(table: Table, name: str, named: dict[str, list[str]]) -> ColumnType:
    if name in named["categorical"]:
        return ColumnType("category")
    try:
        return table.infer(name)
    except ValueError as error:
        raise ValueError(
            f"{error} If the column is no quantity, give it to --categorical or --drop."
        ) from None


def _in_one_case(columns: list[Column], notices: list[str]) -> list[Column]:
    merged = [merge_case(column) if column.kind == "category" else column for column in columns]
    pairs = zip(columns, merged, strict=True)
    if names := listing(new.name for old, new in pairs if len(new.levels) < len(old.levels)):
        notices.append(f"Values that differ only in case are one, in {names}. --keep-case parts them.")
    return merged


def _set_aside_ids(table: Table, columns: list[Column], kept: list[str], notices: list[str]) -> list[str]:
    """Return the names of the columns that only name the rows, but for those that are `kept`."""
    found = [column for column in columns if is_id(column, column.name == unnamed_index(table.columns))]
    if len(found) == len(columns):  # A table of 1, 2, 3... and a label is an exercise, not a list of ids.
        found = [column for column in found if column.has_levels]
    if ids := [column for column in found if column.name not in kept]:
        shown = ", ".join(_with_examples(table, column) for column in ids[:_LISTED])
        more = f" and {len(ids) - _LISTED:,} more" if len(ids) > _LISTED else ""
        notice = "Set aside as ids, with a different value in most rows: {}. --keep uses one."
        notices += private([notice.format(shown + more)], notice.format(listing(each.name for each in ids)))
    return [column.name for column in ids]


def _with_examples(table: Table, column: Column) -> str:
    """Return the column's name, and two of its cells if they are digits, which may be a quantity misread."""
    cells = table.take((~column.is_missing).nonzero()[0][:2]).text(column.name)
    are_digits = all(map(_DIGITS_AND_SIGNS.fullmatch, cells))
    return listing([column.name]) + (f" (such as {listing(cells)})" if are_digits else "")


def _encoding_notices(columns: list[Column]) -> list[str]:
    notices = []
    missing = {column.name: int(column.is_missing.sum()) for column in columns if not column.has_levels}
    if filled := [name for name, count in missing.items() if count]:
        gaps = counted(sum(missing.values()), "missing value")
        notices.append(f"Filled {gaps} with the median, in {listing(filled)}.")
    if dates := [column.name for column in columns if column.kind == "date"]:
        notices.append(f"Dates count as numbers of days: {listing(dates)}.")
    if wide := [column.name for column in columns if len(column.levels) > MAX_CATEGORIES]:
        notices.append(f"Only the {MAX_CATEGORIES} commonest values are told apart in {listing(wide)}.")
    return notices
