"""Features from a kernel's values at a few landmarks."""

import warnings
from dataclasses import field
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.linalg import eigh, get_blas_funcs, qr
from sklearn.utils import check_random_state

from kerceptron._core.declared import Count, declares_arguments
from kerceptron._core.kernel_mixin import is_precomputed
from kerceptron._runtime import arguments
from kerceptron._runtime.config import own_config
from kerceptron._runtime.errors import require_memory
from kerceptron._runtime.threads import blas_threads, free_threads
from kerceptron.features._kernel_map import KernelMap, keep_inputs
from kerceptron.kernels import Kernel
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._foreign import CallableKernel
from kerceptron.kernels._inputs import as_rows, cast, same_layout
from kerceptron.kernels._resolve import scikit_learns_kernel

# A call into BLAS must return in time for Ctrl-C.
_WORK_AT_ONCE = 4 * 10**9


@declares_arguments
class Nystroem(KernelMap):
    """Features whose dot products approximate any kernel, and equal it on the landmarks.

    Parameters
    ----------
    kernel : "rbf", "linear", "poly", "sigmoid", "laplacian", "chi2", a kernel object, or a callable that
        takes two tables and returns their matrix. A kernel object carries its own numbers.
    gamma : the factor on the kernel's distance or dot product: a number, "auto" (1 / features) or "scale",
        which suits the spread of the rows.
    degree : the power of the polynomial kernel.
    coef0 : the constant term of the polynomial and sigmoid kernels. As in scikit-learn, None for these three
        means a gamma of 1 / features (1 for "chi2"), a degree of 3 and a coef0 of 1.
    kernel_params : keyword arguments for a callable, or else numbers that replace the three above.
    n_components : how many landmarks to choose, and so how many features. At most the number of rows.
    landmarks : "random" rows, "kmeans" centres, or a table of your own, which sets the number.
    random_state : seeds the choice.
    n_jobs : threads. None is the configured number, which is all cores by default.

    Attributes
    ----------
    components_ : the landmarks.
    normalization_ : the features are `kernel_(X, components_) @ normalization_.T`.
    kernel_ : the kernel object in use.

    Examples
    --------
    >>> features = Nystroem(gamma=1, n_components=2).fit_transform([[0], [1]])
    >>> (features @ features.T).round(3).tolist()
    [[1.0, 0.368], [0.368, 1.0]]
    """

    kernel: Any = field(default="rbf", kw_only=False)
    gamma: float | str | None = "scale"
    degree: float | None = 3
    coef0: float | None = 0
    kernel_params: dict[str, Any] | None = None
    n_components: Count = 100
    landmarks: Any = "random"
    random_state: Any = None
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the landmarks."""
        if is_precomputed(self):
            raise ValueError(
                "Nystroem cannot use a precomputed kernel: it must compare new rows with its landmarks."
            )
        X, inputs = self._rows(X, to_fit=True)
        kernel = self._kernel(X)
        validated.check_rows(kernel, X)
        landmarks = cast(self._landmarks(X), np.float64).copy()
        count = landmarks.shape[0]
        require_memory(4 * 8 * count**2, f"The matrix of {count:,} landmarks", "Use fewer.")
        with own_config(threads=self.n_jobs):
            self.normalization_ = _whitening(kernel(landmarks))
        self.kernel_, self.components_ = kernel, landmarks
        keep_inputs(self, inputs)
        return self

    def _kernel(self, X: Matrix) -> Kernel:
        if not isinstance(keywords := self.kernel_params or {}, dict):
            raise ValueError(f"kernel_params must be a dict or None, not {keywords!r}.")
        if callable(self.kernel) and not isinstance(self.kernel, (Kernel, type)):
            return CallableKernel(partial(self.kernel, **keywords) if keywords else self.kernel)
        given = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        for name in keywords:
            arguments.choice("Each key of kernel_params", name, given)
        gamma, degree, coef0 = (given | keywords).values()
        degree, coef0 = 3 if degree is None else degree, 1 if coef0 is None else coef0
        return scikit_learns_kernel(self.kernel, gamma, degree, coef0, None, X)

    def _landmarks(self, X: Matrix) -> Matrix:
        if not isinstance(self.landmarks, str):
            landmarks = as_rows(self.landmarks, "landmarks")
            if landmarks.shape[1] != X.shape[1]:
                raise ValueError(f"The landmarks have {landmarks.shape[1]} features, but X has {X.shape[1]}.")
            return landmarks
        arguments.choice("landmarks (unless a table)", self.landmarks, ("random", "kmeans"))
        if (count := int(self.n_components)) > X.shape[0]:
            warnings.warn(
                f"n_components={count} exceeds the {X.shape[0]} rows, so there are only that many.",
                stacklevel=3,
            )
            count = X.shape[0]
        order = check_random_state(self.random_state).permutation(X.shape[0])
        if self.landmarks == "random":
            return X[order[:count]]

        from sklearn.cluster import KMeans

        # Landmarks only need to cover the rows, which a sample and a few rounds achieve.
        sample = X[order[: 50 * count]]
        if sparse.issparse(sample):
            # KMeans takes only 32-bit indices, to which this narrows them.
            sample = sparse.csr_matrix((sample.data, sample.indices, sample.indptr), sample.shape)
        kmeans = KMeans(count, n_init=1, max_iter=20, random_state=self.random_state).fit(sample)
        # Rounding can put a centre of non-negative rows just below 0, which chi-squared refuses.
        return kmeans.cluster_centers_.clip(min=sample.min())

    def transform(self, X: Any) -> np.ndarray:
        """Return a dense table with one feature for each landmark, in the precision of X."""
        X, _ = self._rows(X)
        validated.check_rows(self.kernel_, X)
        X, landmarks = same_layout(X, cast(self.components_, X.dtype))
        width, factor = landmarks.shape[0], self.normalization_.astype(X.dtype, copy=False)
        size = validated.matrices_needed(self.kernel_) * X.shape[0] * width * X.dtype.itemsize
        require_memory(size, "The table of features", "Transform it in batches.")
        multiply, step = get_blas_funcs("trmm", (factor,)), max(1, _WORK_AT_ONCE // width**2)
        with own_config(threads=self.n_jobs):
            features = np.ascontiguousarray(validated.prepare(self.kernel_, landmarks).matrix(X), X.dtype)
            threads = free_threads()
        with blas_threads(threads):
            for start in range(0, len(features), step):
                block = features[start : start + step].T  # BLAS reads columns first, and works in place.
                block[...] = multiply(1.0, factor.T, block, lower=True, trans_a=True, overwrite_b=True)
        return features

    @property
    def _n_features_out(self) -> int:
        return int(self.components_.shape[0])


def _whitening(K: np.ndarray) -> np.ndarray:
    """Return an upper triangle R such that R.T @ R inverts K on its positive directions. Its zeros halve the work."""
    values, vectors = eigh(K)
    noise = np.abs(values).max() * len(K) * 1e-14
    if (negative := np.count_nonzero(values < -noise)) > 0:
        warnings.warn(
            f"The kernel is not positive semi-definite on these landmarks: {negative} negative eigenvalues "
            "were dropped, so the features only approximate the rest.",
            stacklevel=3,
        )
    kept, triangle = values > noise, np.zeros_like(K)
    if kept.any():
        triangle[: kept.sum()] = qr((vectors[:, kept] / np.sqrt(values[kept])).T, mode="r")[0]
    return triangle
