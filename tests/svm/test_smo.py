"""The solver on the problems that are hard for SMO: degenerate, ill-conditioned, or of very many classes."""

import itertools

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_iris, load_wine, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from kerceptron import MaxMarginPerceptron
from kerceptron._runtime.monitor import Monitor
from kerceptron.svm._smo import kkt
from kerceptron.svm._smo.all_pairs import AllPairs
from kerceptron.svm._smo.pair_steps import take_pair_steps
from kerceptron.svm._smo.small_pairs import solve_small_pairs
from tests.oracles import noisy_classes
from tests.svm.samples import mostly_zeros


def worst_violation(model, K, y, bounds):
    """The largest breach of the KKT conditions over all pairs of classes, from a float64 kernel matrix."""
    dual = np.zeros((len(model.classes_) - 1, len(y)))
    sign = -1 if len(model.classes_) == 2 else 1
    dual[:, model.support_] = sign * sparse.csr_array(model.dual_coef_).toarray()
    labels, bounds, worst = model.classes_.searchsorted(y), np.broadcast_to(bounds, len(y)), 0
    for pair, (first, second) in enumerate(itertools.combinations(range(len(model.classes_)), 2)):
        rows = np.flatnonzero((labels == first) | (labels == second))
        signs = np.where(labels[rows] == first, 1, -1)
        w = np.where(signs > 0, dual[second - 1, rows], dual[first, rows])
        alpha, margins = signs * w, signs * (K[np.ix_(rows, rows)] @ w + sign * model.intercept_[pair])
        assert ((alpha >= 0) & (alpha <= bounds[rows])).all()
        assert abs(w.sum()) < 1e-8 * alpha.sum()
        worst = max(worst, *(1 - margins[alpha < bounds[rows]]), *(margins[alpha > 0] - 1))
    return worst


@pytest.mark.parametrize("seed", range(12))
def test_a_warm_start_equals_a_cold_fit(seed):
    rng = np.random.default_rng(seed)
    classes = [40, 2, 3, 12][seed % 4]
    X, y = make_blobs(classes * rng.choice([5, 10]), centers=classes, random_state=seed)
    X, settings = scale(X), {"tol": 1e-7, "decision_function_shape": "ovo"}
    warm = MaxMarginPerceptron(warm_start=True, **settings)
    for C in (0.7, 0.1, *10 ** rng.uniform(-2, 1, 4)):
        cold = MaxMarginPerceptron(C=C, **settings).fit(X, y)
        scores = warm.set_params(C=C).fit(X, y).decision_function(X)
        np.testing.assert_allclose(scores, cold.decision_function(X), atol=1e-4)


@pytest.mark.parametrize("dust", [0, 1e-17, 1e-11])
def test_weights_that_miss_a_bound_by_rounding_do_not_set_the_bias(dust):
    lower, upper = np.array([0, 0, -0.1, -0.1]), np.array([0.1, 0.1, 0, 0])
    w, gradient = np.array([0.1 - dust, dust, -0.1, 0]), np.array([0.9, -2.0, -0.7, 3.0])
    assert kkt.bias(gradient, w, lower, upper) == pytest.approx(0.1)


def test_the_inner_loop_goes_on_when_every_gradient_falls_at_once():
    X, y = load_wine(return_X_y=True)
    X, signs = X[y < 2], 1.0 - 2 * y[y < 2]
    K, w, lower, upper = X @ X.T, np.zeros(len(X)), np.minimum(signs, 0), np.maximum(signs, 0)
    steps = take_pair_steps(K, None, K.diagonal().copy(), signs, w, lower, upper, 0, 1e-3, 10**7)
    top, bottom = kkt.extremes(signs - K @ w, w, lower, upper)
    assert steps < 10**7
    assert top - bottom < 1.1e-3


def _two_irises():
    X, y = load_iris(return_X_y=True)
    return X[55:145, :2], y[55:145]


