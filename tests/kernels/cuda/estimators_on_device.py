"""Each estimator on the GPU against the CPU. `test_device.py` runs these, as it does `on_device.py`."""

from contextlib import contextmanager

import numpy as np
import pytest
from sklearn.base import clone, is_classifier

from kerceptron import KernelRidge, LearnedKernelClassifier, LearnedKernelRegressor, config_context, svm
from kerceptron._learned.fit.blend import Blend
from kerceptron._ridge import solver as ridge
from kerceptron._ridge.centres import solve_on_centres
from kerceptron._ridge.system import System
from kerceptron._runtime.config import current_device
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels import RBF, _engine
from kerceptron.kernels._engine.cuda import card
from kerceptron.kernels._split import LaplacianTimesRBF
from tests.kernels.cuda.on_device import assert_matches_cpu, random_rows, small_tiles  # noqa: F401

CLASSES = np.arange(12) % 3
X, NEW = random_rows(12, 2) + CLASSES[:, None] / 2, 2 * random_rows(5, 2)
NUMBERS = np.sin(3 * X[:, 0]) + X[:, 1]


@pytest.fixture
def on_card_alone(monkeypatch):
    """A block that must launch work on the card, and must not arrange rows for the CPU's engine."""
    launch, launches = card.launch, []
    monkeypatch.setattr(card, "launch", lambda *arguments: launches.append(launch(*arguments)))

    @contextmanager
    def block():
        launches.clear()
        with config_context(device="cuda", threads=2):
            yield
        assert launches

    def only_for_the_cpu(start):
        def checked(self, *arguments, **options):
            assert current_device() == "cpu"
            start(self, *arguments, **options)

        return checked

    for rows in (_engine.TiledRows, _engine.BlasRows, _engine.IndexedRows):
        monkeypatch.setattr(rows, "__init__", only_for_the_cpu(rows.__init__))
    return block


def answers(model, rows):
    return getattr(model, "decision_function", model.predict)(rows)


@pytest.mark.parametrize(
    ("model", "tolerance"),
    [
        *(
            (getattr(svm, name)(gamma=2, tol=1e-9), 1e-6)
            for name in ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM")
        ),
        (KernelRidge(kernel="rbf", fit_intercept=True), 1e-9),
        (KernelRidge(0, kernel="laplacian"), 1e-9),
        (LearnedKernelClassifier(), 1e-2),
        (LearnedKernelRegressor(), 1e-3),
    ],
    ids=str,
)
def test_an_estimator_fits_and_predicts_on_the_card(on_card_alone, monkeypatch, model, tolerance):
    monkeypatch.setattr(
        "kerceptron._learned.plan.Plan.descent_steps", lambda *shape: 2
    )  # The simulator is slow.
    # Keep the kernel, whatever it gains.
    monkeypatch.setattr(
        "kerceptron._learned.fit.fit_blend",
        lambda parts, constant, *_: Blend(np.array([0.3, 0.7, 0]), constant),
    )
    y = CLASSES if is_classifier(model) else NUMBERS
    reference = clone(model).fit(X, y)
    expected, first = answers(reference, NEW), answers(reference, NEW[:1])
    with on_card_alone():
        model.fit(X, y)
    with on_card_alone():
        np.testing.assert_allclose(answers(model, NEW), expected, atol=tolerance)
    with on_card_alone():  # What it kept from predicting on the CPU must not serve here.
        np.testing.assert_allclose(answers(reference, NEW[:1]), first, atol=tolerance)
    if hasattr(model, "predict_interval"):
        with on_card_alone():
            interval = model.predict_interval(NEW)
        np.testing.assert_allclose(interval, reference.predict_interval(NEW), atol=10 * tolerance)


def test_the_linear_ridge_fits_on_the_card(on_card_alone):
    with on_card_alone():
        model = KernelRidge().fit(X, NUMBERS)
    np.testing.assert_allclose(model.predict(NEW), KernelRidge().fit(X, NUMBERS).predict(NEW))


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_the_learned_kernels_formula(precision):
    assert_matches_cpu(
        LaplacianTimesRBF(2), random_rows(7, 5, precision), random_rows(9, 5, precision), outputs=2
    )


def test_ridge_on_many_rows_iterates_on_the_card(on_card_alone, monkeypatch):
    monkeypatch.setattr(ridge, "EXACT_ROWS", 0)
    monkeypatch.setattr(ridge, "_steps_of_an_exact_solve", lambda system: np.inf)
    monkeypatch.setattr(ridge, "_MOST_STEPS", 20)
    system = System.of(RBF(), X, NUMBERS[:, None], 0.1, None, False)
    for solve in (
        lambda: ridge.solve_ridge(system, Monitor()),
        lambda: solve_on_centres(system, 4, Monitor(), None),
    ):
        with on_card_alone():
            fit = solve()
        assert fit.n_iter > 0
        np.testing.assert_allclose(fit.dual, solve().dual, atol=1e-5)
