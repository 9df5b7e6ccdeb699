"""Perceptrons and kernel methods, from the textbook rule to a learned kernel and a fast `sklearn.svm`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kerceptron._config import config_context, set_config
from kerceptron._estimators.registry import ESTIMATORS as _ESTIMATORS
from kerceptron._version import __version__ as __version__

if TYPE_CHECKING:
    from kerceptron._estimators.budget import BudgetPerceptron
    from kerceptron._estimators.compression import compress
    from kerceptron._estimators.kernel_perceptron import KernelPerceptron
    from kerceptron._estimators.kernel_ridge import KernelRidge
    from kerceptron._estimators.learned_classifier import LearnedKernelClassifier
    from kerceptron._estimators.learned_regressor import LearnedKernelRegressor
    from kerceptron._estimators.max_margin import MaxMarginPerceptron
    from kerceptron._estimators.perceptron import Perceptron
    from kerceptron._explain import explain
    from kerceptron._export import export_onnx
    from kerceptron._model_files import load, save


__all__ = [
    "BudgetPerceptron",
    "KernelPerceptron",
    "KernelRidge",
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
    **{entry.name: f"_estimators.{entry.module}" for entry in _ESTIMATORS.values()},
    "explain": "_explain",
    "compress": "_estimators.compression",
    "export_onnx": "_export",
    "load": "_model_files",
    "save": "_model_files",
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
