"""A random sample of a stream of rows, in their own order and in bounded memory."""

import numpy as np

MAX_POINTS = 2000


class Sample:
    """Each row draws a ticket and the lowest tickets stay. The first row of each class always stays."""

    def __init__(self) -> None:
        self.total = 0
        self.numbers = np.zeros(0, dtype=np.intp)
        """The place of each kept row among all rows, counted from 1."""
        self._tickets = np.zeros(0)
        self._random = np.random.default_rng(0)
        self._classes: set[str] = set()

    def admit(self, labels: np.ndarray) -> np.ndarray:
        """Offer more rows. Returns the positions to keep among the rows kept so far followed by these."""
        tickets = self._random.random(len(labels))
        for label, first in zip(*np.unique(labels, return_index=True), strict=True):
            if label not in self._classes and len(self._classes) < MAX_POINTS:
                self._classes.add(label)
                tickets[first] -= 1
        tickets = np.concatenate([self._tickets, tickets])
        numbers = np.concatenate([self.numbers, self.total + 1 + np.arange(len(labels))])
        kept = np.sort(np.argsort(tickets)[:MAX_POINTS])
        self._tickets, self.numbers, self.total = tickets[kept], numbers[kept], self.total + len(labels)
        return kept
