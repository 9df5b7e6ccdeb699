from dataclasses import replace

import numpy as np
from scipy.special import expit

from kerceptron._columns import as_columns
from kerceptron._solvers.lift import logistic
from kerceptron._solvers.lift.model import fit_model
from kerceptron._solvers.lift.sample import Sample
from kerceptron._solvers.monitor import Monitor


def test_newtons_steps_reach_the_optimum(rng):
    X = rng.normal(size=(120, 2))
    Y = ((X[:, 0] + 0.3 * rng.normal(size=120)) > 0)[:, None].astype(float)
    sample = Sample((Y - 0.5).astype(np.float32), rng.uniform(0.5, 1.5, 120), np.arange(120))
    fit = fit_model(as_columns(X), sample, Y[:, 0].astype(int), rng, Monitor())
    refit = logistic.refit(
        replace(fit, ridge=replace(fit.ridge, intercept=np.array([0.5]))), Y, sample, Monitor()
    )
    # The penalised log loss has no gradient where each dual weight is its row's residual over the penalty.
    residuals = sample.weights * (Y - expit(refit.ridge.scores(fit.lifted)))[:, 0]
    np.testing.assert_allclose(logistic.PENALTY * refit.ridge.dual[0], residuals, atol=5e-3)
    assert np.mean((refit.held_out > 0) == Y[refit.held_rows]) > 0.85
    assert logistic.refit(fit, Y, sample, Monitor(deadline=0)) is None
