"""From raw scores to a graph's outputs: voting among pairs, probabilities, the cut-off and the labels."""

import numpy as np

from kerceptron._core.calibration import NUDGE, Calibration
from kerceptron._core.classifier import Classifier, decision_of
from kerceptron._core.decision import Decision
from kerceptron._core.estimator import Estimator, fitted_state
from kerceptron._core.functions.base import Function
from kerceptron._core.functions.one_against_one import pairs_of_class
from kerceptron._core.outlier import OutlierDetector
from kerceptron._io.export.graph import Value
from kerceptron._io.export.scores import function_scores
from kerceptron._learned.model.function import LearnedFunction


def _checked_scores(function: Function, X: Value) -> Value:
    """Return the raw scores. Only a learned function has an answer for NaN and infinity."""
    scores = function_scores(function, X)
    return scores if isinstance(function, LearnedFunction) else scores + X.zero_if_finite()


def _top(scores: Value) -> Value:
    return scores.then("ArgMax", axis=1)


def _decide(decision: Decision, raw: Value) -> tuple[Value, Value, Value]:
    """Return what `Decision` gives as labels, decisions and logits."""
    classes = decision.classes
    # ONNX Runtime 1.19's Exp stops at 6e-309 in place of 0, which would break a tie.
    raw = raw * (raw.then("Abs") > 1e-300).cast()
    if classes <= 2:
        place = (raw >= 0.0).cast("int64") * np.int64(classes - 1)
        return place, raw.columns(0), raw * np.array([-0.5, 0.5])[:classes]
    if not decision.pairwise:
        return _top(raw), raw.shaped(classes), raw

    faced = raw.columns(pairs_of_class(classes))
    is_first = np.arange(classes - 1) >= np.arange(classes)[:, None]
    margins = faced * np.where(is_first, 1.0, -1.0)
    wins = (faced >= 0.0).then("Equal", is_first).cast().reduce("Sum", 2, keep=False)
    votes = (-faced >= 0.0).then("Equal", ~is_first).cast().reduce("Sum", 2, keep=False)  # 0 loses.
    total = margins.reduce("Sum", 2, keep=False)
    against_rest = (wins + total / (3 * (total.then("Abs") + 1))).shaped(classes)
    on_votes = decision.calibration and decision.calibration.on_votes
    return (
        _top(against_rest if decision.break_ties else votes),
        raw.shaped(classes * (classes - 1) // 2) if decision.shows_pairs else against_rest,
        against_rest if on_votes else margins.reduce("Min", 2, keep=False) / 2,
    )


def _probabilities(calibration: Calibration, logits: Value, place: Value) -> Value:
    """Return what `Calibration.probabilities` gives. `place` is the predicted class's position."""
    classes = len(calibration.offsets)
    plain = (calibration.slope * logits + calibration.offsets).then("Softmax", axis=1)
    if not calibration.levelled:
        return plain.shaped(classes)
    of_predicted = plain.then("GatherElements", place, axis=1)
    above = plain.then("TopK", np.array([classes]), outputs=2).then("Max", of_predicted)
    totals = of_predicted + above.then("CumSum", np.int64(1))
    level = (totals / np.arange(2.0, classes + 2)).reduce("Max", 1)
    lead = calibration.slope * logits.then("GatherElements", place, axis=1).then("Abs")
    levelled = place.is_each_of(classes).then("Where", level + NUDGE * (1 + lead), plain.then("Min", level))
    is_beaten = (plain >= of_predicted).cast().reduce("Sum", 1) > 1
    return is_beaten.then("Where", levelled / levelled.reduce("Sum", 1), plain).shaped(classes)


def label_array(classes: np.ndarray) -> np.ndarray:
    """Return the labels as ONNX holds them. Whole numbers, floats and booleans stay so; others become text."""
    if classes.dtype.kind not in "mM" and all(type(x) in (int, bool, float) for x in classes.tolist()):
        numbers = np.array(classes.tolist())
        if numbers.dtype.kind in "ibf":
            return numbers
    return np.array([x.decode() if isinstance(x, bytes) else str(x) for x in classes], object)


def _labels_at(classes: np.ndarray, place: Value) -> Value:
    """Give the graph its labels, and return each row's position among them, as its `prediction` output."""
    place.graph.labels = label_array(classes)
    place.graph.metadata["classes"] = place.graph.labels.tolist()
    return place.columns(0).shaped(dtype="int64")


def class_outputs(
    estimator: Classifier, X: Value, labels: np.ndarray, cutoff: tuple[int, float] | None = None
) -> dict[str, Value]:
    """Return a classifier's outputs. A `cutoff` is a class's position, and the probability from which it is predicted."""
    decision, function = decision_of(estimator), fitted_state(estimator).function
    X.graph.holds(2 * len(function.intercept))
    place, scores, logits = _decide(decision, _checked_scores(function, X))
    if decision.calibration is None or not hasattr(estimator, "predict_proba"):
        return {"prediction": _labels_at(labels, place), "scores": scores}
    probabilities = _probabilities(decision.calibration, logits, place)
    if cutoff:
        positive, threshold = cutoff
        is_positive = probabilities.columns([positive]) >= threshold
        place = is_positive.then("Where", np.int64(positive), np.int64(1 - positive))
    return {"prediction": _labels_at(labels, place), "scores": scores, "probabilities": probabilities}


def outputs(estimator: Estimator, X: Value) -> dict[str, Value]:
    """Return the graph's outputs by name, for the estimator's task."""
    if isinstance(estimator, Classifier):
        return class_outputs(estimator, X, estimator.classes_)
    fitted = fitted_state(estimator)
    raw = _checked_scores(fitted.function, X)
    if isinstance(estimator, OutlierDetector):
        is_inlier = (raw > 0.0).cast("int64")
        return {"prediction": _labels_at(np.array([-1, 1]), is_inlier), "scores": raw.columns(0)}
    return {"prediction": raw.columns(0) if fitted.task.flat else raw.shaped(len(fitted.function.intercept))}
