import numpy as np
import pandas as pd
import pytest


def _orders(count, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "amount": rng.lognormal(8, 1, count),
            "age": np.where(rng.random(count) < 0.1, np.nan, rng.uniform(18, 80, count)),
            "city": rng.choice(np.array(["Lima", "Oslo", "Pune", None]), count),
            "shop": [f"s{number}" for number in rng.integers(50, size=count)],
            "member": rng.random(count) < 0.5,
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(90 * 24, size=count), "h"),
            "useless": rng.normal(size=count),
        }
    )
    signal = np.log(X.amount) - 8 + 2 * X.age.isna() + (X.city == "Oslo") + 2 * (X.when.dt.day_of_week >= 5)
    signal += (X.city == "Lima") * (np.log(X.amount) - 8) * 0.6
    return X, signal.to_numpy() + 0.2 * rng.normal(size=count)


@pytest.fixture(scope="session")
def orders():
    """Makes a table with every kind of column but text, and a number that depends on four of them."""
    return _orders


@pytest.fixture(scope="session")
def regressor():
    from kerceptron import LearnedKernelRegressor

    model = LearnedKernelRegressor().fit(*_orders(400, 0))
    assert len(model.support_), "The tests of this model are meant to cover its kernel."
    return model


@pytest.fixture(scope="session")
def classifier():
    from kerceptron import LearnedKernelClassifier

    X, y = _orders(400, 0)
    return LearnedKernelClassifier().fit(X, np.array(["low", "middle", "top"])[np.digitize(y, [0.3, 1.8])])
