"""Scoring rows with a model whose encoding, tuning and training never saw them."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import ThreadpoolController

from kerceptron._core.classifier import Classifier, calibrate
from kerceptron._core.folds import Split, join_groups
from kerceptron._core.held_out import HeldOut, alignment_rows
from kerceptron._data.columns import Column
from kerceptron._learned.backtest import periods
from kerceptron._learned.regressor import held_out_intervals
from kerceptron._runtime.config import thread_count
from kerceptron._table_model.answers import gives_intervals, predict_cells
from kerceptron._table_model.encoding import Encoding
from kerceptron._table_model.examples import Examples, group_numbers
from kerceptron._table_model.learners import learn_encoding, make_estimator
from kerceptron._table_model.model import TableModel, with_estimators_profiles
from kerceptron._table_model.settings import FitSettings
from kerceptron.tables._evaluation.baselines import Baseline, choose_baselines
from kerceptron.tables._evaluation.metrics import COVERAGE, Outcomes
from kerceptron.tables._evaluation.splits import choose_splits, further_splits
from kerceptron.tables._evaluation.tasks import (
    Classification,
    Regression,
    Task,
    held_out_outcomes,
    on_scale_of,
)
from kerceptron.tables._evaluation.tuning import tuned_arguments

# On fewer rows threads gain nothing, and on a busy machine their spinning makes boosting many times slower.
_THREADED_BOOSTING_ROWS = 50_000
NEW_VALUE_FOLDS = 3


def learned_arguments(examples: Examples, task: Task) -> dict[str, Any]:
    """Return a learned kernel's loss and constraints. The flags' directions are those of the positive class."""
    sign = -1 if isinstance(task, Classification) and not task.positive_position else 1
    constraints = {"monotonic_cst": {name: sign * way for name, way in examples.directions.items()} or None}
    return constraints if isinstance(task, Classification) else constraints | task.loss.arguments


def table_model(estimator: Any, encoding: Encoding, examples: Examples, rows: int) -> TableModel:
    """Return the estimator with what it takes to read a later file as the examples were read."""
    roles: dict[str, Any] = {"weight": examples.weight, "exposure": examples.exposure}
    label_type = None if examples.labels.has_levels else examples.labels.type
    return TableModel(estimator, examples.layout, encoding, rows=rows, label_type=label_type, **roles)


@dataclass(frozen=True)
class Trial:
    """One table, and the ways to learn from some of its rows and to judge on others.

    `trend` is the input along which a learned kernel is to forecast, if any.
    """

    examples: Examples
    task: Task
    groups: np.ndarray
    settings: FitSettings
    count_fit: Callable[[], None]
    trend: str | None = None

    @property
    def truth(self) -> np.ndarray:
        return self.examples.labels.values

    def fit(self) -> TableModel:
        """Return the model of all the rows."""
        everything = np.arange(len(self.truth))
        encoding, X = self._encode(everything)
        model = table_model(self._fit(X, everything), encoding, self.examples, len(everything))
        if model.exposure is not None:
            held = model.estimator.support_.tolist()
            model = replace(model, held_labels=dict(zip(held, self.truth[held].tolist(), strict=True)))
        return with_estimators_profiles(model)

    def judge(self, model: TableModel, splits: Sequence[Split]) -> Outcomes:
        """Return the outcomes of the model's method on each split. They calibrate a model that needs it."""
        final = None if self.settings.is_learned else model
        outcomes = Outcomes.pool([self.hold_out(split, final) for split in splits])
        if final and isinstance(estimator := final.estimator, Classifier) and outcomes.scores is not None:
            # The report's folds calibrate the probabilities too, which saves a second round of fits.
            calibrate(estimator, HeldOut(outcomes.scores, outcomes.truth, np.ones(len(outcomes.truth))))
        return self.task.decide(outcomes)

    def judge_by_own_folds(self, model: TableModel) -> tuple[list[Split], Outcomes]:
        """Return splits and their outcomes. The first are those that the model's fit made, which cost nothing."""
        truth, weights, task = self.truth, self.examples.weights, self.task
        made = [(np.delete(np.arange(len(truth)), test), test) for test in model.estimator.held_out_folds_]
        folds = [own_outcomes(model.estimator, truth, test).weighted(weights[test]) for _, test in made]
        more = further_splits(made, task.strata(truth), self.groups, self.settings.seed, task.name)
        return made + more, self.task.decide(Outcomes.pool([*folds, *map(self.hold_out, more)]))

    def judge_new_values(self, column: Column) -> Outcomes | None:
        """Return the outcomes on rows whose value of an input no training row had, if some can be held out so."""
        groups = join_groups(self.groups, group_numbers(column.ranks() - column.is_missing * len(column)))
        splits = choose_splits(self.task.strata(self.truth), groups, self.settings.seed, "classify")
        folds = list(map(replace(self, groups=groups).hold_out, splits[:NEW_VALUE_FOLDS]))
        return self.task.decide(Outcomes.pool(folds)) if folds else None

    def judge_baselines(
        self, model: TableModel, splits: Sequence[Split], notices: list[str]
    ) -> dict[str, Outcomes]:
        """Return each baseline's outcomes, by its name in the report."""
        chosen = choose_baselines(self.task, model, notices)
        found = {name: self._judge_baseline(baseline, splits) for name, baseline in chosen.items()}
        if isinstance(self.task, Regression):
            guesses = [self._outcomes(None, None, split) for split in splits]
            found[self.task.constant_name] = Outcomes.pool(guesses)
        return found

    def hold_out(self, split: Split, final: TableModel | None = None) -> Outcomes:
        """Return the outcomes of a model of the split's training rows, with logits on the scale of `final`."""
        train, test = split
        encoding, X = self._encode(train)
        # A learned kernel's warnings are about its rows, and the fit on all of them has given those.
        with warnings.catch_warnings(action="ignore") if self.settings.is_learned else nullcontext():
            estimator = self._fit(X, train)
            outcomes = self._outcomes(estimator, encoding.encode(self.examples.cells.take(test)), split)
        if final is None or estimator is None or outcomes.scores is None:
            return outcomes
        some = alignment_rows(len(train))
        theirs = np.asarray(predict_cells(final, self.examples.cells.take(train[some])).scores)
        return replace(outcomes, scores=on_scale_of(self.task, outcomes.scores, estimator, X[some], theirs))

    def _judge_baseline(self, baseline: Baseline, splits: Sequence[Split]) -> Outcomes:
        """Return a baseline's outcomes. Its probabilities are calibrated on the other held-out rows."""
        cells, folds = self.examples.cells, []
        boosting_threads = thread_count() if len(self.truth) >= _THREADED_BOOSTING_ROWS else 1
        # A linear model's many small products are slower on several threads than on one.
        libraries, limits = ThreadpoolController(), {"blas": 1, "openmp": boosting_threads}
        for train, test in splits:
            estimator, X, X_test = baseline(self.task, cells.take(train), cells.take(test))
            y, by_class = self._targets(train), self._class_weights(train)
            weights = self.examples.weights[train].sample_weight
            if weights is not None:  # The penalties suit rows that weigh about 1.
                weights = weights / weights.mean()
            if by_class:
                weights = compute_sample_weight(by_class, y) * (1 if weights is None else weights)
            with libraries.limit(limits=limits), warnings.catch_warnings(action="ignore"):
                fitted = estimator.fit(X, y, sample_weight=weights) if self._can_learn(X, train) else None
                outcomes = self._outcomes(fitted, X_test, (train, test))
            # On later rows, calibrating would show a baseline the drift that a learned kernel has not seen.
            keeps_own = self.settings.is_learned and self.examples.time is not None and not by_class
            folds.append(outcomes if keeps_own else replace(outcomes, probabilities=None))
        return self.task.decide(Outcomes.pool(folds))

    def _encode(self, rows: np.ndarray) -> tuple[Encoding, Any]:
        cells = self.examples.cells.take(rows)
        encoding = learn_encoding(cells, self.settings, to_keep=len(rows) == len(self.truth))
        return encoding, encoding.encode(cells)

    def _can_learn(self, X: Any, rows: np.ndarray) -> bool:
        return bool(X.shape[1] and np.ptp(self.truth[rows]))

    def _targets(self, rows: np.ndarray) -> np.ndarray:
        return self.task.targets(self.examples.weights[rows].rates(self.truth[rows]))

    def _class_weights(self, rows: np.ndarray) -> dict[str, float] | str | None:
        if not isinstance(weights := self.task.class_weight, dict):
            return weights
        present = self.task.targets(np.unique(self.truth[rows]))
        return {name: weights.get(name, 1.0) for name in present.tolist()}

    def _fit(self, X: Any, rows: np.ndarray) -> BaseEstimator | None:
        """Return the fitted estimator, or None where `rows` hold nothing to learn."""
        if not self._can_learn(X, rows):
            return None
        arguments: dict[str, Any] = {}
        if weights := self._class_weights(rows):
            arguments["class_weight"] = weights
        if self.settings.tune and isinstance(self.task, Classification):
            truth, groups = self.truth[rows], self.groups[rows]
            arguments |= tuned_arguments(self.settings, self.task, X, truth, groups, **arguments)
        by_row = {}
        if self.settings.is_learned:
            arguments |= learned_arguments(self.examples, self.task)
            if self.trend:
                arguments |= {"time": self.trend, "series": self.examples.series or None}
            by_row = {
                "sample_weight": self.examples.weights[rows].sample_weight,
                "groups": self._inner_groups(rows),
            }
        estimator = make_estimator(self.settings, self.task.name, **arguments)
        estimator.fit(X, self._targets(rows), **by_row)
        self.count_fit()
        return estimator

    def _inner_groups(self, rows: np.ndarray) -> np.ndarray | None:
        """Return what a learned kernel must hold out together, beyond equal rows: each group, or each period.

        An estimator that is given the time sees to its own periods.
        """
        if self.examples.groups is not None:
            groups = self.groups[rows]
        elif (time := self.examples.time) is not None and self.trend is None:
            groups = periods(time.values[rows])
        else:
            return None
        return groups if np.ptp(groups) else None

    def _outcomes(self, estimator: BaseEstimator | None, X: Any, split: Split) -> Outcomes:
        (train, test), truth, weights = split, self.truth, self.examples.weights
        if estimator is None:
            return self.task.guess(truth[train], weights[train], truth[test]).weighted(weights[test])
        return held_out_outcomes(self.task, estimator, X, truth[test], weights[test], len(train))


def own_outcomes(estimator: Any, truth: np.ndarray, rows: np.ndarray) -> Outcomes:
    """Return a learned kernel's predictions for some of the `rows` that its own fit held out."""
    order = np.argsort(estimator.held_out_rows_)
    places = order[np.searchsorted(estimator.held_out_rows_, rows, sorter=order)]
    predicted = estimator.held_out_predictions_[places]
    if predicted.ndim > 1:
        return Outcomes(truth[rows], predicted.argmax(axis=1), np.log(predicted.clip(min=1e-300)), predicted)
    interval = held_out_intervals(estimator, COVERAGE)[places] if gives_intervals(estimator) else None
    return Outcomes(truth[rows], predicted, interval=interval)
