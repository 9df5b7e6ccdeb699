"""Fitting a design's coefficients, and learning each block's prior variance by MacKay's updates.

A block that explains nothing gets a variance near 0, so any part of the model can vanish.
"""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import RidgeCV

from kerceptron._learned.fit.design import Design
from kerceptron._learned.fit.hessian import DesignGram, Hessian
from kerceptron._learned.fit.newton import MOST_STEPS, Point, RowTargets, minimise
from kerceptron._runtime.monitor import Monitor

# A block's variance is drawn toward its kind's, as if by so many more well-determined coefficients.
# A line with many near copies, as in a spectrum, cannot be judged alone, so each copy adds to that.
PULL, COPY_PULL = 3.0, 0.25
# The updates stop once they gain about this much log evidence.
SMALL_GAIN = 0.5
# Shares of the loss: the gain at which steps stop while variances are learned, and in the end.
ROUGH, FINE = 3e-3, 4e-4
LEAST_VARIANCE, LEAST_DISPERSION = 1e-14, 1e-12
# Variances grow quickly where there is evidence and shrink slowly, so a rare class starts as low as an even one.
START_CURVATURE = 0.25
# Few values have an effect of their own, so spikes start at this share of the other variances.
SPIKE_START = 0.05
# A ridge in proportion to the curvature would vanish for a rare class.
LEAST_CURVATURE = 0.05
INTERCEPT_VARIANCE = 100.0
_RIDGE_ROWS, _PINNING_RIDGE = 1500, 1e20
# These keep a division finite, and the blend's problem well conditioned.
_MOST_LEVERAGE, _MOST_PRECISION = 0.99, 1e6


@dataclass(frozen=True, eq=False)
class Priors:
    """Each block's variance and the usual one of its kind, with the noise that is left.

    `degrees` counts the coefficients that the rows determine under them.
    """

    variances: np.ndarray
    usual: np.ndarray
    dispersion: float
    degrees: float = 1.0


@dataclass(frozen=True, eq=False)
class Fit:
    """`scores` are every row's, held out or not. `gram` is from near these coefficients, if it is known."""

    design: Design
    priors: Priors
    coefficients: np.ndarray
    scores: np.ndarray
    gram: DesignGram | None = None

    @property
    def ridge(self) -> np.ndarray:
        return np.asarray(self.priors.dispersion / self.priors.variances[self.design.blocks])

    @property
    def kernel_ridge(self) -> float:
        return float(self.ridge[self.design.kernel_span.start])

    def widened(self, design: Design, variance: float) -> "Fit":
        """Return the same fit in a `design` that has a kernel, or more blocks at the ends of its parts."""
        before = [len(part.kinds) for part in self.design.parts]
        if len(design.parts) > len(before):
            before.insert(-1, 0)
        is_old = np.concatenate(
            [np.arange(len(part.kinds)) < count for part, count in zip(design.parts, before, strict=True)]
        )
        variances, usual = np.full((2, len(is_old)), variance)
        variances[is_old], usual[is_old] = self.priors.variances, self.priors.usual
        coefficients = np.zeros((len(design.blocks), self.scores.shape[1]))
        coefficients[is_old[design.blocks]] = self.coefficients
        return Fit(design, replace(self.priors, variances=variances, usual=usual), coefficients, self.scores)

    def scale_precision(self, targets: RowTargets) -> float:
        """Return the precision of the factor that these scores need on new rows.

        The factor is 1, but for chance and for overfitting, which is about the degrees over the information.
        """
        centred = self.scores - np.average(
            self.scores, axis=0, weights=targets.curvatures(self.scores) + 1e-300
        )
        bends = targets.likelihood.bend(targets.derivatives(self.scores).hessian, centred)
        information = float(targets.weights @ bends) / self.priors.dispersion
        return min(information**2 / (information + self.priors.degrees**2 + 1e-300), _MOST_PRECISION)

    def scores_left_out(self, targets: RowTargets, rows: np.ndarray) -> np.ndarray:
        """Return about the score that each of these rows would get from a fit without it, by one Newton step."""
        variances, some = self.hessian(targets).score_variances(rows), targets[rows]
        leverages = np.minimum(variances * some.curvatures(self.scores[rows]), _MOST_LEVERAGE)
        pulls = some.weights[:, None] * some.derivatives(self.scores[rows]).gradient
        return np.asarray(self.scores[rows] + pulls * (variances / (1 - leverages))[:, None])

    def hessian(self, targets: RowTargets, pinned: np.ndarray | None = None) -> Hessian:
        """Return the Hessian here, with a ridge that holds the `pinned` coefficients at 0."""
        gram, curvatures = self.gram, targets.curvatures(self.scores)
        if gram is None or gram.is_stale(curvatures):
            # Only numbers can have so little noise that float32 would hide their signal.
            dtype = (
                self.design.narrow[-1].matrix.dtype
                if targets.likelihood.has_dispersion
                else np.dtype(np.float32)
            )
            gram = DesignGram(self.design, curvatures, dtype)
        return Hessian(gram, self.ridge if pinned is None else np.where(pinned, _PINNING_RIDGE, self.ridge))


