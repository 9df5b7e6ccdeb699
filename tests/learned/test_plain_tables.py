"""Plain tables on which a single kernel with a squared loss goes wrong."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.metrics import log_loss, root_mean_squared_error

from kerceptron import LearnedKernelClassifier, LearnedKernelRegressor

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*has changed since training")


def test_a_yearly_peak_is_kept(rng):
    days = pd.date_range("2021-01-01", periods=1000)
    X = pd.DataFrame(
        {"weekday": days.day_of_week, "month": days.month, "sale": (days.day_of_year == 100) * 1}
    )
    model = LearnedKernelRegressor().fit(X, np.where(X.sale, 400, 12) + rng.normal(0, 2, 1000))
    assert model.predict(X[X.sale == 1]) == pytest.approx(400, abs=8)


def test_a_rare_level_keeps_its_large_targets(rng):
    X = pd.DataFrame(
        {"plan": np.where(np.arange(800) < 3, "enterprise", "home"), "seats": rng.uniform(1, 10, 800)}
    )
    y = np.where(X.plan == "home", 10 * X.seats, 5000) + rng.normal(size=800)
    assert LearnedKernelRegressor().fit(X, y).predict(X[:3]) == pytest.approx(5000, rel=0.005)


@pytest.mark.parametrize("claims", [1, 6])
def test_rare_claims_keep_their_mean(rng, claims):
    X, y = rng.uniform(50, 250, (900, 1)), np.append(rng.lognormal(8, 1, claims), np.zeros(900 - claims))
    assert LearnedKernelRegressor().fit(X, y).predict(X).mean() == pytest.approx(y.mean(), rel=0.15)


def test_a_blank_or_new_level_lies_between_the_two_known_ones(rng):
    X = pd.DataFrame(
        {"smoker": np.where(rng.random(200) < 0.1, "yes", "no"), "age": rng.uniform(20, 60, 200)}
    )
    y = 100 * X.age + 20_000 * (X.smoker == "yes") + rng.normal(0, 300, 200)
    model, new = (
        LearnedKernelRegressor().fit(X, y),
        pd.DataFrame({"smoker": ["no", "yes", None, "never"], "age": 40.0}),
    )
    with pytest.warns(UserWarning, match="smoker"):
        (no, yes, *unknown), widths = model.predict(new), np.diff(model.predict_interval(new))[:, 0]
    assert all(no + 1000 < value < yes - 1000 for value in unknown)
    assert widths[2:].min() > 5 * widths[:2].max()


def test_tickets_reach_thirty_teams(rng):
    words = np.array(["".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 6)) for _ in range(160)])
    team = rng.integers(0, 30, 900)
    chosen = np.column_stack([rng.integers(60, 160, (900, 4)), 2 * team + rng.integers(0, 2, 900)])
    X = pd.DataFrame({"ticket": [" ".join(row) for row in words[chosen]]})
    assert LearnedKernelClassifier().fit(X[:600], team[:600]).score(X[600:], team[600:]) > 0.98


@pytest.mark.parametrize("columns", [["city", "amount"], ["city"]])
def test_cities_reach_thirty_depots(rng, columns):
    city = np.append(np.arange(90), rng.integers(0, 90, 800))
    X = pd.DataFrame({"city": [f"c{code}" for code in city], "amount": rng.normal(size=890)})[columns]
    assert LearnedKernelClassifier().fit(X[:600], city[:600] % 30).score(X[600:], city[600:] % 30) > 0.98


def test_a_rare_class_that_stands_clear_is_found(rng):
    centres, y = np.array([[0, 0, 0], [1, 0, 0], [0, 7, 0]]), np.append([2] * 6, np.arange(1500) % 2)
    model = LearnedKernelClassifier().fit(centres[y] + rng.normal(size=(len(y), 3)), y)
    assert np.mean(model.predict(centres[2] + rng.normal(size=(300, 3))) == 2) > 0.9


def test_counts_as_weights_give_the_rates_of_the_repeated_rows():
    rates, cells = np.array([0.01, 0.1, 0.5, 0.9]), pd.DataFrame({"segment": list("abcd")})
    X, y, counts = (
        pd.concat([cells, cells]),
        np.repeat([1, 0], 4),
        np.rint(200 * np.r_[rates, 1 - rates]).astype(int),
    )
    weighted = LearnedKernelClassifier().fit(X, y, counts).predict_proba(cells)[:, 1]
    rows = np.repeat(np.arange(8), counts)
    np.testing.assert_allclose(weighted, rates, atol=0.025)
    np.testing.assert_allclose(
        weighted, LearnedKernelClassifier().fit(X.iloc[rows], y[rows]).predict_proba(cells)[:, 1], atol=1e-6
    )


def test_scaling_the_weights_of_measurements_does_no_harm(rng):
    X = rng.normal(size=(200, 3))
    y, weights = X[:, 0] + rng.normal(size=200) > 0, rng.uniform(0.5, 2, 200)
    losses = [
        log_loss(y, LearnedKernelClassifier().fit(X, y, scale * weights).predict_proba(X))
        for scale in (1, 1000)
    ]
    assert losses[1] == pytest.approx(losses[0], rel=1e-3)


@pytest.mark.parametrize("noise", [0, 3])
def test_each_product_gets_its_mean_price(rng, noise):
    prices, product = rng.normal(100, 30, 100), np.append(np.arange(100), rng.integers(0, 100, 250))
    X = pd.DataFrame({"product": [f"p{code}" for code in product]})
    model = LearnedKernelRegressor().fit(X, prices[product] + rng.normal(0, noise, 350))
    assert root_mean_squared_error(prices, model.predict(X[:100])) < 2.5


@pytest.mark.parametrize(("draw", "columns"), [("normal", 100), ("lognormal", 10)])
def test_a_linear_target_is_level_with_ridge(rng, draw, columns):
    X = getattr(rng, draw)(size=(1500, columns))
    y = X @ rng.normal(size=columns) + 0.3 * rng.normal(size=1500)
    new = 500 + np.flatnonzero((y[:500].min() < y[500:]) & (y[500:] < y[:500].max()))
    ours, ridge = (
        root_mean_squared_error(y[new], model.fit(X[:500], y[:500]).predict(X[new]))
        for model in (LearnedKernelRegressor(), RidgeCV())
    )
    assert ours < 1.08 * ridge


def test_more_columns_than_the_hessian_holds(rng, monkeypatch):
    monkeypatch.setattr("kerceptron._learned.fit.additive.MOST_LINES", 30)
    factors = rng.normal(size=(260, 4))
    X = factors * [100, 10, 1, 1] @ rng.normal(size=(4, 80)) + rng.normal(0, 0.01, (260, 80))
    assert LearnedKernelRegressor().fit(X[:60], factors[:60, 3]).score(X[60:], factors[60:, 3]) > 0.97


def test_exposures_and_survey_weights_on_categories_are_no_counts(rng):
    X = pd.DataFrame({name: rng.choice(list("abcdef"), 900) for name in "xyz"})
    years, days = rng.uniform(0.01, 1, 900), rng.integers(500, 1500, 900)
    claims = LearnedKernelRegressor(loss="poisson").fit(X, rng.poisson(0.3 * years) / years, years)
    assert claims.predict(X) == pytest.approx(0.3, abs=0.15)
    assert LearnedKernelRegressor().fit(X, rng.normal(size=900), days).predict(X).std() < 0.15
    flips = LearnedKernelClassifier().fit(X, rng.random(900) < 0.5, days)
    assert flips.predict_proba(X) == pytest.approx(0.5, abs=0.15)


def test_a_large_claim_among_zeros_is_kept(rng):
    X, y = rng.normal(size=(300, 2)), np.append(np.zeros(298), [50, 9000])
    assert LearnedKernelRegressor(loss="tweedie").fit(X, y).predict(X).sum() == pytest.approx(9050, rel=0.01)
