"""The first step of a fit: the additive terms alone, under each link that may be the best."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kerceptron._learned.fit.additive import Additive, additive_part
from kerceptron._learned.fit.evidence import Fit, first_fit, fit_coefficients
from kerceptron._learned.fit.newton import RowTargets
from kerceptron._learned.fit.noise import fit_noise
from kerceptron._learned.fit.pairs import find_pairs
from kerceptron._learned.fit.problem import Objective, Problem, Rows
from kerceptron._learned.lift.learning import descent_rows
from kerceptron._learned.lift.sample import Sample
from kerceptron._learned.lift.start import Start, starting_lift
from kerceptron._learned.losses import Quantile, SquaredError
from kerceptron._learned.model.additive import CurveTerm
from kerceptron._learned.model.lift import CurveLift, encode_columns
from kerceptron._learned.plan import HELD_OUT_ROWS
from kerceptron._runtime.monitor import Monitor

ADDITIVE_ROUNDS = 15
# A log link must beat the identity by this many standard errors, and by this share of the squared error.
LINK_MARGIN, LINK_GAIN = 2.0, 0.01


@dataclass(frozen=True, eq=False)
class Sampled:
    """What every fit on the sample shares.

    Attributes
    ----------
    start, descended, sample : the lift before it is learned, the numbers of the rows that it will be learned on,
        and their targets.
    constant : the scores that ignore the inputs.
    unseen : a mask of the rows that the first fits leave out.
    """

    problem: Problem
    features: np.ndarray
    start: Start
    descended: np.ndarray
    sample: Sample
    additive: Additive
    constant: np.ndarray
    unseen: np.ndarray

    @property
    def targets(self) -> RowTargets:
        return self.problem.objective.targets(self.problem.rows.y, self.problem.rows.weights)

    @property
    def first_targets(self) -> RowTargets:
        return self.targets.without(self.unseen)


def fit_alone(
    problem: Problem, unseen: np.ndarray, random: np.random.Generator, monitor: Monitor
) -> list[tuple[Sampled, Fit]]:
    """Return the additive fit to the rows that are not `unseen`, and the rival's if that predicts clearly better."""
    features = encode_columns(problem.encoders, problem.rows.X)
    descended = descent_rows(features, problem.plan, random)
    fit_under = partial(_fit_under, problem, features, descended, unseen, monitor)
    if isinstance(quantile := problem.objective.likelihood, Quantile):
        # The squared error gives a first size of the noise, and the quantile's own errors a better one.
        fit = fit_under(replace(problem.objective, likelihood=SquaredError()))
        # Each shows pairs that the other cannot: those in the mean, and those in the spread.
        for is_last in (False, True):
            fit = _on_each_rows_scale(
                *_with_pairs(*fit, monitor), quantile, problem.rows.weights, is_last, monitor
            )
        return [fit]
    fits = [fit_under(problem.objective)]
    if problem.rival is not None and not monitor.out_of_time():
        rival, rows = fit_under(problem.rival), np.sort(random.permutation(len(unseen))[: 2 * HELD_OUT_ROWS])
        if is_clearly_better(
            problem.rows[rows], *(left_out_predictions(*fit, rows) for fit in (*fits, rival))
        ):
            fits.append(rival)
    return [_with_pairs(*fit, monitor) for fit in fits]


def _with_pairs(sampled: Sampled, alone: Fit, monitor: Monitor) -> tuple[Sampled, Fit]:
    """Return the fit with the pairs that stand out in its errors, if any do."""
    problem, features, targets = sampled.problem, sampled.features, sampled.first_targets
    if not problem.plan.has_interactions or monitor.out_of_time():
        return sampled, alone
    sides = sampled.additive.sides(features, alone.coefficients, problem.apart)
    if not (pairs := find_pairs(sides, sampled.start.lift.columns, features, alone, targets, problem.groups)):
        return sampled, alone
    additive = sampled.additive.with_pairs(pairs, features)
    alone = alone.widened(additive.design, alone.priors.dispersion)
    return replace(sampled, additive=additive), fit_coefficients(alone, targets, ADDITIVE_ROUNDS, monitor)


def left_out_predictions(sampled: Sampled, alone: Fit, rows: np.ndarray) -> np.ndarray:
    return sampled.problem.objective.link(alone.scores_left_out(sampled.first_targets, rows))


