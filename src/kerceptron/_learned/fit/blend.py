"""How much of each of the three fits (additive, joint and cells) the model keeps, as held-out rows judge it."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from kerceptron._learned.fit.evidence import dispersion_at
from kerceptron._learned.fit.newton import RowTargets

# The prior means of the weights, as the model has none of the fits, then the first, the first two and all three.
USUAL = [(), (1.0,), (0.3, 0.7), (0.3, 0.7, 1.0)]
WEIGHT_PRIOR, OFFSET_PRIOR = 3.0, 25.0
# In nats: what each further fit must gain on the held-out rows to be as likely as the model without it.
COST_OF_FIT = 0.8


class Blend(NamedTuple):
    """The scores are `intercept + weights @ parts`."""

    weights: np.ndarray
    intercept: np.ndarray

    def scores(self, parts: np.ndarray) -> np.ndarray:
        return np.asarray(self.intercept + np.tensordot(self.weights, parts, 1))


def fit_blend(parts: np.ndarray, constant: np.ndarray, targets: RowTargets) -> Blend:
    """Return the blend for held-out `parts`, of shape (3, n_samples, n_outputs), which add to `constant`.

    It is the mean of the models with fewer and more fits, each by its likelihood. Cells cost time and space, so
    they are left out unless that model is the likeliest.
    """
    dispersion = min(
        dispersion_at(targets, constant + scores, 0) for scores in (parts[0], parts[1] + parts[2])
    )
    candidates = USUAL if parts[2].any() else USUAL[:-1]
    blends, losses = zip(
        *(_best_weights(parts, constant, targets, dispersion, np.array(usual)) for usual in candidates),
        strict=True,
    )
    # Rows that each teach the others' fits gain twice as much by chance as independent ones would.
    chances = softmax(-np.array(losses) / 2 - COST_OF_FIT * np.arange(len(losses)))
    if chances.argmax() < len(parts):
        blends = blends[: len(parts)]
        chances = chances[: len(parts)] / chances[: len(parts)].sum()
    return Blend(*(chances @ np.array(values) for values in zip(*blends, strict=True)))


def _best_weights(
    parts: np.ndarray, constant: np.ndarray, targets: RowTargets, dispersion: float, usual: np.ndarray
) -> tuple[Blend, float]:
    """Return the best blend of the first `len(usual)` parts, with no negative weight, and its loss in nats."""
    weights, used = targets.weights / dispersion, parts[: len(usual)]
    offsets = len(constant) * targets.likelihood.calibrates_intercept

    def blend(parameters: np.ndarray) -> Blend:
        return Blend(parameters[: len(used)], constant + (parameters[len(used) :] if offsets else 0))

    start = np.append(usual, np.zeros(offsets))
    priors = np.repeat([WEIGHT_PRIOR, OFFSET_PRIOR], [len(used), offsets])

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        now, away = targets.derivatives(blend(parameters).scores(used)), parameters - start
        pulls = weights[:, None] * now.gradient
        gradient = np.append(np.tensordot(used, pulls, 2), pulls.sum(axis=0)[:offsets])
        return weights @ now.loss + priors @ away**2 / 2, gradient + priors * away

    bounds = [(0, None)] * len(used) + [(None, None)] * offsets
    best = (
        minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x if len(start) else start
    )
    found = blend(best)
    return found._replace(weights=np.pad(found.weights, (0, len(parts) - len(used)))), loss(best)[0]
