import inspect
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from kerceptron import MaxMarginPerceptron
from kerceptron._core.estimator import fitted_state
from kerceptron.svm._smo.quickest_form import quickest_form
from kerceptron.svm._svm_mixin import limits_of
from tests.oracles import KERNELS, noisy_classes, plain_matrix
from tests.svm.samples import mostly_zeros


def assert_optimal(model, name, X, y, bounds):
    """The optimality conditions of a two-class model, from the plain float64 kernel."""
    signs, w = np.where(y == model.classes_[1], 1.0, -1.0), np.zeros(len(y))
    w[model.support_] = sparse.csr_array(model.dual_coef_).toarray()[0]
    alpha = signs * w
    assert ((alpha >= 0) & (alpha <= bounds)).all()
    assert abs(w.sum()) < 1e-8 * alpha.sum()
    margins = signs * (w[model.support_] @ plain_matrix(name, X[model.support_], X) + model.intercept_)
    assert margins[alpha < bounds].min() > 1 - 1.1 * model.tol
    assert margins[alpha > 0].max() < 1 + 1.1 * model.tol
    assert (model.stop_reason_, model.fit_status_) == ("converged", 0)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("rows", [60, 2500])
def test_the_optimality_conditions(name, rows, rng):
    (X, y), weights = noisy_classes(rows), rng.uniform(0.5, 2, rows)
    model = MaxMarginPerceptron(C=3, kernel=KERNELS[name][0], class_weight={1: 2}).fit(X, y, weights)
    assert_optimal(model, name, X, y, 3 * ((1 + y) * weights))


@pytest.mark.parametrize("layout", [np.asarray, mostly_zeros])
@pytest.mark.parametrize(
    "arguments", [{"shrinking": False}, {"cache_size": 1}, {"cache_size": 1e-4}, {"tol": 1e-9}]
)
def test_the_solvers_options_reach_the_same_optimum(arguments, layout):
    X, y = noisy_classes(2200, noise=0.5)
    assert_optimal(MaxMarginPerceptron(C=5, gamma=0.3, **arguments).fit(layout(X), y), "rbf", X, y, 5)


@pytest.mark.parametrize(("outlier", "is_expanded"), [(1, True), (60, False)])
def test_float32_meets_the_tolerance_on_thousands_of_support_vectors(outlier, is_expanded):
    X, y = noisy_classes(6000, features=8, noise=2.5)
    X[0] *= outlier
    model = MaxMarginPerceptron(C=20, gamma=0.01).fit(X, y)
    form, _ = quickest_form(model.kernel_, X.astype(np.float32), limits_of(model).allowed_error(20, len(X)))
    assert (fitted_state(model).function.precision, form is not model.kernel_) == ("float32", is_expanded)
    signs, w = 2.0 * y - 1, np.zeros(len(y))
    w[model.support_] = model.dual_coef_[0]
    residual = signs - rbf_kernel(X, model.support_vectors_, 0.01) @ model.dual_coef_[0]
    can_rise, can_fall = w < 20 * y, w > 20 * (y - 1)
    assert residual[can_rise].max() - residual[can_fall].min() < 1.2 * model.tol


def test_every_argument_of_svc_with_its_default():
    ours, theirs = (inspect.signature(kind).parameters for kind in (MaxMarginPerceptron, SVC))
    different = {name: ours[name].default for name in theirs if ours[name].default != theirs[name].default}
    assert ours["probability"].default is False
    assert theirs["probability"].default in (False, "deprecated")  # Both mean no probabilities.
    assert {name: different[name] for name in different.keys() - {"probability"}} == {"break_ties": True}


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_svcs_attributes_with_their_shapes_and_signs(classes, kernel, layout):
    X, y = noisy_classes(90, classes, features=8, noise=1)
    X = layout(X - 2)
    arguments = {"kernel": kernel, "tol": 1e-9, "class_weight": "balanced", "decision_function_shape": "ovo"}
    ours, theirs = (kind(**arguments).fit(X, y, 1 + np.arange(90) % 2) for kind in (MaxMarginPerceptron, SVC))
    names = [
        "classes_",
        "class_weight_",
        "support_",
        "support_vectors_",
        "n_support_",
        "dual_coef_",
        "intercept_",
    ]
    for name in [*names, "shape_fit_", "fit_status_", *(["coef_"] if kernel == "linear" else [])]:
        mine, reference = getattr(ours, name), getattr(theirs, name)
        if sparse.issparse(reference):
            mine, reference = mine.toarray(), reference.toarray()
        np.testing.assert_allclose(mine, reference, atol=1e-3, err_msg=name)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    assert hasattr(ours, "coef_") == (kernel == "linear")
    for shape in ("ovo", "ovr"):
        scores = [
            model.set_params(decision_function_shape=shape).decision_function(X) for model in (ours, theirs)
        ]
        np.testing.assert_allclose(*scores, atol=1e-3)


