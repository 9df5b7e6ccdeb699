"""How much of each of the three fits (additive, joint and cells) the model keeps, as held-out rows judge it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from kerceptron._learned.fit.evidence import dispersion_at
from kerceptron._learned.fit.newton import RowTargets

# The prior means of the weights, as the model has the first fit, the first two, or all three.
USUAL = [(1.0,), (0.3, 0.7), (0.3, 0.7, 1.0)]
LEAST_FIRMNESS, WEIGHT_PRIOR, OFFSET_PRIOR = 0.5, 6.0, 25.0
# In nats: what the kernel, and then the cells, must gain on held-out rows to be worth the rows that they keep.
COST_OF_FIT = 2.0
# This many of the most influential rows cannot, each, say more than all the other rows do together.
_BOUNDED_ROWS = 3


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
    parts: np.ndarray, constant: np.ndarray, targets: RowTargets, firmness: Sequence[float]
) -> Blend:
    """Return the blend for held-out `parts`, of shape (3, n_samples, n_outputs), which add to `constant`.

    `firmness` has an entry for each fit that there is: the precision with which the training rows fixed its scale.
    """
    usuals = [np.array(usual) for usual in USUAL[: len(firmness)]]
    given, targets = targets, _with_bounded_influence(parts[: len(firmness)], constant, targets, usuals[-1])
    dispersion = min(
        dispersion_at(targets, constant + scores, 0) for scores in (parts[0], parts[1] + parts[2])
    )
    blends, losses = zip(
        *(
            _best_weights(parts, constant, targets, dispersion, usual, precision)
            for usual, precision in zip(usuals, firmness, strict=True)
        ),
        strict=True,
    )
    # A few rows cannot set the weights, but what the kernel gains on them is reason enough to keep it.
    unbounded = [given.weights @ given.derivatives(blend.scores(parts)).loss / dispersion for blend in blends]
    costs = COST_OF_FIT * np.arange(len(blends))
    return blends[int(max(np.argmin(losses + costs), np.argmin(unbounded + costs)))]


def beats_constant(scores: np.ndarray, constant: np.ndarray, targets: RowTargets) -> bool:
    """Return whether held-out `scores` gain more than chance would over the constant."""
    gains = targets.derivatives(np.tile(constant, (len(scores), 1))).loss - targets.derivatives(scores).loss
    return bool(targets.weights @ gains > COST_OF_FIT * dispersion_at(targets, scores, 0))


def _with_bounded_influence(
    parts: np.ndarray, constant: np.ndarray, targets: RowTargets, usual: np.ndarray
) -> RowTargets:
    """Return the targets with less weight on any row that would settle the blend by itself."""
    gradient = targets.derivatives(Blend(usual, constant).scores(parts)).gradient
    influence = targets.weights * np.linalg.norm(np.einsum("pro,ro->pr", parts, gradient), axis=0)
    if not (bound := np.linalg.norm(np.sort(influence)[:-_BOUNDED_ROWS])):
        return targets
    least = np.minimum(targets.weights, np.median(targets.weights) * (not targets.likelihood.has_dispersion))
    weights = np.maximum(targets.weights * bound / np.maximum(influence, bound), least)
    return RowTargets(targets.likelihood, targets.y, weights)


def _best_weights(
    parts: np.ndarray,
    constant: np.ndarray,
    targets: RowTargets,
    dispersion: float,
    usual: np.ndarray,
    firmness: float,
) -> tuple[Blend, float]:
    """Return the best blend of the first `len(usual)` parts, with no negative weight, and its loss in nats."""
    weights, used = targets.weights / dispersion, parts[: len(usual)]
    offsets = len(constant) * targets.likelihood.calibrates_intercept

    def blend(parameters: np.ndarray) -> Blend:
        return Blend(parameters[: len(used)], constant + (parameters[len(used) :] if offsets else 0))

    start = np.append(usual, np.zeros(offsets))
    prior = np.diag(np.repeat([0, WEIGHT_PRIOR, OFFSET_PRIOR], [1, len(used) - 1, offsets]))
    # The additive and the joint fit are two estimates of one function, so their weights should add up to 1.
    rivals = slice(min(2, len(used)))
    prior[rivals, rivals] += firmness + LEAST_FIRMNESS

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        now, away = targets.derivatives(blend(parameters).scores(used)), parameters - start
        pulls = weights[:, None] * now.gradient
        gradient = np.append(np.tensordot(used, pulls, 2), pulls.sum(axis=0)[:offsets])
        return weights @ now.loss + away @ prior @ away / 2, gradient + prior @ away

    bounds = [(0, None)] * len(used) + [(None, None)] * offsets
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-9)
    found = blend(best.x)
    return found._replace(weights=np.pad(found.weights, (0, len(parts) - len(used)))), best.fun
