import itertools
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from kerceptron import config_context
from kerceptron._ridge import products
from kerceptron._ridge import solver as ridge
from kerceptron._ridge.centres import solve_on_centres
from kerceptron._ridge.exact import solve_exactly
from kerceptron._ridge.system import System
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.threads import serial_blas
from kerceptron.kernels import RBF, Laplacian, Linear, Sigmoid
from kerceptron.kernels._split import LaplacianTimesRBF

with_and_without_intercept = pytest.mark.parametrize("fit_intercept", [False, True])


@pytest.fixture(params=["exact", "stored", "recomputed", "applied"])
def method(request, monkeypatch):
    """Sends a small problem down each path. Returns whether it iterates, with no exact solve to rescue it."""
    if request.param == "exact":
        return False
    monkeypatch.setattr(ridge, "EXACT_ROWS", 0)
    monkeypatch.setattr(ridge, "_FEWEST_STEPS", 0)
    if request.param == "applied":  # As on a GPU.
        monkeypatch.setattr(products, "current_device", lambda: "cuda")
    if request.param == "recomputed":
        monkeypatch.setattr(products, "_MOST_STORED_BYTES", 0)
    monkeypatch.setattr(ridge, "_steps_of_an_exact_solve", lambda system: np.inf)
    monkeypatch.setattr(ridge, "_MOST_STEPS", 400)
    return True


def solve_ridge(kernel, X, Y, alpha, weights=None, fit_intercept=False, monitor=None):
    return ridge.solve_ridge(System.of(kernel, X, Y, alpha, weights, fit_intercept), monitor or Monitor())


def table(rows, features=4):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, features))
    Y = np.column_stack([np.sin(X[:, 0]) + 3, X[:, 1] * X[:, 2]]) + 0.1 * rng.standard_normal((rows, 2))
    return X, Y, rng.uniform(0.2, 3, rows)


def textbook(kernel, X, Y, alpha, weights, fit_intercept, new):
    A = kernel(X) + np.diag(alpha / weights)
    if not fit_intercept:
        return kernel(new, X) @ np.linalg.solve(A, Y)
    ones = np.ones((len(X), 1))
    solved = np.linalg.solve(np.block([[A, ones], [ones.T, 0]]), np.vstack([Y, 0 * Y[:1]]))
    return kernel(new, X) @ solved[:-1] + solved[-1]


def scores(kernel, X, fit, new):
    return kernel.apply(new, X[fit.support], fit.dual) + fit.intercept


class Countdown(Monitor):
    """Runs out of time after `start` looks at the clock."""

    def __init__(self, looks=None, **fields):
        super().__init__(**fields)
        self.looks = itertools.count(looks or 0, -1)

    def out_of_time(self):
        return next(self.looks) <= 0

    def within(self, position, count):
        return self


@with_and_without_intercept
@pytest.mark.parametrize("kernel", [RBF(0.3), Laplacian(0.3), 2 * Linear(), Sigmoid(0.1, 1)], ids=repr)
def test_every_path_gives_the_textbook_fit(kernel, fit_intercept, method):
    X, Y, weights = table(600)
    fit = solve_ridge(kernel, X, Y, 0.5, weights=weights, fit_intercept=fit_intercept)
    assert (fit.stop_reason, fit.n_iter > 0) == ("converged", method)
    expected = textbook(kernel, X, Y, 0.5, weights, fit_intercept, X[:50] + 0.1)
    np.testing.assert_allclose(scores(kernel, X, fit, X[:50] + 0.1), expected, atol=1e-4)


def test_many_outputs(method):
    X, Y, weights = table(600)
    Y = Y @ np.arange(20).reshape(2, 10)
    expected = textbook(RBF(0.3), X, Y, 1, np.ones_like(weights), False, X)
    fit = solve_ridge(RBF(0.3), X, Y, 1)
    np.testing.assert_allclose(scores(RBF(0.3), X, fit, X), expected, atol=1e-3)


@pytest.mark.parametrize("kernel", [RBF(0.3), Linear()], ids=repr)
def test_sparse_rows_and_rows_of_no_weight(kernel, method):
    X, Y, weights = table(600)
    X[X < 0], weights[::3] = 0, 0
    fit, kept = solve_ridge(kernel, sparse.csr_array(X), Y, 0.1, weights=weights), weights > 0
    assert sorted(fit.support) == np.flatnonzero(kept).tolist()
    expected = textbook(kernel, X[kept], Y[kept], 0.1, weights[kept], False, X)
    np.testing.assert_allclose(scores(kernel, X, fit, X), expected, atol=1e-4)


@pytest.mark.parametrize("scale", [0, 1e-150, 1e150])
def test_float32_rows_with_targets_of_any_scale(scale, method, monkeypatch):
    monkeypatch.setattr(ridge, "_TOLERANCE", 1e-4)
    X, Y, weights = table(600)
    kernel = LaplacianTimesRBF(2)
    fit = solve_ridge(kernel, np.float32(X), Y * scale, 0.1, fit_intercept=True)
    expected = textbook(kernel, X, Y, 0.1, np.ones_like(weights), True, X)
    np.testing.assert_allclose(scores(kernel, X, fit, X), expected * scale, atol=2e-3 * scale)


def test_no_ridge_interpolates(method):
    X, Y, _ = table(600)
    fit = solve_ridge(Laplacian(0.3), X, Y, 0)
    np.testing.assert_allclose(scores(Laplacian(0.3), X, fit, X), Y, atol=1e-4)


