"""Learning a lift: one descent for each fold, side by side, and their average."""

from dataclasses import dataclass, replace

import numpy as np

from kerceptron._core.folds import assign_folds
from kerceptron._learned.lift.curves import LEAST_NOISE
from kerceptron._learned.lift.descent import descend
from kerceptron._learned.lift.sample import Sample
from kerceptron._learned.lift.start import Start
from kerceptron._learned.model.lift import CurveLift
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.threads import for_each, free_threads

# Up to FEW_ROWS, every row is held out once. Beyond, as many folds as give about HELD_OUT_ROWS.
FOLDS, FEW_ROWS, SEVERAL_FOLDS_ROWS, HELD_OUT_ROWS = 4, 1500, 5000, 2500
# The curves are learned on at most so many rows, and about so many cells.
MOST_DESCENT_ROWS, MOST_DESCENT_CELLS = 30_000, 2_500_000
SHORT_DESCENT, STEPS_PER_ROOT_OF_ROWS = 60, 1.8
# With more features than this, a step is so costly that fewer are taken.
WIDE = 300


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


def held_out_folds(strata: np.ndarray, groups: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """Return a mask of rows for each fold that is held out. `strata` are the rows' classes, or zeros."""
    rows = len(groups)
    count = FOLDS if rows <= SEVERAL_FOLDS_ROWS else max(FOLDS + 1, rows // HELD_OUT_ROWS)
    folds = assign_folds(strata, groups, count, random)
    used = FOLDS if rows <= FEW_ROWS else 2 if rows <= SEVERAL_FOLDS_ROWS else 1
    return [folds == fold for fold in np.unique(folds)[:used]]


def descent_rows(features: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return the rows on which the curves are learned. They hold each feature's extremes, so the knots span it."""
    count = np.clip(MOST_DESCENT_CELLS // len(features), 2500, MOST_DESCENT_ROWS)
    return np.union1d(
        random.permutation(features.shape[1])[:count], [features.argmin(axis=1), features.argmax(axis=1)]
    )


def learn_lift(
    start: Start,
    features: np.ndarray,
    sample: Sample,
    folds: list[np.ndarray],
    random: np.random.Generator,
    monitor: Monitor,
) -> LiftFit:
    """Return the lifts learned without each fold, and their average. Hold BLAS to one thread around this call."""
    curves, positions = start.curves, start.positions(features)
    descents = max(2, len(folds))
    steps, generators = _steps(len(sample), curves.width), random.spawn(descents)
    vectors, taken = np.empty((descents, len(curves.priors))), np.empty(descents, int)

    def learn(turn: int) -> None:
        rows = ~folds[turn % len(folds)]
        own = monitor.share(turn, descents, free_threads())
        own = replace(own, update=None if turn else monitor.update, start=monitor.start, stop=monitor.stop)
        vectors[turn], taken[turn] = descend(
            curves, positions[rows], sample[rows], steps, generators[turn], own
        )

    def learned(vector: np.ndarray) -> Learned:
        return Learned(start.finished(vector), curves.noise(vector) + LEAST_NOISE)

    for_each(learn, range(descents))
    average = learned(vectors.mean(axis=0))
    by_fold = list(map(learned, vectors)) if len(folds) > 1 else [average]
    return LiftFit(average, by_fold, int(taken.sum()))


def _steps(rows: int, width: int) -> int:
    steps = SHORT_DESCENT if rows <= FEW_ROWS else STEPS_PER_ROOT_OF_ROWS * np.sqrt(rows)
    return int(max(SHORT_DESCENT / 2, steps * min(1, WIDE / width)))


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
