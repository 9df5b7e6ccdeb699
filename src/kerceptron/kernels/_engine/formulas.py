"""Every kernel formula, written once.

A kernel is `profile(sum over features of metric(x_k, y_k))`. The formulas use arithmetic and the five
functions of `ops` (`abs`, `maximum`, `exp`, `tanh`, `power`), so they run on whatever a back end passes
in: SIMD lanes, scalars, NumPy arrays, GPU threads or ONNX nodes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Metric = Callable[[Any, Any, Any], Any]
Profile = Callable[[Any, Any, Any, Any, Any], Any]


def dot(ops: Any, x: Any, y: Any) -> Any:
    return x * y


def squared_l2(ops: Any, x: Any, y: Any) -> Any:
    difference = x - y
    return difference * difference


def l1(ops: Any, x: Any, y: Any) -> Any:
    return ops.abs(x - y)


def chi_squared(ops: Any, x: Any, y: Any) -> Any:
    difference = x - y
    # The floor, which float32 can hold, makes two empty bins count as 0.
    return difference * difference / ops.maximum(x + y, 1e-37)


def mismatch(ops: Any, x: Any, y: Any) -> Any:
    """Return 0 for equal values, and otherwise their sum. They must be positive, and distinct even in float32."""
    # A plain number would turn a GPU's float32 values into float64.
    return -ops.maximum(ops.abs(x - y) * np.float32(-1e9), -(x + y))


def identity(ops: Any, total: Any, gamma: Any, coef0: Any, degree: Any) -> Any:
    return total


def power(ops: Any, total: Any, gamma: Any, coef0: Any, degree: Any) -> Any:
    return ops.power(gamma * total + coef0, degree)


def tanh(ops: Any, total: Any, gamma: Any, coef0: Any, degree: Any) -> Any:
    return ops.tanh(gamma * total + coef0)


def decay(ops: Any, total: Any, gamma: Any, coef0: Any, degree: Any) -> Any:
    return ops.exp(-gamma * total)


class Formula(NamedTuple):
    """A metric, a profile and the profile's numbers: all that the engine knows of a kernel."""

    metric: Metric
    profile: Profile
    gamma: float = 1.0
    coef0: float = 0.0
    degree: float = 1.0

    @property
    def numbers(self) -> tuple[float, float, float]:
        return self.gamma, self.coef0, self.degree

    @property
    def whole_degree(self) -> int | None:
        """The degree, where it is small and whole: compiled in, it becomes a few multiplications."""
        return int(self.degree) if 1 <= self.degree <= 16 and self.degree % 1 == 0 else None
