"""A learned kernel as ONNX nodes. Its `function_scores` starts from the features that `encode` gives."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np

from kerceptron._data.columns.column import SECONDS_A_DAY
from kerceptron._io.export import kernels
from kerceptron._io.export.graph import Graph, Value
from kerceptron._io.export.scores import function_scores
from kerceptron._learned.estimator import LearnedKernel, learned_function
from kerceptron._learned.model.additive import CurveTerm
from kerceptron._learned.model.cells import CellExpansion
from kerceptron._learned.model.encoders import (
    COSINE_STEPS,
    CYCLES,
    CategoryEncoder,
    LevelEncoder,
    NumberEncoder,
)
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.model.lift import CurveLift
from kerceptron._learned.model.links import SOFTNESS, Link, LogitLink, TargetLink
from kerceptron._learned.model.pairs import CORNERS, PairTerm
from kerceptron._learned.model.series import SeriesTerm
from kerceptron.features import LearnedLift


def lift_of(model: object) -> CurveLift | None:
    """Return the learned lift that a fitted model starts with, if it has one."""
    if isinstance(model, LearnedKernel):
        return learned_function(model).lift
    return model.lift_ if isinstance(model, LearnedLift) else None


def inputs(graph: Graph, lift: CurveLift, names: Sequence[str] | None) -> Value:
    """Declare one matrix if every column is a number, and else an input for each column. Return the features."""
    if set(lift.kinds) == {"number"}:
        return encode_numbers(lift, graph.input("X", "float64", len(lift.kinds)))
    names = [f"x{j}" for j in range(len(lift.kinds))] if names is None else list(names)
    return encode(lift, list(map(graph.column, names, lift.kinds)), names)


def encode_numbers(lift: CurveLift, X: Value) -> Value:
    if set(lift.kinds) != {"number"}:
        raise ValueError("a learned lift on categories, dates or text must be the first step.")
    return encode(lift, [X.columns(j) for j in range(len(lift.kinds))], [""] * len(lift.kinds))


def encode(lift: CurveLift, cells: Sequence[Value], names: Sequence[str]) -> Value:
    """Return the features of `CurveLift.encode`, transposed to shape (rows, n_features).

    Numbers and dates (days since 1970) are float64, with NaN for a missing value. Categories are strings, with ""
    for a missing value.
    """
    parts = []
    for kind, encoder, column, name in zip(lift.kinds, lift.encoders, cells, names, strict=True):
        if kind == "date":
            # Seconds, rounded to milliseconds. A plain float would be a 1 x 1 table, and give the column a second axis.
            column = (column * np.array([1000.0 * SECONDS_A_DAY])).then("Round") / np.array([1000.0])
        if isinstance(encoder, NumberEncoder):
            parts += _number(encoder, column.with_axis(1))
        elif not isinstance(encoder, LevelEncoder):
            raise ValueError(f"column {name!r} is free text, whose n-grams ONNX cannot hash. Fit without it.")
        else:
            parts += _category(encoder, column)
    return cells[0].graph.node("Concat", *parts, axis=1)


def _number(encoder: NumberEncoder, x: Value) -> list[Value]:
    missing = x.then("IsNaN")
    x = missing.then("Where", encoder.fill, x)
    features = [x, missing.cast()] if encoder.flags_missing else [x]
    for period, start in map(CYCLES.__getitem__, encoder.cycles):
        phase = (x - start - ((x - start) / period).then("Floor") * period) / period
        cosine = (2 * np.pi * (phase + 0.25)).then("Sin")  # Older runtimes lack a float64 Cos.
        features += [phase, (COSINE_STEPS * cosine).then("Round") / COSINE_STEPS]
    return features


def _category(encoder: LevelEncoder, cells: Value) -> list[Value]:
    known = {level: code for code, level in enumerate(encoder.levels)}
    codes = cells.looked_up(known, len(encoder.levels))
    if not isinstance(encoder, CategoryEncoder):
        return [codes.with_axis(1).cast()]
    features = [codes.with_axis(1).is_each_of(encoder.indicators).cast()] if encoder.indicators else []
    if encoder.scores.size:
        features.append(cells.graph.node("Gather", np.vstack([encoder.scores, 0 * encoder.scores[0]]), codes))
    return features


def _curves(values: Value, firsts: np.ndarray, knots: np.ndarray, heights: np.ndarray) -> Value:
    """Return each curve at its column of `values`, in shape (rows, n_curves, n_outputs), as `interpolate` does."""
    graph, curves, lasts = values.graph, np.split(knots, firsts[1:-1]), firsts[1:] - 1
    # A category's codes are their own places. Searching its many knots would be slow.
    is_coded = np.array([np.array_equal(curve, np.arange(len(curve))) for curve in curves])
    searched = np.full((len(curves), np.diff(firsts)[~is_coded].max(initial=2) - 1), np.inf)
    for j in np.flatnonzero(~is_coded):
        searched[j, : len(curves[j]) - 1] = curves[j][1:]
    graph.holds(len(curves) * max(searched.shape[1], heights.shape[1]))
    counted = (values.with_axis(2) >= searched).cast().reduce("Sum", 2, keep=False)
    places = graph.node("Where", is_coded[None], values.then("Floor").then("Max", 0.0), counted)
    left = (places + firsts[:-1].astype(float)).then("Min", lasts.astype(float)).cast("int64")

    widths, rises = np.diff(knots, append=0), np.diff(heights, axis=0, append=0)
    widths[lasts], rises[lasts] = 1, 0
    shares = (values - graph.node("Gather", knots, left)) / graph.node("Gather", widths, left)
    shares = shares.then("Max", 0.0).then("Min", 1.0).with_axis(2)
    return graph.node("Gather", heights, left) + shares * graph.node("Gather", rises, left)


def lifted(lift: CurveLift, features: Value) -> Value:
    """Return `[G | H]`."""
    both = _curves(features.columns(lift.kept), lift.firsts, lift.knots, lift.heights.T)
    G, H = (both.then("Gather", np.int64(half), axis=2) for half in range(2))
    return G.then("Concat", H + H @ lift.mixing if lift.mixing.size else H, axis=1).shaped(2 * lift.width)


@function_scores.register
def _curve_term(term: CurveTerm, features: Value) -> Value:
    if len(term.features) == 0:
        return features.graph.constant(0.0)
    curves = _curves(features.columns(term.features), term.firsts, term.knots, term.heights)
    return curves.reduce("Sum", 1, keep=False)


@function_scores.register
def _pair_term(term: PairTerm, features: Value) -> Value:
    graph, sizes = features.graph, np.array(term.heights.shape[:2], float)
    ranks = np.concatenate([np.arange(size) for size in sizes])[:, None]
    places = _curves(features.columns(term.features), term.firsts, term.knots, ranks).reduce(
        "Sum", 2, keep=False
    )
    left = places.then("Floor").then("Min", sizes[None] - 2)
    down, across = ((places - left).columns([side]) for side in range(2))
    downs, acrosses, heights = (1.0 - down, down), (1.0 - across, across), graph.constant(term.heights)
    corners = (
        downs[a]
        * acrosses[b]
        * graph.node("GatherND", heights, (left + np.array([[a, b]], float)).cast("int64"))
        for a, b in CORNERS
    )
    return reduce(add, corners)


def _last_at_most(rising: np.ndarray, values: Value) -> Value:
    """Return what `last_at_most` does, by bisection."""
    graph, rounds = values.graph, len(rising).bit_length()
    padded = graph.constant(np.append(rising, np.full(2**rounds - len(rising), np.inf)))
    places = values.then("IsNaN").cast("int64")
    for stride in 2 ** np.arange(rounds)[::-1]:
        tried = places + stride
        places = (values >= padded.then("Gather", tried)).then("Where", tried, places)
    return places


@function_scores.register
def _series_term(term: SeriesTerm, features: Value) -> Value:
    graph, index = features.graph, term.index
    times = features.columns([index.time])

    def place(known: np.ndarray, values: Value) -> tuple[Value, Value]:
        places = _last_at_most(known, values)
        return places, graph.node("Gather", known, places).then("Equal", values)

    codes = times - times
    for key, known in zip(index.keys, index.key_values, strict=True):
        digits, is_known = place(known, features.columns([key]))
        # A code that is below 0 stays so, and names no series.
        codes = is_known.then("Where", codes * float(len(known)) + digits.cast(), -1.0)
    series, is_known = place(index.codes, codes)
    series = is_known.then("Where", series, np.int64(len(index.codes)))
    slots = graph.node("Gather", index.slots, _last_at_most(index.starts, times))
    return graph.node("GatherND", term.scores, series.then("Concat", slots, axis=1))


@function_scores.register
def _cell_expansion(term: CellExpansion, X: Value) -> Value:
    """Return the centres' scores plus those of each row's cell. Cells are padded to one size, with weights of 0."""
    graph, cells, sizes = X.graph, term.cells, np.diff(term.cells.firsts)
    graph.require_room(8 * (term.vectors.size + len(sizes) * sizes.max() * (1 + cells.dual.shape[1])))
    is_member = np.arange(max(1, sizes.max())) < sizes[:, None]
    members = np.zeros(is_member.shape, np.int64)
    dual = np.zeros((*is_member.shape, cells.dual.shape[1]))
    members[is_member], dual[is_member] = cells.members, cells.dual
    cell = kernels.matrix(term.kernel, X, cells.prototypes).then("ArgMax", axis=1, keepdims=0)
    vectors = graph.node("Gather", term.vectors, graph.node("Gather", members, cell))
    graph.holds(is_member.shape[1] * max(term.vectors.shape[1], cells.dual.shape[1]))
    values = kernels.against_own_rows(term.kernel, X, vectors, term.vectors.shape[1])
    local = (values.with_axis(2) * graph.node("Gather", dual, cell)).reduce("Sum", 1, keep=False)
    return function_scores(term.on_centres, X) + local


@function_scores.register
def _learned(function: LearnedFunction, features: Value) -> Value:
    scores = function_scores(function.kernel_term, lifted(function.lift, features))
    for term in (*function.additive_terms, *function.pairs):
        scores = scores + function_scores(term, features)
    return _linked(function.link, scores, is_binary=len(function.intercept) == 1)


def _linked(link: Link, scores: Value, *, is_binary: bool) -> Value:
    """Return what the link gives for the sum of the terms."""
    if isinstance(link, LogitLink):
        return scores
    if isinstance(link, TargetLink):
        values = float(link.mean) + float(link.scale) * scores
        values = values.then("Exp") if link.logarithmic else values
        return values.then("Max", link.low).then("Min", link.high)
    shares = (1.0 - scores).then("Concat", scores, axis=1) if is_binary else scores
    sizes = shares.then("Abs") / SOFTNESS
    # Asinh is float32 only.
    softened = shares.then("Sign") * (sizes + (sizes * sizes + 1.0).then("Sqrt")).then("Log")
    logits = float(link.slopes[0]) * shares + float(link.slopes[1]) * softened + link.offsets
    return logits.columns([1]) - logits.columns([0]) if is_binary else logits
