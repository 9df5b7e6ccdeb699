import numpy as np
import onnxruntime
import pytest
from scipy import sparse
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kerceptron import KernelRidge, KernelRidgeCV, compress, explain, export_onnx, load, save
from kerceptron._ridge import kernel_ridge_cv
from kerceptron.kernels import RBF, Linear
from tests.ridge.test_ridge_solver import table, textbook


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_each_score_is_that_of_refitting_without_each_row(fit_intercept, layout):
    X, Y, weights = table(30)
    weights[4] = 0
    model = KernelRidgeCV([0.01, 1], [0.05, 0.5], fit_intercept=fit_intercept).fit(layout(X), Y, weights)
    assert len(model.cv_results_["params"]) == 4
    for cell, score in zip(model.cv_results_["params"], model.cv_results_["mean_test_score"], strict=True):
        errors = []
        for row in range(30):
            rest = (weights > 0) & (np.arange(30) != row)
            fit = RBF(cell["gamma"]), X[rest], Y[rest], cell["alpha"], weights[rest], fit_intercept
            errors.append(np.mean((textbook(*fit, X[[row]]) - Y[row]) ** 2))
        assert -score == pytest.approx(np.average(errors, weights=weights), rel=1e-8)
    best = KernelRidge(model.alpha_, kernel="rbf", gamma=model.gamma_, fit_intercept=fit_intercept)
    assert model.best_score_ == model.cv_results_["mean_test_score"].max()
    assert (model.predict(X) == best.fit(layout(X), Y, weights).predict(X)).all()


def test_float32_on_many_rows_keeps_the_scores():
    X, Y, _ = table(1000)
    model = KernelRidgeCV([1e-6, 1e-3, 0.1], [0.1]).fit(X, Y[:, 1])
    for cell, score in zip(model.cv_results_["params"], model.cv_results_["mean_test_score"], strict=True):
        inverse = np.linalg.inv(RBF(0.1)(X) + cell["alpha"] * np.eye(1000))
        assert -score == pytest.approx(np.mean((inverse @ Y[:, 1] / inverse.diagonal()) ** 2), rel=1e-3)


@pytest.mark.parametrize(("waves", "noise"), [(1, 0.3), (60, 0.05)])
def test_the_search_is_as_good_as_trying_every_step(waves, noise, rng):
    X = 1000 * rng.random((400, 1))
    y = np.sin(waves * X[:, 0] * 2 * np.pi / 1000) + noise * rng.normal(size=400)
    grid = KernelRidgeCV(np.logspace(-6, 1, 15), 2.0 ** np.arange(-3, 12) / X.var()).fit(X, y)
    found = KernelRidgeCV().fit(X, y)
    assert -found.best_score_ < 1.01 * -grid.best_score_
    assert len(found.cv_results_["params"]) < 40


def test_the_search_finds_a_gamma_between_two_of_its_steps():
    X = np.random.default_rng(1).normal(size=(200, 4))
    y = np.sign(X[:, 0] * X[:, 1])
    fine = KernelRidgeCV(np.logspace(-2, 0, 5), 2 ** np.arange(-3, 3, 0.5) / (4 * X.var())).fit(X, y)
    assert KernelRidgeCV().fit(X, y).best_params_ == pytest.approx(fine.best_params_)


def test_the_nearly_flat_kernel_that_unscaled_features_get_can_be_compressed():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    model = KernelRidgeCV().fit(X[:200], y[:200])
    assert model.gamma_ < 1e-6
    assert compress(model, 30, X=X[200:]).agreement_ > 0.97


def test_the_units_of_the_weights_do_not_matter():
    X, Y, weights = table(100)
    plain, large = (KernelRidgeCV().fit(X, Y, times * weights) for times in (1, 1e9))
    np.testing.assert_allclose(plain.predict(X), large.predict(X), atol=1e-7)


@pytest.mark.parametrize("kernel", ["linear", RBF(0.2) + Linear(), "precomputed"], ids=repr)
def test_a_kernel_without_a_gamma_has_only_alpha_searched(kernel):
    X, Y, _ = table(100)
    X = RBF(0.2)(X) if kernel == "precomputed" else X
    model = KernelRidgeCV(kernel=kernel).fit(X, Y)
    assert (model.gamma_, list(model.best_params_)) == (None, ["alpha"])
    assert (model.predict(X) == KernelRidge(model.alpha_, kernel=kernel).fit(X, Y).predict(X)).all()


def test_many_rows_are_searched_on_a_fair_sample_and_all_fitted(monkeypatch):
    monkeypatch.setattr(kernel_ridge_cv, "EXACT_ROWS", 200)
    X, Y, _ = table(900)
    order = np.argsort(X[:700, 0])
    model = KernelRidgeCV().fit(X[order], Y[order])
    assert len(model.X_fit_) == 700
    assert model.score(X[700:], Y[700:]) > 0.95


def test_max_time_leaves_a_usable_model():
    X, Y, _ = table(500)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model = KernelRidgeCV(max_time=1e-9).fit(X, Y)
    assert (model.stop_reason_, len(model.cv_results_["params"])) == ("max_time", 1)
    assert model.score(X, Y) > 0.8


def test_a_pipeline_saves_exports_and_explains(tmp_path):
    X, Y, _ = table(80)
    pipeline = make_pipeline(StandardScaler(), KernelRidgeCV(np.logspace(-3, 0, 4))).fit(X, Y[:, 0])
    save(pipeline, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded[-1].cv_results_["params"] == pipeline[-1].cv_results_["params"]
    export_onnx(loaded, tmp_path / "model.onnx")
    [exported] = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"X": X})
    np.testing.assert_allclose(exported, pipeline.predict(X), atol=1e-8)
    assert abs(explain(loaded, X[:9]).contributions).mean(axis=0).argmax() == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"alphas": []}, "alphas must be None or a list of at least one"),
        ({"alphas": [1, 0]}, "alphas must be greater than 0"),
        ({"alphas": [[1, 2]]}, "alphas must be a finite number"),
        ({"gammas": [np.nan]}, "gammas must be a finite number"),
        ({"gammas": "scale"}, "gammas must be None or a list"),
        ({"gammas": [1], "kernel": "linear"}, "kernel that has a gamma"),
    ],
)
def test_a_bad_grid_names_its_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        KernelRidgeCV(**arguments).fit(np.eye(3), [1, 2, 3])
