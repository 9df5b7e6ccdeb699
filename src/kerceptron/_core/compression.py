"""A smaller copy of a fitted kernel model."""

import copy
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from sklearn.metrics import r2_score

from kerceptron._core.calibration import Calibration
from kerceptron._core.classifier import Classifier, decision_of, function_logits
from kerceptron._core.estimator import Estimator, checked_rows, fitted_state
from kerceptron._core.functions.base import Function
from kerceptron._core.functions.vote import Vote
from kerceptron._core.outlier import OutlierDetector
from kerceptron._core.reduction import MOST_VECTORS, reduce_expansion
from kerceptron._core.state import Fitted
from kerceptron._runtime import arguments
from kerceptron._runtime.config import own_config
from kerceptron._runtime.errors import require_memory
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._foreign import Precomputed

Model = TypeVar("Model", bound=Estimator)
# Rows times classes, from which to carry a calibration over.
_CALIBRATION_PAIRS = 20_000


def compress(model: Model, budget: int, *, X: Any = None) -> Model:
    """Return a copy of a fitted kernel model with at most `budget` support vectors.

    It keeps the vectors that explain most of the model, and refits their weights to the old scores. The
    copy's `agreement_` is the share of rows on which both give the same label: rows `X` if you pass some,
    and otherwise the old support vectors, which are the hardest rows and so understate it. For a
    regressor it is the R² of the copy's predictions against the original's.

    >>> from sklearn.datasets import make_moons
    >>> from kerceptron import MaxMarginPerceptron
    >>> X, y = make_moons(2000, noise=0.2, random_state=0)
    >>> small = compress(MaxMarginPerceptron().fit(X, y), 30, X=X)
    >>> len(small.support_), small.agreement_ > 0.99
    (30, True)
    """
    if not isinstance(model, Estimator) or (expansion := fitted_state(model).function.expansion) is None:
        raise ValueError(
            f"compress takes one of Kerceptron's kernel models, and a {type(model).__name__} has no support "
            "vectors to remove."
        )
    budget = arguments.whole("budget", budget, at_least=1)
    if isinstance(expansion.kernel, Precomputed):
        raise ValueError(
            "compress cannot use a precomputed kernel: the model holds no rows to compare with each other. "
            "Fit it on the rows, with a kernel."
        )
    small, count = copy.deepcopy(model), len(expansion.support)
    old = new = fitted_state(small)
    with own_config(threads=model.n_jobs):
        rows = expansion.vectors if X is None else checked_rows(model, X)
        if count > budget:
            size = 8 * budget * (min(count, 2 * MOST_VECTORS) + 4 * budget)
            require_memory(size, f"Compressing to a budget of {budget:,}", "Lower the budget.")
            function = old.function.with_expansion(reduce_expansion(expansion, budget))
            solution = small._after_compress(replace(old.solution, function=function), budget)
            new = replace(old, solution=solution)
            if isinstance(old.function, Vote) and old.task.calibration:
                new = _with_calibration_of_vote(old, new)
        agreement = 1.0 if new is old else _agreement(model, old, new, rows, X is None)
        small._fitted = replace(new, agreement=agreement)
    return small


def _with_calibration_of_vote(vote: Fitted, average: Fitted) -> Fitted:
    """Return the averaged model, calibrated to give the vote's probabilities. Their scores differ in scale."""
    task, expansion = vote.task, vote.function.expansion
    assert expansion is not None
    rows = expansion.vectors[:: -(-len(expansion.support) * len(task.labels) // _CALIBRATION_PAIRS)]
    before, after = (function_logits(fitted.function, len(task.labels), rows) for fitted in (vote, average))
    old, held_out = task.calibration, task.held_out
    new = Calibration.imitating(after, old.probabilities(before, None), old.levelled)
    held_out = held_out and replace(held_out, logits=held_out.logits * old.slope / (new.slope or 1))
    return replace(average, task=replace(task, calibration=new, held_out=held_out))


def _agreement(model: Estimator, old: Fitted, new: Fitted, rows: Matrix, are_vectors: bool) -> float:
    """Return the share of rows on which the two models give the same label, or a regressor's R²."""

    def scores(function: Function) -> np.ndarray:
        return function.scores_of_features(rows) if are_vectors else function.map_scores(rows, np.asarray)

    before, after = scores(old.function), scores(new.function)
    if isinstance(model, Classifier):
        return float(np.mean(decision_of(model).labels(before) == decision_of(model).labels(after)))
    if isinstance(model, OutlierDetector):
        return float(np.mean((before > 0) == (after > 0)))
    return float(r2_score(before, after))
