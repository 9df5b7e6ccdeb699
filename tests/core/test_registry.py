"""What an entry in the registry brings: scikit-learn's checks, `kerceptron compile`, model files and ONNX."""

import runpy
import sys
import types

import numpy as np
import onnxruntime
import pytest
from sklearn.utils.estimator_checks import check_estimator

from kerceptron import export_onnx, load, save
from kerceptron._core.functions.linear import LinearFunction
from kerceptron._core.registry import ESTIMATORS, Entry
from kerceptron._core.regressor import Regressor
from kerceptron._core.state import Solution
from kerceptron._io.model_files import schema
from kerceptron._table_model.settings import MODELS
from tests.cli.test_commands import run

pytestmark = pytest.mark.filterwarnings("ignore")

# An estimator that is named in none of these three gets every check, with its defaults.
ARGUMENTS = {
    "perceptron": {"max_iter": 30},
    "kernel_perceptron": {"max_iter": 10},
    "budget": {"budget": 40},
}
# The order of rows, or the solver's tolerance, tells weights from repeated rows.
INEXACT = (*ARGUMENTS, "svc_cv", "svr_cv", "max_margin", "svc", "nu_svc", "svr", "nu_svr", "one_class_svm")
SLOW = ("learned_classifier", "learned_regressor")


def passed_checks(kind, **arguments):
    exempt = {}
    if kind in INEXACT:
        for layout in ("dense", "sparse"):
            exempt[f"check_sample_weight_equivalence_on_{layout}_data"] = "order or tolerance"
    if kind == "kernel_ridge_cv":
        for layout in ("dense", "sparse"):
            exempt[f"check_sample_weight_equivalence_on_{layout}_data"] = "a copy foretells the row left out"
    if kind == "nu_svc":
        exempt["check_class_weight_classifiers"] = "as in scikit-learn, class_weight has no effect"
    model = ESTIMATORS[kind].load()(**ARGUMENTS.get(kind, {}), **arguments)
    results = check_estimator(model, expected_failed_checks=exempt)
    return [result["check_name"] for result in results if result["status"] == "passed"]


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[pytest.mark.slow] if kind in SLOW else []) for kind in ESTIMATORS]
)
def test_scikit_learns_checks(kind):
    assert len(passed_checks(kind)) > 45


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", [estimators["classify"] for model, estimators in MODELS.items() if model != "auto"]
)
def test_scikit_learns_checks_with_probabilities(kind):
    passed = passed_checks(kind, probability=True)
    assert "check_class_weight_classifiers" in passed
    assert len(passed) > 50


class MeanRegressor(Regressor):
    """Written as CONTRIBUTING.md says. It takes none of the other estimators' arguments, such as `max_iter`."""

    def __init__(self, max_time=None, n_jobs=None, verbose=False):
        self.max_time, self.n_jobs, self.verbose = max_time, n_jobs, verbose

    def _solve(self, batch, monitor):
        mean = np.average(batch.y, axis=0, weights=batch.weights)
        return Solution(LinearFunction(np.zeros((1, batch.X.shape[1])), mean))


def test_a_new_estimator_needs_only_its_entry(monkeypatch, tmp_path):
    module = types.SimpleNamespace(MeanRegressor=MeanRegressor)
    monkeypatch.setitem(sys.modules, "kerceptron.mean", module)
    monkeypatch.setitem(ESTIMATORS, "mean", Entry("mean", "MeanRegressor"))
    assert "mean" in run("compile", "--learner", "mean", "--kernel", "rbf").stderr

    # The schema reads the registry once, when it is imported.
    monkeypatch.setattr(
        schema.MODEL, "kinds", runpy.run_module(f"{schema.__name__}.estimators")["ESTIMATOR"].kinds
    )
    X = np.eye(3)
    save(MeanRegressor().fit(X, [1, 2, 6]), tmp_path / "mean.model")
    export_onnx(load(tmp_path / "mean.model"), tmp_path / "mean.onnx")
    [predictions] = onnxruntime.InferenceSession(tmp_path / "mean.onnx").run(None, {"X": X})
    assert predictions.tolist() == [3, 3, 3]