def test_ties_break_as_svcs_do(rng):
    X, y = noisy_classes(100, 5, features=2, noise=1)
    new, labels = rng.uniform(0, 4, (3000, 2)), []
    for break_ties in (True, False):
        ours, theirs = (
            kind(tol=1e-8, break_ties=break_ties).fit(X, y) for kind in (MaxMarginPerceptron, SVC)
        )
        labels.append(ours.predict(new))
        assert (labels[-1] == theirs.predict(new)).all()
    assert (labels[0] != labels[1]).any()


def test_threads_do_not_change_the_solution():
    X, y = noisy_classes(2400, 4)
    one, two = (MaxMarginPerceptron(n_jobs=n).fit(X, y) for n in (1, 2))
    assert one.dual_coef_.tolist() == two.dual_coef_.tolist()


def test_a_warm_start_along_a_path_of_c():
    X, y = noisy_classes(900)
    model, warm_steps, cold_steps = MaxMarginPerceptron(gamma=0.3, warm_start=True), 0, 0
    for C in (1, 1.2, 1.5, 2, 1.8):
        assert_optimal(model.set_params(C=C).fit(X, y), "rbf", X, y, C)
        warm_steps += model.n_iter_[0]
        cold_steps += MaxMarginPerceptron(gamma=0.3, C=C).fit(X, y).n_iter_[0]
    assert warm_steps < cold_steps
    assert model.fit(X, y).n_iter_[0] == 0
    X, y = noisy_classes(300, seed=1)
    assert_optimal(model.fit(X, y), "rbf", X, y, 1.8)


def test_a_warm_start_with_many_classes():
    X, y = noisy_classes(300, 4)
    assert MaxMarginPerceptron(warm_start=True).fit(X, y).fit(X, y).n_iter_.tolist() == [0] * 6


@pytest.mark.parametrize("max_iter", [0, 7])
def test_max_iter_stops_and_warns(max_iter):
    X, y = noisy_classes(3000)
    with pytest.warns(ConvergenceWarning, match="Solver terminated early"):
        model = MaxMarginPerceptron(max_iter=max_iter).fit(X, y)
    assert (model.n_iter_.tolist(), model.fit_status_, model.stop_reason_) == ([max_iter], 1, "max_iter")
    assert np.isfinite(model.decision_function(X)).all()


@pytest.mark.parametrize(("scale", "C"), [(1e8, 1), (1, 1e16), (1, np.inf)])
def test_unscaled_features_and_a_huge_c_end_with_advice(scale, C):
    X, y = noisy_classes(24, features=2, noise=2)
    with pytest.warns(ConvergenceWarning, match="Scale the features.*lower C"):
        model = MaxMarginPerceptron(kernel="linear", C=C).fit(X * scale, y)
    assert np.isfinite(model.decision_function(X * scale)).all()


def test_cache_size_bounds_the_cache():
    X, y = noisy_classes(4000)
    X = mostly_zeros(X)

    def peak(cache_size):
        tracemalloc.start()
        MaxMarginPerceptron(cache_size=cache_size, n_jobs=1).fit(X, y)
        megabytes = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        return megabytes

    MaxMarginPerceptron().fit(X, y)
    assert peak(2) < 25 < 40 < peak(40) < 65


def test_the_pairs_sigmoids_give_the_probabilities():
    X, y = noisy_classes(200)
    assert MaxMarginPerceptron().fit(X, y).probA_.shape == (0,)
    model = MaxMarginPerceptron(probability=True, class_weight={0: 2}).fit(X, y)
    first = 1 / (1 + np.exp(model.probA_ * -model.decision_function(X) + model.probB_))
    np.testing.assert_allclose(model.predict_proba(X)[:, 0], first)
