"""From raw scores to a graph's outputs: voting among pairs, probabilities, the cut-off and the labels."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from kerceptron._estimators.calibration import NUDGE, Calibration
from kerceptron._estimators.max_margin import MaxMarginPerceptron
from kerceptron._export.graph import Value
from kerceptron._export.scores import SCORES
from kerceptron._functions.one_against_one import pairs_of_class


@dataclass
class _Verdict:
    """An estimator's `decision_function`, its label's place (as a column), and its `_evidence`."""

    scores: Value
    place: Value
    evidence: Value


def _top(scores: Value) -> Value:
    return scores.then("ArgMax", axis=1)


def _verdict(model: Any, X: Value) -> _Verdict:
    raw, classes = SCORES[type(model)](model, X), len(model.classes_)
    X.graph.holds(2 * len(model.intercept_))
    if classes <= 2:
        place = (raw >= 0.0).cast("int64") * np.int64(classes - 1)
        return _Verdict(raw.columns(0), place, raw * np.array([-0.5, 0.5])[:classes])
    if not isinstance(model, MaxMarginPerceptron):
        return _Verdict(raw.shaped(classes), _top(raw), raw)

    faced = raw.columns(pairs_of_class(classes))
    is_first = np.arange(classes - 1) >= np.arange(classes)[:, None]
    own = faced * np.where(is_first, 1.0, -1.0)
    wins = (faced >= 0.0).then("Equal", is_first).cast().reduce("Sum", 2, keep=False)
    total = own.reduce("Sum", 2, keep=False)
    against_rest = (wins + total / (3 * (total.then("Abs") + 1))).shaped(classes)
    return _Verdict(
        raw.shaped(len(model.intercept_)) if model.decision_function_shape == "ovo" else against_rest,
        _top(against_rest if model.break_ties else wins),
        own.reduce("Min", 2, keep=False) / 2,
    )


def _probabilities(calibration: Calibration, evidence: Value, place: Value | None) -> Value:
    """As `Calibration.probabilities`: where `place` is given, that class is levelled up to come first."""
    classes = len(calibration.offsets)
    plain = (calibration.slope * evidence + calibration.offsets).then("Softmax", axis=1)
    if place is None:
        return plain.shaped(classes)
    own = plain.then("GatherElements", place, axis=1)
    above = plain.then("TopK", np.array([classes]), outputs=2).then("Max", own)
    level = ((own + above.then("CumSum", np.int64(1))) / np.arange(2.0, classes + 2)).reduce("Max", 1)
    lead = calibration.slope * evidence.then("GatherElements", place, axis=1).then("Abs")
    levelled = place.is_each_of(classes).then("Where", level + NUDGE * (1 + lead), plain.then("Min", level))
    is_beaten = (plain >= own).cast().reduce("Sum", 1) > 1
    return is_beaten.then("Where", levelled / levelled.reduce("Sum", 1), plain).shaped(classes)


def _labels(classes: np.ndarray, place: Value) -> Value:
    """The places in `graph.labels`. Whole numbers, floats and booleans stay so; any other label becomes text."""
    labels = (
        np.array(classes.tolist())
        if all(type(x) in (int, bool, float) for x in classes.tolist())
        else classes
    )
    if labels.dtype.kind not in "ibf" or classes.dtype.kind in "mM":
        labels = np.array([x.decode() if isinstance(x, bytes) else str(x) for x in classes], object)
    place.graph.metadata["classes"] = json.dumps(labels.tolist())
    place.graph.labels = labels
    return place.columns(0).shaped(dtype="int64")


def outputs(model: Any, X: Value) -> dict[str, Value]:
    verdict = _verdict(model, X)
    results = {"prediction": _labels(model.classes_, verdict.place), "scores": verdict.scores}
    if model.probability and model._calibration:
        place = None if model._class_weighted else verdict.place
        results["probabilities"] = _probabilities(model._calibration, verdict.evidence, place)
    return results
