"""Perceptrons and kernel methods, from the textbook rule to a learned kernel and a fast `sklearn.svm`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kerceptron._core.registry import ESTIMATORS as _ESTIMATORS
from kerceptron._runtime.config import config_context, set_config
from kerceptron._runtime.version import __version__ as __version__

if TYPE_CHECKING:
    from kerceptron._core.compression import compress
    from kerceptron._explain import explain
    from kerceptron._io.export import export_onnx
    from kerceptron._io.model_files import load, save
    from kerceptron._learned.classifier import LearnedKernelClassifier
    from kerceptron._learned.regressor import LearnedKernelRegressor
    from kerceptron._perceptrons.budget import BudgetPerceptron
    from kerceptron._perceptrons.kernel_perceptron import KernelPerceptron
    from kerceptron._perceptrons.perceptron import Perceptron
    from kerceptron._ridge.kernel_ridge import KernelRidge
    from kerceptron._ridge.kernel_ridge_cv import KernelRidgeCV
    from kerceptron.svm._svc import MaxMarginPerceptron


__all__ = [
    "BudgetPerceptron",
    "KernelPerceptron",
    "KernelRidge",
    "KernelRidgeCV",
    "LearnedKernelClassifier",
    "LearnedKernelRegressor",
    "MaxMarginPerceptron",
    "Perceptron",
    "compress",
    "config_context",
    "explain",
    "export_onnx",
    "load",
    "save",
    "set_config",
]

# Imported on first use, so that `kerceptron --help` does not wait for Numba and scikit-learn.
_HOMES = {
    **{entry.name: entry.module for entry in _ESTIMATORS.values()},
    "explain": "_explain",
    "compress": "_core.compression",
    "export_onnx": "_io.export",
    "load": "_io.model_files",
    "save": "_io.model_files",
}


def __getattr__(name: str) -> Any:
    if name == "svm":  # As `sklearn.svm` is there after `import sklearn`.
        return import_module("kerceptron.svm")
    if name not in __all__:
        raise AttributeError(f"module 'kerceptron' has no attribute {name!r}")
    return getattr(import_module(f"kerceptron.{_HOMES[name]}"), name)


def _load_pyfunc(path: str) -> Any:
    """Return a saved model. MLflow calls this for a model that was logged with `loader_module="kerceptron"`."""
    return __getattr__("load")(path)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
