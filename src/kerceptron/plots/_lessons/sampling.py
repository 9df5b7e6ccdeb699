"""A random sample of a stream of rows, in their own order and in bounded memory."""

import numpy as np

MAX_POINTS = 2000


class Reservoir:
    """Reservoir sampling: keeps the rows with the lowest random keys, and the first row of each class."""

    def __init__(self) -> None:
        self.total = 0
        self.numbers = np.zeros(0, dtype=np.intp)
        """The place of each kept row among all rows, counted from 1."""
        self._keys = np.zeros(0)
        self._random = np.random.default_rng(0)
        self._classes: set[str] = set()

    def admit(self, labels: np.ndarray) -> np.ndarray:
        """Offer more rows. Return the positions to keep, among the rows kept so far followed by these."""
        keys = self._random.random(len(labels))
        for label, first in zip(*np.unique(labels, return_index=True), strict=True):
            if label not in self._classes and len(self._classes) < MAX_POINTS:
                self._classes.add(label)
                keys[first] -= 1
        keys = np.concatenate([self._keys, keys])
        numbers = np.concatenate([self.numbers, self.total + 1 + np.arange(len(labels))])
        kept = np.sort(np.argsort(keys)[:MAX_POINTS])
        self._keys, self.numbers, self.total = keys[kept], numbers[kept], self.total + len(labels)
        return kept
