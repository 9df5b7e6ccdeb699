"""What must hold between the fields of a loaded table model."""

import numpy as np

from kerceptron._core.estimator import fitted_state
from kerceptron._core.kernel_mixin import is_precomputed
from kerceptron._learned.estimator import LearnedKernel
from kerceptron._learned.typed_rows import column_profiles
from kerceptron._runtime.saved import Sizes, require, within
from kerceptron._table_model.encoding import (
    CategoricalColumn,
    ColumnEncoding,
    NumericColumn,
    SparseEncoding,
    TypedEncoding,
)
from kerceptron._table_model.model import TableModel


def numeric_column(column: NumericColumn, sizes: Sizes) -> None:
    require(column.type.kind in ("number", "date"), "must hold numbers or dates")
    require(column.scale != 0, "has a scale of 0")
    require((column.low is None) == (column.high is None), "has only one end of its range")


def categorical_column(column: CategoricalColumn, sizes: Sizes) -> None:
    require(0 < len(column.values) == len(set(column.values)), "must have distinct values")


def column_encoding(encoding: ColumnEncoding | TypedEncoding, sizes: Sizes) -> None:
    require(len(encoding.kinds) == len(encoding.profiles), "names a column twice")


def sparse_encoding(encoding: SparseEncoding, sizes: Sizes) -> None:
    columns = encoding.columns
    require(within(columns, encoding.width) and (np.diff(columns) > 0).all(), "has columns out of order")
    require(encoding.scale.all(), "has a scale of 0")


def table(model: TableModel, sizes: Sizes) -> None:
    estimator, classes = model.estimator, model.classes
    require(model.encoding.feature_count == sizes["features"], "encodes another number of features")
    require(not is_precomputed(estimator), "has a precomputed kernel")
    if isinstance(model.encoding, TypedEncoding):
        taken = column_profiles(estimator) if isinstance(estimator, LearnedKernel) else ()
        require(
            list(model.encoding.kinds.values()) == [profile.kind for profile in taken],
            "has other kinds of column than its estimator",
        )
    require(
        model.frame_labels is None or len(model.frame_labels) == len(classes),
        "has labels for other classes",
    )
    require(
        model.positive is None or (len(classes) == 2 and model.positive in classes),
        "has no such positive class",
    )
    if model.exposure:
        predicts_rates = model.task == "regress" and isinstance(model.encoding, TypedEncoding)
        is_apart = model.exposure.kind == "number" and model.exposure.name not in model.encoding.kinds
        require(predicts_rates and is_apart, "has an exposure that does not fit its columns")
    if model.cutoff:
        is_calibrated = model.task == "classify" and fitted_state(estimator).task.calibration
        require(
            is_calibrated and model.cutoff.positive == model.positive,
            "has a cut-off that does not fit its classes",
        )
