"""A model warns where a column that matters has changed since training, and is quiet otherwise."""

import warnings

import numpy as np
import pandas as pd
import pytest

import kerceptron
from kerceptron import LearnedKernelClassifier
from kerceptron.tables import fit_file


def loans(count, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "weight": random.normal(75, 12, count).round(1),
            "debt": np.where(random.random(count) < 0.1, np.nan, random.uniform(0, 1, count)),
            "plan": random.choice(["monthly", "yearly", "trial"], count, p=[0.6, 0.3, 0.1]),
            "shop": np.char.add("s", random.zipf(1.7, count).astype(str)),
        }
    )
    risk = (X.weight - 75) / 6 + 4 * (X.debt.fillna(0.5) - 0.5) + 3 * (X.plan == "monthly") - 1.8
    return X, risk + random.logistic(size=count) > 0


@pytest.fixture(scope="module", params=["estimator", "auto", "maxmargin"])
def model(request, tmp_path_factory):
    X, y = loans(400, 0)
    if request.param == "estimator":
        fitted = LearnedKernelClassifier().fit(X, y)
    else:
        fitted = fit_file(X.assign(y=y), model=request.param).model
    kerceptron.save(fitted, path := tmp_path_factory.mktemp("changes") / "m")
    return kerceptron.load(path)


def said(model, X):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.predict(X)
    return " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("weight", lambda x: np.nan, "is missing in 100% of these rows, against 0%"),
        ("plan", lambda x: None, "is missing in 100%"),
        ("weight", lambda x: 2.2 * x, "is at most"),
        ("debt", lambda x: x / 100, "is at most"),
        ("weight", lambda x: x + 20, "is at most"),
        ("plan", lambda x: x.str[:1], "is unknown to the model in 100%"),
        ("plan", lambda x: "trial", "is 'trial' in 100%"),
    ],
)
def test_a_changed_column_is_named(model, column, change, words):
    X, _ = loans(100, 1)
    told = said(model, X.assign(**{column: change(X[column])}))
    assert f"Column {column!r} has changed since training: it {words}" in told
    assert told.count("has changed") == 1


def full_width(text):
    return "".join(chr(ord(letter) + 0xFEE0) for letter in text)


@pytest.mark.parametrize("respell", [str.upper, full_width])
def test_levels_in_capitals_or_full_width_are_the_same_levels(model, respell):
    X, _ = loans(100, 1)
    with warnings.catch_warnings(action="ignore"):
        assert model.predict_proba(X.assign(plan=X.plan.map(respell))) == pytest.approx(
            model.predict_proba(X)
        )


def test_one_row_with_an_unknown_level_or_a_wild_value_is_named(model):
    row = {"weight": 75, "debt": 0.5, "plan": "yearly", "shop": "s1"}
    assert said(model, row) == ""
    assert "'plan' has 1 row with a value that the model does not know, such as 'gold'" in said(
        model, row | {"plan": "gold"}
    )
    assert "'weight' has 1 row far outside its training range" in said(model, row | {"weight": 7500})


def test_batches_like_the_training_rows_have_not_changed(model):
    told = [said(model, loans(size, seed)[0]) for seed, size in enumerate([3, 10, 30, 300] * 25, 1)]
    # A table's model also counts each filled gap and each new level.
    alarms = told if isinstance(model, LearnedKernelClassifier) else ["has changed" in own for own in told]
    assert sum(map(bool, alarms)) <= 1


def test_a_column_that_does_not_matter_may_change():
    X, y = loans(200, 0)
    model = LearnedKernelClassifier().fit(X.assign(version=1.0), y)
    assert said(model, X.assign(version=np.nan)) == ""
