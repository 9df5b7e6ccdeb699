"""A column with a direction keeps it for every row and every step, whatever the rows ask for."""

import numpy as np
import pandas as pd
import pytest

import kerceptron
from kerceptron import LearnedKernelClassifier, LearnedKernelRegressor
from tests.learned.test_many_rows import shrink
from tests.learned.test_shipping import reopened, run_onnx

DIRECTIONS = {"up": 1, "down": -1}


def unruly(rng, rows):
    """Both columns wave, and one even turns round with the category."""
    X = pd.DataFrame({"up": rng.normal(size=rows), "down": rng.lognormal(size=rows).round(1)})
    X = X.assign(free=rng.normal(size=rows), kind=rng.choice(["a", "b", "c"], rows))
    y = X.up * np.where(X.kind == "a", -1, 2) + np.sin(5 * X.up) - np.log1p(X.down) * (2 + X.free)
    X.loc[::17, "down"] = np.nan
    return X, (y + np.sin(3 * X.free) * (X.kind == "b") + rng.normal(0, 0.3, rows)).to_numpy()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("case", ["numbers", "classes", "gamma", "quantile", "beyond the sample"])
def test_no_step_of_any_size_goes_the_wrong_way(case, tmp_path, monkeypatch):
    rng = np.random.default_rng(len(case))
    X, y = unruly(rng, 300)
    if case == "beyond the sample":
        shrink(monkeypatch, 500)
        X, y = unruly(rng, 1500)
    if case == "classes":
        model, method, output = LearnedKernelClassifier(), "decision_function", "scores"
        y = y > np.median(y)
    else:
        loss = case if case in ("gamma", "quantile") else "squared_error"
        model, method, output = LearnedKernelRegressor(loss=loss), "predict", "prediction"
        y = np.exp(y / 3) if case == "gamma" else y
    model.set_params(monotonic_cst=DIRECTIONS).fit(X, y)
    scorers = [
        getattr(own, method) for own in (model, reopened(model, tmp_path), kerceptron.compress(model, 20))
    ]
    scorers.append(lambda rows: run_onnx(model, rows, tmp_path)[output])

    rows = unruly(rng, 400)[0]
    for column, direction in DIRECTIONS.items():
        before = rows.assign(**{column: rows[column] * 10 ** rng.uniform(-1, 2, 400)})
        after = before.assign(**{column: before[column] + 10 ** rng.uniform(-12, 3, 400)})
        for score in scorers:
            changes = direction * (score(after) - score(before))
            assert changes.min() > -1e-12
            assert changes.max() > 0.1


def test_a_true_direction_costs_nothing(rng):
    X = rng.uniform(-2, 2, (1300, 2))
    y = np.tanh(3 * X[:, 0]) + X[:, 1] ** 2 + rng.normal(0, 0.3, 1300)
    free, bound = (LearnedKernelRegressor(monotonic_cst=own).fit(X[:300], y[:300]) for own in (None, [1, 0]))
    assert bound.score(X[300:], y[300:]) > free.score(X[300:], y[300:]) - 0.005
    assert kerceptron.explain(bound, [[1.5, 0], [-1.5, 0]]).contributions[:, 0] == pytest.approx(
        [1, -1], abs=0.25
    )


@pytest.mark.parametrize(
    ("constraints", "classes", "message"),
    [
        ({"kind": 1}, 2, "'kind' is a category"),
        ({"upp": 1}, 2, "names the column 'upp'"),
        ({"up": 2}, 2, "1, -1 or 0 for column 'up'"),
        ([1, 0], 2, "one value for each of the 4 columns"),
        ({"up": 1}, 3, "needs two classes"),
    ],
)
def test_constraints_that_cannot_hold_are_refused(rng, constraints, classes, message):
    with pytest.raises(ValueError, match=message):
        LearnedKernelClassifier(monotonic_cst=constraints).fit(unruly(rng, 30)[0], np.arange(30) % classes)
