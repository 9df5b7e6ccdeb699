"""One table gives the same kinds and the same answers, whatever it comes as and whoever reads it."""

import io
from datetime import time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import kerceptron
from kerceptron import LearnedKernelClassifier, LearnedKernelRegressor
from kerceptron._data.columns import as_columns
from kerceptron._data.reading import open_table
from kerceptron._table_model.examples import gather_examples
from kerceptron._table_model.settings import FitSettings
from kerceptron.distributed._columns import rows_to_judge, shared_profiles, stacked
from kerceptron.tables import fit_file, predict_file

ROWS = 80
WORDS = ["late", "parcel", "broken", "quick", "kind", "driver", "never", "again"]


def moments(numbers):
    return pd.Series(pd.Timestamp("2020-01-13") + pd.to_timedelta(numbers, "D"))


# For each way to hold a column: its kind, and its cells from whole numbers below 1,000.
COLUMNS = {
    "float": ("number", lambda n: n / 7),
    "nullable": ("number", lambda n: pd.Series(n // 30, dtype="Int64")),
    "price": ("number", lambda n: [f"${3.5 * x:,.2f}" for x in n]),
    "euros": ("number", lambda n: [f"{x},50 €" for x in n]),
    "percent": ("number", lambda n: [f"{x / 10}%" for x in n]),
    "with_na": ("number", lambda n: [str(x / 4) if x % 9 else "N/A" for x in n]),
    "duration": ("number", lambda n: pd.to_timedelta(n // 30 * 200, "min")),
    "clock": ("number", lambda n: [time(x // 60, x % 60) for x in n]),
    "moment": ("date", moments),
    "zoned": ("date", lambda n: moments(n).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    "day": ("date", lambda n: moments(n).dt.date),
    "day_first": ("date", lambda n: moments(n).dt.strftime("%d/%m/%Y")),
    "month": ("date", lambda n: moments(n).dt.strftime("%Y-%m")),
    "town": ("category", lambda n: pd.Series(np.array(["León", "Lugo", "A Coruña"])[n % 3], dtype="string")),
    "declared": ("category", lambda n: pd.Categorical(np.array(["S", "M", "L"])[n % 3])),
    "postcode": ("category", lambda n: [f"{4000 * (x % 5) + 72:05}" for x in n]),
    "note": ("text", lambda n: [" ".join(WORDS[x // 8**j % 8] for j in range(4)) for x in n]),
}


def random_table(seed):
    """Return a frame of some of the COLUMNS, each with gaps, and a label that depends on them all."""
    random = np.random.default_rng(seed)
    names = [name for j, name in enumerate(COLUMNS) if j % 3 == seed % 3 or random.random() < 0.2]
    numbers = {name: random.integers(1000, size=ROWS) for name in random.permutation(names).tolist()}
    frame = pd.DataFrame({name: COLUMNS[name][1](own) for name, own in numbers.items()})
    frame = frame.mask(random.random(frame.shape) < 0.05)
    return frame.assign(y=sum(numbers.values()) / 8 + 0.01)


def as_dicts(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def in_every_form(frame, folder):
    frame.to_csv(folder / "t.csv", index=False)
    frame.to_parquet(folder / "t.parquet")
    in_memory = [frame, pl.read_parquet(folder / "t.parquet"), as_dicts(frame)]
    return in_memory, [folder / "t.csv", folder / "t.parquet"]


def table_columns(data):
    with open_table(data) as source:
        return gather_examples(source, source.read(), FitSettings(model="auto"), complete=True).cells


def cells(columns):
    return {own.name: own.strings() if own.has_levels else own.values for own in columns if own.name != "y"}


def through_a_file(model, data):
    predict_file(model, data, written := io.StringIO())
    return pd.read_csv(io.StringIO(written.getvalue())).prediction.to_numpy()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_every_form_gives_the_same_columns(tmp_path, seed):
    frame = random_table(seed)
    in_memory, files = in_every_form(frame, tmp_path)
    first, *others = [*map(as_columns, in_memory), *map(table_columns, in_memory + files)]
    for found in (first, *others):
        kinds = {own.name: own.kind for own in found if own.name != "y"}
        assert kinds == {name: COLUMNS[name][0] for name in frame.columns[:-1]}
        np.testing.assert_equal(cells(found), cells(first))


@pytest.mark.parametrize("seed", range(3))
def test_every_form_gives_the_same_answers(tmp_path, seed):
    frame = random_table(seed)
    X = frame.drop(columns="y")
    kerceptron.save(LearnedKernelRegressor().fit(X, frame.y), tmp_path / "m")
    estimator = kerceptron.load(tmp_path / "m")
    expected = estimator.predict(X)
    assert np.std(expected) > 1
    in_memory, files = in_every_form(X, tmp_path)
    for data in in_memory:
        assert estimator.predict(data) == pytest.approx(expected)
    for data in in_memory + files:
        assert through_a_file(estimator, data) == pytest.approx(expected)
    one_by_one = [estimator.predict(row)[0] for row in as_dicts(X)[:15]]
    assert one_by_one == pytest.approx(expected[:15], rel=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(3))
def test_partitions_are_read_as_the_whole_frame(seed):
    frame = random_table(seed)
    parts = {f"Partition {start}": frame[start : start + 2] for start in range(0, ROWS, 2)}
    profiles = shared_profiles({name: rows_to_judge(len(parts), part) for name, part in parts.items()})
    joined = stacked([as_columns(part, profiles) for part in parts.values()])
    assert joined.kinds == as_columns(frame).kinds
    np.testing.assert_equal(cells(joined), cells(as_columns(frame)))


def test_auto_learns_what_the_estimator_learns(tmp_path):
    frame = random_table(0).drop(columns="note", errors="ignore")
    frame.to_csv(tmp_path / "t.csv", index=False)
    X = frame.drop(columns="y")
    expected = LearnedKernelRegressor().fit(as_dicts(X), frame.y).predict(X)
    assert fit_file(tmp_path / "t.csv", model="auto").model.predict(X) == pytest.approx(expected)


@pytest.mark.parametrize(
    "levels",
    [[False, True], ["1.1", "1.10", "1.2"], ["1.0", "2.5"], ["TRUE", "FALSE"], ["red ", " Red", "NA"]],
)
def test_a_model_from_python_finds_its_levels_in_a_file(tmp_path, levels):
    codes = np.arange(60) % len(levels)
    X = pd.DataFrame({"c": pd.Categorical(np.array(levels)[codes]), "flag": np.arange(60) % 5 == 0})
    model = LearnedKernelRegressor().fit(X, 20 * codes + 5 * X.flag + np.arange(60) % 7 / 10)
    X.to_csv(tmp_path / "t.csv", index=False)
    assert len(set(model.predict(X[~X.flag]).round())) == len(levels)
    assert through_a_file(model, tmp_path / "t.csv") == pytest.approx(model.predict(X))


def test_a_declared_category_of_numbers_is_one(tmp_path):
    frame = pd.DataFrame({"code": [1010, 2020, 3030] * 13, "y": [*range(13)] * 3}).astype("category")
    frame.to_parquet(tmp_path / "t")
    for data in (frame, tmp_path / "t", pa.Table.from_pandas(frame)):
        with open_table(data) as source:
            found = gather_examples(source, source.read(), FitSettings(model="auto"), complete=True)
        assert (found.cells.kinds, found.labels.kind) == (("category",), "category")


@pytest.mark.parametrize(
    ("series", "kind", "expected"),
    [
        (pd.Series([1, None], dtype=pd.ArrowDtype(pa.date32())), "date", [86_400, np.nan]),
        (pd.Series(pd.PeriodIndex(["1970Q2", None], freq="Q")), "date", [90 * 86_400, np.nan]),
        (pd.Series([timedelta(minutes=2), None], dtype=object), "number", [120, np.nan]),
        (pd.Series(["1.5", None], dtype="string[pyarrow]"), "number", [1.5, np.nan]),
        (pl.Series([1.5, None], dtype=pl.Object), "number", [1.5, np.nan]),
        (pl.Series([2**70, None], dtype=pl.Int128), "number", [2.0**70, np.nan]),
    ],
)
def test_rarer_dtypes(series, kind, expected):
    frame = series.rename("x").to_frame()
    with open_table(frame) as source:
        table = source.read()
    for column in (as_columns(frame).columns[0], table.read("x", table.infer("x"))):
        assert column.kind == kind
        np.testing.assert_array_equal(column.values, expected)


def test_a_zero_date_is_missing_and_named():
    frame = pd.DataFrame({"paid": [*moments(np.arange(29)).dt.strftime("%Y-%m-%d"), "0000-00-00"]})
    with pytest.warns(UserWarning, match="'paid' holds dates but for '0000-00-00'"):
        (paid,) = as_columns(frame)
    assert (paid.kind, paid.is_missing.tolist()) == ("date", [False] * 29 + [True])
    assert "'0000-00-00'" in fit_file(frame.assign(y=["a", "b"] * 15)).report.notices[0]


def test_dates_that_could_be_either_way_round_are_named():
    with pytest.warns(UserWarning, match="'day' holds dates.*more than one way"):
        assert as_columns({"day": ["01/02/2024", "01/03/2024"]}).kinds == ("category",)


@pytest.fixture(scope="module")
def with_empty_note():
    X = pd.DataFrame({"x": np.linspace(-2, 2, 60), "note": np.nan})
    return LearnedKernelClassifier().fit(X, X.x > 0)


@pytest.mark.filterwarnings("error")
def test_a_column_that_was_empty_is_ignored(with_empty_note):
    assert with_empty_note.predict({"x": [-1, 1], "note": ["late", ""]}).tolist() == [False, True]


def test_dicts_are_matched_by_their_keys(with_empty_note):
    assert with_empty_note.predict({"other": 0, "note": None, "x": 1}).tolist() == [True]
    with pytest.raises(ValueError, match="lacks 1 column that the model needs: 'x'"):
        with_empty_note.predict([{"X": 1, "note": None}])
