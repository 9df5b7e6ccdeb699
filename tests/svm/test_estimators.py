"""The five machines: optimal by a plain float64 formula, and the same as scikit-learn's."""

import inspect
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn.svm
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, DataConversionWarning
from sklearn.model_selection import cross_val_score

from kerceptron import compress, explain, export_onnx, load, save, svm
from kerceptron._runtime.monitor import Monitor
from tests.oracles import KERNELS, noisy_classes, plain_matrix
from tests.svm.samples import mostly_zeros

NAMES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]
EACH = pytest.mark.parametrize("name", NAMES)


def task(name, rows, classes=2):
    X, y = noisy_classes(rows, classes)
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * y if name.endswith("R") else y


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def weights_and_scores(model, kernel, X):
    w = np.zeros(len(X))
    w[model.support_] = dense(model.dual_coef_)[0]
    return w, w[model.support_] @ plain_matrix(kernel, X[model.support_], X) + model.intercept_[0]


def assert_threshold(values, alpha, bounds, threshold, tol):
    """Rows with a weight lie at or below the threshold, and rows short of their bound at or above it."""
    assert ((alpha >= 0) & (alpha <= bounds * (1 + 1e-9))).all()
    assert values[alpha > 0].max() < threshold + 1.1 * tol
    assert values[alpha < bounds * (1 - 1e-9)].min() > threshold - 1.1 * tol


SIZES = pytest.mark.parametrize(
    ("kernel", "rows", "layout"),
    [
        *((kernel, 70, np.asarray) for kernel in KERNELS),
        ("rbf", 2600, np.asarray),
        ("laplacian", 1300, np.asarray),
        ("rbf", 900, mostly_zeros),
    ],
)


@SIZES
def test_svr_is_optimal(kernel, rows, layout, rng):
    (X, y), weights = task("SVR", rows), rng.uniform(0.5, 2, rows)
    model = svm.SVR(kernel=KERNELS[kernel][0], C=3, epsilon=0.05).fit(layout(X), y, weights)
    w, fitted = weights_and_scores(model, kernel, X)
    assert abs(w.sum()) < 1e-8
    for sign in (1, -1):
        assert_threshold(sign * (fitted - y), np.maximum(sign * w, 0), 3 * weights, -0.05, model.tol)


@SIZES
def test_nu_svr_is_optimal(kernel, rows, layout, rng):
    (X, y), weights = task("SVR", rows), rng.uniform(0.5, 2, rows)
    model = svm.NuSVR(kernel=KERNELS[kernel][0], C=0.2, nu=0.3).fit(layout(X), y, weights)
    w, fitted = weights_and_scores(model, kernel, X)
    assert (w.sum(), abs(w).sum()) == pytest.approx((0, 0.2 * 0.3 * weights.sum()), abs=1e-8)
    epsilon = abs(fitted - y)[w != 0].min()
    for sign in (1, -1):
        assert_threshold(sign * (fitted - y), np.maximum(sign * w, 0), 0.2 * weights, -epsilon, 2 * model.tol)


@SIZES
def test_one_class_is_optimal(kernel, rows, layout, rng):
    (X, _), weights = task("", rows), rng.uniform(0.5, 2, rows)
    model = svm.OneClassSVM(kernel=KERNELS[kernel][0], nu=0.2).fit(layout(X), sample_weight=weights)
    w, fitted = weights_and_scores(model, kernel, X)
    assert w.sum() == pytest.approx(0.2 * weights.sum())
    assert_threshold(fitted, w, weights, 0, model.tol)


@SIZES
def test_nu_svc_is_optimal(kernel, rows, layout, rng):
    (X, y), weights = task("", rows), rng.uniform(0.5, 2, rows)
    model = svm.NuSVC(kernel=KERNELS[kernel][0], nu=0.7).fit(layout(X), y, weights)
    (w, fitted), signs = weights_and_scores(model, kernel, X), 2 * y - 1
    C = abs(w).sum() / (0.7 * weights.sum())  # With this C, the other form has the same solution.
    assert abs(w.sum()) < 1e-8 * C
    assert_threshold(signs * fitted, signs * w, C * weights, 1, C * model.tol)


