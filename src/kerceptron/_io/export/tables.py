"""The parts of a graph that only a table model has: its columns as inputs, and its cut-off."""

from dataclasses import astuple

import numpy as np

from kerceptron._core.classifier import Classifier
from kerceptron._data.columns import Column
from kerceptron._data.columns.profile import Profile
from kerceptron._data.columns.spelling import canonical
from kerceptron._io.export import learned
from kerceptron._io.export.decisions import class_outputs, outputs
from kerceptron._io.export.graph import Graph, Value
from kerceptron._table_model.encoding import ColumnEncoding, SparseEncoding, level_positions
from kerceptron._table_model.model import TableModel


def _encode(graph: Graph, model: TableModel) -> Value:
    """Declare the graph's inputs, and return the features that the estimator's function starts from."""
    encoding, lift = model.encoding, learned.lift_of(model.estimator)
    if isinstance(encoding, ColumnEncoding) and encoding.scales is None:
        assert lift is not None
        return learned.encode(lift, [_typed(graph, each) for each in encoding.profiles], list(encoding.kinds))
    graph.holds(encoding.feature_count)
    X = _libsvm(graph, encoding) if isinstance(encoding, SparseEncoding) else _columns(graph, encoding)
    X = graph.maximum(X, 0.0) if encoding.non_negative else X
    return learned.encode_numbers(lift, X) if lift else X


def _typed(graph: Graph, profile: Profile) -> Value:
    """Declare a column's input, and return it with levels as learned."""
    cells = graph.column(profile.name, profile.kind)
    if profile.kind != "category":
        return cells
    # A blank is no level, so it stands for any value that the model does not know.
    levels = (*profile.levels, " ")
    return cells.looked_up({text: levels[place] for text, place in _spellings(profile).items()}, " ")


def _libsvm(graph: Graph, encoding: SparseEncoding) -> Value:
    graph.metadata["index_base"] = encoding.base
    X = graph.input("X", "float64", encoding.width).columns(encoding.columns)
    return X / encoding.scale - encoding.offset / encoding.scale


def _columns(graph: Graph, encoding: ColumnEncoding) -> Value:
    parts = []
    if numeric := encoding.numbers:
        cells = [graph.column(column.name, column.kind).with_axis(1) for column, _ in numeric]
        X = graph.node("Concat", *cells, axis=1)
        fill, offset, scale = np.array([astuple(number) for _, number in numeric]).T
        parts.append((X.then("IsNaN").then("Where", fill, X) - offset) / scale)
    for column in encoding.categories:
        places = graph.column(column.name, column.kind).looked_up(_spellings(column), -1)
        parts.append(places.with_axis(1).is_each_of(len(column.levels)).cast())
    return graph.node("Concat", *parts, axis=1)


def _spellings(column: Profile) -> dict[str, int]:
    """Return the usual spellings of the column's values, each with its position among those, or -1.

    ONNX cannot fold case beyond ASCII without a locale, so they are listed instead.
    """
    cases = (str, str.lower, str.upper, str.title, str.capitalize)
    spellings = list(dict.fromkeys(case(value) for case in cases for value in column.levels))
    levels = set(column.levels)
    values = [text if text in levels else canonical(text) for text in spellings]
    written = Column.of_spellings(column.name, values, np.arange(len(values)))
    return dict(zip(spellings, level_positions(written, column.levels).tolist(), strict=True))


def table_outputs(graph: Graph, model: TableModel) -> dict[str, Value]:
    """Return the estimator's outputs, with the table's own labels, its cut-off and its exposure."""
    X = _encode(graph, model)
    if isinstance(model.estimator, Classifier):
        cutoff = None if model.threshold is None else (model.positive_position, model.threshold)
        return class_outputs(model.estimator, X, model.labels, cutoff)
    results = outputs(model.estimator, X)
    if model.exposure is not None:
        results["prediction"] *= graph.column(model.exposure.name, "number")
    return results
