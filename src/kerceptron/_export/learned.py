"""A learned kernel as ONNX nodes. Its `function_scores` starts from the features that `encode` gives."""

from collections.abc import Sequence

import numpy as np

from kerceptron._estimators.base import fitted_state
from kerceptron._estimators.learned import LearnedKernel
from kerceptron._export.graph import Graph, Value
from kerceptron._export.scores import function_scores
from kerceptron._functions.encoders import COSINE_STEPS, CYCLES, CategoryEncoder, NumberEncoder
from kerceptron._functions.learned import SOFTNESS, LearnedFunction, TargetLink
from kerceptron._functions.lift import CurveLift
from kerceptron.features import LearnedLift


def lift_of(model: object) -> CurveLift | None:
    """Return the learned lift that a fitted model starts with, if it has one."""
    if isinstance(model, LearnedKernel) and isinstance(
        function := fitted_state(model).function, LearnedFunction
    ):
        return function.lift
    return model.lift_ if isinstance(model, LearnedLift) else None


def inputs(graph: Graph, lift: CurveLift, names: Sequence[str] | None) -> Value:
    """Declare one matrix if every column is a number, and else an input for each column. Return the features."""
    if set(lift.kinds) == {"number"}:
        return encode_numbers(lift, graph.input("X", "float64", len(lift.kinds)))
    names = [f"x{j}" for j in range(len(lift.kinds))] if names is None else list(names)
    cells = [
        graph.input(name, "float64" if kind in ("number", "date") else "object")
        for name, kind in zip(names, lift.kinds, strict=True)
    ]
    graph.describe_inputs(names, lift.kinds)
    return encode(lift, cells, names)


def encode_numbers(lift: CurveLift, X: Value) -> Value:
    if set(lift.kinds) != {"number"}:
        raise ValueError("a learned lift on categories, dates or text must be the first step.")
    return encode(lift, [X.columns(j) for j in range(len(lift.kinds))], [""] * len(lift.kinds))


def encode(lift: CurveLift, cells: Sequence[Value], names: Sequence[str]) -> Value:
    """As `CurveLift.encode`, with a row for each row. Numbers and dates (seconds since 1970) are float64, with NaN for
    a missing value. Categories are strings, with "" for a missing value.
    """
    parts = []
    for encoder, column, name in zip(lift.encoders, cells, names, strict=True):
        if isinstance(encoder, NumberEncoder):
            parts += _number(encoder, column.with_axis(1))
        elif not isinstance(encoder, CategoryEncoder):
            raise ValueError(f"column {name!r} is free text, whose n-grams ONNX cannot hash. Fit without it.")
        elif encoder.levels:
            parts += _category(encoder, column)
    return cells[0].graph.node("Concat", *parts, axis=1).columns(lift.kept)


def _number(encoder: NumberEncoder, x: Value) -> list[Value]:
    missing = x.then("IsNaN")
    x = missing.then("Where", encoder.fill, x)
    features = [x, missing.cast()] if encoder.flags_missing else [x]
    for period, start in map(CYCLES.__getitem__, encoder.cycles):
        phase = (x - start - ((x - start) / period).then("Floor") * period) / period
        cosine = (2 * np.pi * (phase + 0.25)).then("Sin")  # Older runtimes lack a float64 Cos.
        features += [phase, (COSINE_STEPS * cosine).then("Round") / COSINE_STEPS]
    return features


def _category(encoder: CategoryEncoder, cells: Value) -> list[Value]:
    count = len(encoder.levels)
    codes = cells.then(
        "LabelEncoder",
        domain="ai.onnx.ml",
        keys_strings=list(encoder.levels),
        values_int64s=list(range(count)),
        default_int64=count,
    )
    features = [codes.with_axis(1).is_each_of(encoder.indicators).cast()] if encoder.indicators else []
    if encoder.scores.size:
        features.append(cells.graph.node("Gather", np.vstack([encoder.scores, 0 * encoder.scores[0]]), codes))
    return features


def lifted(lift: CurveLift, features: Value) -> Value:
    """`[G | H]`. Each piece of a curve is a ramp from 0 to 1, so the curves and the mixing are one product."""
    pieces = np.setdiff1d(np.arange(len(lift.knots)), lift.firsts[1:] - 1)
    owners = lift.firsts.searchsorted(pieces, "right") - 1
    rises = np.zeros((len(pieces), 2, lift.width))
    rises[np.arange(len(pieces)), :, owners] = (lift.heights[:, pieces + 1] - lift.heights[:, pieces]).T
    features.graph.holds(len(pieces))
    ramps = (features.columns(owners) - lift.knots[pieces]) / (lift.knots[pieces + 1] - lift.knots[pieces])
    return (ramps.then("Max", 0.0).then("Min", 1.0) @ lift.mix(rises.reshape(len(pieces), -1))).shaped(
        2 * lift.width
    )


@function_scores.register
def _learned(function: LearnedFunction, X: Value) -> Value:
    scores, link = function_scores(function.ridge, lifted(function.lift, X)), function.link
    if isinstance(link, TargetLink):
        return (link.mean + link.scale * scores).then("Max", link.low).then("Min", link.high)
    is_binary = len(function.intercept) == 1
    shares = (1.0 - scores).then("Concat", scores, axis=1) if is_binary else scores
    sizes = shares.then("Abs") / SOFTNESS
    # Asinh is float32 only.
    softened = shares.then("Sign") * (sizes + (sizes * sizes + 1.0).then("Sqrt")).then("Log")
    logits = float(link.slopes[0]) * shares + float(link.slopes[1]) * softened + link.offsets
    return logits.columns([1]) - logits.columns([0]) if is_binary else logits
