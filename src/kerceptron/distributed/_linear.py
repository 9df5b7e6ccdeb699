"""Iterative parameter mixing: each worker thread runs the perceptron from the same weights, and they are averaged."""

import time
from functools import partial

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.labels import predicted_labels
from kerceptron._core.state import Solution
from kerceptron._perceptrons.epochs import EpochCounter, Training, run_epochs
from kerceptron._perceptrons.learner import Rule, Weights
from kerceptron._perceptrons.mistake_driven import rule_of, solution_of
from kerceptron._perceptrons.online import first_solution
from kerceptron._perceptrons.perceptron import Perceptron, dense_solution
from kerceptron._perceptrons.rule import LinearLearner
from kerceptron._runtime.monitor import Monitor
from kerceptron.distributed._parts import Parts


def _visit(
    rule: Rule, seed: list[int] | None, seconds: float, part: Batch, start: Weights
) -> tuple[Weights, int]:
    """Return the weights after one pass over a part from `start`, and the number of mistakes."""
    if len(part) == 0:
        return start, 0
    learner = LinearLearner(part.X, part.y, rule, start.copy(), part.weights)
    shuffler = np.random.default_rng([*seed, part.numbers[0]]) if seed else None
    training = run_epochs(learner, 1, shuffler, "last", Monitor(time.monotonic() + seconds))
    return training.weights, training.mistakes


def _mixed(start: Weights, ends: list[Weights]) -> Weights:
    """Return the mean of the threads' weights, each counted by the rows that it saw since `start`.

    Its `rows_seen` is their mean too, and not their sum, since each thread's running average goes on from it.
    """
    seen = np.array([end.rows_seen for end in ends])
    if not (shares := seen - start.rows_seen).any():
        return start
    states = zip(*((end.w, end.b, *end.average()) for end in ends), strict=True)
    w, b, mean_w, mean_b = (np.average(arrays, axis=0, weights=shares) for arrays in states)
    rows_seen = round(np.average(seen, weights=shares))
    return Weights(w, b, (w - mean_w) * rows_seen, (b - mean_b) * rows_seen, rows_seen)


def _errors(candidates: list[tuple[np.ndarray, np.ndarray]], part: Batch) -> np.ndarray:
    """Return the weighted number of a part's rows that each candidate's `w` and `b` get wrong."""
    wrong = np.array([predicted_labels(part.X @ w.T + b) != part.y for w, b in candidates])
    return np.asarray(wrong.sum(axis=1) if part.weights is None else wrong @ part.weights)


def fit_linear(model: Perceptron, training: Parts, few: Batch, seed: int, monitor: Monitor) -> Solution:
    """Return the perceptron's solution on all the parts. `few` is a sample that gives the shapes."""
    weights = dense_solution(first_solution(model, few)).memory.weights
    counter, reason = EpochCounter(training.rows, model.max_iter), ""
    pocket, least_error = weights.average(), np.inf
    while not reason:
        mistakes, rows_left = 0, training.rows
        order_seed = [seed, counter.epochs] if model.shuffle else None
        for wave in training.waves():
            visit = partial(_visit, rule_of(model), order_seed, monitor.deadline - time.monotonic())
            ends, missed = zip(*wave.gathered(visit, wave.shared(weights)), strict=True)
            rows_left -= sum(end.rows_seen - weights.rows_seen for end in ends)
            weights, mistakes = _mixed(weights, list(ends)), mistakes + sum(missed)
            counter.report(1 - rows_left / training.rows, mistakes, monitor)
            if monitor.out_of_time():
                break
        if model.predictor == "pocket":
            candidates = [(weights.w, weights.b), weights.average()]
            errors = np.sum(training.gathered(partial(_errors, candidates)), axis=0)
            if errors.min() <= least_error:
                pocket, least_error = candidates[errors.argmin()], errors.min()
        reason = counter.end_epoch(mistakes, whole=rows_left == 0, monitor=monitor)
    if model.predictor == "pocket":
        w, b = pocket
        weights = Weights.settled(w, b, weights.rows_seen)
    return solution_of(model, None, Training(weights, counter.epochs, counter.mistakes, reason))
