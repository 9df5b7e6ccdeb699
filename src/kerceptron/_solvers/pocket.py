"""The pocket: the weights with the fewest training errors so far."""

import numpy as np

from kerceptron._functions.vote import Updates
from kerceptron._solvers.learner import Learner
from kerceptron._solvers.mistakes import predicted_labels


class Pocket:
    """Counting errors is a pass over all rows. So of each epoch's models, only the last and the ones that
    survived longest are counted (Gallant's ratchet); on a small table that is nearly all of them."""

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
