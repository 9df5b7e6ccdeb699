"""`partial_fit`, for the classifiers that learn from a stream."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np

from kerceptron._core import labels as labelling
from kerceptron._core.batch import Batch
from kerceptron._core.class_weights import check_weighted_classes_exist, class_weights
from kerceptron._core.classifier import Classes, Classifier, function_logits, labelled_batch
from kerceptron._core.decision import Decision
from kerceptron._core.declared import Count, Flag, declares_arguments
from kerceptron._core.estimator import checked_rows, generator_from, learning, training_rows, warn_unconverged
from kerceptron._core.held_out import WINDOW, HeldOut
from kerceptron._core.kernel_mixin import is_precomputed
from kerceptron._core.state import Fitted, FromState, Solution
from kerceptron._perceptrons.learner import output_mixing
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._inputs import stack
from kerceptron.kernels._resolve import has_distinct_rows


@declares_arguments
class OnlineClassifier(Classifier):
    """A subclass says how to start, how to learn on, and how to make room for a new class.

    max_iter : the most epochs.
    shuffle : whether each epoch of `fit` takes the rows in a new order. `partial_fit` never does.
    random_state : seeds the shuffle and the calibration folds.
    """

    max_iter: Count = 1000
    shuffle: Flag = True

    n_rows_seen_ = FromState("n_rows")

    @abstractmethod
    def _start(self, batch: Batch) -> Solution:
        """Return a solution that has seen no rows, for rows like these."""

    @abstractmethod
    def _learn(self, start: Solution, batch: Batch, monitor: Monitor, *, streaming: bool) -> Solution:
        """Return the solution after one pass in order if `streaming`, and else after the epochs of `fit`."""

    @abstractmethod
    def _regroup(self, solution: Solution, mixing: np.ndarray) -> Solution:
        """Return the solution with outputs for new classes: see `output_mixing`."""

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Go on learning, with one pass over these rows in their order, and return the estimator.

        `classes` is optional: a class may also appear in any later batch. A batch that is refused
        leaves the model as it was. The kernel and its numbers stay as the first batch or `fit` set them.
        """
        with learning(self) as monitor:
            self._check_stream_arguments()
            old = self._fitted
            X, inputs = training_rows(self, X) if old is None else (checked_rows(self, X, old), old.inputs)
            batch = self._stream_batch(old, X, y, classes, sample_weight)
            if len(batch) == 0:
                return self
            gamma_is_open = self._set_kernel(old, batch)
            if old is None:
                solution, task = self._start(batch), Classes(batch.classes, batch.class_weights)
            else:
                solution, task = self._with_classes(old, batch)
            if self.probability:
                solution, task = self._learn_and_calibrate(solution, task, batch, monitor, old is None)
            else:
                solution = self._learn(solution, batch, monitor, streaming=True)
                task = Classes(task.labels, task.weights)
            rows_seen = batch.rows_given + (old.n_rows if old else 0)
            self._fitted = Fitted(inputs, solution, task, rows_seen, gamma_is_open)
        if solution.stop_reason == "max_time":
            advice = "stopped at max_time, and skipped rows of this batch. Raise max_time, or pass smaller batches."
            warn_unconverged(self, advice, stacklevel=2)
        return self

    def _solve(self, batch: Batch, monitor: Monitor) -> Solution:
        return self._learn(self._start(batch), batch, monitor, streaming=False)

    def _passes(self, streaming: bool) -> tuple[int, np.random.Generator | None]:
        """Return the most epochs, and what shuffles them."""
        if streaming:
            return 1, None
        return self.max_iter, generator_from(self.random_state) if self.shuffle else None

    def _check_stream_arguments(self) -> None:
        if self.class_weight == "balanced":
            raise ValueError(
                'partial_fit cannot use class_weight="balanced": one batch does not show how common each '
                "class is. Pass a dict of weights."
            )
        if is_precomputed(self):
            raise ValueError(
                "partial_fit cannot use a precomputed kernel: a batch's matrix does not compare it with "
                "earlier batches. Pass the rows and a kernel."
            )

    def _stream_batch(
        self, old: Fitted | None, X: Matrix, y: Any, declared: Any, sample_weight: Any
    ) -> Batch:
        """Return the rows, numbered within the stream and labelled among the known, declared and new classes."""
        count, seen = X.shape[0], old.n_rows if old else 0
        if old and count <= 64 and sample_weight is None and self.class_weight is None:
            # Sorting the labels of a short batch would cost more than learning it.
            known = old.task.labels
            labels = labelling.places(known, labelling.as_labels(y))
            are_known = len(labels) == count and -1 not in labels.tolist()
            if are_known and (declared is None or list(declared) == list(known)):
                numbers = np.arange(seen, seen + count)
                return Batch(X, labels, None, numbers, count, known, np.ones(len(known)))
        batch = labelled_batch(X, y, sample_weight, self.class_weight, all_classes=False)
        classes = batch.classes
        if declared is not None:
            classes = labelling.encode(labelling.as_labels(declared, "classes"))[0]
            if len(strangers := batch.classes[labelling.places(classes, batch.classes) < 0]):
                raise ValueError(
                    f"y holds {strangers.tolist()}, which are not in classes={classes.tolist()}."
                )
            check_weighted_classes_exist(self.class_weight, classes)
        if old:
            classes = labelling.union(old.task.labels, classes)
        labels = labelling.places(classes, batch.classes)[batch.y]
        weights = class_weights(self.class_weight, classes, np.ones(len(classes)))
        return Batch(batch.X, labels, batch.sample_weights, batch.numbers + seen, count, classes, weights)

    def _set_kernel(self, old: Fitted | None, batch: Batch) -> bool:
        """Set `batch.kernel`. Return whether gamma="scale" still waits: equal rows give it nothing to measure."""
        if old is None:
            batch.kernel = self._kernel(batch.X)
            is_named = isinstance(getattr(self, "kernel", None), str)
            return is_named and getattr(self, "gamma", None) == "scale" and not has_distinct_rows(batch.X)
        expansion = old.function.expansion
        batch.kernel = expansion.kernel if expansion else None
        if not (old.gamma_is_open and expansion):
            return False
        rows = batch.X if has_distinct_rows(batch.X) else stack([expansion.vectors[:1], batch.X])
        if has_distinct_rows(rows):
            batch.kernel = self._kernel(rows)
        return batch.kernel is expansion.kernel

    def _with_classes(self, old: Fitted, batch: Batch) -> tuple[Solution, Classes]:
        """Return the solution and the task with room for the batch's classes."""
        task, count = old.task, len(batch.classes)
        if count == len(task.labels):
            return old.solution, Classes(task.labels, batch.class_weights, task.calibration, task.held_out)
        places = labelling.places(batch.classes, task.labels)
        mixing, held_out = output_mixing(places, count), task.held_out
        if held_out:  # The window gets the logits that the wider model gives, so old classes stay calibrated.
            scores = held_out.logits if len(places) > 2 else -2 * held_out.logits[:, :1]
            logits = Decision(count).logits(scores @ mixing.T)
            held_out = replace(held_out, logits=logits, labels=places[held_out.labels])
        task = Classes(batch.classes, batch.class_weights, None, held_out)
        return self._regroup(old.solution, mixing), task

    def _learn_and_calibrate(
        self, solution: Solution, task: Classes, batch: Batch, monitor: Monitor, first: bool
    ) -> tuple[Solution, Classes]:
        """Return the solution after the batch, and its calibrated classes. Rows are scored before they are learned."""
        unscored = max(len(batch) - WINDOW, (len(batch) + 1) // 2 if first else 0)
        if unscored:
            solution = self._learn(solution, batch.take(slice(unscored)), monitor, streaming=True)
        cut_short = unscored and solution.stop_reason == "max_time"
        scored = batch.take(slice(unscored, None)) if unscored else batch
        latest = HeldOut.of(function_logits(solution.function, len(task.labels), scored.X), scored)
        if len(scored):
            solution = self._learn(solution, scored, monitor, streaming=True)
        if cut_short:
            solution = replace(solution, stop_reason="max_time")
        window = HeldOut.joined([task.held_out, latest]) if task.held_out else latest
        window = window.latest(window.fresh)
        # Calibrating costs far more than learning one row, so it waits until a tenth of its rows are new.
        if task.calibration is None or 10 * window.fresh >= len(window.labels):
            return solution, task.calibrated(window, keep_rows=True)
        return solution, replace(task, held_out=window)


def first_solution(estimator: OnlineClassifier, batch: Batch) -> Solution:
    """Return the solution from which the estimator starts on rows like these."""
    return estimator._start(batch)
