import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import log_loss

from kerceptron import BudgetPerceptron, KernelPerceptron, MaxMarginPerceptron, Perceptron, compress
from kerceptron._core.projection import RIDGE, Inverse, project
from tests.oracles import KERNELS, noisy_classes, plain_matrix

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def test_projection_equals_removing_one_at_a_time_by_least_squares(rng):
    X, weights = rng.random((30, 3)) * 3, rng.normal(size=(2, 30))
    plain = plain_matrix("rbf", X, X)
    K, rows, expected = plain + RIDGE * np.eye(30), list(range(30)), weights
    while len(rows) > 20:
        harms = (expected**2).sum(0) / np.linalg.inv(K[np.ix_(rows, rows)]).diagonal()
        rows.pop(harms.argmin())
        expected = np.linalg.solve(K[np.ix_(rows, rows)], K[rows] @ weights.T).T
    for inverse in (Inverse.of(plain), Inverse.extended(Inverse.of(plain[:18, :18]).base, plain[18:])):
        kept, projected, base = project(inverse, weights, 20)
        assert kept.tolist() == rows
        np.testing.assert_allclose(projected, expected, atol=1e-6)
        np.testing.assert_allclose(np.triu(base), np.triu(np.linalg.inv(K[np.ix_(rows, rows)])), atol=1e-4)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_within_the_budget_whenever_the_caller_looks(name, layout):
    X, y = noisy_classes(1200, 3, noise=0.3)
    X = layout(X if name == "chi2" else X - 2)
    model = BudgetPerceptron(budget=25, kernel=KERNELS[name][0])
    for start in range(0, 1000, 20):
        model.partial_fit(X[start : start + 20], y[start : start + 20])
        assert model.support_vectors_.shape[0] == model.dual_coef_.shape[1] <= 25
    assert model.score(X[1000:], y[1000:]) > 0.88
    expected = model.kernel_(X, model.support_vectors_) @ model.dual_coef_.T + model.intercept_
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-8)


def test_the_state_does_not_grow_with_the_stream(rng):
    model, sizes = BudgetPerceptron(budget=100, gamma=30), []
    for _ in range(6):
        X = rng.random((8000, 2))
        y = (4 * X).astype(int).sum(1) % 2
        accuracy = model.score(X, y) if sizes else 0
        sizes.append(len(pickle.dumps(model.partial_fit(X, y))))
    assert max(sizes) < 1.05 * sizes[0]
    assert accuracy > 0.96


def test_forgetting_follows_drift():
    X, y = noisy_classes(6000, noise=0.2)
    stubborn, forgetful = (BudgetPerceptron(budget=30, half_life=h).partial_fit(X, y) for h in (None, 50))
    for model in (stubborn, forgetful):
        model.partial_fit(X[:100], 1 - y[:100])
    assert stubborn.score(X, 1 - y) < 0.5 < 0.95 < forgetful.score(X, 1 - y)


def test_a_step_counts_half_after_a_half_life():
    model = BudgetPerceptron(gamma=1, half_life=100).partial_fit([[0]], [1], classes=[0, 1])
    first = model.decision_function([[0]])
    assert model.partial_fit([[99]] * 100, [0] * 100).decision_function([[0]]) == pytest.approx(first / 2)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "sigmoid", KERNELS["linear"][0] * 1])
@pytest.mark.parametrize("budget", [1, 12])
def test_repeated_and_all_zero_rows_give_a_finite_model(kernel, budget, rng):
    X = np.array([[0, 0], [0, 0], [1, 2], [30, -4]])[rng.integers(4, size=3000)]
    model = BudgetPerceptron(budget=budget, kernel=kernel, coef0=-1).fit(X, rng.integers(3, size=3000))
    assert abs(model.decision_function(X)).max() < 1e4


