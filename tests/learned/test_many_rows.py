"""Cells, and the rows beyond the sample. The limits are lowered, so that small tables take those paths."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import kerceptron
from kerceptron import LearnedKernelClassifier, LearnedKernelRegressor
from kerceptron._core.estimator import fitted_state
from kerceptron._learned import plan
from kerceptron._learned.fit import cells
from kerceptron._learned.model.cells import CellExpansion
from tests.learned.test_shipping import reopened, run_onnx


def ripples(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"a": rng.random(rows), "b": rng.random(rows), "side": rng.choice(["left", "right"], rows)}
    )
    signal = np.sin(14 * X.a) * np.sin(14 * X.b) * np.where(X.side == "left", 1, -1)
    return X, signal.to_numpy(), signal.to_numpy() + 0.1 * rng.normal(size=rows)


def shrink(monkeypatch, sample_rows=10**6):
    for module, name, value in [
        (plan, "SMALL_ROWS", 100),
        (plan, "CENTRES", 40),
        (plan, "HELD_OUT_ROWS", 400),
        (plan, "SAMPLE_ROWS", sample_rows),
        (cells, "CORE_ROWS", 100),
        (cells, "CELL_ROWS", 250),
    ]:
        monkeypatch.setattr(module, name, value)


@pytest.fixture(scope="module")
def in_cells():
    X, _, y = ripples(1500)
    with pytest.MonkeyPatch.context() as monkeypatch:
        shrink(monkeypatch)
        model = LearnedKernelRegressor().fit(X, y)
    assert type(fitted_state(model).function.kernel_term) is CellExpansion
    return model


@pytest.mark.parametrize(("rows", "sample_rows"), [(480, 10**6), (900, 10**6), (1500, 600)])
def test_each_size_of_table_gives_one_result_on_any_number_of_threads(monkeypatch, rows, sample_rows):
    shrink(monkeypatch, sample_rows)
    (X, _, y), (new, signal, _) = ripples(rows), ripples(600, 1)
    one, three = (LearnedKernelRegressor(n_jobs=threads).fit(X, y) for threads in (1, 3))
    np.testing.assert_array_equal(one.predict_interval(new), three.predict_interval(new))
    assert one.score(new, signal) > 0.8
    assert np.std(one.held_out_predictions_ - y[one.held_out_rows_]) < 0.35


@pytest.mark.parametrize("classes", [2, 3])
def test_classes_gain_from_the_rows_beyond_the_sample(monkeypatch, classes):
    shrink(monkeypatch, 500)
    (X, _, y), (new, _, new_y) = ripples(3000), ripples(1500, 1)
    y, new_y = (np.digitize(values, [0] if classes == 2 else [-0.2, 0.2]) for values in (y, new_y))
    few, many = (
        log_loss(new_y, LearnedKernelClassifier().fit(X[:n], y[:n]).predict_proba(new)) for n in (500, 3000)
    )
    assert many < 0.8 * few


def test_the_additive_terms_learn_from_the_rows_beyond_the_sample(monkeypatch, rng):
    shrink(monkeypatch, 500)
    X, slopes = rng.normal(size=(10_000, 10)), rng.normal(size=10)
    model = LearnedKernelRegressor().fit(X, X @ slopes + 3 * rng.normal(size=10_000))
    assert np.std(model.predict(X) - X @ slopes) < 0.25  # The sample alone allows 0.42.


def test_cells_give_intervals_and_deviations(in_cells):
    new, signal, y = ripples(2000, 1)
    lower, upper = in_cells.predict_interval(new).T
    assert np.mean((lower <= y) & (y <= upper)) == pytest.approx(0.9, abs=0.05)
    predictions, deviations = in_cells.predict(new, return_std=True)
    assert 0.25 < np.std((predictions - signal) / deviations) < 1.5


def test_one_row_gets_the_answer_that_it_gets_in_a_batch(in_cells):
    new = ripples(700, 1)[0]
    alone = [in_cells.predict(new[row : row + 1])[0] for row in range(5)]
    np.testing.assert_allclose(alone, in_cells.predict(new)[:5], atol=1e-4)


def test_cells_are_saved_exported_compressed_and_explained(in_cells, tmp_path):
    new = ripples(200, 1)[0]
    predictions = in_cells.predict(new)
    np.testing.assert_array_equal(reopened(in_cells, tmp_path).predict(new), predictions)
    np.testing.assert_allclose(run_onnx(in_cells, new, tmp_path)["prediction"], predictions, atol=1e-3)
    small = kerceptron.compress(in_cells, 300, X=new)
    assert (len(small.support_), small.agreement_ > 0.95) == (300, True)
    explanation = kerceptron.explain(in_cells, new[:2], similar=1)
    np.testing.assert_allclose(
        explanation.baseline + explanation.contributions.sum(axis=1), predictions[:2], atol=1e-3
    )
    assert explanation.similar[0][0].inputs["side"] == new.side[0]


def test_a_graph_too_large_is_refused_before_it_is_built(in_cells, tmp_path, monkeypatch):
    monkeypatch.setattr("kerceptron._io.export.graph._MOST_BYTES", 50_000)
    with pytest.raises(ValueError, match="ONNX file ends at 2 GB"):
        kerceptron.export_onnx(in_cells, tmp_path / "model.onnx")
