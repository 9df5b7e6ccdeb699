"""Files as survey tools, spreadsheets, archives and statistics programs write them."""

import io
import zipfile
from datetime import date, timedelta

import pandas as pd
import pytest

from kerceptron.tables import fit_file
from tests.data.files import notices, read, values, write, write_workbook, zipped

ANSWERS = "7100400,1,3,No\n7100437,2,1,Yes\n7100548,3,2,No\n7100733,1,2,Yes\n"
QUESTIONS = "Respondent,Rank the rooms,,Come back?\n,Hall,Garden,Response\n"


def column(tmp_path, *cells):
    return read(write(tmp_path, "n,x\n" + "".join(f'{n},"{cell}"\n' for n, cell in enumerate(cells))))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["14:13", "7:51", "2:30 PM", "12:00 a.m."], [51_180, 28_260, 52_200, 0]),
        (["0:00:01.5", "26:00:00", "1 day, 2:00:00", "-1 days +23:00:00"], [1.5, 93_600, 93_600, -3600]),
        ([" $2,275.07 ", " $-   ", " $(217.56)", "($5.00)", "$ (1.50)"], [2275.07, 0, -217.56, -5, -1.5]),
        (["1,50 €", "- €", "(2,25) €"], [1.5, 0, -2.25]),
    ],
)
def test_clocks_and_accounting_formats_are_numbers(tmp_path, cells, numbers):
    table = column(tmp_path, *cells)
    assert table.infer("x").kind == "number"
    assert table.numbers("x").tolist() == numbers


@pytest.mark.parametrize(
    "cell", ["1970-04", "1970/04", "04/1970", "Apr 1970", "1970M04", "1970Q2", "1970-Q2"]
)
def test_a_month_or_a_quarter_is_its_first_day(tmp_path, cell):
    assert column(tmp_path, cell, "1970-01").numbers("x").tolist() == [90 * 86_400, 0]


@pytest.mark.parametrize(
    "cells",
    [
        [f"{year}-{year % 100 + 1:02}" for year in range(2000, 2014)],
        ["59:30", "1:02:03", "48:10"],
        ["09575", "12417", "02272"] * 4,
    ],
    ids=["seasons", "race times", "postcodes"],
)
def test_what_only_looks_like_a_quantity_is_a_category(tmp_path, cells):
    assert column(tmp_path, *cells).infer("x").kind == "category"


def test_padded_amounts_stay_numbers(tmp_path):
    assert column(tmp_path, *(f"{37 * n:06}" for n in range(40))).infer("x").kind == "number"


def test_a_workbooks_lost_dates_and_long_durations(tmp_path):
    days = [date(2024, 1, 1 + n) if n % 2 else 45_292 + n for n in range(12)]
    rows = [[day, timedelta(hours=5 * n)] for n, day in enumerate(days)]
    assert values(write_workbook(tmp_path, Data=[["day", "took"], *rows])) == {
        "day": [19_723 + n for n in range(12)],
        "took": [18_000 * n for n in range(12)],
    }


def test_one_date_among_numbers_is_still_a_slip(tmp_path):
    with pytest.raises(ValueError, match="'2024-01-31' is not a finite number"):
        column(tmp_path, *range(45_000, 45_020), "2024-01-31").infer("x")


def test_digits_that_are_set_aside_are_shown():
    frame = pd.DataFrame(
        {"lap": [f"1'{n:02}\"" for n in range(30)], "x": [0.5, 1.5] * 15, "y": ["a", "b"] * 15}
    )
    frame["x"] += frame.index / 100
    assert """'lap' (such as '1\\'00"', '1\\'01"')""" in fit_file(frame).report.notices[0]


@pytest.mark.parametrize(
    ("header", "names", "said"),
    [
        (
            "Respondent,Hall?,Garden?,Come back?\n,Response,Response,Response\n",
            ["Hall?", "Garden?"],
            "1 to 2",
        ),
        (QUESTIONS, ["Rank the rooms: Hall", "Rank the rooms: Garden"], "1 to 2"),
        (
            "Id,Q1,Q2,Q3\nRespondent,Hall?,Garden?,Come back?\n"
            + ",".join(['"{""ImportId"":""Q""}"'] * 4)
            + "\n",
            ["Hall?", "Garden?"],
            "1 to 3",
        ),
    ],
)
def test_a_surveys_questions_name_the_columns(tmp_path, header, names, said):
    path, names = write(tmp_path, header + ANSWERS), ("Respondent", *names, "Come back?")
    for expected in ((), names):
        table = read(path, expected)
        assert (table.columns, table.text("Come back?")) == (names, ["No", "Yes"] * 2)
    assert notices(path).startswith(f"Rows {said} are headers")


def test_a_model_that_learned_a_surveys_second_row_still_finds_it(tmp_path):
    learned = ("column_1", "Hall", "Garden", "Response")
    assert read(write(tmp_path, QUESTIONS + ANSWERS), learned).columns == learned


