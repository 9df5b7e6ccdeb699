"""The parts of a learned kernel: its encoders, its curves and its link."""

import numpy as np

from kerceptron._functions.encoders import BUCKETS, CYCLES, CategoryEncoder, NumberEncoder, TextEncoder
from kerceptron._functions.learned import ClassLink, LearnedFunction, TargetLink
from kerceptron._functions.lift import CurveLift
from kerceptron._model_files.fields import (
    COUNT,
    FLAG,
    NUMBER,
    TEXT,
    Array,
    OneOf,
    Record,
    Several,
    Sizes,
    choice,
    require,
    within,
)
from kerceptron._model_files.schema.common import indices
from kerceptron.kernels._split import LaplacianTimesRBF

_ENCODER_OF = {
    "number": NumberEncoder,
    "date": NumberEncoder,
    "category": CategoryEncoder,
    "text": TextEncoder,
}


def _check_category(encoder: CategoryEncoder, sizes: Sizes, at: str) -> None:
    require(
        encoder.indicators <= len(set(encoder.levels)) == len(encoder.levels), at, "needs distinct levels"
    )
    require(len(encoder.scores) == len(encoder.levels), at, "needs a row of scores for each level")


def _check_text(encoder: TextEncoder, sizes: Sizes, at: str) -> None:
    buckets = encoder.buckets
    require(within(buckets, 2 * BUCKETS) and (np.diff(buckets) > 0).all(), at, "has buckets out of order")
    require(len(buckets) == len(encoder.idf) == len(encoder.coef), at, "needs weights for each bucket")


def _check_lift(lift: CurveLift, sizes: Sizes, at: str) -> None:
    kinds_fit = all(
        type(encoder) is _ENCODER_OF[kind] for kind, encoder in zip(lift.kinds, lift.encoders, strict=True)
    )
    require(kinds_fit, at, "has an encoder for another kind of column")
    require(
        lift.width > 0 and within(lift.kept, lift.starts[-1]), at, "keeps a feature that no encoder gives"
    )
    firsts = lift.firsts
    spans_knots = len(firsts) == lift.width + 1 and firsts[0] == 0 and firsts[-1] == len(lift.knots)
    require(
        spans_knots and within(firsts, len(lift.knots) + 1) and (np.diff(firsts) > 1).all(),
        at,
        "has curves that do not fit its knots",
    )
    require(len(lift.heights) == 2, at, "needs two heights at each knot")
    require(all((knots[1:] > knots[:-1]).all() for knots, _ in lift.curves()), at, "has knots out of order")
    require(lift.mixing.shape in ((0, 0), (lift.width, lift.width)), at, "mixes another number of features")


def check_function(function: LearnedFunction, sizes: Sizes, at: str) -> None:
    link, width = function.link, function.lift.width
    require(sizes.get("lifted features") == 2 * width, at, "has vectors of another lift")
    for expansion in filter(None, (function.ridge, function.spread)):
        kernel = expansion.kernel
        require(type(kernel) is LaplacianTimesRBF and kernel.split == width, at, "has another kernel")
    require(isinstance(link, TargetLink) == (function.spread is not None), at, "has the link of another task")
    require(
        len(link.slopes) == 2 if isinstance(link, ClassLink) else sizes["outputs"] == 1,
        at,
        "has a link of another size",
    )


_ENCODERS = {
    "number": Record(
        NumberEncoder, {"fill": NUMBER, "flags_missing": FLAG, "cycles": Several(choice(*CYCLES))}
    ),
    "category": Record(
        CategoryEncoder,
        {"levels": Several(TEXT), "indicators": COUNT, "scores": Array("", "")},
        _check_category,
    ),
    "text": Record(
        TextEncoder, {"buckets": indices(""), "idf": Array(""), "coef": Array("", "")}, _check_text
    ),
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
LINK = OneOf(
    {
        "classes": Record(ClassLink, {"slopes": Array(""), "offsets": Array("classes")}),
        "target": Record(TargetLink, dict.fromkeys(("mean", "scale", "low", "high"), NUMBER)),
    }
)
