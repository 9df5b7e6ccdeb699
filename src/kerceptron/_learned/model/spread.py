"""How far a new target may lie from a learned regressor's prediction."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from kerceptron._learned.model.additive import CurveTerm
from kerceptron._learned.model.lift import CurveLift
from kerceptron._runtime.saved import Array, Sizes, require

# A normal error's mean size, in standard deviations.
MEAN_SIZE = np.sqrt(2 / np.pi)
# For each range beyond a column's training values, up to the farthest, a score may be off by so many deviations.
REACH, FARTHEST = 2.5, 10.0
# The noise follows the encoded features, and then the score, the posterior variance and the weight.
EXTRA_FEATURES = 3


def novelty(lift: CurveLift, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return which cells hold a new level, and how far each number or date lies outside the training range.

    The distance is in ranges. Both have shape (n_samples, n_columns).
    """
    is_new, outside = np.zeros((2, features.shape[1], len(lift.kinds)))
    for j, (knots, _) in enumerate(lift.curves()):
        feature, column = lift.kept[j], lift.sources[j]
        values = features[feature]
        if lift.is_category[j]:
            is_new[:, column] = values == knots[-1]
        elif lift.kinds[column] in ("number", "date") and feature == lift.starts[column]:
            beyond = np.maximum(knots[0] - values, values - knots[-1])
            outside[:, column] = np.minimum(np.maximum(beyond, 0) / (knots[-1] - knots[0]), FARTHEST)
    return is_new, outside


def noise_features(
    features: np.ndarray, scores: np.ndarray, variances: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    return np.vstack([features, scores, np.log(variances + 1e-30), np.log(weights + 1e-300)])


def multiples_at(multiples: np.ndarray, coverage: float) -> np.ndarray:
    """Return how many sizes an interval reaches below and above, as a negative and a positive number."""
    return np.asarray(
        multiples[1:, min(multiples[0].searchsorted(coverage), multiples.shape[1] - 1)] * [-1, 1]
    )


def check_multiples(multiples: np.ndarray) -> None:
    require(len(multiples) == 3 and multiples.size, "needs a table of coverages")
    require((multiples[0, 1:] >= multiples[0, :-1]).all(), "has coverages out of order")


@dataclass(frozen=True, eq=False)
class Spread:
    """The expected size of each row's error, on the scale of the scores, and the multiples of it that hold.

    Attributes
    ----------
    intercept, curves : the logarithm of the size, over `noise_features`, as held-out errors showed it.
    usual_weight, usual_variance : those of the typical held-out row, for where a row's own is unknown.
    familiar_variance : the most posterior variance that the held-out rows speak for. Any more adds to the size.
    deviations : how much each column moves the scores.
    inflation : by how much the held-out errors exceeded those that the posterior expected, as a ratio of variances.
    multiples : rising coverages, then the multiples below and above that reach each, in shape (3, n).
    piles : the shares of the targets that lie at their lower and their upper bound.
    """

    intercept: float
    curves: CurveTerm
    usual_weight: float
    usual_variance: float
    familiar_variance: float
    deviations: Annotated[np.ndarray, Array("features")]
    inflation: float
    multiples: Annotated[np.ndarray, Array("", "")]
    piles: Annotated[np.ndarray, Array("")]

    def beyond_range(self, lift: CurveLift, features: np.ndarray) -> np.ndarray:
        """Return the variance from values beyond the training range, which the posterior takes too lightly."""
        return np.asarray(((novelty(lift, features)[1] * self.deviations * REACH) ** 2).sum(axis=1))

    def sizes(
        self,
        lift: CurveLift,
        features: np.ndarray,
        scores: np.ndarray,
        variances: np.ndarray | None,
        weights: np.ndarray | None,
    ) -> np.ndarray:
        if variances is None:  # A compressed model has no posterior.
            variances = self.usual_variance + novelty(lift, features)[0] @ self.deviations**2
        weights = np.full(len(scores), self.usual_weight) if weights is None else weights
        logs = self.intercept + self.curves.scores(noise_features(features, scores, variances, weights))[:, 0]
        return self.with_doubt(np.exp(logs), lift, features, variances)

    def with_doubt(
        self, sizes: np.ndarray, lift: CurveLift, features: np.ndarray, variances: np.ndarray
    ) -> np.ndarray:
        """Return the sizes, made larger for rows that are less familiar than the held-out ones were."""
        doubt = self.beyond_range(lift, features) + self.inflation * np.maximum(
            variances - self.familiar_variance, 0
        )
        return np.asarray(np.hypot(sizes, MEAN_SIZE * np.sqrt(doubt)))

    def check_loaded(self, sizes: Sizes) -> None:
        check_multiples(self.multiples)
        require(len(self.piles) == 2, "needs two piles")
        require(
            self.usual_weight > 0 and self.usual_variance >= 0 and self.inflation > 0, "has a size below 0"
        )
