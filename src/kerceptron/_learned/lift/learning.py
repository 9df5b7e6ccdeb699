"""Learning a lift: one descent for each fold, side by side, and their average."""

from dataclasses import dataclass, replace

import numpy as np

from kerceptron._core.folds import assign_folds
from kerceptron._learned.lift.curves import LEAST_NOISE
from kerceptron._learned.lift.descent import descend
from kerceptron._learned.lift.sample import Sample
from kerceptron._learned.lift.start import Start
from kerceptron._learned.model.lift import CurveLift
from kerceptron._learned.plan import Plan
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.threads import for_each, free_threads


@dataclass(frozen=True, eq=False)
class Learned:
    """A lift, with the ridge's penalty that was learned beside it."""

    lift: CurveLift
    noise: float


@dataclass(frozen=True, eq=False)
class LiftFit:
    """`folds` has, for each fold of held-out rows, a lift that never saw them."""

    average: Learned
    folds: list[Learned]
    steps: int


def held_out_folds(
    strata: np.ndarray, groups: np.ndarray, weights: np.ndarray, plan: Plan, random: np.random.Generator
) -> list[np.ndarray]:
    """Return a mask of rows for each fold that is held out. `strata` are the rows' classes, or zeros.

    The folds with far heavier rows come last. The fit needs such a row, and as evidence it would be bounded.
    """
    folds = assign_folds(strata, groups, plan.folds, random)
    masks = [folds == fold for fold in np.unique(folds)]
    masks.sort(key=lambda fold: np.rint(np.log(weights[fold].max() / weights.mean())))
    return masks[: plan.held_out_folds]


def descent_rows(features: np.ndarray, plan: Plan, random: np.random.Generator) -> np.ndarray:
    """Return the rows on which the curves are learned. They hold each feature's extremes, so the knots span it."""
    chosen = random.permutation(features.shape[1])[: plan.descent_rows(len(features))]
    return np.union1d(chosen, [features.argmin(axis=1), features.argmax(axis=1)])


def learn_lift(
    start: Start,
    features: np.ndarray,
    sample: Sample,
    folds: list[np.ndarray],
    plan: Plan,
    random: np.random.Generator,
    monitor: Monitor,
) -> LiftFit:
    """Return the lifts learned without each fold, and their average. Hold BLAS to one thread around this call."""
    positions = start.positions(features)
    starts = [start.without(fold, features, sample) for fold in folds]
    descents = max(2, len(folds))
    generators = random.spawn(descents)

    def learn(turn: int) -> tuple[np.ndarray, int]:
        rows, curves = ~folds[turn % len(folds)], starts[turn % len(folds)].curves
        share = monitor.share(turn, descents, free_threads())
        share = replace(
            share, update=None if turn else monitor.update, start=monitor.start, stop=monitor.stop
        )
        return descend(curves, positions[rows], sample[rows], plan, generators[turn], share)

    def learned(start: Start, vector: np.ndarray) -> Learned:
        return Learned(start.finished(vector), start.curves.noise(vector) + LEAST_NOISE)

    vectors, taken = zip(*for_each(learn, range(descents)), strict=True)
    average = learned(start if len(folds) > 1 else starts[0], np.mean(vectors, axis=0))
    by_fold = list(map(learned, starts, vectors)) if len(folds) > 1 else [average]
    return LiftFit(average, by_fold, sum(taken))


def lifted_rows(lift: CurveLift, features: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """Return the rows `[G | H]` for encoded features, without holding them all in float64."""
    rows: np.ndarray = np.empty((features.shape[1], 2 * lift.width), dtype)
    step = max(1024, 2**19 // lift.width)

    def fill(start: int) -> None:
        rows[start : start + step] = lift.lifted(features[:, start : start + step])

    for_each(fill, range(0, len(rows), step))
    return rows


def distance_shares(lift: CurveLift, features: np.ndarray) -> np.ndarray:
    """Return each column's share of the kernel's exponent between two random rows."""
    G, H = np.hsplit(lift.bend(features[:, :: 1 + features.shape[1] // 2000]), 2)
    distances = 2 * np.linspace(-1, 1, len(G)) @ np.sort(G, axis=0) / len(G)
    for j in np.flatnonzero(lift.is_category):
        values, counts = np.unique(G[:, j], return_counts=True)
        distances[j] = 2 * values @ (counts / len(G) * (1 - counts / len(G)))
    gains = ((np.eye(lift.width) + lift.mixing) ** 2).sum(axis=1) if lift.mixing.size else 1
    shares = np.bincount(lift.sources, np.maximum(0, distances) + 2 * H.var(axis=0) * gains, len(lift.kinds))
    return np.asarray(shares / (shares.sum() or 1))
