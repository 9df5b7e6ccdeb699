"""Learning a lift: one descent for each fold, side by side, and their average."""

from dataclasses import dataclass, replace

import numpy as np

from kerceptron._columns import Columns
from kerceptron._functions.lift import CurveLift
from kerceptron._solvers.folds import assign_folds
from kerceptron._solvers.lift.curves import LEAST_NOISE, Curves
from kerceptron._solvers.lift.descent import descend
from kerceptron._solvers.lift.encoding import fit_encoder
from kerceptron._solvers.lift.knots import starting_curve, thresholds
from kerceptron._solvers.lift.sample import Sample
from kerceptron._solvers.monitor import Monitor
from kerceptron._threads import for_each, free_threads

FOLDS = 4
# Up to here, every fold has a descent. Beyond, two longer ones do more for the time.
FEW_ROWS = 2500
# Up to here, ridge's exact leave-one-out predictions are affordable. Beyond, a single fold is held out.
EXACT_ROWS = 5000
HELD_OUT_ROWS = 2500
# The curves are learned on a sample of at most so many rows, and about so many cells.
MOST_DESCENT_ROWS, MOST_DESCENT_CELLS = 30_000, 2_500_000
# A class with fewer rows than this needs all of them for its calibration.
RARE_CLASS = 250
SHORT_DESCENT, STEPS_PER_ROOT_OF_ROWS = 60, 2.5
# With more features than this, a step is so costly that fewer are taken.
WIDE = 300


@dataclass(frozen=True, eq=False)
class Learned:
    """A lift, with the ridge's penalty that was learned beside it."""

    lift: CurveLift
    noise: float

    def lifted(self, features: np.ndarray) -> np.ndarray:
        """Return float32 rows `[G | H]` for features of shape (width, n_samples)."""
        rows = np.empty((features.shape[1], 2 * self.lift.width), np.float32)
        step = max(1024, 2**19 // self.lift.width)

        def fill(start: int) -> None:
            rows[start : start + step] = self.lift.mix(self.lift.bend(features[:, start : start + step]))

        for_each(fill, range(0, len(rows), step))
        return rows


@dataclass(frozen=True, eq=False)
class LiftFit:
    """`features` are the training rows'. Each of `folds` has held-out rows, and a lift that never saw them."""

    average: Learned
    folds: list[tuple[np.ndarray, Learned]]
    features: np.ndarray
    steps: int
    finished: bool

    def relevance(self) -> np.ndarray:
        """Return each column's share of the kernel's exponent between two random rows."""
        lift = self.average.lift
        G, H = np.hsplit(lift.bend(self.features[:, :: 1 + self.features.shape[1] // 2000]), 2)
        mean_distances = 2 * np.linspace(-1, 1, len(G)) @ np.sort(G, axis=0) / len(G)
        gains = ((np.eye(lift.width) + lift.mixing) ** 2).sum(axis=1) if lift.mixing.size else 1
        shares = np.bincount(
            lift.sources, np.maximum(0, mean_distances) + 2 * H.var(axis=0) * gains, len(lift.kinds)
        )
        return np.asarray(shares / (shares.sum() or 1))


def learn_lift(
    X: Columns, sample: Sample, strata: np.ndarray, random: np.random.Generator, monitor: Monitor
) -> LiftFit:
    """`strata` are the rows' classes, or zeros. Hold BLAS to one thread around this call."""
    used = np.sort(
        random.permutation(len(X))[
            : np.clip(MOST_DESCENT_CELLS // X.shape[1], FEW_ROWS + 1, MOST_DESCENT_ROWS)
        ]
    )
    start, curves, features = _starting_lift(X, sample, used)
    positions = np.empty((len(used), start.width), np.float32)
    for j, (knots, _) in enumerate(start.curves()):
        positions[:, j] = np.interp(features[j, used], knots, np.arange(len(knots)))

    count = FOLDS if len(X) <= EXACT_ROWS else max(FOLDS + 1, len(X) // HELD_OUT_ROWS)
    # Among hundreds of folds, the groups' own random order is as even, and far quicker.
    folds = assign_folds(strata, sample.groups, count, random) if count < 50 else sample.groups % count
    present = np.unique(folds)
    if len(X) > EXACT_ROWS:
        held_out = present[[0, 0]]
    else:
        held_out = present if len(X) <= FEW_ROWS or np.bincount(strata).min() < RARE_CLASS else present[:2]
    steps = _steps(len(used), start.width)
    generators = random.spawn(len(held_out))
    vectors, taken = np.empty((len(held_out), len(curves.priors))), np.empty(len(held_out), int)

    def learn(turn: int) -> None:
        rows = folds[used] != held_out[turn]
        own = monitor.share(turn, len(held_out), free_threads())
        own = replace(own, update=None if turn else monitor.update, start=monitor.start, stop=monitor.stop)
        vectors[turn], taken[turn] = descend(
            curves, positions[rows], sample[used[rows]], steps, generators[turn], own
        )

    def learned(vector: np.ndarray) -> Learned:
        p = curves.split(vector)
        lift = replace(start, heights=curves.heights(curves.rises(p)), mixing=p.mixing.copy())
        return Learned(lift, curves.noise(vector) + LEAST_NOISE)

    for_each(learn, range(len(held_out)))
    by_fold = [
        (np.flatnonzero(folds == fold), learned(vectors[held_out == fold].mean(axis=0)))
        for fold in np.unique(held_out)
    ]
    return LiftFit(
        learned(vectors.mean(axis=0)), by_fold, features, int(taken.sum()), bool((taken == steps).all())
    )


def _steps(rows: int, width: int) -> int:
    steps = SHORT_DESCENT if rows <= FEW_ROWS else STEPS_PER_ROOT_OF_ROWS * np.sqrt(rows)
    return int(max(SHORT_DESCENT / 2, steps * min(1, WIDE / width)))


def _starting_lift(X: Columns, sample: Sample, used: np.ndarray) -> tuple[CurveLift, Curves, np.ndarray]:
    """Return a lift with its knots but no heights yet, the curves to learn, and the rows' kept features."""
    encoders, parts = zip(*(fit_encoder(column, sample) for column in X), strict=True)
    sources = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    features = np.vstack(parts, dtype=np.float64)
    some = features[:, used]
    starts = list(map(starting_curve, some, thresholds(some, sample[used])))
    kept = np.flatnonzero([len(rises) for _, rises in starts])
    if len(kept) == 0:  # Nothing varies. One flat curve makes the model a constant.
        kept, starts = np.zeros(1, int), [(np.array([0.0, 1.0]), np.zeros(1))]
    knots, rises = zip(*(starts[feature] for feature in kept), strict=True)
    curves, knots = Curves(rises, sources[kept]), np.concatenate(knots)
    lift = CurveLift(
        X.kinds, encoders, kept, curves.firsts, knots, np.zeros((2, len(knots))), np.empty((0, 0))
    )
    return lift, curves, features[kept]
