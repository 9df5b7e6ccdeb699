"""Scores of rows that the model had not learned from, on which probabilities are calibrated."""

from dataclasses import dataclass

import numpy as np

from kerceptron._estimators.batch import Batch

FOLDS = 5
# A slope and a few offsets need no more, so a large table is spared most of its folds.
ENOUGH_ROWS = 8000
# A stream is calibrated on its latest rows.
WINDOW = 2000


def folds_needed(rows: int) -> int:
    return min(FOLDS, -(-ENOUGH_ROWS * FOLDS // rows))


def calibration_folds(labels: np.ndarray, generator: np.random.Generator) -> list[np.ndarray]:
    """Rows to hold out in turn, with the classes spread evenly. A class's only row is never held out."""
    shuffled = generator.permutation(np.flatnonzero(np.bincount(labels)[labels] > 1))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    needed = min(len(by_class), folds_needed(len(labels)))
    return [generator.permutation(by_class[fold::FOLDS]) for fold in range(needed)]


@dataclass(frozen=True)
class HeldOut:
    evidence: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    # How many of these rows the current calibration has not seen.
    fresh: int = 0

    @classmethod
    def of(cls, evidence: np.ndarray, batch: Batch, rows: np.ndarray | slice = slice(None)) -> "HeldOut":
        labels = batch.labels[rows]
        weights = np.ones(len(labels)) if batch.sample_weights is None else batch.sample_weights[rows]
        return cls(evidence, labels, weights, len(labels))

    def followed_by(self, later: "HeldOut") -> "HeldOut":
        evidence, labels, weights = (
            np.concatenate([getattr(self, name), getattr(later, name)])[-WINDOW:]
            for name in ("evidence", "labels", "weights")
        )
        return HeldOut(evidence, labels, weights, self.fresh + later.fresh)

    def settled(self) -> "HeldOut":
        return HeldOut(
            self.evidence[-WINDOW:].copy(), self.labels[-WINDOW:].copy(), self.weights[-WINDOW:].copy()
        )
