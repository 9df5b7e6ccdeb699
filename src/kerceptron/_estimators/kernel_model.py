"""What the three classifiers with a kernel share: its arguments, its rows and its precision."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from kerceptron._engine import Matrix
from kerceptron._errors import KernelOverflowError
from kerceptron._estimators.base import Classifier
from kerceptron._estimators.batch import Batch
from kerceptron.kernels import Chi2, Kernel, Linear
from kerceptron.kernels._foreign import MatrixLines, Precomputed
from kerceptron.kernels._inputs import cast, same_layout, stack
from kerceptron.kernels._resolve import check_kernel_arguments, has_spread, resolve_kernel
from kerceptron.kernels._standard import NegativeValueError

# Below this, float32 would save no time worth having.
_FLOAT32_ROWS = 1000


class KernelModel(Classifier):
    kernel: Any
    gamma: float | str
    degree: float
    coef0: float

    kernel_: Kernel
    support_: np.ndarray
    support_vectors_: Matrix
    agreement_: float  # Only on the result of `compress`.
    _precision = "float64"
    # Whether gamma="scale" still waits for a stream to show two different rows.
    _gamma_is_open = False

    @property
    def coef_(self) -> Matrix:
        """The weight of each feature, which only the linear kernel has."""
        if not isinstance(getattr(self, "kernel_", None), Linear):
            raise AttributeError("coef_ is only available once a linear kernel is fitted.")
        return self._feature_weights()

    def _feature_weights(self) -> Matrix:
        return self.dual_coef_ @ self.support_vectors_

    @property
    def _is_precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    @abstractmethod
    def _reduce_to(self, budget: int, kept: np.ndarray, dual: np.ndarray, intercept: np.ndarray) -> None:
        """Keep only these support vectors, with a line of new weights for each output."""

    def _drop_votes(self) -> None:
        """Predict with `dual_coef_` from now on."""

    def _forget(self) -> None:
        super()._forget()
        if hasattr(self, "agreement_"):
            del self.agreement_

    def _check_arguments(self) -> None:
        super()._check_arguments()
        check_kernel_arguments(self.kernel, self.gamma, self.degree, self.coef0)

    def _training_rows(self, X: Any, *, reset: bool) -> Matrix:
        if reset:
            # The kind of kernel decides which rows are allowed; `_begin` then fixes its gamma from them.
            self.kernel_ = resolve_kernel(self.kernel, 1.0, self.degree, self.coef0, None)
        X = self._checked_rows(X, reset=reset)
        if isinstance(X, MatrixLines) and X.shape[0] != self.n_features_in_:
            raise ValueError(
                f"A precomputed kernel must be a square matrix to fit; this one is {X.shape[0]} x {self.n_features_in_}."
            )
        return X

    def _checked_rows(self, X: Any, *, reset: bool = False) -> Matrix:
        X = super()._checked_rows(X, reset=reset)
        if isinstance(self.kernel_, Precomputed):
            if sparse.issparse(X):
                raise ValueError("A precomputed kernel cannot be a sparse matrix. Pass a dense array.")
            return MatrixLines(np.arange(len(X)), X)
        try:
            self.kernel_._check_rows(X)
        except NegativeValueError as error:
            if hasattr(self, "feature_names_in_"):
                error.column = self.feature_names_in_[error.column]
            raise
        return X

    def _begin(self, batch: Batch) -> None:
        super()._begin(batch)
        self._gamma_is_open = False
        self._resolve_kernel(batch.X)

    def _resolve_kernel(self, X: Matrix) -> None:
        self.kernel_ = resolve_kernel(self.kernel, self.gamma, self.degree, self.coef0, X)

    def _start_stream(self, X: Matrix) -> None:
        """Become a model with no support vectors."""
        self._precision = "float64"
        self._gamma_is_open = isinstance(self.kernel, str) and self.gamma == "scale" and not has_spread(X)
        self.support_, self.support_vectors_ = np.empty(0, np.intp), cast(X[:0], np.float64)

    def _settle_gamma(self, X: Matrix) -> bool:
        """While all rows so far are equal, gamma="scale" has nothing to measure. True once it changes."""
        if not self._gamma_is_open:
            return False
        rows = X if has_spread(X) else stack([self.support_vectors_[:1], X])
        if has_spread(rows):
            self._gamma_is_open = False
            self._resolve_kernel(rows)
        return not self._gamma_is_open

    def _choose_precision(self, X: Matrix, allowed_error: float) -> Matrix:
        """X in float32, if its kernel values keep within `allowed_error` there, and else in float64."""
        single = (
            X.shape[0] >= _FLOAT32_ROWS
            and allowed_error > 0
            and self.kernel_._float32_error(X) <= allowed_error
        )
        self._precision = "float32" if single else "float64"
        return cast(X, self._precision)

    def _keep_support(self, batch: Batch, rows: np.ndarray) -> None:
        self.support_ = batch.numbers[rows]
        self.support_vectors_ = (
            np.empty((0, 0)) if isinstance(batch.X, MatrixLines) else cast(batch.X[rows], np.float64)
        )

    def _against_support(self, X: Matrix, score: Callable[[Matrix, Matrix], np.ndarray]) -> np.ndarray:
        """`score(X, support vectors)`, with both in one layout and in the model's precision."""
        if isinstance(X, MatrixLines):
            return score(X, MatrixLines(self.support_))
        X, support = same_layout(X, self.support_vectors_)
        if self._precision == "float32":
            # Rows far beyond the training ones may overflow float32 alone.
            with suppress(KernelOverflowError):
                return score(cast(X, np.float32), cast(support, np.float32))
        return score(cast(X, np.float64), support)

    def _kernel_sums(self, X: Matrix, dual: np.ndarray) -> np.ndarray:
        return self._against_support(X, lambda rows, support: self.kernel_._apply(rows, support, dual.T))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._is_precomputed
        tags.input_tags.sparse = not self._is_precomputed
        tags.input_tags.positive_only = isinstance(self.kernel, Chi2) or self.kernel == "chi2"
        return tags
