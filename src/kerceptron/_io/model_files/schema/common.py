"""What estimators and transformers share: their input columns and their kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kerceptron._io.model_files import checks
from kerceptron._io.model_files.fields import COUNT, TEXT, Array, Fields, OneOf, Record, Several
from kerceptron._io.model_files.values import SCALAR, OrScalar
from kerceptron.kernels._base import Product, Scaled, Sum
from kerceptron.kernels._foreign import Precomputed
from kerceptron.kernels._split import LaplacianTimesRBF
from kerceptron.kernels._standard import BY_NAME

FEATURE_NAMES = Several(TEXT, lambda names: np.array(names, object), axis="features")


def scalars(names: str) -> Fields:
    return dict.fromkeys(names.split(), SCALAR)


def indices(*axes: str) -> Array:
    return Array(*axes, dtypes="int64")


def _why_not_kernel(kernel: Any) -> str:
    return (
        "its kernel is a callable, which is code, and a model file holds none so that it is safe to open. "
        "Build the kernel from kerceptron.kernels with + and *, or use pickle."
    )


KERNEL = OneOf({}, _why_not_kernel)
KERNEL.kinds |= {
    **{
        name: Record(cls, dict.fromkeys(vars(cls()), SCALAR), checks.formula) for name, cls in BY_NAME.items()
    },
    "laplacian_times_rbf": Record(
        LaplacianTimesRBF, {"split": COUNT, "categories": COUNT}, added={"categories": 0}
    ),
    "sum": Record(Sum, {"first": ("k1", KERNEL), "second": ("k2", KERNEL)}),
    "product": Record(Product, {"first": ("k1", KERNEL), "second": ("k2", KERNEL)}),
    "scaled": Record(Scaled, {"kernel": KERNEL, "scale": SCALAR}, checks.formula),
}
KERNEL_PARAMETERS = {"kernel": OrScalar("object", Callable, KERNEL), **scalars("gamma degree coef0")}
FITTED_KERNEL = OneOf({**KERNEL.kinds, "precomputed": Record(Precomputed, {})}, _why_not_kernel)
