"""What the epochs, the pocket and a replay need of a perceptron, with or without a kernel."""

from abc import ABC, abstractmethod

import numpy as np

from kerceptron._engine import Matrix
from kerceptron._solvers.mistakes import Rule, Weights


class Learner(ABC):
    """A perceptron at work on rows X, with labels from 0 up. It changes `weights` in place."""

    # How many rows to visit between looks at the clock.
    stride: int

    def __init__(
        self,
        X: Matrix,
        labels: np.ndarray,
        rule: Rule,
        weights: Weights,
        row_weights: np.ndarray | None = None,
    ) -> None:
        self.X, self.labels, self.weights, self.row_weights = X, labels, weights, row_weights
        self.rule = rule._replace(joint=rule.joint and len(weights.b) > 1)

    def step_sizes(self, rows: np.ndarray) -> np.ndarray:
        if self.row_weights is None:
            return np.full(len(rows), float(self.rule.rate))
        return self.rule.rate * self.row_weights[rows]

    @abstractmethod
    def visit(self, order: np.ndarray) -> np.ndarray:
        """Learn from these rows in turn. Returns each row's y for each output that it updated, else 0."""

    @abstractmethod
    def scores(self, w: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Of every row, under other weights."""

    @abstractmethod
    def add_steps(self, w: np.ndarray, rows: np.ndarray, steps: np.ndarray) -> None:
        """Repeat on `w` the updates that distinct `rows` made."""

    def start_epoch(self) -> None:  # noqa: B027
        """A chance to prepare for a pass over all rows."""
