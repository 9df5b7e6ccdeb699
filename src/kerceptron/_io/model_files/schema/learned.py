"""The parts of a learned kernel: its encoders, its curves, its additive terms and its link."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kerceptron._io.model_files.fields import (
    COUNT,
    FLAG,
    NUMBER,
    TEXT,
    Array,
    Fields,
    OneOf,
    Record,
    Several,
    Sizes,
    Store,
    Type,
    choice,
    require,
    within,
)
from kerceptron._io.model_files.schema.common import indices
from kerceptron._io.model_files.values import CLASS_WEIGHT
from kerceptron._learned.model.additive import CurveTerm, WordTerm
from kerceptron._learned.model.cells import CellExpansion, Cells
from kerceptron._learned.model.encoders import (
    BUCKETS,
    CYCLES,
    CategoryEncoder,
    LevelEncoder,
    NumberEncoder,
    TextEncoder,
)
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.model.lift import CurveLift
from kerceptron._learned.model.links import LogitLink, ShareLink, TargetLink
from kerceptron._learned.model.uncertainty import Interval, Posterior
from kerceptron.kernels._split import LaplacianTimesRBF

_ENCODER_OF = {
    "number": NumberEncoder,
    "date": NumberEncoder,
    "category": LevelEncoder,
    "text": TextEncoder,
}


def _check_levels(encoder: LevelEncoder, sizes: Sizes, at: str) -> None:
    require(len(set(encoder.levels)) == len(encoder.levels), at, "needs distinct levels")


def _check_category(encoder: CategoryEncoder, sizes: Sizes, at: str) -> None:
    _check_levels(encoder, sizes, at)
    require(encoder.indicators <= len(encoder.levels), at, "has more indicators than levels")
    require(len(encoder.scores) == len(encoder.levels), at, "needs a row of scores for each level")


def _check_text(encoder: TextEncoder, sizes: Sizes, at: str) -> None:
    buckets = encoder.buckets
    require(within(buckets, 2 * BUCKETS) and (np.diff(buckets) > 0).all(), at, "has buckets out of order")
    require(len(buckets) == len(encoder.idf) == len(encoder.coef), at, "needs weights for each bucket")


def _check_lift(lift: CurveLift, sizes: Sizes, at: str) -> None:
    kinds_fit = all(
        isinstance(encoder, _ENCODER_OF[kind])
        for kind, encoder in zip(lift.kinds, lift.encoders, strict=True)
    )
    require(kinds_fit, at, "has an encoder for another kind of column")
    require(
        lift.width > 0 and within(lift.kept, lift.starts[-1]), at, "keeps a feature that no encoder gives"
    )
    _check_curves(lift.width, lift.firsts, lift.knots, at)
    require(len(lift.heights) == 2, at, "needs two heights at each knot")
    require(lift.mixing.shape in ((0, 0), (lift.width, lift.width)), at, "mixes another number of features")
    require((np.diff(lift.is_category.astype(int)) >= 0).all(), at, "has a category before a number")
    for column, is_category, (knots, _) in zip(lift.sources, lift.is_category, lift.curves(), strict=True):
        if isinstance(encoder := lift.encoders[column], LevelEncoder) and is_category:
            require(
                np.array_equal(knots, np.arange(len(encoder.levels) + 1)), at, "needs a knot at each level"
            )


def _rises_to(firsts: np.ndarray, count: int, end: int, least: int) -> bool:
    """Return whether these cut the positions up to `end` into `count` runs of at least `least`."""
    spans_all = len(firsts) == count + 1 and firsts[0] == 0 and firsts[-1] == end
    return bool(spans_all and within(firsts, end + 1) and (np.diff(firsts) >= least).all())


def _check_curves(count: int, firsts: np.ndarray, knots: np.ndarray, at: str) -> None:
    require(_rises_to(firsts, count, len(knots), 2), at, "has curves that do not fit its knots")
    require(np.delete(knots[1:] > knots[:-1], firsts[1:-1] - 1).all(), at, "has knots out of order")


def _check_curve_term(term: CurveTerm, sizes: Sizes, at: str) -> None:
    _check_curves(len(term.features), term.firsts, term.knots, at)
    require(len(term.heights) == len(term.knots), at, "needs heights at each knot")


def check_cells(term: CellExpansion, sizes: Sizes, at: str) -> None:
    cells, count = term.cells, len(term.support)
    require(isinstance(term.vectors, np.ndarray), at, "needs dense vectors")
    require(
        within(term.centres, count) and within(cells.members, count), at, "names a row that it does not hold"
    )
    has_cells = len(cells.prototypes) and _rises_to(
        cells.firsts, len(cells.prototypes), len(cells.members), 0
    )
    require(has_cells, at, "has cells that do not fit their members")


def check_interval(interval: Interval, sizes: Sizes, at: str) -> None:
    require(len(interval.sizes) == 2 and interval.sizes.size, at, "needs the sizes of its errors")
    require(len(interval.multiples) == 3 and interval.multiples.size, at, "needs a table of coverages")
    for keys in (interval.sizes[0], interval.multiples[0]):
        require((keys[1:] >= keys[:-1]).all(), at, "has predictions or coverages out of order")


def check_function(function: LearnedFunction, sizes: Sizes, at: str) -> None:
    lift = function.lift
    link = function.link
    interval = function.interval
    posterior = function.posterior
    require(sizes.get("lifted features") == 2 * lift.width, at, "has vectors of another lift")
    for expansion in (function.kernel_term, *([interval.spread] if interval else [])):
        kernel = expansion.kernel
        require(
            type(kernel) is LaplacianTimesRBF and vars(kernel) == vars(lift.kernel), at, "has another kernel"
        )
    for term in (*function.additive_terms, *([posterior.curves] if posterior else [])):
        if isinstance(term, CurveTerm):
            require(within(term.features, lift.starts[-1]), at, "has a curve that no encoder feeds")
        else:
            require(
                lift.kinds[term.column : term.column + 1] == ("text",), at, "has words in no column of text"
            )
            require(term.words.coef.shape[1] == sizes["outputs"], at, "has words for other outputs")
    if isinstance(link, TargetLink):
        require(sizes["outputs"] == 1, at, "has a link of another size")
    else:
        require(interval is None and posterior is None, at, "has the link of another task")
        require(isinstance(link, LogitLink) or len(link.slopes) == 2, at, "has a link of another size")
    if posterior:
        centres = function.kernel_term.dual.shape[1]
        require(posterior.dual.shape[1] == centres and posterior.dual.size, at, "has draws on other centres")


_TEXT = Record(TextEncoder, {"buckets": indices(""), "idf": Array(""), "coef": Array("", "")}, _check_text)
_ENCODERS = {
    "number": Record(
        NumberEncoder, {"fill": NUMBER, "flags_missing": FLAG, "cycles": Several(choice(*CYCLES))}
    ),
    "category": Record(
        CategoryEncoder,
        {"levels": Several(TEXT), "indicators": COUNT, "scores": Array("", "")},
        _check_category,
    ),
    "levels": Record(LevelEncoder, {"levels": Several(TEXT)}, _check_levels),
    "text": _TEXT,
}
LIFT = Record(
    CurveLift,
    {
        "kinds": Several(choice(*_ENCODER_OF), axis="features"),
        "encoders": Several(OneOf(_ENCODERS), axis="features"),
        "kept": indices(""),
        "firsts": indices(""),
        "knots": Array("knots"),
        "heights": Array("", "knots"),
        "mixing": Array("", ""),
    },
    _check_lift,
)


def _curve_term(outputs: str) -> Record:
    fields: Fields = {
        "features": indices(""),
        "firsts": indices(""),
        "knots": Array(""),
        "heights": Array("", outputs),
    }
    return Record(CurveTerm, fields, _check_curve_term)


ADDITIVE_TERM = OneOf(
    {
        "curves": _curve_term("outputs"),
        "words": Record(WordTerm, {"column": COUNT, "words": _TEXT, "mean": Array("outputs")}),
    }
)
CELLS = Record(
    Cells,
    {
        "prototypes": Array("", "lifted features", dtypes="float32"),
        "firsts": indices(""),
        "members": Array("members", dtypes="int32"),
        "dual": Array("members", "outputs", dtypes="float32"),
    },
)
LINK = OneOf(
    {
        "logits": Record(LogitLink, {}),
        "classes": Record(ShareLink, {"slopes": Array(""), "offsets": Array("classes")}),
        "target": Record(
            TargetLink,
            {**dict.fromkeys(("mean", "scale", "low", "high"), NUMBER), "logarithmic": FLAG},
            added={"logarithmic": False},
        ),
    }
)
# An interval's fields but for its spread, which is a kernel expansion.
INTERVAL: Fields = {
    **dict.fromkeys(("sizes", "multiples"), Array("", "")),
    **dict.fromkeys(("new_level", "reach", "growth"), Array("features")),
    **dict.fromkeys(("farthest", "low", "high"), NUMBER),
}
POSTERIOR = Record(
    Posterior,
    {
        "dual": Array("draws", ""),
        "intercept": Array("draws"),
        "curves": _curve_term("draws"),
        "variance": NUMBER,
        "ridge": NUMBER,
    },
)


class _Constraints(Type):
    """`monotonic_cst`: a dict from column to direction, or one direction for each column."""

    def write(self, value: Any, store: Store, at: str) -> Any:
        is_sequence = value is not None and not isinstance(value, Mapping)
        return CLASS_WEIGHT.write(tuple(np.asarray(value).tolist()) if is_sequence else value, store, at)

    def read(self, stored: Any, store: Store, at: str) -> Any:
        value = CLASS_WEIGHT.read(stored, store, at)
        return list(value) if isinstance(value, tuple) else value


CONSTRAINTS = _Constraints()
