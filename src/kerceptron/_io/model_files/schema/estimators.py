"""Any estimator of the registry: its constructor's arguments beside its fitted state."""

from dataclasses import replace
from typing import Any

import numpy as np

from kerceptron._core.classifier import Classes
from kerceptron._core.estimator import fitted_state, set_state
from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._core.functions.linear import LinearFunction
from kerceptron._core.functions.pairwise import PairwiseExpansion
from kerceptron._core.functions.vote import Vote
from kerceptron._core.registry import ESTIMATORS, kind_of
from kerceptron._core.regressor import Targets
from kerceptron._core.state import Fitted, Inputs, Solution
from kerceptron._io.model_files import checks
from kerceptron._io.model_files.fields import Maybe, OneOf, Record, checked
from kerceptron._io.model_files.schema.derived import one_of, record_of
from kerceptron._io.model_files.schema.parameters import parameters_of
from kerceptron._io.model_files.values import FEATURE_NAMES, LABELS, OrScalar
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._perceptrons.mistake_driven import PerceptronMemory
from kerceptron._perceptrons.support import Support
from kerceptron._perceptrons.wide import SparseLinearFunction
from kerceptron._runtime.saved import Array, Store, Type, choice, require

# `_core` cannot name the classes of the products above it, so the unions of its state are listed here.
FUNCTION = one_of(
    LinearFunction, SparseLinearFunction, KernelExpansion, PairwiseExpansion, Vote, LearnedFunction
)
_MEMORY = one_of(PerceptronMemory, Support)
_TASK = OneOf({"classes": record_of(Classes, labels=LABELS), "targets": record_of(Targets)})
_ITERATIONS = OrScalar("each", np.ndarray, Array("outputs", dtypes="int64 int32"))
_FITTED = record_of(
    Fitted,
    inputs=record_of(Inputs, names=Maybe(FEATURE_NAMES)),
    solution=record_of(Solution, function=FUNCTION, n_iter=_ITERATIONS, memory=Maybe(_MEMORY)),
    task=Maybe(_TASK),
)


def _without_single_rows(fitted: Fitted) -> Fitted:
    """A learned model that keeps no training rows is saved without its answers for the held-out ones too."""
    if not isinstance(fitted.function, LearnedFunction) or len(fitted.function.kernel_term.support):
        return fitted
    details = {name: array for name, array in fitted.solution.details.items() if "held_out" not in name}
    return replace(fitted, solution=replace(fitted.solution, details=details))


class _Estimator(Type):
    """`kind` is its key in the registry. It starts the axes afresh."""

    def write(self, value: Any, store: Store, at: str) -> dict[str, Any]:
        if (kind := kind_of(value)) is None:
            raise ValueError(f"a {type(value).__name__} has no place in a model file.")
        if not hasattr(value, "stop_reason_"):
            raise ValueError(f"this {type(value).__name__} is not fitted yet. Call fit first.")
        parameters = Record(type(value), parameters_of(value.__class__)).write(
            value, store, f"{at}.parameters"
        )
        fitted = _without_single_rows(fitted_state(value))
        return {"kind": kind, "parameters": parameters, **_FITTED.write(fitted, store, at)}

    def read(self, stored: Any, store: Store, at: str) -> Any:
        require(isinstance(stored, dict), at, "must be an object")
        state = dict(stored)
        cls = ESTIMATORS[choice(*ESTIMATORS).read(state.pop("kind", None), store, f"{at}.kind")].load()
        estimator = Record(cls, parameters_of(cls)).read(
            state.pop("parameters", None), store, f"{at}.parameters"
        )
        store.sizes = {}
        set_state(estimator, _FITTED.read(state, store, at))
        return checked(estimator, checks.estimator, store, at)


ESTIMATOR = _Estimator()
