"""Iterative parameter mixing: every lane runs the perceptron from the same weights, which are then averaged."""

import time

import numpy as np

from kerceptron._estimators.batch import Batch
from kerceptron._estimators.mistake_driven import rule_of, solution_of
from kerceptron._estimators.online import first_solution
from kerceptron._estimators.perceptron import Perceptron
from kerceptron._estimators.state import Solution
from kerceptron._solvers.epochs import Run, Tally, run_epochs
from kerceptron._solvers.mistakes import Rule, Weights, predicted_labels
from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.perceptron import LinearLearner
from kerceptron.distributed._parts import Spread


def _visit(
    rule: Rule, seed: list[int] | None, seconds: float, part: Batch, start: Weights
) -> tuple[Weights, int]:
    if len(part) == 0:
        return start, 0
    learner = LinearLearner(part.X, part.y, rule, start.copy(), part.weights)
    shuffler = np.random.default_rng([*seed, part.numbers[0]]) if seed else None
    return learner.weights, run_epochs(
        learner, 1, shuffler, "last", Monitor(time.monotonic() + seconds)
    ).mistakes


def _mixed(start: Weights, ends: list[Weights]) -> Weights:
    """Each lane counts by the rows that it saw. The mixture's clock runs at a lane's pace."""
    seen = np.array([end.rows_seen for end in ends])
    if not (shares := seen - start.rows_seen).any():
        return start
    states = [(end.w, end.b, *end.average()) for end in ends]
    w, b, mean_w, mean_b = (
        np.average(arrays, axis=0, weights=shares) for arrays in zip(*states, strict=True)
    )
    rows_seen = round(np.average(seen, weights=shares))
    return Weights(w, b, (w - mean_w) * rows_seen, (b - mean_b) * rows_seen, rows_seen)


def _errors(candidates: list[tuple[np.ndarray, np.ndarray]], part: Batch) -> np.ndarray:
    wrong = np.array([predicted_labels(part.X @ w.T + b) != part.y for w, b in candidates])
    return np.asarray(wrong.sum(axis=1) if part.weights is None else wrong @ part.weights)


def fit_linear(model: Perceptron, spread: Spread, few: Batch, seed: int, monitor: Monitor) -> Solution:
    cluster, weights, waves = spread.cluster, first_solution(model, few).memory.weights, spread.waves()
    tally, reason = Tally(spread.rows, model.max_iter), ""
    pocket, least_error = weights.average(), np.inf
    while not reason:
        mistakes, rows_left = 0, spread.rows
        for wave in waves:
            seconds = monitor.deadline - time.monotonic()
            job = cluster.job(
                _visit, rule_of(model), [seed, tally.epochs] if model.shuffle else None, seconds
            )
            ends, missed = zip(*cluster.ask(job, wave, [cluster.share(weights)] * len(wave)), strict=True)
            rows_left -= sum(end.rows_seen - weights.rows_seen for end in ends)
            weights, mistakes = _mixed(weights, list(ends)), mistakes + sum(missed)
            tally.report(1 - rows_left / spread.rows, mistakes, monitor)
            if monitor.out_of_time():
                break
        if model.predictor == "pocket":
            candidates = [(weights.w, weights.b), weights.average()]
            errors = np.sum(spread.ask(_errors, candidates), axis=0)
            if errors.min() <= least_error:
                pocket, least_error = candidates[errors.argmin()], errors.min()
        reason = tally.end_epoch(mistakes, whole=rows_left == 0, monitor=monitor)
    if model.predictor == "pocket":
        w, b = pocket
        weights = Weights.settled(w, b, weights.rows_seen)
    run = Run(weights, tally.epochs, tally.mistakes, reason)
    return solution_of(model, None, run, separated=reason == "converged")
