"""The feature maps, and the two scalers of scikit-learn that pipelines commonly start with."""

from typing import Any

import numpy as np
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from kerceptron._io.model_files.fields import Check, Fields, Maybe, Pair, Record, Several
from kerceptron._io.model_files.schema.derived import record_of
from kerceptron._io.model_files.schema.parameters import FITTED_KERNEL, KERNEL, parameters_of
from kerceptron._io.model_files.values import FEATURE_NAMES, SCALAR
from kerceptron._learned.model.lift import CurveLift
from kerceptron._runtime.saved import (
    COUNT,
    NUMBER,
    Array,
    RowMatrix,
    Sizes,
    Store,
    Type,
    choice,
    require,
    whole,
)
from kerceptron.features import Fourier, KernelPCA, LearnedLift, Lift, Nystroem
from kerceptron.kernels._foreign import Precomputed

_OUTPUT = Several(Pair(choice("transform"), choice("default", "pandas", "polars")), dict)
_COMMON: Fields = {
    "features": ("n_features_in_", whole(1, axis="features")),
    "feature_names": ("feature_names_in_", Maybe(FEATURE_NAMES, absent=True)),
    "output": ("_sklearn_output_config", Maybe(_OUTPUT, absent=True)),
}
_BY_FEATURE = Array("features", dtypes="float64 float32", finite=False)


class _RowCounts(Type):
    """StandardScaler keeps one count, or one for each feature if it met missing values."""

    def write(self, value: Any, store: Store, at: str) -> Any:
        return (_BY_FEATURE if np.ndim(value) else NUMBER).write(value, store, at)

    def read(self, stored: Any, store: Store, at: str) -> Any:
        if isinstance(stored, str):
            return _BY_FEATURE.read(stored, store, at)
        return np.float64(NUMBER.read(stored, store, at))


class _Transformer(Record):
    """The constructor's `parameters`, beside the `fields` that fitting sets."""

    def __init__(self, parameters: Record, check: Check | None = None, **fields: tuple[str, Type]) -> None:
        super().__init__(parameters.cls, {**_COMMON, **fields}, check)
        self._parameters = parameters

    def write(self, value: Any, store: Store, at: str) -> dict[str, Any]:
        parameters = self._parameters.write(value, store, f"{at}.parameters")
        return {"parameters": parameters, **super().write(value, store, at)}

    def read(self, stored: Any, store: Store, at: str) -> Any:
        transformer, state = self._parameters.constructed(stored, store, at)
        vars(transformer).update(self.attributes(state, store, at))
        return self.checked(transformer, store, at)


def _check_components(feature_map: Any, sizes: Sizes) -> None:
    require(sizes["components"] > 0, "has no components")


def _check_kernel_pca(pca: Any, sizes: Sizes) -> None:
    has_matrix = isinstance(pca.kernel_, Precomputed)
    require(has_matrix == (pca.X_fit_.shape[1] == 0), "needs training rows or a precomputed kernel")
    require(sizes["rows"] > 0 and (not has_matrix or sizes["rows"] == sizes["features"]), "has other rows")
    require((pca.eigenvalues_ >= 0).all(), "has a negative eigenvalue")


def _check_standard_scaler(scaler: Any, sizes: Sizes) -> None:
    require(not scaler.with_mean or scaler.mean_ is not None, "centres, but has no mean")
    require(not scaler.with_std or scaler.scale_ is not None, "scales, but has no scale")


def _check_min_max_scaler(scaler: Any, sizes: Sizes) -> None:
    require(len(scaler.feature_range) == 2, "needs a range of two numbers")


TRANSFORMERS: dict[str, Record] = {
    # The lift has nothing to learn, so it may be unfitted.
    "lift": _Transformer(
        Record(Lift, {}), features=("n_features_in_", Maybe(whole(1, "features"), absent=True))
    ),
    "nystroem": _Transformer(
        parameters_of(Nystroem),
        _check_components,
        kernel=("kernel_", KERNEL),
        landmarks=("components_", RowMatrix("components")),
        normalization=("normalization_", Array("components", "components")),
    ),
    "fourier": _Transformer(
        parameters_of(Fourier),
        _check_components,
        kernel=("kernel_", KERNEL),
        frequencies=("random_weights_", Array("features", "components")),
        phases=("random_offset_", Array("components")),
    ),
    "kernel_pca": _Transformer(
        parameters_of(KernelPCA),
        _check_kernel_pca,
        kernel=("kernel_", FITTED_KERNEL),
        rows=("X_fit_", RowMatrix("rows", null_if_empty=True)),
        means=("kernel_means_", Array("rows")),
        eigenvalues=("eigenvalues_", Array("components")),
        eigenvectors=("eigenvectors_", Array("rows", "components")),
        inverse=("dual_coef_", Maybe(Array("rows", "features"), absent=True)),
    ),
    "learned_lift": _Transformer(
        parameters_of(LearnedLift),
        lift=("lift_", record_of(CurveLift)),
        relevance=("relevance_", Array("features")),
    ),
    # These arguments are listed, so that a file does not depend on scikit-learn's version.
    "standard_scaler": _Transformer(
        Record(StandardScaler, dict.fromkeys(("copy", "with_mean", "with_std"), SCALAR)),
        _check_standard_scaler,
        mean=("mean_", Maybe(_BY_FEATURE)),
        variance=("var_", Maybe(_BY_FEATURE)),
        scale=("scale_", Maybe(_BY_FEATURE)),
        rows_seen=("n_samples_seen_", _RowCounts()),
    ),
    "min_max_scaler": _Transformer(
        Record(MinMaxScaler, {"feature_range": Several(NUMBER), "copy": SCALAR, "clip": SCALAR}),
        _check_min_max_scaler,
        shift=("min_", _BY_FEATURE),
        scale=("scale_", _BY_FEATURE),
        least=("data_min_", _BY_FEATURE),
        greatest=("data_max_", _BY_FEATURE),
        range=("data_range_", _BY_FEATURE),
        rows_seen=("n_samples_seen_", COUNT),
    ),
}
