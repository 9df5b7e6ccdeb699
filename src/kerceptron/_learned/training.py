"""From a batch of the user's rows to a fitted learned model, and to what an estimator shows of it."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.state import Solution
from kerceptron._data.columns import Columns
from kerceptron._learned import plan
from kerceptron._learned.effects import pair_variances
from kerceptron._learned.fit import ModelFit, fit_model
from kerceptron._learned.fit.importance import importances, relevance
from kerceptron._learned.fit.problem import Objective, OtherRows, Problem, Rows, RowsInMemory
from kerceptron._learned.fit.rows import DistinctRows, distinct_rows, rows_for_each_label
from kerceptron._learned.lift.encoding import plain_encoder
from kerceptron._learned.model.additive import CurveTerm, rows_at_knots
from kerceptron._learned.model.encoders import Encoder, LevelEncoder
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._runtime.monitor import Monitor

# A sample has at least this many rows of each class.
LEAST_ROWS_OF_CLASS = 30


@dataclass(frozen=True, eq=False)
class HeldOutRows:
    """The user's `numbers` of rows that a fit had not seen, with their predictions and their folds.

    A regressor with intervals also has the `sizes` that it expected of their errors.
    """

    numbers: np.ndarray
    predictions: np.ndarray
    folds: np.ndarray
    sizes: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class LearnedFit:
    """`places` has the position in the problem's sample of each row of the batch, or -1."""

    batch: Batch
    problem: Problem
    places: np.ndarray
    model: ModelFit

    def given_weights(self, rows: np.ndarray) -> np.ndarray:
        """Return the weights that the user gave to these rows of the sample."""
        return self.batch.sample_weights_or_ones[
            self.batch.numbers.searchsorted(self.problem.rows.numbers[rows])
        ]

    def held_out_rows(self, predictions: np.ndarray, sizes: np.ndarray | None = None) -> HeldOutRows:
        """Return the batch's held-out rows, given those of the sample. A merged row's prediction serves its copies."""
        position, evidence = np.full(len(self.problem.rows) + 1, -1), self.model.evidence
        position[evidence.rows] = np.arange(len(predictions))
        position = position[self.places]
        held = position[position >= 0]
        folds = np.repeat(np.arange(len(evidence.folds)), list(map(len, evidence.folds)))
        numbers = self.batch.numbers[position >= 0]
        return HeldOutRows(numbers, predictions[held], folds[held], None if sizes is None else sizes[held])

    def solution(self, function: LearnedFunction, held_out: HeldOutRows) -> Solution:
        model = self.model
        shares = importances(model.evidence.shuffles, model.evidence.beats_constant)
        details = details_of(
            function,
            self.problem.rows.X,
            self.problem.rows.weights,
            shares,
            model.kept.y,
            model.kept.weights,
            held_out,
        )
        return Solution(function, model.stop_reason, model.steps, details=details)


def details_of(
    function: LearnedFunction,
    X: Columns,
    row_weights: np.ndarray,
    importances: tuple[np.ndarray, np.ndarray],
    targets: np.ndarray,
    weights: np.ndarray,
    held_out: HeldOutRows,
) -> dict[str, np.ndarray]:
    """Return what an estimator shows of its fit to X. `targets` and `weights` are those of the rows that it keeps."""
    details = {
        "relevance": relevance(function, X),
        "importances": importances[0],
        "importance_margins": importances[1],
        "targets": targets.astype(np.float64),
        "weights": weights.astype(np.float32),
        "held_out_rows": held_out.numbers,
        "held_out_predictions": held_out.predictions,
        "held_out_folds": held_out.folds,
    }
    if function.pairs:
        details["pair_variances"] = np.array(pair_variances(function, X, row_weights))
    if held_out.sizes is not None:
        details["held_out_sizes"] = held_out.sizes
    return details


@dataclass(frozen=True)
class Constraints:
    """What the user asks of the model's form: 1 or -1 for some columns' positions, and whether it has a kernel.

    The kernel does not see the features at the positions `unlifted`.
    """

    directions: Mapping[int, int]
    interactions: bool = True
    unlifted: Sequence[int] = ()


