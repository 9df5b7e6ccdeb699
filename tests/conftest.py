import gc
import signal

import numpy as np
import pytest

# Compiling makes millions of small objects, and each collection would walk all the imported libraries too.
gc.set_threshold(100_000)
# A shell starts its background jobs with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
