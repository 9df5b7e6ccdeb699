"""Version 1 of the format: the one place where a file's names meet the classes and their attributes.

The names on the left are a promise. When an attribute is renamed, only its right side changes. A new
field or kind needs a new format version, and a step that gives earlier documents that field.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from kerceptron._estimators.budget import BudgetPerceptron
from kerceptron._estimators.held_out import HeldOut
from kerceptron._estimators.kernel_perceptron import KernelPerceptron
from kerceptron._estimators.max_margin import MaxMarginPerceptron
from kerceptron._estimators.mistake_driven import Voters
from kerceptron._estimators.perceptron import Perceptron
from kerceptron._model_files import checks
from kerceptron._model_files.fields import (
    COUNT,
    FLAG,
    NUMBER,
    TEXT,
    Array,
    Estimator,
    Fields,
    Maybe,
    OneOf,
    Record,
    Rows,
    Several,
    Store,
    Type,
    choice,
    whole,
)
from kerceptron._model_files.values import (
    CLASS_WEIGHT,
    LABELS,
    LANDMARKS,
    RANDOM_STATE,
    SCALAR,
    OrScalar,
    Pairs,
)
from kerceptron._reading import ColumnType
from kerceptron._rules.budget import Support
from kerceptron._rules.calibration import Calibration
from kerceptron._rules.history import Updates
from kerceptron._rules.mistakes import Weights
from kerceptron.features import Fourier, Lift, Nystroem
from kerceptron.kernels._base import Product, Scaled, Sum
from kerceptron.kernels._foreign import Precomputed
from kerceptron.kernels._standard import BY_NAME
from kerceptron.tables._decision import Cutoff
from kerceptron.tables._encoding import CategoricalColumn, ColumnEncoding, NumericColumn, SparseEncoding
from kerceptron.tables._matching import Layout
from kerceptron.tables._model import TableModel

_VECTORS = "support vectors"


def _scalars(names: str) -> Fields:
    return dict.fromkeys(names.split(), SCALAR)


def _indices(*axes: str) -> Array:
    return Array(*axes, dtypes="int64")


# Kernels


def _why_not_kernel(kernel: Any) -> str:
    return (
        "its kernel is a callable, which is code, and a model file holds none so that it is safe to open. "
        "Build the kernel from kerceptron.kernels with + and *, or use pickle."
    )


_KERNEL = OneOf({}, _why_not_kernel)
_KERNEL.kinds |= {
    **{
        name: Record(cls, dict.fromkeys(vars(cls()), NUMBER), checks.formula) for name, cls in BY_NAME.items()
    },
    "sum": Record(Sum, {"first": ("k1", _KERNEL), "second": ("k2", _KERNEL)}),
    "product": Record(Product, {"first": ("k1", _KERNEL), "second": ("k2", _KERNEL)}),
    "scaled": Record(Scaled, {"kernel": _KERNEL, "scale": NUMBER}, checks.formula),
}
_KERNEL_PARAMETERS = {"kernel": OrScalar("object", Callable, _KERNEL), **_scalars("gamma degree coef0")}


class _SupportVectors(Maybe):
    """A precomputed model has none, which SVC shows as an array of 0 x 0."""

    def write(self, value: Any, store: Store, at: str) -> Any:
        return super().write(value if value is not None and value.shape[1] else None, store, at)


# Classifiers

_INPUT: Fields = {
    "features": ("n_features_in_", whole(1, axis="features")),
    "feature_names": (
        "feature_names_in_",
        Maybe(Several(TEXT, lambda names: np.array(names, object), axis="features"), absent=True),
    ),
}
_CALIBRATION = Maybe(Record(Calibration, {"slope": NUMBER, "offsets": Array("classes")}))
_HELD_OUT = Record(
    HeldOut,
    {
        "evidence": Array("held rows", "classes"),
        "labels": _indices("held rows"),
        "weights": Array("held rows"),
        "fresh": COUNT,
    },
    checks.held_out,
)
_CLASSIFIER_PARAMETERS = {
    "class_weight": CLASS_WEIGHT,
    "random_state": RANDOM_STATE,
    **_scalars("max_iter n_jobs verbose max_time probability"),
}
_CLASSIFIER: Fields = {
    **_INPUT,
    "classes": ("classes_", LABELS),
    "class_weighted": ("_class_weighted", FLAG),
    "stop_reason": ("stop_reason_", choice("converged", "no_improvement", "max_iter", "max_time")),
    "calibration": ("_calibration", _CALIBRATION),
    "held_out": ("_held_out", Maybe(_HELD_OUT)),
}
_ONLINE: Fields = {**_CLASSIFIER, "epochs": ("n_iter_", COUNT), "rows_seen": ("n_rows_seen_", COUNT)}
_INTERCEPT: Fields = {"intercept": ("intercept_", Array("outputs"))}
_KERNEL_MODEL: Fields = {
    "kernel": ("kernel_", OneOf({**_KERNEL.kinds, "precomputed": Record(Precomputed, {})}, _why_not_kernel)),
    "precision": ("_precision", choice("float64", "float32")),
    "gamma_is_open": ("_gamma_is_open", FLAG),
    "agreement": ("agreement_", Maybe(NUMBER, absent=True)),
}
_SUPPORT: Fields = {
    "support": ("support_", Array(_VECTORS, dtypes="int64 int32")),
    "support_vectors": ("support_vectors_", _SupportVectors(Rows(_VECTORS), absent=True)),
}
_RULE_PARAMETERS = _scalars("predictor margin eta0 fit_intercept multi_class shuffle")
_UPDATES = Record(
    Updates, {"times": _indices("updates"), "rows": _indices("updates"), "steps": Array("updates", "outputs")}
)
_VOTE = Record(
    Voters, {"updates": _UPDATES, "first_bias": Array("outputs"), "bias_input": NUMBER, "joint": FLAG}
)


def _mistake_driven(columns: str) -> Fields:
    weights: Fields = {
        "w": Array("outputs", columns),
        "b": Array("outputs"),
        "w_lag": Array("outputs", columns, finite=False),
        "b_lag": Array("outputs", finite=False),
        "rows_seen": COUNT,
    }
    return {
        **_ONLINE,
        **_INTERCEPT,
        "mistakes": ("n_mistakes_", COUNT),
        "weights": ("_weights", Record(Weights, weights)),
        "vote": ("_voters", Maybe(_VOTE)),
    }


_BUDGET_STATE: Fields = {
    "support": ("numbers", _indices(_VECTORS)),
    "support_vectors": ("rows", Rows(_VECTORS)),
    "w": Array("outputs", _VECTORS),
    "lag": Array("outputs", _VECTORS),
    "bias": Array("outputs"),
    "offset": NUMBER,
    "rows_seen": COUNT,
    "inverse": Maybe(Array("inverted rows", "inverted rows", finite=False)),
    "inverse_age": COUNT,
}
_CLASSIFIERS: dict[str, Record] = {
    "perceptron": Estimator(
        Perceptron,
        {**_CLASSIFIER_PARAMETERS, **_RULE_PARAMETERS, "init": SCALAR},
        {
            **_mistake_driven("features"),
            "coef": ("coef_", Array("outputs", "features")),
            "first_w": ("_first_w", Maybe(Array("outputs", "features"))),
            "missed_rows": ("_missed_rows", Maybe(Rows("missed rows"))),
        },
        checks.perceptron,
    ),
    "kernel_perceptron": Estimator(
        KernelPerceptron,
        {**_CLASSIFIER_PARAMETERS, **_RULE_PARAMETERS, **_KERNEL_PARAMETERS},
        {
            **_mistake_driven(_VECTORS),
            **_KERNEL_MODEL,
            **_SUPPORT,
            "dual": ("dual_coef_", Array("outputs", _VECTORS)),
        },
        checks.kernel_perceptron,
    ),
    "max_margin": Estimator(
        MaxMarginPerceptron,
        {
            **_CLASSIFIER_PARAMETERS,
            **_KERNEL_PARAMETERS,
            **_scalars("C shrinking tol cache_size decision_function_shape break_ties warm_start"),
        },
        {
            **_CLASSIFIER,
            **_KERNEL_MODEL,
            **_SUPPORT,
            **_INTERCEPT,
            "dual": ("_dual", Array("", _VECTORS)),
            "compressed": ("_is_compressed", FLAG),
            "support_counts": ("n_support_", Array("classes", dtypes="int32")),
            "steps": ("n_iter_", _indices("outputs")),
            "class_weights": ("class_weight_", Array("classes")),
            "training_shape": ("shape_fit_", Several(COUNT)),
        },
        checks.max_margin,
    ),
    "budget": Estimator(
        BudgetPerceptron,
        {**_CLASSIFIER_PARAMETERS, **_KERNEL_PARAMETERS, **_scalars("budget C shuffle half_life")},
        {
            **_ONLINE,
            **_KERNEL_MODEL,
            "kernel": ("kernel_", _KERNEL),
            "state": ("_support", Record(Support, _BUDGET_STATE)),
        },
        checks.budget,
    ),
}

# Transformers

_OUTPUT = Pairs(choice("transform"), choice("default", "pandas", "polars"))
_TRANSFORMER: Fields = {**_INPUT, "output": ("_sklearn_output_config", Maybe(_OUTPUT, absent=True))}
_MAP_PARAMETERS = {"n_components": SCALAR, "random_state": RANDOM_STATE}
_BY_FEATURE = Array("features", dtypes="float64 float32", finite=False)


class _RowCounts(Type):
    """StandardScaler keeps one count, or one for each feature if it met gaps."""

    def write(self, value: Any, store: Store, at: str) -> Any:
        return (_BY_FEATURE if np.ndim(value) else NUMBER).write(value, store, at)

    def read(self, stored: Any, store: Store, at: str) -> Any:
        if isinstance(stored, str):
            return _BY_FEATURE.read(stored, store, at)
        return np.float64(NUMBER.read(stored, store, at))


_TRANSFORMERS: dict[str, Record] = {
    # The lift has nothing to learn, so it may be unfitted.
    "lift": Estimator(
        Lift, {}, {**_TRANSFORMER, "features": ("n_features_in_", Maybe(whole(1, "features"), absent=True))}
    ),
    "nystroem": Estimator(
        Nystroem,
        {**_MAP_PARAMETERS, **_KERNEL_PARAMETERS, "landmarks": LANDMARKS},
        {
            **_TRANSFORMER,
            "kernel": ("kernel_", _KERNEL),
            "landmarks": ("components_", Rows("components")),
            "normalization": ("normalization_", Array("components", "components")),
        },
        checks.components,
    ),
    "fourier": Estimator(
        Fourier,
        {**_MAP_PARAMETERS, "kernel": _KERNEL_PARAMETERS["kernel"], "gamma": SCALAR},
        {
            **_TRANSFORMER,
            "kernel": ("kernel_", _KERNEL),
            "frequencies": ("random_weights_", Array("features", "components")),
            "phases": ("random_offset_", Array("components")),
        },
        checks.components,
    ),
    "standard_scaler": Estimator(
        StandardScaler,
        _scalars("copy with_mean with_std"),
        {
            **_TRANSFORMER,
            "mean": ("mean_", Maybe(_BY_FEATURE)),
            "variance": ("var_", Maybe(_BY_FEATURE)),
            "scale": ("scale_", Maybe(_BY_FEATURE)),
            "rows_seen": ("n_samples_seen_", _RowCounts()),
        },
        checks.standard_scaler,
    ),
    "min_max_scaler": Estimator(
        MinMaxScaler,
        {"feature_range": Several(NUMBER), **_scalars("copy clip")},
        {
            **_TRANSFORMER,
            "shift": ("min_", _BY_FEATURE),
            "scale": ("scale_", _BY_FEATURE),
            "least": ("data_min_", _BY_FEATURE),
            "greatest": ("data_max_", _BY_FEATURE),
            "range": ("data_range_", _BY_FEATURE),
            "rows_seen": ("n_samples_seen_", COUNT),
        },
        checks.min_max_scaler,
    ),
}

# Tables

_COLUMN_TYPE: Fields = {
    "kind": choice("number", "date", "category", "empty"),
    "decimal": choice(None, ".", ","),
    "date_order": choice(None, "dmy", "mdy", "ymd"),
    "unit": Maybe(TEXT),
}
_NUMERIC = Record(
    NumericColumn,
    {
        "name": TEXT,
        "type": Record(ColumnType, _COLUMN_TYPE),
        "fill": NUMBER,
        "offset": NUMBER,
        "scale": NUMBER,
    },
    checks.numeric_column,
)
_CATEGORICAL = Record(CategoricalColumn, {"name": TEXT, "values": Several(TEXT)}, checks.categorical_column)
_ENCODINGS = {
    "columns": Record(
        ColumnEncoding,
        {"numeric": Several(_NUMERIC), "categorical": Several(_CATEGORICAL), "non_negative": FLAG},
        checks.column_encoding,
    ),
    "sparse": Record(
        SparseEncoding,
        {
            "base": choice(0, 1),
            "width": COUNT,
            "columns": _indices("features"),
            "offset": Array("features"),
            "scale": Array("features"),
            "non_negative": FLAG,
        },
        checks.sparse_encoding,
    ),
}
_TABLE = Record(
    TableModel,
    {
        "estimator": OneOf(_CLASSIFIERS),  # First, as the later fields share its axes.
        "layout": Record(Layout, {"label": TEXT, "columns": Several(TEXT), "has_header": FLAG}),
        "encoding": OneOf(_ENCODINGS),
        "calibration": _CALIBRATION,
        "cutoff": Maybe(Record(Cutoff, {"positive": TEXT, "threshold": NUMBER})),
        "rows": Maybe(COUNT),
        "accuracy": Maybe(NUMBER),
    },
    checks.table,
)


def _why_not_model(model: Any) -> str:
    if hasattr(model, "best_estimator_"):
        return f"a {type(model).__name__} is a search. Save its best_estimator_."
    return (
        f"a model file holds no code, so it cannot rebuild a {type(model).__module__}.{type(model).__name__}. "
        "It takes Kerceptron's own estimators, feature maps and table models, and a Pipeline of those "
        "estimators and maps with StandardScaler or MinMaxScaler."
    )


_STEP = OneOf({**_CLASSIFIERS, **_TRANSFORMERS}, _why_not_model)
_STEPS = Pairs(TEXT, OrScalar("step", BaseEstimator, _STEP), list)
_STEP.kinds["pipeline"] = Record(Pipeline, {"steps": _STEPS, "verbose": SCALAR}, checks.pipeline)
MODEL = OneOf({**_STEP.kinds, "table": _TABLE}, _why_not_model)
