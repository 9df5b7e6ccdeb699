"""The solver's parts against plain formulas."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize

from kerceptron._learned.fit.design import Design, Part
from kerceptron._learned.fit.evidence import Fit, Priors, fit_coefficients
from kerceptron._learned.fit.newton import RowTargets
from kerceptron._learned.likelihoods import Bernoulli, Multinomial
from kerceptron._learned.losses import Quantile, SquaredError, Tweedie
from kerceptron._runtime.monitor import Monitor

LIKELIHOODS = [
    SquaredError(),
    Bernoulli(),
    Multinomial(3),
    Tweedie(1),
    Tweedie(1.4),
    Tweedie(2),
    Quantile(0.8, 0.3),
]
EACH = pytest.mark.parametrize("likelihood", LIKELIHOODS, ids=lambda own: type(own).__name__)


def targets_of(likelihood, rng, rows=60):
    y = (
        rng.gamma(2, size=rows)
        if likelihood.has_dispersion
        else np.arange(rows) % (likelihood.directions + 1)
    )
    return RowTargets(likelihood, y, rng.uniform(0.5, 2, rows) * (np.arange(rows) >= 5))


def fit_of(targets, rng, kinds=("line", "line")):
    """A fit at 0, and its design as one matrix."""
    dense, transform, wide = rng.normal(size=(60, 4)), rng.normal(size=(4, 5)), rng.random((60, 7)) < 0.2
    narrow = Part(dense, transform, np.array([0, 0, 1, 1, 1]), list(kinds))
    design = Design((narrow,), Part(sparse.csr_array(wide.astype(float)), None, np.zeros(7, int), ["level"]))
    outputs, variances = len(targets.likelihood.constant(targets.y, targets.weights)), np.array([1, 0.1, 0.5])
    fit = Fit(design, Priors(variances, variances, 0.7), np.zeros((12, outputs)), np.zeros((60, outputs)))
    return fit, np.hstack([dense @ transform, wide])


@EACH
def test_derivatives_are_those_of_the_loss(likelihood, rng):
    targets = targets_of(likelihood, rng)
    scores, direction = rng.normal(size=(2, 60, len(likelihood.constant(targets.y, targets.weights))))
    before, now, after = (targets.derivatives(scores + step * direction) for step in (-1e-4, 0, 1e-4))
    np.testing.assert_allclose(
        (after.loss - before.loss) / 2e-4, (now.gradient * direction).sum(axis=1), atol=1e-6
    )
    bends = (after.loss - 2 * now.loss + before.loss) / 1e-8
    np.testing.assert_allclose(bends, likelihood.bend(now.hessian, direction), atol=1e-5)


@pytest.mark.parametrize("kinds", [("line", "line"), ("line", "rise")], ids=["free", "bounded"])
@EACH
def test_the_fit_has_the_least_penalised_loss(likelihood, kinds, rng):
    targets = targets_of(likelihood, rng)
    start, matrix = fit_of(targets, rng, kinds if likelihood.directions == 1 else ("line", "line"))

    def loss(u):
        u = u.reshape(12, -1)
        return targets.weights @ targets.derivatives(matrix @ u).loss + start.ridge @ (u**2).sum(axis=1) / 2

    bounds = [
        (0 if bounded else None, None) for bounded in start.design.is_bounded.repeat(start.scores.shape[1])
    ]
    best = minimize(loss, start.coefficients.ravel(), bounds=bounds)
    fit = fit_coefficients(fit_coefficients(start, targets, 0, Monitor()), targets, 0, Monitor())
    assert loss(fit.coefficients) == pytest.approx(best.fun, rel=1e-3)
    assert (fit.coefficients[fit.design.is_bounded] >= 0).all()
    np.testing.assert_allclose(fit.scores, matrix @ fit.coefficients, atol=1e-9)


def test_the_hessian_gives_the_posterior_of_its_dense_part(rng):
    targets = targets_of(SquaredError(), rng)
    fit, matrix = fit_of(targets, rng)
    hessian, dense = fit.hessian(targets), matrix[:, :5]
    covariance = np.linalg.inv(dense.T * targets.weights @ dense + np.diag(fit.ridge[:5]))
    np.testing.assert_allclose(hessian.determined()[:5], 1 - fit.ridge[:5] * covariance.diagonal(), atol=1e-8)
    draws = hessian.draws(12, rng)[:5]
    np.testing.assert_allclose(draws @ draws.T / 12, covariance, atol=1e-8)
