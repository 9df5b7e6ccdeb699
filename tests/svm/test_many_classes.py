"""With hundreds of classes, a weight for each pair and feature is far larger than the model."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs

from kerceptron import MaxMarginPerceptron


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_one_row_under_the_linear_kernel_does_not_build_coef(layout):
    X, y = make_blobs(3000, 128, centers=300, random_state=0)
    model = MaxMarginPerceptron(kernel="linear").fit(layout(X), y)
    model.predict(layout(X[:1]))
    tracemalloc.start()
    label = model.predict(layout(X[1:2]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert label == y[1]
    assert peak < 4e6  # coef_ takes 46 MB.
