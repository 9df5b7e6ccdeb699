"""Passes over the rows, and when to stop making them."""

from dataclasses import dataclass

import numpy as np

from kerceptron._rules.history import Pocket, Updates
from kerceptron._rules.learner import Learner
from kerceptron._rules.monitor import Monitor

# Stop once mistakes have not fallen for this long. It counts rows too: a tiny separable set can need
# hundreds of epochs.
_PATIENCE_EPOCHS = 5
_PATIENCE_ROWS = 20_000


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
    order, patience = np.arange(count), max(_PATIENCE_EPOCHS, _PATIENCE_ROWS / count)
    pocket = Pocket(learner) if predictor == "pocket" else None
    updates: list[Updates] = []
    total, fewest, fewest_at, epoch, reason = 0, np.inf, 0, 0, ""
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
            monitor.report(
                (epoch + visited / count) / max_epochs, f"epoch {epoch + 1}, {mistakes:,} mistakes"
            )
        if pocket:
            pocket.review(Updates.joined(updates))
            updates.clear()
        epoch, total = epoch + 1, total + mistakes
        if mistakes < fewest:
            fewest, fewest_at = mistakes, epoch

        if visited < count:
            reason = "max_time"
        elif mistakes == 0:
            reason = "converged"
        elif epoch == max_epochs:
            reason = "max_iter"
        elif epoch - fewest_at >= patience:
            reason = "no_improvement"
        elif monitor.out_of_time():
            reason = "max_time"
    return Run(
        epoch,
        total,
        reason,
        Updates.joined(updates) if updates else None,
        pocket.best if pocket else None,
    )
