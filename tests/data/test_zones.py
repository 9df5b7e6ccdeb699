"""Times with a zone are counted on their own clock, however they are given."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from kerceptron._data.columns import as_columns
from kerceptron._data.columns.profile import Profile

NINE = pd.DataFrame({"at": pd.date_range("2023-03-01 09:00", periods=60, freq="D", tz="Europe/Madrid")})


def hours(X, kinds=None):
    return as_columns(X, kinds).columns[0].values % 86_400 / 3600


@pytest.mark.parametrize(
    "form", [lambda X: X, pa.table, lambda X: X.astype(str)], ids=["pandas", "Arrow", "text"]
)
def test_nine_stays_nine_when_the_clocks_change(form):
    np.testing.assert_array_equal(hours(form(NINE)), 9)


def test_the_same_moments_in_another_zone_are_read_on_the_clock_of_training():
    winter = [Profile.learn(as_columns(NINE[:10]).columns[0])]
    elsewhere = NINE.assign(at=NINE["at"].dt.tz_convert("America/New_York"))
    for later in (elsewhere, elsewhere.astype(str)):
        np.testing.assert_array_equal(hours(later, winter), 9)


def test_a_model_that_kept_no_zone_reads_utc():
    assert set(hours(NINE, [Profile.learn(as_columns(NINE.assign(at=pd.Timestamp("2023"))).columns[0])])) == {
        7,
        8,
    }
