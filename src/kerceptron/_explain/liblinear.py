"""`svm.LinearSVC` and `svm.LinearSVR` as subjects. They are scikit-learn's, so they have no fitted state."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.svm import LinearSVC, LinearSVR
from sklearn.utils.validation import check_is_fitted

from kerceptron._core.decision import Decision
from kerceptron._core.functions.linear import LinearFunction
from kerceptron._core.validation import validate_data
from kerceptron._explain.subject import Subject, column_names
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._inputs import canonical


class LiblinearSubject(Subject):
    def __init__(self, estimator: LinearSVC | LinearSVR) -> None:
        check_is_fitted(estimator)
        self.estimator, self.expansion, self.names = estimator, None, column_names(estimator)
        self.sources, self.positive = np.arange(len(self.names)), 1
        self.classes = np.asarray(getattr(estimator, "classes_", ())).tolist()
        self.quantity = "score" if self.classes else "prediction"
        self._decision = Decision(len(self.classes)) if self.classes else None
        coef = estimator.coef_.toarray() if sparse.issparse(estimator.coef_) else estimator.coef_
        self._function = LinearFunction(np.atleast_2d(coef), np.atleast_1d(estimator.intercept_))

    def matrix(self, data: Any) -> Matrix:
        return canonical(
            validate_data(self.estimator, data, reset=False, accept_sparse="csr", dtype=np.float64)
        )

    def _scores(self, matrix: Matrix) -> np.ndarray:
        return self._function.scores(matrix)
