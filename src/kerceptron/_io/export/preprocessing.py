"""From a graph's inputs to an estimator's features: scalers and feature maps."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from kerceptron._io.export import kernels
from kerceptron._io.export.graph import Value
from kerceptron._io.export.scores import function_scores
from kerceptron.features import Fourier, KernelPCA, Lift, Nystroem
from kerceptron.features._kernel_pca import projection_of


def _standard(scaler: StandardScaler, X: Value) -> Value:
    X = X - scaler.mean_ if scaler.with_mean else X
    return (X / scaler.scale_ if scaler.with_std else X).shaped(scaler.n_features_in_)


def _min_max(scaler: MinMaxScaler, X: Value) -> Value:
    X, (low, high) = X * scaler.scale_ + scaler.min_, map(float, scaler.feature_range)
    return (X.then("Max", low).then("Min", high) if scaler.clip else X).shaped(scaler.n_features_in_)


def _lift(lift: Lift, X: Value) -> Value:
    return X.then("Concat", (X * X).reduce("Sum", 1), axis=1).shaped(X.shape[0] + 1)


def _nystroem(nystroem: Nystroem, X: Value) -> Value:
    K = kernels.matrix(nystroem.kernel_, X, nystroem.components_)
    return (K @ nystroem.normalization_.T).shaped(len(nystroem.normalization_))


def _kernel_pca(pca: KernelPCA, X: Value) -> Value:
    return function_scores(projection_of(pca), X).shaped(len(pca.eigenvalues_))


def _fourier(fourier: Fourier, X: Value) -> Value:
    count = len(fourier.random_offset_)
    # ONNX Runtime has had a float64 sine for much longer than a cosine.
    waves = (X @ fourier.random_weights_ + (fourier.random_offset_ + np.pi / 2)).then("Sin")
    return (np.sqrt(2 / count) * waves).shaped(count)


TRANSFORMS: dict[type, Callable[[Any, Value], Value]] = {
    StandardScaler: _standard,
    MinMaxScaler: _min_max,
    Lift: _lift,
    Nystroem: _nystroem,
    Fourier: _fourier,
    KernelPCA: _kernel_pca,
}


def transform(step: Any, X: Value) -> Value:
    features = TRANSFORMS[type(step)](step, X)
    X.graph.holds(features.shape[0])
    if isinstance(step, StandardScaler | MinMaxScaler):  # They pass missing values on.
        return features
    return (features + X.zero_if_finite()).shaped(*features.shape)
