"""Each form of a table gives the values of its clean twin."""

import bz2
import gzip
import io
import json
import lzma
import sys
import tempfile
import unicodedata
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kerceptron._data.reading import ReadOptions, open_table
from tests.data.files import notices, read, values, write, write_parquet, write_workbook, zipped

CLEAN = """años,pay,since,town,paid
23,1150.5,2024-01-31,León,no
45,3200,2023-12-01,Aragón,sí
31,-980.25,2024-02-15,León,no
52,4.125,2022-07-04,Aragón,sí
"""
VALUES = {
    "años": [23, 45, 31, 52],
    "pay": [1150.5, 3200, -980.25, 4.125],
    "since": [19753, 19692, 19768, 19177],
    "town": ["León", "Aragón", "León", "Aragón"],
    "paid": ["no", "sí", "no", "sí"],
}
LINES = CLEAN.splitlines()
HEADER, BODY = CLEAN.split("\n", 1)
TYPED = [HEADER.split(",")] + [
    [int(age), float(pay), date.fromisoformat(since), town, paid]
    for age, pay, since, town, paid in (line.split(",") for line in LINES[1:])
]
SPANISH = CLEAN.replace(",", ";").replace(".", ",").replace("1150", "1.150").replace("3200", "3.200")
RECORDS = [dict(zip(TYPED[0], row, strict=True)) for row in TYPED[1:]]
ATTRIBUTES = """@relation clients
@attribute 'años' integer [0, 99]
@ATTRIBUTE pay REAL
@attribute since date "yyyy-MM-dd"
@attribute town string
@attribute paid{no, sí}
"""
FORMS = {
    "arff": "% By town, age\n%\n" * 150 + f"{ATTRIBUTES}\n@data\n% a, b, c, d, e\n{BODY}%\n",
    "arff with quotes": f"{ATTRIBUTES}@data\n" + BODY.replace("León", "'León'"),
    "arff with double quotes": f"{ATTRIBUTES}@data\n" + BODY.replace("León", '"León"'),
    "keel": f"{ATTRIBUTES}@inputs pay, town\n@outputs paid\n@data\n" + BODY.replace(",", ", "),
    "orange": f"{HEADER}\nc,continuous,t,León Aragón,d\n,,,,class\n{BODY}".replace(",", "\t"),
    "json lines": "\n\n".join(json.dumps(record, default=str) for record in RECORDS),
    "json lines in a fence": "\n".join(["```", *(json.dumps(r, default=str) for r in RECORDS), "```"]),
    "zip": zipped({"d/": "", "d/t.csv": CLEAN, "__MACOSX/d/._t.csv": "x", "README.txt": "Clients"}),
    "single quotes": "\n".join("'" + line.replace(",", "','") + "'" for line in LINES),
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": SPANISH,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "aligned": "\n".join("".join(f"{cell:>12}" for cell in line.split(",")) for line in LINES),
    "aligned with decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "quoted": "\n".join('"' + line.replace(",", '","') + '"' for line in LINES),
    "markdown": "\n".join(
        f"| {line.replace(',', ' | ')} |" for line in [HEADER, "---," * 4 + "---", *LINES[1:]]
    ),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "bom": CLEAN.encode("utf-8-sig"),
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "Clients, by town\n\n" + CLEAN,
    "padded title": "Clients,,,,\n,,,,\n" + CLEAN,
    "export details": "Exported,2024-03-01\nRows,4\n" + CLEAN,
    "group names": "Person,Money,,Place,\n" + CLEAN,
    "units": f"{HEADER}\nyears,EUR,,,\n{BODY}",
    "no units": f"{HEADER}\n-,-,,,\n{BODY}",
    "a currency for a unit": f"{HEADER}\n,€,,,\n{BODY}",
    "separator line": "sep=;\n" + SPANISH,
    "commented header": "# " + CLEAN,
    "comment": CLEAN.replace("no\n45", "no\n# checked\n45"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "totals": CLEAN + "Total,3374.375,,,\n",
    "footnote": CLEAN + "\nSource: the ledger\n",
    "two files joined": "\n".join([*LINES[:3], HEADER, *LINES[3:]]),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip in two members": gzip.compress(CLEAN[:40].encode()) + gzip.compress(CLEAN[40:].encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(tmp_path, form):
    assert values(write(tmp_path, FORMS[form])) == VALUES


@pytest.fixture
def frame():
    return pd.read_csv(io.StringIO(CLEAN), parse_dates=["since"])


@pytest.fixture
def parquet(tmp_path):
    return write_parquet(tmp_path, f"FROM '{write(tmp_path, CLEAN)}'")


def test_workbook(tmp_path):
    assert values(write_workbook(tmp_path, Data=TYPED)) == VALUES


def test_workbook_with_a_title_and_margins_keeps_the_sheets_row_numbers(tmp_path):
    rows = [[], [None, "Clients"], [], *([None, None, *row] for row in TYPED)]
    path = write_workbook(tmp_path, "misnamed.csv", Data=rows)
    assert values(path) == values(path, skip_rows=3) == VALUES
    assert read(path).row_numbers.tolist() == [5, 6, 7, 8]


def test_parquet(parquet):
    assert values(parquet) == VALUES


def test_data_frame(frame):
    assert values(frame) == values(frame.convert_dtypes()) == VALUES
    assert values(frame.astype({"town": "category"})) == VALUES


def test_tables_from_python(frame):
    polars = pl.DataFrame(RECORDS).cast({"town": pl.Categorical})
    for data in (pa.table(frame), polars, RECORDS, frame.to_dict("list"), frame.to_dict("records")):
        assert values(data) == VALUES
    assert values(RECORDS[0]) == {name: column[:1] for name, column in VALUES.items()}
    assert values([{"a": 1}, {"b": "x", "a": None}]) == {"a": [1, None], "b": [None, "x"]}
    for wrong, cause in (([], "no rows"), ([[1, 2]], "list of dicts"), ({"a": [1], "b": [1, 2]}, "length")):
        with pytest.raises(ValueError, match=cause):
            read(wrong)


def test_a_duration_in_a_dict_is_seconds_as_in_a_frame():
    waits = [timedelta(seconds=90), pd.Timedelta(0.25, "s"), np.timedelta64(2, "m"), None]
    assert values({"wait": waits}) == values([{"wait": w} for w in waits]) == {"wait": [90, 0.25, 120, None]}


@pytest.mark.parametrize("typed", [np.float32(1.234), Decimal("1.234")])
def test_a_typed_number_keeps_its_point_beside_decimal_commas(typed):
    assert values([{"x": typed}, {"x": "2,5"}]) == {"x": [1.234, 2.5]}


def test_every_pandas_type_is_read():
    frame = pd.DataFrame(
        {
            "half": pd.Series([0.5, None], dtype="float16"),
            "whole": pd.Series([7, None], dtype="Int64"),
            "flag": pd.Series([True, None], dtype="boolean"),
            "bin": pd.cut([1, 5], [0, 2]),
            "month": pd.PeriodIndex(["2024-01", None], freq="M"),
            "wait": pd.to_timedelta(["90s", None]),
            "when": pd.to_datetime(["1970-01-02 13:00+01:00", None]),
        }
    )
    first = dict(zip(frame, [0.5, 7, "true", "(0, 2]", 19723, 90, 37 / 24], strict=True))
    assert values(frame) == {name: [value, None] for name, value in first.items()}


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_times_in_parquet_have_one_value_in_any_unit(tmp_path, unit):
    moments = [datetime(1970, 1, 2, 0, 0, 0, 250_000), datetime(1970, 1, 11), None]
    columns = {
        "plain": pa.array(moments, pa.timestamp(unit)),
        "zoned": pa.array(moments, pa.timestamp(unit, "Asia/Tokyo")),
        "wait": pa.array([timedelta(seconds=0.25), timedelta(days=1), None], pa.duration(unit)),
        "clock": pa.array([time(10), time(0, 0, 0, 250_000), None], pa.time64("us")),
    }
    pq.write_table(pa.table(columns), tmp_path / "t")
    days, clock = [1 + 0.25 / 86_400, 10, None], [36_000, 0.25, None]
    assert values(tmp_path / "t") == {
        "plain": days,
        "zoned": [pytest.approx(days[0] + 9 / 24), days[1] + 9 / 24, None],
        "wait": [0.25, 86_400, None],
        "clock": clock,
    }


def test_declared_types_beat_the_look_of_a_column(tmp_path):
    header = (
        "@relation r\n@attribute grade {1,2}\n@attribute x real\n@attribute s string\n@outputs grade\n@data\n"
    )
    path = write(tmp_path, header + "1,1.234,'it\\'s, ok'\n2,?,<null>\n")
    assert values(path) == {"grade": ["1", "2"], "x": [1.234, None], "s": ["it's, ok", None]}
    with open_table(path) as source:
        assert source.label == "grade"
    with pytest.raises(ValueError, match="row 7, column 'x': 'low'"):
        values(write(tmp_path, header + "1,low,a\n2,high,b\n"))


def test_json_lines_may_lack_keys_and_hold_anything(tmp_path):
    path = write(tmp_path, '{"a": "x\\ud83d", "b": [1]}\n{"a": true}\n' * 9000 + '{"c": 1}\n')
    assert {name: cells[:2] for name, cells in values(path).items()} == {
        "a": ["x?", "true"],
        "b": ["[1]", None],
        "c": [None, None],
    }


def test_letters_between_tabs_are_not_oranges_types(tmp_path):
    assert len(read(write(tmp_path, "x\ty\nc\td\nm\tc\nd\td\n"))) == 3


def test_a_zip_holds_one_table_of_any_form(tmp_path, parquet):
    for table in (parquet, write_workbook(tmp_path, Data=TYPED)):
        assert values(write(tmp_path, zipped({table.name: table.read_bytes()}))) == VALUES
    with pytest.raises(ValueError, match=r"zip archive of 'may.csv', 'june.csv'"):
        read(write(tmp_path, zipped({"may.csv": CLEAN, "june.csv": CLEAN})))


def test_missing_values_and_types_in_parquet(tmp_path):
    query = """FROM (VALUES (1, 5.1::FLOAT, 2.50::DECIMAL(5, 2), true, TIMESTAMPTZ '1970-01-02 12:00:00+00', 7),
        (NULL, NULL, NULL, NULL, NULL, 8)) AS t(i, f, d, b, t, __index_level_0__)"""
    first = {"i": 1, "f": 5.1, "d": 2.5, "b": "true", "t": 1.5}
    assert values(write_parquet(tmp_path, query)) == {name: [value, None] for name, value in first.items()}


def test_long_ids_keep_every_digit(tmp_path):
    path = write_parquet(tmp_path, "FROM (VALUES (9007199254740993, 1), (NULL, 2)) AS t(id, x)")
    assert read(path).text("id") == ["9007199254740993", ""]
    assert read(write(tmp_path, "id,x\n007,1\n")).text("id") == ["007"]


@pytest.mark.parametrize("name", ['it\'s "x".parquet', "t*.parquet", "t?.parquet", "t[1].parquet", "a=1/t"])
def test_paths_and_names_stay_text_in_a_query(tmp_path, name):
    (tmp_path / "a=1").mkdir()
    write_parquet(tmp_path, "SELECT 2 AS decoy", "t1.parquet")
    path = write_parquet(tmp_path, """SELECT 1 AS "a"") FROM x; --", 3 AS "*" """, name)
    assert values(path) == {'a") FROM x; --': [1], "*": [3]}


def test_every_form_through_standard_input_leaves_no_file(tmp_path, parquet, monkeypatch):
    workbook = write_workbook(tmp_path, Data=TYPED).read_bytes()
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.chdir(scratch)
    for content in (CLEAN.encode(), FORMS["gzip"], workbook, gzip.compress(parquet.read_bytes())):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        assert values("-") == VALUES
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(workbook[:-50])))
    with pytest.raises(ValueError, match="standard input cannot be read as a workbook"):
        read("-")
    assert not list(scratch.iterdir())


