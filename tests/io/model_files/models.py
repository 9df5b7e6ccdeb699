"""A small fitted model of every kind and state that a file can hold, with rows to try it on."""

import tempfile
import warnings
from dataclasses import is_dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from kerceptron import (
    BudgetPerceptron,
    KernelPerceptron,
    KernelRidge,
    KernelRidgeCV,
    LearnedKernelClassifier,
    LearnedKernelRegressor,
    MaxMarginPerceptron,
    Perceptron,
    compress,
    svm,
)
from kerceptron.features import Fourier, KernelPCA, LearnedLift, Lift, Nystroem
from kerceptron.kernels import RBF, Laplacian, Linear, Polynomial
from kerceptron.tables import TableModel, fit_file

NAMES = ["año", "b", "c"]
MIXED = 0.5 * RBF(gamma=2) + Linear() * Laplacian(gamma=0.3) + Polynomial(2, 0.1, 1)


def rows(count=45, classes=3, seed=0):
    """Non-negative rows with some zeros, and labels that they mostly decide."""
    random = np.random.default_rng(seed)
    y = np.arange(count) % classes
    X = np.maximum(0, random.normal(0.3, 0.5, (count, 3)) + np.eye(max(3, classes))[y, :3] + y[:, None] // 3)
    return X.round(3), y


def frame(count=60, classes=2, seed=0):
    X, y = rows(count, classes, seed)
    X[::7, 1] = np.nan
    towns = np.array(["Ávila", "Lugo", "", "Soria"])[(y + (X[:, 2] > 0.5) * 2) % 4]
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta((X[:, 2] * 300).round(), "D")
    return pd.DataFrame(
        {"año": X[:, 0], "b": X[:, 1], "day": days, "town": towns, "label": np.array(["no", "sí", "x"])[y]}
    )


def with_notes(table):
    notes = [f"the {label} visit, number {number} this year" for number, label in enumerate(table.label)]
    return table.assign(label=notes).rename(columns={"label": "note"})


def libsvm(X, y):
    lines = (
        f"{label} " + " ".join(f"{2 * j + 1}:{x}" for j, x in enumerate(row) if x)
        for row, label in zip(X, y, strict=True)
    )
    return "\n".join(lines) + "\n"


def table_model(text, name="rows.csv", **settings):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_text(text, encoding="utf-8")
        return fit_file(path, **settings).model


def streamed(model, X, y):
    for start in range(0, len(y), 8):
        model.partial_fit(X[start : start + 8], y[start : start + 8])
    return model


def with_a_pair():
    X = rows(300)[0]
    X[:, 2] = np.arange(300) % 2
    return LearnedKernelRegressor().fit(X, (X[:, 0] - 1) * (X[:, 2] - 0.5) + np.sin(np.arange(300)) / 10)


def in_cells():
    """Limits are lowered, so that a file small enough to keep has cells."""
    X = np.random.default_rng(0).random((150, 3))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {
            "plan.SMALL_ROWS": 9,
            "plan.CENTRES": 4,
            "fit.cells.CORE_ROWS": 40,
            "fit.cells.CELL_ROWS": 80,
        }.items():
            patch.setattr(f"kerceptron._learned.{name}", value)
        return LearnedKernelClassifier().fit(X, np.sin(9 * X[:, 0]) * (X[:, 1] - 0.5) > 0)


def _makers():
    (X, y), (X2, y2) = rows(), rows(classes=2)
    S, words = sparse.csr_array(X), np.array(["ant", "bee", "cow"])[y]
    return {
        "perceptron": lambda: Perceptron(max_iter=4, probability=True).fit(
            pd.DataFrame(X, columns=NAMES), words
        ),
        "perceptron_vote": lambda: Perceptron(predictor="vote", init="random", max_iter=2).fit(S, y),
        "perceptron_sparse": lambda: streamed(
            Perceptron(penalty="elasticnet"), sparse.csr_array(X * [0, 1, 0]), y
        ),
        "perceptron_of_one_class": lambda: Perceptron(probability=True).partial_fit(X[:4], [2] * 4),
        "kernel_perceptron": lambda: KernelPerceptron(
            kernel=MIXED, class_weight={0: 2, 1: 0.5}, random_state=np.random.RandomState(1), max_iter=3
        ).fit(X2, y2),
        "kernel_perceptron_vote": lambda: streamed(
            KernelPerceptron(kernel="chi2", predictor="vote", multi_class="joint", probability=True), S, y
        ),
        "kernel_perceptron_open_gamma": lambda: KernelPerceptron().partial_fit(
            X[:1], y[:1], classes=[0, 1, 2]
        ),
        "kernel_perceptron_precomputed": lambda: KernelPerceptron(kernel="precomputed").fit(
            RBF()(X[:3]), y[:3]
        ),
        "max_margin": lambda: MaxMarginPerceptron(probability=True, warm_start=True, random_state=0).fit(
            X, words
        ),
        "max_margin_hard": lambda: MaxMarginPerceptron(C=np.inf, kernel="laplacian").fit(
            sparse.csr_array(X2), y2 > 0
        ),
        "max_margin_precomputed": lambda: MaxMarginPerceptron(kernel="precomputed").fit(RBF()(X[:3]), y[:3]),
        "max_margin_compressed": lambda: compress(MaxMarginPerceptron().fit(*rows(classes=4)), 6),
        "budget": lambda: streamed(BudgetPerceptron(budget=10, half_life=200, probability=True), X, y),
        "budget_compressed": lambda: compress(
            BudgetPerceptron(budget=10, kernel="poly", coef0=1).fit(S, y), 5
        ),
        "budget_last": lambda: BudgetPerceptron(budget=10, predictor="last").fit(X2, y2),
        "svc": lambda: svm.SVC().fit(X, words),
        "nu_svc": lambda: svm.NuSVC(class_weight=None).fit(X, y),
        "svr": lambda: svm.SVR().fit(X, np.column_stack([y, X[:, 0]])),
        "svc_cv": lambda: svm.SVCCV(cv=2).fit(X, words),
        "svr_cv": lambda: svm.SVRCV([1, 10], np.array([0.1]), 2, "r2").fit(S, y),
        "nu_svr": lambda: svm.NuSVR().fit(S, y),
        "one_class_svm": lambda: svm.OneClassSVM(nu=0.3).fit(X),
        "kernel_ridge": lambda: KernelRidge(kernel="rbf", fit_intercept=True).fit(X, y),
        "kernel_ridge_cv": lambda: KernelRidgeCV([0.1, 1]).fit(X, y),
        "kernel_pca": lambda: KernelPCA(2, kernel="rbf", fit_inverse_transform=True).fit(X),
        "kernel_pca_precomputed": lambda: KernelPCA(kernel="precomputed").fit(RBF()(X[:3])),
        "learned_classifier": lambda: LearnedKernelClassifier().fit(X, words),
        "learned_regressor": lambda: LearnedKernelRegressor().fit(X, y + X[:, 0]),
        "learned_costs": lambda: LearnedKernelRegressor(loss="tweedie", monotonic_cst=[1, 0, 0]).fit(
            X, y * X[:, 0]
        ),
        "learned_forecast": lambda: LearnedKernelRegressor(time=0).fit(
            X + np.arange(len(X))[:, None] / 50, np.arange(len(X))
        ),
        "learned_additive": lambda: LearnedKernelRegressor(interactions=False).fit(X, y + X[:, 0]),
        "learned_product": lambda: LearnedKernelRegressor().fit(
            X, (X[:, 0] - 1) * (X[:, 1] - 1) + np.sin(np.arange(len(X))) / 10
        ),
        "learned_pair": with_a_pair,
        "learned_cells": in_cells,
        "learned_lift": lambda: LearnedLift().fit(X, y),
        "lift": lambda: Lift().fit(X),
        "nystroem": lambda: Nystroem("sigmoid", gamma=0.1, landmarks=X[:2]).fit(X),
        "fourier": lambda: Fourier(Laplacian(0.5), n_components=5, random_state=0).fit(X),
        "pipeline": lambda: make_pipeline(
            StandardScaler(),
            "passthrough",
            MinMaxScaler(clip=True),
            Nystroem(n_components=6, random_state=0),
            Perceptron(max_iter=3),
        ).fit(X, y),
        "table": lambda: table_model(frame().to_csv(index=False), positive="sí", threshold=0.3),
        "table_auto": lambda: table_model(frame(classes=3).to_csv(index=False), model="auto"),
        "table_auto_text": lambda: table_model(
            with_notes(frame()).to_csv(index=False), model="auto", target="año"
        ),
        "table_stream": lambda: table_model(frame(classes=3).to_csv(index=False), model="budget", budget=8),
        "table_libsvm": lambda: table_model(libsvm(X, y), "rows.svm", kernel="chi2"),
    }


KINDS = list(_makers())


@cache
def fitted(kind):
    """Shared between tests, so copy it before it learns on."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return _makers()[kind]()


def answers(model):
    """All that a model says of some fixed rows, by the name of the method."""
    X = np.arange(12).reshape(4, 3) % 5 / 4
    if not isinstance(model, TableModel):
        methods = ("predict", "decision_function", "predict_proba", "predict_interval", "transform")
        X = pd.DataFrame(X, columns=NAMES) if hasattr(model, "feature_names_in_") else X
        return {name: getattr(model, name)(X) for name in methods if hasattr(model, name)}
    text = "año,b,day,town,note\n1.5,,2020-02-01,Lugo,no\n0,1.25,2020-09-30,,\n0.2,0.1,2021-03-01,Soria,a visit\n"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv" if model.layout.columns else "rows.svm")
        path.write_text(text if model.layout.columns else libsvm(X, [0] * 4), encoding="utf-8")
        methods = ("predict", "predict_proba" if model.classes else "predict_interval")
        return {name: getattr(model, name)(path) for name in methods}


def _is_cached(cls, name):
    return isinstance(getattr(cls, name, None), cached_property)


def state(value):
    """Every attribute, all the way down, as plain values that compare with ==."""
    if sparse.issparse(value):
        return type(value).__name__, state(value.toarray())
    if isinstance(value, np.ndarray):
        return str(value.dtype), value.shape, value.tolist()
    if isinstance(value, np.random.RandomState):
        return state(value.get_state(legacy=False))
    if isinstance(value, np.random.Generator):
        return state(value.bit_generator.state)
    if isinstance(value, (BaseEstimator, Pipeline)) or is_dataclass(value):
        own = {name: part for name, part in vars(value).items() if not _is_cached(type(value), name)}
        return type(value).__name__, state(own)
    if isinstance(value, dict):
        return {name: state(part) for name, part in value.items()}
    return [state(part) for part in value] if isinstance(value, (list, tuple)) else value
