"""What the epochs, the pocket and a replay need of a perceptron, with or without a kernel."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from kerceptron._perceptrons.mistakes import Rule, Weights
from kerceptron.kernels._engine import Matrix


@dataclass(eq=False)
class PerceptronLearner(ABC):
    """A perceptron at work on rows X, with labels from 0 up. It changes `weights` in place."""

    X: Matrix
    labels: np.ndarray
    rule: Rule
    weights: Weights
    row_weights: np.ndarray | None = None
    stride: int = field(init=False)  # How many rows to visit between looks at the clock.

    def __post_init__(self) -> None:
        if self.rule.joint and len(self.weights.b) == 1:
            self.rule = self.rule._replace(joint=False)

    def step_sizes(self, rows: np.ndarray) -> np.ndarray:
        """Return the learning rate times the weight of each of these rows."""
        if self.row_weights is None:
            return np.full(len(rows), float(self.rule.rate))
        return self.rule.rate * self.row_weights[rows]

    @abstractmethod
    def visit(self, order: np.ndarray) -> np.ndarray:
        """Learn from these rows in turn. Return shape (n_rows, n_outputs): y where an output was updated, else 0."""

    @abstractmethod
    def scores(self, w: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the scores of every row of X under the weights `w` and `b`, of shape (n_samples, n_outputs)."""

    @abstractmethod
    def add_steps(self, w: np.ndarray, rows: np.ndarray, steps: np.ndarray) -> None:
        """Repeat on `w` the updates that distinct `rows` made."""

    def start_epoch(self) -> None:  # noqa: B027
        """Prepare for a pass over all rows, if there is anything to prepare."""
