"""The clock and the progress bar, as a running fit sees them."""

import time
from dataclasses import dataclass

from kerceptron._progress import Update
from kerceptron._threads import leave_if_abandoned


@dataclass(frozen=True)
class Monitor:
    """This fit's deadline, and its stretch of a progress bar that runs from 0 to 1."""

    deadline: float = float("inf")
    update: Update | None = None
    start: float = 0.0
    stop: float = 1.0

    def out_of_time(self) -> bool:
        leave_if_abandoned()
        return time.monotonic() >= self.deadline

    def report(self, done: float, note: str) -> None:
        if self.update:
            self.update(self.start + done * (self.stop - self.start), note)

    def share(self, position: int, count: int, at_once: int = 1) -> "Monitor":
        """For one of `count` fits that start in turn: an even share of the bar and of the time left."""
        now, width = time.monotonic(), (self.stop - self.start) / count
        deadline = now + (self.deadline - now) * min(1, at_once / (count - position))
        return Monitor(
            deadline, self.update, self.start + position * width, self.start + (position + 1) * width
        )
