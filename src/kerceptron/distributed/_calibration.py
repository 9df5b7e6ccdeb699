"""Probabilities from held-out rows, of which only the scores leave the workers."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from kerceptron._estimators.batch import Batch
from kerceptron._estimators.calibration import typical_size
from kerceptron._estimators.held_out import ENOUGH_ROWS, FOLDS, HeldOut, folds_needed
from kerceptron._solvers.monitor import Monitor
from kerceptron.distributed._parts import Spread, class_counts


def _held(fold: int, folds: int, part: Batch) -> np.ndarray:
    """Every `folds`-th row of each class. A class's only row in a part is never held out."""
    order = np.argsort(part.labels, kind="stable")[fold::folds]
    return np.sort(order[class_counts(part)[part.labels[order]] > 1])


def _others(fold: int, folds: int, part: Batch) -> Batch:
    return part.take(np.delete(np.arange(len(part)), _held(fold, folds, part)))


def _score(fold: int, folds: int, part: Batch, model: Any) -> HeldOut:
    rows = _held(fold, folds, part)
    evidence = (
        model._in_chunks(part.X[rows], model._evidence) if len(rows) else np.empty((0, len(part.classes)))
    )
    return HeldOut.of(evidence, part, rows)


def fit_with_calibration(
    model: Any, spread: Spread, learn: Callable[[Any, Spread, Monitor], None], monitor: Monitor
) -> None:
    cluster, folds = spread.cluster, max(FOLDS, spread.rows // ENOUGH_ROWS)
    needed = folds_needed(spread.rows)

    def scored(model: Any, fold: int) -> tuple[np.ndarray, ...]:
        found = cluster.ask(
            cluster.job(_score, fold, folds), spread.parts, [cluster.share(model)] * len(spread.parts)
        )
        return tuple(
            np.concatenate([getattr(x, name) for x in found]) for name in ("evidence", "labels", "weights")
        )

    held = []
    for fold in range(needed):
        rival, rest = copy.copy(model), cluster.each(cluster.job(_others, fold, folds), spread.parts)
        learn(rival, Spread.of(cluster, rest), monitor.share(fold, needed + 1))
        held.append(scored(rival, fold))
    learn(model, spread, monitor.share(needed, needed + 1))
    for fold, (evidence, _, _) in enumerate(held):
        if len(evidence) and not model._scores_have_units:
            evidence *= (typical_size(scored(model, fold)[0]) or 1.0) / (typical_size(evidence) or 1.0)
    evidence, labels, weights = (np.concatenate(arrays) for arrays in zip(*held, strict=True))
    model._calibrate(HeldOut(evidence, labels, weights))
