"""From a graph's inputs to an estimator's features: a table's encoding, scalers and feature maps."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from kerceptron._export import kernels
from kerceptron._export.graph import Graph, Value
from kerceptron._reading import Categories
from kerceptron.features import Fourier, Lift, Nystroem
from kerceptron.tables._encoding import CategoricalColumn, ColumnEncoding, Encoding, SparseEncoding


def encode(graph: Graph, encoding: Encoding) -> Value:
    graph.holds(encoding.feature_count)
    X = _libsvm(graph, encoding) if isinstance(encoding, SparseEncoding) else _columns(graph, encoding)
    return graph.maximum(X, 0.0) if encoding.non_negative else X


def _libsvm(graph: Graph, encoding: SparseEncoding) -> Value:
    graph.metadata["index_base"] = str(encoding.base)
    X = graph.input("X", "float64", encoding.width).columns(encoding.columns)
    return X / encoding.scale - encoding.offset / encoding.scale


def _columns(graph: Graph, encoding: ColumnEncoding) -> Value:
    parts = []
    if numeric := encoding.numeric:
        X = graph.node(
            "Concat", *(graph.input(column.name, "float64").with_axis(1) for column in numeric), axis=1
        )
        fill, offset, scale = np.array([(column.fill, column.offset, column.scale) for column in numeric]).T
        parts.append((X.then("IsNaN").then("Where", fill, X) - offset) / scale)
    parts += [_one_hot(graph.input(column.name, "object"), column) for column in encoding.categorical]
    kinds = [column.type.kind for column in numeric] + ["category"] * len(encoding.categorical)
    columns = zip(graph.input_names, encoding.numeric_names + encoding.categorical_names, kinds, strict=True)
    graph.metadata["columns"] = json.dumps([{"input": a, "column": b, "kind": c} for a, b, c in columns])
    return graph.node("Concat", *parts, axis=1)


def _one_hot(cells: Value, column: CategoricalColumn) -> Value:
    # ONNX cannot fold case beyond ASCII without a locale, so the usual spellings are listed instead.
    cases = (str, str.lower, str.upper, str.title, str.capitalize)
    spellings = list(dict.fromkeys(case(value) for case in cases for value in column.values))
    places = cells.then(
        "LabelEncoder",
        domain="ai.onnx.ml",
        keys_strings=spellings,
        values_int64s=column.positions(Categories.from_cells(spellings)).tolist(),
        default_int64=-1,
    )
    return places.with_axis(1).is_each_of(len(column.values)).cast()


def _standard(scaler: StandardScaler, X: Value) -> Value:
    X = X - scaler.mean_ if scaler.with_mean else X
    return (X / scaler.scale_ if scaler.with_std else X).shaped(scaler.n_features_in_)


def _min_max(scaler: MinMaxScaler, X: Value) -> Value:
    X, (low, high) = X * scaler.scale_ + scaler.min_, map(float, scaler.feature_range)
    return (X.then("Max", low).then("Min", high) if scaler.clip else X).shaped(scaler.n_features_in_)


def _lift(lift: Lift, X: Value) -> Value:
    return X.then("Concat", (X * X).reduce("Sum", 1), axis=1).shaped(X.shape[0] + 1)


def _nystroem(nystroem: Nystroem, X: Value) -> Value:
    K = kernels.matrix(nystroem.kernel_, X, nystroem.components_)
    return (K @ nystroem.normalization_.T).shaped(len(nystroem.normalization_))


def _fourier(fourier: Fourier, X: Value) -> Value:
    count = len(fourier.random_offset_)
    # ONNX Runtime has had a float64 sine for much longer than a cosine.
    waves = (X @ fourier.random_weights_ + (fourier.random_offset_ + np.pi / 2)).then("Sin")
    return (np.sqrt(2 / count) * waves).shaped(count)


TRANSFORMS: dict[type, Callable[[Any, Value], Value]] = {
    StandardScaler: _standard,
    MinMaxScaler: _min_max,
    Lift: _lift,
    Nystroem: _nystroem,
    Fourier: _fourier,
}


def transform(step: Any, X: Value) -> Value:
    features = TRANSFORMS[type(step)](step, X)
    X.graph.holds(features.shape[0])
    return features
