"""Logits of rows that a model had not learned from, on which its probabilities are calibrated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.calibration import logit_scale
from kerceptron._runtime.saved import Array, Indices, Sizes, require, within

# A stream is calibrated on its latest rows.
WINDOW = 2000
_ALIGNMENT_ROWS = 1000


@dataclass(frozen=True, eq=False)
class HeldOut:
    """`logits` has shape (n_samples, n_classes). `fresh` counts the rows that no calibration has seen yet."""

    logits: Annotated[np.ndarray, Array("rows", "classes")]
    labels: Annotated[np.ndarray, Indices("rows")]
    weights: Annotated[np.ndarray, Array("rows")]
    fresh: int = 0

    @classmethod
    def of(cls, logits: np.ndarray, batch: Batch) -> "HeldOut":
        return cls(logits, batch.y, batch.sample_weights_or_ones, len(batch))

    @classmethod
    def joined(cls, parts: Sequence["HeldOut"]) -> "HeldOut":
        logits = np.concatenate([part.logits for part in parts])
        labels = np.concatenate([part.labels for part in parts])
        weights = np.concatenate([part.weights for part in parts])
        return cls(logits, labels, weights, sum(part.fresh for part in parts))

    def take(self, rows: np.ndarray, fresh: int = 0) -> "HeldOut":
        return HeldOut(self.logits[rows], self.labels[rows], self.weights[rows], fresh)

    def latest(self, fresh: int = 0) -> "HeldOut":
        return self.take(np.arange(len(self.labels))[-WINDOW:], fresh)

    def check_loaded(self, sizes: Sizes) -> None:
        require(within(self.labels, sizes["classes"]), "has a label that is no class")
        require((self.weights > 0).all(), "has a weight that is not positive")


def alignment_rows(count: int) -> np.ndarray:
    """Return the positions, among a fold's training rows, of those on which to compare it with the final model."""
    return np.random.default_rng(0).permutation(count)[:_ALIGNMENT_ROWS]


def aligned(held_out: np.ndarray, fold: np.ndarray, final: np.ndarray) -> np.ndarray:
    """Return a fold's `held_out` logits on the scale of the final model.

    `fold` and `final` are the two models' logits on the same rows, which both have learned from. A
    perceptron's scores grow as it learns, and those of a cautious SVM huddle around its own intercept.
    """
    scale = logit_scale(final) / logit_scale(fold) if logit_scale(final) and logit_scale(fold) else 1.0
    return np.asarray((held_out - fold.mean(axis=0)) * scale + final.mean(axis=0))
