"""Fitting the learned model, under the task's own likelihood:

    link(intercept + Σ additive term of each column + Σ pairs + Σ α k(lift(x), lift(xᵢ)))

1. The additive terms are fitted alone, each with a variance that is learned. A log link is tried too (`alone`).
   The few pairs of features that stand out in their errors then join them (`pairs`).
2. The lift is learned once without each fold of held-out rows (`_learned.lift`).
3. Without each fold, the additive terms and the kernel on some centres are fitted together, and the better link
   is kept. On many rows, cells of neighbours then fit what is left (`stages`).
4. The held-out rows weigh the three fits: additive, joint and cells. One that changes little is dropped (`blend`).
5. The fits are carried to all the rows, and added up with those weights (`assembly`).

All this runs on a sample of bounded size, and the fits then take in the rows beyond it. `plan` has the sizes.
"""

from dataclasses import dataclass, replace

import numpy as np

from kerceptron._learned.fit.alone import (
    Sampled,
    fit_afresh,
    fit_alone,
    is_clearly_better,
    left_out_predictions,
)
from kerceptron._learned.fit.assembly import blended_function, blended_posterior
from kerceptron._learned.fit.blend import Blend, beats_constant, fit_blend
from kerceptron._learned.fit.evidence import Fit
from kerceptron._learned.fit.exchange import ScoredRows
from kerceptron._learned.fit.importance import Shuffled, shuffle_columns
from kerceptron._learned.fit.problem import Problem
from kerceptron._learned.fit.stages import Stages
from kerceptron._learned.lift import straight
from kerceptron._learned.lift.learning import LiftFit, held_out_folds, learn_lift
from kerceptron._learned.losses import Quantile
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.threads import for_each, serial_blas

