"""How well predictions match the truth. Classes are numbered from 0."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from sklearn import metrics

from kerceptron._tables.model import Prediction

COVERAGE = 0.9
"""The share of targets that the intervals of a report are meant to hold."""


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The truth about some rows, beside the answers of a model that had not learned from them.

    Attributes
    ----------
    truth, predicted : class positions or numbers, of shape (n_rows,).
    scores, probabilities : of shape (n_rows, n_classes), for classes.
    interval : the lower and upper bounds at `COVERAGE`, of shape (n_rows, 2), for numbers.
    fold : the fold in which each row was held out, where there were folds.
    """

    truth: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    interval: np.ndarray | None = None
    fold: np.ndarray | None = None

    @classmethod
    def of(cls, truth: np.ndarray, answers: Prediction) -> "Outcomes":
        return cls(truth, answers.values, answers.scores, answers.probabilities, answers.interval)

    @classmethod
    def pool(cls, folds: Sequence["Outcomes"]) -> "Outcomes":
        """Return the folds' rows one after another, with the arrays that every fold has."""
        parts = {field.name: [getattr(fold, field.name) for fold in folds] for field in fields(cls)}
        whole = {name: np.concatenate(x) for name, x in parts.items() if all(one is not None for one in x)}
        return replace(cls(**whole), fold=np.repeat(range(len(folds)), [len(fold.truth) for fold in folds]))

    def fold_means(self, values: np.ndarray) -> np.ndarray:
        """Return the mean of one value a row, for each fold."""
        return np.empty(0) if self.fold is None else np.bincount(self.fold, values) / np.bincount(self.fold)


def widen_scores(scores: np.ndarray, known: np.ndarray, class_count: int) -> np.ndarray:
    """Return the scores of the `known` classes in their columns, with the other classes ranked last."""
    wide = np.repeat(scores.min(axis=1, keepdims=True) - 1, class_count, axis=1)
    wide[:, known] = scores
    return wide


def _spread(figures: np.ndarray) -> float | None:
    return float(np.std(figures, ddof=1)) if len(figures) > 1 else None


def _shares(parts: np.ndarray, wholes: np.ndarray) -> list[float | None]:
    return [float(part / whole) if whole else None for part, whole in zip(parts, wholes, strict=True)]


@dataclass(frozen=True, eq=False)
class ClassScores:
    """A classifier's figures. Most follow from `confusion`, which is all that a stream keeps of its rows.

    Attributes
    ----------
    confusion : `confusion[i, j]` rows of class i were predicted as class j.
    positive : of two classes, the one that F1 and PR-AUC are about.
    auc, pr_auc : the areas under the ROC and precision-recall curves, where there are two classes and both occur.
    spread : the standard deviation of the folds' accuracies.
    """

    confusion: np.ndarray
    positive: int = 1
    auc: float | None = None
    pr_auc: float | None = None
    log_loss: float | None = None
    spread: float | None = None

    @classmethod
    def measure(cls, outcomes: Outcomes, class_count: int, positive: int) -> "ClassScores":
        truth, labels = outcomes.truth, np.arange(class_count)
        auc = pr_auc = log_loss = None
        if class_count == 2 and (margins := _margins(outcomes, positive)) is not None:
            auc = area_under_roc(outcomes)
            pr_auc = float(metrics.average_precision_score(truth == positive, margins))
        if outcomes.probabilities is not None and outcomes.probabilities.shape[1] == class_count > 1:
            log_loss = float(metrics.log_loss(truth, outcomes.probabilities, labels=labels))
        confusion = metrics.confusion_matrix(truth, outcomes.predicted, labels=labels)
        spread = _spread(outcomes.fold_means(truth == outcomes.predicted))
        return cls(confusion, positive, auc, pr_auc, log_loss, spread)

    def of_constant_guess(self) -> "ClassScores":
        """Return the figures of always naming the commonest class, with the classes' shares as probabilities."""
        counts = self.confusion.sum(axis=1)
        guessed, shares = np.zeros_like(self.confusion), counts[counts > 0] / self.rows
        guessed[:, counts.argmax()] = counts
        auc, pr_auc = (0.5, float(shares[self.positive])) if len(shares) == len(counts) == 2 else (None, None)
        return ClassScores(guessed, self.positive, auc, pr_auc, abs(float(shares @ np.log(shares))))

    @property
    def rows(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / self.rows)

    @property
    def recall(self) -> list[float | None]:
        """For each class, the share of its rows that were found; None where it has no rows."""
        return _shares(np.diag(self.confusion), self.confusion.sum(axis=1))

    @property
    def precision(self) -> list[float | None]:
        """For each class, the share of its predictions that were right; None where it was never predicted."""
        return _shares(np.diag(self.confusion), self.confusion.sum(axis=0))

    @property
    def balanced_accuracy(self) -> float:
        return float(np.mean([recall for recall in self.recall if recall is not None]))

    @property
    def f1(self) -> float:
        """That of the positive class of two, and the mean over more."""
        involved = self.confusion.sum(axis=0) + self.confusion.sum(axis=1)
        f1 = 2 * np.diag(self.confusion) / np.maximum(involved, 1)
        return float(f1[self.positive] if len(f1) == 2 else f1[involved > 0].mean())

    def figures(self) -> dict[str, float | None]:
        names = ("balanced_accuracy", "auc", "f1", "pr_auc", "log_loss")
        return {"accuracy": self.accuracy, "accuracy_spread": self.spread} | {
            name: getattr(self, name) for name in names
        }


