import inspect

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import pairwise as theirs

from kerceptron import pairwise as ours
from kerceptron.kernels import RBF


@pytest.mark.parametrize("name", ours.__all__)
def test_a_change_of_import_changes_nothing(name, rng):
    def defaults(module):
        return [
            (p.name, p.default, p.kind) for p in inspect.signature(getattr(module, name)).parameters.values()
        ]

    assert defaults(ours) == defaults(theirs)
    X, Y = rng.random((2, 20, 5))
    np.testing.assert_allclose(getattr(ours, name)(X, Y), getattr(theirs, name)(X, Y))
    assert getattr(ours, name)(X.astype(np.float32)).dtype == np.float32
    assert getattr(ours, name)(X.astype(np.float32), Y).dtype == np.float64


@pytest.mark.parametrize("metric", [*theirs.PAIRWISE_KERNEL_FUNCTIONS])
def test_every_metric_name_with_filtered_parameters(metric, rng):
    X, numbers = (
        rng.random((9, 3)),
        {"gamma": 0.3, "degree": 2.5, "coef0": 2, "filter_params": True, "n_jobs": 1},
    )
    np.testing.assert_allclose(
        ours.pairwise_kernels(X, metric=metric, **numbers),
        theirs.pairwise_kernels(X, metric=metric, **numbers),
    )


def test_callables_and_kernel_objects():
    assert ours.pairwise_kernels([[1, 2]], metric=lambda x, z: x @ z) == 5
    assert ours.pairwise_kernels([[0]], [[1]], metric=RBF(2)) == pytest.approx(np.exp(-2))
    with pytest.raises(ValueError, match="metric must be one of"):
        ours.pairwise_kernels([[0]], metric="gauss")


def test_sparse_output_on_request():
    K = ours.linear_kernel(sparse.csr_matrix([[0, 2], [3, 0]]), dense_output=False)
    assert K.toarray().tolist() == [[4, 0], [0, 9]]
