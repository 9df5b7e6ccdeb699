"""The clock and the progress bar, as a running fit sees them."""

import time
from dataclasses import dataclass, field, replace

from kerceptron._runtime.progress import Update
from kerceptron._runtime.threads import leave_if_abandoned


class OutOfTimeError(Exception):
    """Unwinds a piece of work that is of no use unfinished."""


@dataclass
class Monitor:
    """This fit's deadline, and its stretch of a progress bar that runs from 0 to 1."""

    deadline: float = float("inf")
    update: Update | None = None
    start: float = 0.0
    stop: float = 1.0
    # Shared with every monitor that is made from this one.
    _ran_out: set[bool] = field(default_factory=set)

    def out_of_time(self) -> bool:
        leave_if_abandoned()
        if is_late := time.monotonic() >= self.deadline:
            self._ran_out.add(True)
        return is_late

    def check_time(self) -> None:
        if self.out_of_time():
            raise OutOfTimeError

    def was_out_of_time(self) -> bool:
        """Return whether any stretch of the fit was cut short."""
        return bool(self._ran_out)

    def report(self, done: float, note: str) -> None:
        if self.update:
            self.update(self.start + done * (self.stop - self.start), note)

    def within(self, position: int, count: int) -> "Monitor":
        """Return the monitor for one of `count` equal stretches of the bar, with the same deadline."""
        width = (self.stop - self.start) / count
        return replace(self, start=self.start + position * width, stop=self.start + (position + 1) * width)

    def share(self, position: int, count: int, at_once: int = 1) -> "Monitor":
        """Return the monitor for one of `count` fits in turn, with an even share of the bar and of the time left."""
        now = time.monotonic()
        deadline = now + (self.deadline - now) * min(1, at_once / (count - position))
        return replace(self.within(position, count), deadline=deadline)