@with_and_without_intercept
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("exact_rows", [0, 4000])
@pytest.mark.parametrize("kernel", [Linear(), 1 * Linear()], ids=repr)
def test_no_ridge_on_a_singular_kernel_is_least_squares(
    kernel, fit_intercept, dtype, exact_rows, monkeypatch
):
    monkeypatch.setattr(ridge, "EXACT_ROWS", exact_rows)
    monkeypatch.setattr(ridge, "_FEWEST_STEPS", 0)
    X, Y, weights = table(300)
    X, roots = (X + 1).astype(dtype), np.sqrt(weights)[:, None]
    fit = solve_ridge(kernel, X, Y, 0, weights=weights, fit_intercept=fit_intercept)
    design = np.column_stack([X, np.full(300, float(fit_intercept))])
    expected = design @ np.linalg.lstsq(design * roots, Y * roots)[0]
    np.testing.assert_allclose(scores(Linear(), np.float64(X), fit, np.float64(X)), expected, atol=1e-6)


@with_and_without_intercept
@pytest.mark.parametrize("kernel", [RBF(0.3), Sigmoid(0.25, 1)], ids=repr)
def test_leave_one_out_equals_refitting(kernel, fit_intercept):
    X, Y, weights = table(300)
    fit = solve_exactly(System.of(kernel, X, Y, 0.2, weights, fit_intercept), Monitor(), leave_one_out=True)
    for row, error in list(zip(fit.support, fit.held_out_errors, strict=True))[::70]:
        rest = np.arange(300) != row
        expected = textbook(kernel, X[rest], Y[rest], 0.2, weights[rest], fit_intercept, X[[row]])
        np.testing.assert_allclose(Y[row] - error, expected[0], atol=1e-7)


@pytest.mark.parametrize("features", [4, 300])
@pytest.mark.parametrize("method", ["exact", "stored", "recomputed"], indirect=True)
def test_threads_change_no_bit(features, method, monkeypatch):
    monkeypatch.setattr(ridge, "_MOST_STEPS", 3)
    X, Y, weights = table(1100, features)
    duals = []
    for threads in (1, 3):
        with config_context(threads=threads):
            duals.append(solve_ridge(RBF(1 / features), X, Y, 0.1, weights=weights).dual)
    assert (duals[0] == duals[1]).all()


@pytest.mark.parametrize("looks", [0, 2])
def test_a_fit_out_of_time_is_still_a_model(looks, method):
    X, Y, _ = table(1500)
    X, Y = X[np.argsort(X[:, 0])], Y[np.argsort(X[:, 0])]
    fit = solve_ridge(RBF(0.2), X, Y, 0.1, fit_intercept=True, monitor=Countdown(looks))
    assert fit.stop_reason == "max_time"
    assert ((scores(RBF(0.2), X, fit, X) - Y).std(axis=0) < 0.5 * Y.std(axis=0)).all()


def test_progress_rises_to_the_end(method):
    X, Y, _ = table(1100)
    seen = []
    solve_ridge(RBF(0.3), X, Y, 0.1, monitor=Monitor(update=lambda done, note: seen.append(done)))
    assert seen == sorted(seen)
    assert 0.8 < seen[-1] <= 1


def test_conjugate_gradients_never_hold_the_matrix(monkeypatch):
    monkeypatch.setattr(products, "_MOST_STORED_BYTES", 0)
    X, Y, _ = table(8000)
    solve_ridge(RBF(0.1), X[:9], Y[:9], 1)
    RBF(0.1).apply(X[:9], X[:9], Y[:9])
    monkeypatch.setattr(ridge, "_steps_of_an_exact_solve", lambda system: np.inf)
    monkeypatch.setattr(ridge, "_MOST_STEPS", 2)
    tracemalloc.start()
    fit = solve_ridge(RBF(0.1), X, Y, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.n_iter == 2
    assert peak < 8000 * 8000 * 8 / 6


@with_and_without_intercept
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_centres_reach_the_least_loss_that_they_can(fit_intercept, dtype):
    X, Y, weights = table(5000)
    X[2500:] = X[:2500]  # So that some centres repeat.
    kernel, fits = LaplacianTimesRBF(2), []
    X = (X / 3).astype(dtype)
    for threads in (1, 3):
        with config_context(threads=threads), serial_blas():
            system = System.of(kernel, X, Y, 0.1, weights, fit_intercept)
            fits.append(solve_on_centres(system, 300, Monitor(), None))
    fit, X = fits[0], np.float64(X)
    assert (fit.stop_reason, len(fit.support)) == ("converged", 300)
    assert (fit.dual == fits[1].dual).all()

    design = np.column_stack([kernel(X, X[fit.support]), np.full(5000, float(fit_intercept))])
    penalty = 0.1 * np.pad(kernel(X[fit.support]), (0, 1))
    best = np.linalg.lstsq(design.T * weights @ design + penalty, design.T * weights @ Y)[0]

    def loss(x):
        return weights @ (design @ x - Y) ** 2 + (x * (penalty @ x)).sum(axis=0)

    assert (loss(np.vstack([fit.dual, fit.intercept])) < 1.01 * loss(best)).all()


def test_centres_out_of_time_are_still_a_model():
    X, Y, _ = table(3000)
    fit = solve_on_centres(System.of(RBF(0.2), X, Y, 0.1, None, True), 300, Monitor(deadline=0), None)
    assert fit.stop_reason == "max_time"
    assert ((scores(RBF(0.2), X, fit, X) - Y).std(axis=0) < 0.5 * Y.std(axis=0)).all()
