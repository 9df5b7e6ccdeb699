import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.exceptions import ConvergenceWarning

from kerceptron import KernelPerceptron, Perceptron
from kerceptron.features import Lift
from tests.oracles import KERNELS, noisy_classes, plain_matrix, textbook, textbook_dual

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def linear_dual(**arguments):
    return KernelPerceptron(kernel="linear", **arguments)


both = pytest.mark.parametrize("make", [Perceptron, linear_dual])


def whole_numbers(rows, classes=2):
    """Sums of these are exact, so scores of exactly 0 come up and mean the same everywhere."""
    X, y = noisy_classes(rows, classes)
    return np.round(3 * X) - 6, y


@both
@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
def test_the_example_worked_by_hand(make, layout):
    model = make(shuffle=False).fit(layout([[1], [2], [3], [4]]), [-1, -1, -1, 1])
    assert (model.coef_.tolist(), model.intercept_.tolist(), model.stop_reason_) == (
        [[3]],
        [-10],
        "converged",
    )


@both
def test_a_tiny_separable_set_is_not_given_up_on(make):
    assert make().fit([[1], [2], [3], [4]], [0, 0, 0, 1]).score([[1], [2], [3], [4]], [0, 0, 0, 1]) == 1


@both
def test_a_score_of_zero_is_the_second_class(make):
    model = make(fit_intercept=False, probability=True).fit([[1], [-1]] * 3, ["b", "a"] * 3)
    assert (model.decision_function([[0]]), model.predict([[0]])) == (0, "b")
    assert model.predict_proba([[0]]).argmax() == 1


@both
@pytest.mark.parametrize("margin", [0, 40])
def test_exactly_the_textbook_mistakes(make, margin):
    X, y = whole_numbers(1100)
    models, mistakes = textbook(X, 2 * y - 1, 4, margin)
    model = make(predictor="last", shuffle=False, max_iter=4, margin=margin).fit(X, y)
    assert (model.n_mistakes_, model.n_iter_, model.stop_reason_) == (mistakes, 4, "max_iter")
    assert (model.coef_[0].tolist(), model.intercept_[0]) == (models[-1][0].tolist(), models[-1][1])


@pytest.mark.parametrize("name", KERNELS)
def test_exactly_the_textbook_mistakes_with_each_kernel(name):
    X, y = noisy_classes(1100, noise=0.3)
    alpha, b = textbook_dual(plain_matrix(name, X, X), 2 * y - 1, 6)
    model = KernelPerceptron(kernel=KERNELS[name][0], predictor="last", shuffle=False, max_iter=6).fit(X, y)
    assert model.support_.tolist() == np.flatnonzero(alpha).tolist()
    assert (model.dual_coef_[0].tolist(), model.intercept_[0]) == (alpha[alpha != 0].tolist(), b)


@both
def test_the_average_is_over_rows_not_mistakes(make):
    model = make(predictor="average", shuffle=False, max_iter=1, fit_intercept=False)
    assert model.fit([[1, 0], [2, 0], [3, 0], [0, 1]], [1, 1, 1, 0]).coef_.tolist() == [[1, -0.25]]


@both
@pytest.mark.parametrize("classes", [2, 3])
def test_average_and_vote_over_every_past_model(make, classes):
    X, y = whole_numbers(600, classes)
    average, vote = (make(predictor=p, shuffle=False, max_iter=2).fit(X, y) for p in ("average", "vote"))
    for output, label in enumerate([1] if classes == 2 else range(classes)):
        past = np.array([X @ w + b for w, b in textbook(X, np.where(y == label, 1, -1), 2)[0]])
        for model, expected in ((average, past.mean(0)), (vote, np.where(past >= 0, 1, -1).mean(0))):
            np.testing.assert_allclose(
                model.decision_function(X).reshape(600, -1)[:, output], expected, atol=1e-9
            )


@both
def test_joint_raises_the_right_class_and_lowers_the_best_wrong_one(make):
    X, y = whole_numbers(300, 4)
    inputs, w, votes, mistakes = np.column_stack([X, np.ones(300)]), np.zeros((4, 5)), np.zeros((300, 4)), 0
    for x, label in zip(inputs, y, strict=True):
        rival = np.where(np.arange(4) == label, -np.inf, w @ x).argmax()
        if w[label] @ x <= w[rival] @ x:
            w[label], w[rival], mistakes = w[label] + x, w[rival] - x, mistakes + 1
        votes[np.arange(300), (inputs @ w.T).argmax(1)] += 1 / 300
    last, vote = (make(multi_class="joint", predictor=p).partial_fit(X, y) for p in ("last", "vote"))
    assert (np.column_stack([last.coef_, last.intercept_]).tolist(), last.n_mistakes_) == (
        w.tolist(),
        mistakes,
    )
    np.testing.assert_allclose(vote.decision_function(X), votes, atol=1e-12)


