"""How well predictions match the truth. Classes are numbered from 0."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit
from sklearn import metrics

from kerceptron._learned.losses import Loss
from kerceptron._table_model.answers import Prediction, concatenated
from kerceptron._table_model.weights import RowWeights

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
    weight, exposure : each row's, where they were given. `truth` and `predicted` are over the whole exposure.
    """

    truth: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    interval: np.ndarray | None = None
    fold: np.ndarray | None = None
    weight: np.ndarray | None = None
    exposure: np.ndarray | None = None

    @classmethod
    def of(cls, truth: np.ndarray, answers: Prediction) -> "Outcomes":
        return cls(truth, answers.values, answers.scores, answers.probabilities, answers.interval)

    @classmethod
    def pool(cls, folds: Sequence["Outcomes"]) -> "Outcomes":
        """Return the folds' rows one after another, with the arrays that every fold has."""
        numbers = np.repeat(range(len(folds)), [len(fold.truth) for fold in folds])
        return replace(concatenated(folds), fold=numbers)

    def weighted(self, weights: RowWeights) -> "Outcomes":
        """Return the outcomes with these rows' weights, and with each predicted rate times its exposure."""
        return replace(
            self,
            predicted=weights.totals(self.predicted),
            interval=None if self.interval is None else weights.totals(self.interval.T).T,
            weight=weights.weight,
            exposure=weights.exposure,
        )

    @property
    def weights(self) -> np.ndarray:
        """Each row's weight, scaled to a largest of 1."""
        return np.ones(len(self.truth)) if self.weight is None else self.weight / self.weight.max()

    @property
    def is_covered(self) -> np.ndarray:
        assert self.interval is not None
        return np.asarray((self.interval[:, 0] <= self.truth) & (self.truth <= self.interval[:, 1]))

    def mean(self, values: np.ndarray) -> float:
        """Return the weighted mean of one value a row."""
        return float(np.average(values, weights=self.weights))

    def fold_means(self, values: np.ndarray) -> np.ndarray:
        """Return the weighted mean of one value a row, for each fold."""
        return np.empty(0) if self.fold is None else group_means(self.fold, values, self.weights)

    def losses(self, loss: Loss) -> np.ndarray:
        """Return each row's loss. A deviance is that of the rate times the exposure, as in the likelihood."""
        if self.exposure is None or not loss.variance_power:
            return loss.of_rows(self.truth, self.predicted)
        return self.exposure * loss.of_rows(self.truth / self.exposure, self.predicted / self.exposure)


