"""Each idea of the model, with a table on which it matters.

The quick test holds the model to a loss. The slow one removes the idea, and shows that the quick one then fails.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, root_mean_squared_error

from kerceptron import LearnedKernelClassifier, LearnedKernelRegressor
from kerceptron._learned import fit as learned
from kerceptron._learned.fit import additive, alone, bases, blend, evidence, pairs, stages
from kerceptron._learned.lift import curves, descent, knots, straight
from kerceptron._learned.plan import Plan

NEW_ROWS = 1500


class Idea(NamedTuple):
    table: Callable
    rows: int
    most_loss: float
    # (module, name, value) for each thing to replace.
    removal: list


def named(codes):
    return [f"level {code}" for code in codes]


def oblique_wave(rng, n):
    X = rng.normal(size=(n, 6))
    return X, np.sin(X.sum(axis=1)) + rng.normal(0, 0.1, n)


def fine_ripples(rng, n):
    X = rng.random((n, 4))
    return X, np.sin(45 * X[:, 0] * X[:, 1]) + np.sin(45 * X[:, 2] * X[:, 0]) + rng.normal(0, 0.05, n)


def sharp_steps(rng, n):
    X = rng.random((n, 12))
    return X, (X[:, :3] > [0.43, 0.69, 0.19]) @ [3, 2, 2] + rng.normal(0, 0.05, n)


def separable(rng, n):
    X = rng.normal(size=(n, 8))
    return X, X.sum(axis=1) > 0


def spectra(rng, n):
    wave, y = np.linspace(0, 1, 100), rng.uniform(10, 20, n)
    baseline = rng.normal(1, 0.2, (n, 1)) * (1 + wave) + rng.normal(0, 0.2, (n, 1))
    return baseline + 0.003 * y[:, None] * np.exp(-(((wave - 0.4) / 0.05) ** 2)) + rng.normal(
        0, 0.001, (n, 100)
    ), y


def many_curves(rng, n):
    X = rng.uniform(-1, 1, (n, 40))
    return X, np.sin(3 * X).sum(axis=1) + rng.normal(0, 0.1, n)


def numbered_codes(rng, n):
    code, X = rng.integers(0, 60, (n, 8)), rng.normal(size=(n, 1))
    return np.hstack([code, X]), rng.normal(size=60)[code].sum(axis=1) + X[:, 0] + rng.normal(0, 0.1, n)


def slope_for_each_level(rng, n):
    store, x = rng.integers(0, 50, n), rng.normal(size=n)
    return pd.DataFrame({"store": named(store), "x": x}), rng.normal(size=50)[store] * x + rng.normal(
        0, 0.1, n
    )


def few_columns_matter(rng, n):
    X = rng.normal(size=(n, 60))
    return X, X[:, :12] @ 2.0 ** -np.arange(-1, 11) + rng.normal(0, 0.5, n)


def smooth_without_noise(rng, n):
    X = rng.uniform(-1, 1, (n, 2))
    return X, np.sin(3 * X[:, 0] + 2 * X[:, 1] ** 2)


def pairs_of_levels(rng, n):
    a, b = rng.integers(0, 36, (2, n))
    return pd.DataFrame({"a": named(a), "b": named(b)}), rng.normal(size=(36, 36))[a, b] + rng.normal(
        0, 0.2, n
    )


def noise(rng, n):
    return rng.normal(size=(n, 15)), rng.normal(size=n)


def in_random_order(kernel, lifted, cell, random):
    return random.permutation(len(lifted))


def without_lines(self, features, lines=additive.Additive._lines):
    part = lines(self, features)
    return replace(part, matrix=part.matrix * (np.arange(len(part.kinds)) == 0))


def one_newton_step(space, targets, start, tol, steps, monitor, minimise=evidence.minimise):
    """A squared loss on the logits, in effect."""
    return start if start.coefficients.any() else minimise(space, targets, start, tol, 1, monitor)


IDEAS = {
    "mixing": Idea(oblique_wave, 480, 0.25, [(curves, "MOST_MIXED", 0)]),
    "batches of neighbours": Idea(
        fine_ripples, 5000, 0.45, [(descent, "neighbourly_order", in_random_order)]
    ),
    "knots at thresholds": Idea(sharp_steps, 2000, 0.075, [(knots, "LEAST_F", np.inf)]),
    "the task's likelihood": Idea(separable, 300, 0.08, [(evidence, "minimise", one_newton_step)]),
    "lines": Idea(spectra, 60, 0.3, [(additive.Additive, "_lines", without_lines)]),
    "curves": Idea(many_curves, 480, 0.35, [(additive, "MOST_KNOTS", 0)]),
    "spikes": Idea(numbered_codes, 1000, 0.7, [(bases, "MOST_REPEATED_VALUES", 0)]),
    "same level or not": Idea(
        slope_for_each_level, 1000, 0.3, [(curves, "LEVEL_DISTANCE", 1e-9), (curves, "LEVEL_FREEDOM", 0)]
    ),
    "learned variances": Idea(
        few_columns_matter, 100, 0.7, [(alone, "ADDITIVE_ROUNDS", 0), (stages, "JOINT_ROUNDS", 0)]
    ),
    "the straight lift": Idea(smooth_without_noise, 100, 0.01, [(straight, "MOST_FEATURES", 0)]),
    "cells": Idea(pairs_of_levels, 4000, 0.5, [(Plan, "has_cells", False)]),
    "the blend": Idea(
        noise,
        100,
        1.02,
        [(learned, "fit_blend", lambda parts, constant, *_: blend.Blend(np.array([0, 1, 0]), constant))],
    ),
}


@pytest.fixture(autouse=True)
def without_pairs(monkeypatch):
    """Pairs have their own tests, and would stand in for some of these ideas."""
    monkeypatch.setattr(pairs, "MOST_PAIRS", 0)


def loss_on_new_rows(idea):
    X, y = idea.table(np.random.default_rng(0), idea.rows + NEW_ROWS)
    rows, new = slice(idea.rows), slice(idea.rows, None)
    if y.dtype == bool:
        return log_loss(y[new], LearnedKernelClassifier().fit(X[rows], y[rows]).predict_proba(X[new]))
    return root_mean_squared_error(y[new], LearnedKernelRegressor().fit(X[rows], y[rows]).predict(X[new]))


@pytest.mark.parametrize("name", IDEAS)
def test_the_idea_works(name):
    assert loss_on_new_rows(IDEAS[name]) < IDEAS[name].most_loss


@pytest.mark.slow
@pytest.mark.parametrize("name", IDEAS)
def test_the_idea_is_missed(name, monkeypatch):
    for replacement in IDEAS[name].removal:
        monkeypatch.setattr(*replacement)
    assert loss_on_new_rows(IDEAS[name]) > IDEAS[name].most_loss
