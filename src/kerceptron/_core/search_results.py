"""How an estimator that chooses its own arguments keeps and shows the *cells*, or choices, that it tried."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kerceptron._core.estimator import EstimatorMixin, fitted_state
from kerceptron._core.state import Solution
from kerceptron._runtime.monitor import Monitor


def with_results(
    solution: Solution, cells: Mapping[str, Sequence[float]], scores: np.ndarray, monitor: Monitor
) -> Solution:
    """Return the best cell's solution, with each argument's value in every cell.

    `scores` has a row for each cell: its mean, then its score on each fold if there are folds, or NaN if unknown.
    """
    details = {f"param_{name}": np.array(values) for name, values in cells.items()}
    # A model file holds no NaN.
    details |= {"scores": np.nan_to_num(scores), "is_known": np.isfinite(scores).astype(np.int32)}
    reason = "max_time" if monitor.was_out_of_time() else solution.stop_reason
    return replace(solution, stop_reason=reason, details=details)


class SearchResults(EstimatorMixin):
    """The attributes of scikit-learn's searches, for a solution from `with_results`."""

    @property
    def cv_results_(self) -> dict[str, Any]:
        """For each cell: `params`, a column such as `param_gamma` for each, `mean_test_score`, and any folds' scores."""
        details = fitted_state(self).solution.details
        columns = {name: details[name].copy() for name in details if name.startswith("param_")}
        means, *scores = np.where(details["is_known"], details["scores"], np.nan).T
        params = [
            {name.removeprefix("param_"): float(values[cell]) for name, values in columns.items()}
            for cell in range(len(means))
        ]
        splits = {f"split{fold}_test_score": row for fold, row in enumerate(scores)}
        return {**columns, "params": params, "mean_test_score": means, **splits}

    @property
    def best_params_(self) -> dict[str, float]:
        """The chosen cell, as arguments for the estimator that does not search."""
        results = self.cv_results_
        return dict(results["params"][np.argmax(results["mean_test_score"])])

    @property
    def best_score_(self) -> float:
        """The chosen cell's mean score."""
        return float(np.max(self.cv_results_["mean_test_score"]))

    @property
    def gamma_(self) -> float | None:
        """The chosen gamma, or None if the kernel takes none."""
        return self.best_params_.get("gamma")
