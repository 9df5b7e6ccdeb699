import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from kerceptron._data.columns import Column, as_columns

DAY = datetime.date(1970, 1, 2)


def cells(column):
    return (
        [None if code < 0 else column.levels[code] for code in column.values]
        if column.has_levels
        else column.values
    )


@pytest.mark.parametrize(
    ("series", "kind", "expected"),
    [
        (pd.Series([1, None], dtype="Int64"), "number", [1, np.nan]),
        (pd.Series([True, None], dtype="boolean"), "number", [1, np.nan]),
        (pd.Series([True, None]), "number", [1, np.nan]),
        (pd.Series([Decimal("1.5"), None]), "number", [1.5, np.nan]),
        (pd.Series(["1.5", ""]), "number", [1.5, np.nan]),
        (pd.Series(["1.5", " "]), "number", [1.5, np.nan]),
        (pd.Series(["1970-01-02", " "]), "date", [86400, np.nan]),
        (pd.to_timedelta(pd.Series(["90s", None])), "number", [90, np.nan]),
        (pd.Series([DAY, None]), "date", [86400, np.nan]),
        (pd.Series(["1970-01-02 00:01", None]), "date", [86460, np.nan]),
        (pd.to_datetime(pd.Series(["1970-01-02T01:00+01:00", None])), "date", [90000, np.nan]),
        (pd.Series(pd.period_range("1970-01", periods=2, freq="M")), "date", [0, 31 * 86400]),
        (pd.Series([3, None], dtype="category"), "category", ["3", None]),
        (pd.Series(["a", pd.NA], dtype="string"), "category", ["a", None]),
        (pd.Series(["a", 2.0]), "category", ["a", "2"]),
        (pd.Series([f"a note on {n}" for n in range(40)]), "text", [f"a note on {n}" for n in range(40)]),
        (pl.Series([1, None]), "number", [1, np.nan]),
        (pl.Series([True, None]), "number", [1, np.nan]),
        (pl.Series([DAY, None]), "date", [86400, np.nan]),
        (pl.Series([datetime.time(0, 1), None]), "number", [60, np.nan]),
        (pl.Series(["1", None], dtype=pl.Categorical), "category", ["1", None]),
        (pl.Series(["a", None]), "category", ["a", None]),
    ],
)
def test_each_type_of_column(series, kind, expected):
    (column,) = as_columns(series.to_frame())
    assert column.kind == kind
    np.testing.assert_array_equal(cells(column), expected)


def test_a_list_of_mixed_rows_keeps_its_numbers():
    assert as_columns([[1.5, "a"], [np.nan, "b"]]).kinds == ("number", "category")


def test_a_fitted_models_kinds_are_kept():
    frame = pd.DataFrame({"code": [7.0, np.nan], "empty": [None, None], "day": [np.nan, np.nan]})
    code, empty, day = as_columns(frame, ["category", "number", "date"])
    assert cells(code) == ["7", None]
    assert np.isnan([empty.values, day.values]).all()
    with pytest.raises(ValueError, match=r"'x0' held numbers in training.*'tall'"):
        as_columns([["tall"]], ["number"])
    with pytest.raises(ValueError, match="'x0' held dates in training"):
        as_columns([[1.0]], ["date"])


def test_equal_rows_share_an_id():
    ids = as_columns(pd.DataFrame({"a": [np.nan, 1, np.nan, 1], "b": ["x", "x", "x", None]})).row_ids()
    assert ids[0] == ids[2]
    assert len(set(ids)) == 3


def test_columns_with_other_levels_join():
    first, second = (
        Column.of_spellings("c", ["b", ""], np.arange(2)),
        Column.of_spellings("c", ["a", "b"], np.arange(2)),
    )
    assert cells(first.followed_by(second)) == ["b", None, "a", "b"]


@pytest.mark.filterwarnings("error")
def test_a_stray_word_among_many_numbers_is_named():
    frame = pd.DataFrame({"age": [*range(40), "unknown"]})
    with pytest.warns(UserWarning, match="'age' holds numbers but for 'unknown', taken as missing"):
        np.testing.assert_array_equal(as_columns(frame).values_of("age"), [*range(40), np.nan])
    assert as_columns(frame.replace("unknown", "n/a")).kinds == ("number",)
    assert as_columns(frame.astype("category")).kinds == ("category",)