def first_fit(design: Design, targets: RowTargets, constant: np.ndarray) -> Fit:
    """Return no effects at all, under priors from which MacKay's updates can start.

    They would stick at "all is noise" where the signal is a small difference between lines. So the lines
    start with the ridge that has the least leave-one-out error.
    """
    likelihood, scores = targets.likelihood, np.tile(constant, (len(targets.y), 1))
    now = targets.derivatives(scores)
    curvature = np.average(likelihood.curvature(now.hessian), weights=targets.weights)
    rows = np.flatnonzero(targets.weights)
    rows = rows[:: 1 + len(rows) // _RIDGE_ROWS]
    lines, errors = design.narrow[0].matrix[rows, 1:], now.gradient[rows]
    line_ridge, unexplained = 1.0, 1.0
    if lines.size and len(rows) > 2 and (variance := errors.var(axis=0).mean()):
        ridge = RidgeCV(np.logspace(-7 if likelihood.has_dispersion else -1, 4, 12)).fit(lines, errors)
        line_ridge, unexplained = ridge.alpha_, min(1, -ridge.best_score_ / variance)
    dispersion = (
        max(unexplained * dispersion_at(targets, scores, 0), LEAST_DISPERSION)
        if likelihood.has_dispersion
        else 1
    )
    noise = dispersion / max(curvature, START_CURVATURE)
    variances = np.full(len(design.kinds), noise / max(1, np.sum(design.kinds != "line") - 1))
    variances[design.kinds == "spike"] *= SPIKE_START
    variances[np.isin(design.kinds, ("word", "letters"))] = noise  # A text's n-grams share a length of 1.
    variances[design.kinds == "pair"] = dispersion
    variances[design.kinds == "line"] = noise / min(line_ridge, max(lines.shape[1], len(design.kinds)))
    variances[design.kinds == "intercept"] = INTERCEPT_VARIANCE
    coefficients = np.zeros((len(design.blocks), len(constant)))
    return Fit(design, Priors(variances, variances, dispersion), coefficients, scores)


def dispersion_at(targets: RowTargets, scores: np.ndarray, degrees: float) -> float:
    """Return the noise of a row of weight 1, after a fit of so many `degrees` of freedom. It is 1 for classes."""
    if not targets.likelihood.has_dispersion:
        return 1.0
    now, rows = targets.derivatives(scores), np.count_nonzero(targets.weights)
    curvature = np.average(targets.likelihood.curvature(now.hessian), weights=targets.weights > 0) + 1e-12
    squares = targets.weights @ now.gradient[:, 0] ** 2
    return float(max(squares / curvature / max(rows - degrees, 0.01 * rows), LEAST_DISPERSION))


def design_effect(
    targets: RowTargets, scores: np.ndarray, groups: np.ndarray, moves: np.ndarray | None = None
) -> float:
    """Return how many rows say as much as one independent row would, since those of a group err together.

    They speak of the intercept, or else of a step that `moves` the scores.
    """
    weights, now = targets.weights, targets.derivatives(scores)
    pulls = now.gradient
    if moves is not None:
        # What the step would mend pulls every group one way, and is no luck of theirs.
        pulls, bends = pulls * moves, targets.likelihood.curvature(now.hessian)[:, None] * moves**2
        pulls -= bends * (weights @ pulls) / (weights @ bends + 1e-300)
    of_groups = sum(np.sum(np.bincount(groups, weights * pull) ** 2) for pull in pulls.T)
    # A weight below 1 has allowed for its row's repeats already.
    return max(1.0, float(of_groups / (weights * np.maximum(weights, 1) @ np.sum(pulls**2, axis=1) or 1)))


def fit_priors(fit: Fit, targets: RowTargets, rounds: int, monitor: Monitor) -> Fit:
    """Return the fit after at most `rounds` updates of its priors. Its coefficients are only roughly right."""
    for _ in range(rounds):
        if monitor.out_of_time():
            break
        fit, hessian = _stepped(fit, targets, ROUGH, monitor)
        priors, gain = _updated(fit, targets, hessian.determined())
        fit = replace(fit, priors=priors)
        if gain < SMALL_GAIN:
            break
    return fit


def fit_coefficients(fit: Fit, targets: RowTargets, rounds: int, monitor: Monitor) -> Fit:
    """Return the best coefficients from these, after at most `rounds` updates of the priors."""
    return _stepped(fit_priors(fit, targets, rounds, monitor), targets, FINE, monitor)[0]


def _stepped(fit: Fit, targets: RowTargets, tol: float, monitor: Monitor) -> tuple[Fit, Hessian]:
    """Return the fit after some steps, and its Hessian. Bounded coefficients are found by an active set."""
    design, pinned = fit.design, np.zeros(len(fit.coefficients), bool)
    # Classes share one curvature, so steps gain little long after they have stopped changing any answer.
    tol *= np.sqrt(targets.likelihood.directions)
    if design.is_bounded.any():
        slopes = design.gradient(targets.weights[:, None] * targets.derivatives(fit.scores).gradient)
        pinned = design.is_bounded & (fit.coefficients[:, 0] == 0) & (slopes[:, 0] > 0)
    while True:
        hessian = fit.hessian(targets, pinned)
        u, scores = minimise(hessian, targets, Point(fit.coefficients, fit.scores), tol, MOST_STEPS, monitor)
        crossed = design.is_bounded & ~pinned & (u[:, 0] < 0)
        pinned = pinned | crossed
        if crossed.any():
            scores = scores - design.scores(u * pinned[:, None])
        fit = Fit(design, fit.priors, u * ~pinned[:, None], scores, hessian.gram)
        if not crossed.any():
            return fit, hessian


def _updated(fit: Fit, targets: RowTargets, determined: np.ndarray) -> tuple[Priors, float]:
    """Return the next priors, and about how much log evidence they gain."""
    design, old, likelihood = fit.design, fit.priors, targets.likelihood
    count = len(design.kinds)
    degrees = likelihood.directions * np.bincount(design.blocks, determined, count).clip(min=1e-9)
    squares = np.bincount(design.blocks, np.einsum("ij,ij->i", fit.coefficients, fit.coefficients), count)
    kinds = np.unique(design.kinds, return_inverse=True)[1]
    growth = np.bincount(kinds, squares / old.variances) / np.bincount(kinds, degrees)
    usual = np.maximum(old.usual * growth[kinds].clip(1e-2, 1e2), LEAST_VARIANCE)
    pulls = np.full(count, PULL)
    pulls[design.kinds == "line"] += COPY_PULL * design.line_copies
    variances = (squares + pulls * usual) / (degrees + pulls)
    is_fixed = design.kinds == "intercept"
    variances[is_fixed] = usual[is_fixed] = old.variances[is_fixed]
    gain = degrees @ np.log(variances / old.variances) ** 2 / 4
    dispersion = dispersion_at(targets, fit.scores, degrees.sum())
    gain += np.count_nonzero(targets.weights) * np.log(dispersion / old.dispersion) ** 2 / 4
    return Priors(variances, usual, dispersion, float(degrees.sum())), float(gain)
