"""The task of naming a class: labels, class weights and calibrated probabilities."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from kerceptron._core import labels as labelling
from kerceptron._core.batch import Batch
from kerceptron._core.calibration import Calibration
from kerceptron._core.class_weights import check_class_weight, check_weighted_classes_exist, class_weights
from kerceptron._core.decision import Decision
from kerceptron._core.declared import Flag, declares_arguments
from kerceptron._core.estimator import Estimator, Seed, fitted_state, generator_from, map_scores
from kerceptron._core.folds import Split, calibration_plan, calibration_split
from kerceptron._core.functions.base import Function
from kerceptron._core.functions.pairwise import PairwiseExpansion
from kerceptron._core.held_out import HeldOut, aligned, alignment_rows
from kerceptron._core.state import Fitted, FromState, Solution
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.saved import Array
from kerceptron.kernels._engine import Matrix


@dataclass(frozen=True, eq=False)
class Classes:
    """A classifier's sorted labels and their weights. A stream also keeps its latest `held_out` rows."""

    labels: np.ndarray
    weights: Annotated[np.ndarray, Array("classes")]
    calibration: Calibration | None = None
    held_out: HeldOut | None = None

    def calibrated(self, held_out: HeldOut, *, keep_rows: bool) -> "Classes":
        # Class weights move the decision away from the likeliest class on purpose.
        levelled = len(set(self.weights.tolist())) == 1
        calibration = Calibration.fit(held_out.logits, held_out.labels, held_out.weights, levelled)
        return Classes(self.labels, self.weights, calibration, held_out.latest() if keep_rows else None)


def labelled_batch(X: Matrix, y: Any, sample_weight: Any, class_weight: Any, *, all_classes: bool) -> Batch:
    """Return the rows and classes whose weight is not zero. `all_classes` says that no more are to come."""
    classes, labels = labelling.encode(labelling.as_labels(y))
    whole = Batch.of(X, labels, sample_weight)
    if all_classes:
        check_weighted_classes_exist(class_weight, classes)
    whole.classes, whole.class_weights = classes, class_weights(class_weight, classes, np.bincount(labels))
    if (batch := whole.without_zero_weights()) is whole:
        return batch
    present, labels, counts = np.unique(batch.y, return_inverse=True, return_counts=True)
    classes = classes[present]
    weights = class_weights(class_weight, classes, counts)
    return replace(batch, y=labels, classes=classes, class_weights=weights)


def _has_probability(estimator: "Classifier") -> bool:
    if not estimator.probability:
        raise AttributeError("Probabilities need probability=True, set before fitting.")
    return True


