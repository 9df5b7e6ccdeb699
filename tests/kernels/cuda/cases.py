"""What the GPU tests share."""

from importlib.util import find_spec

import pytest

from kerceptron.kernels import RBF, Chi2, Laplacian, Linear, Polynomial, Sigmoid

needs_extra = pytest.mark.skipif(find_spec("numba_cuda") is None, reason="the `cuda` extra is not installed")

KERNELS = [
    Linear(),
    Polynomial(degree=3, gamma=0.5, coef0=-0.2),
    Sigmoid(gamma=0.4, coef0=-0.5),
    RBF(gamma=0.7),
    Laplacian(gamma=0.3),
    Chi2(gamma=0.6),
]
FRACTIONAL_POWER = Polynomial(degree=2.5, gamma=0.5, coef0=1)