def test_a_budget_beyond_memory_is_refused():
    with pytest.raises(ValueError, match=r"this budget needs 4,800,000\.0 GB"):
        BudgetPerceptron(budget=10**7).partial_fit([[0]], [0])


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "model",
    [
        MaxMarginPerceptron(probability=True),
        MaxMarginPerceptron(kernel="linear"),
        MaxMarginPerceptron(kernel="sigmoid", gamma=0.05, coef0=-1),
        KernelPerceptron(max_iter=3),
        KernelPerceptron(max_iter=3, predictor="vote", kernel="laplacian"),
        BudgetPerceptron(kernel="poly"),
    ],
    ids=repr,
)
def test_compress_gives_a_smaller_copy_that_agrees(model, classes):
    X, y = noisy_classes(1200, classes, features=3, noise=0.4)
    X -= 2
    before = pickle.dumps(model.fit(X, y))
    small = compress(model, 50, X=X)
    assert pickle.dumps(model) == before
    assert type(small) is type(model)
    assert len(small.support_) == small.dual_coef_.shape[1] == 50 < len(model.support_)
    assert (small.support_vectors_ == X[small.support_]).all()
    assert small.agreement_ == np.mean(small.predict(X) == model.predict(X)) > 0.93
    if hasattr(small, "partial_fit"):
        assert small.partial_fit(X[:50], y[:50]).score(X, y) > model.score(X, y) - 0.06
    assert not hasattr(small.fit(X, y), "agreement_")


@pytest.mark.parametrize(("classes", "multi_class"), [(2, "ovr"), (3, "ovr"), (3, "joint")])
def test_compress_carries_the_probabilities_of_a_vote_over_to_the_average(classes, multi_class):
    X, y = noisy_classes(600, classes)
    model = KernelPerceptron(predictor="vote", multi_class=multi_class, max_iter=20, probability=True)
    small = compress(model.fit(X[:400], y[:400]), 30)
    limit = log_loss(y[400:], model.predict_proba(X[400:])) + 0.03
    assert log_loss(y[400:], small.predict_proba(X[400:])) < limit
    small.partial_fit(X[:50], y[:50])
    assert log_loss(y[400:], small.predict_proba(X[400:])) < limit
    assert not hasattr(small, "agreement_")


def test_a_model_within_the_budget_is_copied_as_it_is():
    X, y = noisy_classes(50)
    model = MaxMarginPerceptron().fit(sparse.csr_array(X), y)
    same = compress(model, 50)
    assert same is not model
    assert (same.agreement_, same.decision_function(X).tolist()) == (1, model.decision_function(X).tolist())
    assert sparse.issparse(compress(model, 5).support_vectors_)


@pytest.mark.parametrize(
    ("model", "budget", "reason"),
    [
        (Perceptron(), 1, "no support vectors"),
        (MaxMarginPerceptron(kernel="precomputed"), 1, "holds no rows"),
        (MaxMarginPerceptron(), 0, "budget must be"),
    ],
)
def test_what_cannot_be_compressed_is_refused(model, budget, reason):
    with pytest.raises(ValueError, match=reason):
        compress(model.fit(np.eye(2), [0, 1]), budget)


def test_the_last_weights_follow_labels_that_come_in_runs(rng):
    X, y = rng.normal(size=(600, 2)), np.arange(600) // 40 % 2
    right = {}
    for predictor in ("average", "last"):
        model, answers = BudgetPerceptron(budget=30, gamma=0.05, predictor=predictor), []
        for row in range(599):
            model.partial_fit(X[row : row + 1], y[row : row + 1], classes=[0, 1])
            answers.append(model.predict(X[row + 1 : row + 2])[0])
        right[predictor] = np.mean(answers == y[1:])
        by_hand = model.kernel_(X, model.support_vectors_) @ model.dual_coef_[0] + model.intercept_
        np.testing.assert_allclose(model.decision_function(X), by_hand)
    assert right["last"] > 0.9 > 0.7 > right["average"]
