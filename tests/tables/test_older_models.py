"""A model of format version 1 gives its old answers on its training file, or asks to be fitted again.

The values here are those that version 1 read from each file.
"""

from dataclasses import replace

import pandas as pd
import pytest

from kerceptron import Perceptron
from kerceptron._data.columns import ColumnType
from kerceptron._data.columns.profile import Profile
from kerceptron._data.reading import open_table
from kerceptron._table_model.encoding import ColumnEncoding, Scale
from kerceptron._table_model.matching import Layout, Matcher
from kerceptron.tables import TableModel, fit_file

WAITS = pd.to_timedelta([5, 10], unit="m").as_unit("ns")
MOMENTS = pd.to_datetime(["2024-01-31 00:00:00.25", "2024-01-31 07:00:00.00"])


def parquet(folder, column):
    pd.DataFrame({"x": column, "y": range(len(column))}).to_parquet(folder / "t")
    return folder / "t"


def text(folder, cells):
    (folder / "t").write_text("x,y\n" + "".join(f"{cell},{n}\n" for n, cell in enumerate(cells)))
    return folder / "t"


def features(data, categories=None):
    if categories:
        encoding = ColumnEncoding((Profile("x", ColumnType("category"), categories),), ())
    else:
        encoding = ColumnEncoding((Profile("x", ColumnType("number")),), (Scale(0, 0, 1),))
    with open_table(data) as source:
        matcher = Matcher(TableModel(Perceptron(), Layout("y", ("x", "y"), True), encoding), source)
        return encoding.encode(matcher.cells(source.read())).tolist()


def test_a_duration_that_was_learned_in_nanoseconds_stops_only_an_older_model(tmp_path):
    frame = pd.DataFrame({"wait": WAITS.repeat(10), "late": ["no"] * 10 + ["yes"] * 10})
    frame.to_parquet(path := tmp_path / "t")
    model = fit_file(path).model
    assert model.predict(path).tolist() == frame.late.tolist()
    bare = tuple(Profile(column.name, column.type) for column in model.encoding.profiles)
    with pytest.raises(ValueError, match=r"column 'wait'.*Fit it again"):
        replace(model, encoding=replace(model.encoding, profiles=bare)).predict(path)


def test_a_duration_that_was_stored_in_seconds_is_as_it_was(tmp_path):
    assert features(parquet(tmp_path, WAITS.as_unit("s"))) == [[300], [600]]


@pytest.mark.parametrize(
    ("form", "column", "learned"),
    [
        (parquet, WAITS, ("300000000000", "600000000000")),
        (parquet, MOMENTS, ("2024-01-31.25", "2024-01-31 07:00:00")),
        (parquet, [["a", "b"], ["c"]], ("[a, b]", "[c]")),
        (text, ["'a'", "''"], ("''", "'a'")),
        (text, ["'a'", "a"], ("'a'", "a")),
        (text, ["'1'", "'1.0'"], ("'1'", "'1.0'")),
        (text, ["'it''s'", "'b'"], ("'b'", "'it''s'")),
    ],
)
def test_categories_that_are_now_spelled_otherwise_stop_it(tmp_path, form, column, learned):
    data = pd.DataFrame({"x": column, "y": 0}) if form == "frame" else form(tmp_path, column)
    with pytest.raises(ValueError, match=r"column 'x'.*Fit it again"):
        features(data, learned)


@pytest.mark.parametrize(
    ("form", "column", "learned"),
    [
        (text, ["'NA'", "'2.50'"], None),
        (text, ["<null>", "7"], None),
        (text, ["2024/01/31 6:30:00 PM GMT+2", "2024-01-31-18:30:00"], None),
        (parquet, MOMENTS, ("2024-01-31T00:00:00.250000", "2024-01-31T07:00:00")),
        (parquet, MOMENTS.tz_localize("UTC"), ("2024-01-31 00:00:00.25+00", "2024-01-31 07:00:00+00")),
        ("frame", pd.period_range("2024-01", periods=2, freq="M"), ("2024-01", "2024-02")),
        ("frame", WAITS, ("0 days 00:05:00", "0 days 00:10:00")),
        (parquet, WAITS, ("300", "600")),
        (parquet, WAITS * 10, ("3000", "6000")),
        (parquet, MOMENTS, ("2024-01-31 00:00:00.25", "2024-01-31 07:00:00")),
        (parquet, [["a b", "c"], ["d"]], ("['a b', 'c']", "['d']")),
    ],
)
def test_other_categories_still_match(tmp_path, form, column, learned):
    data = pd.DataFrame({"x": column, "y": 0}) if form == "frame" else form(tmp_path, column)
    assert features(data, learned or tuple(column)) == [[1, 0], [0, 1]]


def test_a_new_duration_or_time_is_only_an_unseen_category(tmp_path):
    assert features(parquet(tmp_path, WAITS), ("300", "900")) == [[1, 0], [0, 0]]
    assert features(parquet(tmp_path, MOMENTS), ("2024-01-31 07:00:00",)) == [[0], [1]]


@pytest.mark.parametrize("spellings", [("<null>", "<NULL>"), ("NA", "na")])
def test_a_word_that_was_learned_as_a_value_is_one_in_any_case(tmp_path, spellings):
    assert features(text(tmp_path, [*spellings, "a"]), (spellings[0], "a")) == [[1, 0], [1, 0], [0, 1]]
