import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import GridSearchCV

from kerceptron import KernelPerceptron, MaxMarginPerceptron
from kerceptron.kernels import RBF, Chi2, Laplacian, Linear, Polynomial, Sigmoid
from kerceptron.kernels._standard import BY_NAME
from tests.oracles import KERNELS, noisy_classes, plain_matrix

WORKED = [
    (Linear(), [5, 11, 17, 25, 39, 61]),
    (Polynomial(degree=2, gamma=1, coef0=0), [25, 121, 289, 625, 1521, 3721]),
    (Sigmoid(gamma=1, coef0=0), [0.9999092, 1, 1, 1, 1, 1]),
    (RBF(gamma=1), [1, 3.35462628e-4, 1.26641655e-14, 1, 3.35462628e-4, 1]),
    (Laplacian(gamma=1), [1, 1.83156389e-2, 3.35462628e-4, 1, 1.83156389e-2, 1]),
    (Chi2(gamma=1), [1, 0.1888756, 0.00940356, 1, 0.40656966, 1]),
]


@pytest.mark.parametrize(("kernel", "upper_triangle"), WORKED)
def test_worked_values(kernel, upper_triangle):
    K = kernel([[1, 2], [3, 4], [5, 6]])
    assert (K == K.T).all()
    np.testing.assert_allclose(K[np.triu_indices(3)], upper_triangle, rtol=5e-7)


def test_every_kernel_has_a_reference_formula():
    assert set(BY_NAME) == set(KERNELS)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_sums_products_and_multiples(layout, rng):
    X, Y, weights = rng.random((30, 3)), rng.random((20, 3)), rng.random((20, 2))
    kernel = np.float64(0.5) * RBF(0.3) + Linear() * Laplacian(0.2) * 2

    def expected(A, B):
        return 0.5 * plain_matrix("rbf", A, B) + 2 * plain_matrix("linear", A, B) * plain_matrix(
            "laplacian", A, B
        )

    np.testing.assert_allclose(kernel(layout(X), layout(Y)), expected(X, Y))
    np.testing.assert_allclose(kernel.apply(layout(X), layout(Y), weights), expected(X, Y) @ weights)
    np.testing.assert_allclose(kernel.diagonal(layout(X)), expected(X, X).diagonal())


def test_a_kernel_prints_as_it_was_written():
    assert repr(2 * (RBF(gamma=2) + Linear())) == "2 * (RBF(gamma=2) + Linear())"


def test_grid_search_reaches_nested_parameters():
    model = MaxMarginPerceptron(kernel=0.5 * RBF() + 0 * Linear())
    grid = {"kernel__k1__kernel__gamma": [1e4, 0.5], "kernel__k1__scale": [2]}
    search = GridSearchCV(model, grid, cv=2).fit(*noisy_classes(80))
    assert repr(search.best_estimator_.kernel_) == "2 * RBF(gamma=0.5) + 0 * Linear()"


def test_a_fitted_model_does_not_follow_later_changes_to_the_kernel():
    X, y = noisy_classes(40)
    model = MaxMarginPerceptron(kernel=RBF()).fit(X, y)
    before = model.decision_function(X)
    model.kernel.gamma = 100
    assert (model.decision_function(X) == before).all()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: RBF()([[np.nan]]), "NaN"),
        (lambda: RBF()([[1]], [[np.inf]]), "Y contains infinity"),
        (lambda: RBF()(np.append(np.zeros(99_999), np.nan)[:, None], [[1]]), "NaN"),
        (lambda: RBF()([[1]], [[1, 2]]), "1 features and Y has 2"),
        (lambda: RBF()([1, 2]), "2D"),
        (lambda: RBF(gamma=-1)([[1]]), "gamma must be at least 0"),
        (lambda: RBF(gamma=10**400)([[1]]), "gamma must be a finite number"),
        (lambda: RBF(gamma="wide")([[1]]), "gamma must be a finite number"),
        (lambda: (-1 * RBF())([[1]]), "scale must be at least 0"),
        (lambda: RBF().apply([[1]], [[1]], [1, 2]), "weights needs one row"),
        (lambda: RBF().apply([[1]], [[1]], [np.nan]), "weights contains NaN"),
        (lambda: Chi2()([[1, -1]]), "column 1 holds -1"),
        (lambda: (Linear() + Chi2())([[1, 1]], sparse.csr_array([[0, -2]])), "column 1 holds -2"),
        (lambda: RBF()(np.zeros((3_000_000, 1))), "apply"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize("kernel", ["rbf", "poly", "laplacian", "chi2"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_gamma_scale_of_a_constant_is_one(kernel, layout):
    model = MaxMarginPerceptron(kernel=kernel).fit(layout(np.full((6, 1), 0.1)), [0, 1] * 3)
    assert model.kernel_.gamma == 1


@pytest.mark.parametrize("name", ["rbf", "laplacian", "chi2"])
@pytest.mark.parametrize("units", [1e-3, 1e4])
def test_gamma_scale_suits_each_distance(name, units, rng):
    X = units * rng.random((200, 12))
    kernel = KernelPerceptron(kernel=name).partial_fit(X, np.arange(200) % 2).kernel_
    assert -np.log(kernel(X)).mean() == pytest.approx(2, rel=0.1)