def test_the_sheet_is_chosen_or_asked_for(tmp_path):
    covered = write_workbook(tmp_path, Cover=[["Clients"], ["2024"]], Data=TYPED, Blank=[])
    assert values(covered) == VALUES
    assert "'Data'" in notices(covered)
    twins = write_workbook(tmp_path, May=TYPED[:4], June=TYPED, Blank=[])
    with pytest.raises(ValueError, match="--sheet: 'May', 'June'"):
        read(twins)
    assert values(twins, sheet="june") == values(twins, sheet="2") == VALUES
    with pytest.raises(ValueError, match="no sheet 'July'"):
        read(twins, sheet="July")
    with pytest.raises(ValueError, match="no rows"):
        read(twins, sheet="Blank")


def test_merged_cells_fill_their_rows(tmp_path):
    path = write_workbook(tmp_path, Data=[["x", "kind"], [1, "a"], [2, None], [3, None], [4, "b"]])
    book = openpyxl.load_workbook(path)
    book.active.merge_cells("B2:B3")
    book.save(path)
    assert values(path)["kind"] == ["a", "a", None, "b"]


def test_typed_numbers_beside_text_numbers(tmp_path):
    path = write_workbook(tmp_path, Data=[["x", "y"], [1.234, "a"], ["2,5", "b"], [3, "a"]])
    assert values(path)["x"] == values(path, decimal=",")["x"] == [1.234, 2.5, 3]


