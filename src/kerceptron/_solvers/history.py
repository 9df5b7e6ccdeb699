"""The record of a perceptron's updates, and the two predictors that need it: the vote and the pocket."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kerceptron._compile import compiled
from kerceptron._solvers.learner import Learner
from kerceptron._solvers.mistakes import predicted_labels


@dataclass(frozen=True)
class Updates:
    """For each mistake in turn: how many rows came before it, its row, and its step for each output."""

    times: np.ndarray
    rows: np.ndarray
    steps: np.ndarray

    @classmethod
    def of_visit(cls, learner: Learner, order: np.ndarray, signs: np.ndarray) -> "Updates":
        missed = np.flatnonzero(signs.any(axis=1))
        times, rows = learner.weights.rows_seen - len(order) + missed, order[missed]
        return cls(times, rows, signs[missed] * learner.step_sizes(rows)[:, None])

    @classmethod
    def joined(cls, parts: Sequence["Updates"]) -> "Updates":
        return cls(
            *(np.concatenate([getattr(part, name) for part in parts]) for name in ("times", "rows", "steps"))
        )


@compiled()
def _tally(
    K: np.ndarray,
    sums: np.ndarray,
    times: np.ndarray,
    rows: np.ndarray,
    steps: np.ndarray,
    end: int,
    bias_input: float,
    joint: bool,
) -> np.ndarray:
    outputs, count = sums.shape
    votes, b, since = np.zeros((outputs, count)), np.zeros(outputs), np.zeros(outputs, np.int64)
    for update in range(len(times) + 1):
        over = update == len(times)
        now = end if over else times[update]
        if joint:
            for column in range(count):
                best = 0
                for output in range(1, outputs):
                    if sums[output, column] + b[output] > sums[best, column] + b[best]:
                        best = output
                votes[best, column] += now - since[0]
            since[0] = now
        for output in range(outputs):
            step = 0.0 if over else steps[update, output]
            if not joint and (over or step != 0):
                survived, bias = float(now - since[output]), b[output]
                for column in range(count):
                    votes[output, column] += survived if sums[output, column] + bias >= 0 else -survived
                since[output] = now
            if step != 0:
                row = rows[update]
                b[output] += step * bias_input
                for column in range(count):
                    sums[output, column] += step * K[row, column]
    return votes


def vote(
    K: np.ndarray, start: np.ndarray, updates: Updates, rows_seen: int, bias_input: float, joint: bool
) -> np.ndarray:
    """Each past model's answer, weighted by the share of all rows that it survived.

    `K[i, j]` compares missed row i with row j to be scored, and `start[j]` is its score before any update.
    """
    sums = np.array(start.T, order="C")
    joint = joint and len(sums) > 1
    return _tally(K, sums, updates.times, updates.rows, updates.steps, rows_seen, bias_input, joint).T / max(
        1, rows_seen
    )


class Pocket:
    """The weights with the least training error so far.

    Counting errors is a pass over all rows. So of each epoch's models, only the last and the ones that
    survived longest are counted (Gallant's ratchet); on a small table that is nearly all of them.
    """

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        self._w, self._b = learner.weights.w.copy(), learner.weights.b.copy()
        self._least_error = np.inf
        self.best = self._w.copy(), self._b.copy()

    def review(self, epoch: Updates) -> None:
        learner = self._learner
        survived = np.diff(epoch.times, append=np.iinfo(np.int64).max)
        candidates = int(np.clip(20_000 // len(learner.labels), 4, 32))
        done = 0
        for update in np.sort(np.argsort(survived, kind="stable")[-candidates:]):
            steps = epoch.steps[done : update + 1]
            learner.add_steps(self._w, epoch.rows[done : update + 1], steps)
            self._b += steps.sum(axis=0) * learner.rule.bias_input
            done = update + 1
            self._consider()
        if done == 0:
            self._consider()

    def _consider(self) -> None:
        learner = self._learner
        wrong = predicted_labels(learner.scores(self._w, self._b)) != learner.labels
        error = wrong.sum() if learner.row_weights is None else learner.row_weights[wrong].sum()
        if error <= self._least_error:
            self._least_error, self.best = error, (self._w.copy(), self._b.copy())
