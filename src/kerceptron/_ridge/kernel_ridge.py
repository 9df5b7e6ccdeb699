"""Kernel ridge regression, with scikit-learn's arguments."""

from dataclasses import field, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin

from kerceptron._core.batch import Batch
from kerceptron._core.declared import Flag, declares_arguments
from kerceptron._core.functions.expansion import KernelExpansion, as_vectors
from kerceptron._core.kernel_mixin import KernelMixin
from kerceptron._core.regressor import Regressor
from kerceptron._core.state import Fitted, FromState, Solution, worst_reason
from kerceptron._ridge.solver import solve_ridge
from kerceptron._ridge.system import System
from kerceptron._runtime import arguments
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels import Kernel
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._inputs import cast
from kerceptron.kernels._resolve import scikit_learns_kernel


@declares_arguments
class KernelRidge(MultiOutputMixin, KernelMixin, Regressor):
    """Kernel ridge regression: minimise `Σ weight (y - f(x))² + alpha ‖f‖²` over `f(x) = Σ dualᵢ k(xᵢ, x)`.

    It takes the place of scikit-learn's. Up to 4,000 rows the solve is direct. Beyond, it is iterative and
    its memory is bounded.

    Parameters
    ----------
    alpha : the strength of the penalty, or one for each target. With 0 the fit interpolates, or is the
        least-squares one where the kernel cannot.
    kernel : "linear", "poly", "sigmoid", "rbf", "laplacian", "chi2", a `kerceptron.kernels` object or
        "precomputed". scikit-learn computes "cosine", "additive_chi2" and a callable on two single rows.
    gamma : the named kernel's scale. None is 1 / features, or 1 for "chi2". "scale" and "auto" are as in SVC.
    kernel_params : keyword arguments for a callable kernel.
    fit_intercept : add a constant that is not penalised.

    Attributes
    ----------
    dual_coef_ : the weight of each row of `X_fit_`, of shape (n_vectors,) or (n_vectors, n_targets).
    X_fit_ : the training rows of positive weight. It is empty under a precomputed kernel.
    support_ : their row numbers.
    intercept_ : a number, or one for each target. It is 0 without `fit_intercept`.
    n_iter_ : steps of conjugate gradients, and 0 after a direct solve.
    stop_reason_ : "converged", "max_iter" or "max_time".

    Examples
    --------
    >>> X = np.linspace(0, 6, 50)[:, None]
    >>> model = KernelRidge(alpha=1e-4, kernel="rbf").fit(X, np.sin(X[:, 0]))
    >>> model.predict([[np.pi / 2]]).round(3).tolist()
    [1.0]
    """

    alpha: Any = field(default=1, kw_only=False)
    kernel: Any = "linear"
    gamma: float | str | None = None
    coef0: float = 1
    kernel_params: dict[str, Any] | None = None
    fit_intercept: Flag = False

    X_fit_ = FromState("solution.function.vectors")
    _dual = FromState("solution.function.dual")
    _intercept = FromState("solution.function.intercept")
    _is_flat = FromState("task.flat")

    @property
    def dual_coef_(self) -> np.ndarray:
        return np.asarray(self._dual[0] if self._is_flat else self._dual.T)

    @property
    def intercept_(self) -> float | np.ndarray:
        return float(self._intercept[0]) if self._is_flat else np.asarray(self._intercept)

    def _kernel(self, X: Matrix | None) -> Kernel:
        return scikit_learns_kernel(self.kernel, self.gamma, self.degree, self.coef0, self.kernel_params, X)

    def _solve(self, batch: Batch, monitor: Monitor) -> Solution:
        given = self.alpha if np.iterable(self.alpha) and not isinstance(self.alpha, str) else [self.alpha]
        alphas = [arguments.number("alpha", np.asarray(alpha)[()], at_least=0) for alpha in given]
        return self._solve_for(alphas, batch, monitor)

    def _solve_for(self, alphas: list[float], batch: Batch, monitor: Monitor) -> Solution:
        targets = batch.y.shape[1]
        if len(alphas) not in (1, targets):
            raise ValueError(f"alpha has {len(alphas)} values, but y has {targets} targets.")
        distinct, groups = np.unique(np.broadcast_to(alphas, targets), return_inverse=True)
        X, dual, intercept = cast(batch.X, np.float64), np.zeros((targets, len(batch))), np.zeros(targets)
        kernel, fits = batch.fixed_kernel, []
        for group, alpha in enumerate(distinct):
            outputs = np.flatnonzero(groups == group)
            system = System.of(kernel, X, batch.y[:, outputs], alpha, batch.weights, bool(self.fit_intercept))
            if (rest := batch.elsewhere) and len(distinct) > 1:
                rest = rest.mapped(partial(_with_targets, outputs))
            fit = solve_ridge(system, monitor.share(group, len(distinct)), rest)
            dual[np.ix_(outputs, fit.support)], intercept[outputs] = fit.dual.T, fit.intercept
            fits.append(fit)
        if not np.isfinite(dual).all():
            raise ValueError("The weights overflow float64. Scale y down, or raise alpha.")
        if batch.elsewhere:  # Only the centres have a weight.
            kept = np.unique(np.concatenate([fit.support for fit in fits]))
            batch, X, dual = batch.take(kept), X[kept], np.ascontiguousarray(dual[:, kept])
        # The caller may change its own rows later.
        vectors = as_vectors(X).copy()
        function = KernelExpansion(kernel, batch.numbers, vectors, dual, intercept)
        reason = worst_reason(fit.stop_reason for fit in fits)
        return Solution(function, reason, max(fit.n_iter for fit in fits))

    def _convergence_warning(self, fitted: Fitted, batch: Batch) -> str:
        if fitted.solution.stop_reason == "max_iter":
            return (
                f"had not converged after {fitted.solution.n_iter} steps: the system is nearly singular, and too "
                "large to solve directly. Raise alpha, or scale the features."
            )
        return super()._convergence_warning(fitted, batch)


def _with_targets(outputs: np.ndarray, part: Batch) -> Batch:
    return replace(part, y=part.y[:, outputs])
