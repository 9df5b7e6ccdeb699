"""What must hold between a loaded model's fields, beyond axes of one name having one length.

Once those hold, the few attributes that only repeat other fields are filled in.
"""

from typing import Any

import numpy as np

from kerceptron._model_files.fields import NUMBER, Sizes, Store, require, within
from kerceptron._solvers.mistakes import output_count
from kerceptron.kernels._foreign import Precomputed


def formula(kernel: Any, sizes: Sizes, at: str) -> None:
    for name in vars(kernel).keys() - {"kernel"}:
        number = NUMBER.read(getattr(kernel, name), Store({}), f"{at}.{name}")
        require(number >= 0 or name == "coef0", f"{at}.{name}", "cannot be negative")


def held_out(rows: Any, sizes: Sizes, at: str) -> None:
    require(within(rows.labels, sizes["classes"]), at, "has a label that is no class")
    require((rows.weights > 0).all(), at, "has a weight that is not positive")


def _one_output_a_class(sizes: Sizes, at: str) -> None:
    require(
        sizes["outputs"] == output_count(sizes["classes"]), at, "has weights for another number of classes"
    )


def _votes(model: Any, missed: int, at: str) -> None:
    if model._voters:
        require(within(model._voters.updates.rows, missed), at, "has a vote on a row that it does not hold")


def _support(model: Any, sizes: Sizes, at: str) -> None:
    """Under a precomputed kernel there are no support vectors, only their columns in the matrix."""
    is_precomputed = isinstance(model.kernel_, Precomputed)
    require(
        is_precomputed == model._is_precomputed, at, "was fitted with another kind of kernel than it names"
    )
    require(
        is_precomputed != hasattr(model, "support_vectors_"),
        at,
        "needs support vectors or a precomputed kernel",
    )
    if is_precomputed:
        require(within(model.support_, sizes["features"]), at, "has a support row beyond its matrix")
        model.support_vectors_ = np.empty((0, 0))


def perceptron(model: Any, sizes: Sizes, at: str) -> None:
    _one_output_a_class(sizes, at)
    missing = {part is None for part in (model._voters, model._first_w, model._missed_rows)}
    require(len(missing) == 1, at, "has only part of its vote")
    _votes(model, sizes.get("missed rows", 0), at)


def kernel_perceptron(model: Any, sizes: Sizes, at: str) -> None:
    _one_output_a_class(sizes, at)
    _support(model, sizes, at)
    _votes(model, sizes["support vectors"], at)


def max_margin(model: Any, sizes: Sizes, at: str) -> None:
    classes, vectors = sizes["classes"], sizes["support vectors"]
    pairs = classes * (classes - 1) // 2
    require(0 < pairs == sizes["outputs"], at, "has intercepts for another number of classes")
    lines = pairs if model._is_compressed else classes - 1
    require(len(model._dual) == lines, at, "has weights for another number of classes")
    counts_fit = within(model.n_support_, vectors + 1) and model.n_support_.sum() == vectors
    require(counts_fit, at, "has counts that do not add up to its support vectors")
    _support(model, sizes, at)


def budget(model: Any, sizes: Sizes, at: str) -> None:
    _one_output_a_class(sizes, at)
    inverse = model._support.inverse
    require(
        inverse is None or 0 < len(inverse) <= sizes["support vectors"], at, "has an inverse of other rows"
    )
    with np.errstate(over="ignore", invalid="ignore"):
        model._publish(model._support)


def components(feature_map: Any, sizes: Sizes, at: str) -> None:
    require(sizes["components"] > 0, at, "has no components")


def standard_scaler(scaler: Any, sizes: Sizes, at: str) -> None:
    require(not scaler.with_mean or scaler.mean_ is not None, at, "centres, but has no mean")
    require(not scaler.with_std or scaler.scale_ is not None, at, "scales, but has no scale")


def min_max_scaler(scaler: Any, sizes: Sizes, at: str) -> None:
    require(len(scaler.feature_range) == 2, at, "needs a range of two numbers")


def pipeline(model: Any, sizes: Sizes, at: str) -> None:
    require(model.steps, at, "has no steps")
    for place, (_, step) in enumerate(model.steps, 1):
        method = "fit" if place == len(model.steps) else "transform"
        require(
            step in (None, "passthrough") or hasattr(step, method), at, f"has a step that cannot {method}"
        )


def numeric_column(column: Any, sizes: Sizes, at: str) -> None:
    require(column.scale != 0, at, "has a scale of 0")


def categorical_column(column: Any, sizes: Sizes, at: str) -> None:
    require(0 < len(column.values) == len(set(column.values)), at, "must have distinct values")


def column_encoding(encoding: Any, sizes: Sizes, at: str) -> None:
    names = encoding.numeric_names + encoding.categorical_names
    require(len(names) == len(set(names)), at, "names a column twice")


def sparse_encoding(encoding: Any, sizes: Sizes, at: str) -> None:
    columns = encoding.columns
    require(within(columns, encoding.width) and (np.diff(columns) > 0).all(), at, "has columns out of order")
    require(encoding.scale.all(), at, "has a scale of 0")


def table(model: Any, sizes: Sizes, at: str) -> None:
    estimator = model.estimator
    require(model.encoding.feature_count == sizes["features"], at, "encodes another number of features")
    require(not isinstance(getattr(estimator, "kernel_", None), Precomputed), at, "has a precomputed kernel")
    by_pair = sizes["classes"] > 2 and getattr(estimator, "decision_function_shape", "") == "ovo"
    require(
        not (model.calibration and by_pair), at, "calibrates a score for each class, but gives one a pair"
    )
    if model.cutoff:
        applies = model.calibration and sizes["classes"] == 2 and model.cutoff.positive in model.classes
        require(applies, at, "has a cut-off that does not fit its classes")
