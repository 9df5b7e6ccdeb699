"""A smaller copy of a fitted kernel model."""

import copy
from typing import Any, TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from kerceptron import _arguments
from kerceptron._config import own_config
from kerceptron._errors import require_memory
from kerceptron._estimators.kernel_model import KernelModel
from kerceptron._solvers.reduction import choose_vectors, refit
from kerceptron._threads import serial_blas
from kerceptron.kernels._foreign import Precomputed

Model = TypeVar("Model", bound=KernelModel)


def compress(model: Model, budget: int, *, X: Any = None) -> Model:
    """A copy of a fitted kernel model with at most `budget` support vectors.

    It keeps the vectors that explain most of the model, and refits their weights to the old scores. The
    copy's `agreement_` is the share of rows on which both give the same label: rows `X` if you pass some,
    and otherwise the old support vectors, which are the hardest rows and so understate it.

    >>> from sklearn.datasets import make_moons
    >>> from kerceptron import MaxMarginPerceptron
    >>> X, y = make_moons(2000, noise=0.2, random_state=0)
    >>> small = compress(MaxMarginPerceptron().fit(X, y), 30, X=X)
    >>> len(small.support_), small.agreement_ > 0.99
    (30, True)
    """
    if not isinstance(model, KernelModel):
        raise ValueError(
            "compress takes a KernelPerceptron, a MaxMarginPerceptron or a BudgetPerceptron, "
            f"and a {type(model).__name__} has no support vectors to remove."
        )
    check_is_fitted(model)
    budget = _arguments.whole("budget", budget, at_least=1)
    if isinstance(model.kernel_, Precomputed):
        raise ValueError(
            "compress cannot use a precomputed kernel: the model holds no rows to compare with each other. "
            "Fit it on the rows, with a kernel."
        )
    small, vectors = copy.deepcopy(model), model.support_vectors_
    with own_config(threads=model.n_jobs):
        rows = vectors if X is None else model._checked_rows(X)
        if vectors.shape[0] <= budget:
            small.agreement_ = 1.0
            return small
        size = 8 * budget * (vectors.shape[0] + 4 * budget)
        require_memory(size, f"Compressing to a budget of {budget:,}", "Lower the budget.")
        _shrink(small, budget)
        small.agreement_ = float(
            np.mean(small._in_chunks(rows, small._labels) == model._in_chunks(rows, model._labels))
        )
    return small


def _shrink(model: KernelModel, budget: int) -> None:
    kernel, vectors, was_single = model.kernel_, model.support_vectors_, model._precision == "float32"
    model._precision = "float64"
    model._drop_votes()
    scores = model._in_chunks(vectors, np.asarray)
    with serial_blas():
        kept = choose_vectors(kernel, vectors, scores - model.intercept_, budget)
    dual, intercept = refit(kernel, vectors, scores, kept)
    model._reduce_to(budget, kept, dual, intercept)
    # Refitted weights can be larger than the old ones, and rounding grows with them.
    if (
        was_single
        and kernel._float32_error(vectors) * np.linalg.norm(dual, axis=1).max() < 1e-3 * scores.std()
    ):
        model._precision = "float32"
