import _thread
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import kernel_ridge
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import kerceptron
from kerceptron import KernelRidge
from kerceptron._ridge import solver as ridge
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels import RBF, Linear

NAMES = ["linear", "poly", "sigmoid", "rbf", "laplacian", "chi2"]


def table(rows):
    rng = np.random.default_rng(0)
    X = rng.random((rows, 4))
    return X, np.sin(5 * X[:, 0]) + X[:, 1] * X[:, 2] + 2 + 0.1 * rng.standard_normal(rows)


def assert_as_scikit_learn(X, y, weights=None, new=None, tolerance=1e-8, **arguments):
    ours, theirs = (cls(**arguments).fit(X, y, weights) for cls in (KernelRidge, kernel_ridge.KernelRidge))
    new = X[:50] * 0.9 if new is None else new
    np.testing.assert_allclose(ours.predict(new), theirs.predict(new), atol=tolerance * y.std(), strict=True)
    return ours, theirs


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks_with_an_intercept():
    model = KernelRidge(0.1, kernel="rbf", fit_intercept=True)
    assert sum(result["status"] == "passed" for result in check_estimator(model)) > 50


def test_the_defaults_are_scikit_learn_s():
    assert kernel_ridge.KernelRidge().get_params().items() <= KernelRidge().get_params().items()


@pytest.mark.filterwarnings("ignore:Singular matrix")
@pytest.mark.parametrize("kernel", [*NAMES, "polynomial", "cosine", "additive_chi2"])
def test_predictions_and_attributes_are_scikit_learn_s(kernel, rng):
    X, y = table(300)
    gamma = 2 if kernel == "chi2" else None
    ours, theirs = assert_as_scikit_learn(
        X, y, rng.uniform(0.1, 3, 300), kernel=kernel, gamma=gamma, alpha=0.1
    )
    np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-6, strict=True)
    assert (ours.X_fit_ == X).all()
    assert (ours.intercept_, ours.n_iter_, ours.stop_reason_) == (0, 0, "converged")


def test_the_iterative_solve_gives_scikit_learn_s_predictions():
    ours, _ = assert_as_scikit_learn(*table(4001), kernel="rbf", gamma=5, alpha=0.01, tolerance=1e-4)
    assert ours.n_iter_ > 0


@pytest.mark.parametrize("alpha", [0.3, [0.3], [1, 0.01, 1], np.array([0.1, 1, 10]), (1, 2, 3)])
def test_several_targets(alpha):
    X, y = table(100)
    ours, theirs = assert_as_scikit_learn(X, np.column_stack([y, -y, X[:, 0]]), kernel="rbf", alpha=alpha)
    np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-8, strict=True)
    assert ours.intercept_.shape == (3,)


def test_sparse_rows_a_precomputed_kernel_and_a_callable_on_two_rows():
    X, y = table(40)
    weights = np.arange(40) % 3.0
    assert_as_scikit_learn(sparse.csc_array(X * (X > 0.5)), y, weights, kernel="rbf")
    assert_as_scikit_learn(RBF()(X), y, weights, RBF()(X / 2, X), kernel="precomputed")
    assert_as_scikit_learn(X, y, kernel=lambda a, b, power: (a @ b) ** power, kernel_params={"power": 2})


def test_a_kernel_object_is_searched_by_path():
    X, y = table(100)
    search = GridSearchCV(KernelRidge(0.01, kernel=RBF() + Linear()), {"kernel__k1__gamma": [1e-4, 1]}, cv=2)
    model = search.fit(X, y).best_estimator_
    assert model.kernel_.k1.gamma == 1
    np.testing.assert_allclose(model.kernel_(X) @ model.dual_coef_ + 0.01 * model.dual_coef_, y)


def test_the_intercept_is_not_penalised(rng):
    (X, y), weights = table(100), rng.random(100)
    ours, theirs = (
        KernelRidge(3, fit_intercept=True).fit(X, y + 1e6, weights),
        Ridge(3).fit(X, y + 1e6, weights),
    )
    assert ours.intercept_ == pytest.approx(theirs.intercept_, abs=1e-8)
    np.testing.assert_allclose(ours.coef_[0], theirs.coef_, atol=1e-8)


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("alpha", [0, 1e-10, 1])
def test_the_linear_kernel_on_unscaled_features_is_ridge(alpha, fit_intercept):
    X, y = table(5000)
    X = (X + 1) * [1e5, 1, 0.1, 100]
    ours, theirs = (
        KernelRidge(alpha, fit_intercept=fit_intercept),
        Ridge(alpha, fit_intercept=fit_intercept, solver="svd"),
    )
    np.testing.assert_allclose(ours.fit(X, y).predict(X), theirs.fit(X, y).predict(X), atol=2e-3)


