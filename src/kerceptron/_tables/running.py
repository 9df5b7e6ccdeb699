"""The running record of a stream, in which every row is scored before it is learned. Its size is bounded."""

from collections import Counter, deque

import numpy as np

from kerceptron._estimators.calibration import Calibration
from kerceptron._tables.decision import calibrate, widen_scores
from kerceptron._tables.metrics import Scores, area_under_roc

_RECENT_ROWS = 10_000


class RunningScores:
    """Classes are kept by name, because a late one changes the others' positions."""

    def __init__(self) -> None:
        self.rows = 0
        self._right = 0
        self._confusion: Counter[tuple[str, str]] = Counter()
        self._recent: deque[tuple[np.ndarray, np.ndarray, np.ndarray]] = deque()
        self._recent_rows = 0

    @property
    def accuracy(self) -> float | None:
        return self._right / self.rows if self.rows else None

    def add(self, labels: np.ndarray, predicted: np.ndarray, scores: np.ndarray, classes: np.ndarray) -> None:
        self.rows += len(labels)
        self._right += int((labels == predicted).sum())
        self._confusion.update(zip(labels.tolist(), predicted.tolist(), strict=True))
        self._recent.append((labels, scores, classes))
        self._recent_rows += len(labels)
        # The first scores come from a model that has seen little, and say little about the present one.
        while self._recent_rows - len(self._recent[0][0]) >= min(_RECENT_ROWS, self.rows / 2):
            self._recent_rows -= len(self._recent.popleft()[0])

    def _recent_scores(self, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        wide = [
            widen_scores(scores, np.searchsorted(classes, known), len(classes))
            for _, scores, known in self._recent
        ]
        labels = np.concatenate([labels for labels, _, _ in self._recent])
        return np.concatenate(wide), np.searchsorted(classes, labels)

    def calibration(self, classes: np.ndarray) -> Calibration:
        if not self._recent:
            return Calibration(1.0, np.zeros(len(classes)))
        return calibrate(*self._recent_scores(classes))

    def scores(self, classes: np.ndarray) -> Scores:
        """The confusion of all the scored rows, and the AUC of the recent ones."""
        position = {name: index for index, name in enumerate(classes.tolist())}
        confusion = np.zeros((len(classes), len(classes)), dtype=np.int64)
        for (label, predicted), rows in self._confusion.items():
            confusion[position[label], position[predicted]] = rows
        scores, truth = self._recent_scores(classes)
        return Scores(confusion, area_under_roc(truth, scores))


class LabelOrder:
    """Tells a stream that is sorted by label from one that is merely lopsided or drifting."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._changes = 0
        self._last = np.array([], dtype=str)

    def add(self, labels: np.ndarray) -> None:
        self.counts.update(labels.tolist())
        joined = np.concatenate([self._last, labels])
        self._changes += int((joined[1:] != joined[:-1]).sum())
        self._last = joined[-1:]

    @property
    def is_sorted(self) -> bool:
        """Whether the label changes under a tenth as often as it would in a random order."""
        rows = max(1, self.counts.total())
        expected = rows - sum(count**2 for count in self.counts.values()) / rows
        return 0 < self._changes < expected / 10
