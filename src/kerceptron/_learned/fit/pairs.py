"""Finding the few pairs of features whose interaction stands out in what the additive terms leave.

The lift is learned on small batches, which hide an interaction that is rare or faint, and one kernel cannot serve
several separate ones. So each feature gets a few shapes, and the products of any two features' shapes take a score
test on all the rows. A pair that passes joins the design, with a variance of its own.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from kerceptron._learned.fit.bases import NumberBasis, hats, indicators
from kerceptron._learned.fit.evidence import Fit, design_effect
from kerceptron._learned.fit.newton import MOST_STEPS, RowTargets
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
    """One feature's shapes, as columns of their heights at the `knots`. A category has None, for its indicators."""

    feature: int
    knots: np.ndarray
    shapes: np.ndarray | None = None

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
        return cls(basis.feature, basis.knots, shapes)

    def at_knots(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the heights that have these coefficients along the first axis. An unknown level has none."""
        if self.shapes is None:
            return np.concatenate([coefficients, 0 * coefficients[:1]])
        return np.tensordot(self.shapes, coefficients, 1)

    def fitted(self, sums: np.ndarray, mass: np.ndarray) -> np.ndarray:
        """Return the heights at the knots that best fit the means `sums / mass`, with a constant and these shapes."""
        if self.shapes is None:
            return np.asarray(sums / mass[:, None])
        basis = np.column_stack([np.ones(len(mass)), self.shapes])
        return np.asarray(basis @ np.linalg.lstsq(basis.T * mass @ basis, basis.T @ sums, rcond=None)[0])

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
    """Each shape of one side times each of the other's. With the `scale`, their variance is about the noise's.

    `mass` is the rows' weight at each pair of knots.
    """

    sides: tuple[Side, Side]
    scale: float
    mass: np.ndarray

    @classmethod
    def of(cls, sides: tuple[Side, Side], scale: float, features: np.ndarray, weights: np.ndarray) -> "Pair":
        first, second = (hats(side.knots, features[side.feature]) for side in sides)
        # The least mass gives a mean to a level that has no rows.
        return cls(sides, scale, (first.T @ (second * weights[:, None])).toarray() + 1e-9 * weights.mean())

    @property
    def size(self) -> int:
        return self.sides[0].size * self.sides[1].size

    def matrix(self, features: np.ndarray) -> sparse.csr_array:
        (i, first), (j, second) = (side.entries(features) for side in self.sides)
        positions = i[:, :, None] * self.sides[1].size + j[:, None]
        values = self.scale * first[:, :, None] * second[:, None]
        starts = first.shape[1] * second.shape[1] * np.arange(len(values) + 1)
        return sparse.csr_array((values.ravel(), positions.ravel(), starts), shape=(len(values), self.size))

    def term(self, coefficients: np.ndarray) -> tuple[PairTerm, np.ndarray, list[np.ndarray]]:
        """Return the surface that these coefficients give, with its mean and each side's own effect taken out.

        Those are the best additive fit to it over the rows, and are returned too.
        """
        (first, second), mass = self.sides, self.mass
        heights = first.at_knots(self.scale * coefficients.reshape(first.size, second.size, -1))
        heights = second.at_knots(heights.swapaxes(0, 1)).swapaxes(0, 1)
        mean = np.tensordot(mass, heights) / mass.sum()
        heights = heights - mean
        down, across = (np.einsum(f"ij,ijo->{axis}o", mass, heights) for axis in "ij")
        of_second = np.zeros_like(across)
        for _ in range(MOST_STEPS):
            of_first = first.fitted(down - mass @ of_second, mass.sum(axis=1))
            of_second = second.fitted(across - mass.T @ of_first, mass.sum(axis=0))
        heights = np.ascontiguousarray(heights - of_first[:, None] - of_second)
        for axis, (side, effect) in enumerate(zip(self.sides, (of_first, of_second), strict=True)):
            if side.shapes is None:  # A new level is like the mean of the known ones.
                heights.swapaxes(0, axis)[-1] = effect[-1] = 0
        features, knots = np.array([first.feature, second.feature]), np.append(first.knots, second.knots)
        return PairTerm(features, knots, heights), mean, [of_first, of_second]


def find_pairs(
    candidates: Iterable[Side],
    sources: np.ndarray,
    features: np.ndarray,
    fit: Fit,
    targets: RowTargets,
    groups: np.ndarray,
) -> list[Pair]:
    """Return the pairs that `fit` misses. The `candidates` come best first, and `sources` has each feature's column."""
    rows, outputs = fit.scores.shape
    sides = _affordable(candidates, rows * outputs)
    columns, sizes = sources[[side.feature for side in sides]], np.array([side.size for side in sides])
    is_tried = np.triu((columns[:, None] != columns) & (np.outer(sizes, sizes) * outputs <= rows))
    if not is_tried.any():
        return []
    evidence, variances = _score_tests(sides, features, fit, targets)
    least = np.log(is_tried.sum()) + MARGIN
    firsts, seconds = np.nonzero(is_tried & (evidence > least))
    found = sorted(zip(evidence[firsts, seconds], firsts, seconds, strict=True), reverse=True)
    # A crowd of interactions is the kernel's work, so a pair must outweigh all those that there is no room for.
    crowd, pairs = sum(gain for gain, _, _ in found[MOST_PAIRS:]), []
    pulls = targets.weights[:, None] * targets.derivatives(fit.scores).gradient
    for gain, i, j in found[:MOST_PAIRS]:
        if gain > crowd:
            scale = float(np.sqrt(variances[i, j] / fit.priors.dispersion))
            pair = Pair.of((sides[i], sides[j]), scale, features, targets.weights)
            matrix = pair.matrix(features)
            repeats = design_effect(targets, fit.scores, groups, matrix @ (matrix.T @ pulls))
            if _score_tests(pair.sides, features, fit, targets, repeats)[0][0, 1] > least:
                pairs.append(pair)
    return pairs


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
    sides: Sequence[Side], features: np.ndarray, fit: Fit, targets: RowTargets, repeats: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Return the log evidence that each two sides would add, and the prior variance at which they would.

    A product of two shapes has a slope s and an information i. With a prior variance v, it adds
    `(s² v / (1 + v i) - log(1 + v i)) / 2`, if the products are independent. The sparse sides must come last.
    So many `repeats` of a row say as much as one independent row would.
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
    surprise = sum(sums(dense, pull) ** 2 for pull in pulls.T) / (repeats * spread)
    typical = by_pair(information.astype(float) ** 2) / by_pair(information)
    relative = information / typical.repeat(sizes, 0).repeat(sizes, 1).astype(np.float32)
    evidence = np.array(
        [
            by_pair(surprise * ratios / (1 + ratios) - directions * np.log1p(ratios)) / 2
            for ratios in (variance * relative for variance in _VARIANCES.tolist())
        ]
    )
    return evidence.max(axis=0), dispersion * _VARIANCES[evidence.argmax(axis=0)] / typical