@EACH
def test_every_argument_has_scikit_learns_default_and_is_documented(name):
    ours, theirs = (getattr(module, name)().get_params() for module in (svm, sklearn.svm))
    if theirs.get("probability") == "deprecated":  # Its way of writing False.
        theirs["probability"] = False
    assert ours == theirs | {"warm_start": False, "n_jobs": None, "max_time": None}
    lines = inspect.getdoc(getattr(svm, name)).splitlines()
    assert set(ours) <= {word for line in lines if " : " in line for word in line.split(" : ")[0].split(", ")}


@EACH
def test_scikit_learns_own_arguments_are_accepted(name):
    X, y = task(name, 40)
    model = clone(getattr(svm, name)(**getattr(sklearn.svm, name)().get_params())).fit(X, y)
    assert model.dual_coef_.tolist() == getattr(svm, name)().fit(X, y).dual_coef_.tolist()
    assert not hasattr(model, "predict_proba")


def test_the_module_has_all_of_scikit_learns_names():
    assert sorted(svm.__all__) == sorted([*sklearn.svm.__all__, "SVCCV", "SVRCV"])
    for name in set(sklearn.svm.__all__) - set(NAMES):
        assert getattr(svm, name) is getattr(sklearn.svm, name)


@EACH
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(("kernel", "layout"), [("rbf", np.asarray), ("linear", sparse.csr_matrix)])
def test_scikit_learns_attributes_with_their_shapes_and_signs(name, classes, kernel, layout, rng):
    (X, y), weights = task(name, 60, classes), rng.uniform(0.5, 2, 60)
    X = layout(np.hstack([X, rng.normal(size=(60, 70 if kernel == "linear" else 0))]))
    ours, theirs = (
        getattr(module, name)(kernel=kernel, tol=1e-9).fit(X, y, weights) for module in (svm, sklearn.svm)
    )
    names = [name for name in vars(theirs) if name.endswith("_") and not name.startswith("_")]
    assert ours.n_support_.sum() == len(theirs.support_)
    if name.endswith("SVC") or layout is np.asarray:  # Otherwise scikit-learn counts the features there.
        names.append("n_support_")
    for attribute in {*names, *["coef_"] * (kernel == "linear")} - {"n_iter_"}:
        mine, reference = getattr(ours, attribute), getattr(theirs, attribute)
        assert (sparse.issparse(mine), np.shape(mine)) == (sparse.issparse(reference), np.shape(reference))
        np.testing.assert_allclose(dense(mine), dense(reference), atol=2e-3, err_msg=attribute)
    assert (type(ours.n_iter_), np.shape(ours.n_iter_)) == (type(theirs.n_iter_), np.shape(theirs.n_iter_))
    for method in ("predict", "decision_function", "score_samples"):
        assert hasattr(ours, method) == hasattr(theirs, method)
        if hasattr(ours, method):
            np.testing.assert_allclose(
                *(getattr(model, method)(1.1 * X) for model in (ours, theirs)), atol=1e-4
            )


@EACH
def test_a_warm_start_equals_a_cold_fit(name):
    (X, y), kind = task(name, 200, 4), getattr(svm, name)
    warm = kind(warm_start=True, tol=1e-7)
    for value in (0.5, 0.6, 0.3):
        settings = {"nu" if "nu" in warm.get_params() else "C": value, "tol": 1e-7}
        warm.set_params(**settings).fit(X, y)
        np.testing.assert_allclose(scores(warm, X), scores(kind(**settings).fit(X, y), X), atol=1e-4)
    assert np.sum(warm.fit(X, y).n_iter_) < np.sum(kind(**settings).fit(X, y).n_iter_) / 10
    expected = scores(warm, X)
    np.testing.assert_allclose(scores(compress(warm, 5).fit(X, y), X), expected, atol=1e-4)
    np.testing.assert_allclose(
        *(scores(model.fit(X[:80], y[:80]), X) for model in (warm, kind(**settings))), atol=1e-4
    )


