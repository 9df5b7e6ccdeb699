"""A classifier whose kernel is learned from the table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.calibration import Calibration
from kerceptron._core.classifier import Classes, Classifier
from kerceptron._core.decision import Decision
from kerceptron._core.estimator import generator_from
from kerceptron._core.state import Solution
from kerceptron._learned.estimator import LearnedKernel, class_tilts, group_numbers
from kerceptron._learned.fit.problem import Objective
from kerceptron._learned.likelihoods import likelihood_of_classes
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.series.forecast import fit_forecast
from kerceptron._learned.training import fit_batch
from kerceptron._runtime.monitor import Monitor


class LearnedKernelClassifier(LearnedKernel, Classifier):
    """An effect for each column plus a kernel that is learned from the table, with calibrated probabilities.

    X is a pandas or Polars frame, or an array. It needs no preprocessing: columns may hold numbers at any
    scale, missing values, categories, booleans, dates and free text.

    Parameters
    ----------
    class_weight : None, "balanced" or a dict from label to weight. `predict` gives the class whose
        probability times its weight is the largest. The probabilities stay calibrated.
    monotonic_cst : a dict from a column's name or position to 1 or -1, or one of 1, -1 and 0 for each column.
        The probability of the second of two classes then only rises, or only falls, as that column does.
    interactions : False leaves out the kernel. The model is then its `effects()`, and holds no training row.
    time : the name or position of the column of dates or numbers along which later rows will be asked about.
        Each series then has its own level, trend and seasons, and the held-out rows are the latest.
    series : with `time`, the column or the list of columns that name the series. By default they are those that,
        with the time, identify a row. An empty list makes all the rows one series.
    random_state : the seed of the folds and batches. It fixes the result, whatever the number of threads.
    max_time : seconds after which the fit winds up, warns and keeps a usable model.
    n_jobs : the number of threads. None follows `set_config`, which by default uses all cores.
    verbose : whether to show a progress bar.

    Attributes
    ----------
    classes_ : the sorted labels, of y's own type.
    feature_importances_, importance_margins_ : each column's share of the rise in held-out loss when it is
        shuffled, and its 95% margin. All are 0 where the model does not beat a constant.
    relevance_ : each column's share of the learned distance between rows, of shape (n_features,).
    interaction_share_ : the share of the scores' variance that `effects()` leaves out.
    series_ : with `time`, the names of the columns that name the series.
    held_out_rows_, held_out_predictions_, held_out_folds_ : the numbers of the rows that the fit held out,
        their probabilities, and those numbers by fold. A model that keeps no rows is saved without them.
    support_ : the numbers of the training rows that the model keeps. It keeps none where the kernel gains nothing.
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
        monotonic_cst: Any = None,
        interactions: bool = True,
        time: str | int | None = None,
        series: str | int | Sequence[str | int] | None = None,
        random_state: Any = 0,
        max_time: float | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.class_weight = class_weight
        self.monotonic_cst = monotonic_cst
        self.interactions = interactions
        self.time = time
        self.series = series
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
        random, count = generator_from(self.random_state), len(batch.classes)
        constraints = self._constraints(batch.X)
        objective = Objective(likelihood_of_classes(count))
        if constraints.directions and count > 2:
            raise ValueError(f"monotonic_cst needs two classes, but y has {count}.")
        probabilities = Decision(count, Calibration(1.0, np.zeros(count), levelled=False)).probabilities
        if self.time is None:
            fit = fit_batch(batch, [objective], constraints, random, monitor)
            solution = fit.solution(fit.model.function, fit.held_out_rows(fit.model.evidence.scores))
        else:
            solution = fit_forecast(
                batch, self.time, self.series, objective.likelihood, constraints, random, monitor
            )
        function, details = solution.function, solution.details
        assert isinstance(function, LearnedFunction)
        term = replace(function.kernel_term, intercept=function.intercept + class_tilts(batch.class_weights))
        details = {**details, "held_out_predictions": probabilities(details["held_out_predictions"])}
        return replace(solution, function=replace(function, kernel_term=term), details=details)

    def _fit_task(self, batch: Batch, monitor: Monitor) -> tuple[Solution, Classes]:
        # The scores are calibrated logits already, but for the class weights.
        calibration = Calibration(1.0, -np.log(batch.class_weights), levelled=False)
        return self._solve(batch, monitor), Classes(batch.classes, batch.class_weights, calibration)
