"""The learned kernel beside boosted trees on their defaults. docs/learned-kernel.md has the protocol.

`python -m benchmarks.tables --data FOLDER protocol text` runs only those sections.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_friedman1
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks import datasets
from benchmarks.charts import save_ratios
from benchmarks.harness import describe_machine, geometric_mean, measure, print_table
from benchmarks.table_protocol import Table, catboost, hist_gradient_boosting, tables_in, word_columns
from kerceptron import LearnedKernelClassifier, LearnedKernelRegressor
from kerceptron._config import thread_count

Contestant = Callable[[Table], tuple[Any, pd.DataFrame]]
CATBOOST = partial(catboost, threads=thread_count())


def ours(table: Table) -> tuple[Any, pd.DataFrame]:
    return (LearnedKernelClassifier if table.classify else LearnedKernelRegressor)(), table.X


def tf_idf(table: Table, C: float) -> tuple[Any, pd.DataFrame]:
    words = word_columns(table)
    columns = make_column_transformer(
        *((TfidfVectorizer(), name) for name in words), remainder=StandardScaler()
    )
    return make_pipeline(columns, LogisticRegression(C=C, max_iter=1000)), table.X.fillna(
        dict.fromkeys(words, "")
    )


def judge(
    contestant: Contestant, table: Table, splits: list[tuple[np.ndarray, np.ndarray]]
) -> dict[str, float]:
    """Return the losses on the pooled test rows, the fits' total seconds and peak memory, and any coverage."""
    answers, covered, fits = [], [], []
    for train, test in splits:
        model, X = contestant(table)
        fits.append(measure(partial(model.fit, X.iloc[train], table.y[train]), repeats=1))
        answers.append(table.answers(model, X.iloc[test]))
        if hasattr(model, "predict_interval"):
            lower, upper = model.predict_interval(X.iloc[test], 0.9).T
            covered += list((lower <= table.y[test]) & (table.y[test] <= upper))
    figures = table.losses(np.concatenate([test for _, test in splits]), np.concatenate(answers))
    figures |= {"seconds": sum(fit.seconds for fit in fits), "MB": max(fit.megabytes for fit in fits)}
    return figures | ({"coverage": float(np.mean(covered))} if covered else {})


def friedman(rows: int) -> Table:
    X, y = make_friedman1(rows, 20, noise=1.0, random_state=0)
    return Table("friedman", pd.DataFrame(X).add_prefix("x"), y, classify=False)


def against_trees(title: str, tables: list[Table], most_rows: int) -> dict[str, list[float]]:
    """Print every table's figures, and return ours over CatBoost's."""
    ratios: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def lines() -> Iterator[list[str]]:
        for table in tables:
            splits = list(table.splits(most_rows=most_rows))
            own, peer, hist = (
                judge(model, table, splits) for model in (ours, CATBOOST, hist_gradient_boosting)
            )
            names = [name for name in peer if name != "MB"]
            for name in names:
                for who, figures in (("Kerceptron", own), ("HistGradientBoosting", hist)):
                    ratios[name][who].append(figures[name] / peer[name])
                    if name == "seconds" and table.is_numeric:
                        ratios["seconds, all-numeric tables"][who].append(figures[name] / peer[name])
            shown = [", ".join(f"{figures[name]:.4g}" for name in names) for figures in (own, peer, hist)]
            ratio = ", ".join(f"{own[name] / peer[name]:.3f}" for name in names)
            yield [
                table.name,
                ", ".join(names),
                *shown,
                ratio,
                f"{own['coverage']:.1%}" if "coverage" in own else "",
            ]

    header = [
        "Table",
        "Figures",
        "Kerceptron",
        "CatBoost",
        "HistGradientBoosting",
        "Ours over CatBoost's",
        "90% covers",
    ]
    print_table(title, header, lines())
    print_table(
        "Over CatBoost's",
        ["Figure", "Model", "Geometric mean", "Best", "Worst"],
        (
            [name, who, f"{geometric_mean(values):.3f}", min(values), max(values)]
            for name, by_model in ratios.items()
            for who, values in by_model.items()
        ),
    )
    return {name: by_model["Kerceptron"] for name, by_model in ratios.items()}


def draw(ratios: dict[str, list[float]]) -> None:
    losses = {name: ratios[name] for name in ("log loss", "errors", "RMSE") if name in ratios}
    times = {"all tables": ratios["seconds"], "all-numeric": ratios["seconds, all-numeric tables"]}
    panels = {"Loss on new rows": losses, "Time to fit": times}
    save_ratios("tables", panels, "Ours over default CatBoost's, so less is better. Each dot is one table.")


def protocol(data: Path | None) -> None:
    tables = tables_in(data, "classification", "regression") if data else [friedman(3000)]
    draw(against_trees("Up to 4,000 training rows", tables, 4000))


def large(data: Path | None) -> None:
    tables = tables_in(data, "classification", "regression") if data else [friedman(20_000)]
    against_trees("Up to 13,000 training rows", [table for table in tables if len(table.y) >= 15_000], 13_000)


def million(data: Path | None, sizes: tuple[int, int] = (100_000, 1_000_000), tested: int = 50_000) -> None:
    table = friedman(sizes[-1] + tested)
    print_table(
        "Friedman's first function, 20 columns, noise of 1",
        ["Rows", "Model", "RMSE", "Seconds", "Added MB"],
        (
            [f"{size:,}", name, f"{figures['RMSE']:.4f}", figures["seconds"], f"{figures['MB']:.0f}"]
            for size in sizes
            for name, model in (("Kerceptron", ours), ("CatBoost", CATBOOST))
            for figures in [judge(model, table, [(tested + np.arange(size), np.arange(tested))])]
        ),
    )


def mnist(data: Path | None, rows: int = 10_000) -> None:
    split = datasets.load(data, "mnist", rows)
    fits = (
        (repr(model), measure(partial(model.fit, split.X, split.y), repeats=1))
        for model in (LearnedKernelClassifier(), SVC(C=10))
    )
    lines = ([name, split.accuracy(fit.result), fit.seconds] for name, fit in fits)
    print_table(f"{split.name}, {len(split.y):,} rows", ["Model", "Accuracy", "Seconds"], lines)


def text(data: Path | None) -> None:
    models = {"Kerceptron": ours} | {f"TF-IDF, logistic, C={C}": partial(tf_idf, C=C) for C in (1, 10, 100)}
    print_table(
        "Text" if data else "Text needs --data",
        ["Table", "Model", "Log loss", "Errors + 0.002", "Seconds"],
        (
            [table.name, name, figures["log loss"], figures["errors"], figures["seconds"]]
            for table in (tables_in(data, "text") if data else [])
            for name, model in models.items()
            for figures in [judge(model, table, list(table.splits()))]
        ),
    )


SECTIONS = {section.__name__: section for section in (protocol, large, million, mnist, text)}


def run(data: Path | None, sections: list[str] | None = None) -> None:
    for rows in (300, 6000):  # Compile the exact path and the iterative one.
        table = friedman(rows)
        LearnedKernelRegressor().fit(table.X, table.y).predict_interval(table.X)
    for section in sections or SECTIONS:
        SECTIONS[section](data)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--data", type=Path)
    arguments = parser.parse_args()
    print(describe_machine())
    run(arguments.data, arguments.sections)
