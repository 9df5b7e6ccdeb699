"""Numbers, dates and categories, however they are spelled."""

import json
from dataclasses import asdict

import pandas as pd
import pytest

from kerceptron._data.columns import ColumnType
from kerceptron._data.columns.levels import merge_case, recode
from tests.data.files import column_values, read, write, write_workbook

DAY = 86_400


@pytest.fixture
def column(tmp_path):
    def table_of(*cells, separator=";", **options):
        rows = "".join(f'{row}{separator}"{cell}"\n' for row, cell in enumerate(cells))
        return read(write(tmp_path, f"id{separator}x\n{rows}"), **options)

    return table_of


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.150,50", "3.200", "1.000.000"], [1150.5, 3200, 1e6]),
        (["1,150.50", "3,200", "12,34,567"], [1150.5, 3200, 1234567]),
        (["1 234,5", "1\u00a0000", "1'000"], [1234.5, 1000, 1000]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1.234", "2.5"], [1.234, 2.5]),
        (["1e3", "1,5E-2", "+2", ",5"], [1000, 0.015, 2, 0.5]),
        (["(20)", "20-", "−20", "１２"], [-20, -20, -20, 12]),
        (["$1,200.50", "-$3", "4"], [1200.5, -3, 4]),
        (["12,5 %", "50%"], [0.125, 0.5]),
        (["12 kg", "7,5kg"], [12, 7.5]),
        (["1", "NA", "?", "-", "#DIV/0!", " n/a", ""], [1, *[None] * 6]),
    ],
)
def test_numbers(column, cells, numbers):
    assert column_values(column(*cells), "x") == numbers


def test_an_ambiguous_number_is_settled_or_asked_about(column, tmp_path):
    with pytest.raises(ValueError, match=r"row 3, column 'x': '1.234' could be 1.234 or 1234.*--decimal"):
        column("7", "1.234").numbers("x")
    with pytest.raises(ValueError, match="--decimal"):
        column("1,234", separator=",").numbers("x")
    with pytest.raises(ValueError, match="--decimal"):
        column("1,5", "2.5", "1.234").numbers("x")
    assert column("1.234", decimal=",").numbers("x") == [1234]
    assert column("1.234", decimal=".").numbers("x") == [1.234]
    assert column("1.234", separator=",").numbers("x") == [1.234]
    assert read(write(tmp_path, "x;y\n1.234;0,5\n")).numbers("x") == [1234]


def test_a_later_files_own_spelling_beats_the_stored_one(column):
    stored = ColumnType(**json.loads(json.dumps(asdict(column("1.150,50", "2").infer("x")))))
    assert column("3.200").numbers("x", stored) == [3200]
    assert column("3.200", separator=",").numbers("x", stored) == [3.2]
    assert column("3.200", "0.5").numbers("x", stored).tolist() == [3.2, 0.5]
    with pytest.raises(ValueError, match="--decimal"):
        column("3,200", separator=",").numbers("x", stored)


@pytest.mark.parametrize("stray", ["12,5 kg", "about 3", "inf", "1e999", "1_000", "1,2,3", "\x1b[2J"])
@pytest.mark.parametrize("position", [0, 2, 5])
def test_a_stray_word_is_named(column, stray, position):
    cells = ["1", "2", "3", "4", "5"]
    table = column(*cells[:position], stray, *cells[position:])
    for call in (table.numbers, lambda name: table.numbers(name, ColumnType("number"))):
        with pytest.raises(ValueError, match=f"table.csv, row {position + 2}, column 'x'") as caught:
            call("x")
        assert repr(stray) in str(caught.value)


def test_a_repeated_word_among_measurements_is_named(column):
    with pytest.raises(ValueError, match="'unknown'"):
        column(*range(30), *["unknown"] * 10).infer("x")


def test_another_unit_is_refused(column):
    stored = column("1 kg", "2 kg").infer("x")
    assert column("3", "4 kg").numbers("x", stored).tolist() == [3, 4]
    with pytest.raises(ValueError, match="'4 lb'"):
        column("4 lb").numbers("x", stored)
    with pytest.raises(ValueError, match="'£3'"):
        column("$1", "$2", "£3").numbers("x")


