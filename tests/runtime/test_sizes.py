import sys

import numpy as np
import pytest
from scipy import sparse

from kerceptron._core.batch import Batch
from kerceptron._data.columns import as_columns

TEXTS = np.array([[f"{row:01000}x"] for row in range(1000)], object)


@pytest.mark.parametrize(
    ("X", "size"),
    [(np.ones((1000, 100)), 8e5), (sparse.csr_array(np.ones((1000, 100))), 1.2e6), (as_columns(TEXTS), 1e6)],
    ids=["dense", "sparse", "text"],
)
def test_a_batch_tells_dask_its_size(X, size):
    assert size < sys.getsizeof(Batch.of(X, np.zeros(1000), None)) < 1.2 * size
