"""Forecasts of several series, and of awkward ones. Each keeps its own level, trend, seasons and interval."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import kerceptron
from kerceptron import LearnedKernelClassifier, LearnedKernelRegressor
from kerceptron._core.estimator import fitted_state
from kerceptron._learned.series.kalman import LEVEL, SLOPE, filter_series
from kerceptron._learned.series.seasons import Season
from kerceptron._learned.series.settings import variance_settings
from tests.learned.test_shipping import reopened, run_onnx

pytestmark = pytest.mark.filterwarnings("error")
noise = lambda seed, size=2, count=108: np.random.default_rng(seed).normal(0, size, count)  # noqa: E731
MONTHS, STEPS = pd.date_range("2015-01-01", periods=108, freq="MS"), np.arange(108)
WAVE = np.sin(STEPS * np.pi / 6)
SALES = 100 + 2 * STEPS + 20 * WAVE + noise(0)


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


def error(train=MONTHS[:96], y=SALES[:96], later=MONTHS[96:]):
    model = LearnedKernelRegressor(time="date").fit(pd.DataFrame({"date": train}), y)
    return rmse(model.predict(pd.DataFrame({"date": later})), SALES[96:])


def shops(series, **columns):
    """Return the rows of the first eight years and of the ninth."""
    frame = pd.concat(pd.DataFrame({"date": MONTHS, "shop": f"s{i}", "y": y}) for i, y in enumerate(series))
    frame = frame.assign(**columns).dropna()
    return frame[frame.date < MONTHS[96]], frame[frame.date >= MONTHS[96]]


def fitted(rows, **settings):
    return LearnedKernelRegressor(time="date", **settings).fit(rows.drop(columns="y"), rows.y)


def forecast(series):
    old, new = shops(series)
    model, X = fitted(old), new.drop(columns="y")
    return new.assign(guess=model.predict(X), width=np.diff(model.predict_interval(X))[:, 0])


def test_the_filter_is_a_gaussian_process(rng):
    settings = variance_settings([Season(4, np.empty((0, 2)), np.ones(2))], 1, 1, 4)
    settings[0, LEVEL], states = 10, settings.shape[1]
    loadings, y, weights = rng.normal(size=(12, states)), rng.normal(size=12), rng.choice([0, 0.5, 2], 12)
    means, variances = filter_series(y[None], weights, loadings, settings)
    for lane, (start, wander, decay) in enumerate(settings.transpose(2, 0, 1)):
        move = np.diag(np.where(np.arange(states) < 4, decay, 1))
        move[LEVEL, SLOPE] = 1
        # Each value is a linear map of the first state and of every random step.
        maps = np.array(
            [
                np.ravel(
                    [(s <= t) * loadings[t] @ np.linalg.matrix_power(move, max(t - s, 0)) for s in range(12)]
                )
                for t in range(12)
            ]
        )
        K, seen = maps * np.concatenate([start, *[wander] * 11]) @ maps.T, np.flatnonzero(weights[:11])
        dual = np.linalg.solve(K[np.ix_(seen, seen)] + np.diag(1 / weights[seen]), K[seen, 11])
        assert means[0, 11, lane] == pytest.approx(dual @ y[seen])
        assert variances[11, lane] == pytest.approx(K[11, 11] - dual @ K[seen, 11])


def test_opposite_trends():
    new = forecast(400 + slope * STEPS + noise(i) for i, slope in enumerate([3, -3, 2, -2]))
    assert rmse(new.guess, new.y) < 2.8


def test_a_small_shop_beside_large_ones():
    new = forecast(10.0**size * (1 + 0.2 * WAVE) * (1 + noise(size, 0.05)) for size in range(1, 7))
    small = new[new.shop == "s0"]
    assert rmse(small.guess, small.y) < 0.6
    assert 1.3 < small.width.mean() < 2.3


def test_a_new_series_leaves_the_others_alone():
    old = [100 * i + 100 + noise(i) for i in range(5)]
    before, after = forecast(old), forecast([*old, np.where(STEPS > 88, 3000.0, np.nan)])
    assert after[after.shop != "s5"].width.mean() == pytest.approx(before.width.mean(), rel=0.15)
    assert after[after.shop == "s5"].guess.to_numpy() == pytest.approx(3000, rel=0.01)


def test_an_unseen_series_may_be_like_any():
    old, new = shops(100 * i + 100 + noise(i) for i in range(5))
    X = new[["date", "shop"]][:1].assign(shop="unseen")
    model = fitted(old)
    with pytest.warns(UserWarning, match="unseen"):
        [guess], [[lower, upper]] = model.predict(X), model.predict_interval(X)
    assert guess == pytest.approx(300, abs=5)
    assert lower < 150 < 450 < upper


@pytest.mark.parametrize("year", [2081, 1981])
def test_one_mistyped_date(year):
    with pytest.warns(UserWarning, match="'date' lies far from all the others, at position 40"):
        assert error(MONTHS[:96].where(STEPS[:96] != 40, pd.Timestamp(f"{year}-05-01"))) < 2.6


def test_any_day_means_its_month():
    assert error(later=MONTHS[96:] + pd.offsets.MonthEnd(0)) == error() < 2.6


def test_a_past_shock_is_forgotten_and_a_lasting_change_is_not():
    assert error(y=np.where((STEPS >= 68) & (STEPS < 73), 0, SALES)[:96]) < 3
    assert error(y=np.where(STEPS < 80, SALES - 80, SALES)[:96]) < 12


def test_gaps_and_rows_in_any_order(rng):
    rows = rng.permutation(96)[:60]
    assert error(MONTHS[rows], SALES[rows]) < 3.5


@pytest.mark.parametrize("form", ["%Y%m%d", "%Y%m"])
def test_dates_as_digits(form):
    digits = MONTHS.strftime(form).astype(int)
    assert error(digits[:96], later=digits[96:]) == pytest.approx(error())


def test_years_with_decimals_have_their_season():
    years = (2015 + STEPS / 12).round(2)
    assert error(years[:96], later=years[96:]) < 2.6


def test_the_day_of_the_month():
    X = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=500)})
    y = 100 + 60 * X.date.dt.day.isin([1, 15]) + noise(0, count=500)
    assert rmse(LearnedKernelRegressor(time="date").fit(X[:400], y[:400]).predict(X[400:]), y[400:]) < 2.6


def test_summer_time():
    X = pd.DataFrame({"date": pd.date_range("2023-03-01", "2023-04-09", freq="h", tz="Europe/Madrid")})
    y, old = 10 + 50 * (X.date.dt.hour == 9) + noise(0, 1, len(X)), X.date < "2023-03-26"
    assert rmse(LearnedKernelRegressor(time="date").fit(X[old], y[old]).predict(X[~old]), y[~old]) < 1.3


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "tweedie"])
def test_series_of_mostly_zeros_keep_their_means(loss, rng):
    rates = [0, 0.1, 0.3, 1, 3] * 12
    old, new = shops(rng.poisson(rate, 108) for rate in rates)
    guesses = fitted(old, loss=loss).predict(new[["date", "shop"]]).reshape(12, 5, 12).mean(axis=(0, 2))
    assert guesses == pytest.approx(rates[:5], rel=0.2, abs=0.04)


@pytest.mark.parametrize("has_columns", [False, True])
def test_a_quantile_holds_for_each_size_of_series(has_columns, rng):
    sizes = np.repeat([10, 1e4], 10)
    old, new = shops(
        [size * rng.normal(1, 0.1, 108) for size in sizes], **{"x": rng.random(2160)} if has_columns else {}
    )
    guesses = fitted(old, loss="quantile", quantile=0.9).predict(new.drop(columns="y")).reshape(20, 12)
    assert (guesses / sizes[:, None]).reshape(2, -1).mean(axis=1) == pytest.approx(1.128, abs=0.025)


@pytest.fixture(scope="module")
def promotions():
    promoted = np.random.default_rng(0).random((6, 108)) < 0.2
    series = (5.0**i * (2 + WAVE) * 1.5 ** promoted[i] * (1 + noise(i, 0.02)) for i in range(6))
    old, new = shops(series, promoted=promoted.ravel())
    return fitted(old), old, new


def test_series_of_all_sizes_share_a_columns_effect(promotions):
    model, _, new = promotions
    assert np.abs(model.predict(new.drop(columns="y")) / new.y - 1).mean() < 0.03
    effects = pd.DataFrame(model.effects()).groupby("column")
    assert np.ptp(effects.get_group("promoted").effect) == pytest.approx(np.log(1.5), abs=0.02)
    assert np.diff(effects.get_group("shop").sort_values("value").effect) == pytest.approx(
        np.log(5), abs=0.02
    )
    dates = effects.get_group("date")
    assert np.corrcoef(dates.effect[96:108], np.log(2 + WAVE[96:]))[0, 1] > 0.99
    assert (dates.upper > dates.lower).all()
    assert np.average(dates.effect, weights=dates.rows) == pytest.approx(0, abs=1e-9)


def test_a_forecast_is_saved_exported_and_explained(promotions, tmp_path):
    model, old, new = promotions
    X = pd.concat([old[::50], new, new.assign(date=new.date + pd.DateOffset(years=40))]).drop(columns="y")
    X.iloc[0, 1] = "unseen"
    with warnings.catch_warnings(action="ignore"):
        expected, bounds, again = model.predict(X), model.predict_interval(X), reopened(model, tmp_path)
        np.testing.assert_array_equal(again.predict_interval(X), bounds)
    np.testing.assert_allclose(run_onnx(model, X, tmp_path)["prediction"], expected, rtol=1e-5)
    row = new.drop(columns="y")[-1:]
    explanation = kerceptron.explain(model, row, background=old.drop(columns="y"))
    assert np.abs(explanation.contributions[0]).argmax() == 1
    assert again.series_ == ["shop"]


def test_doubt_grows_with_the_horizon_and_the_season_goes_on():
    model = LearnedKernelRegressor(time=0).fit(STEPS[:, None], 50 + 20 * WAVE + noise(0).cumsum())
    X = 111.0 + 12 * np.array([[0], [2], [8], [40]])
    (peaks, deviations), widths = (
        model.predict(X, return_std=True),
        np.diff(model.predict_interval(X + 0.0, 0.5)),
    )
    assert (np.diff(deviations) > 0).all()
    assert (np.diff(widths[:, 0]) > 0).all()
    assert peaks - model.predict(X + 6) == pytest.approx(40, abs=12)


@pytest.mark.parametrize(
    ("columns", "keys"),
    [
        ({}, ["shop"]),
        (
            {"region": lambda X: X.shop < "s3", "sky": lambda X: np.resize(["sun", "sun", "rain"], len(X))},
            ["shop"],
        ),
        ({"shop": lambda X: X.shop.str[1:].astype(int) * 1001}, ["shop"]),
        (
            {
                "item": lambda X: X.shop.str[1:].astype(int) % 2,
                "shop": lambda X: X.shop.str[1:].astype(int) // 2,
            },
            ["shop", "item"],
        ),
        ({"shop": lambda X: "the shop on the corner of " + X.shop}, ["shop"]),
    ],
)
def test_the_series_are_found(columns, keys, tmp_path):
    old, new = shops((10 * i + noise(i, 0.1) for i in range(24)), **columns)
    model = reopened(fitted(old[old.date >= MONTHS[76]], interactions=False), tmp_path)
    assert model.series_ == keys
    assert rmse(model.predict(new.drop(columns="y")), new.y) < 0.5


def test_bookings_follow_their_mean_in_the_series_that_is_named(rng):
    days, hotel, nights = rng.uniform(0, 120, 1500), rng.choice(["a", "b"], 1500), rng.integers(1, 4, 1500)
    X = pd.DataFrame(
        {"date": pd.Timestamp("2024") + pd.to_timedelta(days // 1, "D"), "hotel": hotel, "n": nights}
    )
    mean, old = nights * (200 + np.where(hotel == "a", days, -days)), days < 100
    y = mean * rng.normal(1, 0.1, 1500)
    model = LearnedKernelRegressor(time="date", series="hotel").fit(X[old], y[old])
    assert np.abs(model.predict(X[~old]) / mean[~old] - 1).mean() < 0.05
    lower, upper = model.predict_interval(X[~old]).T
    assert 0.84 < np.mean((lower < y[~old]) & (y[~old] < upper)) < 0.98


def test_rates_count_by_their_exposure(rng):
    exposure = rng.choice([0.05, 100], 216)
    old, new = shops(
        [np.zeros(108)] * 2, exposure=exposure, y=rng.poisson(np.repeat([1, 3], 108) * exposure) / exposure
    )
    model = LearnedKernelRegressor(time="date", loss="poisson").fit(
        old[["date", "shop"]], old.y, old.exposure
    )
    assert model.predict(new[["date", "shop"]]) == pytest.approx(np.repeat([1, 3], 12), rel=0.1)


def test_each_series_has_its_own_drift_among_classes(rng, tmp_path):
    X = pd.DataFrame({"week": rng.integers(60, size=3000), "site": rng.choice(["a", "b"], 3000)})
    odds = np.outer(np.where(X.site == "a", 1, -1) * (X.week - 30) / 25, [1, 0, -1])
    y = (odds + rng.gumbel(size=odds.shape)).argmax(axis=1)
    model = LearnedKernelClassifier(time="week", series="site").fit(X[X.week < 50], y[X.week < 50])
    chances = reopened(model, tmp_path).predict_proba(later := X[X.week >= 50])
    assert np.abs(chances - softmax(odds[later.index], axis=1)).mean() < 0.08
    np.testing.assert_allclose(run_onnx(model, later, tmp_path)["probabilities"], chances, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"series": "shop"}, "needs time too"),
        ({"time": "date", "series": "town"}, "series names the column 'town'"),
        ({"time": "date", "series": ["date"]}, "both be the time and name the series"),
        ({"time": "date", "series": "code"}, "'code' names the series, but has gaps"),
        (
            {"time": "date", "series": pd.Index(["shop", "price"])},
            "100% of the rows in a series of their own",
        ),
    ],
)
def test_columns_that_cannot_name_the_series_are_refused(settings, message):
    X = pd.DataFrame({"date": MONTHS, "shop": "a", "code": np.where(STEPS > 0, 1, np.nan), "price": SALES})
    with pytest.raises(ValueError, match=message):
        LearnedKernelRegressor(**settings).fit(X, SALES)


def test_short_noisy_series_borrow_from_each_other(rng):
    rates = rng.lognormal(-1, 0.3, 100)
    old, new = shops(np.where(STEPS >= 80, rng.poisson(rate, 108), np.nan) for rate in rates)
    guesses = fitted(old, loss="poisson").predict(new[["date", "shop"]]).reshape(100, 12).mean(axis=1)
    assert rmse(guesses, rates) < 0.9 * rmse(old.groupby("shop", sort=False).y.mean(), rates)


@pytest.mark.parametrize(("offset", "unit"), [(0, 1e200), (0, 1e-200), (1e12, 1)])
def test_a_line_goes_on_at_any_scale(offset, unit):
    model = LearnedKernelRegressor(time=0).fit(STEPS[:40, None], offset + unit * STEPS[:40])
    assert (model.predict([[45]]) - offset) / unit == pytest.approx(45, abs=0.5)


def test_moments_that_keep_to_no_step(rng):
    days = np.append(np.sort(rng.uniform(0, 400, 300)), 440)
    X = pd.DataFrame({"at": pd.Timestamp("2020") + pd.to_timedelta(days, "D")})
    model = LearnedKernelRegressor(time="at").fit(X[:-1], days[:-1])
    assert model.predict_interval(X[-1:]) == pytest.approx(np.full((1, 2), 440), abs=5)


def test_series_that_go_their_own_ways_interact_with_the_time():
    opposite, alike = (fitted(shops([400 + STEPS, 400 + slope * STEPS])[0]) for slope in (-1, 1))
    assert opposite.interaction_share_ == pytest.approx(0.25, abs=0.03)
    assert alike.interaction_share_ < 1e-6


def numbered_shops():
    return shops([SALES, 2 * SALES, 3 * SALES], shop=lambda X: X.shop.str[1:].astype(float))


@pytest.mark.filterwarnings("ignore:Column")
@pytest.mark.parametrize("column", ["date", "shop"])
def test_a_row_without_its_time_or_series_is_refused(column):
    old, new = numbered_shops()
    model, X = fitted(old), new.drop(columns="y")
    X[column] = X[column].mask(np.arange(len(X)) == 4)
    for method in (model.predict, model.predict_interval):
        with pytest.raises(ValueError, match=f"'{column}' is missing at position 4"):
            method(X)


def test_a_gap_in_a_key_does_not_pool_the_series():
    old, _ = numbered_shops()
    with pytest.raises(ValueError, match="'shop' names the series, but has gaps"):
        fitted(old.assign(shop=old.shop.mask(np.arange(len(old)) == 90)))


def test_max_time_leaves_the_later_series_level():
    old, new = shops(100 + i + 20 * WAVE + noise(i) for i in range(104))
    with pytest.warns(UserWarning, match="stopped at max_time"):
        model = fitted(old, max_time=1e-9)
    X = new.drop(columns="y")
    guesses, (lower, upper) = model.predict(X).reshape(104, 12), model.predict_interval(X).T
    is_level = np.ptp(guesses, axis=1) < 1e-6
    assert is_level.sum() == 4
    assert np.abs(guesses - new.y.to_numpy().reshape(104, 12))[~is_level].mean() < 2.5
    assert guesses[is_level, 0] == pytest.approx(100 + np.flatnonzero(is_level), abs=3)
    assert ((lower <= new.y) & (new.y <= upper))[is_level.repeat(12)].mean() > 0.8


def test_an_additive_forecast_keeps_no_label(tmp_path):
    old, new = numbered_shops()
    model, X = fitted(old, interactions=False), new.drop(columns="y")
    again = reopened(model, tmp_path)
    np.testing.assert_array_equal(again.predict(X), model.predict(X))
    assert fitted_state(again).function.series.last_season.size == 0


def test_gamma_follows_each_series_until_one_runs_out():
    promoted = np.random.default_rng(0).random((2, 108)) < 0.3
    series = np.array([120 - STEPS, 200 + STEPS]) * 1.2**promoted + [noise(0, 1), noise(1, 1)]
    old, new = shops(series, promoted=promoted.ravel())
    model = fitted(old, loss="gamma")
    assert rmse(model.predict(new.drop(columns="y")), new.y) < 4
    effects = model.effects()
    assert np.max(effects["upper"] - effects["lower"]) < 40
