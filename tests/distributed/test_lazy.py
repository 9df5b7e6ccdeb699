import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from kerceptron import BudgetPerceptron, KernelPerceptron, MaxMarginPerceptron, Perceptron
from kerceptron.distributed import kernel_matrix, predict
from kerceptron.kernels import RBF, Linear
from tests.distributed.samples import blobs, da, dd, lazy


@pytest.mark.parametrize(
    "model", [Perceptron(), KernelPerceptron(), BudgetPerceptron(), MaxMarginPerceptron()]
)
def test_predict_is_blockwise_and_keeps_the_model_as_it_was(model):
    X, y = blobs(200)
    model = clone(model).fit(X, np.array(list("abcd"))[y])
    labels, expected = predict(model, da.from_array(X, chunks=((120, 0, 80), 1))), model.predict(X)
    model.fit(X, y)
    assert labels.chunks == ((120, 0, 80),)
    np.testing.assert_array_equal(labels.compute(), expected)


def test_a_frame_is_checked_by_its_column_names():
    X, y = blobs(200)
    frame = dd.from_dict({"a": X[:, 0], "b": X[:, 1]}, npartitions=3)
    model = Perceptron().fit(frame.compute(), y)
    np.testing.assert_array_equal(predict(model, frame).compute(), model.predict(frame.compute()))
    np.testing.assert_allclose(kernel_matrix("linear", frame, X[:3]).compute(), X @ X[:3].T)
    with pytest.raises(ValueError, match="feature names"):
        predict(model, frame[["b", "a"]]).compute()


def test_a_bad_value_waits_for_compute_and_names_its_partition():
    X, y = blobs(40)
    model, X[35, 0] = MaxMarginPerceptron().fit(X.copy(), y), np.inf
    for result in (predict(model, *lazy(X)), kernel_matrix(model, *lazy(X), X[:2])):
        assert len(result[:30].compute()) == 30
        with pytest.raises(ValueError, match=r"Partition 3.*infinity"):
            result.compute()


def test_the_kernel_matrix_has_a_block_for_each_pair_of_partitions():
    X, y = blobs(60)
    rows, kernel = da.from_array(X, chunks=((25, 0, 35), 2)), RBF(gamma=2) + Linear()
    matrix = kernel_matrix(kernel, rows, *lazy(X[:9], partitions=3))
    assert matrix.chunks == ((25, 0, 35), (3, 3, 3))
    np.testing.assert_allclose(matrix.compute(), kernel(X, X[:9]))
    single = kernel_matrix("rbf", rows.astype(np.float32), gamma=2).compute()
    assert single.dtype == np.float32
    assert (single.diagonal() == 1).all()
    np.testing.assert_allclose(single, RBF(gamma=2)(X), atol=1e-5)
    model = BudgetPerceptron().fit(X, y)
    np.testing.assert_allclose(kernel_matrix(model, rows).compute(), model.kernel_(X))


def test_mistakes_in_the_call_do_not_wait():
    [X] = lazy(blobs(40)[0])
    with pytest.raises(NotFittedError):
        predict(Perceptron(), X)
    for arguments, message in [
        (("gauss", X), "gauss"),
        ((Perceptron(), X), "kernel"),
        ((RBF(), X, X[:, :1]), "features"),
    ]:
        with pytest.raises(ValueError, match=message):
            kernel_matrix(*arguments)
