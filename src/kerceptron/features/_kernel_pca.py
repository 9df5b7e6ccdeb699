"""Principal components in a kernel's lifted space (Schölkopf, Smola and Müller, 1998)."""

from dataclasses import field
from typing import Annotated, Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from kerceptron._core.declared import Count, Flag, NotNegative, declares_arguments, one_of
from kerceptron._core.estimator import warn_unconverged
from kerceptron._core.functions.expansion import KernelExpansion, as_vectors, rows_for
from kerceptron._core.kernel_mixin import is_precomputed, needs_non_negative
from kerceptron._ridge.solver import solve_ridge
from kerceptron._ridge.system import System
from kerceptron._runtime.config import own_config
from kerceptron._runtime.monitor import Monitor
from kerceptron.features._eigenpairs import Eigenpairs, from_matrix, from_products, suits_products
from kerceptron.features._kernel_map import KernelMap, keep_inputs
from kerceptron.kernels import Kernel, Linear
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._inputs import as_rows, cast
from kerceptron.kernels._resolve import scikit_learns_kernel


@declares_arguments
class KernelPCA(KernelMap):
    """The directions of most variance in a kernel's lifted space. It takes the place of scikit-learn's.

    Parameters
    ----------
    n_components : how many to keep. None keeps all that have any variance, which takes the whole kernel matrix.
    kernel, gamma, degree, coef0, kernel_params : those of `KernelRidge`.
    alpha : the penalty of the kernel ridge regression that `inverse_transform` uses.
    fit_inverse_transform : whether to fit that regression, from the components back to the rows.
    eigen_solver : "dense" always decomposes the whole matrix. "auto", "arpack" and "randomized" all find a few
        components by block Lanczos steps, whose memory is bounded.
    tol : the steps stop once each residual is this share of its eigenvalue, and with 0 once only rounding is left.
        From 1,000 rows they use float32, unless its rounding would exceed `tol` (or 1e-4) or mix two components.
    max_iter : the most steps, by default 300.
    remove_zero_eig : whether to drop components without variance.
    iterated_power, random_state, copy_X : without effect, since the steps are seeded and run until they
        converge, and X is always copied.
    n_jobs : threads. None is the configured number, which is all cores by default.

    Attributes
    ----------
    eigenvalues_, eigenvectors_ : of the centred kernel matrix, from the largest. A vector's largest entry is positive.
    X_fit_, kernel_means_ : the training rows, and the mean of each one's kernel values.
    dual_coef_, X_transformed_fit_ : the weights and the rows of the inverse.
    kernel_, gamma_ : the kernel object in use, and its gamma.

    Examples
    --------
    >>> KernelPCA(1).fit([[0, 0], [0, 0], [3, 0]]).transform([[5, 7]]).round(3).tolist()
    [[4.0]]
    """

    n_components: Count | None = field(default=None, kw_only=False)
    kernel: Any = "linear"
    gamma: float | str | None = None
    degree: float = 3
    coef0: float = 1
    kernel_params: dict[str, Any] | None = None
    alpha: NotNegative = 1.0
    fit_inverse_transform: Flag = False
    eigen_solver: Annotated[str, one_of("auto", "dense", "arpack", "randomized")] = "auto"
    tol: NotNegative = 0
    max_iter: Count | None = None
    iterated_power: int | str = "auto"
    remove_zero_eig: Flag = False
    random_state: Any = None
    copy_X: bool = True
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components, and the way back if `fit_inverse_transform` asks for it."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, and return the training rows' components, in the precision of X."""
        (X, inputs), has_inverse = self._rows(X, to_fit=True), self.fit_inverse_transform
        if has_inverse and (is_precomputed(self) or not isinstance(X, np.ndarray)):
            raise ValueError("Cannot fit_inverse_transform with a precomputed kernel or with sparse rows.")
        if has_inverse and needs_non_negative(self.kernel):
            raise ValueError(
                "Cannot fit_inverse_transform with this kernel, since components can be negative."
            )
        if is_precomputed(self) and X.shape[0] != X.shape[1]:
            raise ValueError(f"A precomputed kernel must be a square matrix, and X has the shape {X.shape}.")
        kernel = scikit_learns_kernel(self.kernel, self.gamma, self.degree, self.coef0, self.kernel_params, X)
        with own_config(threads=self.n_jobs):
            rows = rows_for(kernel, cast(X, np.float64))
            least_share = 2e-7 if X.dtype == np.float32 else 1e-12
            values, vectors, means, _ = self._eigenpairs(kernel, rows, least_share)
            components, dual = vectors * np.sqrt(values), None
            if has_inverse:
                system = System.of(kernel, rows_for(kernel, components), rows, self.alpha, None, False)
                back = solve_ridge(system, Monitor())
                dual = back.dual[np.argsort(back.support)]
                if back.stop_reason != "converged":
                    warn_unconverged(self, "has not converged on the inverse. Raise alpha.", stacklevel=3)
        self.__dict__.pop("dual_coef_", None)
        if dual is not None:
            self.dual_coef_ = dual
        self.eigenvalues_, self.eigenvectors_, self.kernel_means_ = values, vectors, means
        self.kernel_, self.X_fit_ = kernel, as_vectors(rows).copy()
        keep_inputs(self, inputs)
        return np.asarray(components, X.dtype)

    def _eigenpairs(self, kernel: Kernel, X: Matrix, least_share: float) -> Eigenpairs:
        """Return the eigenpairs to keep, with scikit-learn's signs. A value under `least_share` of the first is 0."""
        rows, drops_zeros = X.shape[0], self.remove_zero_eig or self.n_components is None
        count = min(rows, int(self.n_components or (X.shape[1] if type(kernel) is Linear else rows)))
        system = System(kernel, X, np.empty((rows, 0)), np.ones(rows), np.arange(rows), 0.0, False)
        if self.eigen_solver != "dense" and suits_products(rows, count):
            values, vectors, means, converged = from_products(system, count, self.tol, self.max_iter or 300)
        else:
            values, vectors, means, converged = from_matrix(system, count)
        if not converged:
            warn_unconverged(
                self, "has not converged on its components. Raise max_iter or tol.", stacklevel=3
            )
        rounding = max(least_share * values[0], 4e-16 * rows * np.abs(means).max())
        if values[-1] < -max(1e-5 * values[0], 1e-10, rounding):
            raise ValueError(
                f"There are significant negative eigenvalues, down to {values[-1]:.3g}: the kernel is not "
                "positive semi-definite on these rows. Ask for fewer n_components, or choose another kernel."
            )
        values[values <= rounding] = 0
        vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(count)])
        kept = np.count_nonzero(values) if drops_zeros else count
        return Eigenpairs(values[:kept], np.ascontiguousarray(vectors[:, :kept]), means)

    def transform(self, X: Any) -> np.ndarray:
        """Return a dense table with a column for each component, in the precision of X."""
        X, _ = self._rows(X)
        return self._scores(projection_of(self), X)

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Return the rows that the regression of `fit_inverse_transform` predicts from these components."""
        if not hasattr(self, "dual_coef_"):
            raise NotFittedError("inverse_transform needs a fit with fit_inverse_transform=True.")
        X, known, dual = as_rows(X), self.X_transformed_fit_, self.dual_coef_.T
        if X.shape[1] != known.shape[1]:
            raise ValueError(f"X has {X.shape[1]} features, but KernelPCA has {known.shape[1]} components.")
        way_back = KernelExpansion(self.kernel_, np.arange(len(known)), known, dual, np.zeros(len(dual)))
        return self._scores(way_back, X)

    def _scores(self, function: KernelExpansion, X: Matrix) -> np.ndarray:
        with own_config(threads=self.n_jobs):
            return np.asarray(function.map_scores(function.check_rows(X), np.asarray), X.dtype)

    @property
    def X_transformed_fit_(self) -> np.ndarray:
        return np.asarray(self.eigenvectors_ * np.sqrt(self.eigenvalues_))

    @property
    def gamma_(self) -> float:
        return float(vars(self.kernel_).get("gamma", 1 / self.n_features_in_))

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)


def projection_of(pca: KernelPCA) -> KernelExpansion:
    """Return the function whose outputs are the components. Centring the kernel comes to centring the weights."""
    values = pca.eigenvalues_
    dual = np.ascontiguousarray((pca.eigenvectors_ / np.sqrt(np.where(values > 0, values, np.inf))).T)
    dual -= dual.mean(axis=1, keepdims=True)
    return KernelExpansion(pca.kernel_, np.arange(dual.shape[1]), pca.X_fit_, dual, -dual @ pca.kernel_means_)
