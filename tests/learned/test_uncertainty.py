"""Prediction intervals, and the deviation of the mean."""

import numpy as np
import pandas as pd
import pytest

import kerceptron
from kerceptron import LearnedKernelRegressor


def misses(model, X, y, coverage=0.9):
    lower, upper = model.predict_interval(X, coverage).T
    return np.mean(y < lower), np.mean(y > upper)


def test_skewed_errors_are_missed_as_often_on_each_side(rng):
    X = rng.random((5000, 2))
    y = 10 + X[:, 0] + rng.lognormal(size=5000)
    assert misses(LearnedKernelRegressor().fit(X[:1000], y[:1000]), X[1000:], y[1000:]) == pytest.approx(
        (0.05, 0.05), abs=0.02
    )


def test_a_target_that_is_never_negative_has_no_negative_bound(rng):
    X = rng.normal(size=(3000, 3))
    y = np.where(X[:, 0] + rng.normal(0, 0.5, 3000) > 1, rng.lognormal(5, 0.7, 3000), 0)
    model = LearnedKernelRegressor().fit(X[:600], y[:600])
    assert model.predict_interval(X).min() == 0
    assert sum(misses(model, X[600:], y[600:])) < 0.13


def sites(rng, count, each, prefix):
    site = np.repeat(np.arange(count), each)
    X = pd.DataFrame({"site": [f"{prefix}{code}" for code in site], "x": rng.normal(size=len(site))})
    return X, (X.x + rng.normal(size=count)[site] + 0.2 * rng.normal(size=len(site))).to_numpy(), site


@pytest.mark.filterwarnings("ignore:.*site")
@pytest.mark.parametrize("grouped", [True, False])
def test_intervals_hold_new_sites(rng, grouped):
    (X, y, site), (new, new_y, _) = sites(rng, 30, 8, "old"), sites(rng, 1000, 1, "new")
    model = LearnedKernelRegressor().fit(X, y, groups=site if grouped else None)
    assert sum(misses(model, new, new_y)) == pytest.approx(0.1, abs=0.08)


def test_intervals_widen_for_later_dates_and_a_warning_says_why(rng):
    X, y = (
        pd.DataFrame({"day": pd.date_range("2020-01-01", periods=600)}),
        0.1 * np.arange(600) + rng.normal(size=600),
    )
    model = LearnedKernelRegressor().fit(X[:400], y[:400])
    with pytest.warns(UserWarning, match="'day'.*later than.*time="):
        lower, upper = model.predict_interval(X[400:]).T
    assert (np.diff((upper - lower)[::7]) > 0).all()
    assert np.mean((lower <= y[400:]) & (y[400:] <= upper)) > 0.85


@pytest.mark.parametrize(
    ("rows", "fitting"),
    [(14, {}), (200, {"groups": np.arange(200) % 4}), (200, {"sample_weight": np.append(1e4, np.ones(199))})],
    ids=["few rows", "four groups", "one heavy weight"],
)
def test_intervals_that_cannot_hold_say_so(rng, rows, fitting):
    X = rng.normal(size=(rows, 2))
    model = LearnedKernelRegressor().fit(X, X[:, 0] + 0.3 * rng.normal(size=rows), **fitting)
    with pytest.warns(UserWarning, match="Intervals of 99% may not hold"):
        model.predict_interval(X[:1], 0.99)
    assert model.score(X, X[:, 0]) > 0.8


def test_the_deviation_is_that_of_a_regression_line_where_the_truth_is_one(rng):
    X = rng.uniform(-1, 1, (400, 1))
    model = LearnedKernelRegressor().fit(X, 3 * X[:, 0] + rng.normal(size=400))
    predictions, deviations = model.predict([[0.0], [0.9]], return_std=True)
    np.testing.assert_array_equal(predictions, model.predict([[0.0], [0.9]]))
    exact = np.sqrt((1 + 3 * np.array([0, 0.81])) / 400)
    assert (0.7 * exact < deviations).all()
    assert (deviations < 2.5 * exact).all()


def test_the_deviation_is_small_at_exact_runs_and_grows_in_a_gap(tmp_path):
    X = np.r_[np.linspace(0, 0.3, 20), np.linspace(0.8, 1, 15)][:, None]
    model = LearnedKernelRegressor().fit(X, np.sin(40 * X[:, 0] ** 2))
    at_runs, ([guess], [in_gap]) = (
        model.predict(X, return_std=True)[1],
        model.predict([[0.55]], return_std=True),
    )
    assert np.median(at_runs) < in_gap / 5
    assert abs(guess - np.sin(40 * 0.55**2)) < 4 * in_gap
    kerceptron.save(model, tmp_path / "model")
    np.testing.assert_allclose(kerceptron.load(tmp_path / "model").predict(X, return_std=True)[1], at_runs)
    with pytest.raises(ValueError, match="neither compressed"):
        kerceptron.compress(model, 5).predict(X, return_std=True)


def test_the_fit_passes_through_a_few_exact_runs():
    misses = []
    for seed in range(5):
        X = np.random.default_rng(seed).random((14, 2))
        y = np.sin(4 * X[:, 0]) * np.exp(X[:, 1])
        misses.append(np.abs(LearnedKernelRegressor().fit(X, y).predict(X) - y).max() / y.std())
    assert np.median(misses) < 1e-4
    assert max(misses) < 0.05


@pytest.mark.parametrize(
    "function",
    [
        lambda X: 1 / (1 + 10 * ((X - 0.4) ** 2).sum(axis=1)),
        lambda X: np.sqrt(0.02 + X[:, 0] * X[:, 1]) - X[:, 2] ** 3,
    ],
    ids=["peak", "root"],
)
def test_the_deviation_holds_the_error_of_eighty_exact_runs(function):
    held = []
    for seed in range(4):
        X, new = np.split(np.random.default_rng(seed).random((1080, 3)), [80])
        predictions, deviations = LearnedKernelRegressor().fit(X, function(X)).predict(new, return_std=True)
        held.append(np.mean(np.abs(predictions - function(new)) < 2 * deviations))
    assert np.mean(held) > 0.85
