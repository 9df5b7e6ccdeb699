"""Any estimator of the registry: its constructor's arguments beside its fitted state."""

import inspect
from typing import Any

import numpy as np

from kerceptron._core.calibration import Calibration
from kerceptron._core.classifier import Classes
from kerceptron._core.estimator import fitted_state, set_state
from kerceptron._core.held_out import HeldOut
from kerceptron._core.registry import ESTIMATORS, kind_of
from kerceptron._core.regressor import Targets
from kerceptron._core.state import Fitted, Inputs, Solution
from kerceptron._io.model_files import checks
from kerceptron._io.model_files.fields import (
    COUNT,
    FLAG,
    NUMBER,
    TEXT,
    Array,
    Fields,
    Maybe,
    OneOf,
    Record,
    Store,
    Type,
    choice,
    require,
    whole,
)
from kerceptron._io.model_files.schema.common import FEATURE_NAMES, KERNEL_PARAMETERS, indices
from kerceptron._io.model_files.schema.functions import FUNCTIONS, VECTORS
from kerceptron._io.model_files.schema.learned import CONSTRAINTS
from kerceptron._io.model_files.schema.profiles import PROFILES
from kerceptron._io.model_files.values import CLASS_WEIGHT, LABELS, RANDOM_STATE, OrScalar, Pairs
from kerceptron._perceptrons.mistake_driven import PerceptronMemory
from kerceptron._perceptrons.mistakes import Weights
from kerceptron._perceptrons.support import Support

CALIBRATION = Maybe(
    Record(Calibration, {"slope": NUMBER, "offsets": Array("classes"), "levelled": FLAG, "on_votes": FLAG})
)
_HELD_OUT: Fields = {
    "logits": Array("held-out rows", "classes"),
    "labels": indices("held-out rows"),
    "weights": Array("held-out rows"),
    "fresh": COUNT,
}
_CLASSES: Fields = {
    "labels": LABELS,
    "weights": Array("classes"),
    "calibration": CALIBRATION,
    "held_out": Maybe(Record(HeldOut, _HELD_OUT, checks.held_out)),
}
TASKS = {"classes": Record(Classes, _CLASSES), "targets": Record(Targets, {"flat": FLAG})}

_WEIGHTS: Fields = {
    "w": Array("outputs", "weighted columns"),
    "b": Array("outputs"),
    "w_lag": Array("outputs", "weighted columns", finite=False),
    "b_lag": Array("outputs", finite=False),
    "rows_seen": COUNT,
}
_BUDGET: Fields = {
    "w": Array("outputs", VECTORS),
    "lag": Array("outputs", VECTORS),
    "bias": Array("outputs"),
    "offset": NUMBER,
    "rows_seen": COUNT,
    "inverse": Maybe(Array("inverted rows", "inverted rows", finite=False)),
    "inverse_age": COUNT,
}
_MEMORIES = {
    "perceptron": Record(PerceptronMemory, {"weights": Record(Weights, _WEIGHTS), "mistakes": COUNT}),
    # Its rows are the function's, and are stored once.
    "budget": Record(Support, _BUDGET, filled_in=("rows", "numbers")),
}
_SOLUTION: Fields = {
    "function": OneOf(FUNCTIONS),
    "stop_reason": choice("converged", "no_improvement", "max_iter", "max_time"),
    "n_iter": OrScalar("each", np.ndarray, Array("outputs", dtypes="int64 int32")),
    "memory": Maybe(OneOf(_MEMORIES)),
    "details": Pairs(TEXT, Array(None, dtypes="float64 float32 int64 int32")),
}
_FITTED = Record(
    Fitted,
    {
        "inputs": Record(
            Inputs,
            {
                "count": Maybe(whole(1, axis="features")),
                "names": Maybe(FEATURE_NAMES),
                "profiles": Maybe(PROFILES),
            },
            added={"profiles": None},
        ),
        "task": Maybe(OneOf(TASKS)),
        "solution": Record(Solution, _SOLUTION),
        "n_rows": COUNT,
        "gamma_is_open": FLAG,
        "agreement": Maybe(NUMBER),
    },
)
_PARAMETERS = {
    "class_weight": CLASS_WEIGHT,
    "monotonic_cst": CONSTRAINTS,
    "random_state": RANDOM_STATE,
    **KERNEL_PARAMETERS,
}
_OTHER_PARAMETER = OrScalar("array", (np.ndarray, list), Array(None))


def _parameters(cls: type) -> Record:
    """Return the record of the constructor's arguments. One that is newer than the file takes its default."""
    defaults = {name: argument.default for name, argument in inspect.signature(cls).parameters.items()}
    return Record(cls, {name: _PARAMETERS.get(name, _OTHER_PARAMETER) for name in defaults}, added=defaults)


def _check_profiles(fitted: Any, at: str) -> None:
    if fitted.inputs.profiles is not None:
        kinds = fitted.function.lift.kinds if hasattr(fitted.function, "lift") else ()
        described = tuple(profile.kind for profile in fitted.inputs.profiles)
        require(described == tuple(kinds), at, "describes other kinds of column than its function takes")


class _Estimator(Type):
    """`kind` is its key in the registry. It starts the axes afresh."""

    def write(self, value: Any, store: Store, at: str) -> dict[str, Any]:
        if (kind := kind_of(value)) is None:
            raise ValueError(f"a {type(value).__name__} has no place in a model file.")
        if not hasattr(value, "stop_reason_"):
            raise ValueError(f"this {type(value).__name__} is not fitted yet. Call fit first.")
        parameters = _parameters(type(value)).write(value, store, f"{at}.parameters")
        return {"kind": kind, "parameters": parameters, **_FITTED.write(fitted_state(value), store, at)}

    def read(self, stored: Any, store: Store, at: str) -> Any:
        require(isinstance(stored, dict), at, "must be an object")
        state = dict(stored)
        cls = ESTIMATORS[choice(*ESTIMATORS).read(state.pop("kind", None), store, f"{at}.kind")].load()
        estimator = _parameters(cls).read(state.pop("parameters", None), store, f"{at}.parameters")
        store.sizes = {}
        set_state(estimator, _FITTED.read(state, store, at))
        checks.estimator(estimator, store.sizes, at)
        _check_profiles(fitted_state(estimator), at)
        return estimator


ESTIMATOR = _Estimator()
