"""What must hold between the fields of a loaded table model."""

import numpy as np

from kerceptron._core.estimator import fitted_state
from kerceptron._core.kernel_mixin import is_precomputed
from kerceptron._io.model_files.fields import Sizes, require, within
from kerceptron._learned.estimator import LearnedKernel
from kerceptron._learned.typed_rows import column_profiles
from kerceptron._table_model.encoding import (
    CategoricalColumn,
    ColumnEncoding,
    NumericColumn,
    SparseEncoding,
    TypedEncoding,
)
from kerceptron._table_model.model import TableModel


def numeric_column(column: NumericColumn, sizes: Sizes, at: str) -> None:
    require(column.type.kind in ("number", "date"), at, "must hold numbers or dates")
    require(column.scale != 0, at, "has a scale of 0")
    require((column.low is None) == (column.high is None), at, "has only one end of its range")


def categorical_column(column: CategoricalColumn, sizes: Sizes, at: str) -> None:
    require(0 < len(column.values) == len(set(column.values)), at, "must have distinct values")


def column_encoding(encoding: ColumnEncoding | TypedEncoding, sizes: Sizes, at: str) -> None:
    require(len(encoding.kinds) == len(encoding.profiles), at, "names a column twice")


def sparse_encoding(encoding: SparseEncoding, sizes: Sizes, at: str) -> None:
    columns = encoding.columns
    require(within(columns, encoding.width) and (np.diff(columns) > 0).all(), at, "has columns out of order")
    require(encoding.scale.all(), at, "has a scale of 0")


def table(model: TableModel, sizes: Sizes, at: str) -> None:
    estimator, classes = model.estimator, model.classes
    require(model.encoding.feature_count == sizes["features"], at, "encodes another number of features")
    require(not is_precomputed(estimator), at, "has a precomputed kernel")
    if isinstance(model.encoding, TypedEncoding):
        taken = column_profiles(estimator) if isinstance(estimator, LearnedKernel) else ()
        require(
            list(model.encoding.kinds.values()) == [profile.kind for profile in taken],
            at,
            "has other kinds of column than its estimator",
        )
    require(
        model.frame_labels is None or len(model.frame_labels) == len(classes),
        at,
        "has labels for other classes",
    )
    require(
        model.positive is None or (len(classes) == 2 and model.positive in classes),
        at,
        "has no such positive class",
    )
    if model.exposure:
        predicts_rates = model.task == "regress" and isinstance(model.encoding, TypedEncoding)
        is_apart = model.exposure.kind == "number" and model.exposure.name not in model.encoding.kinds
        require(predicts_rates and is_apart, at, "has an exposure that does not fit its columns")
    if model.cutoff:
        is_calibrated = model.task == "classify" and fitted_state(estimator).task.calibration
        require(
            is_calibrated and model.cutoff.positive == model.positive,
            at,
            "has a cut-off that does not fit its classes",
        )
