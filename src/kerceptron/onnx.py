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
from kerceptron._io.export import add_model
from kerceptron._io.export.decisions import label_array
from kerceptron._io.export.graph import OPSET, Graph, Value
from kerceptron._runtime.errors import import_extra

__all__: list[str] = []

_skl2onnx = import_extra("skl2onnx", "skl2onnx")
_types = import_extra("skl2onnx.common.data_types", "skl2onnx")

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
    is_double = isinstance(given.type, _types.DoubleTensorType)
    floats = _types.DoubleTensorType if is_double else _types.FloatTensorType
    if is_classifier(model):
        is_text = label_array(model.classes_).dtype == object
        labels = _types.StringTensorType if is_text else _types.Int64TensorType
        kinds = [labels([rows]), floats([rows, None if _shows_pairs(model) else len(model.classes_)])]
    elif is_outlier_detector(model):
        kinds = [_types.Int64TensorType([rows, 1]), floats([rows, 1])]
    else:
        is_map = hasattr(model, "transform")
        columns = model.get_feature_names_out() if is_map else fitted_state(model).function.intercept
        kinds = [floats([rows, len(columns)])]
    for output, kind in zip(operator.outputs, kinds, strict=True):
        output.type = kind


def _shows_pairs(model: Any) -> bool:
    return len(model.classes_) > 3 and getattr(model, "decision_function_shape", None) == "ovo"


def _decide_by_score(score: Value, is_member: np.ndarray, output: str, nodes: list[Any]) -> None:
    """Make one against rest compare this member's score, as it does in Python, and not its probability."""
    reached, chooser = {output}, None
    while chooser is None:
        readers = [node for node in nodes if not reached.isdisjoint(node.input)]
        chooser = next((node for node in readers if node.op_type == "ArgMax"), None)
        if reached >= (further := {name for node in readers for name in node.output}) and chooser is None:
            raise ValueError("This version of skl2onnx cannot give one against rest the labels of Python.")
        reached |= further
    compared = Value(score.graph, chooser.input[0])
    chooser.input[0] = score.graph.node("Where", is_member, score.then("CastLike", compared), compared).name


def _wrapper_of(model: Any, scope: Any) -> Any:
    """Return the classifier that computes its answers from this model's, or None if the graph gives them as they are."""
    for operator in scope.operators.values():
        wrapper = operator.raw_operator
        members = [
            *getattr(wrapper, "estimators_", ()),
            getattr(wrapper, "final_estimator_", None),
            *(fold.estimator for fold in getattr(wrapper, "calibrated_classifiers_", ())),
        ]
        is_member = any(final_estimator(each) is model for each in members)
        if is_member and not isinstance(wrapper, MultiOutputClassifier):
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


def _class_scores(model: Any, wrapper: Any, outputs: dict[str, Value], container: Any) -> Value:
    """Return a classifier's second output, which has a column for each class unless its reader needs otherwise."""
    method, is_binary = _method_read(model, wrapper, container), len(model.classes_) == 2
    is_stack = isinstance(wrapper, StackingClassifier)
    is_stacked = is_stack and final_estimator(wrapper.final_estimator_) is not model
    if method == "predict":
        if is_stacked:
            raise ValueError('skl2onnx cannot stack labels. Use stack_method="auto".')
        return outputs["prediction"].with_axis(1).is_each_of(len(model.classes_))
    if method == "predict_proba":
        # A stack of two classes takes one column from each member. skl2onnx picks it only if all give probabilities.
        is_single = is_stacked and is_binary and set(wrapper.stack_method_) != {"predict_proba"}
        return outputs["probabilities"].columns([1]) if is_single else outputs["probabilities"]
    if _shows_pairs(model) and wrapper is None and container.get_options(model, {"zipmap": True})["zipmap"]:
        raise ValueError(
            'With decision_function_shape="ovo" there is a score for each pair of classes, and not for each '
            'class. Convert with options={"zipmap": False}.'
        )
    if isinstance(wrapper, BaggingClassifier) and not hasattr(model, "predict_proba"):
        raise ValueError("skl2onnx cannot count the votes of a BaggingClassifier. Fit with probability=True.")
    scores = outputs["scores"].then("Flatten")
    if not is_binary or is_stacked:
        return scores
    negated = -scores
    if isinstance(wrapper, OneVsRestClassifier) and not _wants_scores(wrapper, container):
        # It takes the score for a probability, and compares that with one half.
        scores = scores + 0.5
    # skl2onnx gives a lone SVC of scikit-learn the opposite order, and what reads its graph must be able to read ours.
    is_reversed = wrapper is None and isinstance(model, (svm.SVC, svm.NuSVC))
    return scores.graph.node("Concat", *((scores, negated) if is_reversed else (negated, scores)), axis=1)


def _convert(scope: Any, operator: Any, container: Any) -> None:
    model = operator.raw_operator
    if container.target_opset < OPSET:
        raise ValueError(
            f"A {type(model).__name__} needs target_opset={OPSET} or later, not {container.target_opset}."
        )
    graph = Graph(suffix=f" of {scope.get_unique_variable_name('kerceptron')}")
    outputs = add_model(graph, model)
    if "columns" in graph.metadata:
        raise ValueError(
            f"This {type(model).__name__} was fitted on dates or categories, and takes its own input for each "
            "column. Use kerceptron.export_onnx."
        )
    given = Value(graph, operator.inputs[0].full_name)
    given.then("Cast", to=graph.element_type("float64"), into=graph.inputs[0].name)
    if is_classifier(model):
        wrapper = _wrapper_of(model, scope)
        results = [graph.labelled(outputs)["prediction"], _class_scores(model, wrapper, outputs, container)]
        if isinstance(wrapper, OneVsRestClassifier) and wrapper.label_binarizer_.y_type_ == "multiclass":
            is_member = np.array([final_estimator(each) is model for each in wrapper.estimators_])
            score = outputs["scores"].then("Flatten")
            _decide_by_score(score, is_member, operator.outputs[1].full_name, container.nodes)
    else:
        results = [value.then("Flatten") for value in graph.labelled(outputs).values()]
    for result, output in zip(results, operator.outputs, strict=True):
        result.then("Cast", to=output.type.to_onnx_type().tensor_type.elem_type, into=output.full_name)
    container.initializers.extend(graph.constants)
    container.nodes.extend(graph.nodes)
    container.node_domain_version_pair_sets.add(("", OPSET))


def _register(kind: type) -> None:
    name, options = f"Kerceptron{kind.__name__}", _CLASSIFIER_OPTIONS if is_classifier(kind()) else None
    _skl2onnx.update_registered_converter(kind, name, _declare_outputs, _convert, options=options)


for _entry in ESTIMATORS.values():
    _register(_entry.load())
for _name in features.__all__:
    _register(getattr(features, _name))
