"""The training rows that the model's own kernel finds most like a row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kerceptron._explain.cells import Cell
from kerceptron._explain.subject import Subject
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._engine import Matrix

_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class SimilarRow:
    """One of the training rows that a model holds.

    Attributes
    ----------
    index : its position, from 0, among the rows that the model learned from.
    similarity : `k(x, z) / √(k(x, x) k(z, z))`, which is 1 for a row that the kernel cannot tell apart.
    target : its label or number, or None if the model does not keep that.
    inputs : from each column's name to its value, as far as the model keeps them.
    """

    index: int
    similarity: float
    target: Any
    inputs: dict[str, Cell]


def similar_rows(subject: Subject, matrix: Matrix, count: int) -> list[list[SimilarRow]]:
    """Return up to `count` for each row, the most similar first. A linear function holds none."""
    if (expansion := subject.expansion) is None or not (count := min(count, len(expansion.support))):
        return [[] for _ in range(matrix.shape[0])]
    kernel = expansion.kernel

    def cosines(rows: Matrix, vectors: Matrix) -> np.ndarray:
        values = validated.prepare(kernel, rows).matrix(vectors).T
        left, right = (np.sqrt(np.abs(validated.diagonal(kernel, side))) for side in (rows, vectors))
        return np.asarray(values / np.outer(left, right).clip(min=np.finfo(values.dtype).tiny))

    found: list[list[SimilarRow]] = []
    for start in range(0, matrix.shape[0], _ROWS_AT_ONCE):
        values = expansion.against_vectors(subject.features(matrix[start : start + _ROWS_AT_ONCE]), cosines)
        nearest = np.argsort(-values, axis=1, kind="stable")[:, :count]
        places, similarities = nearest.ravel(), np.take_along_axis(values, nearest, axis=1).ravel()
        parts = expansion.support[places].tolist(), similarities.tolist(), subject.stored_targets(places)
        rows = list(map(SimilarRow, *parts, subject.named(subject.stored_records(places))))
        found += [rows[first : first + count] for first in range(0, len(rows), count)]
    return found
