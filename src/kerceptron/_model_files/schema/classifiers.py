"""The four classifiers."""

from typing import Any

from kerceptron._estimators.budget import BudgetPerceptron
from kerceptron._estimators.calibration import Calibration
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
    Array,
    Estimator,
    Fields,
    Maybe,
    Record,
    Rows,
    Several,
    Store,
    choice,
)
from kerceptron._model_files.schema.common import (
    FITTED_KERNEL,
    INPUT,
    KERNEL,
    KERNEL_PARAMETERS,
    indices,
    scalars,
)
from kerceptron._model_files.values import CLASS_WEIGHT, LABELS, RANDOM_STATE, SCALAR
from kerceptron._solvers.history import Updates
from kerceptron._solvers.mistakes import Weights
from kerceptron._solvers.support import Support

_VECTORS = "support vectors"


class _SupportVectors(Maybe):
    """A precomputed model has none, which SVC shows as an array of 0 x 0."""

    def write(self, value: Any, store: Store, at: str) -> Any:
        return super().write(value if value is not None and value.shape[1] else None, store, at)


CALIBRATION = Maybe(Record(Calibration, {"slope": NUMBER, "offsets": Array("classes")}))
_HELD_OUT = Record(
    HeldOut,
    {
        "evidence": Array("held rows", "classes"),
        "labels": indices("held rows"),
        "weights": Array("held rows"),
        "fresh": COUNT,
    },
    checks.held_out,
)
_CLASSIFIER_PARAMETERS = {
    "class_weight": CLASS_WEIGHT,
    "random_state": RANDOM_STATE,
    **scalars("max_iter n_jobs verbose max_time probability"),
}
_CLASSIFIER: Fields = {
    **INPUT,
    "classes": ("classes_", LABELS),
    "class_weighted": ("_class_weighted", FLAG),
    "stop_reason": ("stop_reason_", choice("converged", "no_improvement", "max_iter", "max_time")),
    "calibration": ("_calibration", CALIBRATION),
    "held_out": ("_held_out", Maybe(_HELD_OUT)),
}
_ONLINE: Fields = {**_CLASSIFIER, "epochs": ("n_iter_", COUNT), "rows_seen": ("n_rows_seen_", COUNT)}
_INTERCEPT: Fields = {"intercept": ("intercept_", Array("outputs"))}
_KERNEL_MODEL: Fields = {
    "kernel": ("kernel_", FITTED_KERNEL),
    "precision": ("_precision", choice("float64", "float32")),
    "gamma_is_open": ("_gamma_is_open", FLAG),
    "agreement": ("agreement_", Maybe(NUMBER, absent=True)),
}
_SUPPORT: Fields = {
    "support": ("support_", Array(_VECTORS, dtypes="int64 int32")),
    "support_vectors": ("support_vectors_", _SupportVectors(Rows(_VECTORS), absent=True)),
}
_RULE_PARAMETERS = scalars("predictor margin eta0 fit_intercept multi_class shuffle")
_UPDATES = Record(
    Updates, {"times": indices("updates"), "rows": indices("updates"), "steps": Array("updates", "outputs")}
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
    "support": ("numbers", indices(_VECTORS)),
    "support_vectors": ("rows", Rows(_VECTORS)),
    "w": Array("outputs", _VECTORS),
    "lag": Array("outputs", _VECTORS),
    "bias": Array("outputs"),
    "offset": NUMBER,
    "rows_seen": COUNT,
    "inverse": Maybe(Array("inverted rows", "inverted rows", finite=False)),
    "inverse_age": COUNT,
}
CLASSIFIERS: dict[str, Record] = {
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
        {**_CLASSIFIER_PARAMETERS, **_RULE_PARAMETERS, **KERNEL_PARAMETERS},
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
            **KERNEL_PARAMETERS,
            **scalars("C shrinking tol cache_size decision_function_shape break_ties warm_start"),
        },
        {
            **_CLASSIFIER,
            **_KERNEL_MODEL,
            **_SUPPORT,
            **_INTERCEPT,
            "dual": ("_dual", Array("", _VECTORS)),
            "compressed": ("_is_compressed", FLAG),
            "support_counts": ("n_support_", Array("classes", dtypes="int32")),
            "steps": ("n_iter_", indices("outputs")),
            "class_weights": ("class_weight_", Array("classes")),
            "training_shape": ("shape_fit_", Several(COUNT)),
        },
        checks.max_margin,
    ),
    "budget": Estimator(
        BudgetPerceptron,
        {**_CLASSIFIER_PARAMETERS, **KERNEL_PARAMETERS, **scalars("budget C shuffle half_life")},
        {
            **_ONLINE,
            **_KERNEL_MODEL,
            "kernel": ("kernel_", KERNEL),
            "state": ("_support", Record(Support, _BUDGET_STATE)),
        },
        checks.budget,
    ),
}
