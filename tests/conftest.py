import gc

import numpy as np
import pytest

# Compiling makes millions of small objects, and each collection would walk all the imported libraries too.
gc.set_threshold(100_000)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
