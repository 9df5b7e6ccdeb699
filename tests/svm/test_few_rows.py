"""A few rows are scored against vectors that were prepared once, and must get the answers of a batch."""

import pickle

import numpy as np
import pytest
from scipy import sparse

from kerceptron import KernelRidge, svm

SHAPES = [(1200, 12), (400, 300)]  # float32 on the tiles, and float64 on BLAS.


def table(rows, features, classes=2):
    return np.random.default_rng(0).random((rows, features)), np.arange(rows) % classes


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("model", "classes"),
    [(svm.SVC(), 2), (svm.SVC(decision_function_shape="ovo"), 3), (svm.SVR(kernel="laplacian"), 5)],
    ids=["two classes", "three classes", "numbers"],
)
def test_a_few_rows_get_the_scores_of_a_batch(model, classes, shape, layout):
    X, y = table(*shape, classes)
    model.fit(layout(X), y)
    score = getattr(model, "decision_function", model.predict)
    new = layout(X[:40] + 0.1)
    for count in (1, 16):
        np.testing.assert_allclose(score(new[:count]), score(new)[:count], atol=1e-5)
    assert "_prepared_vectors" in vars(model._fitted.function)
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.predict(new[:1]), model.predict(new[:1]))


def test_edits_count_after_a_prediction():
    X, y = table(*SHAPES[0])
    model = svm.SVR().fit(X, y)
    for edit in (lambda: setattr(model.kernel_, "gamma", 3.0), lambda: model.support_vectors_[:9].fill(0.5)):
        before = model.predict(X[:1])
        edit()
        assert model.predict(X[:1]) == pytest.approx(model.predict(X[:40])[:1], abs=1e-5)
        assert model.predict(X[:1]) != pytest.approx(before, abs=1e-3)


def test_a_row_that_overflows_float32_is_scored_in_float64():
    X, y = table(*SHAPES[0])
    model, far = svm.SVC(kernel="poly", C=0.01).fit(X, y), np.full((1, X.shape[1]), 1e15)
    assert model._fitted.function.precision == "float32"
    expected = model.dual_coef_ @ model.kernel_(model.support_vectors_, far) + model.intercept_
    np.testing.assert_allclose(model.decision_function(far), expected[0], rtol=1e-6)


def test_each_target_keeps_its_own_weights():
    X, _ = table(*SHAPES[1])
    model = KernelRidge(kernel="rbf").fit(X, X[:, :3])
    np.testing.assert_allclose(model.predict(X[:2]), model.predict(X)[:2], atol=1e-10)
