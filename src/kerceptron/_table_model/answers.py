"""Asking a table's estimator, which may be one of ours, a pipeline or scikit-learn's, for its answers."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, is_outlier_detector, is_regressor

from kerceptron._core.classifier import Classifier, decision_of
from kerceptron._core.estimator import map_scores
from kerceptron._core.labels import places
from kerceptron._learned.losses import loss_of_estimator
from kerceptron._table_model.cells import Cells
from kerceptron._table_model.encoding import Encoding

if TYPE_CHECKING:
    from kerceptron._table_model.model import TableModel

_BLOCK_CELLS = 2_000_000
ByRow = TypeVar("ByRow")


@dataclass(frozen=True, eq=False)
class Prediction:
    """A model's answers for some rows.

    Attributes
    ----------
    values : positions in the model's classes, or a regressor's numbers.
    scores, probabilities : uncalibrated logits and probabilities, of shape (n_rows, n_classes).
    interval : the lower and upper bounds, of shape (n_rows, 2), where they were asked for.
    """

    values: np.ndarray
    scores: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    interval: np.ndarray | None = None


def concatenated(parts: Sequence[ByRow]) -> ByRow:
    """Return dataclasses of arrays as one with all their rows. It has only the arrays that every part has."""
    if len(parts) == 1:
        return parts[0]
    arrays = {name: [getattr(part, name) for part in parts] for name in vars(parts[0])}
    whole = {name: np.concatenate(each) for name, each in arrays.items() if all(x is not None for x in each)}
    return type(parts[0])(**whole)


def gives_intervals(estimator: BaseEstimator) -> bool:
    return hasattr(estimator, "predict_interval") and loss_of_estimator(estimator).share_below is None


def task_of(estimator: BaseEstimator) -> str:
    if not hasattr(estimator, "classes_") and is_regressor(estimator):
        return "regress"
    return "outliers" if not hasattr(estimator, "classes_") and is_outlier_detector(estimator) else "classify"


def estimator_classes(estimator: BaseEstimator) -> np.ndarray:
    return np.asarray([-1, 1] if task_of(estimator) == "outliers" else getattr(estimator, "classes_", []))


def encoded_blocks(encoding: Encoding, cells: Cells) -> Iterator[Any]:
    """Yield a few megabytes of features at a time, however many categories there are."""
    step = max(1, len(cells) if encoding.stays_sparse else _BLOCK_CELLS // encoding.feature_count)
    for start in range(0, len(cells), step):
        yield encoding.encode(cells if step >= len(cells) else cells.take(slice(start, start + step)))


@contextmanager
def names_matched() -> Iterator[None]:
    """Silence scikit-learn's warning of rows without names, for columns that were matched already."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        yield


def ask(
    estimator: BaseEstimator, X: Any, coverage: float | None = None, exposure: np.ndarray | None = None
) -> Prediction:
    """Return an estimator's answers for encoded rows.

    A rate's bounds depend on the `exposure` over which it will be measured.
    """
    with names_matched():
        if isinstance(estimator, Classifier):
            return _ask_classifier(estimator, X)
        if task_of(estimator) == "regress":
            interval = None if coverage is None else estimator.predict_interval(X, coverage, exposure)
            return Prediction(estimator.predict(X), interval=interval)
        classes = estimator_classes(estimator)
        values = places(classes, estimator.predict(X))
        probabilities = estimator.predict_proba(X) if hasattr(estimator, "predict_proba") else None
        scores = estimator.decision_function(X) if hasattr(estimator, "decision_function") else probabilities
    if scores is not None and scores.ndim == 1:
        scores = np.column_stack([-scores, scores]) / 2
    return Prediction(values, scores, probabilities)


def _ask_classifier(estimator: Classifier, X: Any) -> Prediction:
    """Compute the kernel once for the labels, the logits and the probabilities."""
    decision = decision_of(estimator)
    readings = [decision.labels, decision.logits] + [decision.probabilities] * bool(decision.calibration)
    answers = map_scores(estimator, X, lambda scores: np.column_stack([read(scores) for read in readings]))
    labels, logits, probabilities = np.split(answers, [1, 1 + decision.classes], axis=1)
    return Prediction(labels[:, 0].astype(np.intp), logits, probabilities if decision.calibration else None)


def predict_features(model: "TableModel", X: Any, coverage: float | None = None) -> Prediction:
    """Return the answers for rows that `model.encoding` has encoded."""
    prediction = ask(model.estimator, X, coverage)
    if model.threshold is None or prediction.probabilities is None:
        return prediction
    values = decide(prediction.probabilities, model.positive_position, model.threshold)
    return replace(prediction, values=values)


def predict_values(model: "TableModel", cells: Cells) -> Prediction:
    """Return the answers, without any scores or probabilities that they do not need."""
    if model.threshold or not isinstance(estimator := model.estimator, Classifier):
        return predict_cells(model, cells)
    labels, blocks = decision_of(estimator).labels, encoded_blocks(model.encoding, cells)
    with names_matched():
        return concatenated([Prediction(map_scores(estimator, X, labels)) for X in blocks])


def predict_cells(model: "TableModel", cells: Cells, coverage: float | None = None) -> Prediction:
    """Return the answers, with bounds if a `coverage` is given. A rate is multiplied by its row's exposure."""
    if model.exposure is None:
        blocks = encoded_blocks(model.encoding, cells)
        return concatenated([predict_features(model, X, coverage) for X in blocks])
    exposure = cells.values_of(model.exposure.name)
    rates = ask(model.estimator, model.encoding.encode(cells), coverage, np.where(exposure > 0, exposure, 1))
    interval = None if rates.interval is None else rates.interval * exposure[:, None]
    return Prediction(rates.values * exposure, interval=interval)


def decide(probabilities: np.ndarray, positive: int, threshold: float) -> np.ndarray:
    """Return the position of each row's class, of two: `positive` where its probability is at least `threshold`."""
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)
