"""The running record of a stream, in which every row is scored before it is learned. Its size is bounded."""

from collections import Counter, deque

import numpy as np

from kerceptron._core.held_out import HeldOut
from kerceptron.tables._evaluation.metrics import ClassScores, Outcomes, widen_scores

_RECENT_ROWS = 10_000
_PERIODS = 10
_MARK_SPACING = 0.002


class RunningScores:
    """Classes are kept by name, because a late one changes the others' positions."""

    def __init__(self) -> None:
        self.rows = 0
        self._right = 0
        self._confusion: Counter[tuple[str, str]] = Counter()
        self._recent: deque[tuple[np.ndarray, np.ndarray, np.ndarray]] = deque()
        self._recent_rows = 0
        # The rows so far and how many were right, at growing intervals, so that the list stays short.
        self._marks = [(0, 0)]

    @property
    def accuracy(self) -> float | None:
        return self._right / self.rows if self.rows else None

    def add(self, labels: np.ndarray, predicted: np.ndarray, logits: np.ndarray, classes: np.ndarray) -> None:
        self.rows += len(labels)
        self._right += int((labels == predicted).sum())
        self._confusion.update(zip(labels.tolist(), predicted.tolist(), strict=True))
        self._recent.append((labels, logits, classes))
        self._recent_rows += len(labels)
        # The first scores come from a model that has seen little, and say little about the present one.
        while self._recent_rows - len(self._recent[0][0]) >= min(_RECENT_ROWS, self.rows / 2):
            self._recent_rows -= len(self._recent.popleft()[0])
        if self.rows - self._marks[-1][0] > _MARK_SPACING * self.rows:
            self._marks.append((self.rows, self._right))

    def recent(self, classes: np.ndarray) -> HeldOut:
        """Return the latest rows' logits, with a column for each of `classes`."""
        parts = [HeldOut(np.empty((0, len(classes))), np.empty(0, np.intp), np.empty(0))]
        for labels, logits, known in self._recent:
            wide = widen_scores(logits, np.searchsorted(classes, known), len(classes))
            parts.append(HeldOut(wide, np.searchsorted(classes, labels), np.ones(len(labels))))
        return HeldOut.joined(parts)

    def scores(self, classes: np.ndarray, positive: int) -> ClassScores:
        """Return the confusion of all the scored rows, and the AUC of the recent ones."""
        position = {name: index for index, name in enumerate(classes.tolist())}
        confusion = np.zeros((len(classes), len(classes)), dtype=np.int64)
        for (label, predicted), rows in self._confusion.items():
            confusion[position[label], position[predicted]] = rows
        recent = self.recent(classes)
        latest = Outcomes(recent.labels, recent.logits.argmax(axis=1), recent.logits)
        return ClassScores(confusion, positive, ClassScores.measure(latest, len(classes), positive).auc)

    def over_time(self) -> list[float]:
        """Return the accuracy in each tenth of the rows. A batch that two of them share counts evenly."""
        rows, right = zip(*self._marks, (self.rows, self._right), strict=True)
        edges = np.linspace(0, self.rows, _PERIODS + 1)
        return (np.diff(np.interp(edges, rows, right)) / np.diff(edges)).clip(0, 1).tolist()

    def largest_fall(self) -> tuple[float, float] | None:
        """Return the accuracy before and after its largest fall, unless that is slight or could be chance."""
        periods = np.array(self.over_time())
        best = np.maximum.accumulate(periods)
        worst = int((best - periods).argmax())
        is_real = best[worst] - periods[worst] > 0.05 + 2 / np.sqrt(self.rows / _PERIODS)
        return (float(best[worst]), float(periods[worst])) if is_real else None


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
