import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from kerceptron import config_context
from kerceptron.kernels._engine.tiled import TiledRows
from kerceptron.kernels._split import LaplacianTimesRBF
from tests.kernels.engine.checks import assert_close

each_precision = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def plain(X, Y, split):
    first, second = slice(split), slice(split, None)
    return np.exp(
        -cdist(X[:, first], Y[:, first], "cityblock") - cdist(X[:, second], Y[:, second], "sqeuclidean")
    )


@each_precision
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("split", "features"), [(0, 3), (3, 3), (1, 2), (2, 9), (7, 8), (30, 330)])
def test_the_product_equals_the_plain_formula(split, features, layout, dtype, rng):
    X, Y = ((rng.standard_normal((rows, features)) / features).astype(dtype) for rows in (261, 257))
    kernel, weights, expected = (
        LaplacianTimesRBF(split),
        rng.random((257, 2)).astype(dtype),
        plain(X, Y, split),
    )
    with config_context(threads=2):
        assert_close(kernel(layout(X), layout(Y)), expected, dtype)
        assert_close(kernel.apply(layout(X), layout(Y), weights), expected @ weights, dtype)
    assert (kernel(X).diagonal() == kernel.diagonal(X)).all()


@each_precision
def test_the_product_is_one_tile_that_scores_a_row_the_same_in_any_batch(dtype, rng):
    kernel, X, weights = LaplacianTimesRBF(2), rng.random((300, 5)).astype(dtype), rng.random(300)
    assert isinstance(kernel._prepare(X), TiledRows)
    assert (kernel.apply(X[70:77], X, weights) == kernel.apply(X, X, weights)[70:77]).all()


@pytest.mark.parametrize("split", [-1, 4, 1.5])
def test_a_split_outside_the_rows_is_refused(split):
    with pytest.raises(ValueError, match="split"):
        LaplacianTimesRBF(split)(np.ones((2, 3)))