def fit_batch(
    batch: Batch,
    objectives: Sequence[Objective],
    constraints: Constraints,
    random: np.random.Generator,
    monitor: Monitor,
) -> LearnedFit:
    """Return the fit under the first of the `objectives`, or under a second where that predicts clearly better."""
    y, objective = batch.y.ravel(), objectives[0]
    distinct = distinct_rows(batch.X, y, batch.sample_weights, batch.groups, random)
    if objective.likelihood.has_dispersion:  # The noise is learned, so only the weights' ratios matter.
        distinct = replace(distinct, weights=distinct.weights / distinct.weights.mean())
    elif distinct.has_groups:
        repeats = rows_for_each_label(y[distinct.kept], distinct.groups)
        distinct = replace(distinct, weights=distinct.weights / repeats)
    rows = Rows(batch.X[distinct.kept], y[distinct.kept], distinct.weights, batch.numbers[distinct.kept])
    problem = Problem(
        rows,
        [plain_encoder(column) for column in rows.X],
        distinct.groups,
        distinct.has_groups,
        objective,
        rival=objectives[1] if len(objectives) > 1 else None,
        directions=constraints.directions,
        most_vectors=None if constraints.interactions else 0,
        unlifted=constraints.unlifted,
    )
    places = distinct.places
    if batch.elsewhere is not None:
        encoders = _with_levels_elsewhere(problem.encoders, batch)
        problem = replace(problem, encoders=encoders, others=_on_cluster(batch, distinct))
        if constraints.interactions:
            problem = replace(problem, most_vectors=batch.elsewhere.centres or None)
    elif len(rows) > plan.SAMPLE_ROWS:
        is_sampled = _sampled(problem.strata, random)
        others = RowsInMemory.of(rows[~is_sampled], distinct.groups[~is_sampled])
        problem = replace(problem, rows=rows[is_sampled], groups=distinct.groups[is_sampled], others=others)
        places = np.where(is_sampled, is_sampled.cumsum() - 1, -1)[places]
    del rows
    model = fit_model(problem, random, monitor)
    if len(model.stages.sampled.additive.design.blocks) == 1 and not model.stages.sampled.start.steps:
        warnings.warn(
            "No column can tell one row from another: each is constant, empty or has a different name in every "
            "row. So the model predicts a constant.",
            stacklevel=2,
        )
    return LearnedFit(batch, problem, places, replace(model, function=_centred(model.function, batch.X)))


def _sampled(strata: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return a mask of about `SAMPLE_ROWS` random rows, with enough of each stratum."""
    chances = np.maximum(
        plan.SAMPLE_ROWS / len(strata), LEAST_ROWS_OF_CLASS / np.bincount(strata).clip(min=1)
    )
    return np.asarray(random.random(len(strata)) < chances[strata])


def _on_cluster(batch: Batch, distinct: DistinctRows) -> OtherRows:
    """Return the rows beyond a cluster's sample, with their weights in the sample's units."""
    assert batch.elsewhere is not None
    given = len(batch) if batch.sample_weights is None else batch.sample_weights.sum()
    return batch.elsewhere.as_tables(distinct.weights.sum() / given, has_copies=not distinct.are_observations)


def _with_levels_elsewhere(encoders: Sequence[Encoder], batch: Batch) -> list[Encoder]:
    """Return the encoders, with the levels that only the rows on a cluster have after the sample's."""
    assert batch.elsewhere is not None
    known = {
        place: each.levels
        for place, each in enumerate(encoders)
        if isinstance(each, LevelEncoder) and each.levels
    }
    found = batch.elsewhere.gathered(partial(_levels_of, list(known))) if known else []
    complete = list(encoders)
    for place, levels in known.items():
        new = {level for part in found for level in part[place]} - set(levels)
        complete[place] = LevelEncoder((*levels, *sorted(new)))
    return complete


def _levels_of(places: list[int], part: Batch) -> dict[int, list[str]]:
    return {place: list(part.X.columns[place].compact().levels) for place in places}


def _centred(function: LearnedFunction, X: Columns) -> LearnedFunction:
    """Return the same function with curves that have a mean of 0 over these rows, and know their counts.

    A new level then gets no effect.
    """
    lift, (curves, *others) = function.lift, function.additive_terms
    assert isinstance(curves, CurveTerm)
    rows, heights, intercept = np.zeros(len(curves.knots)), curves.heights.copy(), function.intercept
    spans, categories = dict(curves.spans()), lift.kept[lift.is_category]
    for first, encoder, column in zip(lift.starts, lift.encoders, X, strict=False):
        for feature, values in enumerate(encoder(column), first):
            if (span := spans.get(feature)) is not None:
                rows[span] = rows_at_knots(curves.knots[span], values)
                mean = rows[span] @ heights[span] / len(X)
                heights[span] -= mean
                intercept = intercept + mean
                if feature in categories:
                    heights[span.stop - 1] = 0
    return replace(
        function,
        kernel_term=replace(function.kernel_term, intercept=intercept),
        additive_terms=(replace(curves, heights=heights, rows=rows), *others),
    )
