"""What both perceptrons share: when a row is a mistake, the weights that mistakes add up to, and a learner at work."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

import numpy as np
from numba.extending import register_jitable

from kerceptron._core.labels import output_count
from kerceptron._runtime.saved import Array
from kerceptron.kernels._engine import Matrix


class Rule(NamedTuple):
    rate: float = 1.0
    margin: float = 0.0
    # The bias is a weight on this constant input: 1, or 0 for no intercept.
    bias_input: float = 1.0
    joint: bool = False
    # Some textbooks update only on a wrong prediction, and a score of 0 predicts +1.
    zero_is_positive: bool = False
    # On every row, the L2 penalty takes the share `l2` of each weight, and the L1 penalty the amount `l1`.
    l2: float = 0.0
    l1: float = 0.0


@register_jitable(inline="always")
def judge(scores: np.ndarray, right: int, rule: Rule, signs: np.ndarray, position: int) -> bool:
    """Return whether a row is a mistake, and set `signs[position]` to the y of each output to update."""
    if rule.joint:
        best_wrong = 1 if right == 0 else 0
        for output in range(len(scores)):
            if output != right and scores[output] > scores[best_wrong]:
                best_wrong = output
        if scores[right] - scores[best_wrong] > rule.margin:
            return False
        signs[position, right], signs[position, best_wrong] = 1, -1
        return True

    mistaken = False
    for output in range(len(scores)):
        y, z = 1 if output == right else -1, scores[output]
        if y * z <= rule.margin and not (rule.zero_is_positive and y > 0 and z == rule.margin):
            signs[position, output] = y
            mistaken = True
    return mistaken


def overflow_error() -> ValueError:
    return ValueError("The scores overflow float64. Scale the features, or lower eta0 or the weights.")


@dataclass
class Weights:
    """A perceptron's state: one row of `w` and one `b` for each output.

    The lags sum each update times the number of rows seen before it, which is the number of rows that it
    was missing from. That gives the average over all rows without touching the weights on every row.
    """

    w: Annotated[np.ndarray, Array("outputs", "columns")]
    b: Annotated[np.ndarray, Array("outputs")]
    w_lag: Annotated[np.ndarray, Array("outputs", "columns", finite=False)]
    b_lag: Annotated[np.ndarray, Array("outputs", finite=False)]
    rows_seen: int = 0

    @classmethod
    def zeros(cls, outputs: int, width: int) -> "Weights":
        return cls.settled(np.zeros((outputs, width)), np.zeros(outputs))

    @classmethod
    def settled(cls, w: np.ndarray, b: np.ndarray, rows_seen: int = 0) -> "Weights":
        """Return weights that are their own average."""
        return cls(w, b, np.zeros(w.shape), np.zeros(b.shape), rows_seen)

    def copy(self) -> "Weights":
        return Weights(self.w.copy(), self.b.copy(), self.w_lag.copy(), self.b_lag.copy(), self.rows_seen)

    def average(self) -> tuple[np.ndarray, np.ndarray]:
        rows = max(1, self.rows_seen)
        return self.w - self.w_lag / rows, self.b - self.b_lag / rows

    def regrouped(self, mixing: np.ndarray) -> "Weights":
        """Return the weights with outputs for new classes: see `output_mixing`."""
        return Weights(
            mixing @ self.w, mixing @ self.b, mixing @ self.w_lag, mixing @ self.b_lag, self.rows_seen
        )


def output_mixing(places: np.ndarray, classes: int) -> np.ndarray:
    """Return the matrix that turns old outputs into new ones, when a stream meets new classes.

    The old classes move to `places` among `classes`. Each new output is a signed copy of an old one, or zeros.
    """
    by_class = np.zeros((classes, output_count(len(places))))
    if len(places) > 2:
        by_class[places, np.arange(len(places))] = 1
    else:  # A shared score speaks against the first class, and for the second if there is one.
        by_class[places[0], 0] = -1
        by_class[places[1:], 0] = 1
    return by_class if classes > 2 else by_class[1:] - by_class[:1]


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
