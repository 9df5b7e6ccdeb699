"""Users' tables, read as they were saved. We judge the head of a file, and Arrow splits and types the bulk.

`open_table` gives a `TableSource` of `Table` chunks, or a `LibsvmSource` of `SparseRows`.
Every fault in a file is a ValueError that names the file and, where there is one, the row and column.
"""

from kerceptron._reading.categories import Categories, canonical, commonest_spellings
from kerceptron._reading.libsvm import LibsvmSource, SparseRows
from kerceptron._reading.names import name_key
from kerceptron._reading.opening import open_table
from kerceptron._reading.options import ReadOptions
from kerceptron._reading.source import TableSource
from kerceptron._reading.table import ColumnType, Table

__all__ = [
    "Categories",
    "ColumnType",
    "LibsvmSource",
    "ReadOptions",
    "SparseRows",
    "Table",
    "TableSource",
    "canonical",
    "commonest_spellings",
    "name_key",
    "open_table",
]
