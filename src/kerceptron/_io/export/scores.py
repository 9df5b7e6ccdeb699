"""The scores of each kind of fitted function, of shape (rows, n_outputs)."""

from functools import singledispatch

import numpy as np

from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._core.functions.linear import LinearFunction
from kerceptron._core.functions.one_against_one import class_ranges, pairs_of_class
from kerceptron._core.functions.pairwise import PairwiseExpansion
from kerceptron._core.functions.vote import Vote
from kerceptron._io.export import kernels
from kerceptron._io.export.graph import Value
from kerceptron._perceptrons.wide import SparseLinearFunction
from kerceptron.kernels import Linear
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._foreign import Precomputed


@singledispatch
def function_scores(function: object, X: Value) -> Value:
    """Return the function's scores, of shape (rows, n_outputs)."""
    raise ValueError(f"there is no graph for a {type(function).__name__}.")


def _affine(X: Value, weights: Matrix, intercept: np.ndarray) -> Value:
    return X @ X.graph.dense(weights).T + intercept


def _constant(X: Value, intercept: np.ndarray) -> Value:
    return _affine(X.columns([0]), np.zeros((len(intercept), 1)), intercept)


def _against_vectors(function: KernelExpansion, X: Value) -> Value:
    if isinstance(function.kernel, Precomputed):
        return X.columns(function.support)
    return kernels.matrix(function.kernel, X, function.vectors)


@function_scores.register
def _linear(function: LinearFunction, X: Value) -> Value:
    return _affine(X, function.coef, function.intercept)


@function_scores.register
def _sparse_linear(function: SparseLinearFunction, X: Value) -> Value:
    if len(function.columns) == 0:
        return _constant(X, function.intercept)
    return _affine(X.columns(function.columns), function.weights, function.intercept)


@function_scores.register
def _expansion(function: KernelExpansion, X: Value) -> Value:
    if len(function.support) == 0:
        return _constant(X, function.intercept)
    if type(function.kernel) is Linear:
        return _affine(X, function.coef, function.intercept)
    return _affine(_against_vectors(function, X), function.dual, function.intercept)


@function_scores.register
def _pairwise(function: PairwiseExpansion, X: Value) -> Value:
    if function.has_row_for_each_pair or type(function.kernel) is Linear or len(function.support) == 0:
        return _expansion(function, X)
    # Each class's support vectors add to its own pairs only, so a pair's score has two parts.
    K = _against_vectors(function, X)
    parts = [
        K.then("Slice", np.array([members.start]), np.array([members.stop]), np.array([1]))
        @ function.dual[:, members].T
        for members in class_ranges(function.counts)
    ]
    sums = X.graph.node("Concat", *parts, axis=1)
    by_pair = np.argsort(pairs_of_class(len(function.counts)), axis=None, kind="stable")
    return sums.columns(by_pair[::2]) + sums.columns(by_pair[1::2]) + function.intercept


@function_scores.register
def _vote(function: Vote, X: Value) -> Value:
    """Return the vote of every past model, the first included, whose scores are running sums over the updates."""
    voters, rows_seen = function.voters, function.rows_seen
    if function.expansion is None:
        start = _affine(X, voters.first_w, voters.first_bias)
        K = kernels.matrix(Linear(), X, voters.missed_rows)
    else:
        start, K = _constant(X, voters.first_bias), _against_vectors(function.expansion, X)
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
