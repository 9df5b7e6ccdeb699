"""From the `cv` argument to folds, on all the rows or on a sample."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv

from kerceptron._core import labels
from kerceptron._core.batch import Batch
from kerceptron._core.class_weights import class_weights
from kerceptron._core.folds import Split, make_splits, share_of_each_class
from kerceptron._runtime import arguments


class Fold(NamedTuple):
    """The rows to learn from and to score, and the classes' weights among the former."""

    train: np.ndarray
    test: np.ndarray
    class_weights: np.ndarray


def _strata(batch: Batch) -> np.ndarray:
    return batch.y if len(batch.classes) else np.zeros(len(batch), np.intp)


def _check_counts(batch: Batch, folds: int, scoring: Any) -> None:
    """Refuse too few rows. Accuracy can do with folds that lack a class, but a score such as the AUC cannot."""
    counts = np.bincount(_strata(batch))
    what = f"The class {batch.classes.tolist()[counts.argmin()]!r}" if len(batch.classes) else "X"
    if counts.min() == 1:
        raise ValueError(f"{what} has 1 sample, too few to both learn from and hold out. Add rows.")
    if (counts.max() if scoring is None else counts.min()) < folds:
        raise ValueError(f"{what} has {counts.min()} samples, too few for cv={folds} folds. Lower cv.")


def splits_of(cv: Any, scoring: Any, batch: Batch, X: Any, y: Any, groups: Any) -> list[Split]:
    """Return the splits that `GridSearchCV` would make of the caller's rows, but that a number heeds the groups."""
    is_classifier = len(batch.classes) > 0
    if groups is not None and np.shape(groups) != (batch.rows_given,):
        raise ValueError(f"groups has shape {np.shape(groups)}, but there are {batch.rows_given} rows.")
    if isinstance(cv, (Integral, str)) or not (hasattr(cv, "split") or np.iterable(cv)):
        cv = 5 if cv is None else cv
        cv = arguments.whole("cv (unless a splitter or a list of splits)", cv, at_least=2)
        _check_counts(batch, cv, scoring)
        if groups is not None:
            codes = np.unique(np.asarray(groups, str), return_inverse=True)[1][batch.numbers]
            if len(splits := make_splits(np.arange(len(batch)), _strata(batch), codes, cv, 0)) < cv:
                raise ValueError(
                    f"There are {len(set(codes))} group(s), too few for cv={cv} folds. Lower cv."
                )
            return [(batch.numbers[train], batch.numbers[test]) for train, test in splits]
    y = labels.encode(labels.as_labels(y))[1] if is_classifier else y
    splits = list(check_cv(cv, y, classifier=is_classifier).split(X, y, groups))
    rows = np.arange(batch.rows_given)
    try:
        return [(rows[train], rows[test]) for train, test in splits]
    except IndexError as error:
        raise ValueError(f"Each split of cv must be two lists of row numbers: {error}.") from error


def sample_of(batch: Batch, size: int) -> Batch:
    """Return about `size` rows, sorted by class, with each class's share rounded up."""
    order = np.argsort(np.random.default_rng(0).random(len(batch)))
    return batch.take(share_of_each_class(order, _strata(batch), size / len(batch)))


def folds_within(part: Batch, splits: list[Split], class_weight: Any) -> list[Fold]:
    """Return the splits among the rows of `part`, but for those that leave nothing to learn or to score."""
    places, folds = np.full(part.rows_given, -1), []
    places[part.numbers] = np.arange(len(part))
    for split in splits:
        train, test = (rows[rows >= 0] for rows in (places[side] for side in split))
        counts = np.bincount(_strata(part)[train], minlength=len(part.classes))
        if len(test) and np.count_nonzero(counts) >= (2 if len(part.classes) else 1):
            folds.append(Fold(train, test, class_weights(class_weight, part.classes, np.maximum(counts, 1))))
    return folds