@pytest.mark.parametrize("layout", [np.asarray, mostly_zeros])
@pytest.mark.parametrize(
    ("rows", "degree", "gamma", "C"),
    [
        (load_wine(return_X_y=True), 1, 1, 1),
        (load_breast_cancer(return_X_y=True), 1, 1, 1),
        (load_iris(return_X_y=True), 3, 1, 1),
        (_two_irises(), 3, 10, 1),
        (noisy_classes(24, features=2, noise=2), 1, 1e10, 1),
        (noisy_classes(120, 5, features=2, noise=2), 1, 1, 1e6),
    ],
    ids=["wine", "cancer", "iris", "two irises", "huge features", "huge C"],
)
def test_ill_conditioned_problems_converge_in_few_steps(rows, degree, gamma, C, layout):
    X, y = rows
    model = MaxMarginPerceptron(C=C, kernel="poly", degree=degree, gamma=gamma).fit(layout(X), y)
    assert model.stop_reason_ == "converged"
    assert model.n_iter_.max() < 300_000  # Pair steps alone take up to 55 million.
    assert worst_violation(model, (gamma * X @ X.T) ** degree, y, C) < 1.1e-3


@pytest.mark.parametrize("layout", [np.asarray, mostly_zeros])
@pytest.mark.parametrize("cache_size", [200, 1e-3])
def test_classes_of_every_size_are_optimal_in_every_pair(layout, cache_size, rng):
    y = rng.permutation(np.repeat(np.arange(9), [1, 300, 2, 40, 1100, 7, 250, 100, 30]))
    X, weights = rng.normal(size=(9, 3))[y] + rng.normal(size=(len(y), 3)), rng.uniform(0.5, 2, len(y))
    model = MaxMarginPerceptron(gamma=0.3, cache_size=cache_size).fit(layout(X), y, weights)
    K = np.exp(-0.3 * sum((column[:, None] - column) ** 2 for column in X.T))
    assert worst_violation(model, K, y, weights) < 1.1e-3


def test_many_small_classes_score_as_svcs_do():
    X, y = make_blobs(500, centers=100, random_state=0)
    ours, theirs = (
        kind(tol=1e-7, decision_function_shape="ovo").fit(scale(X), y) for kind in (MaxMarginPerceptron, SVC)
    )
    assert np.mean(abs(ours.intercept_ - theirs.intercept_) < 1e-3) > 0.999  # Not every optimum is unique.


@pytest.mark.parametrize(("classes", "rows"), [(400, 5), (30, 260)])
def test_no_pair_starts_after_max_time(classes, rows, monkeypatch):
    monkeypatch.setattr(Monitor, "out_of_time", lambda monitor: True)
    X, y = make_blobs(classes * rows, centers=classes, random_state=0)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model = MaxMarginPerceptron(max_time=0.5, n_jobs=1).fit(scale(X), y)
    assert 45 <= np.count_nonzero(model.n_iter_) < len(model.n_iter_) / 5
    assert np.isfinite(model.decision_function(X[:3])).all()


def test_a_time_limit_that_is_not_reached_changes_nothing():
    X, y = noisy_classes(1500, 5)
    free, limited = (MaxMarginPerceptron(max_time=limit).fit(X, y) for limit in (None, 3600))
    np.testing.assert_array_equal(limited.n_iter_, free.n_iter_)
    np.testing.assert_array_equal(limited.decision_function(X), free.decision_function(X))


def test_a_fit_behind_its_schedule_starts_every_pair(monkeypatch):
    """The clock counts steps, and the limit allows under half of those that the fit needs."""
    X, y = noisy_classes(300 * 14, 14, noise=1)
    free, spent = MaxMarginPerceptron(C=100).fit(X, y), [0]

    def counting(*arguments):
        solve_small_pairs(*arguments)
        spent[0] = arguments[-1][2].sum()

    monkeypatch.setattr("kerceptron.svm._smo.all_pairs.solve_small_pairs", counting)
    monkeypatch.setattr("time.monotonic", lambda: spent[0])
    monkeypatch.setattr(AllPairs, "_sweep", lambda pairs, waiting: spent.__setitem__(0, np.inf))
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model = MaxMarginPerceptron(C=100, max_time=0.4 * free.n_iter_.sum(), n_jobs=1).fit(X, y)
    assert model.n_iter_.all()
