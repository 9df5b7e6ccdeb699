"""What must hold between a loaded estimator and its state. Each dataclass in that state has checked itself.

Once those hold, the few attributes that only repeat other fields are filled in.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kerceptron._core.classifier import Classes, Classifier
from kerceptron._core.estimator import Estimator, fitted_state
from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._core.functions.linear import LinearFunction
from kerceptron._core.functions.pairwise import PairwiseExpansion
from kerceptron._core.kernel_mixin import KernelMixin, is_precomputed
from kerceptron._core.outputs import output_count
from kerceptron._core.regressor import Regressor, Targets
from kerceptron._core.state import Solution
from kerceptron._learned.estimator import LearnedKernel
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.model.links import TargetLink
from kerceptron._perceptrons.mistake_driven import MistakeDriven, PerceptronMemory
from kerceptron._perceptrons.online import OnlineClassifier
from kerceptron._perceptrons.support import Support
from kerceptron._perceptrons.wide import SparseLinearFunction
from kerceptron._runtime.saved import NUMBER, Sizes, Store, require
from kerceptron.kernels._foreign import Precomputed


def formula(kernel: Any, sizes: Sizes) -> None:
    for name in vars(kernel).keys() - {"kernel"}:
        number = NUMBER.read(getattr(kernel, name), Store({}), name)
        require(number >= 0 or name == "coef0", f"has a negative {name}")


def estimator(model: Estimator, sizes: Sizes) -> None:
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
        _memory(model, fitted.solution)
    is_learned = isinstance(function, LearnedFunction)
    require(is_learned == isinstance(model, LearnedKernel), "holds another estimator's kind of function")
    if isinstance(function, LearnedFunction):
        require(
            isinstance(model, Regressor) == isinstance(function.link, TargetLink),
            "was fitted for another task",
        )
        _learned_details(function, fitted.solution.details)
    if fitted.inputs.profiles is not None:
        kinds = function.lift.kinds if isinstance(function, LearnedFunction) else ()
        described = tuple(profile.kind for profile in fitted.inputs.profiles)
        require(described == kinds, "describes other kinds of column than its function takes")


def _learned_details(function: LearnedFunction, details: Mapping[str, np.ndarray]) -> None:
    shapes = {name: array.shape for name, array in details.items()}
    require(shapes.get("relevance") == (len(function.lift.kinds),), "needs each column's relevance")
    require(shapes.get("importances", shapes["relevance"]) == shapes["relevance"], "has other importances")
    lengths = {shapes.get(f"held_out_{name}", ())[:1] for name in ("rows", "predictions", "folds")}
    require(len(lengths) == 1, "has only part of its held-out rows")


def _memory(model: OnlineClassifier, solution: Solution) -> None:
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
        require(
            memory.inverse is None or 0 < len(memory.inverse) <= len(memory.numbers),
            "has an inverse of other rows",
        )


def components(feature_map: Any, sizes: Sizes) -> None:
    require(sizes["components"] > 0, "has no components")


def kernel_pca(pca: Any, sizes: Sizes) -> None:
    has_matrix = isinstance(pca.kernel_, Precomputed)
    require(has_matrix == (pca.X_fit_.shape[1] == 0), "needs training rows or a precomputed kernel")
    require(sizes["rows"] > 0 and (not has_matrix or sizes["rows"] == sizes["features"]), "has other rows")
    require((pca.eigenvalues_ >= 0).all(), "has a negative eigenvalue")


def standard_scaler(scaler: Any, sizes: Sizes) -> None:
    require(not scaler.with_mean or scaler.mean_ is not None, "centres, but has no mean")
    require(not scaler.with_std or scaler.scale_ is not None, "scales, but has no scale")


def min_max_scaler(scaler: Any, sizes: Sizes) -> None:
    require(len(scaler.feature_range) == 2, "needs a range of two numbers")


def pipeline(model: Any, sizes: Sizes) -> None:
    require(model.steps, "has no steps")
    for place, (_, step) in enumerate(model.steps, 1):
        method = "fit" if place == len(model.steps) else "transform"
        require(step in (None, "passthrough") or hasattr(step, method), f"has a step that cannot {method}")
