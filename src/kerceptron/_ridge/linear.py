"""The linear kernel on narrow dense rows, solved from their singular values.

The kernel matrix would square their condition number, which unscaled features or `alpha=0` cannot afford.
"""

import numpy as np

from kerceptron._ridge.system import RidgeFit, System
from kerceptron._runtime.config import current_device
from kerceptron.kernels import Linear
from kerceptron.kernels import _validated as validated

# Rows times features squared. One call into LAPACK must return in time for Ctrl-C.
_MOST_WORK = 10**9
_EPSILON = np.finfo(np.float64).eps


def has_few_features(system: System) -> bool:
    if type(system.kernel) is not Linear or not isinstance(system.X, np.ndarray) or current_device() != "cpu":
        return False
    rows, features = system.X.shape
    return features < rows and rows * features**2 <= _MOST_WORK


def solve_linear(system: System) -> RidgeFit:
    roots, X, offset = system.roots[:, None], system.X.astype(np.float64), system.offset()
    reach = validated.diagonal(system.kernel, X).max()  # It also refuses rows that overflow.
    centre = np.average(X, axis=0, weights=system.roots**2) * system.fit_intercept
    directions, sizes, _ = np.linalg.svd((X - centre) * roots, full_matrices=False)
    kept = sizes > _EPSILON * len(X) * reach**0.5
    directions, sizes = directions[:, kept], sizes[kept, None]
    targets = (system.Y - offset) * roots
    along = directions.T @ targets
    solution = directions @ (along / (sizes**2 + system.alpha))
    # The rest of the dual cancels in every prediction. It is left out where its rounding would not.
    if system.alpha * 1e-6 > _EPSILON * reach * len(X) ** 0.5:
        solution += (targets - directions @ along) / system.alpha
    dual = solution * roots
    return RidgeFit(system.numbers, dual, offset - centre @ (X.T @ dual))