def test_infinity_in_a_typed_column_is_named():
    with pytest.raises(ValueError, match="row 2, column 'x': '-inf'"):
        read(pd.DataFrame({"x": [1, float("-inf")]})).numbers("x")


@pytest.mark.parametrize(
    "cells",
    [
        ["0", "1", "2", "3+"] * 5,
        ["1st", "2nd", "3rd"],
        ["18-25", "26-35"],
        ["1_2", "2_1"],
        ["1.2.10", "1.3.11"],
    ],
)
def test_levels_and_codes_are_categories(column, cells):
    assert column(*cells).infer("x").kind == "category"


def test_a_column_of_missing_values_is_empty(column):
    assert column("", "NA").infer("x").kind == "empty"


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-01-31", "2024-02-01 18:00"),
        ("2024/1/31", "2024-02-01T20:00:00.000+02:00"),
        ("31/01/2024", "01/02/2024 18:00:00"),
        ("1/31/24", "2/1/24 6:00 PM"),
        ("31.01.2024", "1.2.2024 18:00"),
        ("31 Jan 2024", "February 1, 2024 18:00"),
        ("2024/01/31 1:00:00 AM GMT+1", "2024/02/01 8:00:00 p. m. GMT+2"),
        ("2024-01-31-00:00:00", "2024-02-01_23:30 UTC+0530"),
        ("2024-01-31T00:00Z", "2024-02-01T15:00:00-03:00"),
        ("31-ene-24", "01-feb-24 18:00"),
    ],
)
def test_dates(column, cells):
    table = column(*cells, "")
    assert table.infer("x").kind == "date"
    assert column_values(table, "x") == [19753, 19754.75, None]


def test_an_ambiguous_date_is_settled_or_asked_about(column):
    with pytest.raises(ValueError, match=r"row 2, column 'x': '01/02/2024'.*--date-order"):
        column("01/02/2024").numbers("x")
    assert column("01/02/2024", date_order="mdy").numbers("x") == [19724 * DAY]
    assert column("01/02/2024").numbers("x", column("31/01/2024").infer("x")) == [19754 * DAY]
    assert column("45322").numbers("x", ColumnType("date")) == [19753 * DAY]


@pytest.mark.parametrize("stray", ["01/31/2024", "30/02/2024", "2024-02-30", "soon"])
def test_a_wrong_date_is_named(column, stray):
    with pytest.raises(ValueError, match=f"row 4, column 'x': '{stray}' is not a date"):
        column("31/01/2024", "30/01/2024", stray).numbers("x")


def test_labels_agree_across_forms(column, tmp_path):
    workbook = read(write_workbook(tmp_path, Data=[["id", "x"], [1, 1.0], [2, -1], [3, 2.5]]))
    frame = read(pd.DataFrame({"x": [1.0, -1.0, 2.5]}))
    for table in (workbook, frame, column("+1", "-1,0", "2,50"), column("1.000e+00", " -1.0", "2.5")):
        assert table.categories("x").strings().tolist() == ["1", "-1", "2.5"]


def test_labels_stay_text(column):
    cells = ["=1+1", "</script>", "007", "None", "Na"]
    assert column(*cells).categories("x").strings().tolist() == cells


def test_case_is_merged_on_request(column):
    found = column(*["sí", "Sí ", "NO", "no", "sí", "", "maybe"]).categories("x")
    assert merge_case(found).strings().tolist() == ["sí", "sí", "no", "no", "sí", "", "maybe"]
    assert recode(found, ["NO", "no", "sí"]).tolist() == [2, 2, 0, 1, 2, -1, -2]


def test_a_model_that_kept_single_quotes_still_matches(tmp_path):
    names, known = ["'n'", "'it'", "'y'"], ["'?'", "'a, b'", "'1.50'"]
    table = read(write(tmp_path, "'n','it'\n1,'a, b'\n2,'1.50'\n3,'?'\n"), names)
    assert recode(table.categories("'it'", known), known).tolist() == [1, 2, 0]


def test_an_apostrophe_is_not_a_quote(tmp_path):
    assert read(write(tmp_path, "x,y\n1,'007\n2,O'Neil\n3,'008\n")).text("y") == ["'007", "O'Neil", "'008"]
