"""Which columns of a training file are inputs. Empty ones are set aside, and so are ids.

A model that learns from an id scores well wherever the file was sorted by label, and fails on new rows.
"""

import re
from dataclasses import replace

import numpy as np

from kerceptron._data.columns import Column, Columns, ColumnType
from kerceptron._data.columns.kinds import seldom_repeat
from kerceptron._data.columns.levels import merge_case
from kerceptron._data.columns.lookalikes import names_a_quantity
from kerceptron._data.reading import SparseRows, Table
from kerceptron._data.words import counted, listing, private
from kerceptron._table_model.cells import Cells, read_sparse
from kerceptron._table_model.encoding import MAX_CATEGORIES
from kerceptron._table_model.learners import loss_of
from kerceptron._table_model.settings import FitSettings

_DIGITS_AND_SIGNS = re.compile(r"[\W\d]+")
_LISTED = 12
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|idx|index|key|uid|row[\W_]?(number|num|no|names?))([\W_]|$))|[a-z](Id|ID)$"
)
# These may also name a measurement, as in "atomic number".
_NUMBER_NAME = re.compile(r"(?i:(^|[\W_])(number|num|no|nr|nº|n°|code|serial)\.?$)|[a-z](Number|No)$|^#$")
# What pandas and R call an index that was saved once and read back.
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|level_0|\.\.\.1|row\.?names")
# Measurements show no repeat where this many are expected in 1 table of 400.
_EXPECTED_REPEATS = 6
# Fewer values, or values with more rows each, are a closed list such as the states of a country.
_MANY_NAMES, _MOST_ROWS_OF_NAME = 20, 200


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
    # pandas and R save an index as a first column without a name.
    has_index = table.columns[:1] == ("column_1",) and table.columns[1:2] != ("column_2",)
    found = [column for column in columns if _is_id(column, has_index and column.name == "column_1")]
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


def _is_numeric_id(name: str, values: np.ndarray, unnamed: bool) -> bool:
    """Whether these are whole numbers that are named as an id, or that are handed out one to a row."""
    values = values[~np.isnan(values)]
    if len(values) < 5 or (values != np.round(values)).any():
        return False
    distinct = np.unique(values)
    if unnamed or _INDEX_NAME.fullmatch(name):
        return len(distinct) >= 5  # Tables that were stacked each count from 0.
    if names_a_quantity(name):  # A table is often sorted by one, as by a year or a dose.
        return False
    if _ID_NAME.search(name):
        return len(distinct) > len(values) / 2
    if len(values) < 10 or len(distinct) < 0.95 * len(values):  # A few rows may have been entered twice.
        return False
    if _NUMBER_NAME.search(name) or _is_sorted(values):
        return True
    return len(distinct) == len(values) and _is_counter(distinct)


def _is_sorted(values: np.ndarray) -> bool:
    """Whether the values rise or fall, but for a few new starts, such as at each class."""
    return bool(abs((values[1:] > values[:-1]).mean() - 0.5) > 0.4)


def _is_counter(distinct: np.ndarray) -> bool:
    """Whether sorted values fill so much of their range that measurements would have repeated."""
    if max(-distinct[0], distinct[-1]) > 2**53:
        return False
    steps = np.diff(distinct).astype(np.int64)
    places, count = steps.sum() // np.gcd.reduce(steps) + 1, len(distinct)
    return bool(count == places or count * (count - 1) / (2 * places) > _EXPECTED_REPEATS)


def is_repeated_id(column: Column) -> bool:
    """Whether the column may name customers or sites, of which later rows could bring new ones."""
    if column.kind != "category":
        is_named = _ID_NAME.search(column.name) or _NUMBER_NAME.search(column.name)
        is_whole = column.kind == "number" and not (np.nan_to_num(column.values) % 1).any()
        if not (is_named and is_whole) or names_a_quantity(column.name):
            return False
    return len(column) > len(np.unique(column.values)) >= max(_MANY_NAMES, len(column) / _MOST_ROWS_OF_NAME)


def _is_id(column: Column, unnamed: bool) -> bool:
    if column.has_levels:
        return seldom_repeat(len(column.levels), int(column.counts().sum()))
    is_bare = column.kind == "number" and not column.type.unit
    return is_bare and _is_numeric_id(column.name, column.values, unnamed)
