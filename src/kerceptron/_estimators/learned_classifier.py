"""A classifier whose kernel is learned from the table."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from kerceptron._estimators.base import generator_from
from kerceptron._estimators.batch import Batch
from kerceptron._estimators.calibration import Calibration, fit_softmax
from kerceptron._estimators.classifier import Classes, Classifier
from kerceptron._estimators.learned import LearnedKernel, details_of, group_numbers
from kerceptron._estimators.state import Solution
from kerceptron._functions.learned import ClassLink, LearnedFunction, class_terms
from kerceptron._solvers.lift import logistic
from kerceptron._solvers.lift.model import ModelFit, fit_model
from kerceptron._solvers.lift.other_rows import other_rows
from kerceptron._solvers.lift.rows import distinct_rows
from kerceptron._solvers.lift.sample import Sample
from kerceptron._solvers.lift.targets import class_columns, standard_sample
from kerceptron._solvers.monitor import Monitor


class LearnedKernelClassifier(LearnedKernel, Classifier):
    """Kernel ridge on a lift that is learned from the table, with calibrated probabilities.

    X is a pandas or Polars frame, or an array. It needs no preprocessing: columns may hold numbers at any
    scale, missing values, categories, booleans, dates and free text.

    Parameters
    ----------
    class_weight : None, "balanced" or a dict from label to weight. `predict` gives the class whose
        probability times its weight is the largest. The probabilities stay calibrated.
    random_state : the seed of the folds and batches. It fixes the result, whatever the number of threads.
    max_time : seconds after which the fit winds up, warns and keeps a usable model.
    n_jobs : the number of threads. None follows `set_config`, which by default uses all cores.
    verbose : whether to show a progress bar.

    Attributes
    ----------
    classes_ : the sorted labels, of y's own type.
    relevance_ : each column's share of the learned distance between rows, of shape (n_features,).
    curves_ : for each feature's name, an array of shape (n_knots, 3): a value, and the two heights that it is
        lifted to.
    held_out_rows_, held_out_predictions_, held_out_folds_ : the numbers of the rows that the fit held out,
        their probabilities, and those numbers by fold.
    support_ : the numbers of the training rows that the model keeps.
    stop_reason_, n_iter_ : "converged" or "max_time", and the number of gradient steps.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> LearnedKernelClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95
    True
    """

    probability = True

    def __init__(
        self,
        *,
        class_weight: Any = None,
        random_state: Any = 0,
        max_time: float | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.class_weight = class_weight
        self.random_state = random_state
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from rows X with labels y, and return the estimator.

        Rows that share a value in `groups`, such as a patient, are held out together. The lift and the
        probabilities then suit new groups.
        """
        return self._fit(X, y, sample_weight, group_numbers(groups, X))

    def _solve(self, batch: Batch, monitor: Monitor) -> Solution:
        random = generator_from(self.random_state)
        rows = distinct_rows(batch.X, batch.y, batch.sample_weights, batch.groups)
        labels = batch.y[rows.kept]
        sample, means, scale = standard_sample(class_columns(labels), rows, random)
        beyond = other_rows(batch.elsewhere, batch.y, batch.sample_weights, rows, sample)
        fit = fit_model(batch.X[rows.kept], sample, labels, random, monitor, beyond)

        fit, link, probabilities = _best_link(fit, labels, sample, means, scale, monitor, is_whole=not beyond)
        ridge = replace(fit.ridge, support=batch.numbers[rows.kept[fit.ridge.support]])
        link = replace(link, offsets=link.offsets + np.log(batch.class_weights))
        function = LearnedFunction(fit.lifts.average.lift, ridge, link)
        details = details_of(fit, probabilities, batch, rows)
        return Solution(function, fit.stop_reason, fit.lifts.steps, details=details)

    def _fit_task(self, batch: Batch, monitor: Monitor) -> tuple[Solution, Classes]:
        # The scores are calibrated logits already, but for the class weights.
        calibration = Calibration(1.0, -np.log(batch.class_weights), levelled=False)
        return self._solve(batch, monitor), Classes(batch.classes, batch.class_weights, calibration)


def _best_link(
    fit: ModelFit,
    labels: np.ndarray,
    sample: Sample,
    means: np.ndarray,
    scale: float,
    monitor: Monitor,
    *,
    is_whole: bool,
) -> tuple[ModelFit, ClassLink, np.ndarray]:
    """Return ridge or logistic regression, whichever held-out rows prefer, its link and their probabilities.

    Logistic regression sees only the sample, so it is tried only where that `is_whole`.
    """
    held, weights = labels[fit.held_rows], sample.weights[fit.held_rows]

    def calibrated(fit: ModelFit, used_terms: int) -> tuple[ModelFit, ClassLink, np.ndarray]:
        terms = class_terms(fit.held_out)[:, :, :used_terms]
        slopes, offsets = fit_softmax(terms, held, weights)
        link = ClassLink(np.pad(slopes, (0, 2 - used_terms)), offsets)
        return fit, link, softmax(terms @ slopes + offsets, axis=1)

    ridge = replace(fit.ridge, dual=scale * fit.ridge.dual, intercept=means)
    choices = [calibrated(replace(fit, ridge=ridge, held_out=means + scale * fit.held_out), 2)]
    errors = np.average(choices[0][2].argmax(axis=1) != held, weights=weights)
    guessing_errors = 1 - np.bincount(held, weights).max() / weights.sum()
    if (
        is_whole
        and logistic.may_pay(sample, errors, guessing_errors)
        and (refit := logistic.refit(choices[0][0], class_columns(labels), sample, monitor))
    ):
        choices.append(calibrated(refit, 1))
    return max(choices, key=lambda choice: weights @ np.log(choice[2][np.arange(len(held)), held] + 1e-300))
