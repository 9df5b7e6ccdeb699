"""The feature maps, and the two scalers of scikit-learn that pipelines commonly start with."""

from typing import Any

import numpy as np
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from kerceptron._io.model_files import checks
from kerceptron._io.model_files.fields import Fields, Maybe, Record, Several, Transformer
from kerceptron._io.model_files.schema.derived import record_of
from kerceptron._io.model_files.schema.parameters import FITTED_KERNEL, KERNEL, parameters_of
from kerceptron._io.model_files.values import FEATURE_NAMES, SCALAR, Pairs
from kerceptron._learned.model.lift import CurveLift
from kerceptron._runtime.saved import COUNT, NUMBER, Array, RowMatrix, Store, Type, choice, whole
from kerceptron.features import Fourier, KernelPCA, LearnedLift, Lift, Nystroem

_OUTPUT = Pairs(choice("transform"), choice("default", "pandas", "polars"))
_TRANSFORMER: Fields = {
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


TRANSFORMERS: dict[str, Record] = {
    # The lift has nothing to learn, so it may be unfitted.
    "lift": Transformer(
        Lift, {}, {**_TRANSFORMER, "features": ("n_features_in_", Maybe(whole(1, "features"), absent=True))}
    ),
    "nystroem": Transformer(
        Nystroem,
        parameters_of(Nystroem),
        {
            **_TRANSFORMER,
            "kernel": ("kernel_", KERNEL),
            "landmarks": ("components_", RowMatrix("components")),
            "normalization": ("normalization_", Array("components", "components")),
        },
        checks.components,
    ),
    "fourier": Transformer(
        Fourier,
        parameters_of(Fourier),
        {
            **_TRANSFORMER,
            "kernel": ("kernel_", KERNEL),
            "frequencies": ("random_weights_", Array("features", "components")),
            "phases": ("random_offset_", Array("components")),
        },
        checks.components,
    ),
    "kernel_pca": Transformer(
        KernelPCA,
        parameters_of(KernelPCA),
        {
            **_TRANSFORMER,
            "kernel": ("kernel_", FITTED_KERNEL),
            "rows": ("X_fit_", RowMatrix("rows", null_if_empty=True)),
            "means": ("kernel_means_", Array("rows")),
            "eigenvalues": ("eigenvalues_", Array("components")),
            "eigenvectors": ("eigenvectors_", Array("rows", "components")),
            "inverse": ("dual_coef_", Maybe(Array("rows", "features"), absent=True)),
        },
        checks.kernel_pca,
    ),
    "learned_lift": Transformer(
        LearnedLift,
        parameters_of(LearnedLift),
        {
            **_TRANSFORMER,
            "lift": ("lift_", record_of(CurveLift)),
            "relevance": ("relevance_", Array("features")),
        },
    ),
    # These arguments are listed, so that a file does not depend on scikit-learn's version.
    "standard_scaler": Transformer(
        StandardScaler,
        dict.fromkeys(("copy", "with_mean", "with_std"), SCALAR),
        {
            **_TRANSFORMER,
            "mean": ("mean_", Maybe(_BY_FEATURE)),
            "variance": ("var_", Maybe(_BY_FEATURE)),
            "scale": ("scale_", Maybe(_BY_FEATURE)),
            "rows_seen": ("n_samples_seen_", _RowCounts()),
        },
        checks.standard_scaler,
    ),
    "min_max_scaler": Transformer(
        MinMaxScaler,
        {"feature_range": Several(NUMBER), "copy": SCALAR, "clip": SCALAR},
        {
            **_TRANSFORMER,
            "shift": ("min_", _BY_FEATURE),
            "scale": ("scale_", _BY_FEATURE),
            "least": ("data_min_", _BY_FEATURE),
            "greatest": ("data_max_", _BY_FEATURE),
            "range": ("data_range_", _BY_FEATURE),
            "rows_seen": ("n_samples_seen_", COUNT),
        },
        checks.min_max_scaler,
    ),
}
