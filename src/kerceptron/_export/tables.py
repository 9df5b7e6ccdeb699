"""The parts of a graph that only a table model has: its columns as inputs, and its cut-off."""

import numpy as np

from kerceptron._estimators.classifier import Classifier
from kerceptron._export import learned
from kerceptron._export.decisions import class_outputs, labels_at, outputs
from kerceptron._export.graph import Graph, Value
from kerceptron._reading import Categories, canonical
from kerceptron._tables.encoding import CategoricalColumn, ColumnEncoding, SparseEncoding
from kerceptron._tables.model import TableModel
from kerceptron._tables.typed import SECONDS_A_DAY, TypedEncoding


def encode(graph: Graph, model: TableModel) -> Value:
    """Declare the graph's inputs, and return the features that the estimator's function starts from."""
    encoding, lift = model.encoding, learned.lift_of(model.estimator)
    if lift and isinstance(encoding, TypedEncoding):
        return learned.encode(lift, _typed(graph, encoding), encoding.order)
    graph.holds(encoding.feature_count)
    X = _libsvm(graph, encoding) if isinstance(encoding, SparseEncoding) else _columns(graph, encoding)
    X = graph.maximum(X, 0.0) if encoding.non_negative else X
    return learned.encode_numbers(lift, X) if lift else X


def _typed(graph: Graph, encoding: TypedEncoding) -> list[Value]:
    """Take the same inputs as any other table model: dates in days, and categories in their usual spellings."""
    known, cells = {column.name: column for column in encoding.categorical}, []
    for name, kind in zip(encoding.order, encoding.kinds, strict=True):
        column = graph.input(name, "float64" if kind in ("number", "date") else "object")
        if kind == "date":
            # A plain float would become a 1 x 1 table, and give the column a second axis.
            column = (column * np.array([1000.0 * SECONDS_A_DAY])).then("Round") / np.array([1000.0])
        elif name in known:
            spellings, places = _spellings(known[name])
            # Any other value is one that the model does not know.
            column = column.then(
                "LabelEncoder",
                domain="ai.onnx.ml",
                keys_strings=spellings,
                values_strings=[known[name].values[place] if place >= 0 else " " for place in places],
                default_string=" ",
            )
        cells.append(column)
    graph.describe_inputs(encoding.order, encoding.kinds)
    return cells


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
    graph.describe_inputs(encoding.numeric_names + encoding.categorical_names, kinds)
    return graph.node("Concat", *parts, axis=1)


def _spellings(column: CategoricalColumn) -> tuple[list[str], list[int]]:
    """Return the usual spellings of the column's values, and the position of each among those.

    ONNX cannot fold case beyond ASCII without a locale, so they are listed instead.
    """
    cases = (str, str.lower, str.upper, str.title, str.capitalize)
    spellings = list(dict.fromkeys(case(value) for case in cases for value in column.values))
    own = set(column.values)
    values = [text if text in own else canonical(text) for text in spellings]
    return spellings, column.positions(Categories.from_spellings(values, np.arange(len(values)))).tolist()


def _one_hot(cells: Value, column: CategoricalColumn) -> Value:
    spellings, positions = _spellings(column)
    places = cells.then(
        "LabelEncoder", domain="ai.onnx.ml", keys_strings=spellings, values_int64s=positions, default_int64=-1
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
