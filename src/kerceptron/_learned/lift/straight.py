"""An alternative lift for a small table of smooth measurements: straight curves, and no Laplacian part.

That is a Gaussian process with one length for each column. It is fitted in float64 by its marginal likelihood, so
its noise can fall to almost nothing, which the descent's kinks and float32 do not allow.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from kerceptron._learned.lift.learning import Learned, LiftFit
from kerceptron._learned.lift.sample import Sample
from kerceptron._learned.model.lift import CurveLift
from kerceptron._runtime import lapack
from kerceptron.kernels import _validated as validated

MOST_FEATURES = 20
# The curves go on straight for this share of each range, so that they cover new rows that are drawn alike.
MARGIN = 0.25
LEAST_NOISE, SLOPE_PRIOR, MOST_STEPS = 1e-10, 0.1, 40
# G is not quite flat, since a support vector's values are read back from it.
_G_HEIGHT = 1e-13


def suits(lift: CurveLift) -> bool:
    """Return whether the table has only a few numbers, as the runs of an experiment are."""
    is_plain = all(lift.kinds[column] == "number" for column in lift.sources) and bool(lift.heights.any())
    return is_plain and lift.width <= MOST_FEATURES


def better_of(descended: LiftFit, features: np.ndarray, sample: Sample, folds: list[np.ndarray]) -> LiftFit:
    """Return the straight lifts if they have the smaller error on the folds, and else the descent's."""
    lift = descended.average.lift
    if not suits(lift):
        return descended
    low, high = lift.knots[lift.firsts[:-1]], lift.knots[lift.firsts[1:] - 1]
    margins = (high - low) * MARGIN
    knots = np.column_stack([low - margins, high + margins])
    flat = CurveLift(
        lift.kinds,
        lift.encoders,
        lift.kept,
        2 * np.arange(lift.width + 1),
        knots.ravel(),
        np.empty(0),
        np.empty((0, 0)),
    )

    def learned(logs: np.ndarray) -> Learned:
        tops = np.array([np.full(lift.width, _G_HEIGHT), np.exp(logs[1:])])
        return Learned(replace(flat, heights=np.kron(tops, [0, 1])), float(np.exp(logs[0])))

    def error(by_fold: list[Learned]) -> float:
        return sum(
            _errors(fitted, features, sample)[fold].sum() for fitted, fold in zip(by_fold, folds, strict=True)
        )

    shares = learned(np.zeros(1 + lift.width)).lift.lifted(features)[:, lift.width :]
    # The most likely lengths can pass through pure noise, so they must beat a constant too.
    to_beat = min(error(descended.folds), len(sample))
    start = np.append(np.log(1e-3), np.full(lift.width, np.log(3 / lift.width**0.5)))
    logs = _most_likely(shares, sample, start)
    if error([learned(logs)] * len(folds)) > to_beat:  # Even though it has seen those rows.
        return descended
    # From `logs`, a fold's search would keep what that learned from the fold's own rows.
    by_fold = [learned(_most_likely(shares[~fold], sample[~fold], start)) for fold in folds]
    return replace(descended, average=learned(logs), folds=by_fold) if error(by_fold) < to_beat else descended


def _inverse(K: np.ndarray, noises: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the inverse of the matrix with these noises on its diagonal, and half its log determinant."""
    factor = lapack.cholesky(K + np.diag(noises + LEAST_NOISE))
    half_determinant = float(np.log(factor.diagonal()).sum())
    return lapack.invert(factor), half_determinant


def _errors(learned: Learned, features: np.ndarray, sample: Sample) -> np.ndarray:
    """Return each row's weighted squared leave-one-out error."""
    lifted = learned.lift.lifted(features)
    A = _inverse(
        validated.prepare(learned.lift.kernel, lifted).matrix(lifted), learned.noise / sample.weights
    )[0]
    return np.asarray(sample.weights * (A @ sample.Y[:, 0] / A.diagonal()) ** 2)


def _most_likely(shares: np.ndarray, sample: Sample, start: np.ndarray) -> np.ndarray:
    """Return the logarithms of the noise and of each feature's slope, for rows scaled to lie between 0 and 1."""
    squares, y = (shares[:, None] - shares) ** 2, sample.Y[:, 0].astype(np.float64)

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        K, noises = np.exp(-squares @ np.exp(2 * logs[1:])), np.exp(logs[0]) / sample.weights
        A, half_determinant = _inverse(K, noises)
        dual, away = A @ y, logs[1:] - logs[1:].mean()
        energy = y @ dual + 1e-300
        W = (A - np.outer(dual, dual) * (len(y) / energy)) / 2
        of_slopes = -2 * np.exp(2 * logs[1:]) * np.tensordot(W * K, squares, 2) + SLOPE_PRIOR * away
        value = len(y) / 2 * np.log(energy) + half_determinant + SLOPE_PRIOR * away @ away / 2
        return value, np.append(W.diagonal() @ noises, of_slopes)

    bounds = [(np.log(LEAST_NOISE), 3.0)] + [(-7.0, 4.0)] * shares.shape[1]
    options = {"maxiter": MOST_STEPS, "maxfun": MOST_STEPS, "ftol": 1e-4}
    return np.asarray(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x)
