"""Typed, named columns: what the learned kernel takes in place of a matrix of numbers."""

from kerceptron._columns.column import Column, Columns, Kind
from kerceptron._columns.conversion import as_columns, as_table, kind_of_strings

__all__ = ["Column", "Columns", "Kind", "as_columns", "as_table", "kind_of_strings"]