@pytest.mark.parametrize("kind", [svm.SVR, svm.NuSVR])
def test_several_targets_are_each_fitted_as_alone(kind):
    X, y = task("SVR", 80)
    Y = np.column_stack([y, X[:, 2] ** 2, np.full(80, 7)])
    model = kind(tol=1e-8).fit(X, Y)
    alone = np.column_stack([kind(tol=1e-8).fit(X, column).predict(X) for column in Y.T])
    np.testing.assert_allclose(model.predict(X), alone, atol=1e-6)
    assert (model.dual_coef_.shape, model.n_iter_.shape) == ((3, *model.n_support_), (3,))
    with pytest.warns(DataConversionWarning):
        assert kind().fit(X, y[:, None]).predict(X).shape == (80,)


@pytest.mark.parametrize(
    "model",
    [*(getattr(svm, name)() for name in NAMES), svm.SVR(epsilon=100), svm.NuSVC(probability=True)],
    ids=repr,
)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_saving_compressing_and_onnx(model, layout, tmp_path):
    X, y = task(type(model).__name__, 200, 3)
    model = clone(model).fit(layout(X), y)
    small = compress(model, 60, X=X)
    assert len(small.support_) <= 60
    assert small.agreement_ > 0.9
    for one in (model, small):
        save(one, tmp_path / "model")
        for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(one))):
            assert type(copy) is type(model)
            assert scores(copy, X).tolist() == scores(one, X).tolist()
    runtime = pytest.importorskip("onnxruntime")
    export_onnx(model, tmp_path / "model.onnx")
    session = runtime.InferenceSession(tmp_path / "model.onnx")
    new, (given,) = 1.05 * X, session.get_inputs()
    rows = new.astype(np.float64 if "double" in given.type else np.float32)
    np.testing.assert_allclose(
        session.run(None, {given.name: rows})[0].ravel(), model.predict(new), atol=1e-4
    )


@EACH
def test_limits_on_steps_and_time_leave_a_usable_model(name, monkeypatch, capsys):
    (X, y), kind = task(name, 2600), getattr(svm, name)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = kind(max_iter=3, verbose=True).fit(X, y)
    assert (np.sum(model.n_iter_), model.fit_status_, model.stop_reason_) == (3, 1, "max_iter")
    assert name in capsys.readouterr().err
    monkeypatch.setattr(Monitor, "out_of_time", lambda monitor: True)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        assert np.isfinite(scores(kind(max_time=1, tol=1e-6).fit(X, y), X)).all()


