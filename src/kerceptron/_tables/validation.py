"""Scoring rows with a model whose encoding, tuning and training never saw them."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import ThreadpoolController

from kerceptron._config import thread_count
from kerceptron._estimators.classifier import Classifier, calibrate
from kerceptron._estimators.held_out import HeldOut, aligned, alignment_rows
from kerceptron._solvers.folds import Split, make_splits
from kerceptron._tables.encoding import Encoding
from kerceptron._tables.examples import Examples
from kerceptron._tables.learners import learn_encoding, make_estimator, scale_gamma
from kerceptron._tables.metrics import COVERAGE, Outcomes, widen_scores
from kerceptron._tables.model import TableModel, ask, predict_cells, with_cutoff
from kerceptron._tables.rivals import Rival
from kerceptron._tables.settings import FitSettings
from kerceptron._tables.tasks import Classification, Task
from kerceptron._tables.tuning import TUNING_FOLDS, TUNING_ROWS, tuning_grid
from kerceptron._tables.typed import text_columns

# On fewer rows threads gain nothing, and on a busy machine their spinning makes boosting many times slower.
_THREADED_BOOSTING_ROWS = 50_000
_PERIODS = 20


@dataclass(frozen=True)
class Trial:
    """One table, and the ways to learn from some of its rows and to judge on others."""

    examples: Examples
    task: Task
    truth: np.ndarray
    groups: np.ndarray
    settings: FitSettings
    count_fit: Callable[[], None]

    def fit_and_judge(self, splits: Sequence[Split]) -> tuple[TableModel, Outcomes]:
        """Return the model of all rows, and the outcomes of the same method on each split."""
        everything = np.arange(len(self.truth))
        encoding, X = self._encode(everything)
        estimator = self._fit(X, everything, self._tune(everything))
        model = TableModel(estimator, self.examples.layout, encoding, rows=len(everything))
        if not isinstance(self.task, Classification):
            outcomes = Outcomes.pool([self.hold_out(split) for split in splits])
            return replace(model, label_type=self.examples.label_type), outcomes
        needs_calibration = self.settings.model != "auto"
        outcomes = Outcomes.pool(
            [self.hold_out(split, model if needs_calibration else None) for split in splits]
        )
        if needs_calibration and isinstance(estimator, Classifier) and outcomes.scores is not None:
            # The report's folds calibrate the probabilities too, which saves a second round of fits.
            calibrate(estimator, HeldOut(outcomes.scores, outcomes.truth, np.ones(len(outcomes.truth))))
        return with_cutoff(model, self.settings.threshold, self.task.positive), self.task.decide(outcomes)

    def hold_out(self, split: Split, final: TableModel | None = None) -> Outcomes:
        """Return the outcomes of a model of the split's training rows, with logits on the scale of `final`."""
        train, test = split
        encoding, X = self._encode(train)
        estimator = self._fit(X, train, self._tune(train))
        outcomes = self._outcomes(estimator, encoding.encode(self.examples.cells.take(test)), split)
        if final is None or estimator is None or outcomes.scores is None:
            return outcomes
        some = alignment_rows(len(train))
        present = np.unique(self.truth[train])
        own = ask(estimator, X[some]).scores
        theirs = predict_cells(final, self.examples.cells.take(train[some])).scores
        assert own is not None and theirs is not None  # noqa: PT018
        logits = aligned(outcomes.scores[:, present], own, theirs[:, present])
        return replace(outcomes, scores=widen_scores(logits, present, len(final.classes)))

    def judge_rival(self, rival: Rival, splits: Sequence[Split]) -> Outcomes:
        """Return a rival's outcomes. Its probabilities are calibrated on the other held-out rows."""
        cells, folds = self.examples.cells, []
        boosting_threads = thread_count() if len(self.truth) >= _THREADED_BOOSTING_ROWS else 1
        # A linear model's many small products are slower on several threads than on one.
        libraries, limits = ThreadpoolController(), {"blas": 1, "openmp": boosting_threads}
        for train, test in splits:
            estimator, X, X_test = rival(self.task, cells.take(train), cells.take(test), self._text)
            y, by_class = self.task.targets(self.truth[train]), self._weights(train)
            weights = compute_sample_weight(by_class, y) if by_class else None
            with libraries.limit(limits=limits), warnings.catch_warnings(action="ignore"):
                fitted = estimator.fit(X, y, sample_weight=weights) if self._can_learn(X, train) else None
                outcomes = self._outcomes(fitted, X_test, (train, test))
            # On later rows, calibrating would show a rival the drift that a learned kernel has not seen.
            keeps_own = self.settings.model == "auto" and self.examples.times is not None and not by_class
            folds.append(outcomes if keeps_own else replace(outcomes, probabilities=None))
        return self.task.decide(Outcomes.pool(folds))

    @cached_property
    def _text(self) -> tuple[str, ...]:
        """The columns of free text. All rows decide, so that every fold treats a column alike."""
        examples = self.examples
        return text_columns(examples.cells, examples.categorical) if self.settings.model == "auto" else ()

    def _encode(self, rows: np.ndarray) -> tuple[Encoding, Any]:
        cells = self.examples.cells.take(rows)
        encoding = learn_encoding(cells, self.settings, self._text)
        return encoding, encoding.encode(cells)

    def _can_learn(self, X: Any, rows: np.ndarray) -> bool:
        return bool(X.shape[1] and np.ptp(self.truth[rows]))

    def _weights(self, rows: np.ndarray) -> dict[str, float] | str | None:
        weights = self.task.class_weight if isinstance(self.task, Classification) else None
        if not isinstance(weights, dict):
            return weights
        present = self.task.targets(np.unique(self.truth[rows]))
        return {name: weights.get(name, 1.0) for name in present.tolist()}

    def _fit(self, X: Any, rows: np.ndarray, choice: dict[str, float]) -> BaseEstimator | None:
        """Return the fitted estimator, or None where `rows` hold nothing to learn."""
        if not self._can_learn(X, rows):
            return None
        arguments: dict[str, Any] = {**choice}
        if "gamma" in choice:
            arguments["gamma"] *= scale_gamma(self.settings, X)
        if weights := self._weights(rows):
            arguments["class_weight"] = weights
        estimator = make_estimator(self.settings, self.task.name, **arguments)
        groups = {"groups": self._inner_groups(rows)} if self.settings.model == "auto" else {}
        estimator.fit(X, self.task.targets(self.truth[rows]), **groups)
        self.count_fit()
        return estimator

    def _inner_groups(self, rows: np.ndarray) -> np.ndarray | None:
        """Return what a learned kernel must hold out together, beyond equal rows: each group, or each period.

        Neighbours in time are alike. If they could vouch for each other, the kernel would lean on the date.
        """
        if self.examples.groups is not None:
            groups = self.groups[rows]
        elif (times := self.examples.times) is not None:
            groups = np.sort(times[rows]).searchsorted(times[rows]) * _PERIODS // len(rows)
        else:
            return None
        return groups if np.ptp(groups) else None

    def _outcomes(self, estimator: BaseEstimator | None, X: Any, split: Split) -> Outcomes:
        known, truth = (self.truth[rows] for rows in split)
        if estimator is None:
            return self.task.guess(known, truth)
        answers = ask(estimator, X, COVERAGE if hasattr(estimator, "predict_interval") else None)
        if not isinstance(self.task, Classification) or answers.scores is None:
            return Outcomes(truth, answers.values, interval=answers.interval)
        present, count, probabilities = np.unique(known), len(self.task.classes), answers.probabilities
        if probabilities is not None and len(present) < count:
            # A class that this fold lacks is no likelier than one of its rows.
            probabilities = np.full((len(truth), count), 1 / len(known))
            probabilities[:, present] = answers.probabilities
            probabilities /= probabilities.sum(axis=1, keepdims=True)
        return Outcomes(
            truth, present[answers.values], widen_scores(answers.scores, present, count), probabilities
        )

    def _tune(self, rows: np.ndarray) -> dict[str, float]:
        """Return the candidate that cross-validates best within `rows`, or within a sample of many."""
        if not (grid := tuning_grid(self.settings)):
            return {}
        parts = -(-len(rows) // TUNING_ROWS)
        if samples := make_splits(rows, self.truth, self.groups, min(parts, 50), self.settings.seed):
            rows = samples[0][1]
        held_out: list[list[Outcomes]] = [[] for _ in grid]
        for train, test in make_splits(rows, self.truth, self.groups, TUNING_FOLDS, self.settings.seed):
            encoding, X = self._encode(train)
            X_test = encoding.encode(self.examples.cells.take(test))
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                for folds, choice in zip(held_out, grid, strict=True):
                    folds.append(self._outcomes(self._fit(X, train, choice), X_test, (train, test)))
        return grid[int(np.argmax([self._merit(folds) if folds else 0 for folds in held_out]))]

    def _merit(self, folds: list[Outcomes]) -> float:
        metric = self.settings.metric or "accuracy"
        if metric == "auc":  # Different models' scores share no scale, so each fold is ranked alone.
            return float(np.mean([self.task.merit(fold, metric) or 0 for fold in folds]))
        outcomes = Outcomes.pool(folds)
        return (
            self.task.merit(self.task.decide(outcomes) if self.settings.threshold else outcomes, metric) or 0
        )
