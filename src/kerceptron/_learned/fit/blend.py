"""How much of each of the three fits (additive, joint and cells) the model keeps, as held-out rows judge it."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from kerceptron._learned.fit.evidence import design_effect, dispersion_at
from kerceptron._learned.fit.newton import RowTargets

# The prior means of the scale, of the joint fit's share against the additive one's, and of the cells' weight.
# Cells start from 0, since no evidence has set their ridge: under a rare class, each would fit its few positives.
USUAL = np.array([1.0, 0.75, 0.0])
# A lift learned on few independent rows or groups fits their noise. With this many, its usual share is halved.
FEW_UNITS = 60
# The precisions of those three, and of the intercept's offsets.
LEAST_FIRMNESS, SHARE_PRIOR, CELL_PRIOR, OFFSET_PRIOR = 5.0, 6.0, 2.0, 25.0
# The kernel, or the cells, are dropped where that should cost the held-out rows under a nat, and under this
# share of their loss.
NEGLIGIBLE = 0.01
# In nats: what a model must gain over a constant to be of any use.
LEAST_GAIN = 2.0
# This many of the most influential rows cannot, each, say more than all the other rows do together.
_BOUNDED_ROWS = 5


class Blend(NamedTuple):
    """The scores are `intercept + weights @ parts`."""

    weights: np.ndarray
    intercept: np.ndarray

    @property
    def has_kernel(self) -> bool:
        return bool(self.weights[1:].any())

    @property
    def has_cells(self) -> bool:
        return bool(self.weights[2])

    def scores(self, parts: np.ndarray) -> np.ndarray:
        return np.asarray(self.intercept + np.tensordot(self.weights, parts, 1))


def fit_blend(
    parts: np.ndarray,
    constant: np.ndarray,
    targets: RowTargets,
    groups: np.ndarray,
    count: int,
    firmness: float,
) -> Blend:
    """Return the blend of the first `count` held-out `parts`, of shape (3, n_samples, n_outputs).

    They add to `constant`. `firmness` is the precision with which the training rows fixed their scale.
    """
    bounded = _with_bounded_influence(parts, constant, targets)
    repeats = design_effect(bounded, constant + parts[0], groups)
    dispersion = min(
        dispersion_at(bounded, constant + scores, 0) for scores in (parts[0], parts[1] + parts[2])
    )
    units = len(np.unique(groups))
    usual = USUAL * [1, units / (units + FEW_UNITS), 1]
    blends = [
        _best_weights(parts, constant, bounded, repeats * dispersion, usual * used, used, firmness / repeats)
        for used in np.tri(count, len(USUAL))
    ]
    # A fit is dropped for changing the scores little, and not for want of evidence, which varies with the seed.
    fullest = blends[-1].scores(parts)
    now = targets.derivatives(fullest)
    costs = (targets.likelihood.bend(now.hessian, blend.scores(parts) - fullest) / 2 for blend in blends)
    allowed = min(dispersion, NEGLIGIBLE * abs(targets.weights @ now.loss))
    return next(blend for blend, cost in zip(blends, costs, strict=True) if targets.weights @ cost <= allowed)


def beats_constant(scores: np.ndarray, constant: np.ndarray, targets: RowTargets, groups: np.ndarray) -> bool:
    """Return whether held-out `scores` gain more than chance would over the constant."""
    gains = targets.derivatives(np.tile(constant, (len(scores), 1))).loss - targets.derivatives(scores).loss
    chance = dispersion_at(targets, scores, 0) * design_effect(targets, scores, groups)
    return bool(targets.weights @ gains > LEAST_GAIN * chance)


def _with_bounded_influence(parts: np.ndarray, constant: np.ndarray, targets: RowTargets) -> RowTargets:
    """Return the targets with less weight on any row that would settle by itself whether a fit beats the one before."""
    fits = [0 * parts[0], parts[0], parts[1], parts[1] + parts[2]]
    losses = [targets.derivatives(constant + fit).loss for fit in fits]
    gains = targets.weights * np.abs(np.diff(losses, axis=0))
    bounds = np.linalg.norm(np.sort(gains)[:, :-_BOUNDED_ROWS], axis=1, keepdims=True)
    excess = np.divide(gains, bounds, out=np.ones_like(gains), where=(gains > bounds) & (bounds > 0))
    # A wrong class is no outlier. Where mistakes are few, they are all the evidence that there is.
    least = np.minimum(targets.weights, np.median(targets.weights) * (not targets.likelihood.has_dispersion))
    return RowTargets(targets.likelihood, targets.y, np.maximum(targets.weights / excess.max(axis=0), least))


def _best_weights(
    parts: np.ndarray,
    constant: np.ndarray,
    targets: RowTargets,
    dispersion: float,
    usual: np.ndarray,
    used: np.ndarray,
    firmness: float,
) -> Blend:
    """Return the best blend. `used` has 1 for each fit that takes part, and 0 for the others."""
    weights, offsets = targets.weights / dispersion, len(constant) * targets.likelihood.calibrates_intercept
    start = np.append(usual, np.zeros(offsets))
    prior = np.repeat([firmness + LEAST_FIRMNESS, SHARE_PRIOR, CELL_PRIOR, OFFSET_PRIOR], [1, 1, 1, offsets])

    def blend(parameters: np.ndarray) -> Blend:
        return Blend(_weights(*parameters[:3]), constant + (parameters[3:] if offsets else 0))

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        (scale, share, cells), now = parameters[:3], targets.derivatives(blend(parameters).scores(parts))
        pulls = weights[:, None] * now.gradient
        jacobian = [_weights(1, share, cells), [-scale, scale, 0], [0, 0, scale]]
        of_rows = np.append(jacobian @ np.tensordot(parts, pulls, 2), pulls.sum(axis=0)[:offsets])
        # Where the classes separate, a fit can be timid by a large factor. So growth counts by its logarithm.
        away, growth = parameters - start, max(scale, 1)
        away[0] = min(scale, 1) - 1 + np.log(growth)
        of_prior = prior * away
        of_prior[0] /= growth
        return weights @ now.loss + prior @ away**2 / 2, of_rows + of_prior

    bounds = [(0, None), (0, used[1]), (0, used[2]), *[(None, None)] * offsets]
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-9)
    return blend(best.x)


def _weights(scale: float, share: float, cells: float) -> np.ndarray:
    """The additive and the joint fit are two estimates of one function, so they share the scale."""
    return scale * np.array([1 - share, share, cells])
