"""The size of each row's noise. Its logarithm is a sum of additive terms, like those of the model itself."""

from dataclasses import dataclass

import numpy as np

from kerceptron._learned.fit.additive import Additive, level_counts
from kerceptron._learned.fit.bases import number_basis
from kerceptron._learned.fit.evidence import first_fit, fit_coefficients
from kerceptron._learned.fit.newton import RowTargets
from kerceptron._learned.losses import Gamma
from kerceptron._learned.model.additive import CurveTerm
from kerceptron._learned.model.lift import CurveLift
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.threads import for_each

# Errors say far less about their size than about their mean, so the curves are coarse, and few in a wide table.
PIECES, MOST_KNOTS = 8, 160
ROUNDS, FOLDS = 8, 4
# Shares of the mean error. The floor gives an exact prediction a logarithm.
_LEAST_ERROR = 1e-4
_SHARES = np.linspace(0, 1, 21)


@dataclass(frozen=True, eq=False)
class NoiseFit:
    """The mean absolute error of a row is `exp(intercept + curves)`.

    `unseen_sizes` are those of the fitted rows, each from a fit without its group.
    """

    intercept: float
    curves: CurveTerm
    unseen_sizes: np.ndarray


def fit_noise(
    lift: CurveLift, features: np.ndarray, errors: np.ndarray, groups: np.ndarray, monitor: Monitor
) -> NoiseFit:
    """Return the mean of a few fits to these `errors`, each without some groups, whose errors foretell each other.

    `features` are the lift's encoded ones, and then any further numbers.
    """
    levels = level_counts(lift)
    numbers = [
        feature
        for feature, values in enumerate(features)
        if feature not in levels and np.isfinite(values).all() and np.ptp(values)
    ]
    pieces = min(PIECES, MOST_KNOTS // max(1, len(numbers)))
    bases = [
        number_basis(feature, features[feature], pieces if feature < lift.starts[-1] else PIECES)
        for feature in numbers
    ]
    additive = Additive(features, bases, levels)
    unit = float(np.abs(errors).mean()) or np.finfo(float).tiny
    targets = RowTargets(Gamma(), np.abs(errors) / unit + _LEAST_ERROR, np.ones(len(errors)))
    folds = np.unique(groups, return_inverse=True)[1] % FOLDS
    coefficients, logs = np.zeros((FOLDS, len(additive.design.blocks), 1)), np.zeros(len(errors))

    def fit(number: int) -> None:
        if (fold := folds == number).all():
            return
        others = targets.without(fold)
        found = fit_coefficients(first_fit(additive.design, others, np.zeros(1)), others, ROUNDS, monitor)
        coefficients[number], logs[fold] = found.coefficients, found.scores[fold, 0]

    for_each(fit, range(FOLDS))
    # The rows that each fit left out say how much of its pattern is real.
    usual = np.log(np.mean(targets.y))
    share = min(
        _SHARES, key=lambda share: targets.derivatives(usual + share * (logs - usual)[:, None]).loss.sum()
    )
    intercept, curves, *_ = additive.terms(share * coefficients.mean(axis=0))
    offset = np.log(unit) + (1 - share) * usual
    return NoiseFit(float(intercept[0] + offset), curves, np.exp(share * logs + offset))
