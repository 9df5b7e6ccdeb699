"""The estimator and the encoding that the settings ask for."""

from typing import Any

from sklearn.base import BaseEstimator

from kerceptron._core.estimator import Estimator
from kerceptron._core.kernel_mixin import needs_non_negative
from kerceptron._core.registry import ESTIMATORS
from kerceptron._data.columns import Columns, Profile
from kerceptron._learned.losses import LOSSES, Loss, Quantile, SquaredError, loss_of_estimator
from kerceptron._table_model.cells import Cells
from kerceptron._table_model.encoding import ColumnEncoding, Encoding, learn_features
from kerceptron._table_model.settings import MODELS, FitSettings, parameters_of
from kerceptron.kernels._resolve import resolve_kernel

_PASSED_ON = ("kernel", "gamma", "degree", "coef0", "C", "max_time", "budget", "half_life", "interactions")


def make_estimator(settings: FitSettings, task: str = "classify", **overrides: Any) -> Estimator:
    entry = ESTIMATORS[MODELS[str(settings.model)][task]]
    arguments = {name: getattr(settings, name) for name in settings.given(*_PASSED_ON)} | overrides
    return entry.load()(random_state=settings.seed, **arguments)


def loss_of(settings: FitSettings) -> Loss:
    if settings.quantile is not None:
        return Quantile(settings.quantile)
    return LOSSES[settings.loss or SquaredError.name]()


def learn_encoding(cells: Cells, settings: FitSettings, *, to_keep: bool = True) -> Encoding:
    """Return the encoding of these training rows. A fold's is not `to_keep`, so it never meets a later file."""
    if settings.is_learned and isinstance(cells, Columns):
        return ColumnEncoding(tuple(map(Profile.learn, cells)))
    encoding = learn_features(cells, needs_non_negative(settings.kernel))
    if settings.is_learned and encoding.stays_sparse:
        raise ValueError(
            f"`auto` does not take {encoding.feature_count:,} sparse features. Use `kerceptron fit`."
        )
    if to_keep and isinstance(encoding, ColumnEncoding) and isinstance(cells, Columns):
        return encoding.with_distributions(cells)
    return encoding


def scale_gamma(settings: FitSettings, X: Any) -> float:
    """Return the number that `gamma="scale"` stands for on these rows."""
    kernel = resolve_kernel(settings.kernel or "rbf", "scale", degree=3, coef0=0, X=X)
    return float(vars(kernel)["gamma"])


def describe_estimator(estimator: BaseEstimator) -> dict[str, Any]:
    """Return the estimator's name, and the parameters that shape its function, as JSON values."""
    parameters = estimator.get_params(deep=False)
    kernel = "poly" if parameters.get("kernel") == "polynomial" else parameters.get("kernel")
    names = ["kernel", "C", "nu", "epsilon", "alpha", "budget", "half_life", "class_weight", "time"]
    names += parameters_of(kernel)
    if (loss := loss_of_estimator(estimator)) != SquaredError():
        names += loss.arguments
    if parameters.get("interactions") is False:
        names.append("interactions")
    shown = {name: parameters[name] for name in names if parameters.get(name) is not None}
    plain = {name: x if isinstance(x, str | int | float) else str(x) for name, x in shown.items()}
    return {"estimator": type(estimator).__name__, **plain}
