"""A model as an explanation sees it: a function of a matrix, each of whose features belongs to one column."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.svm import LinearSVC, LinearSVR
from sklearn.utils.validation import check_is_fitted

from kerceptron._core.classifier import Classifier, decision_of
from kerceptron._core.decision import Decision
from kerceptron._core.estimator import Estimator, checked_rows, fitted_state
from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._core.functions.linear import LinearFunction
from kerceptron._core.functions.pairwise import PairwiseExpansion
from kerceptron._core.regressor import Regressor
from kerceptron._core.validation import validate_data
from kerceptron._explain.cells import Cell, Record, matrix_records
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._foreign import Precomputed
from kerceptron.kernels._inputs import canonical


class Subject:
    """One of our estimators on a matrix of numbers. Subclasses put other inputs in front of it.

    Attributes
    ----------
    names, sources : the original columns, and the position among them of each feature of the matrix.
    classes : the labels as the model predicts them; none for a regressor or an outlier detector.
    positive : the position of the class that is explained, where there are two.
    quantity : what `outputs` gives: "probability", "score" or "prediction".
    """

    def __init__(self, estimator: Estimator) -> None:
        self.estimator, self.fitted = estimator, fitted_state(estimator)
        self.expansion: KernelExpansion | None = self.fitted.function.expansion
        if self.expansion is not None and isinstance(self.expansion.kernel, Precomputed):
            raise ValueError("This model takes a precomputed kernel matrix, so it has no columns to explain.")
        if self.fitted.inputs.count is None:
            raise ValueError(
                "This model hands its rows to a callable kernel unread, so it has no columns to explain. "
                "If they are numbers, fit it on a float array."
            )
        self.names = column_names(estimator)
        self.sources = np.arange(len(self.names))
        self.classes: list[Any] = []
        self.positive, self.quantity = 1, "prediction" if isinstance(estimator, Regressor) else "score"
        self._decision = decision_of(estimator, self.fitted) if isinstance(estimator, Classifier) else None
        if self._decision is not None:
            self._decision.shows_pairs, self.classes = False, self.fitted.task.labels.tolist()
            self.quantity = "probability" if self._decision.calibration else "score"

    def read(self, data: Any) -> tuple[Matrix, list[Record]]:
        """Return a user's rows as the matrix, and their cells."""
        matrix = self.matrix(data)
        return matrix, matrix_records(matrix)

    def named(self, records: list[Record]) -> list[dict[str, Cell]]:
        return [{self.names[j]: cell for j, cell in record.items()} for record in records]

    def matrix(self, data: Any) -> Matrix:
        return checked_rows(self.estimator, data, self.fitted)

    def features(self, matrix: Matrix) -> Matrix:
        """Return the rows as the kernel, or a linear function, sees them."""
        return matrix

    def outputs(self, matrix: Matrix) -> np.ndarray:
        """Return `quantity` in shape (n_rows, n_outputs), where a classifier has an output for each class."""
        return self.outputs_of_scores(self._scores(matrix))

    def outputs_of_scores(self, scores: np.ndarray) -> np.ndarray:
        if (decision := self._decision) is None:
            return scores
        if decision.calibration:
            return decision.probabilities(scores)
        return decision.decisions(scores) if scores.shape[1] > 1 else np.hstack([-scores, scores])

    def predicted(self, matrix: Matrix) -> np.ndarray:
        """Return the position of each row's class."""
        assert self._decision is not None
        return self._decision.labels(self._scores(matrix))

    def _scores(self, matrix: Matrix) -> np.ndarray:
        return self.fitted.function.scores_of_features(self.features(matrix))

    def stored_rows(self, positions: np.ndarray) -> Matrix | None:
        """Return these vectors of the expansion as rows of the matrix, or None if there is no way back."""
        assert self.expansion is not None
        return self.expansion.vectors[positions]

    def stored_records(self, positions: np.ndarray) -> list[Record]:
        """Return the cells of these vectors, as far as the model knows them."""
        rows = self.stored_rows(positions)
        return [{} for _ in positions] if rows is None else matrix_records(rows)

    def vector_detail(self, name: str) -> np.ndarray | None:
        """Return one of the fit's details that has an entry for each vector, if the model keeps it."""
        found = self.fitted.solution.details.get(name)
        if found is None or self.expansion is None or found.shape != self.expansion.support.shape:
            return None
        return found

    def stored_targets(self, positions: np.ndarray) -> list[Any]:
        """Return the labels or numbers that these vectors had in training, or None where they are not kept."""
        targets = self.vector_detail("targets")
        if isinstance(self.expansion, PairwiseExpansion):
            targets = np.repeat(np.arange(len(self.classes)), self.expansion.counts)
        if targets is None:
            return [None] * len(positions)
        found = targets[positions].tolist()
        return [self.classes[int(place)] for place in found] if self.classes else found

    def neutral(self) -> tuple[Matrix, str]:
        """Return the background of a model that holds no rows, and what it is in words."""
        return np.zeros((1, len(self.sources))), "a row of zeros"


class Wrapper(Subject):
    """A subject that reads its rows in another way, and then answers as `inner` does."""

    def __init__(self, inner: Subject) -> None:
        vars(self).update(vars(inner))
        self.inner = inner

    def _scores(self, matrix: Matrix) -> np.ndarray:
        return self.inner._scores(self._inner_matrix(matrix))

    def features(self, matrix: Matrix) -> Matrix:
        return self.inner.features(self._inner_matrix(matrix))

    def _inner_matrix(self, matrix: Matrix) -> Matrix:
        return matrix


def column_names(estimator: Any) -> list[str]:
    names = getattr(estimator, "feature_names_in_", None)
    return [f"x{j}" for j in range(estimator.n_features_in_)] if names is None else list(map(str, names))


class LiblinearSubject(Subject):
    """`svm.LinearSVC` or `svm.LinearSVR`. They are scikit-learn's, so they have no fitted state."""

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
