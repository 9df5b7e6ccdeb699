"""Degenerate problems end soon, with scikit-learn's result or a message that names the cause."""

import numpy as np
import pytest
import sklearn.svm
from sklearn.exceptions import ConvergenceWarning

from kerceptron import svm
from tests.oracles import noisy_classes

X, labels = noisy_classes(200)
y = np.sin(2 * X[:, 0]) + X[:, 1]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (svm.NuSVC(nu=0), "nu must be greater than 0"),
        (svm.NuSVR(nu=1.5), "at most 1"),
        (svm.OneClassSVM(nu=np.nan), "nu must be a finite number"),
        (svm.NuSVC(nu=1e-200), "too small"),
        (svm.SVR(epsilon=-1), "epsilon must be at least 0"),
        (svm.SVR(C=0), "C must be greater than 0"),
        (svm.NuSVR(C=np.inf), "C must be a finite number"),
    ],
)
def test_arguments_out_of_range(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, labels)


def test_an_infeasible_nu_names_the_largest_feasible_one():
    rare = np.repeat([0, 1, 2], [10, 90, 100])
    with pytest.raises(ValueError, match=r"specified nu is infeasible: 0.5 is above 0.1818"):
        svm.NuSVC().fit(X, rare)
    with pytest.raises(ValueError, match="infeasible"):
        svm.NuSVC().fit(X, labels, sample_weight=1 + 9 * labels)
    assert svm.NuSVC(nu=2 / 11, gamma=5, probability=True).fit(X, rare).stop_reason_ == "converged"


@pytest.mark.parametrize("name", ["NuSVC", "NuSVR", "OneClassSVM"])
def test_with_nu_of_one_every_row_is_a_support_vector(name):
    model = getattr(svm, name)(nu=1, **({"C": 0.01} if name == "NuSVR" else {}))
    model.fit(X, y if name == "NuSVR" else labels)
    assert len(model.support_) == len(X)
    assert np.isfinite(model.intercept_).all()


@pytest.mark.parametrize("nu", [1e-3, 1e-15])
def test_a_tiny_nu_gives_the_hard_margin(nu):
    apart = X + 3 * labels[:, None]
    hard = sklearn.svm.SVC(C=1e9, tol=1e-6).fit(apart, labels).decision_function(apart)
    np.testing.assert_allclose(svm.NuSVC(nu=nu).fit(apart, labels).decision_function(apart), hard, atol=0.02)
    model = svm.OneClassSVM(nu=nu).fit(X)
    assert model.decision_function(X).min() > -0.01 * model.offset_[0]
    assert np.ptp(svm.NuSVR(nu=nu).fit(X, y).predict(X)) < 0.2


def test_a_nu_too_small_for_the_overlap_warns():
    with pytest.warns(ConvergenceWarning, match="classes 0 and 1.*raise nu"):
        svm.NuSVC(nu=0.01, kernel="linear").fit(X, np.arange(200) % 2)


def test_class_weight_warns_that_nu_svc_ignores_it():
    with pytest.warns(UserWarning, match="no effect on NuSVC"):
        ours = svm.NuSVC(class_weight={1: 5}, tol=1e-8).fit(X, labels)
    theirs = sklearn.svm.NuSVC(class_weight={1: 5}, tol=1e-8).fit(X, labels)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


@pytest.mark.parametrize("name", ["SVR", "NuSVR"])
@pytest.mark.parametrize(
    ("rows", "target", "settings"),
    [
        (X, y / 100, {}),
        (X, np.full(200, 3.5), {}),
        (X, 1e6 * y, {}),
        (X, 1e6 * y, {"C": 1e6}),
        (X, 1e9 + y, {}),
        (np.repeat(X[:20], 10, axis=0), y, {"C": 100}),
        (np.ones((200, 2)), y, {}),
        (X[:1], y[:1], {}),
    ],
    ids=["wide tube", "constant", "millions", "millions and C", "offset", "repeats", "one point", "one row"],
)
def test_degenerate_targets_give_scikit_learns_predictions(name, rows, target, settings):
    ours, theirs = (getattr(module, name)(**settings).fit(rows, target) for module in (svm, sklearn.svm))
    assert (ours.stop_reason_, ours.n_iter_ < 100_000) == ("converged", True)
    np.testing.assert_allclose(ours.predict(rows), theirs.predict(rows), 0, 0.005 * target.std() + 2e-3)


def test_an_epsilon_wider_than_the_target_leaves_no_support_vectors():
    model = svm.SVR(kernel="linear", epsilon=100).fit(X, y)
    assert (model.dual_coef_.shape, model.n_support_.tolist(), model.coef_.any()) == ((1, 0), [0], False)
    assert model.predict(X[:1]) == pytest.approx((y.min() + y.max()) / 2)


@pytest.mark.parametrize("scale", [1e30, 1e300])
def test_enormous_targets_still_converge(scale):
    assert svm.SVR().fit(X, scale * y).stop_reason_ == "converged"
