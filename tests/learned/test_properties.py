"""What must hold of the learned model on any table, tried on seeded random ones."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from kerceptron import LearnedKernelClassifier, LearnedKernelRegressor

pytestmark = [pytest.mark.filterwarnings("ignore:Column"), pytest.mark.parametrize("seed", range(6))]
NEW_ROWS = 1000


class Table:
    """Odd seeds give classes. The size, the columns' kinds and the strength of an interaction all vary."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.has_classes, self.rows = bool(seed % 2), int(rng.integers(200, 700))
        values = rng.normal(size=(self.rows + NEW_ROWS, 3))
        values = np.digitize(values, [-0.7, 0, 0.7]) - 1.5 if seed >= 4 else values
        truth = values @ [1, -0.7, 0] + rng.choice([0, 0.7]) * values[:, 0] * values[:, 1]
        X = pd.DataFrame(values, columns=list("abc")).assign(
            c=lambda rows: np.where(rows.c > 0, "up", "down")
        )
        noise = rng.logistic(size=self.rows) if self.has_classes else 0.5 * rng.normal(size=self.rows)
        y = truth[: self.rows] + noise
        self.X, self.y, self.new = X[: self.rows], y > 0 if self.has_classes else y, X[self.rows :]
        self.truth = expit(truth[self.rows :]) if self.has_classes else truth[self.rows :]

    def answers(self, rows=slice(None), y=None, weights=None, **settings):
        model = (LearnedKernelClassifier if self.has_classes else LearnedKernelRegressor)(**settings)
        model.fit(self.X.iloc[rows], (self.y if y is None else y)[rows], weights)
        return model.predict_proba(self.new)[:, 1] if self.has_classes else model.predict(self.new)

    def distance(self, first, second):
        """In shares of the truth's own spread."""
        return np.sqrt(np.mean((first - second) ** 2)) / self.truth.std()


def test_a_tiny_change_in_the_weights_makes_a_tiny_change(seed):
    table = Table(seed)
    weights = table.rng.integers(1, 5, table.rows).astype(float)
    nudged = weights + 1e-6 * table.rng.random(table.rows)
    assert table.distance(table.answers(weights=weights), table.answers(weights=nudged)) < 0.01


def test_one_row_less_changes_the_model_by_less_than_its_error(seed):
    table = Table(seed)
    whole = table.answers()
    assert table.distance(whole, table.answers(slice(1, None))) < 0.6 * table.distance(whole, table.truth)


def test_copies_of_one_row_cannot_ruin_the_others(seed):
    table = Table(seed)
    rows = np.append(np.arange(table.rows), np.zeros(20 * table.rows, int))
    others = (table.X.iloc[0] != table.new).any(axis=1).to_numpy()
    plain, crowded = (
        table.distance(table.answers(kept)[others], table.truth[others]) for kept in (slice(None), rows)
    )
    assert crowded < plain + 0.15


def test_the_model_is_never_clearly_worse_than_its_additive_terms(seed):
    table = Table(seed)
    whole, additive = (
        table.distance(table.answers(interactions=flag), table.truth) for flag in (True, False)
    )
    assert whole < additive + 0.03