def fit_afresh(sampled: Sampled, alone: Fit, targets: RowTargets, monitor: Monitor) -> Fit:
    """Return the additive fit to `targets`, with nothing left in it of the other rows that `alone` has seen."""
    if relearns := sampled.problem.plan.relearns_priors:
        start = first_fit(alone.design, targets, sampled.constant)
    else:
        scores = np.tile(sampled.constant, (len(alone.scores), 1))
        start = replace(alone, coefficients=0 * alone.coefficients, scores=scores, gram=None)
    if isinstance(targets.likelihood, Quantile):
        # Far from its corner, the loss has no curvature to steer by.
        squared = RowTargets(SquaredError(), targets.y, targets.weights**2)
        start = replace(fit_coefficients(start, squared, ADDITIVE_ROUNDS, monitor), priors=start.priors)
    return fit_coefficients(start, targets, ADDITIVE_ROUNDS * relearns, monitor)


def is_clearly_better(rows: Rows, usual: np.ndarray, rival: np.ndarray) -> bool:
    """Return whether the `rival` predictions of these rows have less squared error, beyond chance."""
    peak = np.abs(rows.y).max() or 1.0  # Squares of the raw values might overflow.
    y, first, second = rows.y / peak, usual[:, 0] / peak, rival[:, 0] / peak
    errors = rows.weights * (first - y) ** 2
    gains = errors - rows.weights * (second - y) ** 2
    # Dividing by the prediction keeps the few largest rows from hiding what all the others show.
    relative = gains / np.maximum(first + second, 1e-300)
    is_clear = relative.sum() > LINK_MARGIN * np.sqrt(len(gains)) * relative.std()
    return bool(is_clear and gains.sum() > LINK_GAIN * errors.sum())


def _fit_under(
    problem: Problem,
    features: np.ndarray,
    descended: np.ndarray,
    unseen: np.ndarray,
    monitor: Monitor,
    objective: Objective,
) -> tuple[Sampled, Fit]:
    problem, rows = replace(problem, objective=objective), problem.rows
    targets, likelihood = objective.targets(rows.y, rows.weights), objective.likelihood
    sample = Sample.of(
        likelihood.columns(targets.y[descended]), rows.weights[descended], problem.groups[descended]
    )
    start = starting_lift(
        rows.X.kinds,
        problem.encoders,
        features[:, descended],
        sample,
        left_out=problem.apart,
        has_groups=problem.has_groups,
    )

    constant = likelihood.constant(targets.y, rows.weights)
    groups = np.unique(problem.groups, return_inverse=True)[1] if problem.has_groups else None
    additive = additive_part(
        rows.X, features, start, problem.feature_directions, groups, len(constant), objective.reach
    )
    targets = targets.without(unseen)
    alone = fit_coefficients(first_fit(additive.design, targets, constant), targets, ADDITIVE_ROUNDS, monitor)
    return Sampled(problem, features, start, descended, sample, additive, constant, unseen), alone


def _on_each_rows_scale(
    sampled: Sampled,
    alone: Fit,
    quantile: Quantile,
    weights: np.ndarray,
    is_last: bool,
    monitor: Monitor,
) -> tuple[Sampled, Fit]:
    """Return a quantile's fit with each row's loss divided by the size of its noise.

    The quantile is the same, but rows on a small scale are no longer drowned by those on a large one.
    """
    problem, lift, targets = sampled.problem, sampled.start.lift, sampled.targets
    errors, some = targets.y - alone.scores[:, 0], slice(None, None, 1 + len(weights) // (4 * HELD_OUT_ROWS))
    noise = fit_noise(lift, sampled.features[:, some], errors[some], problem.groups[some], monitor).curves
    precisions = weights * np.exp(-noise.scores(sampled.features)[:, 0])
    factor = weights.mean() / precisions.mean()
    likelihood = quantile.tuned(errors * precisions * factor)
    problem = replace(
        problem,
        rows=replace(problem.rows, weights=precisions * factor),
        objective=replace(problem.objective, likelihood=likelihood),
    )
    if is_last and problem.others is not None:
        problem = replace(problem, others=problem.others.mapped(partial(_reweighted, lift, noise, factor)))
    constant = likelihood.constant(targets.y, weights)
    # The scores stay as they are, so the intercept makes up for the new constant.
    coefficients = alone.coefficients.copy()
    coefficients[0] += sampled.constant - constant
    sampled, alone = (
        replace(sampled, problem=problem, constant=constant),
        replace(alone, coefficients=coefficients),
    )
    return sampled, fit_coefficients(alone, sampled.first_targets, ADDITIVE_ROUNDS // 2, monitor)


def _reweighted(lift: CurveLift, noise: CurveTerm, factor: float, rows: Rows) -> Rows:
    return replace(rows, weights=factor * rows.weights * np.exp(-noise.scores(lift.encode(rows.X))[:, 0]))