@EACH
def test_an_interrupted_fit_leaves_the_last_model(name, monkeypatch):
    def interrupt(monitor):
        raise KeyboardInterrupt

    X, y = task(name, 1500)
    model = getattr(svm, name)().fit(X[:50], y[:50])
    before = scores(model, X)
    monkeypatch.setattr(Monitor, "out_of_time", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert scores(model, X).tolist() == before.tolist()


@EACH
@pytest.mark.filterwarnings("ignore:NuSVC found no margin")
def test_threads_do_not_change_the_solution(name):
    X, y = task(name, 2000, 6)
    one, two = (getattr(svm, name)(n_jobs=threads).fit(X, y) for threads in (1, 2))
    assert one.dual_coef_.tolist() == two.dual_coef_.tolist()


@EACH
def test_memory_is_far_below_the_kernel_matrix(name):
    X, y = task(name, 8000)
    model = getattr(svm, name)(cache_size=5, n_jobs=1)
    model.fit(X[:1500], y[:1500])
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * 2**20  # The matrix would take 244 MB.


def shared_letters(A, B):
    return [[len(set(a) & set(b)) for b in B] for a in A]


@EACH
@pytest.mark.parametrize(
    "container",
    [list, tuple, np.array, lambda words: pd.Series(words, index=range(len(words), 0, -1))],
    ids=["list", "tuple", "array", "Series"],
)
def test_a_callable_kernel_takes_rows_that_are_not_numbers(name, container, rng):
    words = ["".join(rng.choice(list("abcdefghijklmnop"), rng.integers(1, 9))) for _ in range(50)]
    y, K = (
        np.array(["a" in word or "b" in word for word in words]) * 1,
        np.array(shared_letters(words, words)),
    )
    seen = set()

    def kernel(A, B):
        seen.update((type(A), type(B)))
        return shared_letters(A, B)

    kind = getattr(svm, name)
    model = kind(kernel=kernel, tol=1e-8).fit(container(words[:40]), y[:40])
    expected = scores(kind(kernel="precomputed", tol=1e-8).fit(K[:40, :40], y[:40]), K[40:, :40])
    np.testing.assert_allclose(scores(model, container(words[40:])), expected, atol=1e-6)
    assert seen == {list if container is tuple else type(container(words))}
    assert (model.shape_fit_, hasattr(model, "n_features_in_")) == ((40,), False)
    with pytest.raises(ValueError, match="one item for each row"):
        model.predict("abc")


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
@pytest.mark.parametrize("as_frame", [False, True])
def test_a_callable_kernel_gets_whole_numbers_and_frames_as_they_were_passed(name, as_frame, rng):
    points = rng.normal(size=(50, 3))
    K, y, rows = np.exp(points @ points.T / 3), (points[:, 0] > 0) * 1, np.arange(50)[:, None]
    rows = pd.DataFrame(rows, columns=["row"]) if as_frame else rows

    def look_up(A, B):
        return K[np.ix_(A["row"], B["row"]) if as_frame else np.ix_(A[:, 0], B[:, 0])]

    kind = getattr(svm, name)
    model = kind(kernel=look_up, tol=1e-8).fit(rows[:40], y[:40])
    expected = scores(kind(kernel="precomputed", tol=1e-8).fit(K[:40, :40], y[:40]), K[40:, :40])
    np.testing.assert_allclose(scores(model, rows[40:]), expected, atol=1e-6)
    with pytest.raises(ValueError, match="no columns to explain"):
        explain(model, rows[40:])


def test_rows_of_different_lengths_in_folds_and_copies(rng, tmp_path):
    y = np.arange(600) % 4
    rows = [[int(label), *rng.integers(4, 20, rng.integers(3)).tolist()] for label in y]
    model = svm.SVC(kernel=shared_letters, probability=True).fit(rows[:80], y[:80])
    assert (model.predict_proba(rows[:50]).argmax(axis=1) == y[:50]).all()
    assert (pickle.loads(pickle.dumps(model)).predict(rows) == y).all()
    assert (compress(model, 20).predict(rows) == y).all()
    assert svm.SVR(kernel=shared_letters).fit(rows, y).score(rows, y) > 0.98
    assert cross_val_score(svm.SVC(kernel=shared_letters), rows[:80], y[:80], cv=2).min() == 1
    with pytest.raises(ValueError, match="callable"):
        save(model, tmp_path / "model")


def test_a_score_of_exactly_zero_votes_as_in_scikit_learn(tmp_path):
    X, far = np.eye(3), np.full((1, 3), 100.0)
    ours, theirs = (module.SVC(gamma=1e3).fit(X, [0, 1, 2]) for module in (svm, sklearn.svm))
    assert ours.predict(far).tolist() == theirs.predict(far).tolist() == [2]
    runtime = pytest.importorskip("onnxruntime")
    export_onnx(ours, tmp_path / "model.onnx")
    session = runtime.InferenceSession(tmp_path / "model.onnx")
    (given,) = session.get_inputs()
    rows = far.astype(np.float64 if "double" in given.type else np.float32)
    assert session.run(None, {given.name: rows})[0].tolist() == [2]


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_one_sparse_row_scores_as_in_a_batch(classes, kernel):
    X, y = noisy_classes(100, classes)
    X = mostly_zeros(X)
    model = svm.SVC(kernel=kernel, decision_function_shape="ovo").fit(X, y)
    np.testing.assert_allclose(model.decision_function(X[[7]]), model.decision_function(X)[[7]], atol=1e-10)
    with pytest.raises(ValueError, match="NaN"):
        model.predict(X[[7]] * np.nan)
