"""What the two learned-kernel estimators share: raw tables, groups, and what they show of their fit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from kerceptron._core.classifier import Classes
from kerceptron._core.declared import Flag, declares_arguments
from kerceptron._core.estimator import EstimatorMixin, Seed, fitted_state
from kerceptron._core.state import FromState, Inputs, Solution
from kerceptron._data.columns import Columns
from kerceptron._data.columns.changes import surprises
from kerceptron._data.words import warn_caller
from kerceptron._learned.effects import Effects, effects_of
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.named_columns import monotone_directions
from kerceptron._learned.training import Constraints
from kerceptron._learned.typed_rows import column_profiles, group_numbers, typed_rows

# The kernel's share of the effects takes a moment, so it is worked out once for each function.
_effects: WeakKeyDictionary[LearnedFunction, Effects] = WeakKeyDictionary()


def class_tilts(class_weights: np.ndarray) -> np.ndarray:
    """Return what the class weights add to each score."""
    logs = np.log(class_weights)
    return np.diff(logs) if len(logs) == 2 else logs


def table_tags(tags: Any) -> Any:
    tags.input_tags.sparse = False
    tags.input_tags.allow_nan = tags.input_tags.string = True
    return tags


def learned_function(estimator: "LearnedKernel") -> LearnedFunction:
    function = fitted_state(estimator).function
    assert isinstance(function, LearnedFunction)
    return function


def _detail(name: str) -> Any:
    """Return the property that shows one of the solution's details."""

    def get(estimator: "LearnedKernel") -> np.ndarray:
        if name not in (details := fitted_state(estimator).solution.details):
            raise AttributeError(
                f"This model does not keep its {name}, as it was compressed, or saved without rows or by an "
                "earlier release."
            )
        return details[name]

    return property(get)


@declares_arguments
class LearnedKernel(EstimatorMixin):
    """Goes before `Classifier` or `Regressor`.

    interactions : False leaves out the kernel and the pairs. The model is then its `effects()`, and holds no rows.
    time : the name or position of the column of dates or numbers along which later rows will be asked about.
        Each series then has its own level, trend and seasons, and the held-out rows are the latest.
    series : with `time`, the column or the list of columns that name the series. By default they are those that,
        with the time, identify a row. An empty list makes all the rows one series.
    random_state : the seed of the folds and batches. It fixes the result, whatever the number of threads.
    max_time : seconds after which the fit winds up, warns and keeps a usable model.
    feature_importances_, importance_margins_ : each column's share of the rise in held-out loss when it is
        shuffled, and its 95% margin. All are 0 where the model does not beat a constant.
    relevance_ : each column's share of the learned distance between rows, of shape (n_features,).
    interaction_share_ : the share of the scores' variance that `effects()` leaves out.
    series_ : with `time`, the names of the columns that name the series.
    held_out_rows_, held_out_predictions_, held_out_folds_ : the numbers of the rows that the fit held out, their
        predictions or probabilities, and those numbers by fold. A model that keeps no rows is saved without them.
    support_ : the numbers of the training rows that the model keeps. It keeps none where the kernel gains nothing.
    stop_reason_, n_iter_ : "converged" or "max_time", and the number of gradient steps.
    """

    monotonic_cst: Any = None
    interactions: Flag = True
    time: str | int | None = None
    series: str | int | Sequence[str | int] | None = None
    random_state: Seed = 0

    agreement_ = FromState("agreement")
    support_ = FromState("function.expansion.support")
    relevance_ = _detail("relevance")
    feature_importances_ = _detail("importances")
    importance_margins_ = _detail("importance_margins")
    held_out_rows_ = _detail("held_out_rows")
    held_out_predictions_ = _detail("held_out_predictions")
    _folds = _detail("held_out_folds")

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from rows X with their labels or targets y, and return the estimator.

        Rows that share a value in `groups`, such as a patient, are held out together. The lift, and the
        probabilities or intervals, then suit new groups.
        """
        return self._fit(X, y, sample_weight, group_numbers(groups, X))

    @property
    def held_out_folds_(self) -> list[np.ndarray]:
        return [self.held_out_rows_[self._folds == fold] for fold in np.unique(self._folds)]

    @property
    def series_(self) -> list[str]:
        if (function := learned_function(self)).series is None:
            raise AttributeError("Only a model that was fitted with time has series_.")
        columns = function.lift.starts.searchsorted(function.series.index.keys)
        return [column_profiles(self)[column].name for column in columns]

    @property
    def interaction_share_(self) -> float:
        return self._effects().interaction_share

    def effects(self) -> dict[str, np.ndarray]:
        """Return each column's effect with its 95% band, as equal arrays that `pd.DataFrame` takes.

        There is a line for the intercept, and one for each level or knot. The keys are `column`, `value` (None
        for a missing one), `effect`, `lower`, `upper` and `rows`; `class` past two classes; and `relativity`
        under a log link. Effects are on the link's scale, and each column's have a mean of 0 over the training
        rows. Of two classes, they are the log odds of the second. Free text has no lines.
        """
        return {key: values.copy() for key, values in self._effects().table.items()}

    def _effects(self) -> Effects:
        fitted, function = fitted_state(self), learned_function(self)
        if function not in _effects:
            classes, offset = np.empty(0), np.zeros(1)
            if isinstance(fitted.task, Classes):  # The class weights tilt the scores, and not the odds.
                classes, offset = fitted.task.labels, -class_tilts(fitted.task.weights)
            names = [profile.name for profile in column_profiles(self)]
            details = fitted.solution.details
            weights = details.get("weights", np.ones(len(function.kernel_term.support))).astype(np.float64)
            of_pairs = details.get("pair_variances", np.zeros(2)).tolist()
            _effects[function] = effects_of(function, names, weights, classes, offset, of_pairs)
        return _effects[function]

    def _constraints(self, X: Columns) -> Constraints:
        return Constraints(monotone_directions(self.monotonic_cst, X), self.interactions)

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if self.series is not None and self.time is None:
            raise ValueError("series names the series of a forecast, so it needs time too.")

    def _inputs_to_keep(self, inputs: Inputs, solution: Solution) -> Inputs:
        """An ignored column, such as one of addresses, keeps none of its values."""
        if inputs.profiles is None:
            return inputs
        assert isinstance(solution.function, LearnedFunction)
        kept = (
            profile.without_values() if getattr(encoder, "levels", None) == () else profile
            for profile, encoder in zip(inputs.profiles, solution.function.lift.encoders, strict=True)
        )
        return replace(inputs, profiles=tuple(kept))

    def _after_compress(self, solution: Solution, budget: int) -> Solution:
        kept = ("relevance", "importances", "importance_margins", "pair_variances")
        details = {name: array for name, array in solution.details.items() if name in kept}
        return replace(solution, details=details)

    def _validate_rows(self, X: Any, inputs: Inputs | None) -> tuple[Columns, Inputs]:
        if inputs is None or isinstance(X, Columns):  # Typed columns were read, and watched, by their maker.
            return typed_rows(type(self).__name__, X, inputs, None)
        profiles = column_profiles(self)
        columns, _ = typed_rows(type(self).__name__, X, inputs, profiles)
        is_time = [self.time in (j, each.name) for j, each in enumerate(profiles)]  # It is meant to move on.
        relevance = np.where(is_time, 0, self.relevance_).tolist()
        warn_caller(surprises(columns, profiles, relevance, forecasts=self.time is not None))
        return columns, inputs

    def __sklearn_tags__(self) -> Any:
        return table_tags(super().__sklearn_tags__())
