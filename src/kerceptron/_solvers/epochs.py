"""Passes over the rows, and when to stop making them."""

from dataclasses import dataclass

import numpy as np

from kerceptron._solvers.history import Pocket, Updates
from kerceptron._solvers.learner import Learner
from kerceptron._solvers.monitor import Monitor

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
    epochs: int
    mistakes: int
    stop_reason: str
    updates: Updates | None
    pocket: tuple[np.ndarray, np.ndarray] | None


def run_epochs(
    learner: Learner, max_epochs: int, shuffler: np.random.Generator | None, predictor: str, monitor: Monitor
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
                updates.append(Updates.of_visit(learner, rows, signs))
            tally.report(visited / count, mistakes, monitor)
        if pocket:
            pocket.review(Updates.joined(updates))
            updates.clear()
        reason = tally.end_epoch(mistakes, whole=visited == count, monitor=monitor)
    return Run(
        tally.epochs,
        tally.mistakes,
        reason,
        Updates.joined(updates) if updates else None,
        pocket.best if pocket else None,
    )
