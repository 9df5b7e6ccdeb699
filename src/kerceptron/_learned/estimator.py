"""What the two learned-kernel estimators share: raw tables, groups, and the view of the lift."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from kerceptron._core.estimator import EstimatorMixin, fitted_state
from kerceptron._core.state import FromState, Inputs, Solution
from kerceptron._data.columns import Columns
from kerceptron._data.columns.changes import surprises
from kerceptron._data.columns.messages import warn_caller
from kerceptron._learned.later_dates import later_date_columns, later_dates_notice
from kerceptron._learned.lift.start import OWN_LEVELS
from kerceptron._learned.model.encoders import LevelEncoder, indicator_name
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.model.lift import CurveLift
from kerceptron._learned.typed_rows import column_profiles
from kerceptron._learned.typed_rows import group_numbers as group_numbers
from kerceptron._learned.typed_rows import typed_rows as typed_rows


def feature_names(lift: CurveLift, inputs: Inputs) -> list[str]:
    columns = [f"x{j}" for j in range(len(lift.kinds))] if inputs.names is None else list(inputs.names)
    return lift.feature_names(columns)


def curves_of(lift: CurveLift, inputs: Inputs) -> dict[str, np.ndarray]:
    """Return each feature's knots beside their heights. A common level is shown as the curve of its indicator."""
    curves = {}
    for name, column, (knots, heights) in zip(
        feature_names(lift, inputs), lift.sources, lift.curves(), strict=True
    ):
        if type(encoder := lift.encoders[column]) is LevelEncoder:
            for level, own in zip(encoder.levels[:OWN_LEVELS], heights.T, strict=False):
                curves[f"{name}: {indicator_name(level)}"] = np.array([[0, 0, 0], [1, *own]])
        else:
            curves[name] = np.vstack([knots, heights]).T
    return curves


def table_tags(tags: Any) -> Any:
    tags.input_tags.sparse = False
    tags.input_tags.allow_nan = tags.input_tags.string = True
    return tags


class LearnedKernel(EstimatorMixin):
    """Goes before `Classifier` or `Regressor`."""

    random_state: Any
    time: str | int | None

    agreement_ = FromState("agreement")
    support_ = FromState("function.expansion.support")

    @property
    def relevance_(self) -> np.ndarray:
        return self._detail("relevance")

    @property
    def feature_importances_(self) -> np.ndarray:
        if "importances" not in fitted_state(self).solution.details:
            raise AttributeError(
                "A model that Kerceptron 0.2 saved has no feature_importances_. Fit it again."
            )
        return self._detail("importances")

    @property
    def curves_(self) -> Mapping[str, np.ndarray]:
        fitted = fitted_state(self)
        assert isinstance(fitted.function, LearnedFunction)
        return curves_of(fitted.function.lift, fitted.inputs)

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
            raise AttributeError(f"A compressed model has no {name}_: they were the original's.")
        return details[name]

    def _after_compress(self, solution: Solution, budget: int) -> Solution:
        details = {
            name: array for name, array in solution.details.items() if name in ("relevance", "importances")
        }
        return replace(solution, details=details)

    def _validate_rows(self, X: Any, inputs: Inputs | None) -> tuple[Columns, Inputs]:
        if inputs is None or isinstance(X, Columns):  # Typed columns were read, and watched, by their maker.
            return typed_rows(type(self).__name__, X, inputs, None)
        profiles = column_profiles(self)
        columns, _ = typed_rows(type(self).__name__, X, inputs, profiles)
        later = later_date_columns(columns, profiles, self.relevance_) if self.time is None else []
        # The time is meant to move on, and later dates have a warning of their own.
        is_time = [self.time in (place, own.name) or own.name in later for place, own in enumerate(profiles)]
        warn_caller(
            surprises(columns, profiles, np.where(is_time, 0, self.relevance_).tolist())
            + [later_dates_notice(name, f"time={name!r}") for name in later]
        )
        return columns, inputs

    def __sklearn_tags__(self) -> Any:
        return table_tags(super().__sklearn_tags__())
