"""The learned kernel beside default CatBoost and a cross-validated linear model. docs/performance.md has the protocol.

`python -m benchmarks.tables --data FOLDER shapes untouched` runs only those sections.
"""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.charts import save_ratios
from benchmarks.harness import describe_machine, measure, print_table, summary
from benchmarks.public_tables import table_folder
from benchmarks.shapes import SHAPES
from benchmarks.table_protocol import Split, Table, catboost, linear, ours, tables_in
from kerceptron._runtime.config import thread_count

Contestant = Callable[[Table], tuple[Any, pd.DataFrame]]
FOLDERS = ("classification", "regression", "small")


def judge(contestant: Contestant, table: Table, splits: list[Split]) -> dict[str, float]:
    """Return the loss on the pooled test rows, the fits' total seconds, and how often any interval missed."""
    answers, missed, seconds = [], [], 0.0
    for train, test in splits:
        model, X = contestant(table)
        with warnings.catch_warnings(action="ignore"):
            seconds += measure(partial(table.fit, model, X, train), repeats=1).seconds
            answers.append(table.answers(model, X.iloc[test]))
            if hasattr(model, "predict_interval"):
                lower, upper = model.predict_interval(X.iloc[test], 0.9).T
                missed += zip(table.y[test] < lower, table.y[test] > upper, strict=True)
    figures = {
        "loss": table.loss(np.concatenate([test for _, test in splits]), np.concatenate(answers)),
        "seconds": seconds,
    }
    return figures | (dict(zip(("below", "above"), np.mean(missed, axis=0), strict=True)) if missed else {})


def _seeded(seed: int, table: Table) -> tuple[Any, pd.DataFrame]:
    return ours(table)[0].set_params(random_state=seed), table.X


def against_peers(
    title: str, tables: Iterable[tuple[Table, list[Split]]], seeds: int = 1
) -> dict[str, list[float]]:
    """Print every table's figures, and return our loss and time over the peers'."""
    ratios: dict[str, list[float]] = defaultdict(list)

    def lines() -> Iterator[list[str]]:
        for table, splits in tables:
            contestants = ours, partial(catboost, threads=thread_count()), linear
            mine, trees, line = (judge(contestant, table, splits) for contestant in contestants)
            ratios["loss over CatBoost's"].append(mine["loss"] / trees["loss"])
            ratios["loss over the better peer's"].append(mine["loss"] / min(trees["loss"], line["loss"]))
            others = (judge(partial(_seeded, seed), table, splits)["loss"] for seed in range(1, seeds))
            ratios["worst seed's loss over CatBoost's"].append(max([mine["loss"], *others]) / trees["loss"])
            ratios["time over CatBoost's"].append(mine["seconds"] / trees["seconds"])
            losses = (f"{figures['loss']:.4g}" for figures in (mine, trees, line))
            missed = f"{mine['below']:.1%}, {mine['above']:.1%}" if "below" in mine else ""
            yield [
                table.name,
                str(len(splits[0][0])),
                *losses,
                *(f"{found[-1]:.3f}" for found in ratios.values()),
                missed,
            ]

    header = [
        "Table",
        "Rows",
        "Kerceptron",
        "CatBoost",
        "Linear",
        "Over CatBoost's",
        "Over the better",
        "Worst seed",
        "Time",
        "90% misses",
    ]
    print_table(title, header, lines())
    for name, found in ratios.items():
        print(f"{name}: {summary(found)}")
    return ratios


def _split_tables(data: Path | None, folder: str, *kinds: str) -> Iterator[tuple[Table, list[Split]]]:
    return ((table, list(table.splits())) for table in tables_in(table_folder(data) / folder, *kinds))


def shapes(data: Path | None) -> None:
    against_peers("Generated shapes", (shape.table(seed=0) for shape in SHAPES))


def development(data: Path | None) -> None:
    against_peers(
        "The tables on which the settings were chosen", _split_tables(data, "tables", *FOLDERS, "text")
    )


def untouched(data: Path | None) -> None:
    if ratios := against_peers(
        "Tables on which no setting was chosen", _split_tables(data, "untouched", *FOLDERS), seeds=3
    ):
        panels = {
            "Loss on new rows": {"loss": ratios["loss over CatBoost's"]},
            "Time to fit": {"time": ratios["time over CatBoost's"]},
        }
        save_ratios(
            "tables", panels, "Ours over default CatBoost's, so less is better. Each dot is one table."
        )


SECTIONS = {section.__name__: section for section in (shapes, development, untouched)}


def run(data: Path | None, sections: list[str] | None = None) -> None:
    for shape in SHAPES[2:4]:  # Compile, in both precisions.
        judge(ours, *shape.table(seed=1))
    for section in sections or SECTIONS:
        SECTIONS[section](data)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--data", type=Path)
    arguments = parser.parse_args()
    print(describe_machine())
    run(arguments.data, arguments.sections)
