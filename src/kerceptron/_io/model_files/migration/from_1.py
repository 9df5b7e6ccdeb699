"""From a document of format version 1 to one of version 2.

Every value of the old document lands in the new one, which is then checked like any other.
"""

import numpy as np

from kerceptron._io.model_files.migration.documents import Document, Tensors, added
from kerceptron._runtime.saved import require


def upgrade(old: Document, tensors: Tensors) -> Document:
    if old["kind"] == "pipeline":
        for _, step in old["steps"]:
            if isinstance(step, dict):
                step["step"] = upgrade(step["step"], tensors)
    elif old["kind"] == "table":
        old["estimator"] = _classifier(old["estimator"], tensors)
        return _table(old)
    elif old["kind"] in _SOLUTIONS:
        return _classifier(old, tensors)
    return old


def _calibration(old: Document | None, *, levelled: bool, on_votes: bool = False) -> Document | None:
    return None if old is None else {**old, "levelled": levelled, "on_votes": on_votes}


def _classifier(old: Document, tensors: Tensors) -> Document:
    take, kind = old.pop, old["kind"]
    solution, is_weighted, held_out = _SOLUTIONS[kind](old, tensors), take("class_weighted"), take("held_out")
    require(type(is_weighted) is bool, "class_weighted", "must be true or false")
    if held_out is not None:
        held_out["logits"] = held_out.pop("evidence")
    # Only the widest margin stored its classes' weights. The others work them out for each batch.
    if kind == "max_margin":
        weights, (n_rows, features) = take("class_weights"), take("training_shape")
        require(features == old["features"], "training_shape", "has another number of features")
    else:
        weights, n_rows = added(tensors, np.ones(len(old["classes"]["values"]))), take("rows_seen")
    new = {
        "kind": take("kind"),
        "parameters": take("parameters"),
        "inputs": {"count": take("features"), "names": take("feature_names")},
        "task": {
            "kind": "classes",
            "labels": take("classes"),
            "weights": weights,
            "calibration": _calibration(take("calibration"), levelled=not is_weighted),
            "held_out": held_out,
        },
        "solution": {**solution, "stop_reason": take("stop_reason"), "details": []},
        "n_rows": n_rows,
        "gamma_is_open": take("gamma_is_open", False),
        "agreement": take("agreement", None),
    }
    require(not old, kind, f"has the unknown fields {list(old)}")
    return new


def _expansion(old: Document) -> Document:
    names = ("kernel", "support", "dual", "intercept", "precision")
    kept = {name: old.pop(name) for name in names}
    return {"kind": "expansion", "vectors": old.pop("support_vectors"), **kept}


def _mistake_driven(old: Document, function: Document) -> Document:
    weights, linear = old.pop("weights"), {name: old.pop(name, None) for name in ("first_w", "missed_rows")}
    if (vote := old.pop("vote")) is not None:
        voters, rows_seen = vote | linear, weights["rows_seen"]
        function = {"kind": "vote", "average": function, "voters": voters, "rows_seen": rows_seen}
    require(vote is not None or linear == dict.fromkeys(linear), "the model", "has only part of its vote")
    memory = {"kind": "perceptron", "weights": weights, "mistakes": old.pop("mistakes")}
    return {"function": function, "n_iter": old.pop("epochs"), "memory": memory}


def _perceptron(old: Document, tensors: Tensors) -> Document:
    function = {"kind": "linear", "coef": old.pop("coef"), "intercept": old.pop("intercept")}
    return _mistake_driven(old, function)


def _max_margin(old: Document, tensors: Tensors) -> Document:
    pairs = {"kind": "pairwise", "counts": old.pop("support_counts"), "compressed": old.pop("compressed")}
    return {"function": _expansion(old) | pairs, "n_iter": {"each": old.pop("steps")}, "memory": None}


def _budget(old: Document, tensors: Tensors) -> Document:
    state, old["parameters"]["predictor"] = old.pop("state"), "average"
    dual = tensors[state["w"]] - tensors[state["lag"]]
    old |= {name: state.pop(name) for name in ("support", "support_vectors")}
    old["intercept"] = added(tensors, tensors[state["bias"]] + state["offset"] * dual.sum(axis=1))
    old["dual"] = added(tensors, dual)
    return {"function": _expansion(old), "n_iter": old.pop("epochs"), "memory": {"kind": "budget", **state}}


_SOLUTIONS = {
    "perceptron": _perceptron,
    "kernel_perceptron": lambda old, tensors: _mistake_driven(old, _expansion(old)),
    "max_margin": _max_margin,
    "budget": _budget,
}


def _table(old: Document) -> Document:
    _move_calibration(old)
    for column in old["encoding"].get("numeric", ()):
        column |= {"low": None, "high": None}
    positive = old["cutoff"] and old["cutoff"]["positive"]
    unknown = dict.fromkeys(("rmse", "frame_labels", "label_type"))
    return {"earlier_rows": 0, **old, "positive": positive, **unknown}


def _move_calibration(table: Document) -> None:
    """A table calibrated `decision_function` itself. Give its estimator the same probabilities."""
    if (old := table.pop("calibration")) is None:
        return
    estimator = table["estimator"]
    parameters, classes = estimator["parameters"], len(estimator["task"]["labels"]["values"])
    is_uncalibrated = estimator["task"]["calibration"] is None and parameters["probability"] is False
    require(is_uncalibrated, "the table is calibrated twice")
    levelled = table["cutoff"] is None and parameters["class_weight"] is None
    # A table's two scores were -z and z, where an estimator's logits are half of those.
    old["slope"] *= 2 if classes == 2 else 1
    on_votes = classes > 2 and estimator["kind"] == "max_margin"
    calibration = _calibration(old, levelled=levelled, on_votes=on_votes)
    estimator["task"] |= {"calibration": calibration, "held_out": None}
    parameters["probability"] = True
