"""Running the library's learners in row order, and writing down each update for the plots."""

from dataclasses import dataclass, field

import numpy as np

from kerceptron._perceptrons.kernel_rule import DualLearner
from kerceptron._perceptrons.learner import PerceptronLearner, Rule, Weights
from kerceptron._perceptrons.rule import LinearLearner
from kerceptron.plots._lessons.exercise import DEFAULT_EPOCHS, Exercise
from kerceptron.plots._lessons.kernel_choices import KernelChoice

MAX_UPDATES = 2000
_MOST_DECIMALS = 8


@dataclass(frozen=True, eq=False)
class Run:
    """Update i missed `rows[i]` in `epochs[i]`, and the final model misses `errors` rows.

    Without a kernel, `weights` holds (w..., b) at the start and after each update.
    """

    rows: np.ndarray
    epochs: np.ndarray
    errors: int
    weights: np.ndarray = field(default_factory=lambda: np.empty(0))


def record_flat(X: np.ndarray, signs: np.ndarray, start: np.ndarray, exercise: Exercise) -> Run:
    """Return the run of the plain perceptron, on points or on their lift.

    By hand 0.1 + 0.2 - 0.3 is a tie, and in binary it is not. So the learner is given the same exercise
    scaled to whole numbers, where its sums are exact, and the record is scaled back.
    """
    inputs, x_scale = _in_whole_numbers(np.column_stack([X, np.ones(len(X))]))
    given, w_scale = _in_whole_numbers(np.append(start, exercise.rate))
    rule = Rule(rate=float(given[-1]), bias_input=0.0, zero_is_positive=exercise.tie == "positive")

    first = Weights.zeros(1, inputs.shape[1])
    first.w[0] = scaled_start = given[:-1] * x_scale
    learner = LinearLearner(inputs, (signs > 0).astype(np.intp), rule, first)
    rows, epochs = _find_mistakes(learner, exercise.epochs)
    weights = np.vstack([scaled_start, rule.rate * signs[rows, None] * inputs[rows]]).cumsum(axis=0)
    errors = _count_errors(inputs @ weights[-1], signs, rule)
    return Run(rows, epochs, errors, weights / (w_scale * x_scale))


def record_kernel(points: np.ndarray, signs: np.ndarray, choice: KernelChoice, exercise: Exercise) -> Run:
    """Return the run of the kernel perceptron, from zero and at rate 1, so that α counts mistakes."""
    # In whole numbers the linear kernel breaks ties as `record_flat` does, and so makes the same mistakes.
    X, scale = _in_whole_numbers(points) if choice.name == "linear" else (points + choice.shift, 1.0)
    kernel, rule = choice.kernel, Rule(bias_input=scale**2, zero_is_positive=exercise.tie == "positive")
    learner = DualLearner(X, (signs > 0).astype(np.intp), rule, Weights.zeros(1, len(X)), kernel=kernel)
    rows, epochs = _find_mistakes(learner, exercise.epochs)
    sums = kernel.apply(X, X[rows], signs[rows].astype(float))
    return Run(rows, epochs, _count_errors(sums / scale**2 + signs[rows].sum(), signs, rule))


def _find_mistakes(learner: PerceptronLearner, most_epochs: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and the epoch of each update."""
    order = np.arange(len(learner.labels))
    rows: list[int] = []
    epochs: list[int] = []
    for epoch in range(1, (most_epochs or DEFAULT_EPOCHS) + 1):
        learner.start_epoch()
        missed = np.flatnonzero(learner.visit(order))[: MAX_UPDATES - len(rows)]
        if not len(missed):
            break
        rows += missed.tolist()
        epochs += [epoch] * len(missed)
    return np.array(rows, dtype=np.intp), np.array(epochs, dtype=np.intp)


def _in_whole_numbers(values: np.ndarray) -> tuple[np.ndarray, float]:
    """Return short decimals scaled to whole numbers, and the scale. For other values the scale is 1."""
    for decimals in range(_MOST_DECIMALS + 1):
        scaled = values * 10.0**decimals
        if np.allclose(scaled, scaled.round(), rtol=1e-15, atol=0):
            return scaled.round(), 10.0**decimals
    return values, 1.0


def _count_errors(scores: np.ndarray, signs: np.ndarray, rule: Rule) -> int:
    if rule.zero_is_positive:
        return int(np.sum((scores >= 0) != (signs > 0)))
    return int(np.sum(signs * scores <= 0))