# A few runs with less noise than this are all but exact. The joint fit passes through them, and a blend would not.
EXACT_NOISE = 1e-2
# Where the kernel beats the log link's additive fit by this factor, it has made up for the link, which is not tried.
HOPELESS = 1.2


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the held-out rows showed.

    Attributes
    ----------
    folds : the numbers of the sample's rows in each fold.
    scores, variances : the sums of the terms for those rows, in that order, and the posterior variances, if any.
    shuffles : what shuffling each column does in each fold.
    """

    blend: Blend
    folds: list[np.ndarray]
    scores: np.ndarray
    variances: np.ndarray
    shuffles: list[Shuffled]
    beats_constant: bool

    @property
    def rows(self) -> np.ndarray:
        return np.concatenate(self.folds)


@dataclass(frozen=True, eq=False)
class ModelFit:
    """The function, with `kept` as the rows of its kernel term, and the fits and the evidence behind it."""

    function: LearnedFunction
    kept: ScoredRows
    stages: Stages
    evidence: Evidence
    steps: int
    stop_reason: str


@dataclass(frozen=True, eq=False)
class _Trials:
    """The `first` fits under one link, and those without each fold."""

    lifts: LiftFit | None
    first: Stages
    by_fold: list[Stages]

    def predictions(self, folds: list[np.ndarray]) -> np.ndarray:
        scores = [trial.fullest.scores[fold] for trial, fold in zip(self.by_fold, folds, strict=True)]
        return self.first.sampled.problem.objective.link(np.vstack(scores))


def fit_model(problem: Problem, random: np.random.Generator, monitor: Monitor) -> ModelFit:
    with serial_blas():
        folds = held_out_folds(
            problem.fold_strata, problem.groups, problem.rows.weights, problem.plan, random
        )
        # With one fold, the first fits leave it out, and later take it in. With several, the first fits see all
        # the rows, and lend their variances to the fits without each fold.
        unseen = folds[0] & (len(folds) == 1)
        usual, *rivals = fit_alone(problem, unseen, random, monitor.share(0, 6))
        lifts = _learn_lifts(usual[0], folds, random, monitor.share(1, 4))
        trials = _fit_without_folds(usual, lifts, rivals, folds, random, monitor.share(2, 4))
        evidence = _weigh_fits(trials, folds, random)
        final = _fit_all_rows(trials, evidence.blend, random, monitor.share(3, 4))

        function, kept = blended_function(final, evidence.blend)
        function = replace(function, posterior=blended_posterior(final, evidence.blend, random))
    reason = "max_time" if monitor.was_out_of_time() else "converged"
    return ModelFit(function, kept, final, evidence, trials.lifts.steps if trials.lifts else 0, reason)


def _learn_lifts(
    sampled: Sampled, folds: list[np.ndarray], random: np.random.Generator, monitor: Monitor
) -> LiftFit | None:
    problem = sampled.problem
    if not problem.plan.has_interactions:
        return None
    features, folds = sampled.features[:, sampled.descended], [fold[sampled.descended] for fold in folds]
    lifts = learn_lift(sampled.start, features, sampled.sample, folds, problem.plan, random, monitor)
    if _may_be_straight(problem) and not monitor.out_of_time():
        return straight.better_of(lifts, features, sampled.sample, folds)
    return lifts


def _may_be_straight(problem: Problem) -> bool:
    is_plain = not (problem.unlifted or problem.has_groups)
    return is_plain and problem.plan.is_tiny and problem.objective.likelihood.has_dispersion


def _fit_without_folds(
    usual: tuple[Sampled, Fit],
    lifts: LiftFit | None,
    rivals: list[tuple[Sampled, Fit]],
    folds: list[np.ndarray],
    random: np.random.Generator,
    monitor: Monitor,
) -> _Trials:
    """Return the three fits without each fold, under the better link."""
    trials = _joint_trials(*usual, lifts, folds, random, monitor.share(0, 2))
    for rival in rivals:
        trials = _under_better_link(trials, *rival, folds, random, monitor.share(0, 2))
    problem, generators = trials.first.sampled.problem, random.spawn(len(folds))

    def completed(turn: int) -> Stages:
        fold, trial = folds[turn], trials.by_fold[turn]
        others = problem.others and problem.others.without(problem.rows.X[fold], problem.groups[fold])
        return trial.completed(others, problem.plan.has_cells, generators[turn], monitor)

    return replace(trials, by_fold=for_each(completed, range(len(folds)), 1 if problem.others else None))


def _under_better_link(
    usual: _Trials,
    sampled: Sampled,
    alone: Fit,
    folds: list[np.ndarray],
    random: np.random.Generator,
    monitor: Monitor,
) -> _Trials:
    """Return the trials of the rival link, whose additive fit is `alone`, if they beat the `usual` ones."""
    held = np.concatenate([np.flatnonzero(fold) for fold in folds])
    rows, predictions = sampled.problem.rows[held], usual.predictions(folds)
    to_beat, additive = (
        np.hypot.reduce(np.sqrt(rows.weights) * (values[:, 0] - rows.y))
        for values in (predictions, left_out_predictions(sampled, alone, held))
    )
    if additive > HOPELESS * to_beat or monitor.out_of_time():
        return usual
    rival = _joint_trials(
        sampled, alone, _learn_lifts(sampled, folds, random, monitor), folds, random, monitor
    )
    return rival if is_clearly_better(rows, predictions, rival.predictions(folds)) else usual


def _joint_trials(
    sampled: Sampled,
    alone: Fit,
    lifts: LiftFit | None,
    folds: list[np.ndarray],
    random: np.random.Generator,
    monitor: Monitor,
) -> _Trials:
    first = Stages(sampled, sampled.first_targets, alone)
    if lifts:
        first = first.with_kernel(lifts.average, None, random, monitor.share(0, 2))
    generators = random.spawn(len(folds))
    priors = None if sampled.problem.plan.relearns_priors else first.fullest.priors

    def without(turn: int) -> Stages:
        targets = first.targets.without(folds[turn])
        trial = Stages(sampled, targets, fit_afresh(sampled, alone, targets, monitor))
        return trial.with_kernel(lifts.folds[turn], priors, generators[turn], monitor) if lifts else trial

    return _Trials(lifts, first, for_each(without, range(len(folds))) if len(folds) > 1 else [first])


def _weigh_fits(tried: _Trials, masks: list[np.ndarray], random: np.random.Generator) -> Evidence:
    trials, lifts, sampled = tried.by_fold, tried.lifts, tried.first.sampled
    folds = [np.flatnonzero(mask) for mask in masks]
    problem, targets = sampled.problem, sampled.targets
    parts = np.concatenate([trial.parts(fold) for trial, fold in zip(trials, folds, strict=True)], axis=1)
    count, firmness = min(trial.count for trial in trials), tried.first.firmness()
    held_targets, groups = targets[np.concatenate(folds)], problem.groups[np.concatenate(folds)]
    blend = fit_blend(parts, sampled.constant, held_targets, groups, count, firmness)
    is_exact = lifts and _may_be_straight(problem) and lifts.average.noise < EXACT_NOISE
    if is_exact and straight.suits(trials[0].lift) and targets.likelihood.is_quadratic:
        blend = Blend(np.array([0.0, 1.0, 0.0]), sampled.constant)

    generators = random.spawn(len(folds))

    def study(turn: int) -> tuple[Shuffled, np.ndarray]:
        trial, X = trials[turn].needed_by(blend), problem.rows.X[folds[turn]]
        function = blended_function(trial, blend)[0]
        shuffled = shuffle_columns(function, X, targets[folds[turn]], len(folds))
        if not targets.likelihood.has_dispersion or isinstance(targets.likelihood, Quantile):
            return shuffled, np.empty(0)
        function = replace(function, posterior=blended_posterior(trial, blend, generators[turn]))
        return shuffled, function.rough_variances(function.encoded(X))

    shuffles, variances = zip(*for_each(study, range(len(folds))), strict=True)
    scores = blend.scores(parts)
    is_of_use = beats_constant(scores, sampled.constant, held_targets, groups)
    return Evidence(blend, folds, scores, np.concatenate(variances), list(shuffles), is_of_use)


def _fit_all_rows(tried: _Trials, blend: Blend, random: np.random.Generator, monitor: Monitor) -> Stages:
    first, trials = tried.first, tried.by_fold
    problem, final = first.sampled.problem, first.needed_by(blend)
    # A held-out group takes its rows beyond the sample with it, and those may be many.
    if problem.plan.keeps_trial and not problem.has_groups:
        return trials[0].needed_by(blend)
    if len(trials) == 1:
        final = final.refitted(first.sampled.targets, monitor)
    trials.clear()  # Their matrices would double the memory.
    return final.completed(problem.others, blend.has_cells, random, monitor)
