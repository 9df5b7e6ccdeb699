"""What the support vector machines share: the solver's arguments, LIBSVM's attributes, and rows of any type."""

from abc import abstractmethod
from functools import partial
from typing import Annotated, Any

import numpy as np
from scipy import sparse

from kerceptron._core.batch import Batch
from kerceptron._core.declared import Flag, Positive, declares_arguments
from kerceptron._core.estimator import fitted_state
from kerceptron._core.kernel_mixin import KernelMixin, is_precomputed
from kerceptron._core.state import Fitted, Inputs, Solution
from kerceptron._runtime import arguments
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels import Kernel
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._foreign import ObjectKernel, ObjectRows, is_numeric_table
from kerceptron.svm._smo.machine import Machine
from kerceptron.svm._smo.solver import Limits


class SparseKernelError(TypeError, ValueError):
    """scikit-learn raises a TypeError for this, and all Kerceptron's refusals are ValueErrors."""


def _is_function(kernel: Any) -> bool:
    return callable(kernel) and not isinstance(kernel, Kernel)


def _is_not_floats(X: Any) -> bool:
    """Return whether X is a frame or whole numbers, which a callable may read by name or use as indices."""
    return hasattr(X, "iloc") or (isinstance(X, np.ndarray) and X.dtype.kind in "biu")


@declares_arguments
class SVMMixin(KernelMixin):
    """A mixin for every SVM. It goes before the task's class among the bases.

    kernel : "rbf", "linear", "poly", "sigmoid", "laplacian", "chi2", "precomputed", a kernel object, or a
        callable that takes two collections of rows, of any type, and returns their matrix.
    tol : the largest violation of the optimality (KKT) conditions to accept.
    shrinking : whether to set aside rows that are unlikely to move. The optimum is the same either way.
    cache_size : the most megabytes of kernel values to keep, over all threads.
    max_iter : the most SMO steps for each pair or target. -1 is a limit that only a hopeless fit reaches.
    warm_start : whether to start from the last solution, as along a path of C on the same rows.
    stop_reason_ : "converged", "no_improvement" (rounding hides any further gain), "max_iter" or "max_time".
    n_support_, n_iter_, coef_ : these and scikit-learn's other attributes have its shapes and signs.
    """

    tol: Positive = 1e-3
    shrinking: Flag = True
    cache_size: Positive = 200
    max_iter: Annotated[int, partial(arguments.whole, at_least=-1)] = -1
    warm_start: Flag = False

    @property
    def dual_coef_(self) -> Matrix:
        """The support vectors' weights. As in scikit-learn, they are sparse when the training rows were."""
        dual = super().dual_coef_
        return sparse.csr_matrix(dual) if sparse.issparse(self.support_vectors_) else dual

    @property
    def coef_(self) -> Matrix:
        """Under the linear kernel, the weight of each feature, of shape (n_outputs, n_features)."""
        coef = super().coef_
        if is_sparse := sparse.issparse(getattr(fitted_state(self).function, "vectors", None)):
            coef = sparse.csr_matrix(coef)
        (coef.data if is_sparse else coef).setflags(write=False)
        return coef

    @property
    def n_support_(self) -> np.ndarray:
        """The number of support vectors of each class, or else of shape (1,)."""
        return getattr(fitted_state(self).function, "counts", np.array([len(self.support_)], np.int32))

    @property
    def fit_status_(self) -> int:
        """0 if the fit converged, and 1 if not."""
        return int(self.stop_reason_ != "converged")

    @property
    def shape_fit_(self) -> tuple[int, ...]:
        """The shape of the training rows."""
        fitted = fitted_state(self)
        return (fitted.n_rows,) if fitted.inputs.count is None else (fitted.n_rows, fitted.inputs.count)

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: np.ndarray | None = None) -> Any:
        if sample_weight is not None:
            # LIBSVM leaves rows of negative weight out.
            sample_weight = np.maximum(np.asarray(sample_weight, np.float64), 0)
        if _is_function(self.kernel) and _is_not_floats(X):
            X = ObjectRows.of(X)
        return super()._fit(X, y, sample_weight, groups)

    def _validate_rows(self, X: Any, inputs: Inputs | None) -> tuple[Matrix, Inputs]:
        if isinstance(X, ObjectRows):
            return X, Inputs(None)
        if is_precomputed(self) and sparse.issparse(X):
            raise SparseKernelError("Sparse precomputed kernels are not supported. Pass a dense array.")
        starts_on_objects = inputs is None and _is_function(self.kernel) and not is_numeric_table(X)
        was_fitted_on_objects = inputs is not None and inputs.count is None
        if starts_on_objects or was_fitted_on_objects:
            return ObjectRows.of(X), Inputs(None)
        return super()._validate_rows(X, inputs)

    def _kernel(self, X: Matrix | None) -> Kernel:
        return ObjectKernel(self.kernel) if isinstance(X, ObjectRows) else super()._kernel(X)

    @abstractmethod
    def _machine(self, batch: Batch) -> Machine:
        """Return the problem that the arguments pose on these rows."""

    def _solve(self, batch: Batch, monitor: Monitor) -> Solution:
        machine, last = self._machine(batch), self._fitted
        # `compress` refits the weights, which then break the problem's constraints.
        if self.warm_start and last is not None and last.agreement is None:
            rows = np.minimum(batch.numbers.searchsorted(self.support_), len(batch) - 1)
            if (batch.numbers[rows] == self.support_).all():
                machine.start_from(last.function, rows)
        reason, is_classifier = machine.solve(monitor), len(batch.classes) > 0
        # As in scikit-learn, a classifier always has a count of steps for each pair.
        steps = machine.steps if is_classifier or len(machine.steps) > 1 else int(machine.steps[0])
        details = {"margins": machine.margins} if is_classifier and machine.nu else {}
        return Solution(machine.function(), reason, steps, details=details)

    def _convergence_warning(self, fitted: Fitted, batch: Batch) -> str:
        if fitted.solution.stop_reason == "max_iter":
            # Scripts filter this warning by scikit-learn's words.
            return (
                f"Solver terminated early (max_iter={self.max_iter}).  Consider pre-processing your data with "
                "StandardScaler or MinMaxScaler."
            )
        if fitted.solution.stop_reason != "no_improvement":
            return super()._convergence_warning(fitted, batch)
        lower_c = "lower C, " if hasattr(self, "C") else ""
        return (
            f"has not converged to tol={self.tol} after {np.max(fitted.solution.n_iter):,} steps. Scale the "
            f"features (with StandardScaler, say), {lower_c}or raise tol."
        )


def limits_of(estimator: SVMMixin) -> Limits:
    most_steps = None if estimator.max_iter == -1 else int(estimator.max_iter)
    return Limits(float(estimator.tol), most_steps, float(estimator.cache_size) * 2**20, estimator.shrinking)


def check_c(name: str, C: Any) -> None:
    if np.inf != C:
        arguments.number(name, C, above=0)


def check_nu(name: str, nu: Any) -> None:
    if arguments.number(name, nu, above=0, at_most=1) < 1e-15:
        raise ValueError(
            f"nu={nu!r} is too small to compute with. Any nu under one row's share means no outliers."
        )
