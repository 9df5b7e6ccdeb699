"""`--tune`: the search of `SVCCV`, on the table's own folds and by its metric."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from kerceptron._core.folds import FOLDS, make_splits
from kerceptron._table_model.learners import scale_gamma
from kerceptron._table_model.settings import FitSettings
from kerceptron._table_model.weights import RowWeights
from kerceptron.kernels._engine import Matrix
from kerceptron.svm import SVCCV
from kerceptron.tables._evaluation.tasks import Classification, held_out_outcomes


def tuned_arguments(
    settings: FitSettings, task: Classification, X: Matrix, truth: np.ndarray, groups: np.ndarray, **more: Any
) -> dict[str, float]:
    """Return the free arguments' best values for an SVM on these rows, or none if the rows make no folds."""
    splits = make_splits(np.arange(len(truth)), truth, groups, FOLDS, settings.seed)
    if not (splits := [(train, test) for train, test in splits if np.ptp(truth[train])]):
        return {}
    gamma = scale_gamma(settings, X) if settings.gamma == "scale" else settings.gamma
    is_plain = settings.metric in (None, "accuracy") and not settings.threshold
    search = SVCCV(
        Cs=None if settings.C is None else [settings.C],
        gammas=None if gamma is None else [1 / X.shape[1] if gamma == "auto" else gamma],
        cv=splits,
        scoring=None if is_plain else partial(_merit, task, settings.metric or "accuracy"),
        break_ties=True,
        **{name: getattr(settings, name) for name in settings.given("kernel", "degree", "coef0", "max_time")},
        **more,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        best = search.fit(X, task.targets(truth)).best_params_
    return {name: best[name] for name in settings.searched}


def _merit(task: Classification, metric: str, model: SVCCV, X: Matrix, y: np.ndarray) -> float:
    truth = np.searchsorted(task.classes, y)
    outcomes = held_out_outcomes(task, model, X, truth, RowWeights(), model.shape_fit_[0])
    return task.merit(task.decide(outcomes) if task.threshold else outcomes, metric) or 0
