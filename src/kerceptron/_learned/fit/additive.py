"""The additive part of the model: its columns of the design, and the terms that its coefficients give."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from kerceptron._data.columns import Columns
from kerceptron._learned.fit.bases import NumberBasis, hats, indicators, monotone_basis, number_basis
from kerceptron._learned.fit.design import Design, Part
from kerceptron._learned.fit.pairs import MOST_PAIRS, Pair, Side
from kerceptron._learned.lift.encoding import MOST_BUCKETS, word_features
from kerceptron._learned.lift.sample import group_traits
from kerceptron._learned.lift.start import Start
from kerceptron._learned.model.additive import CurveTerm, WordTerm
from kerceptron._learned.model.encoders import BUCKETS, TextEncoder
from kerceptron._learned.model.interpolation import along
from kerceptron._learned.model.lift import CurveLift
from kerceptron._learned.model.pairs import PairTerm

# What the dense Hessian has room for. More lines are reduced to their principal axes, and more levels are wide.
MOST_LINES, MOST_KNOTS, MOST_NARROW_LEVELS = 1000, 400, 320
MOST_PIECES, LEAST_PIECES = 40, 3
MOST_WORD_WEIGHTS = 10_000_000


class _DesignColumns(NamedTuple):
    """Some sparse columns of the design, as `matrix @ transform`, with the kind of each."""

    matrix: Any
    transform: Any
    kinds: list[str]


class Terms(NamedTuple):
    """What some coefficients of the design stand for."""

    intercept: np.ndarray
    curves: CurveTerm
    words: list[WordTerm]
    pairs: tuple[PairTerm, ...]


def _side_by_side(pieces: Sequence[_DesignColumns], rows: int) -> Part:
    """Return one part, in which each piece has a block for each of its kinds."""
    blocks, kinds = [np.empty(0, int)], list[str]()
    for piece in pieces:
        names, codes = np.unique(piece.kinds, return_inverse=True)
        blocks.append(len(kinds) + codes.astype(int))
        kinds += names.tolist()
    if not pieces:
        return Part(sparse.csr_array((rows, 0)), None, blocks[0], kinds)
    matrices, transforms, _ = zip(*pieces, strict=True)
    transform = None if transforms[0] is None else sparse.block_diag(transforms, format="csr")
    return Part(sparse.hstack(matrices, format="csr"), transform, np.concatenate(blocks), kinds)


def _with_pairs(design: Design, pairs: Sequence[Pair], features: np.ndarray) -> Design:
    """Return the design with the small pairs at the end of its dense part for those, and the others of its wide one."""

    def extended(part: Part, more: list[Pair]) -> Part:
        if not more:
            return part
        matrices = [pair.matrix(features) for pair in more]
        if sparse.issparse(part.matrix):
            matrix = sparse.hstack([part.matrix, *matrices], format="csr")
        else:
            matrix = np.hstack(
                [part.matrix, *(each.toarray() for each in matrices)], dtype=lines.matrix.dtype
            )
        blocks = len(part.kinds) + np.repeat(np.arange(len(more)), [pair.size for pair in more])
        return Part(matrix, None, np.append(part.blocks, blocks), part.kinds + ["pair"] * len(more))

    lines, small, curves = design.narrow
    small = extended(small, [pair for pair in pairs if _is_narrow(pair)])
    return Design(
        (lines, small, curves), extended(design.wide, [pair for pair in pairs if not _is_narrow(pair)])
    )


def level_counts(lift: CurveLift) -> dict[int, int]:
    """Return the number of levels of each feature that is a category, from the fewest to the most."""
    counts = dict(zip(lift.kept.tolist(), (np.diff(lift.firsts) - 1).tolist(), strict=True))
    return {
        feature: counts[feature]
        for feature in sorted(lift.kept[lift.is_category].tolist(), key=counts.__getitem__)
    }


def additive_part(
    X: Columns,
    features: np.ndarray,
    start: Start,
    directions: Mapping[int, int],
    groups: np.ndarray | None,
    outputs: int,
    reach: float,
) -> "Additive":
    """Return the model's additive part. `directions` has 1 or -1 for each feature that may only rise or fall."""
    lift, most = start.lift, min(MOST_PIECES, int(len(X) ** 0.5))
    kinds = np.repeat(lift.kinds, np.diff(lift.starts))
    names = [name for encoder in lift.encoders for name in encoder.names]
    # A text's length would take credit from its words. A cycle's cosine adds nothing to the curve of its phase.
    numbers = [
        feature for feature in start.steps if kinds[feature] != "text" and "cosine" not in names[feature]
    ]
    pieces = min(most, min(MOST_KNOTS, len(X)) // max(1, len(numbers)))
    values = list(features)
    if groups is not None:
        firsts, is_trait = group_traits(features, groups)
        values = [line[firsts] if once else line for line, once in zip(features, is_trait, strict=True)]
    bases = [
        monotone_basis(feature, values[feature], start.steps[feature], most, directions[feature])
        if feature in directions
        else number_basis(
            feature,
            values[feature],
            pieces * (pieces >= LEAST_PIECES),
            start.steps[feature],
            reach * (kinds[feature] == "number"),
        )
        for feature in numbers
    ]
    most_words = min(MOST_BUCKETS, MOST_WORD_WEIGHTS // outputs)
    texts = {
        place: word_features(column, most_words) for place, column in enumerate(X) if column.kind == "text"
    }
    return Additive(features, bases, level_counts(lift), texts, groups)


class Additive:
    """A line, a curve and spikes for each number, an effect for each level, and a weight for each n-gram.

    `texts` has each text column's encoder and TF-IDF. `groups`, if given, get effects too. Those explain what a
    group's rows share, and no term keeps them. `design` is that of these `features`. A few `pairs` may join later.
    """

    def __init__(
        self,
        features: np.ndarray,
        numbers: list[NumberBasis],
        levels: dict[int, int],
        texts: Mapping[int, tuple[TextEncoder, sparse.csr_array]] | None = None,
        groups: np.ndarray | None = None,
    ) -> None:
        rows, texts = features.shape[1], texts or {}
        self._numbers, self._levels = numbers, levels
        self._narrow_categories = int(np.sum(np.cumsum(list(levels.values())) <= MOST_NARROW_LEVELS))
        self._groups = 0 if groups is None else int(groups.max()) + 1
        self._has_few_groups = self._groups <= MOST_NARROW_LEVELS
        self._words = {
            place: (words, np.ravel(tf_idf.mean(axis=0))) for place, (words, tf_idf) in texts.items()
        }
        self._axes = None
        self.pairs: Sequence[Pair] = ()
        if len(self._numbers) > MOST_LINES:
            some = self._lines(features[:, :: 1 + rows // (3 * MOST_LINES)]).matrix[:, 1:]
            self._axes = randomized_svd(some, min(MOST_LINES, len(some)), n_iter=1, random_state=0)[2].T
        self.design = self._design(features, [tf_idf for _, tf_idf in texts.values()], groups)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the rows, which other machines do not need."""
        return {name: value for name, value in vars(self).items() if name != "design"}

    def design_of(self, X: Columns, features: np.ndarray) -> Design:
        """Return the design of other rows, which are in no group."""
        texts = [words.rows(X.columns[place]) for place, (words, _) in self._words.items()]
        return _with_pairs(self._design(features, texts, None), self.pairs, features)

    def sides(
        self, features: np.ndarray, coefficients: np.ndarray, left_out: Collection[int]
    ) -> Iterator[Side]:
        """Yield the side that each feature would have in a pair, from the largest effect to the least."""
        curves, bases = self.terms(coefficients).curves, {basis.feature: basis for basis in self._numbers}
        strengths = (
            curves.effects(features[:, :: 1 + features.shape[1] // MOST_LINES]).var(axis=0).sum(axis=0)
        )
        for feature in curves.features[np.argsort(-strengths, kind="stable")].tolist():
            if feature in self._levels:
                yield Side(feature, np.arange(self._levels[feature] + 1.0))
            elif feature not in left_out:
                yield Side.of_number(bases[feature], features[feature])

    def with_pairs(self, pairs: Sequence[Pair], features: np.ndarray) -> "Additive":
        """Return a copy that also has these pairs."""
        paired = copy(self)
        paired.pairs, paired.design = (*self.pairs, *pairs), _with_pairs(self.design, pairs, features)
        return paired

    def _design(self, features: np.ndarray, texts: list[Any], groups: np.ndarray | None) -> Design:
        rows = features.shape[1]
        narrow = [
            _DesignColumns(hats(basis.knots, features[basis.feature]), basis.shapes, basis.kinds)
            for basis in self._numbers
            if basis.kinds
        ]
        wide = []
        for place, (feature, size) in enumerate(self._levels.items()):
            matrix = indicators(features[feature].astype(int), size)
            if place < self._narrow_categories:
                narrow.append(_DesignColumns(matrix, np.eye(size), ["level"] * size))
            else:
                wide.append(_DesignColumns(matrix, None, ["level"] * size))
        for basis in self._numbers:
            if count := basis.spikes.shape[1]:
                wide.append(
                    _DesignColumns(
                        indicators(basis.spike_codes(features[basis.feature]), count), None, ["spike"] * count
                    )
                )
        for (words, _), tf_idf in zip(self._words.values(), texts, strict=True):
            wide.append(
                _DesignColumns(tf_idf, None, np.where(words.buckets < BUCKETS, "word", "letters").tolist())
            )
        if self._groups:
            matrix = indicators(np.full(rows, -1) if groups is None else groups, self._groups)
            # Only the dense Hessian sees that a curve along a column of the groups would do the same work.
            part, transform = (narrow, np.eye(self._groups)) if self._has_few_groups else (wide, None)
            part.append(_DesignColumns(matrix, transform, ["group"] * self._groups))
        no_pairs = Part(np.empty((rows, 0)), None, np.empty(0, int), [])
        return Design(
            (self._lines(features), no_pairs, _side_by_side(narrow, rows)), _side_by_side(wide, rows)
        )

    def _lines(self, features: np.ndarray) -> Part:
        """Return the part with the intercept and the lines."""
        dtype = np.float64 if len(self._numbers) * features.shape[1] < 2**21 else np.float32
        matrix = np.ones((features.shape[1], 1 + len(self._numbers)), dtype, order="F")
        for place, basis in enumerate(self._numbers, 1):
            matrix[:, place] = basis.line(features[basis.feature])
        blocks = np.arange(matrix.shape[1])
        if self._axes is not None:
            matrix = np.hstack([matrix[:, :1], matrix[:, 1:] @ self._axes])
            # An axis is no column that may or may not matter, so the axes share one variance.
            blocks = np.minimum(blocks[: matrix.shape[1]], 1)
        return Part(np.ascontiguousarray(matrix), None, blocks, ["intercept"] + ["line"] * blocks[-1])

    def terms(self, coefficients: np.ndarray) -> Terms:
        lines, of_pairs, narrow, wide = (_Reader(coefficients[span]) for span in self.design.spans)
        intercept = lines.take(1)[0]
        slopes = lines.rest() if self._axes is None else self._axes @ lines.rest()
        shapes = [narrow.take(len(basis.kinds)) for basis in self._numbers]
        curves = dict(self._level_curves(narrow, wide))
        for basis, slope, shape in zip(self._numbers, slopes, shapes, strict=True):
            curves[basis.feature] = basis.curve(slope, shape, wide.take(basis.spikes.shape[1]))
        words = []
        for position, (encoder, mean_row) in self._words.items():
            coef = wide.take(len(encoder.buckets))
            words.append(WordTerm(position, replace(encoder, coef=coef), mean_row @ coef))
            intercept = intercept + words[-1].mean
        (narrow if self._has_few_groups else wide).take(self._groups)
        pairs = []
        for pair in self.pairs:
            term, mean, effects = pair.term((of_pairs if _is_narrow(pair) else wide).take(pair.size))
            pairs.append(term)
            intercept = intercept + mean
            for side, effect in zip(pair.sides, effects, strict=True):
                places, values = curves[side.feature]
                curves[side.feature] = places, values + along(side.knots, effect, places)
        return Terms(intercept, _curve_term(curves, len(intercept)), words, tuple(pairs))

    def _level_curves(
        self, narrow: "_Reader", wide: "_Reader"
    ) -> Iterator[tuple[int, tuple[np.ndarray, np.ndarray]]]:
        """Yield each category's feature, with its knots and heights. An unknown level has no effect."""
        for place, (feature, size) in enumerate(self._levels.items()):
            effects = (narrow if place < self._narrow_categories else wide).take(size)
            yield feature, (np.arange(size + 1.0), np.vstack([effects, np.zeros(effects.shape[1])]))


def _curve_term(curves: dict[int, tuple[np.ndarray, np.ndarray]], outputs: int) -> CurveTerm:
    """Return the term that has these knots and heights for each feature."""
    knots, heights = [places for places, _ in curves.values()], [values for _, values in curves.values()]
    return CurveTerm(
        np.array(list(curves), int),
        np.cumsum([0, *map(len, knots)]),
        np.concatenate([[], *knots]),
        np.vstack([np.empty((0, outputs)), *heights]),
    )


def _is_narrow(pair: Pair) -> bool:
    return pair.size <= MOST_NARROW_LEVELS / MOST_PAIRS


class _Reader:
    """Hands out a part's coefficients in order."""

    def __init__(self, coefficients: np.ndarray) -> None:
        self._left = coefficients

    def take(self, count: int) -> np.ndarray:
        taken, self._left = self._left[:count], self._left[count:]
        return taken

    def rest(self) -> np.ndarray:
        return self._left
