"""Finding the few pairs of features whose interaction stands out in what the additive terms leave.

The lift is learned on small batches, which hide an interaction that is rare or faint, and one kernel cannot serve
several separate ones. So each feature gets a few shapes, and the products of any two features' shapes take a score
test on all the rows. A pair that passes joins the design, with a variance of its own.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from kerceptron._learned.fit.bases import NumberBasis, indicators
from kerceptron._learned.fit.evidence import Fit
from kerceptron._learned.fit.newton import RowTargets
from kerceptron._learned.model.additive import rows_at_knots
from kerceptron._learned.model.interpolation import along
from kerceptron._learned.model.pairs import PairTerm

# A number takes part by its first few shapes. Its line stops so many deviations out, as a product squares the tails.
SHAPES, FARTHEST = 4, 4.0
# In nats, beyond what the number of pairs tried explains. So held-out rows do not leak through the choice.
MARGIN = 4.0
MOST_PAIRS = 6
# The test is bounded by its shapes, and by its multiplications. A side of more shapes than `_DENSE` is sparse.
MOST_SHAPES, _WORK, _DENSE = 1000, 4e9, 8
# The prior variances that are tried, over that of a typical coefficient's estimate.
_VARIANCES = 4.0 ** np.arange(-2, 4)


class Side(NamedTuple):
    """One feature's shapes, as columns of their heights at the `knots`. A category has None, for its indicators.

    `shares` are those of the rows at each knot.
    """

    feature: int
    knots: np.ndarray
    shares: np.ndarray
    shapes: np.ndarray | None

    @classmethod
    def of_category(cls, feature: int, levels: int, codes: np.ndarray) -> "Side":
        shares = np.bincount(codes.astype(int), minlength=levels + 1) / len(codes)
        return cls(feature, np.arange(levels + 1.0), shares, None)

    @classmethod
    def of_number(cls, basis: NumberBasis, values: np.ndarray) -> "Side":
        """Return the principal components of the basis, which are uncorrelated over these values."""
        shares = rows_at_knots(basis.knots, values) / len(values)
        line = basis.line(basis.knots)[:, None]
        shapes = np.hstack([line.clip(-FARTHEST, FARTHEST), np.sqrt(2) * basis.shapes])
        shapes -= shares @ shapes
        if shapes.shape[1] > 1:
            axes = np.linalg.eigh(shapes.T * shares @ shapes)[1][:, ::-1]
            shapes = shapes @ axes[:, : min(SHAPES, len(basis.knots) - 1)]
        return cls(basis.feature, basis.knots, shares, shapes)

    @property
    def size(self) -> int:
        return len(self.knots) - 1 if self.shapes is None else self.shapes.shape[1]

    def entries(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions and the values of the shapes that each row has, in shape (n_samples, n)."""
        values = features[self.feature]
        if self.shapes is None:
            codes = values.astype(int)[:, None]
            return np.minimum(codes, self.size - 1), 1.0 * (codes < self.size)
        heights = along(self.knots, self.shapes, values)
        return np.broadcast_to(np.arange(self.size), heights.shape), heights

    def matrix(self, features: np.ndarray) -> Any:
        if self.shapes is not None:
            return self.entries(features)[1]
        matrix = indicators(features[self.feature].astype(int), self.size)
        return matrix if self.size > _DENSE else matrix.toarray()


@dataclass(frozen=True, eq=False)
class Pair:
    """Each shape of one side times each of the other's. With the `scale`, their variance is about the noise's."""

    sides: tuple[Side, Side]
    scale: float

    @property
    def size(self) -> int:
        return self.sides[0].size * self.sides[1].size

    def matrix(self, features: np.ndarray) -> sparse.csr_array:
        (i, first), (j, second) = (side.entries(features) for side in self.sides)
        positions = i[:, :, None] * self.sides[1].size + j[:, None]
        values = self.scale * first[:, :, None] * second[:, None]
        starts = first.shape[1] * second.shape[1] * np.arange(len(values) + 1)
        return sparse.csr_array((values.ravel(), positions.ravel(), starts), shape=(len(values), self.size))

    def term(self, coefficients: np.ndarray) -> tuple[PairTerm, list[np.ndarray]]:
        """Return the surface that these coefficients give, and apart from it each side's own effect at its knots."""
        heights = self.scale * coefficients.reshape(self.sides[0].size, self.sides[1].size, -1)
        for side in self.sides:
            if side.shapes is None:
                heights = np.concatenate([heights, 0 * heights[:1]]).swapaxes(0, 1)
            else:
                heights = np.tensordot(side.shapes, heights, 1).swapaxes(0, 1)
        means = []
        for side in self.sides:
            means.append(np.tensordot(side.shares, heights, 1))
            heights = heights - means[-1]
            if side.shapes is None:
                heights[-1] = 0  # A new level is like the mean of the known ones.
            heights = heights.swapaxes(0, 1)
        features, knots = np.array([side.feature for side in self.sides]), [side.knots for side in self.sides]
        return PairTerm(features, np.concatenate(knots), np.ascontiguousarray(heights)), means[::-1]


