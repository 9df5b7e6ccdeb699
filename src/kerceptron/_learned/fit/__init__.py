"""Fitting the learned model, under the task's own likelihood:

    link(intercept + Σ additive term of each column + Σ α k(lift(x), lift(xᵢ)))

1. The additive terms are fitted alone, each with a variance that is learned (`additive`, `evidence`).
2. The lift is learned once without each fold of held-out rows (`_solvers.lift`).
3. Without each fold, the additive terms and the kernel on some centres are fitted together. On many rows, cells
   of neighbours then fit what is left (`stages`).
4. The held-out rows weigh the three fits: additive, joint and cells. Any of them may get no weight (`blend`).
5. The three are fitted to all the rows, and added up with those weights.

All this runs on a sample of bounded size. The joint fit and the cells also take in the rows beyond it.
"""

from dataclasses import dataclass, replace

import numpy as np

from kerceptron._learned.fit.additive import Additive
from kerceptron._learned.fit.blend import Blend, fit_blend
from kerceptron._learned.fit.evidence import Fit, first_fit, fit_coefficients
from kerceptron._learned.fit.exchange import ScoredRows
from kerceptron._learned.fit.importance import Shuffled, shuffle_columns
from kerceptron._learned.fit.newton import RowTargets
from kerceptron._learned.fit.problem import Problem
from kerceptron._learned.fit.stages import Sampled, Stages
from kerceptron._learned.lift import straight
from kerceptron._learned.lift.encoding import plain_encoder
from kerceptron._learned.lift.learning import LiftFit, descent_rows, held_out_folds, learn_lift
from kerceptron._learned.lift.sample import Sample
from kerceptron._learned.lift.start import starting_lift
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.threads import for_each, serial_blas

ADDITIVE_ROUNDS = 15
# On so few rows, variances that had seen the held-out rows would flatter them. So each fold learns its own.
OWN_PRIOR_ROWS = 500
# Held-out rows that are a smaller share of all than this are not worth another fit.
LEAST_SHARE_REFITTED = 0.05
# A few runs with less noise than this are all but exact. The joint fit passes through them, and a blend would not.
EXACT_NOISE = 1e-2


@dataclass(frozen=True, eq=False)
class ModelFit:
    """The function, with no link yet, and what held-out rows showed of it.

    Attributes
    ----------
    kept : the rows of the function's kernel term.
    folds, held_out : the sample's rows in each fold, and their scores in that order.
    shuffles : what shuffling each column does in each fold.
    """

    function: LearnedFunction
    kept: ScoredRows
    stages: Stages
    blend: Blend
    folds: list[np.ndarray]
    held_out: np.ndarray
    shuffles: list[Shuffled]
    steps: int
    stop_reason: str

    @property
    def held_rows(self) -> np.ndarray:
        return np.concatenate(self.folds)


def fit_model(problem: Problem, random: np.random.Generator, monitor: Monitor) -> ModelFit:
    with serial_blas():
        rows, others = problem.rows, problem.others
        targets = problem.objective.targets(rows.y, rows.weights)
        strata = np.zeros(len(rows), int) if targets.likelihood.has_dispersion else rows.y
        folds = held_out_folds(strata, problem.groups, random)
        # One fold's fits become the final ones. With several, the final ones come first and lend their priors.
        first = targets if len(folds) > 1 else targets.without(folds[0])
        sampled, alone, lifts = _additive_fit_and_lifts(problem, first, folds, random, monitor.share(0, 2))
        targets, first = (
            replace(own, likelihood=sampled.problem.objective.likelihood) for own in (targets, first)
        )
        late = monitor.share(1, 2)
        final = Stages.fit(sampled, first, lifts.average, alone, None, random, late.share(0, 3))
        trials = _trials(final, lifts, folds, random, late.share(1, 3))

        held = [np.flatnonzero(fold) for fold in folds]
        parts = np.concatenate([trial.parts(own) for trial, own in zip(trials, held, strict=True)], axis=1)
        blend = fit_blend(parts, sampled.constant, targets[np.concatenate(held)])
        is_exact = targets.likelihood.is_quadratic and lifts.average.noise < EXACT_NOISE
        if is_exact and not problem.is_forecast and straight.suits(lifts.average.lift, len(rows)):
            blend = Blend(np.array([0.0, 1.0, 0.0]), sampled.constant)
        shuffles = [
            shuffle_columns(trial.function(blend)[0], rows.X[own], targets[own], len(folds))
            for trial, own in zip(trials, held, strict=True)
        ]

        share = len(parts[0]) / (len(rows) + (others.count if others else 0))
        if others is not None and share < LEAST_SHARE_REFITTED and not problem.has_groups:
            final = (
                trials[0] if len(trials) == 1 else final.completed(others, blend.weights[2] > 0, random, late)
            )
        else:
            del trials
            final = final if len(folds) > 1 else final.refitted(targets, late.share(2, 3))
            final = final.completed(others, blend.weights[2] > 0, random, late.share(2, 3))
        function, kept = final.function(blend)
    reason = "max_time" if monitor.was_out_of_time() else "converged"
    return ModelFit(function, kept, final, blend, held, blend.scores(parts), shuffles, lifts.steps, reason)


