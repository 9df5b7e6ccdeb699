"""The parts of a graph that only a table model has: its columns as inputs, and its cut-off."""

import json

import numpy as np

from kerceptron._estimators.classifier import Classifier
from kerceptron._export.decisions import class_outputs, labels_at, outputs
from kerceptron._export.graph import Graph, Value
from kerceptron._reading import Categories, canonical
from kerceptron._tables.encoding import CategoricalColumn, ColumnEncoding, Encoding, SparseEncoding
from kerceptron._tables.model import TableModel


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
    values = [text if text in column.values else canonical(text) for text in spellings]
    places = cells.then(
        "LabelEncoder",
        domain="ai.onnx.ml",
        keys_strings=spellings,
        values_int64s=column.positions(Categories.from_spellings(values, np.arange(len(values)))).tolist(),
        default_int64=-1,
    )
    return places.with_axis(1).is_each_of(len(column.values)).cast()


def table_outputs(model: TableModel, X: Value) -> dict[str, Value]:
    """Return the estimator's outputs, with the table's own labels and its cut-off."""
    if not isinstance(model.estimator, Classifier):
        return outputs(model.estimator, X)
    place, scores, probabilities = class_outputs(model.estimator, X)
    if model.cutoff and probabilities:
        positive = model.classes.index(model.cutoff.positive)
        is_positive = probabilities.columns([positive]) >= model.cutoff.threshold
        place = is_positive.then("Where", np.int64(positive), np.int64(1 - positive))
    results = {"prediction": labels_at(model.labels, place), "scores": scores}
    return results | ({"probabilities": probabilities} if probabilities else {})
