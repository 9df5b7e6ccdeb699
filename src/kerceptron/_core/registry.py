"""The list of estimators. Each is imported on first use, so that a command loads only the one that it needs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from kerceptron._core.estimator import Estimator


class Entry(NamedTuple):
    """Where a class is, and what the commands need to know of it.

    Attributes
    ----------
    warm_ups : the arguments of the fits by which `kerceptron compile` reaches all its compiled code.
    many_rows : whether it has code that only thousands of rows reach.
    """

    module: str
    name: str
    warm_ups: tuple[dict[str, Any], ...] = ({},)
    many_rows: bool = True

    def load(self) -> type["Estimator"]:
        return getattr(import_module(f"kerceptron.{self.module}"), self.name)


# A vote needs the perceptron's loop and one more. In SMO, a tight tolerance keeps many rows in float64.
_VOTING = ({"max_iter": 2, "predictor": "vote"},)
_SMO = ({"max_iter": 2000}, {"max_iter": 2000, "tol": 1e-7})
_SEARCH = tuple({"Cs": [1], "gammas": [1], "cv": 2, **arguments} for arguments in _SMO)

# The keys name the classes in model files, so they never change.
ESTIMATORS = {
    "perceptron": Entry("_perceptrons.perceptron", "Perceptron", ({"max_iter": 2}, *_VOTING)),
    "kernel_perceptron": Entry("_perceptrons.kernel_perceptron", "KernelPerceptron", _VOTING),
    "max_margin": Entry("svm._svc", "MaxMarginPerceptron", _SMO),
    "budget": Entry("_perceptrons.budget", "BudgetPerceptron", ({"budget": 20},)),
    "learned_classifier": Entry("_learned.classifier", "LearnedKernelClassifier", many_rows=False),
    "learned_regressor": Entry("_learned.regressor", "LearnedKernelRegressor", many_rows=False),
    "kernel_ridge": Entry("_ridge.kernel_ridge", "KernelRidge", ({"kernel": "rbf"},)),
    "kernel_ridge_cv": Entry("_ridge.kernel_ridge_cv", "KernelRidgeCV", ({"alphas": [1], "gammas": [1]},)),
    "svc": Entry("svm", "SVC", _SMO),
    "svc_cv": Entry("svm", "SVCCV", _SEARCH),
    "svr_cv": Entry("svm", "SVRCV", _SEARCH),
    "nu_svc": Entry("svm", "NuSVC", _SMO),
    "svr": Entry("svm", "SVR", _SMO),
    "nu_svr": Entry("svm", "NuSVR", _SMO),
    "one_class_svm": Entry("svm", "OneClassSVM", _SMO),
}


def kind_of(model: object) -> str | None:
    """Return the model's key in `ESTIMATORS`. A subclass has code of its own, so it has none."""
    cls = type(model)
    kinds = (kind for kind, entry in ESTIMATORS.items() if entry.name == cls.__name__ and entry.load() is cls)
    return next(kinds, None)
