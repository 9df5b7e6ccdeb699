import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import kernel_approximation
from sklearn.utils.estimator_checks import check_estimator

from kerceptron.features import Fourier, KernelPCA, Lift, Nystroem
from tests.oracles import KERNELS, plain_matrix


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning", "ignore:n_components")
@pytest.mark.parametrize("transformer", [Lift(), Nystroem(n_components=5), Fourier(), KernelPCA()], ids=repr)
def test_check_estimator(transformer):
    assert sum(result["status"] == "passed" for result in check_estimator(transformer)) > 35


def test_the_lift_keeps_names_and_sparsity():
    frame = Lift().set_output(transform="pandas").fit_transform(pd.DataFrame({"x": [3], "y": [4]}))
    assert frame.to_dict("list") == {"x": [3], "y": [4], "squared_norm": [25]}
    assert Lift().fit_transform(sparse.csr_array([[0, 2]])).toarray().tolist() == [[0, 2, 4]]


@pytest.mark.parametrize("name", [name for name in KERNELS if name != "sigmoid"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("landmarks", ["random", "kmeans"])
def test_nystroem_approximates_each_kernel(name, layout, landmarks, rng):
    X = rng.random((600, 3))
    nystroem = Nystroem(KERNELS[name][0], n_components=70, landmarks=landmarks, random_state=0)
    features = nystroem.fit_transform(layout(X))
    assert features.shape == (600, 70)
    assert abs(features @ features.T - plain_matrix(name, X, X)).mean() < 0.005


def test_nystroem_is_exact_on_the_users_own_repeated_landmarks(rng):
    X = rng.random((20, 3))
    nystroem = Nystroem(gamma=0.3, landmarks=X[[0, 1, 1, 2, 0]]).fit(X)
    np.testing.assert_allclose(
        nystroem.transform(X) @ nystroem.transform(X[:3]).T, plain_matrix("rbf", X, X[:3])
    )


@pytest.mark.parametrize("kernel", ["rbf", "poly", "chi2", "laplacian", "cosine"])
@pytest.mark.parametrize("keywords", [None, {"gamma": 0.7}])
def test_nystroem_takes_scikit_learns_arguments_in_their_meaning(kernel, keywords, rng):
    X = rng.random((40, 3))
    theirs = kernel_approximation.Nystroem(
        kernel, kernel_params=keywords, n_components=3, random_state=0, n_jobs=1
    )
    ours, expected = Nystroem(**theirs.get_params()).fit_transform(X), theirs.fit_transform(X)
    np.testing.assert_allclose(ours @ ours.T, expected @ expected.T, atol=1e-8)


def test_nystroem_drops_negative_eigenvalues_with_a_warning(rng):
    X = rng.normal(size=(20, 3))
    with pytest.warns(UserWarning, match="negative eigenvalues"):
        features = Nystroem(KERNELS["sigmoid"][0], n_components=20).fit_transform(X)
    values, vectors = np.linalg.eigh(plain_matrix("sigmoid", X, X))
    np.testing.assert_allclose(features @ features.T, vectors * values.clip(0) @ vectors.T, atol=1e-8)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
def test_fouriers_error_falls_with_the_root_of_the_components(kernel):
    def error(components):
        maps = (Fourier(kernel, gamma=1, n_components=components, random_state=seed) for seed in range(40))
        products = np.array([np.dot(*fourier.fit_transform([[0, 0], [1, 1]])) for fourier in maps])
        return np.sqrt(np.mean((products - 0.135335) ** 2))

    assert error(10_000) < 0.015
    assert error(100) / error(10_000) == pytest.approx(10, rel=0.4)


@pytest.mark.parametrize(
    ("transformer", "cause"),
    [
        (Fourier("chi2"), "Use Nystroem"),
        (Fourier(n_components=0), "n_components"),
        (Nystroem("precomputed"), "precomputed"),
        (Nystroem(kernel_params={"width": 1}), "kernel_params"),
        (Nystroem(landmarks="best"), "landmarks"),
        (Nystroem(landmarks=[[1]]), "1 features"),
    ],
)
def test_bad_arguments_name_their_cause(transformer, cause):
    with pytest.raises(ValueError, match=cause):
        transformer.fit(np.eye(2))


@pytest.mark.parametrize(
    "transformer", [Nystroem(n_components=5), Fourier(), KernelPCA(2, kernel="rbf")], ids=repr
)
def test_a_refused_fit_leaves_the_earlier_map_and_its_columns(transformer, rng):
    X = pd.DataFrame(rng.random((30, 3)), columns=["a", "b", "c"])
    before = transformer.fit(X).transform(X)
    with pytest.raises(ValueError, match="gamma"):
        transformer.set_params(gamma=-1).fit(rng.random((30, 2)))
    np.testing.assert_array_equal(transformer.transform(X), before)
    with pytest.raises(ValueError, match="feature names should match"):
        transformer.transform(X[["a", "b"]])
    assert not hasattr(transformer.set_params(gamma=1).fit(X.to_numpy()), "feature_names_in_")
