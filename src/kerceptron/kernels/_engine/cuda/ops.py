"""The GPU back end of the formulas. Every function keeps its argument's precision.

A function's own body runs in the simulator, where it gives infinity or NaN as a card does. Its overload
is what gets compiled.
"""

import builtins
import math
from typing import Any

import numpy as np
from numba.cuda import libdevice, types
from numba.cuda.extending import overload, register_jitable

abs = builtins.abs


@register_jitable
def maximum(x: Any, floor: float) -> Any:
    """Return the larger value. A NaN in `x` stays a NaN, so that an overflow is reported and not hidden."""
    bound = type(x)(floor)
    return bound if bound > x else x


def exp(x: Any) -> Any:
    return np.exp(x)


@overload(exp, strict=False)
def _exp(x: Any) -> Any:
    # The hardware's 2**(x / ln 2) rounds its exponent as the CPU's lanes do. `fastmath` would choose it
    # too, but would also choose a `tanh` that is right to three digits.
    if x == types.float32:
        return lambda x: libdevice.fast_expf(x)
    return lambda x: math.exp(x)


def tanh(x: Any) -> Any:
    return np.tanh(x)


@overload(tanh, strict=False)
def _tanh(x: Any) -> Any:
    return lambda x: math.tanh(x)


def _whole_power(base: Any, degree: Any) -> Any:
    product = base
    for _ in range(1, degree):
        product *= base
    return product


def power(base: Any, degree: Any) -> Any:
    return _whole_power(base, degree) if isinstance(degree, int) else np.power(base, degree)


@overload(power, strict=False)
def _power(base: Any, degree: Any) -> Any:
    return _whole_power if isinstance(degree, types.Integer) else lambda base, degree: math.pow(base, degree)
