"""Any estimator of the registry: its constructor's arguments beside its fitted state.

Each dataclass in that state checks itself. What must hold between it and the estimator is checked here, and then
the few attributes that only repeat other fields are filled in.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from kerceptron._core.classifier import Classes, Classifier
from kerceptron._core.estimator import Estimator, fitted_state, set_state
from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._core.functions.linear import LinearFunction
from kerceptron._core.functions.pairwise import PairwiseExpansion
from kerceptron._core.functions.vote import Vote
from kerceptron._core.kernel_mixin import KernelMixin, is_precomputed
from kerceptron._core.labels import output_count
from kerceptron._core.registry import ESTIMATORS, kind_of
from kerceptron._core.regressor import Regressor, Targets
from kerceptron._core.state import Fitted, Inputs, Solution
from kerceptron._io.model_files.fields import Maybe, OneOf, Record
from kerceptron._io.model_files.schema.derived import one_of, record_of
from kerceptron._io.model_files.schema.parameters import parameters_of
from kerceptron._io.model_files.values import FEATURE_NAMES, LABELS, OrScalar
from kerceptron._learned.estimator import LearnedKernel
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.model.links import TargetLink
from kerceptron._perceptrons.mistake_driven import MistakeDriven, PerceptronMemory
from kerceptron._perceptrons.online import OnlineClassifier
from kerceptron._perceptrons.support import Support
from kerceptron._perceptrons.wide import SparseLinearFunction
from kerceptron._runtime.saved import Array, Sizes, Store, require
from kerceptron.kernels._foreign import Precomputed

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


def _check_estimator(model: Estimator, sizes: Sizes) -> None:
    fitted = fitted_state(model)
    function, n_iter, kernel = fitted.function, fitted.solution.n_iter, getattr(model, "kernel_", None)
    require(isinstance(n_iter, np.ndarray) or type(n_iter) is int, "must count its iterations")
    require(
        isinstance(model, Classifier) == isinstance(fitted.task, Classes)
        and isinstance(model, Regressor) == isinstance(fitted.task, Targets),
        "was fitted for another task",
    )
    if isinstance(model, KernelMixin):
        same_kind = kernel is not None and isinstance(kernel, Precomputed) == is_precomputed(model)
        require(same_kind, "was fitted with another kind of kernel than it names")
    if isinstance(model, Classifier) and not isinstance(function, PairwiseExpansion):
        outputs_fit = len(function.intercept) == output_count(sizes["classes"])
        require(outputs_fit, "has weights for another number of classes")
    if isinstance(model, OnlineClassifier):
        _check_memory(model, fitted.solution)
    is_learned = isinstance(function, LearnedFunction)
    require(is_learned == isinstance(model, LearnedKernel), "holds another estimator's kind of function")
    if isinstance(function, LearnedFunction):
        predicts_numbers = isinstance(function.link, TargetLink)
        require(isinstance(model, Regressor) == predicts_numbers, "was fitted for another task")
        _check_details(function, fitted.solution.details)
    if fitted.inputs.profiles is not None:
        kinds = function.lift.kinds if isinstance(function, LearnedFunction) else ()
        described = tuple(profile.kind for profile in fitted.inputs.profiles)
        require(described == kinds, "describes other kinds of column than its function takes")


def _check_details(function: LearnedFunction, details: Mapping[str, np.ndarray]) -> None:
    shapes = {name: array.shape for name, array in details.items()}
    require(shapes.get("relevance") == (len(function.lift.kinds),), "needs each column's relevance")
    require(shapes.get("importances", shapes["relevance"]) == shapes["relevance"], "has other importances")
    require(shapes.get("pair_variances", (2,)) == (2,), "needs two variances for its pairs")
    lengths = {shapes.get(f"held_out_{name}", ())[:1] for name in ("rows", "predictions", "folds")}
    require(len(lengths) == 1, "has only part of its held-out rows")


def _check_memory(model: OnlineClassifier, solution: Solution) -> None:
    memory, function, fault = solution.memory, solution.weighted_sum, "has a learning state of another model"
    kinds = (KernelExpansion,) if isinstance(model, KernelMixin) else (LinearFunction, SparseLinearFunction)
    require(type(function) in kinds, fault)
    require(isinstance(memory, PerceptronMemory if isinstance(model, MistakeDriven) else Support), fault)
    if isinstance(memory, PerceptronMemory):
        if isinstance(function, SparseLinearFunction):
            shown = function.weights
        else:
            shown = function.expansion.dual if function.expansion else model.coef_
        require(memory.weights.w.shape == shown.shape, fault)
    elif function.expansion:
        memory.rows, memory.numbers = function.expansion.vectors, function.expansion.support
        inverse_fits = memory.inverse is None or 0 < len(memory.inverse) <= len(memory.numbers)
        require(inverse_fits, "has an inverse of other rows")


class _Estimator(Record):
    """The estimator of this `kind`, whose class is imported only once a file needs it."""

    def __init__(self, kind: str) -> None:
        super().__init__(None, {}, _check_estimator)
        self._kind = kind

    def holds(self, value: Any) -> bool:
        return kind_of(value) == self._kind

    def write(self, value: Any, store: Store, at: str) -> dict[str, Any]:
        if not hasattr(value, "stop_reason_"):
            raise ValueError(f"this {type(value).__name__} is not fitted yet. Call fit first.")
        parameters = parameters_of(value.__class__).write(value, store, f"{at}.parameters")
        fitted = _without_single_rows(fitted_state(value))
        return {"parameters": parameters, **_FITTED.write(fitted, store, at)}

    def read(self, stored: Any, store: Store, at: str) -> Any:
        estimator, state = parameters_of(ESTIMATORS[self._kind].load()).constructed(stored, store, at)
        set_state(estimator, _FITTED.read(state, store, at))
        return self.checked(estimator, store, at)


ESTIMATOR = OneOf({kind: _Estimator(kind) for kind in ESTIMATORS})
