"""One typed table, whatever it came from: raw cells, the inference of their kinds, and typed columns."""

from kerceptron._data.columns.column import Column, Columns, ColumnType, Kind, number_distinct_rows
from kerceptron._data.columns.conversion import as_columns
from kerceptron._data.columns.profile import Profile

__all__ = ["Column", "ColumnType", "Columns", "Kind", "Profile", "as_columns", "number_distinct_rows"]
