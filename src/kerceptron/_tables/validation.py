"""Scoring rows with a model whose encoding, tuning and training never saw them."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import ThreadpoolController

from kerceptron._solvers.folds import Split, make_splits
from kerceptron._tables.cells import Cells
from kerceptron._tables.decision import calibrate, class_scores, widen_scores
from kerceptron._tables.encoding import Encoding
from kerceptron._tables.labels import Aim
from kerceptron._tables.learners import make_estimator, scale_gamma
from kerceptron._tables.metrics import Scores, measure, pool
from kerceptron._tables.settings import FitSettings

TUNING_FOLDS = 3
_TUNING_ROWS = 6000
# The defaults come first, so that they win a tie.
_GRID = {"C": (1.0, 10.0, 100.0, 0.1), "gamma": (1.0, 0.25, 4.0, 0.0625, 16.0)}


def tuning_grid(settings: FitSettings) -> list[dict[str, float]]:
    """Every candidate, with γ as a multiple of its default. What the user has set is not searched."""
    if not settings.tune:
        return []
    free = ["C"] * (settings.model == "maxmargin" and settings.C is None)
    free += ["gamma"] * (settings.kernel != "linear" and settings.gamma is None)
    if not free:
        raise ValueError("--tune searches C and gamma, and these settings leave neither of them free.")
    return [dict(zip(free, values, strict=True)) for values in product(*(_GRID[name] for name in free))]


@dataclass(frozen=True)
class Trial:
    """One table, and the ways to learn from some of its rows. `truth` holds positions in `classes`."""

    cells: Cells
    classes: np.ndarray
    truth: np.ndarray
    groups: np.ndarray
    settings: FitSettings
    aim: Aim
    count_fit: Callable[[], None]

    def encode(self, rows: np.ndarray) -> tuple[Encoding, Any]:
        cells = self.cells.take(rows)
        encoding = cells.learn_encoding(non_negative=self.settings.kernel == "chi2")
        return encoding, encoding.encode(cells)

    def fit(self, X: Any, rows: np.ndarray, choice: dict[str, float]) -> Any:
        """The fitted estimator, or None where `rows` hold nothing to learn."""
        present = self.classes[np.unique(self.truth[rows])]
        if len(present) < 2 or not X.shape[1]:
            return None
        if "gamma" in choice:
            choice = {**choice, "gamma": choice["gamma"] * scale_gamma(self.settings, X)}
        weights = self.aim.class_weight
        if isinstance(weights, dict):
            weights = {name: weight for name, weight in weights.items() if name in present}
        estimator = make_estimator(self.settings, class_weight=weights, **choice)
        estimator.fit(X, self.classes[self.truth[rows]])
        self.count_fit()
        return estimator

    def _scores(self, estimator: Any, X: Any, train: np.ndarray) -> np.ndarray:
        count = len(self.classes)
        if estimator is None:
            commonest = np.array([np.bincount(self.truth[train]).argmax()])
            return widen_scores(np.zeros((X.shape[0], 1)), commonest, count)
        return widen_scores(class_scores(estimator, X), np.unique(self.truth[train]), count)

    def tune(self, rows: np.ndarray) -> dict[str, float]:
        """The candidate that cross-validates best within `rows`, or within a sample of many."""
        if not (grid := tuning_grid(self.settings)):
            return {}
        parts = -(-len(rows) // _TUNING_ROWS)
        if samples := make_splits(rows, self.truth, self.groups, min(parts, 50), self.settings.seed):
            rows = samples[0][1]
        splits = make_splits(rows, self.truth, self.groups, TUNING_FOLDS, self.settings.seed)
        if not splits:
            return grid[0]
        held_out: list[list[np.ndarray]] = [[] for _ in grid]
        for train, test in splits:
            encoding, X = self.encode(train)
            X_test = encoding.encode(self.cells.take(test))
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                for scores, choice in zip(held_out, grid, strict=True):
                    scores.append(self._scores(self.fit(X, train, choice), X_test, train))
        positive = int(self.classes[-1] == self.aim.positive)
        merits = [
            self.judge(splits, scores).metric(self.settings.metric or "accuracy", positive)
            for scores in held_out
        ]
        return grid[int(np.argmax([merit or 0 for merit in merits]))]

    def hold_out(self, splits: Sequence[Split]) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Each split's held-out scores: the model's, and a logistic regression's on the same features."""
        ours, logistic = [], []
        libraries = ThreadpoolController()
        for train, test in splits:
            encoding, X = self.encode(train)
            X_test = encoding.encode(self.cells.take(test))
            estimator = self.fit(X, train, self.tune(train))
            ours.append(self._scores(estimator, X_test, train))
            baseline = None
            if estimator is not None:
                # Its many small products are slower on several threads than on one.
                with libraries.limit(limits=1), warnings.catch_warnings(action="ignore"):
                    baseline = LogisticRegression(class_weight=estimator.class_weight, max_iter=200)
                    baseline.fit(X, self.classes[self.truth[train]])
            logistic.append(self._scores(baseline, X_test, train))
        return ours, logistic

    def judge(self, splits: Sequence[Split], scores: Sequence[np.ndarray]) -> Scores:
        truths = [self.truth[test] for _, test in splits]
        if self.aim.cutoff is None:
            return pool([measure(truth, part) for truth, part in zip(truths, scores, strict=True)])
        # A cut-off needs probabilities, and no row may help to calibrate its own.
        all_truth, all_scores = np.concatenate(truths), np.concatenate(scores)
        sizes = [len(truth) for truth in truths]
        parts = np.repeat(range(len(sizes)), sizes) if len(sizes) > 1 else np.arange(sizes[0]) % 2
        predicted = np.empty_like(all_truth)
        for part in np.unique(parts):
            own = parts == part
            calibration = calibrate(all_scores[~own], all_truth[~own])
            predicted[own] = self.aim.cutoff.decide(
                calibration.probabilities(all_scores[own], None), list(self.classes)
            )
        folds = zip(truths, scores, np.split(predicted, np.cumsum(sizes)[:-1]), strict=True)
        return pool([measure(*fold) for fold in folds])
