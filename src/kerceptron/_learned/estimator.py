"""What the two learned-kernel estimators share: raw tables, groups, and what they show of their fit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from kerceptron._core.classifier import Classes
from kerceptron._core.estimator import EstimatorMixin, fitted_state
from kerceptron._core.state import FromState, Inputs, Solution
from kerceptron._data.columns import Columns
from kerceptron._data.columns.changes import surprises
from kerceptron._data.columns.messages import warn_caller
from kerceptron._learned.effects import Effects, effects_of
from kerceptron._learned.later_dates import later_date_columns, later_dates_notice
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.named_columns import monotone_directions
from kerceptron._learned.training import Constraints
from kerceptron._learned.typed_rows import column_profiles
from kerceptron._learned.typed_rows import group_numbers as group_numbers
from kerceptron._learned.typed_rows import typed_rows as typed_rows
from kerceptron._runtime import arguments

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


class LearnedKernel(EstimatorMixin):
    """Goes before `Classifier` or `Regressor`."""

    random_state: Any
    monotonic_cst: Any
    interactions: bool
    time: str | int | None
    series: str | int | Sequence[str | int] | None

    agreement_ = FromState("agreement")
    support_ = FromState("function.expansion.support")

    @property
    def relevance_(self) -> np.ndarray:
        return self._detail("relevance")

    @property
    def feature_importances_(self) -> np.ndarray:
        return self._detail("importances")

    @property
    def importance_margins_(self) -> np.ndarray:
        return self._detail("importance_margins")

    @property
    def series_(self) -> list[str]:
        function = fitted_state(self).function
        if not isinstance(function, LearnedFunction) or function.series is None:
            raise AttributeError("Only a model that was fitted with time has series_.")
        profiles = column_profiles(self)
        return [
            profiles[column].name for column in function.lift.starts.searchsorted(function.series.index.keys)
        ]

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
        fitted = fitted_state(self)
        function, classes, offset = fitted.function, np.empty(0), np.zeros(1)
        assert isinstance(function, LearnedFunction)
        if function not in _effects:
            if isinstance(
                task := fitted.task, Classes
            ):  # The class weights tilt the scores, and not the odds.
                classes, offset = task.labels, -class_tilts(task.weights)
            names = [profile.name for profile in column_profiles(self)]
            weights = fitted.solution.details.get("weights", np.ones(len(function.kernel_term.support)))
            _effects[function] = effects_of(function, names, weights.astype(np.float64), classes, offset)
        return _effects[function]

    def _constraints(self, X: Columns) -> Constraints:
        return Constraints(monotone_directions(self.monotonic_cst, X), self.interactions)

    def _check_arguments(self) -> None:
        super()._check_arguments()
        arguments.flag("interactions", self.interactions)
        if self.series is not None and self.time is None:
            raise ValueError("series names the series of a forecast, so it needs time too.")

    @property
    def held_out_rows_(self) -> np.ndarray:
        return self._detail("held_out_rows")

    @property
    def held_out_predictions_(self) -> np.ndarray:
        return self._detail("held_out_predictions")

    @property
    def held_out_folds_(self) -> list[np.ndarray]:
        folds = self._detail("held_out_folds")
        return [self.held_out_rows_[folds == fold] for fold in np.unique(folds)]

    def _detail(self, name: str) -> np.ndarray:
        if name not in (details := fitted_state(self).solution.details):
            raise AttributeError(
                f"This model does not keep its {name}, as it was compressed, or saved without rows or by an "
                "earlier release."
            )
        return details[name]

    def _inputs_to_keep(self, inputs: Inputs, solution: Solution) -> Inputs:
        """An ignored column, such as one of addresses, keeps none of its values."""
        if inputs.profiles is None:
            return inputs
        assert isinstance(solution.function, LearnedFunction)
        pairs = zip(inputs.profiles, solution.function.lift.encoders, strict=True)
        kept = (
            each.without_values() if getattr(encoder, "levels", None) == () else each
            for each, encoder in pairs
        )
        return replace(inputs, profiles=tuple(kept))

    def _after_compress(self, solution: Solution, budget: int) -> Solution:
        details = {
            name: array
            for name, array in solution.details.items()
            if name in ("relevance", "importances", "importance_margins")
        }
        return replace(solution, details=details)

    def _validate_rows(self, X: Any, inputs: Inputs | None) -> tuple[Columns, Inputs]:
        if inputs is None or isinstance(X, Columns):  # Typed columns were read, and watched, by their maker.
            return typed_rows(type(self).__name__, X, inputs, None)
        profiles = column_profiles(self)
        columns, _ = typed_rows(type(self).__name__, X, inputs, profiles)
        later = later_date_columns(columns, profiles, self.relevance_) if self.time is None else []
        # The time is meant to move on, and later dates have a warning of their own.
        is_time = [
            self.time in (place, profile.name) or profile.name in later
            for place, profile in enumerate(profiles)
        ]
        warn_caller(
            surprises(columns, profiles, np.where(is_time, 0, self.relevance_).tolist())
            + [later_dates_notice(name, f"time={name!r}") for name in later]
        )
        return columns, inputs

    def __sklearn_tags__(self) -> Any:
        return table_tags(super().__sklearn_tags__())
