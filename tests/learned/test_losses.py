"""Counts, costs and quantiles."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_tweedie_deviance

import kerceptron
from kerceptron import LearnedKernelRegressor
from tests.learned.test_shipping import reopened, run_onnx


def policies(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.uniform(18, 80, rows), "zone": rng.choice(list("abcd"), rows)})
    rates = np.exp(1 - (X.age - 18) / 20 + 1.5 * (X.zone == "a")).to_numpy()
    counts = rng.poisson(rates)
    costs = {"poisson": counts, "gamma": rng.gamma(2, rates / 2), "tweedie": rng.gamma(counts + 1e-300)}
    return X, rates, costs


@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("gamma", 2), ("tweedie", 1.5)])
def test_a_log_link_is_positive_unbiased_and_near_the_true_rates(loss, power, tmp_path):
    (X, _, targets), (new, rates, later) = policies(450, 0), policies(3000, 1)
    weights = np.linspace(0.5, 2, 450)
    model = LearnedKernelRegressor(loss=loss).fit(X, targets[loss], weights)
    predictions = model.predict(new)
    assert predictions.min() > 0
    assert weights @ model.predict(X) == pytest.approx(weights @ targets[loss], rel=1e-3)
    ours, best = (mean_tweedie_deviance(later[loss], values, power=power) for values in (predictions, rates))
    assert ours < 1.04 * best
    lower, upper = model.predict_interval(new).T
    assert lower.min() >= 0
    assert 0.86 < np.mean((lower <= later[loss]) & (later[loss] <= upper)) < 0.98
    np.testing.assert_array_equal(reopened(model, tmp_path).predict(new), predictions)
    np.testing.assert_allclose(run_onnx(model, new, tmp_path)["prediction"], predictions, rtol=1e-7)
    explanation = kerceptron.explain(model, new[:2])
    np.testing.assert_allclose(explanation.baseline + explanation.contributions.sum(axis=1), predictions[:2])


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.9])
def test_a_quantile_holds_its_share_everywhere(rng, quantile):
    X = rng.random((5000, 2))
    y = 5 * X[:, 0] + (0.2 + 2 * X[:, 1]) * rng.exponential(size=5000)
    model = LearnedKernelRegressor(loss="quantile", quantile=quantile).fit(X[:1000], y[:1000])
    is_below = y[1000:] < model.predict(X[1000:])
    for half in (X[1000:, 1] < 0.5, X[1000:, 1] > 0.5):
        assert is_below[half].mean() == pytest.approx(quantile, abs=0.06)
    with pytest.raises(ValueError, match="has no intervals"):
        model.predict_interval(X)


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"loss": "poisson"}, [1, 2, -3, 0], "targets of 0 or more, but the row at position 2 has -3"),
        ({"loss": "gamma"}, [1, 0, 3, 4], 'above 0, but the row at position 1 has 0. .*"tweedie"'),
        ({"loss": "tweedie"}, [0, 0, 0, 0], "every one is 0"),
        ({"loss": "huber"}, [1, 2, 3, 4], "loss must be one of"),
        ({"loss": "tweedie", "power": 3}, [1, 2, 3, 4], "power must be at most 2"),
        ({"loss": "quantile", "quantile": 90}, [1, 2, 3, 4], "quantile must be between 0 and 1"),
    ],
)
def test_what_a_loss_cannot_take_is_refused(settings, y, message):
    with pytest.raises(ValueError, match=message):
        LearnedKernelRegressor(**settings).fit(np.arange(4.0)[:, None], y)