@both
def test_the_pocket_never_gets_worse(make):
    X, y = np.arange(1, 7)[:, None], np.array([0, 0, 1, 0, 1, 1])
    errors = [
        (make(predictor="pocket", max_iter=n).fit(X, y).predict(X) != y).sum() for n in (1, 2, 5, 20, 1000)
    ]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] == 1


@both
def test_the_pocket_is_no_worse_than_the_last_weights(make):
    X, y = noisy_classes(900, 3)
    pocket, last = (make(predictor=p, max_iter=4).fit(X, y).score(X, y) for p in ("pocket", "last"))
    assert pocket > last


@pytest.mark.parametrize("seed", range(10))
def test_the_mistake_bound(seed):
    rng = np.random.default_rng(seed)
    inputs, normal = np.column_stack([rng.normal(size=(300, 3)), np.ones(300)]), rng.normal(size=4)
    distances = inputs @ normal / np.linalg.norm(normal)
    inputs, distances = inputs[abs(distances) > 0.2], distances[abs(distances) > 0.2]
    model = Perceptron(random_state=seed).fit(inputs[:, :3], distances > 0)
    assert model.stop_reason_ == "converged"
    assert 0 < model.n_mistakes_ <= (inputs**2).sum(1).max() / abs(distances).min() ** 2


def test_a_line_fails_on_the_rings_and_the_lift_equals_its_kernel():
    X, y = make_circles(n_samples=200, factor=0.3, noise=0.05, random_state=0)
    assert Perceptron().fit(X, y).score(X, y) < 0.75
    lifted = Perceptron(shuffle=False).fit(Lift().fit_transform(X), y)
    trick = KernelPerceptron(
        kernel=lambda A, B: A @ B.T + np.outer((A**2).sum(1), (B**2).sum(1)), shuffle=False
    )
    assert (trick.fit(X, y).score(X, y), trick.n_mistakes_) == (1, lifted.n_mistakes_)
    np.testing.assert_allclose(trick.decision_function(X), lifted.decision_function(Lift().fit_transform(X)))

    (w1, w2, w3), b = lifted.coef_[0], lifted.intercept_[0]
    angles = np.linspace(0, 6, 7)[:, None]
    radius = np.sqrt((w1**2 + w2**2) / (4 * w3**2) - b / w3)
    circle = -np.array([w1, w2]) / (2 * w3) + radius * np.hstack([np.cos(angles), np.sin(angles)])
    np.testing.assert_allclose(trick.decision_function(circle), 0, atol=1e-9)


def test_a_random_start_follows_its_seed():
    X, y = noisy_classes(60, noise=0.1)
    first, again, other = (
        Perceptron(init="random", shuffle=False, random_state=s).fit(X, y) for s in (1, 1, 2)
    )
    assert first.score(X, y) == 1
    assert first.coef_.tolist() == again.coef_.tolist() != other.coef_.tolist()


@both
def test_the_rate_and_a_weight_each_multiply_the_step(make):
    model = make(eta0=0.5, predictor="last", class_weight={1: 3}).partial_fit([[2]], [1], [0, 1], [4])
    assert (model.coef_.tolist(), model.intercept_.tolist()) == ([[12]], [6])


@both
def test_noisy_data_stops_without_a_warning(make, recwarn):
    assert make().fit(*noisy_classes(3000)).stop_reason_ == "no_improvement"
    assert not recwarn


def test_learning_nothing_warns():
    with pytest.warns(ConvergenceWarning, match="Scale the features"):
        Perceptron().fit(np.ones((200, 1)), [0, 1] * 100)


def test_threads_share_classes_without_changing_the_model():
    X, y = noisy_classes(4000, 5, features=100, noise=3)
    one, three = (Perceptron(max_iter=2, n_jobs=n).fit(X, y) for n in (1, 3))
    assert (one.coef_.tolist(), one.n_mistakes_) == (three.coef_.tolist(), three.n_mistakes_)


def test_a_huge_sparse_width_is_refused_only_where_every_feature_needs_a_weight():
    X = sparse.csr_array(([1.0, 1.0], [0, 10**12 - 1], [0, 1, 2]), (2, 10**12))
    for model in (Perceptron(), linear_dual()):
        assert model.fit(X, [0, 1]).predict(X).tolist() == [0, 1]
    with pytest.raises(ValueError, match="keep the rows sparse"):
        Perceptron(init="random").fit(X, [0, 1])
