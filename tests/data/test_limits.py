"""Each stated limit, from both sides."""

import gzip
import random
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kerceptron._data.reading import limits
from tests.data.files import read, write, write_parquet, write_workbook, zipped


def test_columns(tmp_path):
    def wide(columns):
        return write(tmp_path, (",".join(["7"] * columns) + "\n") * 2)

    assert len(read(wide(20_000)).columns) == 20_000
    with pytest.raises(ValueError, match="20,001 columns, and the limit is 20,000"):
        read(wide(20_001))


def test_columns_in_typed_forms(tmp_path, monkeypatch):
    forms = [
        write_workbook(tmp_path, Data=[["a", "b"], [1, 2]]),
        write_parquet(tmp_path, "SELECT 1 AS a, 2 AS b"),
        pd.DataFrame({"a": [1], "b": [2]}),
    ]
    for form in forms:
        monkeypatch.setattr(limits, "MAX_COLUMNS", 2)
        assert read(form).columns == ("a", "b")
        monkeypatch.setattr(limits, "MAX_COLUMNS", 1)
        with pytest.raises(ValueError, match="2 columns"):
            read(form)


def test_line_length(tmp_path):
    line = "0 1:2 #".ljust(2**24, "x")
    assert len(read(write(tmp_path, f"1 1:1\n{line}\n"))) == 2
    with pytest.raises(ValueError, match="row 2: the line is longer than the limit of 16,777,216"):
        read(write(tmp_path, f"1 1:1\n{line}x\n"))


def test_cell_length(tmp_path):
    cell = "x" * 131_072
    assert read(write(tmp_path, f"a,b\n1,u\n2,{cell}\n")).text("b") == ["u", cell]
    with pytest.raises(ValueError, match="row 3: a cell is longer than the limit of 131,072"):
        read(write(tmp_path, f"a,b\n1,u\n2,{cell}x\n"))


def test_feature_index(tmp_path):
    assert read(write(tmp_path, f"1 {2**26}:1\n")).width(1) == 2**26
    with pytest.raises(ValueError, match="above the limit of 67,108,864"):
        read(write(tmp_path, f"1 {2**26 + 1}:1\n"))


def test_packing_at_its_edges():
    for packed, unpacked in ((1, 2**25), (10**6, 300 * 10**6)):
        limits.check_packing("f", packed, unpacked)
        with pytest.raises(ValueError, match="f unpacks to more than 300 times"):
            limits.check_packing("f", packed, unpacked + 1)


def test_a_gzip_bomb(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREELY_UNPACKED_BYTES", 10_000)
    rng = random.Random(0)
    honest = "".join(f"{rng.random()},a\n" for _ in range(5000))
    assert len(read(write(tmp_path, gzip.compress(honest.encode())))) == 5000
    with pytest.raises(ValueError, match="unpacks to more than"):
        read(write(tmp_path, gzip.compress(b"1,a\n" * 10**6)))


def test_a_zip_or_parquet_bomb(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREELY_UNPACKED_BYTES", 10_000)
    pq.write_table(pa.table({"x": ["a" * 10**6]}), tmp_path / "t.parquet", compression="zstd")
    for path in (write(tmp_path, zipped({"t.csv": b"1,a\n" * 10**6})), tmp_path / "t.parquet"):
        with pytest.raises(ValueError, match="unpacks to more than"):
            read(path)


def test_a_workbook_bomb(tmp_path):
    path = write_workbook(tmp_path, Data=[["a", "b"], [1, 2]])
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 2**25)
    with pytest.raises(ValueError, match="unpacks to more than"):
        read(path)


def test_workbook_size(tmp_path, monkeypatch):
    path = write_workbook(tmp_path, Data=[["a", "b"], [1, 2]])
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", size)
    assert len(read(path)) == 1
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", size - 1)
    with pytest.raises(ValueError, match="the limit for a workbook"):
        read(path)


def test_a_sheets_span(tmp_path, monkeypatch):
    path = write_workbook(tmp_path, Data=[["a", "b"], [1, 2]])
    book = openpyxl.load_workbook(path)
    book.active["XFD1048576"].number_format = "0.0"
    book.save(path)
    monkeypatch.setattr(limits, "MAX_SHEET_CELLS", 4)
    assert len(read(path)) == 1
    monkeypatch.setattr(limits, "MAX_SHEET_CELLS", 3)
    with pytest.raises(ValueError, match="spans 4 cells"):
        read(path)
    monkeypatch.undo()
    book.active["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(ValueError, match="spans 17,179,869,184 cells"):
        read(path)


def test_a_table_too_large_for_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("kerceptron._runtime.errors._ALWAYS_FITS", 0)
    monkeypatch.setattr("kerceptron._runtime.errors.memory_bytes", lambda: 10_000)
    assert len(read(write(tmp_path, "1,a\n" * 10))) == 10
    with pytest.raises(ValueError, match="--model budget"):
        read(write(tmp_path, "1,a\n" * 1000))