def area_under_roc(outcomes: Outcomes) -> float | None:
    margins = _margins(outcomes, 1)
    return None if margins is None else float(metrics.roc_auc_score(outcomes.truth, margins))


def _margins(outcomes: Outcomes, positive: int) -> np.ndarray | None:
    """Return each row's score for the positive class of two, or None if the rows cannot be ranked."""
    if outcomes.scores is None or outcomes.scores.shape[1] != 2 or np.ptp(outcomes.truth) == 0:
        return None
    return np.asarray(outcomes.scores[:, positive] - outcomes.scores[:, 1 - positive])


@dataclass(frozen=True)
class NumberScores:
    """A regressor's figures. `coverage` is the share of targets within their intervals."""

    rows: int
    rmse: float
    mae: float
    r2: float | None
    coverage: float | None
    spread: float | None

    @classmethod
    def measure(cls, outcomes: Outcomes) -> "NumberScores":
        truth, predicted, bounds = outcomes.truth, outcomes.predicted, outcomes.interval
        return cls(
            len(truth),
            float(metrics.root_mean_squared_error(truth, predicted)),
            float(metrics.mean_absolute_error(truth, predicted)),
            float(metrics.r2_score(truth, predicted)) if np.ptp(truth) else None,
            None if bounds is None else float(np.mean((bounds[:, 0] <= truth) & (truth <= bounds[:, 1]))),
            _spread(np.sqrt(outcomes.fold_means((truth - predicted) ** 2))),
        )

    def figures(self) -> dict[str, float | None]:
        return {"rmse": self.rmse, "rmse_spread": self.spread} | {
            name: getattr(self, name) for name in ("mae", "r2", "coverage")
        }


Scores = ClassScores | NumberScores


def threshold_figures(
    outcomes: Outcomes, positive: int, given: float | None
) -> list[dict[str, float | None]]:
    """Return what each of a few cut-offs, from a half down to about the positive class's share, would find."""
    if outcomes.probabilities is None or not (is_positive := outcomes.truth == positive).any():
        return []
    steps = np.array([0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001])
    last = max(4, int(np.sum(steps >= 0.7 * is_positive.mean())) - 1)
    thresholds = {*steps[np.linspace(0, last, 5).round().astype(int)].tolist(), given or 0.5}
    figures = []
    for threshold in sorted(thresholds, reverse=True):
        flagged = outcomes.probabilities[:, positive] >= threshold
        precision, recall, _, _ = metrics.precision_recall_fscore_support(
            is_positive, flagged, average="binary", zero_division=0
        )
        figures.append(
            {
                "threshold": threshold,
                "flagged": float(flagged.mean()),
                "precision": float(precision) if flagged.any() else None,
                "recall": float(recall),
            }
        )
    return figures
