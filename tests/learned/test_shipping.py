"""Model files, compression and ONNX."""

import json
from dataclasses import replace

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kerceptron
from kerceptron import LearnedKernelClassifier, LearnedKernelRegressor, MaxMarginPerceptron
from kerceptron._core.estimator import fitted_state, set_state
from kerceptron.features import LearnedLift


def reopened(model, tmp_path):
    kerceptron.save(model, tmp_path / "model")
    return kerceptron.load(tmp_path / "model")


def run_onnx(model, X, tmp_path):
    kerceptron.export_onnx(model, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    if isinstance(X, np.ndarray):
        feed = {"X": X}
    else:
        convert = {
            "number": lambda cells: cells.to_numpy(float),
            "date": lambda cells: ((cells - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy(),
            "category": lambda cells: cells.fillna("").to_numpy(object),
        }
        columns = json.loads(session.get_modelmeta().custom_metadata_map["columns"])
        feed = {column["input"]: convert[column["kind"]](X[column["column"]]) for column in columns}
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, feed), strict=True))


def test_saved_models_answer_the_same(classifier, regressor, orders, tmp_path):
    X, _ = orders(50, 1)
    np.testing.assert_array_equal(
        reopened(classifier, tmp_path).predict_proba(X), classifier.predict_proba(X)
    )
    again = reopened(regressor, tmp_path)
    np.testing.assert_array_equal(again.predict_interval(X), regressor.predict_interval(X))
    np.testing.assert_array_equal(again.relevance_, regressor.relevance_)


@pytest.mark.parametrize(
    ("field", "damage", "fault"),
    [
        ("kept", lambda kept: kept + 1000, "no encoder gives"),
        ("firsts", lambda firsts: firsts[::-1], "do not fit its knots"),
        ("knots", lambda knots: -knots, "knots out of order"),
        ("mixing", lambda mixing: mixing[1:], "mixes another number"),
        ("encoders", lambda encoders: encoders[::-1], "another kind of column"),
    ],
)
def test_a_damaged_lift_is_refused(regressor, tmp_path, field, damage, fault):
    fitted, damaged = fitted_state(regressor), LearnedKernelRegressor()
    lift = replace(fitted.function.lift, **{field: damage(getattr(fitted.function.lift, field))})
    set_state(
        damaged,
        replace(fitted, solution=replace(fitted.solution, function=replace(fitted.function, lift=lift))),
    )
    with pytest.raises(ValueError, match=fault):
        reopened(damaged, tmp_path)


def test_text_is_saved_but_refused_by_onnx(tmp_path):
    X = pd.DataFrame({"note": [f"{word} day number {n}" for n in range(20) for word in ("good", "bad")]})
    fitted = LearnedKernelClassifier().fit(X, [1, 0] * 20)
    assert reopened(fitted, tmp_path).predict(pd.DataFrame({"note": ["a good one", "so bad", None]}))[
        :2
    ].tolist() == [1, 0]
    with pytest.raises(ValueError, match="'note' is free text"):
        kerceptron.export_onnx(fitted, tmp_path / "model.onnx")


def test_compressed_models_stay_close_and_intervals_still_cover(classifier, regressor, orders, tmp_path):
    X, y = orders(1000, 1)
    assert kerceptron.compress(classifier, 100, X=X).agreement_ > 0.93
    small = reopened(kerceptron.compress(regressor, 15), tmp_path)
    lower, upper = small.predict_interval(X).T
    assert len(small.support_) == 15
    assert np.mean((lower <= y) & (y <= upper)) > 0.86


def test_onnx_takes_the_raw_columns(classifier, regressor, orders, tmp_path):
    X, _ = orders(200, 1)
    X.loc[:5, ["city", "shop"]], X.loc[3:9, "when"], X.loc[8, "amount"] = "new", pd.NaT, 1e30
    np.testing.assert_allclose(
        run_onnx(regressor, X, tmp_path)["prediction"], regressor.predict(X), atol=1e-8
    )
    results = run_onnx(classifier, X, tmp_path)
    np.testing.assert_allclose(results["probabilities"], classifier.predict_proba(X), atol=1e-8)
    np.testing.assert_array_equal(results["prediction"], classifier.predict(X))


def test_pipelines_on_numbers_ship_too(rng, tmp_path):
    X = rng.normal(size=(60, 3))
    y, X[:6, 1] = X[:, 0] > 0, np.nan
    scaled = make_pipeline(StandardScaler(), LearnedKernelClassifier(class_weight={True: 2})).fit(X, y)
    np.testing.assert_allclose(
        run_onnx(scaled, X, tmp_path)["probabilities"], scaled.predict_proba(X), atol=1e-8
    )
    lift = LearnedLift().fit(X, y)
    lifted = make_pipeline(lift, MaxMarginPerceptron(kernel=lift.kernel_).fit(lift.transform(X), y))
    scores = run_onnx(reopened(lifted, tmp_path), X, tmp_path)["scores"]
    np.testing.assert_allclose(scores, lifted.decision_function(X), atol=1e-8)
