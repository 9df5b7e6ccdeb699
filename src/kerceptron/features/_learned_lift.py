"""The learned kernel's lift alone, as a supervised transformer."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_array, column_or_1d

from kerceptron._core import labels
from kerceptron._core.batch import Batch
from kerceptron._core.declared import declares_arguments
from kerceptron._core.estimator import Monitored, Seed, generator_from, learning, warn_unconverged
from kerceptron._data.columns import Columns
from kerceptron._learned.estimator import table_tags
from kerceptron._learned.fit.rows import DistinctRows, distinct_rows
from kerceptron._learned.lift.encoding import numeric_encoder
from kerceptron._learned.lift.learning import descent_rows, distance_shares, held_out_folds, learn_lift
from kerceptron._learned.lift.sample import Sample, class_columns
from kerceptron._learned.lift.start import starting_lift
from kerceptron._learned.model.lift import CurveLift
from kerceptron._learned.plan import Plan
from kerceptron._learned.targets import without_absurd_target
from kerceptron._learned.typed_rows import group_numbers, typed_rows
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.threads import serial_blas
from kerceptron.features._kernel_map import keep_inputs, kept_inputs
from kerceptron.kernels import Kernel

# Whole numbers with more distinct values than this are a quantity, and not classes.
_MOST_NUMBERED_CLASSES = 20


@declares_arguments
class LearnedLift(TransformerMixin, Monitored):
    """Maps a raw table to numbers whose distances suit the target, so that any kernel learner can run on it.

    X is what `LearnedKernelClassifier` takes. y holds numbers if it is of floats, or of whole numbers with over
    20 distinct values, and otherwise classes. The output has two columns for each feature: first all those
    learned for a Laplacian kernel, then those learned for an RBF kernel.

    Parameters
    ----------
    random_state : the seed of the folds and batches. It fixes the result, whatever the number of threads.

    Attributes
    ----------
    kernel_ : the kernel that the lift was learned for. A learner takes it as `kernel=`.
    relevance_ : each column's share of the learned distance between rows, of shape (n_features,).
    curves_ : for each feature's name, an array of shape (n_knots, 3): a value, and the two heights that it is
        lifted to.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.pipeline import make_pipeline
    >>> from kerceptron import MaxMarginPerceptron
    >>> X, y = load_wine(return_X_y=True)
    >>> make_pipeline(LearnedLift(), MaxMarginPerceptron()).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.93
    True
    """

    random_state: Seed = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the lift from rows X with targets y, and return the transformer."""
        self.fit_transform(X, y, sample_weight, groups)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> np.ndarray:
        """Learn the lift, and return the lifted rows.

        Unlike `transform`, it scores text and many-valued categories out of fold. Train the next step on this.
        """
        if y is None:
            raise ValueError("LearnedLift requires y to be passed, but the target y is None.")
        with learning(self) as monitor, serial_blas():
            table, inputs = typed_rows(type(self).__name__, X, None, None)
            y, are_classes = _target(y)
            batch = Batch.of(table, y, sample_weight).without_zero_weights().require_rows()
            groups, random = group_numbers(groups, table), generator_from(self.random_state)
            if not are_classes:
                batch = without_absurd_target(replace(batch, y=batch.y[:, None]))
            y, groups = batch.y.ravel(), None if groups is None else groups[batch.numbers]
            rows = distinct_rows(batch.X, y, batch.weights, groups, random)
            lift, features = _learn(batch.X[rows.kept], y[rows.kept], are_classes, rows, random, monitor)
            lifted = lift(table) if len(batch) < len(table) else np.empty((len(table), 2 * lift.width))
            lifted[batch.numbers] = lift.lifted(features)[rows.places]
        self.lift_, self.relevance_ = lift, distance_shares(lift, features)
        keep_inputs(self, inputs)
        if monitor.was_out_of_time():
            warn_unconverged(self, "stopped at max_time. More time may improve it.", stacklevel=2)
        return lifted

    def transform(self, X: Any) -> np.ndarray:
        """Return float64 lifted rows, of shape (n_samples, 2 * n_curves)."""
        table = typed_rows(type(self).__name__, X, kept_inputs(self), self.lift_.kinds)[0]
        return self.lift_(self.lift_.check_rows(table))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output's columns, such as `g(age)` and `h(age)`."""
        names = self._curve_names(input_features)
        return np.array([f"{half}({name})" for half in "gh" for name in names], object)

    def _curve_names(self, input_features: Any = None) -> list[str]:
        columns = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return self.lift_.feature_names(list(columns))

    @property
    def kernel_(self) -> Kernel:
        return self.lift_.kernel

    @property
    def curves_(self) -> dict[str, np.ndarray]:
        names = self._curve_names()
        return {name: np.vstack(curve).T for name, curve in zip(names, self.lift_.curves(), strict=True)}

    def __sklearn_tags__(self) -> Any:
        tags = table_tags(super().__sklearn_tags__())
        tags.target_tags.required = True
        return tags


def _learn(
    X: Columns,
    y: np.ndarray,
    are_classes: bool,
    rows: DistinctRows,
    random: np.random.Generator,
    monitor: Monitor,
) -> tuple[CurveLift, np.ndarray]:
    """Return the lift for these distinct rows, and their features."""
    targets = class_columns(y, y.max() + 1) if are_classes else y[:, None]
    sample = Sample.of(targets, rows.weights, rows.groups)
    encoders, parts = zip(*(numeric_encoder(column, sample) for column in X), strict=True)
    features = np.vstack(parts, dtype=np.float64)
    if len(features) == 0:
        raise ValueError("X has nothing to lift: each column has a different name in every row.")
    plan = Plan(len(y))
    used, strata = descent_rows(features, plan, random), y if are_classes else np.zeros(len(y), int)
    folds = [fold[used] for fold in held_out_folds(strata, rows.groups, rows.weights, plan, random)]
    start = starting_lift(X.kinds, encoders, features[:, used], sample[used])
    lifts = learn_lift(start, features[:, used], sample[used], folds, plan, random, monitor)
    return lifts.average.lift, features


def _target(y: Any) -> tuple[np.ndarray, bool]:
    """Return numbers, or the positions of classes, and whether they are classes."""
    y = column_or_1d(np.asarray(y), warn=True)
    if y.dtype.kind == "f" or (y.dtype.kind in "iu" and len(np.unique(y)) > _MOST_NUMBERED_CLASSES):
        return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"), False
    return labels.encode(labels.as_labels(y))[1], True
