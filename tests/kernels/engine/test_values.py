import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from kerceptron import config_context
from kerceptron.kernels import RBF, Chi2, Laplacian, Linear, Polynomial, Sigmoid
from kerceptron.kernels._engine import prepare
from kerceptron.kernels._engine.blas import BlasRows
from kerceptron.kernels._engine.tiled import TiledRows
from tests.kernels.engine.checks import assert_close, check_guards, check_sparse, check_tile_edges
from tests.oracles import KERNELS, plain_matrix

each_kernel = pytest.mark.parametrize("name", KERNELS)
each_precision = pytest.mark.parametrize("dtype", [np.float32, np.float64])
ONE_OVER_E = pytest.approx(0.367879, abs=1e-6)


@each_kernel
@each_precision
@pytest.mark.parametrize("check", [check_tile_edges, check_sparse, check_guards])
def test_the_engine_equals_the_plain_formula(check, name, dtype):
    check(name, dtype)


@each_kernel
@each_precision
def test_wide_rows_on_two_threads(name, dtype, rng):
    X, Y = (rng.random((2, 270, 600)) / 20).astype(dtype)
    kernel, weights, expected = KERNELS[name][0], rng.random(270).astype(dtype), plain_matrix(name, X, Y)
    with config_context(threads=2):
        assert kernel(X, Y).dtype == kernel.apply(X, Y, weights).dtype == kernel.diagonal(X).dtype == dtype
        assert_close(kernel(X, Y), expected, dtype)
        assert_close(kernel.apply(X, Y, weights), expected @ weights, dtype)
        assert_close(kernel.diagonal(X), plain_matrix(name, X, X).diagonal(), dtype)


@each_kernel
def test_a_wide_table_against_itself_is_mirrored(name, rng):
    X = rng.random((600, 130)) / 10
    assert_close(KERNELS[name][0](X), plain_matrix(name, X, X), np.float64)


@pytest.mark.parametrize("name", ["linear", "poly", "sigmoid"])
@pytest.mark.parametrize("threads", [1, 3])
def test_wide_dot_products_of_a_table_with_itself(name, threads, rng):
    X = rng.random((401, 260)) / 10
    with config_context(threads=threads):
        K = KERNELS[name][0](X)
        with pytest.raises(ValueError, match="overflows float64"):
            Linear()(X * 1e200)
    assert_close(K, plain_matrix(name, X, X), np.float64)
    assert (K == K.T).all()


def test_float32_weights_that_cancel_late_keep_their_digits(rng):
    X, Y = rng.random((50, 3), np.float32), rng.random((8000, 3), np.float32)
    weights, kernel = np.repeat([10.0, -10.0], 4000), RBF(0.1)
    exact = kernel(X.astype(float), Y.astype(float)) @ weights
    assert abs(kernel.apply(X, Y, weights) - exact).max() < 3e-4


@each_precision
def test_blas_dot_products(dtype, rng):
    X = rng.random((70, 30)).astype(dtype)
    assert_close(
        BlasRows(KERNELS["poly"][0]._formula(), X).matrix(X[:9]), plain_matrix("poly", X[:9], X), dtype
    )


@each_precision
def test_blas_mends_distances_that_cancel(dtype, rng):
    X = rng.random((40, 30)).astype(dtype)
    X[:20] += 3000
    X[20:] -= 3000
    assert_close(BlasRows(RBF(0.3)._formula(), X).matrix(X.copy()), plain_matrix("rbf", X, X), dtype)


def test_wide_rows_far_from_the_origin_take_differences_directly(rng):
    assert isinstance(prepare(RBF()._formula(), 1e6 + rng.random((600, 900))), TiledRows)


@each_kernel
@each_precision
def test_a_row_scores_the_same_in_any_batch(name, dtype, rng):
    X, Y, weights = rng.random((300, 5)).astype(dtype), rng.random((200, 5)).astype(dtype), rng.random(200)
    whole = KERNELS[name][0].apply(X, Y, weights)
    for size in (1, 7, 150):
        rows = rng.choice(300, size)
        assert (KERNELS[name][0].apply(X[rows], Y, weights) == whole[rows]).all()