def test_text_in_a_workbook_takes_its_decimal_mark_from_other_columns(tmp_path):
    path = write_workbook(tmp_path, Data=[["x", "y"], ["87.524", "1.184,5"], ["75.166", "2,5"]])
    assert values(path) == {"x": [87_524, 75_166], "y": [1184.5, 2.5]}


def test_what_was_skipped_is_said(tmp_path):
    said = notices(write(tmp_path, ("Clients\n" + CLEAN + ",,,,\nTotal,1,,,\n").encode("cp1252")))
    for part in ("Windows-1252", "row 1, above the data: 'Clients'", "1 empty row", "row 8, below the data"):
        assert part in said
    assert notices(write(tmp_path, CLEAN)) == ""


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16-le"])
def test_a_named_encoding(tmp_path, encoding):
    path = write(tmp_path, "x,город\n1,Омск\n".encode(encoding))
    assert values(path, encoding=encoding) == {"x": [1], "город": ["Омск"]}


@pytest.mark.parametrize("word", ["é", "Ã", "焕哆", "👩 ✅", "℃µ㎡№", "ÀÉÎÕÜÀÉÎÕÜ"])
def test_utf8_is_never_taken_for_another_encoding(tmp_path, word):
    assert values(write(tmp_path, f"x,y\n1,{word}\n"))["y"] == [word]


