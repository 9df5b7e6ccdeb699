"""Probabilities: the one calibration, and the rows on which it is fitted."""

import threading

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.svm import SVC

from kerceptron import BudgetPerceptron, KernelPerceptron, MaxMarginPerceptron, Perceptron
from kerceptron._core.calibration import Calibration
from kerceptron._runtime.monitor import Monitor
from tests.oracles import noisy_classes

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ONLINE = [
    Perceptron(max_iter=5),
    KernelPerceptron(gamma=0.5, max_iter=2),
    BudgetPerceptron(gamma=0.5, budget=60),
]
ALL = [*ONLINE, MaxMarginPerceptron()]


def name(model):
    return type(model).__name__


@pytest.mark.parametrize("seed", range(12))
def test_shifting_or_scaling_the_scores_does_not_change_the_probabilities(seed):
    rng = np.random.default_rng(seed)
    rows, classes = rng.integers(20, 600), rng.integers(2, 6)
    labels = rng.choice(classes, rows, p=rng.dirichlet(np.ones(classes)))
    logits = rng.normal(size=(rows, classes)) + rng.uniform(0, 5) * np.eye(classes)[labels]
    moved = 10 ** rng.uniform(-4, 4) * (logits + rng.normal(size=classes) * 10 ** rng.uniform(0, 3))
    weights = rng.uniform(0.5, 2, rows)
    plain, other = (Calibration.fit(z, labels, weights).probabilities(z, None) for z in (logits, moved))
    np.testing.assert_allclose(other, plain, atol=1e-4)


def rare(rows, distance, seed):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 100 == 0
    return rng.normal(size=(rows, 4)) + distance * y[:, None], y


@pytest.mark.parametrize("C", [0.001, 0.01, 0.1, 1])
@pytest.mark.parametrize("distance", [1, 2])
def test_a_rare_class_is_calibrated_wherever_its_scores_lie(C, distance):
    (X, y), (new, truth) = rare(3000, distance, 0), rare(20_000, distance, 1)
    ours = MaxMarginPerceptron(C=C, probability=True, random_state=0).fit(X, y)
    peer = CalibratedClassifierCV(SVC(C=C), ensemble=False).fit(X, y)
    assert log_loss(truth, ours.predict_proba(new)) < 1.1 * log_loss(truth, peer.predict_proba(new))


@pytest.mark.parametrize("model", ALL, ids=name)
def test_predict_log_proba_is_the_finite_logarithm(model):
    X, y = noisy_classes(200, 3)
    assert not hasattr(model, "predict_log_proba")
    model = clone(model).set_params(probability=True).fit(X, y)
    np.testing.assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))
    assert np.isfinite(model.predict_log_proba(1e9 * X)).all()


@pytest.mark.parametrize("model", ONLINE, ids=name)
@pytest.mark.parametrize(("classes", "newcomer"), [(2, -1), (2, 9), (3, -1), (3, 9)])
def test_a_new_class_leaves_the_old_ones_calibrated(model, classes, newcomer):
    (X, y), (new, truth) = (
        noisy_classes(3000, classes, noise=0.35),
        noisy_classes(2000, classes, noise=0.35, seed=1),
    )
    model = clone(model).set_params(probability=True)
    for rows in np.split(np.arange(3000), 10):
        model.partial_fit(X[rows], y[rows])
    before = log_loss(truth, model.predict_proba(new))
    model.partial_fit(X[:1] - 1, [newcomer]).partial_fit(X[1:2], y[1:2])
    assert log_loss(truth, model.predict_proba(new), labels=model.classes_) < 1.1 * before + 0.01


@pytest.mark.parametrize(
    ("model", "method"),
    [*((model, "fit") for model in ALL), *((model, "partial_fit") for model in ONLINE)],
    ids=repr,
)
def test_another_thread_sees_the_model_from_before_or_after_a_call(model, method, monkeypatch):
    X, y = noisy_classes(3000, 4)
    model = clone(model).set_params(probability=True).fit(X[y < 3][:300], y[y < 3][:300])
    before, seen = model.predict_proba(X[:5]), []

    def predict_elsewhere(*_):
        thread = threading.Thread(target=lambda: seen.append(model.predict_proba(X[:5])))
        thread.start()
        thread.join()
        return False

    fit = Calibration.fit
    monkeypatch.setattr(Monitor, "out_of_time", predict_elsewhere)
    monkeypatch.setattr(Calibration, "fit", lambda *arguments: predict_elsewhere() or fit(*arguments))
    getattr(model, method)(X, y)
    assert seen
    assert all(np.array_equal(during, before) for during in seen)
    assert model.predict_proba(X[:5]).shape == (5, 4)