@pytest.mark.parametrize("rows", [1, 30])
@pytest.mark.parametrize("alpha", [0, 1])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_constant_rows_give_the_mean(rows, alpha, kernel):
    y = np.arange(rows) + 5.0
    model = KernelRidge(alpha, kernel=kernel, fit_intercept=True).fit(np.zeros((rows, 2)), y)
    assert model.predict([[0, 0]]) == pytest.approx(y.mean())


def test_changing_the_training_rows_later_changes_nothing():
    X, y = table(30)
    model = KernelRidge(kernel="rbf").fit(X, y)
    before = model.predict([[0.5] * 4])
    X[:] = 0
    assert model.predict([[0.5] * 4]) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"alpha": -1}, "alpha must be at least 0"),
        ({"alpha": np.nan}, "alpha must be a finite"),
        ({"alpha": "big"}, "alpha must be a finite"),
        ({"alpha": [1, 2]}, "alpha has 2 values, but y has 1"),
        ({"alpha": []}, "alpha has 0 values"),
        ({"alpha": [[1]]}, "alpha must be a finite"),
        ({"kernel": "gauss"}, "kernel"),
        ({"gamma": -1}, "gamma"),
        ({"fit_intercept": "yes"}, "fit_intercept"),
        ({"kernel_params": 3}, "kernel_params"),
        ({"kernel": "precomputed"}, "square"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        KernelRidge(**arguments).fit(*table(10))


def test_unused_kernel_params_warn():
    with pytest.warns(UserWarning, match="kernel_params is ignored") as caught:
        KernelRidge(kernel="rbf", kernel_params={"gamma": 3}).fit(*table(10))
    assert caught[0].filename == __file__


@pytest.mark.parametrize("rows", [1000, 5000])
def test_max_time_leaves_a_usable_model(rows):
    X, y = table(rows)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model = KernelRidge(0.01, kernel="rbf", gamma=1, max_time=1e-9).fit(X, y)
    assert model.stop_reason_ == "max_time"
    assert model.score(X, y) > 0.9


def test_a_system_too_hard_and_too_large_warns(monkeypatch):
    for name, value in {"EXACT_ROWS": 0, "_MOST_STEPS": 2, "memory_bytes": lambda: 0}.items():
        monkeypatch.setattr(ridge, name, value)
    with pytest.warns(ConvergenceWarning, match="not converged after 2 steps"):
        KernelRidge(1e-6, kernel="laplacian").fit(*table(500))


@pytest.mark.parametrize("rows", [1000, 5000])
def test_ctrl_c_ends_a_fit_and_keeps_the_earlier_model(rows, monkeypatch):
    X, y = table(rows)
    model, presses = KernelRidge(kernel="rbf").fit(X[:50], y[:50]), [_thread.interrupt_main]
    monkeypatch.setattr(Monitor, "out_of_time", lambda _: presses and presses.pop()())
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert len(model.X_fit_) == 50


def test_verbose_draws_a_bar(capsys):
    KernelRidge(kernel="rbf", verbose=True).fit(*table(600))
    assert "100%" in capsys.readouterr().err


@pytest.fixture(params=[(1, 0.1), (2, [1, 2]), (2, (0.1, 1)), (2, np.array([0.1, 1]))], ids=str)
def fitted(request):
    (targets, alpha), (X, y) = request.param, table(300)
    y = y if targets == 1 else np.column_stack([y, X[:, 0]])
    return KernelRidge(alpha, kernel="rbf", gamma=1, fit_intercept=True).fit(X, y), X


def test_save_load_and_pickle(fitted, tmp_path):
    model, X = fitted
    kerceptron.save(model, tmp_path / "ridge.model")
    for copy in (kerceptron.load(tmp_path / "ridge.model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(X), model.predict(X), strict=True)
        np.testing.assert_array_equal(copy.dual_coef_, model.dual_coef_, strict=True)
        np.testing.assert_equal(clone(copy).get_params(), model.get_params())


def test_compress(fitted):
    model, X = fitted
    small = kerceptron.compress(model, 60)
    assert len(small.X_fit_) == len(small.dual_coef_) == 60
    np.testing.assert_allclose(small.predict(X), model.predict(X), atol=0.02)


def test_onnx(fitted, tmp_path):
    onnxruntime, (model, X) = pytest.importorskip("onnxruntime"), fitted
    kerceptron.export_onnx(model, tmp_path / "ridge.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "ridge.onnx", providers=["CPUExecutionProvider"])
    np.testing.assert_allclose(
        session.run(["prediction"], {"X": X})[0], model.predict(X), atol=1e-8, strict=True
    )


def test_a_frame_s_columns_are_checked():
    X, y = table(20)
    model = KernelRidge().fit(pd.DataFrame(X, columns=list("abcd")), pd.Series(y))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(pd.DataFrame(X, columns=list("dcba")))
