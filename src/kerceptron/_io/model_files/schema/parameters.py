"""The arguments of constructors, and the kernels among them."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from kerceptron._io.model_files.fields import OneOf, Pair, Record, Several
from kerceptron._io.model_files.values import LANDMARKS, RANDOM_STATE, SCALAR, OrScalar, Scalar
from kerceptron._runtime.saved import COUNT, NUMBER, Array, Sizes, Store, require
from kerceptron.kernels._base import Product, Scaled, Sum
from kerceptron.kernels._foreign import Precomputed
from kerceptron.kernels._split import LaplacianTimesRBF
from kerceptron.kernels._standard import BY_NAME


def _why_not_kernel(kernel: Any) -> str:
    return (
        "its kernel is a callable, which is code, and a model file holds none so that it is safe to open. "
        "Build the kernel from kerceptron.kernels with + and *, or use pickle."
    )


def _check_formula(kernel: Any, sizes: Sizes) -> None:
    for name in vars(kernel).keys() - {"kernel"}:
        number = NUMBER.read(getattr(kernel, name), Store({}), name)
        require(number >= 0 or name == "coef0", f"has a negative {name}")


KERNEL = OneOf({}, _why_not_kernel)
for _name, _cls in BY_NAME.items():
    KERNEL.kinds[_name] = Record(_cls, dict.fromkeys(vars(_cls()), SCALAR), _check_formula)
KERNEL.kinds |= {
    "laplacian_times_rbf": Record(LaplacianTimesRBF, {"split": COUNT, "categories": COUNT}),
    "sum": Record(Sum, {"first": ("k1", KERNEL), "second": ("k2", KERNEL)}),
    "product": Record(Product, {"first": ("k1", KERNEL), "second": ("k2", KERNEL)}),
    "scaled": Record(Scaled, {"kernel": KERNEL, "scale": SCALAR}, _check_formula),
}
FITTED_KERNEL = OneOf({**KERNEL.kinds, "precomputed": Record(Precomputed, {})}, _why_not_kernel)


class _SearchOnly(Scalar):
    """An argument on which no answer depends. A splitter or a function is code, and is kept as None."""

    def write(self, value: Any, store: Store, at: str) -> Any:
        return super().write(value if np.isscalar(value) else None, store, at)


_BY_NAME = {
    **dict.fromkeys(("cv", "scoring"), _SearchOnly()),
    "kernel": OrScalar("object", Callable, KERNEL),
    "landmarks": LANDMARKS,
    "random_state": RANDOM_STATE,
    **dict.fromkeys(("gamma", "degree", "coef0"), SCALAR),
}
# Any other argument is a scalar, or a dict, list or array of them.
_ARRAY = OrScalar("array", np.ndarray, Array(None, dtypes="float64 int64"))
_LIST = OrScalar("list", (list, range), Several(SCALAR, list), _ARRAY)
_ANY = OrScalar("weights", Mapping, Several(Pair(SCALAR, SCALAR), dict), _LIST)


@cache
def parameters_of(cls: type) -> Record:
    return Record(cls, {name: _BY_NAME.get(name, _ANY) for name in inspect.signature(cls).parameters})
