"""Passes over the rows: when to stop making them, and which of their weights to pocket."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kerceptron._core.functions.vote import Updates
from kerceptron._core.labels import predicted_labels
from kerceptron._perceptrons.learner import PerceptronLearner, Weights
from kerceptron._runtime.monitor import Monitor


class Patience(NamedTuple):
    """A fit gives up once its `figure` has not fallen by more than `tol` for so many `epochs` and `rows`.

    By default the figure is the count of mistakes. Rows count too, as a tiny separable set can need hundreds of epochs.
    """

    epochs: float = 5
    rows: int = 20_000
    tol: float = 0.0
    figure: Callable[[], float] | None = None
    # A penalty goes on changing the weights after an epoch without mistakes.
    ends_when_clean: bool = True


ENDLESS_PATIENCE = Patience(epochs=np.inf)


class EpochCounter:
    """Counts epochs and their mistakes, and says when there have been enough."""

    def __init__(self, rows: int, max_epochs: int, patience: Patience | None = None) -> None:
        self.epochs = self.mistakes = 0
        self._max_epochs, self._patience = max_epochs, patience or Patience()
        self._idle_epochs = max(self._patience.epochs, self._patience.rows / rows)
        self._least, self._fell_at = np.inf, 0

    def end_epoch(self, mistakes: int, *, whole: bool, monitor: Monitor) -> str:
        """Count an epoch, `whole` or cut short. Return the reason to stop, or "" to go on."""
        self.epochs, self.mistakes = self.epochs + 1, self.mistakes + mistakes
        figure = self._patience.figure() if self._patience.figure else mistakes
        if figure < self._least - self._patience.tol:
            self._fell_at = self.epochs
        self._least = min(self._least, figure)
        if not whole:
            return "max_time"
        if mistakes == 0 and self._patience.ends_when_clean:
            return "converged"
        if self.epochs == self._max_epochs:
            return "max_iter"
        if self.epochs - self._fell_at >= self._idle_epochs:
            return "no_improvement"
        return "max_time" if monitor.out_of_time() else ""

    def report(self, share: float, mistakes: int, monitor: Monitor) -> None:
        """Show the progress, with this `share` of the current epoch done."""
        if monitor.update:  # Spares a stream of single rows the text.
            note = f"epoch {self.epochs + 1}, {mistakes:,} mistakes"
            monitor.report((self.epochs + share) / self._max_epochs, note)


class Pocket:
    """Keeps the weights with the fewest training errors so far, in `best`.

    Counting errors is a pass over all rows. So of each epoch's models, only the last and those that survived
    longest are counted (Gallant's ratchet). On a small table that is nearly all of them.
    """

    def __init__(self, learner: PerceptronLearner) -> None:
        self._learner = learner
        self._w, self._b = learner.weights.w.copy(), learner.weights.b.copy()
        self._least_error = np.inf
        self.best = self._w.copy(), self._b.copy()

    def review(self, epoch: Updates) -> None:
        """Replay an epoch's updates, and count the errors of its longest-lived models."""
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


@dataclass(frozen=True)
class Training:
    """The result of some epochs. `weights` are the last ones, or the pocket's. Only the vote keeps `updates`."""

    weights: Weights
    epochs: int
    mistakes: int
    stop_reason: str
    updates: Updates | None = None


def run_epochs(
    learner: PerceptronLearner,
    max_epochs: int,
    shuffler: np.random.Generator | None,
    predictor: str,
    monitor: Monitor,
    mistakes_before: int = 0,
    patience: Patience | None = None,
) -> Training:
    """Run the learner until `EpochCounter` gives a reason to stop, and return the result."""
    count = len(learner.labels)
    order, counter, reason = np.arange(count), EpochCounter(count, max_epochs, patience), ""
    pocket = Pocket(learner) if predictor == "pocket" else None
    updates: list[Updates] = []
    while not reason:
        if shuffler:
            shuffler.shuffle(order)
        learner.start_epoch()
        mistakes = visited = 0
        while visited < count and not (visited and monitor.out_of_time()):
            rows = order[visited : visited + learner.stride]
            signs = learner.visit(rows)
            mistakes += int(np.count_nonzero(signs)) // (2 if learner.rule.joint else 1)
            visited += len(rows)
            if predictor in ("vote", "pocket"):
                missed = np.flatnonzero(signs.any(axis=1))
                steps = signs[missed] * learner.step_sizes(rows[missed])[:, None]
                updates.append(Updates(learner.weights.rows_seen - len(rows) + missed, rows[missed], steps))
            counter.report(visited / count, mistakes, monitor)
        if pocket:
            pocket.review(Updates.joined(updates))
            updates.clear()
        reason = counter.end_epoch(mistakes, whole=visited == count, monitor=monitor)
    weights = Weights.settled(*pocket.best, learner.weights.rows_seen) if pocket else learner.weights
    history = Updates.joined(updates) if updates else None
    return Training(weights, counter.epochs, mistakes_before + counter.mistakes, reason, history)