def find_pairs(
    candidates: Iterable[Side], sources: np.ndarray, features: np.ndarray, fit: Fit, targets: RowTargets
) -> list[Pair]:
    """Return the pairs that `fit` misses. The `candidates` come best first, and `sources` has each feature's column."""
    rows, outputs = fit.scores.shape
    sides = _affordable(candidates, rows * outputs)
    columns, sizes = sources[[side.feature for side in sides]], np.array([side.size for side in sides])
    is_tried = np.triu((columns[:, None] != columns) & (np.outer(sizes, sizes) * outputs <= rows))
    if not is_tried.any():
        return []
    evidence, variances = _score_tests(sides, features, fit, targets)
    firsts, seconds = np.nonzero(is_tried & (evidence > np.log(is_tried.sum()) + MARGIN))
    found = sorted(zip(evidence[firsts, seconds], firsts, seconds, strict=True), reverse=True)
    # A crowd of interactions is the kernel's work, so a pair must outweigh all those that there is no room for.
    crowd = sum(gain for gain, _, _ in found[MOST_PAIRS:])
    return [
        Pair((sides[i], sides[j]), float(np.sqrt(variances[i, j] / fit.priors.dispersion)))
        for gain, i, j in found[:MOST_PAIRS]
        if gain > crowd
    ]


def _affordable(candidates: Iterable[Side], scores: int) -> list[Side]:
    """Return the first sides that a test on so many `scores` has room for, with the sparse ones last."""
    sides, shapes, dense = [], 0, 0
    for side in candidates:
        if (dense + min(side.size, _DENSE)) ** 2 * scores > _WORK:
            break
        if shapes + side.size <= MOST_SHAPES:
            sides.append(side)
            shapes, dense = shapes + side.size, dense + min(side.size, _DENSE)
    return sorted(sides, key=lambda side: side.size > _DENSE)


def _score_tests(
    sides: list[Side], features: np.ndarray, fit: Fit, targets: RowTargets
) -> tuple[np.ndarray, np.ndarray]:
    """Return the log evidence that each two sides would add, and the prior variance at which they would.

    A product of two shapes has a slope s and an information i. With a prior variance v, it adds
    `(s² v / (1 + v i) - log(1 + v i)) / 2`, if the products are independent.
    """
    sizes, none = np.array([side.size for side in sides]), np.empty((features.shape[1], 0))
    count, matrices = int(np.sum(sizes <= _DENSE)), [side.matrix(features) for side in sides]
    dense = np.vstack([matrix.T for matrix in (none, *matrices[:count])], dtype=np.float32).T
    levels = sparse.hstack([sparse.csr_array(none), *matrices[count:]], format="csr", dtype=np.float32)

    def sums(shapes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the weighted sum of each product. The levels' indicators are their own squares."""
        weights = weights.astype(np.float32)[:, None]
        weighted = shapes * weights
        across = levels.T @ weighted
        return np.block(
            [[shapes.T @ weighted, across.T], [across, (levels.T @ (levels * weights)).toarray()]]
        )

    def by_pair(values: np.ndarray) -> np.ndarray:
        starts = sizes.cumsum() - sizes
        return np.add.reduceat(np.add.reduceat(values, starts), starts, axis=1, dtype=float)

    dispersion, directions, squares = fit.priors.dispersion, targets.likelihood.directions, dense**2
    # In units of the noise's deviation, which float32 can hold.
    pulls = targets.weights[:, None] * targets.derivatives(fit.scores).gradient / np.sqrt(dispersion)
    information = sums(squares, targets.curvatures(fit.scores)) + np.float32(1e-20)
    # Where the errors are larger than the model expects, as at outliers, their own size judges the slope.
    spread = np.maximum(information, sums(squares, (pulls**2).sum(axis=1) / directions))
    surprise = sum(sums(dense, pull) ** 2 for pull in pulls.T) / spread
    typical = by_pair(information.astype(float) ** 2) / by_pair(information)
    relative = information / typical.repeat(sizes, 0).repeat(sizes, 1).astype(np.float32)
    evidence = np.array(
        [
            by_pair(surprise * ratios / (1 + ratios) - directions * np.log1p(ratios)) / 2
            for ratios in (variance * relative for variance in _VARIANCES.tolist())
        ]
    )
    return evidence.max(axis=0), dispersion * _VARIANCES[evidence.argmax(axis=0)] / typical
