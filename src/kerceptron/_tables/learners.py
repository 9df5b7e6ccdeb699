"""The estimators that the settings ask for."""

from typing import Any

import kerceptron
from kerceptron._tables.settings import KERNELS_OF_OPTION, FitSettings
from kerceptron.kernels._resolve import resolve_kernel

_ESTIMATORS = {
    "linear": "Perceptron",
    "kernel": "KernelPerceptron",
    "maxmargin": "MaxMarginPerceptron",
    "budget": "BudgetPerceptron",
}
_PASSED_ON = ("kernel", "gamma", "degree", "coef0", "C", "max_time", "budget", "half_life")


def make_estimator(settings: FitSettings, **overrides: Any) -> Any:
    arguments = {name: getattr(settings, name) for name in settings._given(*_PASSED_ON)} | overrides
    return getattr(kerceptron, _ESTIMATORS[str(settings.model)])(random_state=settings.seed, **arguments)


def scale_gamma(settings: FitSettings, X: Any) -> float:
    """The number that `gamma="scale"` stands for on these rows."""
    kernel: Any = resolve_kernel(settings.kernel or "rbf", "scale", degree=3, coef0=0, X=X)
    return float(kernel.gamma)


def describe_estimator(estimator: Any) -> dict[str, Any]:
    """The estimator's name, and the parameters that shape its boundary, as JSON values."""
    parameters = estimator.get_params(deep=False)
    kernel = "poly" if parameters.get("kernel") == "polynomial" else parameters.get("kernel")
    names = ["kernel", "C", "budget", "half_life", "class_weight"]
    names += [option for option, kernels in KERNELS_OF_OPTION.items() if kernel in kernels]
    shown = {name: parameters[name] for name in names if parameters.get(name) is not None}
    plain = {name: x if isinstance(x, str | int | float) else str(x) for name, x in shown.items()}
    return {"estimator": type(estimator).__name__, **plain}
