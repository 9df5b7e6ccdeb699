"""From a batch of the user's rows to a fitted learned model, and to what an estimator shows of it."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.state import Solution
from kerceptron._data.columns import Columns
from kerceptron._learned.fit import ModelFit, fit_model
from kerceptron._learned.fit.importance import importances, relevance
from kerceptron._learned.fit.problem import Objective, OtherRows, Problem, Rows, RowsInMemory
from kerceptron._learned.fit.rows import DistinctRows, distinct_rows
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._runtime.monitor import Monitor

# The solver holds a sample of at most so many rows, with at least so many of each class.
SAMPLE_ROWS, LEAST_ROWS_OF_CLASS = 50_000, 30


@dataclass(frozen=True, eq=False)
class HeldOutRows:
    """The user's `numbers` of rows that a fit had not seen, with their predictions and their folds."""

    numbers: np.ndarray
    predictions: np.ndarray
    folds: np.ndarray


@dataclass(frozen=True, eq=False)
class LearnedFit:
    """`places` has the position in the problem's sample of each row of the batch, or -1."""

    batch: Batch
    problem: Problem
    places: np.ndarray
    model: ModelFit

    def held_out_rows(self, predictions: np.ndarray) -> HeldOutRows:
        """Return the batch's held-out rows, given those of the sample. A merged row's prediction serves its copies."""
        position, folds = np.full(len(self.problem.rows) + 1, -1), self.model.folds
        position[self.model.held_rows] = np.arange(len(predictions))
        position = position[self.places]
        held = position[position >= 0]
        fold_numbers = np.repeat(np.arange(len(folds)), list(map(len, folds)))
        return HeldOutRows(self.batch.numbers[position >= 0], predictions[held], fold_numbers[held])

    def solution(self, function: LearnedFunction, held_out: HeldOutRows) -> Solution:
        model = self.model
        details = {
            "relevance": relevance(function, self.problem.rows.X),
            "importances": importances(model.shuffles),
            "targets": model.kept.y.astype(np.float64),
            "weights": model.kept.weights.astype(np.float32),
            "held_out_rows": held_out.numbers,
            "held_out_predictions": held_out.predictions,
            "held_out_folds": held_out.folds,
        }
        return Solution(function, model.stop_reason, model.steps, details=details)


def fit_batch(
    batch: Batch,
    objective: Objective,
    directions: Mapping[int, int],
    random: np.random.Generator,
    monitor: Monitor,
    *,
    is_forecast: bool = False,
) -> LearnedFit:
    y = batch.y.ravel()
    distinct = distinct_rows(batch.X, y, batch.sample_weights, batch.groups, random)
    if objective.likelihood.has_dispersion:  # The noise is learned, so only the weights' ratios matter.
        distinct = replace(distinct, weights=distinct.weights / distinct.weights.mean())
    rows = Rows(batch.X[distinct.kept], y[distinct.kept], distinct.weights, batch.numbers[distinct.kept])
    problem = Problem(
        rows, distinct.groups, distinct.has_groups, objective, directions=directions, is_forecast=is_forecast
    )
    places = distinct.places
    if batch.elsewhere is not None:
        others = _on_cluster(batch, distinct)
        problem = replace(problem, others=others, most_vectors=batch.elsewhere.centres or None)
    elif len(rows) > SAMPLE_ROWS:
        is_sampled = _sampled(
            np.zeros(len(rows), int) if objective.likelihood.has_dispersion else rows.y, random
        )
        others = RowsInMemory.of(rows[~is_sampled], distinct.groups[~is_sampled])
        problem = replace(problem, rows=rows[is_sampled], groups=distinct.groups[is_sampled], others=others)
        places = np.where(is_sampled, is_sampled.cumsum() - 1, -1)[places]
    del rows
    model = fit_model(problem, random, monitor)
    if not model.function.lift.heights.any() and len(model.stages.sampled.additive.design.blocks) == 1:
        warnings.warn(
            "No column can tell one row from another: each is constant, empty or has a different name in every "
            "row. So the model predicts a constant.",
            stacklevel=2,
        )
    return LearnedFit(batch, problem, places, model)


def _sampled(strata: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return a mask of about `SAMPLE_ROWS` random rows, with enough of each stratum."""
    chances = np.maximum(SAMPLE_ROWS / len(strata), LEAST_ROWS_OF_CLASS / np.bincount(strata).clip(min=1))
    return np.asarray(random.random(len(strata)) < chances[strata])


def _on_cluster(batch: Batch, distinct: DistinctRows) -> OtherRows:
    """Return the rows beyond a cluster's sample, with their weights in the sample's units."""
    assert batch.elsewhere is not None
    given = len(batch) if batch.sample_weights is None else batch.sample_weights.sum()
    return batch.elsewhere.as_tables(distinct.weights.sum() / given, has_copies=not distinct.are_observations)


def column_position(argument: str, X: Columns, column: Any) -> int:
    """Return the position of the column that an argument gives by its name or its position."""
    if isinstance(column, str) and column in X.names:
        return X.names.index(column)
    if isinstance(column, int | np.integer) and not isinstance(column, bool) and 0 <= column < X.shape[1]:
        return int(column)
    raise ValueError(f"{argument} names the column {column!r}, which X does not have.")


def monotone_directions(constraints: Any, X: Columns) -> dict[int, int]:
    """Return 1 or -1 for the position of each column that `monotonic_cst` constrains."""
    if constraints is None:
        return {}
    if not isinstance(constraints, Mapping):
        if np.shape(constraints) != (X.shape[1],):
            raise ValueError(
                f"monotonic_cst must be a dict from column to 1 or -1, or have one value for each of the "
                f"{X.shape[1]} columns, not {constraints!r}."
            )
        constraints = dict(enumerate(constraints))
    directions = {}
    for key, direction in constraints.items():
        column = X.columns[position := column_position("monotonic_cst", X, key)]
        if isinstance(direction, str) or direction not in (-1, 0, 1):
            raise ValueError(
                f"monotonic_cst must give 1, -1 or 0 for column {column.name!r}, not {direction!r}."
            )
        if direction and column.kind != "number":
            raise ValueError(
                f"Column {column.name!r} is a {column.kind}, and only a column of numbers can be increasing or "
                "decreasing."
            )
        if direction:
            directions[position] = int(direction)
    return directions
