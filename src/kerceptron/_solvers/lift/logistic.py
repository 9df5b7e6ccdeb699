"""Kernel logistic regression on a learned lift, by Newton's method: each step is a weighted kernel ridge.

Where the classes are nearly separable, ridge wastes effort on keeping sure rows at exactly 0 and 1, and this does better.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from kerceptron._solvers.lift.model import ModelFit, leave_one_out
from kerceptron._solvers.lift.sample import Sample
from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.ridge import solve_ridge
from kerceptron._threads import for_each, serial_blas

PENALTY, NEWTON_STEPS = 0.05, 4
# Classes times rows cubed. Each class takes about ten Cholesky factors.
MOST_WORK = 8e10
MOST_ERRORS = 0.06


def may_pay(sample: Sample, errors: float, guessing_errors: float) -> bool:
    """Whether it is worth trying, given the held-out error rates of ridge and of naming the commonest class."""
    nearly_separable = errors <= min(MOST_ERRORS, guessing_errors / 2)
    return bool(nearly_separable and sample.Y.shape[1] * len(sample) ** 3 <= MOST_WORK)


def refit(fit: ModelFit, Y: np.ndarray, sample: Sample, monitor: Monitor) -> ModelFit | None:
    """Return the fit whose scores are logits of each 0/1 column of Y against the rest, or None if time runs out.

    The held-out scores are approximate leave-one-out ones: those of the last Newton step.
    """
    duals, held_out = np.zeros(Y.T.shape), np.empty(fit.held_out.shape)
    priors = logit(np.clip(np.average(Y, axis=0, weights=sample.weights), 1e-6, 1 - 1e-6))
    if monitor.out_of_time():  # Then ridge may rest on only some of the rows.
        return None
    monitor = replace(monitor, update=None)
    starts = logit(np.clip(fit.ridge.scores(fit.lifted), 0.03, 0.97))

    def fit_output(output: int) -> None:
        y, logits, prior = Y[:, output], starts[:, output], priors[output]
        for _ in range(NEWTON_STEPS):
            chances = expit(logits)
            curvature = np.maximum(chances * (1 - chances), 1e-5)
            targets, weights = logits - prior + (y - chances) / curvature, sample.weights * curvature
            step = solve_ridge(
                fit.ridge.kernel, fit.lifted, targets[:, None], PENALTY, weights=weights, monitor=monitor
            )
            if monitor.out_of_time():
                return
            # Ridge's residuals are in its dual.
            logits = prior + targets - PENALTY * step.dual[:, 0] / weights
        duals[output] = step.dual[:, 0]
        working = replace(sample, Y=targets[:, None], weights=weights)
        held_out[:, output] = prior + leave_one_out(fit.lifts, working, monitor, PENALTY)[:, 0]

    with serial_blas():
        for_each(fit_output, range(len(duals)))
    ridge = replace(fit.ridge, dual=duals, intercept=priors)
    return None if monitor.out_of_time() else replace(fit, ridge=ridge, held_out=held_out)
