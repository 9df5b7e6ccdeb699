"""Users' files, read as they were saved: delimited text, workbooks, Parquet, LIBSVM and data frames.

`open_table` gives a `TableSource` (named columns) or a `LibsvmSource` (sparse rows with labels)::

    with open_table("clientes.csv", ReadOptions()) as source:
        if isinstance(source, TableSource):
            table = source.read()                 # or: for table in source.chunks(): ...
            kind = table.infer("ingresos")        # a ColumnType, to be stored in the model
            values = table.numbers("ingresos", kind)
            labels = table.categories("concedido").merge_case()
        else:
            rows = source.read()                  # or: for rows in source.chunks(): ...
            X, unseen = rows.matrix(base=rows.base, width=rows.width(rows.base))
        print(source.notices)

Every fault in a file is a ValueError that names the file and, where there is one, the row and column.
"""

from kerceptron._reading.categories import Categories, canonical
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
    "name_key",
    "open_table",
]
