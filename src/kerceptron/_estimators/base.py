"""What all four classifiers share: the course of a fit, prediction and probabilities."""

import copy
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from kerceptron import _arguments, _config
from kerceptron._engine import Matrix
from kerceptron._estimators.batch import Batch, check_class_weight, checked_rows, make_batch
from kerceptron._estimators.calibration import Calibration, typical_size
from kerceptron._estimators.held_out import HeldOut, calibration_folds
from kerceptron._progress import progress_bar
from kerceptron._solvers.mistakes import predicted_labels
from kerceptron._solvers.monitor import Monitor

_RANDOM_SOURCES = (type(None), np.random.RandomState, np.random.Generator)


def generator_from(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, (int, np.integer, np.random.Generator)):
        return np.random.default_rng(random_state)
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def _has_probability(estimator: "Classifier") -> bool:
    if not estimator.probability:
        raise AttributeError("Probabilities need probability=True, set before fitting.")
    return True


class Classifier(_config.CarriesSettings, ClassifierMixin, BaseEstimator, ABC):
    """A subclass supplies `_fit` and `_scores`. It never changes a fitted array in place, so that a
    shallow copy of its attributes can undo a call that fails."""

    class_weight: Any
    random_state: Any
    n_jobs: int | None
    verbose: bool | int
    max_time: float | None
    probability: bool

    classes_: np.ndarray
    intercept_: np.ndarray
    stop_reason_: str
    _calibration: Calibration | None = None
    _held_out: HeldOut | None = None
    _class_weighted = False
    # A perceptron's scores grow as it learns, so those of a fold's model are on another scale.
    _scores_have_units = False

    @abstractmethod
    def _fit(self, batch: Batch, monitor: Monitor) -> None:
        """Learn afresh from these rows. `classes_` is set already."""

    @abstractmethod
    def _scores(self, X: Matrix) -> np.ndarray:
        """Of checked rows, with a column for each `intercept_`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from rows X with labels y. A row of zero weight is as if absent."""
        with self._learning() as monitor:
            self._forget()
            batch = make_batch(
                self._training_rows(X, reset=True), y, sample_weight, self.class_weight, all_classes=True
            )
            if len(batch) == 0:
                raise ValueError("Every row's weight is zero, so there is nothing to learn from.")
            if len(batch.classes) == 1:
                raise ValueError(
                    f"y has only one class, {batch.classes.tolist()[0]!r}, among the rows whose weight is not "
                    "zero. A classifier needs at least two."
                )
            self._begin(batch)
            if self.probability:
                self._fit_with_calibration(batch, monitor)
            else:
                self._fit(batch, monitor)
            trouble = self._trouble(batch)
        if trouble:
            warnings.warn(f"{type(self).__name__} {trouble}", ConvergenceWarning, stacklevel=2)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """A score for each class; with two classes, one score that is positive or 0 for `classes_[1]`."""
        scores = self._from_scores(X, self._decisions)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The class with the top score."""
        labels = self._from_scores(X, self._labels)
        return self.classes_[labels]

    @available_if(_has_probability)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, calibrated on held-out rows."""
        return self._from_scores(X, self._probabilities)

    @available_if(_has_probability)
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`."""
        return np.log(np.maximum(self.predict_proba(X), np.finfo(np.float64).tiny))

    def _check_arguments(self) -> None:
        check_class_weight(self.class_weight)
        _arguments.flag("probability", self.probability)
        if not isinstance(self.verbose, (bool, np.bool_)):
            _arguments.whole("verbose", self.verbose, at_least=0)
        if self.max_time is not None:
            _arguments.number("max_time", self.max_time, above=0)
        if not isinstance(self.random_state, _RANDOM_SOURCES):
            _arguments.whole("random_state", self.random_state, at_least=0)

    @contextmanager
    def _learning(self) -> Iterator[Monitor]:
        """Arguments, threads, clock and progress bar. If the block fails, the model is as it was."""
        self._check_arguments()
        before, deadline = dict(vars(self)), time.monotonic() + (self.max_time or np.inf)
        try:
            # Spares a stream of single rows two contexts a call.
            if self.n_jobs is None and not self.verbose:
                yield Monitor(deadline)
                return
            with (
                _config.own_config(threads=self.n_jobs),
                progress_bar(type(self).__name__, 1, bool(self.verbose)) as update,
            ):
                yield Monitor(deadline, update if self.verbose else None)
                update(1, getattr(self, "stop_reason_", ""))
        except BaseException:
            self.__dict__ = before
            raise

    def _forget(self) -> None:
        """Drop what an earlier fit leaves and the next one might not replace."""
        self._calibration = self._held_out = None

    def _begin(self, batch: Batch) -> None:
        """Fix what the first rows decide."""
        self._set_classes(batch.classes, batch.class_weights)

    def _set_classes(self, classes: np.ndarray, class_weights: np.ndarray) -> None:
        self.classes_, self._class_weighted = classes, len(set(class_weights.tolist())) > 1

    def _trouble(self, batch: Batch) -> str:
        """Why the fit should warn, if it should."""
        if self.stop_reason_ == "max_time":
            return (
                "stopped at max_time before it had converged. The model is usable; more time may improve it."
            )
        return ""

    def _training_rows(self, X: Any, *, reset: bool) -> Matrix:
        return self._checked_rows(X, reset=reset)

    def _checked_rows(self, X: Any, *, reset: bool = False) -> Matrix:
        return checked_rows(self, X, reset=reset)

    def _from_scores(self, X: Any, convert: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        with _config.own_config(threads=self.n_jobs):
            return self._in_chunks(self._checked_rows(X), convert)

    def _in_chunks(self, X: Matrix, convert: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """One against one has hundreds of scores for each row, so not all are held at once."""
        step, parts = max(256, 2**22 // max(32, len(self.intercept_))), []
        for start in range(0, X.shape[0], step):
            with np.errstate(over="ignore", invalid="ignore"):
                scores = self._scores(X if step >= X.shape[0] else X[start : start + step])
            if not np.isfinite(scores).all():
                raise ValueError("The scores overflow float64. Scale X as the training rows were scaled.")
            parts.append(convert(scores))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _decisions(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def _labels(self, scores: np.ndarray) -> np.ndarray:
        # A stream may have shown only one class.
        return np.minimum(predicted_labels(scores), len(self.classes_) - 1)

    def _evidence(self, scores: np.ndarray) -> np.ndarray:
        """What probabilities are calibrated from, with a column for each class."""
        return scores if scores.shape[1] > 1 else scores * np.array([-0.5, 0.5])[: len(self.classes_)]

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        if self._calibration is None:
            raise ValueError(
                "This model was fitted without probabilities. Fit it again with probability=True."
            )
        # Class weights move the decision away from the likeliest class on purpose.
        predicted = None if self._class_weighted else self._labels(scores)
        return self._calibration.probabilities(self._evidence(scores), predicted)

    def _fit_with_calibration(self, batch: Batch, monitor: Monitor) -> None:
        folds = calibration_folds(batch.labels, generator_from(self.random_state))
        yardstick = batch.X[:: -(-len(batch) // 1000)]

        def units(model: "Classifier") -> float:
            return (
                1.0
                if self._scores_have_units
                else typical_size(model._in_chunks(yardstick, model._evidence)) or 1.0
            )

        evidence = [np.empty((0, len(batch.classes)))]
        for position, held in enumerate(folds):
            model = copy.copy(self)
            model._fit(
                batch.take(np.delete(np.arange(len(batch)), held)), monitor.share(position, len(folds) + 1)
            )
            evidence.append(model._in_chunks(batch.X[held], model._evidence) / units(model))
        self._fit(batch, monitor.share(len(folds), len(folds) + 1))
        rows = np.concatenate([np.empty(0, np.intp), *folds])
        self._calibrate(HeldOut.of(np.concatenate(evidence) * units(self), batch, rows))

    def _calibrate(self, held_out: HeldOut) -> None:
        self._calibration = Calibration.fit(held_out.evidence, held_out.labels, held_out.weights)
        self._held_out = held_out.settled() if hasattr(self, "partial_fit") else None

    def __sklearn_is_fitted__(self) -> bool:
        return "intercept_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