def test_rows_may_omit_the_cells_of_empty_columns(tmp_path):
    path = write(tmp_path, "x;y;spare\n1;2;\n3;4;\n5;6\n7;8;\n")
    assert values(path) == {"x": [1, 3, 5, 7], "y": [2, 4, 6, 8], "spare": [None] * 4}
    assert "1 row left out" in notices(path)
    with pytest.raises(ValueError, match="row 4: found 1 cell"):
        read(write(tmp_path, "x;y;spare\n1;2;\n3;4;\n5\n7;8;\n"))


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "address", ["{} High Street\nLeeds\nUK", "{} High Street, flat 2\nLeeds, Yorkshire\nUK"]
)
@pytest.mark.parametrize("order", [["address", "x", "y"], ["x", "y", "address"]])
def test_the_top_lines_may_end_inside_a_cell(tmp_path, separator, address, order):
    frame = pd.DataFrame({"address": map(address.format, range(100)), "x": 0.5, "y": "a"})[order]
    table = read(write(tmp_path, frame.to_csv(sep=separator, index=False)))
    assert (list(table.columns), table.text("address")) == (order, frame.address.tolist())


def test_a_pictures_description_is_no_cell_address(tmp_path):
    path = write_workbook(tmp_path, Data=[["x", "y"], [1, 2]])
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("xl/drawings/drawing1.xml", '<cNvPr id="1" descr="Picture1"/>')
    assert values(path) == {"x": [1], "y": [2]}


@pytest.mark.parametrize("name", ["license_plates.csv", "./data.csv", "readme_scores.tsv", "../up/t.csv"])
def test_a_zipped_table_may_have_any_name(tmp_path, name):
    members = {name: "x,y\n1,2\n", "LICENSE": "Free", "./README.txt": "Hello", "./.DS_Store": "x"}
    assert values(write(tmp_path, zipped(members))) == {"x": [1], "y": [2]}


@pytest.mark.parametrize("flags", ["class\t", "\t"])
def test_orange_with_only_listed_values(tmp_path, flags):
    path = write(tmp_path, f"lens\tage\nsoft hard\tyoung old\n{flags}\nsoft\tyoung\nhard\t~\n")
    assert values(path) == {"lens": ["soft", "hard"], "age": ["young", None]}


def arff(tmp_path, kind, *rows):
    header = f"@relation r\n@attribute x {kind}\n@attribute y {{a,b}}\n@data\n"
    return write(tmp_path, header + "\n".join(rows))


def test_arff_cells_follow_the_specification(tmp_path):
    rows = [r"'one\ntwo',a", "'p', b % a comment, with a comma", '"p"\ta', r"'it\'s 5%',b", "5%,'b'"]
    table = read(arff(tmp_path, "string", *rows))
    assert table.text("x") == ["one\ntwo", "p", "p", "it's 5%", "5%"]
    assert table.text("y") == list("ababb")


@pytest.mark.parametrize(
    ("written", "cell"),
    [('"yy-MM-dd"', "24-01-02"), ("MM/dd/yyyy", "01/02/2024"), ("'yyyyMMdd'", "20240102")],
)
def test_arff_dates_follow_their_declared_format(tmp_path, written, cell):
    assert values(arff(tmp_path, f"date {written}", f"{cell},a", "?,b"))["x"] == [19_724, None]


@pytest.mark.parametrize(
    ("kind", "row", "cause"),
    [
        ("numeric", "1,a, {5}", "row 5: '.5.' is a row's weight"),
        ("relational", "'1,2',a", "relational attribute"),
        ('date "yy-MM-dd"', "soon,a", "'soon' is not a date in its declared format"),
        ('date "yy-MM G"', "24-01 AD,a", "'G' cannot be read"),
        ("string", "'open,a", "does not close"),
    ],
)
def test_what_is_not_read_of_arff_is_named(tmp_path, kind, row, cause):
    with pytest.raises(ValueError, match=cause):
        read(arff(tmp_path, kind, row))


@pytest.mark.parametrize("version", [114, 118])
def test_a_statistics_programs_file_is_named(tmp_path, version):
    pd.DataFrame({"x": [1.5]}).to_stata(saved := io.BytesIO(), version=version)
    with pytest.raises(ValueError, match=r"is a Stata file.*read_stata"):
        read(write(tmp_path, saved.getvalue()))
    with pytest.raises(ValueError, match=r"is an SPSS file.*read_spss"):
        read(write(tmp_path, b"$FL2@(#) IBM SPSS STATISTICS\x02\x00\xff"))


@pytest.mark.parametrize("text", ["day\ttime\na\t14:13\nb\t07:51\n", "a\t14:13\t5\nb\t07:51\t6\n"])
def test_a_time_between_tabs_is_no_libsvm_pair(tmp_path, text):
    assert list(values(write(tmp_path, text)).values())[1] == [51_180, 28_260]


def test_a_space_after_the_separator_keeps_a_code(tmp_path):
    path = write(tmp_path, "x, zip\n" + "1, 09575\n2, 12417\n" * 300)
    assert values(path)["zip"][:2] == ["09575", "12417"]
