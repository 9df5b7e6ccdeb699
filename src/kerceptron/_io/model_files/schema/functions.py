"""One record for each kind of fitted function."""

from typing import Any

from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._core.functions.linear import LinearFunction
from kerceptron._core.functions.pairwise import PairwiseExpansion
from kerceptron._core.functions.vote import Updates, Vote, Voters
from kerceptron._io.model_files import checks
from kerceptron._io.model_files.fields import (
    COUNT,
    FLAG,
    NUMBER,
    Array,
    Fields,
    Maybe,
    OneOf,
    Record,
    RowMatrix,
    Several,
    Store,
    choice,
)
from kerceptron._io.model_files.schema import learned
from kerceptron._io.model_files.schema.common import FITTED_KERNEL, indices
from kerceptron._learned.model.cells import CellExpansion
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.model.uncertainty import Interval

VECTORS = "support vectors"


class _SupportVectors(Maybe):
    """A precomputed model has none, which SVC shows as an array of 0 x 0."""

    def write(self, value: Any, store: Store, at: str) -> Any:
        return super().write(value if value.shape[1] else None, store, at)


def expansion_fields(width: str = "features", vectors: str = VECTORS) -> Fields:
    """Return a kernel expansion's fields. `width` and `vectors` name the axes of its vectors' columns and rows.

    Vectors on an axis of their own repeat the support's rows, so they are not counted again.
    """
    return {
        "kernel": FITTED_KERNEL,
        "support": Array(vectors, dtypes="int64 int32"),
        "vectors": _SupportVectors(RowMatrix(vectors, are_training_rows=vectors == VECTORS, width=width)),
        "dual": Array("outputs", vectors),
        "intercept": Array("outputs"),
        "precision": choice("float64", "float32"),
    }


_WEIGHTED_SUMS = {
    "linear": Record(LinearFunction, {"coef": Array("outputs", "features"), "intercept": Array("outputs")}),
    "expansion": Record(KernelExpansion, expansion_fields(), checks.expansion),
}
_PAIRWISE: Fields = {
    "dual": Array("", VECTORS),
    "counts": Array("classes", dtypes="int32"),
    "compressed": FLAG,
}
_UPDATES: Fields = {
    "times": indices("updates"),
    "rows": indices("updates"),
    "steps": Array("updates", "outputs"),
}
_VOTERS: Fields = {
    "updates": Record(Updates, _UPDATES),
    "first_bias": Array("outputs"),
    "bias_input": NUMBER,
    "joint": FLAG,
    "first_w": Maybe(Array("outputs", "features")),
    "missed_rows": Maybe(RowMatrix("missed rows")),
}
_VOTE: Fields = {"average": OneOf(_WEIGHTED_SUMS), "voters": Record(Voters, _VOTERS), "rows_seen": COUNT}
_ON_LIFT = expansion_fields("lifted features")
_CELLS: Fields = {
    **_ON_LIFT,
    "vectors": RowMatrix(VECTORS, width="lifted features", dtypes="float32"),
    "dual": Array("outputs", "centres"),
    "centres": indices("centres"),
    "cells": learned.CELLS,
}
_KERNEL_TERMS = {
    "expansion": Record(KernelExpansion, _ON_LIFT, checks.expansion),
    "cells": Record(CellExpansion, _CELLS, learned.check_cells),
}
_SPREAD = Record(KernelExpansion, expansion_fields("lifted features", "spread vectors"), checks.expansion)
_LEARNED: Fields = {
    "lift": learned.LIFT,
    "kernel_term": OneOf(_KERNEL_TERMS),
    "additive_terms": Several(learned.ADDITIVE_TERM),
    "link": learned.LINK,
    "interval": Maybe(Record(Interval, {"spread": _SPREAD, **learned.INTERVAL}, learned.check_interval)),
    "posterior": Maybe(learned.POSTERIOR),
}
FUNCTIONS = {
    **_WEIGHTED_SUMS,
    "pairwise": Record(PairwiseExpansion, {**expansion_fields(), **_PAIRWISE}, checks.pairwise),
    "vote": Record(Vote, _VOTE, checks.vote),
    "learned": Record(LearnedFunction, _LEARNED, learned.check_function),
}
