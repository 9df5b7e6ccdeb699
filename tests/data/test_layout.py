"""Headers are found, and no row of data is lost or invented."""

import csv
import io
import random

import pytest

from tests.data.files import read, values, write

UNNAMED = ("column_1", "column_2", "column_3")


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("1,2,a\n3,4,b\n5,6,a\n", UNNAMED, 3),
        ("|1x3 Cross validator\n1, 2, a\n3, ?, b\n", UNNAMED, 2),
        ("?,?,a\n3,4,b\n5,6,a\n", UNNAMED, 3),
        (",,a\n3,4,b\n5,6,a\n", UNNAMED, 3),
        ("1,5;2,5;a\n3,5;4,5;b\n", UNNAMED, 2),
        ("AAT_1   0.49  cp\nACEA_22 0.07  im\n", UNNAMED, 2),
        ("1,2,3\n4,5,6\n", UNNAMED, 2),
        ("1,2,3", UNNAMED, 1),
        ("city\nNew York\nLos Angeles\nSan Jose\n", ("city",), 3),
        ("# one, two\n# more, text\nx,y\n1,2\n3,4\n", ("x", "y"), 2),
        ("# x y z\n1.0  2.0  a\n3.0  4.0  b\n", ("x", "y", "z"), 2),
        ("Title of it\nx y\n1 2\n3 4\n", ("x", "y"), 2),
        ("x,y\nabc,\n1,b\n2,a\n3,a\nabout 5,\n", ("x", "y"), 5),
        ("x,y\n(kg),\n1,b\n2,a\n", ("x", "y"), 2),
        ("1 2.5  a\n3 4.5  b\n", UNNAMED, 2),
        ("red,big,no\nblue,big,yes\nred,small,no\nred,big,yes\n", UNNAMED, 4),
        ("colour,size,ok\nblue,big,yes\nred,small,no\nred,big,yes\n", ("colour", "size", "ok"), 3),
        ("0,1,2\n.5,.1,1\n.2,.3,0\n.7,.1,1\n", ("0", "1", "2"), 3),
        ("id,2019,2020\n1,5,7\n2,8,3\n", ("id", "2019", "2020"), 2),
        (",x,y\n0,5,a\n1,6,b\n", ("column_1", "x", "y"), 2),
        ('"x" "y"\n"1" 5 "a"\n"2" 6 "b"\n"3" 6 "b"\n', ("column_1", "x", "y"), 3),
        ("x,x,x_2\n1,2,3\n", ("x", "x_3", "x_2"), 1),
        ("petal width  kind\n0.2          Iris setosa\n1.3          Iris nova\n", ("petal width", "kind"), 2),
        ("x\n1\n2\n", ("x",), 2),
        ("Source,Bank\nRows,3\n\nx,y\n1,2\n3,4\n5,6\n7,8\n", ("x", "y"), 4),
        ("firm,x,y\nTotal,1,\nShell,2,b\nTotal,3,\n", ("firm", "x", "y"), 3),
        ("a,b,c,d\n1,,,\n1,2,3,4\n5,6,7,8\n9,,,\n", ("a", "b", "c", "d"), 4),
        ('ham\t"Hi there\nspam\t"Win" now\nham\tok\nham\tfine\n', UNNAMED[:2], 4),
    ],
)
def test_header_and_rows(tmp_path, text, columns, rows):
    table = read(write(tmp_path, text))
    assert (table.columns, len(table)) == (columns, rows)


def test_numbers_that_may_be_names_are_asked_about(tmp_path):
    path = write(tmp_path, "400,410,420,kind\n" + "1,5,2,a\n3,1,2,b\n" * 3)
    with pytest.raises(ValueError, match="--header or --no-header"):
        read(path)
    assert read(path, header=True).columns == ("400", "410", "420", "kind")
    assert len(read(path, header=False)) == 7


def test_flags_overrule_the_file(tmp_path):
    path = write(tmp_path, "a:b\nc:d\nx:y\n1:2\n")
    assert values(path, separator=":", skip_rows=2) == {"x": [1], "y": [2]}


def test_a_models_columns_settle_a_later_file(tmp_path):
    assert read(write(tmp_path, "PAY ,id,Age\n1,2,3\n"), ["age", "pay", "label"]).columns == (
        "pay",
        "id",
        "age",
    )
    assert read(write(tmp_path, "Net Pay,x\n1,2\n"), ["NetPay", "x"]).columns == ("NetPay", "x")
    assert values(write(tmp_path, "red,big\n"), UNNAMED) == {"column_1": ["red"], "column_2": ["big"]}
    assert read(write(tmp_path, "1,2,\n3,4,\n"), UNNAMED).columns == UNNAMED
    assert read(write(tmp_path, "400,410\n1,2\n"), ["400", "410", "kind"]).columns == ("400", "410")
    assert values(write(tmp_path, "Net pay\n1,5\n2,25\n"), ["net_pay", "label"]) == {"net_pay": [1.5, 2.25]}
    with pytest.raises(ValueError, match="has no column 'age'"):
        read(write(tmp_path, "pay,id\n1,2\n")).numbers("age")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,z\n1,2,a\n3,4,b\n5,6", "row 4: found 2 cells"),
        ("x,y,z\n1,2,a\n3,4,b\n5", "row 4: found 1 cell"),
        ("x,y,z\n1,2\n3,4,b\n5,6,a\n7,8,a\n", "row 2: found 2 cells"),
        ("x,y,z\n1,2,a\n3,4,5,b\n5,6,a\n", "row 3: found 4 cells"),
        ("x,y,z\n1,2,5,a\n3,4,5,b\n5,6,5,a\n", "row 2: found 4 cells"),
        ('x,y\n1,a\n2,"b\n3,c\n4,d\n', "row 3: a cell opens a quote"),
        ('x,y\n1,a\n2,"b\n3,"c"\n4,d\n', "row 3: a cell opens a quote"),
    ],
)
def test_a_broken_row_is_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"table.csv, {message}"):
        read(write(tmp_path, text))


@pytest.mark.parametrize("separator", ",;\t|")
def test_whatever_a_csv_writer_saves_comes_back(tmp_path, monkeypatch, separator):
    monkeypatch.setattr("kerceptron._data.reading.streams.BLOCK_BYTES", 300)
    rng = random.Random(0)
    for _ in range(15):
        texts = ["a" + "".join(rng.choices("ab ,;\t|\"'\né#", k=rng.randrange(8))) + "z" for _ in range(80)]
        saved = io.StringIO()
        csv.writer(saved, delimiter=separator).writerows([["n", "text"], *enumerate(texts)])
        table = read(write(tmp_path, saved.getvalue()))
        assert table.text("text") == texts
        assert table.row_numbers[-1] == 81 + "".join(texts[:-1]).count("\n")
