"""Passes over the rows, and when to stop making them."""

from dataclasses import dataclass

import numpy as np

from kerceptron._functions.vote import Updates
from kerceptron._solvers.learner import Learner
from kerceptron._solvers.mistakes import Weights
from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.pocket import Pocket

# Stop once mistakes have not fallen for this long. It counts rows too: a tiny separable set can need
# hundreds of epochs.
_PATIENCE_EPOCHS = 5
_PATIENCE_ROWS = 20_000


class Tally:
    """Counts epochs and their mistakes, and says when there have been enough."""

    def __init__(self, rows: int, max_epochs: int) -> None:
        self.epochs = self.mistakes = 0
        self._max_epochs, self._patience = max_epochs, max(_PATIENCE_EPOCHS, _PATIENCE_ROWS / rows)
        self._fewest, self._fewest_at = np.inf, 0

    def end_epoch(self, mistakes: int, *, whole: bool, monitor: Monitor) -> str:
        """Returns the reason to stop, if there is one."""
        self.epochs, self.mistakes = self.epochs + 1, self.mistakes + mistakes
        if mistakes < self._fewest:
            self._fewest, self._fewest_at = mistakes, self.epochs
        if not whole:
            return "max_time"
        if mistakes == 0:
            return "converged"
        if self.epochs == self._max_epochs:
            return "max_iter"
        if self.epochs - self._fewest_at >= self._patience:
            return "no_improvement"
        return "max_time" if monitor.out_of_time() else ""

    def report(self, share: float, mistakes: int, monitor: Monitor) -> None:
        """`share` of the epoch at hand is done."""
        monitor.report(
            (self.epochs + share) / self._max_epochs, f"epoch {self.epochs + 1}, {mistakes:,} mistakes"
        )


@dataclass(frozen=True)
class Run:
    """`weights` are the last ones, or the pocket's. Only the vote keeps its `updates`."""

    weights: Weights
    epochs: int
    mistakes: int
    stop_reason: str
    updates: Updates | None = None


def run_epochs(
    learner: Learner,
    max_epochs: int,
    shuffler: np.random.Generator | None,
    predictor: str,
    monitor: Monitor,
    mistakes_before: int = 0,
) -> Run:
    count = len(learner.labels)
    order, tally, reason = np.arange(count), Tally(count, max_epochs), ""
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
            tally.report(visited / count, mistakes, monitor)
        if pocket:
            pocket.review(Updates.joined(updates))
            updates.clear()
        reason = tally.end_epoch(mistakes, whole=visited == count, monitor=monitor)
    weights = Weights.settled(*pocket.best, learner.weights.rows_seen) if pocket else learner.weights
    return Run(
        weights,
        tally.epochs,
        mistakes_before + tally.mistakes,
        reason,
        Updates.joined(updates) if updates else None,
    )
