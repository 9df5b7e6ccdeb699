"""Kernels as objects: call one for its matrix, or combine several with `+` and `*`.

>>> k = 0.5 * RBF(gamma=2) + Linear()
>>> k([[1, 2]]).tolist()
[[5.5]]
"""

from kerceptron.kernels._base import Kernel
from kerceptron.kernels._standard import RBF, Chi2, Laplacian, Linear, Polynomial, Sigmoid

__all__ = ["RBF", "Chi2", "Kernel", "Laplacian", "Linear", "Polynomial", "Sigmoid"]
