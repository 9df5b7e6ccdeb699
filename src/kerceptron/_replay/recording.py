"""Running the library's learners in row order, and writing down each update."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kerceptron._replay.exercise import DEFAULT_EPOCHS, Exercise
from kerceptron._replay.kernel_choices import KernelChoice
from kerceptron._replay.reasons import why_not_flat, why_not_kernel
from kerceptron._solvers.kernel_perceptron import DualLearner
from kerceptron._solvers.learner import Learner
from kerceptron._solvers.mistakes import Rule, Weights
from kerceptron._solvers.perceptron import LinearLearner

MAX_UPDATES = 2000
_MOST_DECIMALS = 8


@dataclass(frozen=True, eq=False)
class Run:
    """Update i missed `rows[i]` in `epochs[i]`, when its score was `scores[i]`.

    Attributes
    ----------
    mistakes : the number of updates in each epoch.
    outcome : "separated", "stopped" at the last epoch, or "cut" at `MAX_UPDATES`.
    errors : the rows that the final model misses.
    reason : the key of a sentence on why it did not separate the classes.
    weights : without a kernel, (w..., b) at the start and after each update.
    kernel, biases : with one, its description and b at the start and after each update.
    widest : what a widest margin, which has no updates, rests on.
    """

    rows: np.ndarray
    epochs: np.ndarray
    scores: np.ndarray
    mistakes: list[int]
    outcome: str
    errors: int
    reason: str | None = None
    weights: np.ndarray | None = None
    kernel: dict[str, Any] | None = None
    biases: np.ndarray | None = None
    widest: dict[str, Any] | None = None

    def weights_after(self, updates: int) -> np.ndarray:
        assert self.weights is not None, "A kernel's weights are never computed."
        return self.weights[updates]


def record_flat(X: np.ndarray, signs: np.ndarray, start: np.ndarray, exercise: Exercise) -> Run:
    """The plain perceptron, on points or on their lift.

    By hand 0.1 + 0.2 - 0.3 is a tie, and in binary it is not. So the learner is given the same exercise
    scaled to whole numbers, where its sums are exact, and the record is scaled back.
    """
    inputs, x_scale = _in_whole_numbers(np.column_stack([X, np.ones(len(X))]))
    given, w_scale = _in_whole_numbers(np.append(start, exercise.rate))
    rule = Rule(rate=float(given[-1]), bias_input=0.0, zero_is_positive=exercise.tie == "positive")

    def new_learner() -> LinearLearner:
        weights = Weights.zeros(1, inputs.shape[1])
        weights.w[0] = given[:-1] * x_scale
        return LinearLearner(inputs, (signs > 0).astype(np.intp), rule, weights)

    rows, mistakes = _find_mistakes(new_learner(), exercise.epochs)
    # A row that is right changes nothing, so visiting only the missed ones passes through the same weights.
    learner = new_learner()
    history = [learner.weights.w[0].copy()]
    for update in range(len(rows)):
        learner.visit(rows[update : update + 1])
        history.append(learner.weights.w[0].copy())
    weights = np.array(history)
    scores = (weights[:-1] * inputs[rows]).sum(axis=1) / (w_scale * x_scale**2)
    errors = _count_errors(inputs @ weights[-1], signs, rule)
    reason = why_not_flat(X, signs) if errors else None
    return _run(rows, scores, mistakes, errors, reason, weights=weights / (w_scale * x_scale))


def record_kernel(points: np.ndarray, signs: np.ndarray, choice: KernelChoice, exercise: Exercise) -> Run:
    """The kernel perceptron, from zero and at rate 1, so that α counts the mistakes on a row."""
    # In whole numbers the linear kernel breaks ties as `record_flat` does, and so makes the same mistakes.
    X, scale = _in_whole_numbers(points) if choice.name == "linear" else (points + choice.shift, 1.0)
    kernel, rule = choice.kernel, Rule(bias_input=scale**2, zero_is_positive=exercise.tie == "positive")
    learner = DualLearner(kernel, X, (signs > 0).astype(np.intp), rule, Weights.zeros(1, len(X)))
    rows, mistakes = _find_mistakes(learner, exercise.epochs)
    biases = np.concatenate([[0], np.cumsum(signs[rows])])
    scores = np.tril(kernel(X[rows]), -1) @ signs[rows] / scale**2 + biases[:-1]
    sums = kernel.apply(X, X[rows], signs[rows].astype(float))
    errors = _count_errors(sums / scale**2 + biases[-1], signs, rule)
    reason = why_not_kernel(points, signs, choice) if errors else None
    return _run(rows, scores, mistakes, errors, reason, kernel=choice.describe(), biases=biases)


def _find_mistakes(learner: Learner, epochs: int | None) -> tuple[np.ndarray, list[int]]:
    order = np.arange(len(learner.labels))
    rows: list[int] = []
    mistakes: list[int] = []
    while len(mistakes) < (epochs or DEFAULT_EPOCHS) and len(rows) < MAX_UPDATES and 0 not in mistakes[-1:]:
        learner.start_epoch()
        missed = np.flatnonzero(learner.visit(order))[: MAX_UPDATES - len(rows)]
        rows += missed.tolist()
        mistakes.append(len(missed))
    return np.array(rows, dtype=np.intp), mistakes


def _in_whole_numbers(values: np.ndarray) -> tuple[np.ndarray, float]:
    """Short decimals times a power of ten, and that power. Other values are left as they are."""
    for decimals in range(_MOST_DECIMALS + 1):
        scaled = values * 10.0**decimals
        if np.allclose(scaled, scaled.round(), rtol=1e-15, atol=0):
            return scaled.round(), 10.0**decimals
    return values, 1.0


def _count_errors(scores: np.ndarray, signs: np.ndarray, rule: Rule) -> int:
    return int(((scores >= 0) != (signs > 0) if rule.zero_is_positive else signs * scores <= 0).sum())


def _run(
    rows: np.ndarray, scores: np.ndarray, mistakes: list[int], errors: int, reason: str | None, **model: Any
) -> Run:
    outcome = "separated" if not errors else "cut" if len(rows) == MAX_UPDATES else "stopped"
    epochs = np.repeat(np.arange(1, len(mistakes) + 1), mistakes)
    return Run(rows, epochs, scores, mistakes, outcome, errors, reason, **model)
