"""A regressor whose kernel is learned from the table."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from kerceptron import _arguments
from kerceptron._config import own_config
from kerceptron._estimators.base import checked_rows, fitted_state, generator_from
from kerceptron._estimators.batch import Batch
from kerceptron._estimators.learned import LearnedKernel, details_of, group_numbers
from kerceptron._estimators.regressor import Regressor
from kerceptron._estimators.state import Solution
from kerceptron._functions.learned import LearnedFunction, TargetLink
from kerceptron._solvers.lift.intervals import LEAST_SPREAD, coverage_table, fit_spread, multiple_for
from kerceptron._solvers.lift.model import fit_model
from kerceptron._solvers.lift.other_rows import other_rows
from kerceptron._solvers.lift.rows import distinct_rows
from kerceptron._solvers.lift.targets import standard_sample, without_outliers
from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.reduction import reduce_expansion


class LearnedKernelRegressor(LearnedKernel, Regressor):
    """Kernel ridge on a lift that is learned from the table, with prediction intervals.

    X is a pandas or Polars frame, or an array. It needs no preprocessing: columns may hold numbers at any
    scale, missing values, categories, booleans, dates and free text. Predictions stay within the range of y.

    Parameters
    ----------
    random_state : the seed of the folds and batches. It fixes the result, whatever the number of threads.
    max_time : seconds after which the fit winds up, warns and keeps a usable model.
    n_jobs : the number of threads. None follows `set_config`, which by default uses all cores.
    verbose : whether to show a progress bar.

    Attributes
    ----------
    relevance_ : each column's share of the learned distance between rows, of shape (n_features,).
    curves_ : for each feature's name, an array of shape (n_knots, 3): a value, and the two heights that it is
        lifted to.
    held_out_rows_, held_out_predictions_, held_out_folds_ : the numbers of the rows that the fit held out,
        their predictions, and those numbers by fold.
    support_ : the numbers of the training rows that the model keeps.
    stop_reason_, n_iter_ : "converged" or "max_time", and the number of gradient steps.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(600, noise=1, random_state=0)
    >>> LearnedKernelRegressor().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.92
    True
    """

    def __init__(
        self,
        *,
        random_state: Any = 0,
        max_time: float | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.random_state = random_state
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from rows X with targets y, and return the estimator.

        Rows that share a value in `groups`, such as a patient, are held out together. The lift and the
        intervals then suit new groups.
        """
        return self._fit(X, y, sample_weight, group_numbers(groups, X))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Return each row's lower and upper bound, in shape (n_samples, 2).

        They hold the share `coverage` of new rows that are drawn like the training rows. They are wider where
        held-out errors were large, where training rows are few, and beyond the range of a relevant column.
        """
        if not 0 < _arguments.number("coverage", coverage) < 1:
            raise ValueError(f"coverage must be between 0 and 1, such as 0.9, not {coverage!r}.")
        fitted = fitted_state(self)
        function, details, X = fitted.function, fitted.solution.details, checked_rows(self, X, fitted)
        assert isinstance(function, LearnedFunction)
        spread, link = function.spread, function.link
        assert spread is not None
        assert isinstance(link, TargetLink)

        def both(lifted: np.ndarray) -> np.ndarray:
            return np.hstack([function.scores_of_features(lifted), spread.scores(lifted)])

        with own_config(threads=self.n_jobs):
            centres, spreads = function.map_lifted(X, both).T
        widths = multiple_for(details["coverages"], coverage) * np.maximum(spreads, LEAST_SPREAD)
        # The curves are flat out there, so the spread alone would not notice.
        widths += (
            coverage
            * (link.high - link.low)
            * (np.minimum(function.lift.overreach(X), 1) @ details["relevance"])
        )
        return np.column_stack([centres - widths, centres + widths])

    def _solve(self, batch: Batch, monitor: Monitor) -> Solution:
        random = generator_from(self.random_state)
        rows = distinct_rows(batch.X, batch.y[:, 0], batch.sample_weights, batch.groups)
        given = batch.y[rows.kept, 0]
        y = without_outliers(given)
        sample, means, scale = standard_sample(y[:, None], rows, random)
        beyond = other_rows(batch.elsewhere, batch.y, batch.sample_weights, rows, sample)
        fit = fit_model(batch.X[rows.kept], sample, np.zeros(len(y), int), random, monitor, beyond)

        held, weights = fit.held_rows, rows.weights[fit.held_rows]
        trust = _trust(fit.held_out[:, 0], sample.Y[held, 0], weights)
        link = TargetLink(float(means[0]), trust * scale, float(y.min()), float(y.max()))
        predictions = link(fit.held_out[:, 0])
        spread, ratios = fit_spread(fit.lifted[held], np.abs(given[held] - predictions), random)
        numbers = batch.numbers[rows.kept]
        function = LearnedFunction(
            fit.lifts.average.lift,
            replace(fit.ridge, support=numbers[fit.ridge.support]),
            link,
            replace(spread, support=numbers[held[spread.support]]),
        )
        details = details_of(fit, predictions, batch, rows) | {"coverages": coverage_table(ratios, weights)}
        return Solution(function, fit.stop_reason, fit.lifts.steps, details=details)

    def _after_compress(self, solution: Solution, budget: int) -> Solution:
        """Shrink the spread's model too, and widen the intervals by the error that compressing adds."""
        old, new = fitted_state(self).function, solution.function
        assert isinstance(new, LearnedFunction)
        assert old.expansion is not None
        assert new.spread is not None
        rows, (coverages, multiples) = new.spread.vectors, solution.details["coverages"]
        spread = reduce_expansion(new.spread, budget) if len(rows) > budget else new.spread
        added = np.abs(new.scores_of_features(rows) - old.scores_of_features(rows))
        added = np.quantile(added / np.maximum(spread.scores(rows), LEAST_SPREAD), coverages)
        details = {**solution.details, "coverages": np.array([coverages, np.hypot(multiples, added)])}
        return super()._after_compress(
            replace(solution, function=replace(new, spread=spread), details=details), budget
        )


def _trust(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
    """Return the factor by which to shrink scores toward the mean: 1, unless held-out rows clearly ask for less."""
    if (size := weights @ scores**2) == 0:
        return 1.0
    slope = weights @ (scores * targets) / size
    standard_error = np.linalg.norm(weights * scores * (targets - slope * scores)) / size
    return float(np.clip(slope + standard_error, 0, 1))
