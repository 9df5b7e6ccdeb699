"""From a user's file to raw cells. We judge the head of a file, and Arrow splits the bulk.

`open_table` gives a `TableSource` of `Table` chunks, or a `LibsvmSource` of `SparseRows`.
Every fault in a file is a ValueError that names the file and, where there is one, the row and column.
"""

from kerceptron._data.columns.options import ReadOptions
from kerceptron._data.columns.table import Table
from kerceptron._data.reading.libsvm import LibsvmSource, SparseRows
from kerceptron._data.reading.opening import open_table
from kerceptron._data.reading.source import TableSource

__all__ = ["LibsvmSource", "ReadOptions", "SparseRows", "Table", "TableSource", "open_table"]
