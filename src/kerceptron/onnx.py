"""Importing this module teaches skl2onnx the estimators and feature maps. Needs the `skl2onnx` extra.

skl2onnx converts the other steps of a pipeline. Each of ours becomes the graph that `export_onnx` writes,
between casts from and to the pipeline's own precision.
"""

from typing import Any

from sklearn.base import is_classifier, is_outlier_detector

from kerceptron import features, svm
from kerceptron._core.estimator import fitted_state
from kerceptron._core.registry import ESTIMATORS
from kerceptron._io.export import onnx_model
from kerceptron._io.export.decisions import label_array
from kerceptron._io.export.graph import OPSET
from kerceptron._runtime.errors import import_extra

__all__: list[str] = []

_skl2onnx = import_extra("skl2onnx", "skl2onnx")
_types = import_extra("skl2onnx.common.data_types", "skl2onnx")
_onnx = import_extra("onnx", "skl2onnx")

_CLASSIFIER_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "nocl": [True, False],
    "output_class_labels": [False, True],
    "raw_scores": [True, False],
}


def _declare_outputs(operator: Any) -> None:
    """Give the outputs the types that skl2onnx gives to those of scikit-learn's own estimators."""
    model, given = operator.raw_operator, operator.inputs[0]
    if len(operator.inputs) > 1:
        raise ValueError(
            f"Under skl2onnx, a {type(model).__name__} takes one matrix, and not {len(operator.inputs)} inputs. "
            "Put a ColumnTransformer before it, or use kerceptron.export_onnx."
        )
    rows = given.get_first_dimension()
    floats = (
        _types.DoubleTensorType if isinstance(given.type, _types.DoubleTensorType) else _types.FloatTensorType
    )
    if is_classifier(model):
        labels = _types.Int64TensorType if _has_whole_labels(model) else _types.StringTensorType
        kinds = [labels([rows]), floats([rows, None if _shows_pairs(model) else len(model.classes_)])]
    elif is_outlier_detector(model):
        kinds = [_types.Int64TensorType([rows, 1]), floats([rows, 1])]
    else:
        is_map = hasattr(model, "transform")
        columns = model.get_feature_names_out() if is_map else fitted_state(model).function.intercept
        kinds = [floats([rows, len(columns)])]
    for output, kind in zip(operator.outputs, kinds, strict=True):
        output.type = kind


def _has_whole_labels(model: Any) -> bool:
    return label_array(model.classes_).dtype != object


def _shows_pairs(model: Any) -> bool:
    return len(model.classes_) > 3 and getattr(model, "decision_function_shape", None) == "ovo"


def _add_prefix(graph: Any, prefix: str) -> None:
    """Rename every value. `onnx.compose.add_prefix` misses the constants that a loop reads from outside."""
    for value in (*graph.input, *graph.output, *graph.initializer):
        value.name = prefix + value.name
    for node in graph.node:
        node.input[:] = [prefix + name for name in node.input]
        node.output[:] = [prefix + name for name in node.output]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _add_prefix(attribute.g, prefix)


class _Splice:
    """One model's graph, added to skl2onnx's. `outputs` maps its outputs' own names to their names there."""

    def __init__(self, scope: Any, operator: Any, container: Any) -> None:
        self._scope, self._container = scope, container
        graph = onnx_model(operator.raw_operator).graph
        if [value.name for value in graph.input] != ["X"]:
            raise ValueError(
                f"This {type(operator.raw_operator).__name__} was fitted on dates or categories, and takes its "
                "own input for each column. Use kerceptron.export_onnx."
            )
        prefix = f"{scope.get_unique_variable_name('kerceptron')}/"
        self.outputs = {value.name: prefix + value.name for value in graph.output}
        _add_prefix(graph, prefix)
        self.cast(operator.inputs[0].full_name, _onnx.TensorProto.DOUBLE, f"{prefix}X")
        container.initializers.extend(graph.initializer)
        container.nodes.extend(graph.node)
        container.node_domain_version_pair_sets.add(("", OPSET))

    def node(self, op: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or self._scope.get_unique_variable_name(op)
        self._container.nodes.append(_onnx.helper.make_node(op, inputs, [output], output, **attributes))
        return output

    def cast(self, value: str, element_type: int, output: str) -> None:
        self.node("Cast", value, output=output, to=element_type)

    def as_matrix(self, value: str) -> str:
        return self.node("Flatten", value, axis=1)


def _class_scores(model: Any, splice: _Splice, container: Any) -> str:
    """Return a classifier's second output: its probabilities if it has them, and otherwise its scores."""
    options = container.get_options(model, {"raw_scores": False, "zipmap": True})
    if "probabilities" in splice.outputs and not options["raw_scores"]:
        return splice.outputs["probabilities"]
    if _shows_pairs(model) and options["zipmap"]:
        raise ValueError(
            'With decision_function_shape="ovo" there is a score for each pair of classes, and not for each '
            'class. Convert with options={"zipmap": False}.'
        )
    scores = splice.as_matrix(splice.outputs["scores"])
    if len(model.classes_) != 2:
        return scores
    negated = splice.node("Neg", scores)
    # skl2onnx gives scikit-learn's SVC the opposite order, and what reads its graph must be able to read ours.
    columns = (scores, negated) if isinstance(model, (svm.SVC, svm.NuSVC)) else (negated, scores)
    return splice.node("Concat", *columns, axis=1)


def _convert(scope: Any, operator: Any, container: Any) -> None:
    model = operator.raw_operator
    if container.target_opset < OPSET:
        raise ValueError(
            f"A {type(model).__name__} needs target_opset={OPSET} or later, not {container.target_opset}."
        )
    splice = _Splice(scope, operator, container)
    if is_classifier(model):
        results = [splice.outputs["prediction"], _class_scores(model, splice, container)]
    else:
        results = [splice.as_matrix(value) for value in splice.outputs.values()]
    for result, output in zip(results, operator.outputs, strict=True):
        splice.cast(result, output.type.to_onnx_type().tensor_type.elem_type, output.full_name)


def _register() -> None:
    estimators = [entry.load() for entry in ESTIMATORS.values()]
    for kind in (*estimators, *(getattr(features, name) for name in features.__all__)):
        options = _CLASSIFIER_OPTIONS if is_classifier(kind()) else None
        _skl2onnx.update_registered_converter(
            kind, f"Kerceptron{kind.__name__}", _declare_outputs, _convert, options=options
        )


_register()
