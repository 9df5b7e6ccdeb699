"""The list of estimators. Each is imported on first use, so that a command loads only the one that it needs."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from kerceptron._estimators.base import Estimator


class Entry(NamedTuple):
    """Where a class is. `command` is its name for `kerceptron fit --model`, if it has one."""

    module: str
    name: str
    command: str = ""

    def load(self) -> type["Estimator"]:
        return getattr(import_module(f"kerceptron._estimators.{self.module}"), self.name)


# The keys name the classes in model files, so they never change.
ESTIMATORS = {
    "perceptron": Entry("perceptron", "Perceptron", "linear"),
    "kernel_perceptron": Entry("kernel_perceptron", "KernelPerceptron", "kernel"),
    "max_margin": Entry("max_margin", "MaxMarginPerceptron", "maxmargin"),
    "budget": Entry("budget", "BudgetPerceptron", "budget"),
    "learned_classifier": Entry("learned_classifier", "LearnedKernelClassifier"),
    "learned_regressor": Entry("learned_regressor", "LearnedKernelRegressor"),
    "kernel_ridge": Entry("kernel_ridge", "KernelRidge"),
    "svc": Entry("svc", "SVC"),
    "nu_svc": Entry("nu_svc", "NuSVC"),
    "svr": Entry("svr", "SVR"),
    "nu_svr": Entry("nu_svr", "NuSVR"),
    "one_class_svm": Entry("one_class_svm", "OneClassSVM"),
}


def by_command() -> dict[str, Entry]:
    return {entry.command: entry for entry in ESTIMATORS.values() if entry.command}


def kind_of(model: object) -> str | None:
    """Return the model's key in `ESTIMATORS`. A subclass has code of its own, so it has none."""
    cls = type(model)
    kinds = (kind for kind, entry in ESTIMATORS.items() if entry.name == cls.__name__ and entry.load() is cls)
    return next(kinds, None)
