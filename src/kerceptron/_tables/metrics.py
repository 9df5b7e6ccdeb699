"""How well predictions match the truth. Classes are numbered from 0."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from kerceptron._tables.decision import top_classes


@dataclass(frozen=True, eq=False)
class Scores:
    """The quality of one model on rows that it did not learn from.

    Attributes
    ----------
    confusion : `confusion[i, j]` rows of class i were predicted as class j.
    auc : the area under the ROC curve; None unless there are two classes and both occur.
    fold_accuracies : one for each fold, where the rows were cross-validated.
    """

    confusion: np.ndarray
    auc: float | None = None
    fold_accuracies: tuple[float, ...] = ()

    @property
    def rows(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / self.rows)

    @property
    def spread(self) -> float | None:
        """The standard deviation of the folds' accuracies."""
        return float(np.std(self.fold_accuracies, ddof=1)) if len(self.fold_accuracies) > 1 else None

    @property
    def recall(self) -> list[float | None]:
        """For each class, the share of its rows that were found; None where it has no rows."""
        return [float(row[i] / row.sum()) if row.any() else None for i, row in enumerate(self.confusion)]

    @property
    def balanced_accuracy(self) -> float:
        return float(np.mean([recall for recall in self.recall if recall is not None]))

    def metric(self, name: str, positive: int) -> float | None:
        """One of `METRICS`. F1 is that of the `positive` class of two, and the mean over more."""
        if name != "f1":
            return getattr(self, name)
        involved = self.confusion.sum(axis=0) + self.confusion.sum(axis=1)
        f1 = 2 * np.diag(self.confusion) / np.maximum(involved, 1)
        return float(f1[positive] if len(f1) == 2 else f1[involved > 0].mean())


def count_confusion(truth: np.ndarray, predicted: np.ndarray, class_count: int) -> np.ndarray:
    cells = np.bincount(truth * class_count + predicted, minlength=class_count**2)
    return cells.reshape(class_count, class_count)


def area_under_roc(truth: np.ndarray, scores: np.ndarray) -> float | None:
    """The chance that a row of the second class outscores a row of the first."""
    second = truth == 1
    count = int(second.sum())
    if scores.shape[1] != 2 or count in (0, len(truth)):
        return None
    ranks = rankdata(scores[:, 1] - scores[:, 0])
    return float((ranks[second].sum() - count * (count + 1) / 2) / (count * (len(truth) - count)))


def measure(truth: np.ndarray, scores: np.ndarray, predicted: np.ndarray | None = None) -> Scores:
    """Judge one column of scores per class. The prediction is the top score unless it is given."""
    predicted = top_classes(scores) if predicted is None else predicted
    return Scores(count_confusion(truth, predicted, scores.shape[1]), area_under_roc(truth, scores))


def pool(folds: Sequence[Scores]) -> Scores:
    """Add up the folds. AUC is averaged, because different models' scores share no scale."""
    areas = [fold.auc for fold in folds if fold.auc is not None]
    return Scores(
        np.sum([fold.confusion for fold in folds], axis=0),
        float(np.mean(areas)) if areas else None,
        tuple(fold.accuracy for fold in folds),
    )


def majority_scores(confusion: np.ndarray) -> Scores:
    """What always naming the commonest class would have scored on the same rows."""
    counts = confusion.sum(axis=1)
    guessed = np.zeros_like(confusion)
    guessed[:, counts.argmax()] = counts
    return Scores(guessed, 0.5 if len(counts) == 2 and counts.all() else None)
