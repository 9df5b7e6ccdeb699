"""Iterative parameter mixing: every lane runs the perceptron from the same weights, which are then averaged."""

import time
from typing import Any

import numpy as np

from kerceptron._estimators.batch import Batch
from kerceptron._rules.epochs import _PATIENCE_EPOCHS, _PATIENCE_ROWS, run_epochs
from kerceptron._rules.linear import LinearLearner
from kerceptron._rules.mistakes import Rule, Weights, predicted_labels
from kerceptron._rules.monitor import Monitor
from kerceptron.distributed._parts import Spread


def _visit(
    rule: Rule, seed: list[int] | None, seconds: float, part: Batch, start: Weights
) -> tuple[Weights, int]:
    if len(part) == 0:
        return start, 0
    learner = LinearLearner(part.X, part.labels, rule, start.copy(), part.weights)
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
    wrong = np.array([predicted_labels(part.X @ w.T + b) != part.labels for w, b in candidates])
    return np.asarray(wrong.sum(axis=1) if part.weights is None else wrong @ part.weights)


def fit_linear(model: Any, spread: Spread, few: Batch, seed: int, monitor: Monitor) -> None:
    model._start(few)
    cluster, weights, waves = spread.cluster, model._weights, spread.waves()
    patience = max(_PATIENCE_EPOCHS, _PATIENCE_ROWS / spread.rows)
    pocket, least_error = weights.average(), np.inf
    fewest, fewest_at, epoch, reason = np.inf, 0, 0, ""
    while not reason:
        mistakes = 0
        for done, wave in enumerate(waves, 1):
            seconds = monitor.deadline - time.monotonic()
            job = cluster.job(_visit, model._rule(), [seed, epoch] if model.shuffle else None, seconds)
            ends, missed = zip(*cluster.ask(job, wave, [cluster.share(weights)] * len(wave)), strict=True)
            weights, mistakes = _mixed(weights, list(ends)), mistakes + sum(missed)
            monitor.report(
                (epoch + done / len(waves)) / model.max_iter, f"epoch {epoch + 1}, {mistakes:,} mistakes"
            )
            if monitor.out_of_time():
                reason = "max_time"
                break
        epoch, model.n_mistakes_ = epoch + 1, model.n_mistakes_ + mistakes
        if model.predictor == "pocket":
            candidates = [(weights.w, weights.b), weights.average()]
            errors = np.sum(spread.ask(_errors, candidates), axis=0)
            if errors.min() <= least_error:
                pocket, least_error = candidates[errors.argmin()], errors.min()
        if mistakes < fewest:
            fewest, fewest_at = mistakes, epoch
        ends_by = {"converged": mistakes == 0, "max_iter": epoch == model.max_iter}
        ends_by["no_improvement"] = epoch - fewest_at >= patience
        reason = reason or next((name for name, holds in ends_by.items() if holds), "")
    if model.predictor == "pocket":
        w, b = pocket
        weights = Weights(w, b, np.zeros_like(w), np.zeros_like(b), weights.rows_seen)
    model._weights, model.n_iter_, model.stop_reason_ = weights, epoch, reason
    model._choose_predictor(separated=reason == "converged")
