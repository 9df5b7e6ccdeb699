"""What must hold between a loaded model's fields, beyond axes of one name having one length.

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
from kerceptron._core.functions.vote import Vote
from kerceptron._core.kernel_mixin import KernelMixin, is_precomputed
from kerceptron._core.outputs import output_count
from kerceptron._core.regressor import Regressor, Targets
from kerceptron._core.state import Solution
from kerceptron._io.model_files.fields import NUMBER, Sizes, Store, require, within
from kerceptron._learned.estimator import LearnedKernel
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.model.links import TargetLink
from kerceptron._perceptrons.mistake_driven import MistakeDriven, PerceptronMemory
from kerceptron._perceptrons.online import OnlineClassifier
from kerceptron._perceptrons.support import Support
from kerceptron.kernels._foreign import Precomputed


def formula(kernel: Any, sizes: Sizes, at: str) -> None:
    for name in vars(kernel).keys() - {"kernel"}:
        number = NUMBER.read(getattr(kernel, name), Store({}), f"{at}.{name}")
        require(number >= 0 or name == "coef0", f"{at}.{name}", "cannot be negative")


def held_out(rows: Any, sizes: Sizes, at: str) -> None:
    require(within(rows.labels, sizes["classes"]), at, "has a label that is no class")
    require((rows.weights > 0).all(), at, "has a weight that is not positive")


def expansion(function: KernelExpansion, sizes: Sizes, at: str) -> None:
    """Under a precomputed kernel there are no support vectors, only their columns in the matrix."""
    has_matrix = isinstance(function.kernel, Precomputed)
    require(has_matrix == (function.vectors is None), at, "needs support vectors or a precomputed kernel")
    if has_matrix:
        require(within(function.support, sizes.get("features", 0)), at, "has a support row beyond its matrix")
        vars(function)["vectors"] = np.empty((0, 0))


def pairwise(function: PairwiseExpansion, sizes: Sizes, at: str) -> None:
    classes, vectors = sizes["classes"], sizes["support vectors"]
    pairs = classes * (classes - 1) // 2
    require(0 < pairs == sizes["outputs"], at, "has intercepts for another number of classes")
    rows = pairs if function.compressed else classes - 1
    require(len(function.dual) == rows, at, "has weights for another number of classes")
    counts_fit = within(function.counts, vectors + 1) and function.counts.sum() == vectors
    require(counts_fit, at, "has counts that do not add up to its support vectors")
    expansion(function, sizes, at)


def vote(function: Vote, sizes: Sizes, at: str) -> None:
    voters, has_kernel = function.voters, function.expansion is not None
    # Only a linear vote stores its first weights and its missed rows.
    is_whole = has_kernel == (voters.first_w is None) == (voters.missed_rows is None)
    require(is_whole, at, "has only part of its vote")
    missed = sizes["support vectors" if has_kernel else "missed rows"]
    require(within(voters.updates.rows, missed), at, "has a vote on a row that it does not hold")


def estimator(model: Estimator, sizes: Sizes, at: str) -> None:
    fitted = fitted_state(model)
    function, n_iter, kernel = fitted.function, fitted.solution.n_iter, getattr(model, "kernel_", None)
    require(isinstance(n_iter, np.ndarray) or type(n_iter) is int, at, "must count its iterations")
    require(
        isinstance(model, Classifier) == isinstance(fitted.task, Classes)
        and isinstance(model, Regressor) == isinstance(fitted.task, Targets),
        at,
        "was fitted for another task",
    )
    if isinstance(model, KernelMixin):
        same_kind = kernel is not None and isinstance(kernel, Precomputed) == is_precomputed(model)
        require(same_kind, at, "was fitted with another kind of kernel than it names")
    if isinstance(model, Classifier) and not isinstance(function, PairwiseExpansion):
        outputs_fit = len(function.intercept) == output_count(sizes["classes"])
        require(outputs_fit, at, "has weights for another number of classes")
    if isinstance(model, OnlineClassifier):
        _memory(model, fitted.solution, at)
    is_learned = isinstance(function, LearnedFunction)
    require(is_learned == isinstance(model, LearnedKernel), at, "holds another estimator's kind of function")
    if isinstance(function, LearnedFunction):
        require(
            isinstance(model, Regressor) == isinstance(function.link, TargetLink),
            at,
            "was fitted for another task",
        )
        _learned_details(function, fitted.solution.details, at)


def _learned_details(function: LearnedFunction, details: Mapping[str, np.ndarray], at: str) -> None:
    shapes = {name: array.shape for name, array in details.items()}
    require(shapes.get("relevance") == (len(function.lift.kinds),), at, "needs each column's relevance")
    require(
        shapes.get("importances", shapes["relevance"]) == shapes["relevance"], at, "has other importances"
    )
    lengths = {shapes.get(f"held_out_{name}", ())[:1] for name in ("rows", "predictions", "folds")}
    require(len(lengths) == 1, at, "has only part of its held-out rows")


def _memory(model: OnlineClassifier, solution: Solution, at: str) -> None:
    memory, function, fault = solution.memory, solution.weighted_sum, "has a learning state of another model"
    require(
        type(function) is (KernelExpansion if isinstance(model, KernelMixin) else LinearFunction), at, fault
    )
    require(isinstance(memory, PerceptronMemory if isinstance(model, MistakeDriven) else Support), at, fault)
    if isinstance(memory, PerceptronMemory):
        shown = function.expansion.dual if function.expansion else model.coef_
        require(memory.weights.w.shape == shown.shape, at, fault)
    elif function.expansion:
        memory.rows, memory.numbers = function.expansion.vectors, function.expansion.support
        require(
            memory.inverse is None or 0 < len(memory.inverse) <= len(memory.numbers),
            at,
            "has an inverse of other rows",
        )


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
