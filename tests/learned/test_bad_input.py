import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import r2_score, roc_auc_score

from kerceptron import LearnedKernelClassifier, LearnedKernelRegressor

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def table(rng):
    X = pd.DataFrame(rng.uniform(-1, 1, (400, 2)), columns=["a", "b"])
    return X, (X.a + X.b**2).to_numpy() + 0.05 * rng.normal(size=400)


def test_useless_columns_do_no_harm(table):
    X, y = table
    X = X.assign(
        constant=1.0,
        word="same",
        empty=np.nan,
        nothing=None,
        never=pd.NaT,
        copy=X.a,
        counter=np.arange(400),
        code=[f"C{number:04}" for number in range(400)],
    )
    fitted = LearnedKernelRegressor().fit(X[:120], y[:120])
    warnings.filterwarnings("ignore", "Column 'counter'")
    assert fitted.score(X[120:], y[120:]) > 0.97
    assert not fitted.relevance_[[2, 3, 4, 5, 6, 9]].any()


@pytest.mark.parametrize("outlier", [1e12, -1e300, np.inf])
def test_a_huge_outlier_in_a_column(table, outlier):
    X, y = table
    X.loc[[0, 399], "a"] = outlier
    warnings.filterwarnings("ignore", "Column 'a' has 1 row far outside")
    assert LearnedKernelRegressor().fit(X[:120], y[:120]).score(X[120:], y[120:]) > 0.94


def test_a_huge_outlier_in_the_target(table):
    X, y = table
    with pytest.warns(UserWarning, match="row at position 0 was left out: its target is 1e\\+09"):
        fitted = LearnedKernelRegressor().fit(X[:120], np.append(1e9, y[1:120]))
    assert fitted.score(X[120:], y[120:]) > 0.9
    assert np.diff(fitted.predict_interval(X[120:])).mean() < 1


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_any_scale(table, scale):
    X, y = table
    fitted = LearnedKernelRegressor().fit(X[:100] * scale, y[:100] * scale)
    assert r2_score(y[100:], fitted.predict(X[100:] * scale) / scale) > 0.97


def test_a_constant_target(table):
    fitted = LearnedKernelRegressor().fit(table[0][:30], np.full(30, 0.1))
    assert set(fitted.predict_interval(table[0]).ravel()) == {0.1}


@pytest.mark.parametrize("columns", [{"a": [1.0] * 40, "b": "x"}, {"id": [f"row{n}" for n in range(40)]}])
def test_nothing_but_constant_columns_or_ids(columns):
    X = pd.DataFrame(columns)
    with pytest.warns(UserWarning, match="predicts a constant"):
        fitted = LearnedKernelRegressor().fit(X, np.arange(40.0))
    assert fitted.predict(X[:1]) == pytest.approx(19.5, abs=0.1)
    with pytest.warns(UserWarning, match="predicts a constant"):
        shares = LearnedKernelClassifier().fit(X, np.arange(40) < 10).predict_proba(X[:1])
    assert shares[0, 1] == pytest.approx(0.25, abs=0.03)


def test_a_class_of_two_rows(table):
    X, y = table
    labels = np.append([2, 2], y[2:] > 0.3)
    fitted = LearnedKernelClassifier().fit(X[:120], labels[:120])
    assert fitted.score(X[120:], labels[120:]) > 0.9
    assert 0 < fitted.predict_proba(X[120:])[:, 2].mean() < 0.06


def test_ten_rows():
    X = np.arange(10.0)[:, None]
    assert LearnedKernelClassifier().fit(X, X[:, 0] > 4).predict([[1.5], [7.5]]).tolist() == [False, True]
    assert LearnedKernelRegressor().fit(X, 2 * X[:, 0]).predict([[4.5]]) == pytest.approx(9, abs=0.5)


def test_one_row_is_refused():
    with pytest.raises(ValueError, match="two rows or more"):
        LearnedKernelRegressor().fit([[1.0]], [1.0])


def test_more_columns_than_rows(rng):
    y = np.arange(260) % 2
    X = rng.normal(size=(260, 200)) + 2 * np.outer(y, np.arange(200) < 5)
    assert LearnedKernelClassifier().fit(X[:60], y[:60]).score(X[60:], y[60:]) > 0.9


def test_values_first_seen_at_prediction(regressor, orders):
    X, y = orders(300, 1)
    X = X.assign(city=X.city.replace("Pune", "Quito"), shop="new", useless=np.nan, member=None)
    with pytest.warns(UserWarning, match="^Column") as caught:
        assert regressor.score(X, y) > 0.88
    assert any("'city'" in str(own.message) and "'Quito'" in str(own.message) for own in caught)


def test_other_columns_at_prediction_are_named(regressor, orders):
    X, _ = orders(3, 1)
    with pytest.raises(ValueError, match="amount"):
        regressor.predict(X.drop(columns="amount"))
    with pytest.raises(ValueError, match="'age' held numbers"):
        regressor.predict(X.assign(age="old"))


@pytest.mark.parametrize("copies", [1, 5])
def test_noise_is_not_mistaken_for_signal(rng, copies):
    """One draw in four shows a little signal by chance, even to held-out rows, so several are averaged."""
    areas, errors = [], []
    for _ in range(5):
        X, y = rng.normal(size=(300, 200)).repeat(copies, axis=0), (rng.random(300) < 0.3).repeat(copies)
        fitted = LearnedKernelClassifier().fit(X, y)
        areas.append(roc_auc_score(y, fitted.held_out_predictions_[:, 1]))
        errors.append(np.abs(fitted.predict_proba(rng.normal(size=(300, 200)))[:, 1] - y.mean()).mean())
    assert np.mean(areas) == pytest.approx(0.5, abs=0.07)
    assert np.mean(errors) < 0.05


def test_a_noisy_target_is_predicted_near_its_mean(rng):
    X, y = rng.normal(size=(500, 200)), rng.normal(size=500)
    assert LearnedKernelRegressor().fit(X[:200], y[:200]).score(X[200:], y[200:]) > -0.05


def test_a_fixed_rule_over_few_combinations_is_trusted(rng):
    X = pd.DataFrame({"size": rng.choice(["S", "M", "L"], 120), "gift": rng.random(120) < 0.5})
    y = (X["size"] == "M") ^ X.gift
    assert (LearnedKernelClassifier().fit(X, y).predict_proba(X)[np.arange(120), y.astype(int)] > 0.95).all()


def test_a_lazy_frame_is_named():
    with pytest.raises(ValueError, match=r"Pass X\.collect"):
        LearnedKernelRegressor().fit(pl.LazyFrame({"a": [1, 2, 3]}), [1, 2, 3])
