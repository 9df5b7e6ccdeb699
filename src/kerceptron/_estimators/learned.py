"""What the two learned-kernel estimators share: raw tables, groups, and the view of the lift."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from kerceptron._columns import Columns
from kerceptron._estimators.base import EstimatorMixin, fitted_state
from kerceptron._estimators.batch import Batch
from kerceptron._estimators.state import FromState, Inputs, Solution
from kerceptron._estimators.typed_rows import column_profiles, warn_of_changes
from kerceptron._estimators.typed_rows import group_numbers as group_numbers
from kerceptron._estimators.typed_rows import typed_rows as typed_rows
from kerceptron._functions.learned import LearnedFunction
from kerceptron._functions.lift import CurveLift
from kerceptron._solvers.lift.model import ModelFit
from kerceptron._solvers.lift.rows import DistinctRows


def feature_names(lift: CurveLift, inputs: Inputs) -> list[str]:
    columns = [f"x{j}" for j in range(len(lift.kinds))] if inputs.names is None else list(inputs.names)
    return lift.feature_names(columns)


def curves_of(lift: CurveLift, inputs: Inputs) -> dict[str, np.ndarray]:
    curves = (np.vstack([knots, heights]).T for knots, heights in lift.curves())
    return dict(zip(feature_names(lift, inputs), curves, strict=True))


def table_tags(tags: Any) -> Any:
    tags.input_tags.sparse = False
    tags.input_tags.allow_nan = tags.input_tags.string = True
    return tags


def details_of(
    fit: ModelFit, predictions: np.ndarray, batch: Batch, rows: DistinctRows
) -> dict[str, np.ndarray]:
    """Return what an estimator shows of its fit. A merged row's held-out prediction serves all its copies."""
    position = np.full(len(rows.kept), -1)
    position[fit.held_rows] = np.arange(len(predictions))
    position = position[rows.places]
    held = position[position >= 0]
    return {
        "relevance": fit.lifts.relevance(),
        "targets": batch.y[rows.kept[fit.ridge.support]].ravel().astype(np.float64),
        "weights": rows.weights[fit.ridge.support],
        "held_out_rows": batch.numbers[position >= 0],
        "held_out_predictions": predictions[held],
        "held_out_folds": np.repeat(np.arange(len(fit.folds)), list(map(len, fit.folds)))[held],
    }


class LearnedKernel(EstimatorMixin):
    """Goes before `Classifier` or `Regressor`."""

    random_state: Any

    agreement_ = FromState("agreement")
    support_ = FromState("function.expansion.support")

    @property
    def relevance_(self) -> np.ndarray:
        return self._detail("relevance")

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
            name: array for name, array in solution.details.items() if name in ("relevance", "coverages")
        }
        return replace(solution, details=details)

    def _validate_rows(self, X: Any, inputs: Inputs | None) -> tuple[Columns, Inputs]:
        if inputs is None or isinstance(X, Columns):  # Typed columns were read, and watched, by their maker.
            return typed_rows(type(self).__name__, X, inputs, None)
        profiles = column_profiles(self)
        columns, _ = typed_rows(type(self).__name__, X, inputs, profiles)
        warn_of_changes(columns, profiles, self.relevance_)
        return columns, inputs

    def __sklearn_tags__(self) -> Any:
        return table_tags(super().__sklearn_tags__())
