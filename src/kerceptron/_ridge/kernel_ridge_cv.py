"""Kernel ridge regression that chooses its own alpha and gamma."""

from dataclasses import replace
from typing import Any

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.estimator import fitted_state
from kerceptron._core.state import Solution
from kerceptron._ridge.kernel_ridge import KernelRidge
from kerceptron._ridge.search import OPEN_ALPHAS, OPEN_GAMMAS, Axis, Search
from kerceptron._ridge.solver import EXACT_ROWS
from kerceptron._ridge.system import System
from kerceptron._runtime import arguments
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.threads import serial_blas
from kerceptron.kernels import Kernel
from kerceptron.kernels._inputs import cast


class KernelRidgeCV(KernelRidge):
    """`KernelRidge`, with the alpha and gamma whose exact leave-one-out error is least.

    The error is the weighted mean of each row's squared error under a fit to all the others, averaged over the
    targets. Past 4,000 rows it is measured on a random 4,000, and the best cell is then fitted to all.

    Parameters
    ----------
    alphas, gammas : positive numbers to try. Given both, every pair is tried. None searches that argument, in
        steps of √10 for alpha and of 2 for gamma, until the error stops falling.
    kernel : as in `KernelRidge`. Only a named kernel that has a gamma takes `gammas`.
    degree, coef0, kernel_params, fit_intercept, n_jobs, verbose : as in `KernelRidge`.
    max_time : seconds after which to stop with a warning. The search gets half, and finishes the cell in hand.

    Attributes
    ----------
    alpha_, gamma_ : the best cell. `gamma_` is None where no gamma was searched.
    best_score_ : minus its error.
    cv_results_ : `params` and `mean_test_score` for each cell that was tried.

    Examples
    --------
    >>> X = np.linspace(0, 6, 50)[:, None]
    >>> KernelRidgeCV().fit(X, np.sin(X[:, 0])).predict([[np.pi / 2]]).round(3).tolist()
    [1.0]
    """

    gamma = "scale"  # Where the search starts.

    def __init__(
        self,
        alphas: Any = None,
        gammas: Any = None,
        kernel: Any = "rbf",
        *,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        fit_intercept: bool = False,
        max_time: float | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.alphas, self.gammas, self.kernel, self.kernel_params = alphas, gammas, kernel, kernel_params
        self.degree, self.coef0, self.fit_intercept = degree, coef0, fit_intercept
        self.max_time, self.n_jobs, self.verbose = max_time, n_jobs, verbose

    @property
    def cv_results_(self) -> dict[str, Any]:
        *grid, scores = fitted_state(self).solution.details["cells"].T
        params = [dict(zip(("alpha", "gamma"), cell.tolist(), strict=False)) for cell in np.transpose(grid)]
        return {"params": params, "mean_test_score": scores.copy()}

    @property
    def best_score_(self) -> float:
        return float(self.cv_results_["mean_test_score"].max())

    @property
    def best_params_(self) -> dict[str, float]:
        return dict(self.cv_results_["params"][self.cv_results_["mean_test_score"].argmax()])

    @property
    def alpha_(self) -> float:
        return self.best_params_["alpha"]

    @property
    def gamma_(self) -> float | None:
        return self.best_params_.get("gamma")

    def _alphas(self) -> list[float]:
        return [] if self.alphas is None else arguments.grid("alphas", self.alphas)

    def _solve(self, batch: Batch, monitor: Monitor) -> Solution:
        if len(batch) < 2:
            raise ValueError(
                "Leave-one-out needs at least two rows of positive weight, and there is 1 sample."
            )
        kernel, X = batch.fixed_kernel, cast(batch.X, np.float64)
        has_gamma = isinstance(self.kernel, str) and hasattr(kernel, "gamma")
        if self.gammas is not None and not has_gamma:
            raise ValueError(f"gammas needs a named kernel that has a gamma, and {self.kernel!r} is none.")
        gammas = Axis.given([1.0] if self.gammas is None else arguments.grid("gammas", self.gammas))
        if has_gamma and self.gammas is None:
            gammas = replace(
                OPEN_GAMMAS, values=[vars(kernel)["gamma"] * times for times in OPEN_GAMMAS.values]
            )

        def kernel_at(gamma: float) -> Kernel:
            return type(kernel)(**{**vars(kernel), "gamma": gamma}) if has_gamma else kernel

        sample = System.of(kernel, X, batch.y, 1, batch.weights, bool(self.fit_intercept)).head(EXACT_ROWS)
        alphas = OPEN_ALPHAS if self.alphas is None else Axis.given(self._alphas())
        search = Search(sample, kernel_at, alphas, gammas, monitor.share(0, 2))
        with serial_blas():
            search.run()
        if search.errors[search.best] == np.inf:
            raise ValueError("The leave-one-out error overflows float64 in every cell. Scale y down.")
        cells = np.array(
            [(*search.cells[at], -error) for at, error in search.errors.items() if error < np.inf]
        )
        alpha, gamma = search.cells[search.best]
        solution = self._solve_for([alpha], replace(batch, kernel=kernel_at(gamma)), monitor.share(1, 2))
        reason = "max_time" if monitor.was_out_of_time() else solution.stop_reason
        return replace(solution, stop_reason=reason, details={"cells": cells if has_gamma else cells[:, ::2]})