@each_precision
def test_exp_and_tanh_keep_their_digits(dtype):
    epsilon, x = np.finfo(dtype).eps, np.geomspace(1e-12, 80, 4000).astype(dtype)[:, None]
    wide, zero, one = x.astype(np.float64), np.zeros((1, 1), dtype), np.ones((1, 1), dtype)
    assert (abs(Laplacian()(x, zero) / np.exp(-wide) - 1) < (4 + wide) * epsilon).all()
    np.testing.assert_allclose(Sigmoid()(-x, one), np.tanh(-wide), rtol=8 * epsilon)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("far", "dtype"), [(1.7e9, np.float64), (10_000, np.float32)])
def test_close_points_far_from_the_origin(far, dtype, layout):
    X, Y = np.array([[far], [0], [-far]], dtype), np.array([[far + 1], [5 * far]], dtype)
    assert RBF()(layout(X[:1]), layout(Y[:1]))[0, 0] == ONE_OVER_E
    assert RBF()(layout(X), layout(Y))[0, 0] == ONE_OVER_E
    assert RBF().apply(layout(X), layout(Y), [1, 1])[0] == ONE_OVER_E


@pytest.mark.parametrize("kernel", [RBF(), Laplacian(), Chi2()])
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@each_precision
def test_self_similarity_is_exactly_one(kernel, threads, layout, dtype, rng):
    for shape in ((500, 3), (260, 300)):
        X = layout((100 * rng.random(shape) ** 3).astype(dtype))
        with config_context(threads=threads):
            assert kernel(X, X.copy()).max() == 1
            assert (kernel(X).diagonal() == 1).all()


def test_underflow_is_exactly_zero():
    assert RBF()(np.float32([[0]]), np.float32([[100]])) == 0
    assert RBF()([[0]], [[100]]) == 0
    assert RBF()([[-1e300]], [[1e300]]) == RBF().apply([[-1e300]], [[1e300]], [1]) == 0


def test_integers_do_not_wrap():
    assert Linear()(np.uint8([[200, 200]])).tolist() == [[80000.0]]


def test_empty_bins_count_as_zero():
    assert Chi2()([[0, 1]], [[0, 3]]) == ONE_OVER_E


@each_kernel
def test_any_memory_layout(name, rng):
    X = rng.random((40, 12))
    X.flags.writeable = False
    for view in (X, np.asfortranarray(X), X[::-2, 1::3], X.astype(">f8")):
        assert_close(KERNELS[name][0](view, view[:7]), plain_matrix(name, view, view[:7]), np.float64)


@each_kernel
@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_untidy_sparse_input_is_as_dense_and_untouched(name, layout):
    entries, columns, starts = np.array([1.0, 2, 3, 4]), np.int64([2, 0, 2, 1]), np.int64([0, 3, 3, 4])
    X = sparse.csr_array((entries, columns, starts), (3, 3)).asformat(layout)
    before, dense = X.data.copy(), [[2, 0, 4], [0, 0, 0], [0, 4, 0]]
    assert_close(KERNELS[name][0](X), plain_matrix(name, dense, dense), np.float64)
    assert X.data.tolist() == before.tolist()


@each_kernel
def test_billions_of_columns_stay_sparse(name):
    X = sparse.csr_array(([1.0, 2.0], [7, 4_999_999_999], [0, 1, 2]), (2, 5_000_000_000))
    assert_close(KERNELS[name][0](X), plain_matrix(name, np.diag([1, 2]), np.diag([1, 2])), np.float64)


@pytest.mark.parametrize("kernel", [RBF(), RBF() * Linear()])
def test_apply_never_holds_the_matrix(kernel, rng):
    X, weights = rng.random((6000, 4)), rng.random(6000)
    kernel.apply(X[:9], X[:9], weights[:9])
    tracemalloc.start()
    with config_context(threads=1):
        kernel.apply(X, X, weights)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000 * 6000 * 8 / 8


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
@pytest.mark.parametrize("kernel", [Polynomial(), Linear() * Linear() * Linear()])
def test_overflow_is_an_error(kernel, layout):
    X = layout([[1e60], [1.0]])
    for call in (lambda: kernel(X), lambda: kernel.apply(X, X, [1, 1]), lambda: kernel.diagonal(X)):
        with pytest.raises(ValueError, match="overflows float64"):
            call()


def test_a_fractional_power_of_a_negative_base_is_an_error():
    assert Polynomial(degree=0.5)([[2]], [[8]]) == 4
    with pytest.raises(ValueError, match="negative base"):
        Polynomial(degree=0.5)([[2]], [[-8]])