def test_damaged_files_are_refused_by_name(tmp_path, parquet):
    damaged = {
        FORMS["gzip"][:-12]: "damaged or cut short",
        parquet.read_bytes()[:-20]: "Parquet",
        b"\xd0\xcf\x11\xe0" + bytes(600): "workbook",
        bytes(range(256)): "--encoding",
        CLEAN.encode("utf-16-le"): "--encoding",
        b"": "empty",
        HEADER.encode(): "no rows",
        b'[{"a": 1, "b": 2}]': "JSON",
        b'{"a": 1}\n{"a": 2\n': "row 2.*not a JSON object",
        ATTRIBUTES.encode(): "no @data",
        f"{ATTRIBUTES}@data\n{{0 1, 4 no}}".encode(): "sparse ARFF",
        FORMS["zip"].replace(b"t.csv", b"u.csv", 1): "damaged",
    }
    for content, cause in damaged.items():
        with pytest.raises(ValueError, match=f"table.csv.*{cause}"):
            read(write(tmp_path, content))
    with pytest.raises(ValueError, match="absent: No such file"):
        open_table(tmp_path / "absent")
    with pytest.raises(ValueError, match="Is a directory"):
        open_table(tmp_path)


@pytest.mark.parametrize(
    "option",
    [{"decimal": ";"}, {"separator": "ab"}, {"skip_rows": -1}, {"encoding": "zip"}, {"index_base": 2}],
)
def test_a_bad_option_names_its_flag(option):
    with pytest.raises(ValueError, match="--" + next(iter(option)).replace("_", "-")):
        ReadOptions(**option)
