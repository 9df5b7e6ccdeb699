"""Each classifier's raw scores, with a column for each `intercept_`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kerceptron._engine import Matrix
from kerceptron._estimators.budget import BudgetPerceptron
from kerceptron._estimators.kernel_perceptron import KernelPerceptron
from kerceptron._estimators.max_margin import MaxMarginPerceptron
from kerceptron._estimators.perceptron import Perceptron
from kerceptron._export import kernels
from kerceptron._export.graph import Value
from kerceptron._functions.one_against_one import class_ranges, pairs_of_class
from kerceptron.kernels import Linear
from kerceptron.kernels._foreign import Precomputed


def _linear(X: Value, weights: Matrix, intercept: np.ndarray) -> Value:
    return X @ X.graph.dense(weights).T + intercept


def _against_support(model: Any, X: Value) -> Value:
    if isinstance(model.kernel_, Precomputed):
        return X.columns(model.support_)
    return kernels.matrix(model.kernel_, X, model.support_vectors_)


def _kernel_sums(model: Any, X: Value) -> Value:
    if len(model.support_) == 0:
        return _linear(X, np.zeros((len(model.intercept_), model.n_features_in_)), model.intercept_)
    if type(model.kernel_) is Linear:
        return _linear(X, model.coef_, model.intercept_)
    return _linear(_against_support(model, X), model.dual_coef_, model.intercept_)


def _vote(model: Any, start: Value, K: Value) -> Value:
    """Running sums over the updates give the scores of every past model, the first included."""
    voters, rows_seen = model._voters, model._weights.rows_seen
    updates, outputs = voters.updates, len(voters.first_bias)
    start.graph.holds((len(updates.rows) + 1) * outputs)
    changes = K.columns(updates.rows).with_axis(2) * updates.steps
    biases = np.vstack([np.zeros(outputs), updates.steps * voters.bias_input]).cumsum(axis=0)
    past = start.with_axis(1).then("Concat", changes, axis=1).then("CumSum", np.int64(1)) + biases
    if voters.joint and outputs > 1:
        answers = past.then("ArgMax", axis=2).is_each_of(outputs).cast()
    else:
        answers = (past >= 0.0).then("Where", 1.0, -1.0)
    survived = np.diff(updates.times, prepend=0, append=rows_seen).astype(np.float64)
    return (answers * survived[:, None]).reduce("Sum", 1, keep=False) / max(1, rows_seen)


def _perceptron(model: Any, X: Value) -> Value:
    if model._voters is None:
        return _linear(X, model.coef_, model.intercept_)
    start = _linear(X, model._first_w, model._voters.first_bias)
    return _vote(model, start, kernels.matrix(Linear(), X, model._missed_rows))


def _kernel_perceptron(model: Any, X: Value) -> Value:
    if model._voters is None:
        return _kernel_sums(model, X)
    start = _linear(X, np.zeros((len(model.intercept_), model.n_features_in_)), model._voters.first_bias)
    return _vote(model, start, _against_support(model, X))


def _max_margin(model: Any, X: Value) -> Value:
    classes = len(model.classes_)
    if classes == 2 or model._is_compressed or type(model.kernel_) is Linear or len(model.support_) == 0:
        return _kernel_sums(model, X)
    # Each class's support vectors add to its own pairs only, so a pair's score has two parts.
    K = _against_support(model, X)
    parts = [
        K.then("Slice", np.array([own.start]), np.array([own.stop]), np.array([1])) @ model._dual[:, own].T
        for own in class_ranges(model.n_support_)
    ]
    sums = X.graph.node("Concat", *parts, axis=1)
    first, second = np.argsort(pairs_of_class(classes), axis=None, kind="stable").reshape(-1, 2).T
    return sums.columns(first) + sums.columns(second) + model.intercept_


SCORES: dict[type, Callable[[Any, Value], Value]] = {
    Perceptron: _perceptron,
    KernelPerceptron: _kernel_perceptron,
    MaxMarginPerceptron: _max_margin,
    BudgetPerceptron: _kernel_sums,
}
