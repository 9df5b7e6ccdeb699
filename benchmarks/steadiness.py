"""How much the learned model depends on its seed, and whether its intervals hold in every part of a table."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from benchmarks.harness import print_table, summary
from benchmarks.public_tables import table_folder
from benchmarks.shapes import SHAPES
from benchmarks.table_protocol import Split, Table, ours, tables_in

SEEDS, LEAST_ROWS, MOST_ROWS = range(5), 1000, 5000
# Fewer test rows than this say too little about a coverage.
LEAST_JUDGED = 400


def seed_losses(table: Table, splits: list[Split], threads: int | None = None) -> list[float]:
    """Return the loss on the pooled test rows, for each seed of the model."""
    losses, (model, X) = [], ours(table)
    with warnings.catch_warnings(action="ignore"):
        for seed in SEEDS:
            model.set_params(random_state=seed, n_jobs=threads)
            answers = [table.answers(table.fit(model, X, train), X.iloc[test]) for train, test in splits]
            losses.append(table.loss(np.concatenate([test for _, test in splits]), np.concatenate(answers)))
    return losses


def seeds(data: Path) -> None:
    tables = [
        table
        for table in tables_in(data / "tables", "classification", "regression")
        if len(table.y) >= LEAST_ROWS
    ]
    jobs = (delayed(seed_losses)(table, [next(table.splits(most_rows=MOST_ROWS))], 1) for table in tables)
    ratios = [max(losses) / min(losses) for losses in Parallel(n_jobs=-1)(jobs)]
    lines = ([table.name, f"{ratio:.3f}"] for table, ratio in zip(tables, ratios, strict=True))
    print_table(
        f"The worst of five seeds over the best, on up to {MOST_ROWS:,} rows", ["Table", "Ratio"], lines
    )
    print(f"{summary(ratios)}; over 1.03 on {np.sum(np.array(ratios) > 1.03)} of {len(ratios)}")


def _coverages(table: Table, train: np.ndarray, test: np.ndarray) -> Iterator[float]:
    """Yield the share of targets within their 90% intervals: in all rows, and in each quarter of each number."""
    with warnings.catch_warnings(action="ignore"):
        lower, upper = table.fit(*ours(table), train).predict_interval(table.X.iloc[test]).T
    is_covered = (lower <= table.y[test]) & (table.y[test] <= upper)
    yield is_covered.mean()
    for _, column in table.X.iloc[test].select_dtypes("number").items():
        quarters = np.searchsorted(column.quantile([0.25, 0.5, 0.75]), column)
        yield from (
            is_covered[rows].mean() for q in range(4) if (rows := quarters == q).sum() >= LEAST_JUDGED
        )


def quarters() -> None:
    def lines() -> Iterator[list[str]]:
        for table, [split] in (shape.table(seed=0) for shape in SHAPES):
            if not table.classify:
                found = list(_coverages(table, *split))
                yield [table.name, *(f"{share:.1%}" for share in (found[0], min(found), max(found)))]

    print_table(
        "90% intervals on the shapes", ["Shape", "All rows", "Lowest quarter", "Highest quarter"], lines()
    )


def run(data: Path | None) -> None:
    quarters()
    seeds(table_folder(data))
