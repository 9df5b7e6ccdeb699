"""Kernel ridge regression that chooses its own alpha and gamma."""

from dataclasses import field, replace
from typing import Any

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.declared import declares_arguments
from kerceptron._core.search_results import SearchResults, with_results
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


@declares_arguments
class KernelRidgeCV(SearchResults, KernelRidge):
    """`KernelRidge`, with the alpha and gamma whose exact leave-one-out error is least.

    The error is the weighted mean of each row's squared error under a fit to all the others, averaged over the
    targets. Past 4,000 rows it is measured on a random 4,000, and the best cell is then fitted to all.

    Parameters
    ----------
    alphas, gammas : positive numbers to try. Given both, every pair is tried. None searches that argument, in
        steps of √10 for alpha and of 2 for gamma, until the error stops falling. Gamma ends with a half step.
    kernel : as in `KernelRidge`. Only a named kernel that has a gamma takes `gammas`.
    max_time : seconds after which to stop with a warning. The search gets half, and finishes the cell in hand.

    Attributes
    ----------
    alpha_, gamma_ : the best cell. `gamma_` is None where no gamma was searched.
    best_score_ : minus its error.
    cv_results_ : `params`, `param_alpha`, `param_gamma` and `mean_test_score` for each cell that was tried.

    Examples
    --------
    >>> X = np.linspace(0, 6, 50)[:, None]
    >>> KernelRidgeCV().fit(X, np.sin(X[:, 0])).predict([[np.pi / 2]]).round(3).tolist()
    [1.0]
    """

    alphas: Any = field(default=None, kw_only=False)
    gammas: Any = field(default=None, kw_only=False)
    kernel: Any = field(default="rbf", kw_only=False)
    alpha: Any = field(init=False)
    gamma: float | str | None = field(default="scale", init=False)  # Where the search starts.

    @property
    def alpha_(self) -> float:
        return self.best_params_["alpha"]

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
            scale = vars(kernel)["gamma"]
            gammas = replace(OPEN_GAMMAS, values=[scale * times for times in OPEN_GAMMAS.values])

        def kernel_at(gamma: float) -> Kernel:
            return type(kernel)(**{**vars(kernel), "gamma": gamma}) if has_gamma else kernel

        sample = System.of(kernel, X, batch.y, 1, batch.weights, bool(self.fit_intercept)).head(EXACT_ROWS)
        alphas = OPEN_ALPHAS if self.alphas is None else Axis.given(arguments.grid("alphas", self.alphas))
        search = Search(sample, kernel_at, alphas, gammas, monitor.share(0, 2))
        with serial_blas():
            search.run()
        if search.errors[search.best] == np.inf:
            raise ValueError("The leave-one-out error overflows float64 in every cell. Scale y down.")
        alpha, gamma = search.cells[search.best]
        solution = self._solve_for([alpha], replace(batch, kernel=kernel_at(gamma)), monitor.share(1, 2))
        scored = [place for place, error in search.errors.items() if error < np.inf]
        names = ("alpha", "gamma") if has_gamma else ("alpha",)
        values = {name: [search.cells[place][axis] for place in scored] for axis, name in enumerate(names)}
        return with_results(solution, values, -np.array([[search.errors[at]] for at in scored]), monitor)
