"""Small files of every form, and what is read from them."""

import io
import zipfile

import duckdb
import openpyxl

from kerceptron._data.reading import ReadOptions, open_table
from kerceptron._table_model.encoding import stored_values


def write(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def zipped(members):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved.getvalue()


def write_workbook(folder, name="table.xlsx", **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(folder / name)
    return folder / name


def write_parquet(folder, query, name="table.parquet"):
    with duckdb.connect() as connection:
        connection.sql(query).write_parquet(str(folder / "draft"))
    return (folder / "draft").rename(folder / name)


def read(path, expected=(), **options):
    with open_table(path, ReadOptions(**options), expected=expected) as source:
        return source.read()


def notices(path, **options):
    with open_table(path, ReadOptions(**options)) as source:
        source.read()
        return " ".join(source.notices)


def values(path, expected=(), **options):
    """Each column as numbers, days since 1970 or canonical text, with None for a missing value."""
    table = read(path, expected, **options)
    return {column: column_values(table, column) for column in table.columns}


def column_values(table, column):
    kind = table.infer(column)
    if kind.kind in ("number", "date"):
        found = stored_values(table.read(column, kind))
        return [None if value != value else value for value in found.tolist()]
    return [value or None for value in table.categories(column).strings()]
