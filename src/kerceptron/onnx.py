"""Importing this module teaches skl2onnx the estimators and feature maps. Needs the `skl2onnx` extra.

skl2onnx converts the other steps of a pipeline. Each of ours becomes the graph that `export_onnx` writes,
between casts from and to the pipeline's own precision.
"""

from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_outlier_detector
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, StackingClassifier
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier

from kerceptron import features, svm
from kerceptron._core.estimator import final_estimator, fitted_state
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
        self._prefix = prefix = f"{scope.get_unique_variable_name('kerceptron')}/"
        self.outputs = {value.name: prefix + value.name for value in graph.output}
        _add_prefix(graph, prefix)
        self.cast(operator.inputs[0].full_name, _onnx.TensorProto.DOUBLE, f"{prefix}X")
        # The graph looks its labels up last, from their positions.
        self._places = [
            node.input[1] for node in graph.node if node.output[0] == self.outputs.get("prediction")
        ]
        container.initializers.extend(graph.initializer)
        container.nodes.extend(graph.node)
        container.node_domain_version_pair_sets.add(("", OPSET))

    def node(self, op: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or self._scope.get_unique_variable_name(op)
        self._container.nodes.append(
            _onnx.helper.make_node(op, inputs, [output], self._prefix + output, **attributes)
        )
        return output

    def constant(self, array: np.ndarray) -> str:
        tensor = _onnx.numpy_helper.from_array(array, self._scope.get_unique_variable_name("constant"))
        self._container.initializers.append(tensor)
        return str(tensor.name)

    def place(self) -> str:
        """Return a classifier's predicted class, as a column of positions."""
        return self.as_matrix(self._places[0])

    def cast(self, value: str, element_type: int, output: str) -> None:
        self.node("Cast", value, output=output, to=element_type)

    def decide_by_score(self, output: Any, wrapper: Any, model: Any) -> None:
        """Make one against rest compare this member's score, as it does in Python, and not its probability."""
        reached, chooser = {output.full_name}, None
        while chooser is None:
            readers = [node for node in self._container.nodes if not reached.isdisjoint(node.input)]
            chooser = next((node for node in readers if node.op_type == "ArgMax"), None)
            if reached >= (further := {name for node in readers for name in node.output}) and chooser is None:
                raise ValueError(
                    "This version of skl2onnx cannot give one against rest the labels of Python."
                )
            reached |= further
        is_member = self.constant(np.array([final_estimator(each) is model for each in wrapper.estimators_]))
        score = self.node("CastLike", self.as_matrix(self.outputs["scores"]), chooser.input[0])
        chooser.input[0] = self.node("Where", is_member, score, chooser.input[0])

    def as_matrix(self, value: str) -> str:
        return self.node("Flatten", value, axis=1)


def _wrapper_of(model: Any, scope: Any) -> Any:
    """Return the classifier that computes its answers from this model's, or None if the graph gives them as they are."""
    for operator in scope.operators.values():
        wrapper = operator.raw_operator
        members = [
            *getattr(wrapper, "estimators_", ()),
            getattr(wrapper, "final_estimator_", None),
            *(fold.estimator for fold in getattr(wrapper, "calibrated_classifiers_", ())),
        ]
        if not isinstance(wrapper, MultiOutputClassifier) and any(
            final_estimator(each) is model for each in members
        ):
            return wrapper
    return None


def _method_read(model: Any, wrapper: Any, container: Any) -> str:
    """Return the method whose answers the second output stands for.

    skl2onnx's wrappers read that output alone, whichever method they call in Python.
    """
    if isinstance(wrapper, (CalibratedClassifierCV, OneVsOneClassifier)):
        return "decision_function"
    if isinstance(wrapper, AdaBoostClassifier) or getattr(wrapper, "voting", None) == "hard":
        return "predict"
    if isinstance(wrapper, StackingClassifier):
        for member, method in zip(wrapper.estimators_, wrapper.stack_method_, strict=False):
            if final_estimator(member) is model:
                return str(method)
    wants_scores = _wants_scores(model, container) or _wants_scores(wrapper, container)
    return "predict_proba" if hasattr(model, "predict_proba") and not wants_scores else "decision_function"


def _wants_scores(model: Any, container: Any) -> bool:
    is_known = model is not None and container.has_options(model, "raw_scores")
    return is_known and container.get_options(model, {"raw_scores": False})["raw_scores"]


def _class_scores(model: Any, wrapper: Any, splice: _Splice, container: Any) -> str:
    """Return a classifier's second output, which has a column for each class unless its reader needs otherwise."""
    method, is_binary = _method_read(model, wrapper, container), len(model.classes_) == 2
    is_stacked = (
        isinstance(wrapper, StackingClassifier) and final_estimator(wrapper.final_estimator_) is not model
    )
    if method == "predict":
        if is_stacked:
            raise ValueError('skl2onnx cannot stack labels. Use stack_method="auto".')
        return splice.node(
            "Equal", splice.place(), splice.constant(np.arange(len(model.classes_), dtype=np.int64))
        )
    if method == "predict_proba":
        probabilities = splice.outputs["probabilities"]
        # A stack of two classes takes one column from each member. skl2onnx picks it only if all give probabilities.
        if is_stacked and is_binary and set(wrapper.stack_method_) != {"predict_proba"}:
            return splice.node("Gather", probabilities, splice.constant(np.array([1], np.int64)), axis=1)
        return probabilities
    if _shows_pairs(model) and wrapper is None and container.get_options(model, {"zipmap": True})["zipmap"]:
        raise ValueError(
            'With decision_function_shape="ovo" there is a score for each pair of classes, and not for each '
            'class. Convert with options={"zipmap": False}.'
        )
    if isinstance(wrapper, BaggingClassifier) and not hasattr(model, "predict_proba"):
        raise ValueError("skl2onnx cannot count the votes of a BaggingClassifier. Fit with probability=True.")
    scores = splice.as_matrix(splice.outputs["scores"])
    if not is_binary or is_stacked:
        return scores
    negated = splice.node("Neg", scores)
    if isinstance(wrapper, OneVsRestClassifier) and not _wants_scores(wrapper, container):
        # It takes the score for a probability, and compares that with one half.
        scores = splice.node("Add", scores, splice.constant(np.array([0.5])))
    # skl2onnx gives a lone SVC of scikit-learn the opposite order, and what reads its graph must be able to read ours.
    is_reversed = wrapper is None and isinstance(model, (svm.SVC, svm.NuSVC))
    return splice.node("Concat", *((scores, negated) if is_reversed else (negated, scores)), axis=1)


def _convert(scope: Any, operator: Any, container: Any) -> None:
    model = operator.raw_operator
    if container.target_opset < OPSET:
        raise ValueError(
            f"A {type(model).__name__} needs target_opset={OPSET} or later, not {container.target_opset}."
        )
    splice = _Splice(scope, operator, container)
    if is_classifier(model):
        wrapper = _wrapper_of(model, scope)
        results = [splice.outputs["prediction"], _class_scores(model, wrapper, splice, container)]
        if isinstance(wrapper, OneVsRestClassifier) and wrapper.label_binarizer_.y_type_ == "multiclass":
            splice.decide_by_score(operator.outputs[1], wrapper, model)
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
