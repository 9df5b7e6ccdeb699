"""Random Fourier features (Rahimi and Recht, 2007)."""

from dataclasses import field
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from kerceptron._core.declared import Count, declares_arguments
from kerceptron._runtime.errors import require_memory
from kerceptron._runtime.threads import for_ranges, serial_blas
from kerceptron.features._kernel_map import KernelMap, keep_inputs
from kerceptron.kernels import RBF, Laplacian
from kerceptron.kernels._resolve import resolve_kernel


@declares_arguments
class Fourier(KernelMap):
    """Random waves whose dot products approximate the RBF or Laplacian kernel, to about 1 / √n_components.

    Parameters
    ----------
    kernel : "rbf", "laplacian", or an object of either.
    gamma : the kernel's inverse width: a number, "auto" (1 / features) or "scale", which suits the spread
        of the rows. A kernel object carries its own.
    n_components : the number of features.
    random_state : seeds the waves.

    Attributes
    ----------
    random_weights_, random_offset_ : a feature is `√(2 / n_components) cos(x·weights + offset)`.
    kernel_ : the kernel object that it approximates.

    Examples
    --------
    >>> a, b = Fourier(gamma=1, n_components=200_000, random_state=0).fit_transform([[0, 0], [1, 1]])
    >>> round(float(a @ b), 1)
    0.1
    """

    kernel: Any = field(default="rbf", kw_only=False)
    gamma: float | str = "scale"
    n_components: Count = 100
    random_state: Any = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Draw the waves from the kernel's spectrum."""
        if not isinstance(self.kernel, (RBF, Laplacian)) and self.kernel not in ("rbf", "laplacian"):
            raise ValueError(
                f"Fourier features exist for the RBF and Laplacian kernels, not {self.kernel!r}. Use Nystroem."
            )
        (X, inputs), count = self._rows(X, to_fit=True), int(self.n_components)
        require_memory(8 * X.shape[1] * count, f"{count:,} waves in {X.shape[1]:,} features", "Use Nystroem.")
        kernel = resolve_kernel(self.kernel, self.gamma, 1, 0, X)
        random = check_random_state(self.random_state)
        gamma, shape = kernel.get_params()["gamma"], (X.shape[1], count)
        if isinstance(kernel, RBF):
            self.random_weights_ = np.sqrt(2 * gamma) * random.standard_normal(shape)
        else:
            self.random_weights_ = gamma * random.standard_cauchy(shape)
        self.random_offset_, self.kernel_ = random.uniform(0, 2 * np.pi, count), kernel
        keep_inputs(self, inputs)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return a dense table of `n_components` features, in the precision of X."""
        X, count = self._rows(X)[0], self._n_features_out
        size = X.shape[0] * count * X.dtype.itemsize
        require_memory(size, "The table of features", "Transform it in batches.")
        features = np.empty((X.shape[0], count), X.dtype)

        def fill(start: int, stop: int) -> None:
            # In float64 whatever X is: the Laplacian's long tail gives phases that float32 cannot resolve.
            with np.errstate(over="ignore", invalid="ignore"):
                waves = np.cos(X[start:stop] @ self.random_weights_ + self.random_offset_)
            if not np.isfinite(waves).all():
                raise ValueError("The waves' phases overflow float64. Scale the features, or lower gamma.")
            features[start:stop] = np.sqrt(2 / count) * waves

        with serial_blas():
            for_ranges(fill, X.shape[0], 20 * count, most=max(1, 2**18 // count))
        return features

    @property
    def _n_features_out(self) -> int:
        return len(self.random_offset_)
