import tracemalloc

import numpy as np
import onnxruntime
import pytest
from scipy import sparse
from sklearn import decomposition
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kerceptron import Perceptron, config_context, explain, export_onnx, load, save
from kerceptron._ridge import products
from kerceptron.features import KernelPCA
from kerceptron.kernels import RBF, Laplacian


def rows(count, seed=0):
    return np.random.default_rng(seed).random((count, 5)) * [5, 4, 3, 2, 1]


def assert_same_answers(X, new, atol, ours=None, **arguments):
    ours, theirs = ours or KernelPCA(**arguments), decomposition.KernelPCA(**arguments)
    expected = theirs.set_params(eigen_solver="dense").fit_transform(X)
    atol *= abs(expected).max()
    np.testing.assert_allclose(ours.fit_transform(X), expected, atol=atol)
    np.testing.assert_allclose(ours.transform(new), theirs.transform(new), atol=atol)
    return ours, theirs


def test_the_arguments_and_defaults_are_scikit_learns():
    assert KernelPCA().get_params() == decomposition.KernelPCA().get_params()


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "sigmoid", "cosine"])
@pytest.mark.parametrize(("count", "atol"), [(60, 1e-9), (500, 1e-9), (1100, 1e-4)])
def test_scikit_learns_answers_and_signs(kernel, count, atol):
    X, new = rows(count), rows(9, seed=1)
    assert_same_answers(
        X, new, atol, n_components=4, kernel=kernel, gamma=0.01 if kernel == "sigmoid" else None
    )


@pytest.mark.parametrize("gamma", [1e-6, 300])
def test_a_kernel_that_float32_would_blur(gamma):
    X = rows(1100)
    assert_same_answers(X, X[:9], 1e-5, n_components=3, kernel="rbf", gamma=gamma)


@pytest.mark.parametrize("count", [30, 500])
@pytest.mark.parametrize(
    "arguments", [{}, {"n_components": 8}, {"n_components": 8, "remove_zero_eig": True}], ids=str
)
def test_components_without_variance(count, arguments):
    assert_same_answers(rows(count), rows(9, seed=1), 1e-8, **arguments)


@pytest.mark.parametrize("count", [1, 20, 500])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_equal_rows_have_no_variance(count, kernel):
    pca = KernelPCA(1, kernel=kernel).fit(np.full((count, 5), 0.3))
    assert (pca.eigenvalues_.tolist(), pca.transform(rows(1)).tolist()) == ([0], [[0]])


@pytest.mark.parametrize("count", [50, 400])
def test_rows_far_from_the_origin_or_from_each_other(count):
    X = rows(count)
    np.testing.assert_allclose(
        KernelPCA(2).fit(X + 3e6).eigenvalues_, KernelPCA(2).fit(X).eigenvalues_, rtol=0.01
    )
    np.testing.assert_allclose(KernelPCA(3, kernel="rbf", gamma=1e6).fit(X).eigenvalues_, np.ones(3))


def test_a_float32_matrix_gives_no_components_of_rounding():
    X = rows(100)
    assert len(KernelPCA(kernel="precomputed").fit(np.float32(X @ X.T)).eigenvalues_) == 5


@pytest.mark.parametrize("count", [40, 400])
def test_sparse_rows_a_matrix_and_our_kernels(count):
    X, new, kernel = rows(count), rows(9, seed=1), RBF(0.1) + Laplacian(0.2)
    thin = [sparse.csr_array(np.where(table > 1, table, 0)) for table in (X, new)]
    assert_same_answers(*thin, 1e-8, n_components=3, kernel="rbf")
    _, theirs = assert_same_answers(kernel(X), kernel(new, X), 1e-8, n_components=3, kernel="precomputed")
    ours = KernelPCA(3, kernel=kernel).fit(X)
    np.testing.assert_allclose(ours.transform(new), theirs.transform(kernel(new, X)), atol=1e-8)


def test_a_callable_takes_single_rows_and_keywords():
    arguments = {
        "kernel": lambda x, z, width: np.exp(-abs(x - z).sum() / width),
        "kernel_params": {"width": 3},
    }
    assert_same_answers(rows(20), rows(3, seed=1), 1e-8, n_components=2, **arguments)


def test_the_way_back_is_scikit_learns():
    X, arguments = (
        rows(300),
        {"n_components": 4, "kernel": "rbf", "alpha": 0.1, "fit_inverse_transform": True},
    )
    ours, theirs = assert_same_answers(X, X[:9], 1e-8, **arguments)
    components = theirs.transform(rows(9, seed=1))
    np.testing.assert_allclose(
        ours.inverse_transform(components), theirs.inverse_transform(components), atol=1e-7
    )
    np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-6)
    with pytest.raises(NotFittedError, match="fit_inverse_transform"):
        ours.set_params(fit_inverse_transform=False).fit(X).inverse_transform(components)


def test_many_rows_need_no_matrix_and_threads_change_no_bit(monkeypatch):
    X = rows(5000)
    stored = KernelPCA(2, kernel="rbf", n_jobs=3).fit(X)
    monkeypatch.setattr(products, "_MOST_STORED_BYTES", 0)
    tracemalloc.start()
    with config_context(threads=1):
        streamed = KernelPCA(2, kernel="rbf").fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000 * 5000 * 4 / 4
    assert (streamed.eigenvectors_ == stored.eigenvectors_).all()


def test_too_few_steps_warn():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        KernelPCA(2, kernel="rbf", max_iter=2).fit(rows(500))


def test_a_pipeline_saves_exports_and_explains(tmp_path):
    X = rows(80)
    pipeline = make_pipeline(StandardScaler(), KernelPCA(4, kernel="rbf"), Perceptron()).fit(X, X[:, 0] > 2.5)
    scores = pipeline.decision_function(X)
    save(pipeline, tmp_path / "model")
    export_onnx(load(tmp_path / "model"), tmp_path / "model.onnx")
    [exported] = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(["scores"], {"X": X})
    np.testing.assert_allclose(exported, scores, atol=1e-8)
    contributions = explain(pipeline, X[[scores.argmax()]]).contributions[0]
    assert contributions.argmax() == 0
    assert contributions.sum() == pytest.approx(scores.max() - scores.mean())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"n_components": 0}, "n_components"),
        ({"eigen_solver": "best"}, "eigen_solver"),
        ({"kernel": "precomputed"}, "square"),
        ({"kernel": "precomputed", "fit_inverse_transform": True}, "Cannot fit_inverse_transform"),
        ({"kernel": "sigmoid"}, "negative eigenvalues"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        KernelPCA(**arguments).fit(rows(20) - 1)


def test_the_inverse_refuses_a_kernel_that_cannot_take_components():
    with pytest.raises(ValueError, match="components can be negative"):
        KernelPCA(2, kernel="chi2", fit_inverse_transform=True).fit(np.eye(4))
