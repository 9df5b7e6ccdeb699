"""`partial_fit`, for the classifiers that learn from a stream."""

import warnings
from abc import abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from kerceptron._engine import Matrix
from kerceptron._estimators import labels as labelling
from kerceptron._estimators.base import Classifier
from kerceptron._estimators.batch import (
    Batch,
    check_weighted_classes_exist,
    class_weights,
    make_batch,
    unit_weights,
)
from kerceptron._estimators.held_out import WINDOW, HeldOut
from kerceptron._solvers.mistakes import output_mixing
from kerceptron._solvers.monitor import Monitor


class OnlineClassifier(Classifier):
    n_rows_seen_: int

    @abstractmethod
    def _start(self, batch: Batch) -> None:
        """Become a model that has seen no rows."""

    @abstractmethod
    def _learn(self, batch: Batch, monitor: Monitor) -> None:
        """Go on with one pass over these rows, in their order."""

    @abstractmethod
    def _regroup(self, mixing: np.ndarray) -> None:
        """Make room for new classes: see `output_mixing`."""

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Go on learning, with one pass over these rows in their order.

        `classes` is optional: a class may also appear in any later batch. A batch that is refused
        leaves the model as it was. The kernel and its numbers stay as the first batch or `fit` set them.
        """
        first = not self.__sklearn_is_fitted__()
        with self._learning() as monitor:
            self._check_stream_arguments()
            untouched = dict(self.__dict__) if first else self.__dict__
            X = self._training_rows(X, reset=first)
            batch = None if first or sample_weight is not None else self._routine_batch(X, y, classes)
            if batch is None:
                batch = make_batch(X, y, sample_weight, self.class_weight, all_classes=False)
                batch = self._among_all_classes(batch, classes, first)
            if len(batch) == 0:
                self.__dict__ = untouched
                return self
            if first:
                self._begin(batch)
                self._start(batch)
            else:
                self._resume(batch)
            if self.probability:
                self._learn_with_calibration(batch, monitor, first)
            else:
                self._forget()
                self._learn(batch, monitor)
        if self.stop_reason_ == "max_time":
            warnings.warn(
                f"{type(self).__name__} stopped at max_time, and skipped rows of this batch. "
                "Raise max_time, or pass smaller batches.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _begin(self, batch: Batch) -> None:
        super()._begin(batch)
        self.n_rows_seen_ = batch.rows_given

    def _check_stream_arguments(self) -> None:
        if self.class_weight == "balanced":
            raise ValueError(
                'partial_fit cannot use class_weight="balanced": one batch does not show how common each '
                "class is. Pass a dict of weights."
            )

    def _routine_batch(self, X: Matrix, y: Any, declared: Any) -> Batch | None:
        """A short, unweighted batch of known classes. Sorting its labels would cost more than learning it."""
        known, count = self.classes_, X.shape[0]
        if (
            count > 64
            or self.class_weight is not None
            or (declared is not None and list(declared) != list(known))
        ):
            return None
        labels = labelling.places(known, labelling.as_labels(y))
        if len(labels) != count or -1 in labels.tolist():
            return None
        numbers = np.arange(self.n_rows_seen_, self.n_rows_seen_ + count)
        return Batch(X, labels, known, unit_weights(len(known)), None, numbers, count)

    def _among_all_classes(self, batch: Batch, declared: Any, first: bool) -> Batch:
        """Number the batch's labels among the classes known so far, declared and new."""
        classes = batch.classes
        if declared is not None:
            classes = labelling.encode(labelling.as_labels(declared, "classes"))[0]
            if len(strangers := batch.classes[labelling.places(classes, batch.classes) < 0]):
                raise ValueError(
                    f"y holds {strangers.tolist()}, which are not in classes={classes.tolist()}."
                )
            check_weighted_classes_exist(self.class_weight, classes)
        if not first:
            classes = labelling.union(self.classes_, classes)
        labels = labelling.places(classes, batch.classes)[batch.labels]
        weights = class_weights(self.class_weight, classes, labels)
        numbers = batch.numbers + (0 if first else self.n_rows_seen_)
        return Batch(batch.X, labels, classes, weights, batch.sample_weights, numbers, batch.rows_given)

    def _resume(self, batch: Batch) -> None:
        if len(batch.classes) > len(self.classes_):
            self._regroup(output_mixing(labelling.places(batch.classes, self.classes_), len(batch.classes)))
            self._forget()
        self._set_classes(batch.classes, batch.class_weights)
        self.n_rows_seen_ += batch.rows_given

    def _learn_with_calibration(self, batch: Batch, monitor: Monitor, first: bool) -> None:
        """Rows are held out by scoring them just before learning from them."""
        unscored = max(len(batch) - WINDOW, (len(batch) + 1) // 2 if first else 0)
        calibration, earlier, cut_short = self._calibration, self._held_out, False
        self._forget()
        if unscored:
            self._learn(batch.take(slice(unscored)), monitor)
            cut_short = self.stop_reason_ == "max_time"
        scored = batch.take(slice(unscored, None))
        evidence = np.empty((0, len(self.classes_)))
        if len(scored):
            evidence = self._in_chunks(scored.X, self._evidence)
            self._learn(scored, monitor)
        if cut_short:
            self.stop_reason_ = "max_time"
        latest = HeldOut.of(evidence, scored)
        self._calibration, self._held_out = calibration, earlier.followed_by(latest) if earlier else latest
        # Calibrating costs far more than learning one row, so it waits until a tenth of its rows are new.
        if self._calibration is None or 10 * self._held_out.fresh >= len(self._held_out.labels):
            self._calibrate(self._held_out)
