"""A classifier whose kernel is learned from the table."""

from dataclasses import field, replace

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.calibration import Calibration
from kerceptron._core.classifier import Classes, Classifier
from kerceptron._core.decision import Decision
from kerceptron._core.declared import declares_arguments
from kerceptron._core.estimator import generator_from
from kerceptron._core.state import Solution
from kerceptron._learned.estimator import LearnedKernel, class_tilts
from kerceptron._learned.fit.problem import Objective
from kerceptron._learned.likelihoods import likelihood_of_classes
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.series.forecast import fit_forecast
from kerceptron._learned.training import fit_batch
from kerceptron._runtime.monitor import Monitor


@declares_arguments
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

    Attributes
    ----------
    classes_ : the sorted labels, of y's own type.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> LearnedKernelClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95
    True
    """

    probability: bool = field(default=True, init=False)

    def _solve(self, batch: Batch, monitor: Monitor) -> Solution:
        random, count = generator_from(self.random_state), len(batch.classes)
        constraints, likelihood = self._constraints(batch.X), likelihood_of_classes(count)
        if constraints.directions and count > 2:
            raise ValueError(f"monotonic_cst needs two classes, but y has {count}.")
        probabilities = Decision(count, Calibration(1.0, np.zeros(count), levelled=False)).probabilities
        if self.time is None:
            fit = fit_batch(batch, [Objective(likelihood)], constraints, random, monitor)
            solution = fit.solution(fit.model.function, fit.held_out_rows(fit.model.evidence.scores))
        else:
            solution = fit_forecast(batch, self.time, self.series, likelihood, constraints, random, monitor)
        function, details = solution.function, solution.details
        assert isinstance(function, LearnedFunction)
        term = replace(function.kernel_term, intercept=function.intercept + class_tilts(batch.class_weights))
        details = {**details, "held_out_predictions": probabilities(details["held_out_predictions"])}
        return replace(solution, function=replace(function, kernel_term=term), details=details)

    def _fit_task(self, batch: Batch, monitor: Monitor) -> tuple[Solution, Classes]:
        # The scores are calibrated logits already, but for the class weights.
        calibration = Calibration(1.0, -np.log(batch.class_weights), levelled=False)
        return self._solve(batch, monitor), Classes(batch.classes, batch.class_weights, calibration)