def group_means(groups: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean of the values in each group. The groups are numbered from 0."""
    return np.bincount(groups, values * weights) / np.bincount(groups, weights)


def standard_error(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the standard error of the weighted mean of independent values."""
    shares = weights / weights.sum()
    return float(np.linalg.norm(shares * (values - shares @ values)))


def mean_and_margin(values: np.ndarray, weights: np.ndarray) -> tuple[float, float | None]:
    """Return the weighted mean, and half the width of its 95% interval, which a single number lacks.

    The margin of a share of booleans is Agresti and Coull's, which is not 0 where all of them agree.
    """
    mean, rows = float(np.average(values, weights=weights)), len(values)
    if values.dtype == bool:
        effective = weights.sum() ** 2 / (weights @ weights)
        share = (mean * effective + 2) / (effective + 4)
        return mean, float(1.96 * np.sqrt(share * (1 - share) / (effective + 4)))
    if rows < 2:
        return mean, None
    error = standard_error(values, weights) * math.sqrt(rows / (rows - 1))
    return mean, float(stdtrit(rows - 1, 0.975) * error)


def weighted_quantile(values: np.ndarray, shares: ArrayLike, weights: np.ndarray | None) -> np.ndarray:
    return np.asarray(np.quantile(values, np.asarray(shares), weights=weights, method="inverted_cdf"))


def widen_scores(scores: np.ndarray, known: np.ndarray, class_count: int) -> np.ndarray:
    """Return the scores of the `known` classes in their columns, with the other classes ranked last."""
    wide = np.repeat(scores.min(axis=1, keepdims=True) - 1, class_count, axis=1)
    wide[:, known] = scores
    return wide


def _spread(figures: np.ndarray) -> float | None:
    return float(np.std(figures, ddof=1)) if len(figures) > 1 and np.isfinite(figures).all() else None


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
    weighted : the confusion in weights, where the rows have them. The shares then follow from it.
    """

    confusion: np.ndarray
    positive: int = 1
    auc: float | None = None
    pr_auc: float | None = None
    log_loss: float | None = None
    spread: float | None = None
    weighted: np.ndarray | None = None

    @classmethod
    def measure(cls, outcomes: Outcomes, class_count: int, positive: int) -> "ClassScores":
        truth, weight = outcomes.truth, outcomes.weight
        scores, stated = outcomes.scores, outcomes.probabilities
        auc = pr_auc = log_loss = None
        if scores is not None and scores.shape[1] == class_count == 2 and np.ptp(truth):
            is_positive, margins = truth == positive, scores[:, positive] - scores[:, 1 - positive]
            auc = float(metrics.roc_auc_score(is_positive, margins, sample_weight=weight))
            pr_auc = float(metrics.average_precision_score(is_positive, margins, sample_weight=weight))
        if stated is not None and stated.shape[1] == class_count > 1:
            log_loss = float(metrics.log_loss(truth, stated, labels=range(class_count), sample_weight=weight))
        tally = partial(metrics.confusion_matrix, truth, outcomes.predicted, labels=range(class_count))
        confusion, weighted = tally(), None if weight is None else tally(sample_weight=weight)
        spread = _spread(outcomes.fold_means(truth == outcomes.predicted))
        return cls(confusion, positive, auc, pr_auc, log_loss, spread, weighted)

    def of_constant_guess(self) -> "ClassScores":
        """Return the figures of always naming the commonest class, with the classes' shares as probabilities."""
        sizes = self._amounts.sum(axis=1)
        is_guess, shares = np.arange(len(sizes)) == sizes.argmax(), sizes[sizes > 0] / sizes.sum()
        auc, pr_auc = (0.5, float(shares[self.positive])) if len(shares) == len(sizes) == 2 else (None, None)
        confusion, weighted = np.outer(self.confusion.sum(axis=1), is_guess), np.outer(sizes, is_guess)
        log_loss = abs(float(shares @ np.log(shares)))
        return ClassScores(confusion, self.positive, auc, pr_auc, log_loss, weighted=weighted)

    @property
    def _amounts(self) -> np.ndarray:
        return self.confusion if self.weighted is None else self.weighted

    @property
    def rows(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        return float(np.trace(self._amounts) / self._amounts.sum())

    @property
    def recall(self) -> list[float | None]:
        """For each class, the share of its rows that were found; None where it has no rows."""
        return _shares(np.diag(self._amounts), self._amounts.sum(axis=1))

    @property
    def precision(self) -> list[float | None]:
        """For each class, the share of its predictions that were right; None where it was never predicted."""
        return _shares(np.diag(self._amounts), self._amounts.sum(axis=0))

    @property
    def balanced_accuracy(self) -> float:
        return float(np.mean([recall for recall in self.recall if recall is not None]))

    @property
    def f1(self) -> float:
        """The F1 score of the positive class of two, and its mean over more classes."""
        involved = self._amounts.sum(axis=0) + self._amounts.sum(axis=1)
        f1 = 2 * np.diag(self._amounts) / np.where(involved > 0, involved, 1)
        return float(f1[self.positive] if len(f1) == 2 else f1[involved > 0].mean())

    def figures(self) -> dict[str, float | None]:
        others = ("balanced_accuracy", "auc", "f1", "pr_auc", "log_loss")
        accuracy = {"accuracy": self.accuracy, "accuracy_spread": self.spread}
        return accuracy | {name: getattr(self, name) for name in others}


@dataclass(frozen=True)
class NumberScores:
    """A regressor's figures.

    Attributes
    ----------
    coverage : the share of targets within their intervals.
    spread : the standard deviation of the folds' RMSE.
    of_loss : the figures that only a deviance or a pinball loss has, by their keys.
    """

    rows: int
    rmse: float
    mae: float
    r2: float | None
    coverage: float | None
    spread: float | None
    loss: Loss
    of_loss: dict[str, float | None]

    @classmethod
    def measure(cls, outcomes: Outcomes, loss: Loss) -> "NumberScores":
        truth, predicted, mean = outcomes.truth, outcomes.predicted, outcomes.mean
        squares = (truth - predicted) ** 2
        of_loss: dict[str, float | None] = {}
        if loss.figure != "rmse":
            losses = outcomes.losses(loss)
            of_loss[loss.figure] = mean(losses) if np.isfinite(losses).all() else None
            of_loss[f"{loss.figure}_spread"] = _spread(outcomes.fold_means(losses))
        if loss.variance_power:
            of_loss["actual_over_predicted"] = mean(truth) / mean(predicted) if mean(predicted) else None
        elif loss.share_below:
            of_loss["share_below"] = mean(truth <= predicted)
        variance = mean((truth - mean(truth)) ** 2)
        return cls(
            len(truth),
            math.sqrt(mean(squares)),
            mean(np.abs(truth - predicted)),
            1 - mean(squares) / variance if np.ptp(truth) and variance else None,
            None if outcomes.interval is None else mean(outcomes.is_covered),
            _spread(np.sqrt(outcomes.fold_means(squares))),
            loss,
            of_loss,
        )

    @property
    def error(self) -> float | None:
        """The RMSE, deviance or pinball loss, whichever the model was fitted for. None if it is infinite."""
        return self.figures()[self.loss.figure]

    def figures(self) -> dict[str, float | None]:
        usual = {name: getattr(self, name) for name in ("mae", "r2", "coverage")}
        return {"rmse": self.rmse, "rmse_spread": self.spread} | usual | self.of_loss


Scores = ClassScores | NumberScores