@declares_arguments
class Classifier(ClassifierMixin, Estimator):
    """A subclass's `_solve` gets each label as its position among the sorted classes.

    class_weight : None, "balanced" or a dict from label to weight.
    probability : whether to calibrate `predict_proba` on held-out rows, which costs up to five more fits.
    random_state : seeds the calibration folds.
    """

    class_weight: Annotated[Any, check_class_weight] = None
    probability: Flag = False
    random_state: Seed = 0

    classes_ = FromState("task.labels")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from rows X with labels y, and return the estimator. A row of zero weight is as if absent."""
        return self._fit(X, y, sample_weight)

    def decision_function(self, X: Any) -> np.ndarray:
        """Return scores of shape (n_samples, n_classes).

        With two classes the shape is (n_samples,), and a score is positive or 0 for `classes_[1]`.
        """
        fitted = fitted_state(self)
        return map_scores(self, X, decision_of(self, fitted).decisions, fitted)

    def predict(self, X: Any) -> np.ndarray:
        """Return the label with the top score for each row."""
        fitted = fitted_state(self)
        return fitted.task.labels[map_scores(self, X, decision_of(self, fitted).labels, fitted)]

    @available_if(_has_probability)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities of shape (n_samples, n_classes), calibrated on held-out rows."""
        fitted = fitted_state(self)
        return map_scores(self, X, decision_of(self, fitted).probabilities, fitted)

    @available_if(_has_probability)
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of `predict_proba`, which is always finite."""
        return np.log(np.maximum(self.predict_proba(X), np.finfo(np.float64).tiny))

    def _make_batch(self, X: Matrix, y: Any, sample_weight: Any) -> Batch:
        batch = labelled_batch(X, y, sample_weight, self.class_weight, all_classes=True).require_rows()
        if len(batch.classes) == 1:
            weights = "Invalid input - all samples with positive weights belong to the same class. "
            raise ValueError(
                f"{weights if len(batch) < batch.rows_given else ''}The number of classes has to be greater than "
                f"one, but y has only one class, {batch.classes.tolist()[0]!r}."
            )
        return batch

    def _fit_task(self, batch: Batch, monitor: Monitor) -> tuple[Solution, Classes]:
        task = Classes(batch.classes, batch.class_weights)
        if not self.probability:
            return self._solve(batch, monitor), task
        count, used = calibration_plan(len(batch))
        seed = int(generator_from(self.random_state).integers(2**63))
        solution, parts = self._solve(batch, monitor.share(0, used + 1)), []
        for fold in range(used):
            train, test = calibration_split(batch.y, count, seed, fold)
            without_fold = solution
            if len(test):
                without_fold = self._solve(batch.take(train), monitor.share(fold + 1, used + 1))
            parts.append(score_fold(batch, (train, test), without_fold.function, solution.function))
        return solution, calibrated_classes(self, task, parts)


def _decision(function: Function, classes: int) -> Decision:
    return Decision(classes, pairwise=classes > 2 and isinstance(function, PairwiseExpansion))


def decision_of(estimator: Classifier, fitted: Fitted | None = None) -> Decision:
    """Return the rule by which the estimator turns its function's scores into answers."""
    fitted = fitted or fitted_state(estimator)
    decision = _decision(fitted.function, len(fitted.task.labels))
    decision.calibration = fitted.task.calibration
    if decision.pairwise:
        decision.break_ties = getattr(estimator, "break_ties", True)
        decision.shows_pairs = getattr(estimator, "decision_function_shape", "ovr") == "ovo"
    return decision


def class_logits(estimator: Classifier, X: Any) -> np.ndarray:
    """Return the uncalibrated logits of a user's X, of shape (n_samples, n_classes)."""
    return map_scores(estimator, X, decision_of(estimator).logits)


def function_logits(function: Function, classes: int, X: Matrix) -> np.ndarray:
    """Return a function's uncalibrated logits on validated rows, of shape (n_samples, n_classes)."""
    logits = _decision(function, classes).logits
    return function.map_scores(X, logits) if X.shape[0] else np.empty((0, classes))


def score_fold(batch: Batch, split: Split, fold: Function, final: Function) -> HeldOut:
    """Return the held-out rows' logits under the `fold` that lacked them, on the scale of the `final` model."""
    (train, rows), classes = split, len(batch.classes)
    test = batch.take(rows)
    logits = function_logits(fold, classes, test.X)
    if len(test):
        some = batch.X[train[alignment_rows(len(train))]]
        logits = aligned(logits, function_logits(fold, classes, some), function_logits(final, classes, some))
    return HeldOut.of(logits, test)


def calibrated_classes(estimator: Classifier, task: Classes, folds: list[HeldOut]) -> Classes:
    """Return the task with a calibration fitted to the folds' held-out logits."""
    held_out = HeldOut.joined(folds)
    # A stream goes on from the last rows, so those must not all be of one class.
    mixed = held_out.take(np.random.default_rng(0).permutation(len(held_out.labels)))
    return task.calibrated(mixed, keep_rows=hasattr(estimator, "partial_fit"))


def calibrate(estimator: Classifier, held_out: HeldOut) -> None:
    """Give a fitted estimator probabilities, from logits that the caller has held out already."""
    fitted = fitted_state(estimator)
    estimator._fitted = replace(fitted, task=calibrated_classes(estimator, fitted.task, [held_out]))
    estimator.probability = True