def _additive_fit_and_lifts(
    problem: Problem,
    targets: RowTargets,
    folds: list[np.ndarray],
    random: np.random.Generator,
    monitor: Monitor,
) -> tuple[Sampled, Fit, LiftFit]:
    rows, likelihood = problem.rows, targets.likelihood
    encoders = [plain_encoder(column) for column in rows.X]
    features = np.vstack(
        [encoder(column) for encoder, column in zip(encoders, rows.X, strict=True)], dtype=np.float64
    )
    used = descent_rows(features, random)
    sample = Sample.of(likelihood.columns(targets.y[used]), rows.weights[used], problem.groups[used])
    firsts = np.cumsum([0, *(len(encoder.names) for encoder in encoders)])
    directions = {int(firsts[column]): direction for column, direction in problem.directions.items()}
    start = starting_lift(rows.X.kinds, encoders, features[:, used], sample, left_out=directions)

    constant = likelihood.constant(targets.y, rows.weights)
    groups = np.unique(problem.groups, return_inverse=True)[1] if problem.has_groups else None
    additive = Additive(rows.X, features, start, directions, groups, len(constant))
    alone = fit_coefficients(
        first_fit(additive.design, targets, constant), targets, ADDITIVE_ROUNDS, monitor.share(0, 3)
    )
    for _ in range(2):
        if (likelihood := targets.likelihood.tuned(targets.y, alone.scores)) is not targets.likelihood:
            targets = replace(targets, likelihood=likelihood)
            alone = fit_coefficients(alone, targets, ADDITIVE_ROUNDS // 3, monitor.share(0, 3))
    problem = replace(problem, objective=replace(problem.objective, likelihood=likelihood))
    lifts = learn_lift(start, features[:, used], sample, [fold[used] for fold in folds], random, monitor)
    if likelihood.has_dispersion and not problem.is_forecast and not monitor.out_of_time():
        lifts = straight.better_of(lifts, features[:, used], sample, [fold[used] for fold in folds])
    return Sampled(problem, features, additive, constant), alone, lifts


def _trials(
    final: Stages, lifts: LiftFit, folds: list[np.ndarray], random: np.random.Generator, monitor: Monitor
) -> list[Stages]:
    """Return the three fits without each fold."""
    sampled = final.sampled
    problem = final.sampled.problem
    generators = random.spawn(len(folds))
    trials = [final] * len(folds)

    def fit(turn: int) -> None:
        trial, held, own = final, folds[turn], generators[turn]
        if len(folds) > 1:
            assert final.alone is not None
            targets, is_tiny = final.targets.without(held), len(held) <= OWN_PRIOR_ROWS
            if is_tiny:
                alone = first_fit(sampled.additive.design, targets, sampled.constant)
            else:  # From 0, so that nothing of the held-out rows is left in a fit that stops early.
                scores = np.tile(sampled.constant, (len(held), 1))
                alone = replace(final.alone, coefficients=0 * final.alone.coefficients, scores=scores)
            alone = fit_coefficients(alone, targets, ADDITIVE_ROUNDS * is_tiny, monitor)
            priors = None if is_tiny else final.joint.priors
            trial = Stages.fit(sampled, targets, lifts.folds[turn], alone, priors, own, monitor)
        others = problem.others and problem.others.without(problem.rows.X[held], problem.groups[held])
        trials[turn] = trial.completed(others, sampled.has_cells, own, monitor)

    for_each(fit, range(len(folds)), 1 if problem.others else None)
    return trials
