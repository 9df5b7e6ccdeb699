"""`time=` on one series: its trend goes on as far as its history bears it out."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import kerceptron
from kerceptron import LearnedKernelClassifier, LearnedKernelRegressor
from tests.learned.test_shipping import reopened, run_onnx

pytestmark = pytest.mark.filterwarnings("error")
MONTHS = np.arange(168)
DATES = pd.DataFrame({"month": pd.date_range("2005-01-01", periods=168, freq="MS")})
SEASON = np.sin(2 * np.pi * MONTHS / 12)
SERIES = {
    "straight": 100 + 0.8 * MONTHS + 10 * SEASON,
    "growth": 100 * 1.012**MONTHS * (1 + 0.2 * SEASON),
    "falling through zero": 130 - MONTHS + 5 * SEASON,
    "levelled off": 100 + np.minimum(MONTHS, 80) + 10 * SEASON,
    "flat": 100 + 10 * SEASON,
}


@pytest.mark.parametrize("name", SERIES)
def test_two_years_ahead(name, rng, tmp_path):
    y = SERIES[name] + rng.normal(0, 2, 168)
    model = LearnedKernelRegressor(time="month").fit(DATES[:144], y[:144])
    forecasts = model.predict(DATES[144:])
    assert np.abs(forecasts - SERIES[name][144:]).mean() < 0.03 * np.abs(y).max()
    lower, upper = model.predict_interval(DATES[144:]).T
    assert np.mean((lower <= y[144:]) & (y[144:] <= upper)) > 0.8
    assert (upper - lower)[12:].mean() > (1.05 if name in ("flat", "straight") else 1.1) * (upper - lower)[
        :12
    ].mean()
    np.testing.assert_array_equal(model.held_out_rows_, np.arange(115, 144))
    np.testing.assert_array_equal(reopened(model, tmp_path).predict(DATES[144:]), forecasts)
    np.testing.assert_allclose(run_onnx(model, DATES[144:], tmp_path)["prediction"], forecasts, rtol=1e-6)


def test_a_number_serves_as_the_time_and_explains_the_trend(rng):
    X = np.column_stack([np.arange(200.0), rng.normal(size=200)])
    y = 0.5 * X[:, 0] + 3 * X[:, 1] + rng.normal(size=200)
    model = LearnedKernelRegressor(time=0).fit(X, y)
    assert model.predict([[260, 0]]) == pytest.approx(130, abs=3)
    assert kerceptron.explain(model, [[260, 0]]).contributions[0, 0] == pytest.approx(80, abs=6)


def test_a_drifting_rate_is_carried_on(rng):
    X = pd.DataFrame({"day": np.arange(1300.0), "x": rng.normal(size=1300)})
    y = 2 * X.x + (X.day - 700) / 150 + rng.logistic(size=1300) > 0
    model = LearnedKernelClassifier(time="day").fit(X[:900], y[:900])
    assert model.decision_function(pd.DataFrame({"day": [1200.0], "x": 0.0})) == pytest.approx(3.3, abs=1)


@pytest.mark.parametrize("model", [LearnedKernelRegressor(), LearnedKernelClassifier()], ids=str)
def test_later_dates_without_time_point_to_it(model):
    model.fit(DATES[:60], (MONTHS[:60] > 30) * 1).predict(DATES[:60])
    for later in (DATES[60:62], DATES[160:]):
        with pytest.warns(UserWarning, match="time='month'") as caught:
            model.predict(later)
        assert len(caught) == 1


@pytest.mark.parametrize(
    ("X", "settings", "message"),
    [
        (DATES, {"time": "day"}, "names the column 'day'"),
        (DATES.assign(shop=["a", "b"] * 84), {"time": "shop"}, "'shop' is a category"),
        (DATES.mask(DATES.month < "2005-03-01"), {"time": "month"}, "missing in 2 of the rows"),
        (DATES.assign(quarter=MONTHS % 4), {"time": "quarter"}, "only 4 different values"),
        (DATES.assign(n=MONTHS), {"time": "n", "monotonic_cst": {"n": 1}}, "cannot both be the time"),
    ],
)
def test_a_time_that_cannot_order_the_rows_is_refused(X, settings, message):
    with pytest.raises(ValueError, match=message):
        LearnedKernelRegressor(**settings).fit(X, SERIES["flat"])


def test_labels_that_come_in_spells_give_no_false_certainty(rng):
    X = pd.DataFrame({"day": np.arange(600.0), "x": rng.normal(size=600)})
    y = np.repeat(rng.random(60) < 0.5, 10)
    chances = LearnedKernelClassifier(time="day").fit(X[:400], y[:400]).predict_proba(X[400:])
    assert log_loss(y[400:], chances) < 0.9


@pytest.mark.parametrize(
    ("y", "groups", "message"),
    [(MONTHS > 150, None, "target is the same"), (MONTHS, MONTHS > 150, "all of one group")],
)
def test_early_rows_that_teach_nothing_are_refused(y, groups, message):
    with pytest.raises(ValueError, match=f"earliest 80% of the times.*{message}"):
        LearnedKernelRegressor(loss="poisson", time="month").fit(DATES, y * 1.0, groups=groups)


@pytest.mark.parametrize("rows", [11, 12, 17, 41, 80])
def test_a_short_straight_series_goes_on(rows, rng):
    y = 100 + 2 * np.arange(2 * rows) + rng.normal(0, 0.3, 2 * rows)
    X, ahead = np.arange(2.0 * rows)[:, None], rows + rows // 4
    model = LearnedKernelRegressor(time=0).fit(X[:rows], y[:rows])
    assert model.predict(X[[ahead]]) == pytest.approx(y[ahead], abs=0.15 * (y[ahead] - y[rows]) + 1)


def test_intervals_without_a_trend_widen_slowly(rng):
    X = np.column_stack([np.arange(200.0), rng.normal(size=200)])
    model = LearnedKernelRegressor(time=0).fit(X, 3 * X[:, 1] + rng.normal(size=200))
    now, later = np.diff(model.predict_interval([[200, 0], [250, 0]]))[:, 0]
    assert now < later < 4 * now
