"""The additive model, beside interpret's explainable boosting machine without pairs, and its bands."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.harness import measure, print_table, summary
from benchmarks.public_tables import table_folder
from benchmarks.serving import milliseconds
from benchmarks.table_protocol import Table, for_peers, ours, tables_in
from kerceptron import LearnedKernelClassifier, LearnedKernelRegressor
from kerceptron._runtime.config import thread_count
from kerceptron.tables import fit_file

# The peer takes minutes on more rows, on many columns, and on many classes.
MOST_ROWS, MOST_COLUMNS = 5000, 25
CURVES = {
    "line": lambda x: x,
    "bend": lambda x: 2 * x**2,
    "wave": lambda x: 0.5 * np.sin(5 * x),
    "none": lambda x: 0 * x,
}
LEVELS = np.linspace(-0.6, 0.6, 8)


def against_ebm(data: Path) -> None:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    losses, times = [], []

    def judged(table: Table, model: object, X: pd.DataFrame) -> tuple[float, float]:
        train, test = next(table.splits(most_rows=MOST_ROWS))
        seconds = measure(partial(table.fit, model, X, train), repeats=1).seconds
        return table.loss(test, table.answers(model, X.iloc[test])), seconds

    def lines() -> Iterator[list]:
        for table in tables_in(data / "tables", "classification", "regression"):
            if table.X.shape[1] <= MOST_COLUMNS and (not table.classify or len(np.unique(table.y)) == 2):
                kind = ExplainableBoostingClassifier if table.classify else ExplainableBoostingRegressor
                loss, seconds = judged(table, ours(table)[0].set_params(interactions=False), table.X)
                theirs = judged(table, kind(interactions=0, n_jobs=thread_count()), for_peers(table))
                losses.append(loss / theirs[0])
                times.append(seconds / theirs[1])
                yield [table.name, f"{losses[-1]:.3f}", seconds, theirs[1]]

    print_table("The additive model", ["Table", "Loss over the EBM's", "Seconds", "The EBM's"], lines())
    print(f"Loss: {summary(losses)}\nTime: {summary(times)}")


def generated(task: str, rows: int, seed: int) -> tuple[object, pd.DataFrame, np.ndarray]:
    random = np.random.default_rng(seed)
    X = pd.DataFrame({name: random.uniform(-1, 1, rows) for name in CURVES})
    codes = random.integers(0, len(LEVELS), rows)
    scores = sum(curve(X[name].to_numpy()) for name, curve in CURVES.items()) + LEVELS[codes] - 0.7
    X["zone"] = [f"z{code}" for code in codes]
    if task == "classes":
        return LearnedKernelClassifier(interactions=False), X, random.random(rows) < expit(scores)
    if task == "counts":
        return LearnedKernelRegressor(loss="poisson", interactions=False), X, random.poisson(np.exp(scores))
    return LearnedKernelRegressor(interactions=False), X, scores + random.normal(size=rows)


def held_shares(task: str, rows: int, seed: int) -> list[float]:
    """Return, for each column, the share of its rows at which the band holds the true effect."""
    model, X, y = generated(task, rows, seed)
    shares = []
    for name, lines in pd.DataFrame(model.fit(X, y).effects())[1:].groupby("column", sort=False):
        effect = CURVES.get(name, lambda zones: LEVELS[[int(zone[1:]) for zone in zones]])
        values = lines.value.to_numpy(float if name in CURVES else str)
        truth = effect(values) - effect(X[name].to_numpy()).mean()
        shares.append(np.average((lines.lower <= truth) & (truth <= lines.upper), weights=lines.rows))
    return shares


def bands(seeds: int = 20) -> None:
    def lines() -> Iterator[list]:
        for task in ("numbers", "classes", "counts"):
            for rows in (500, 5000):
                shares = np.mean([held_shares(task, rows, seed) for seed in range(seeds)], axis=0)
                yield [task, rows, *(f"{share:.1%}" for share in (shares.mean(), *shares))]

    print_table(
        f"How often the 95% band holds, over {seeds} tables",
        ["Task", "Rows", "All", *CURVES, "zone"],
        lines(),
    )


def one_row() -> None:
    _, X, y = generated("numbers", 5000, 0)
    model, row = fit_file(X.assign(y=y), model="auto", interactions=False).model, X.iloc[0].to_dict()
    print(f"\nOne row from a dict: {milliseconds(lambda: model.predict(row), 2000)}")
    print(f"The same, for the estimator alone: {milliseconds(lambda: model.estimator.predict([row]), 2000)}")


def run(data: Path | None) -> None:
    with warnings.catch_warnings(action="ignore"):
        bands()
        one_row()
        against_ebm(table_folder(data))
