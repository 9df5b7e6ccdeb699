"""Writing a model and its preprocessing as ONNX. docs/onnx.md describes the graph."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from kerceptron._core.estimator import Estimator
from kerceptron._core.registry import kind_of
from kerceptron._io.export import decisions, learned, preprocessing, tables
from kerceptron._io.export.graph import Graph, Value
from kerceptron._runtime.errors import SKL2ONNX_ADVICE
from kerceptron._runtime.output import PathLike, atomic_path
from kerceptron._table_model.model import TableModel
from kerceptron.features import LearnedLift


def export_onnx(model: Any, path: PathLike) -> None:
    """Write a fitted estimator, feature map, pipeline of those, or table model as an ONNX file.

    The graph takes float64 and gives `prediction` and, if the model has them, `scores` and `probabilities`.
    A feature map gives `features`. This needs the `onnx` extra.
    """
    try:
        graph = Graph()
        data = graph.finish(add_model(graph, model)).SerializeToString()
    except ValueError as error:
        raise ValueError(f"Cannot export to {path}: {error}") from None
    with atomic_path(path) as draft:
        draft.write_bytes(data)


def add_model(graph: Graph, model: Any) -> dict[str, Value]:
    """Add the model's inputs and nodes to an empty graph, and return its outputs."""
    if not isinstance(model, TableModel):
        return graph.looped(_steps(graph, _flat(model)))
    _check(model.estimator)
    return graph.looped(tables.table_outputs(graph, model))


def _flat(model: Any) -> list[Any]:
    if type(model) is Pipeline:
        steps = [step for _, step in model.steps if step not in (None, "passthrough")]
        return [inner for step in steps for inner in _flat(step)]
    _check(model)
    return [model]


def _check(model: object) -> None:
    if not kind_of(model) and type(model) not in (*preprocessing.TRANSFORMS, LearnedLift):
        raise ValueError(
            f"there is no graph for a {type(model).__module__}.{type(model).__name__}. Only Kerceptron's own "
            "models and feature maps, StandardScaler, MinMaxScaler and a Pipeline of those can be exported. "
            f"{SKL2ONNX_ADVICE}"
        )
    check_is_fitted(model)


def _steps(graph: Graph, steps: list[Any]) -> dict[str, Value]:
    if not steps or not hasattr(steps[0], "n_features_in_"):
        raise ValueError("the model has no number of features. Call fit first, on rows of numbers.")
    lift = learned.lift_of(steps[0])
    names = getattr(steps[0], "feature_names_in_", None)
    X = learned.inputs(graph, lift, names) if lift else graph.input("X", "float64", steps[0].n_features_in_)
    if names is not None:
        graph.metadata["features"] = names.tolist()
    for place, step in enumerate(steps):
        lift = learned.lift_of(step)
        if lift and place > 0:  # The first step's inputs are encoded already.
            X = learned.encode_numbers(lift, X)
        if isinstance(step, Estimator):
            return decisions.outputs(step, X)
        X = learned.lifted(lift, X) if lift else preprocessing.transform(step, X)
    return {"features": X}
