"""What each part of the learned model buys: the loss without it, over the loss with it, on three seeds.

A part earns its place with 0.5% on the mean, or 3% on some table or shape. Tables are cut to 2,000 training rows.
`python -m benchmarks.ablation --data FOLDER "sharp steps"` switches off only that part.
"""

import argparse
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from joblib import Parallel, delayed

from benchmarks.harness import geometric_mean, print_table
from benchmarks.public_tables import table_folder
from benchmarks.shapes import SHAPES
from benchmarks.table_protocol import Split, Table, ours, tables_in
from benchmarks.tables import FOLDERS

SEEDS, MOST_ROWS, MOST_CLASSES = range(3), 2000, 10
# Each part has the settings under `kerceptron._learned` that switch it off, and the tables that it can affect.
PARTS: dict[str, tuple[dict[str, Any], str]] = {
    "the kernel and the pairs": ({"plan.Plan.has_interactions": False}, "all"),
    "pairs": ({"fit.pairs.MOST_PAIRS": 0}, "all"),
    "cells": ({"plan.Plan.has_cells": False}, "large"),
    "the log link": ({"fit.alone.LINK_GAIN": np.inf}, "numbers"),
    "straight curves": ({"lift.straight.MOST_FEATURES": 0}, "tiny"),
    "learned weights in the blend": (
        {f"fit.blend.{name}": 1e9 for name in ("LEAST_FIRMNESS", "SHARE_PRIOR", "CELL_PRIOR")}
        | {"fit.blend.USUAL": np.array([1, 0.75, 1])},
        "all",
    ),
    "curves": ({"fit.additive.MOST_KNOTS": 0}, "all"),
    "sharp steps": ({"lift.knots.LEAST_F": np.inf}, "all"),
    "effects of recurring values": ({"fit.bases.MOST_REPEATED_VALUES": 0}, "all"),
    "mixing": ({"lift.curves.MOST_MIXED": 0}, "all"),
    "sharpening": ({"fit.stages.SHARPENING": 0}, "all"),
    "a shared variance for columns that are much alike": ({"fit.evidence.COPY_PULL": 0}, "tiny"),
}


def _tables(data: Path | None) -> Iterator[tuple[Table, Split]]:
    real = [(table, next(table.splits())) for table in tables_in(table_folder(data) / "tables", *FOLDERS)]
    for table, (train, test) in [
        *real,
        *((table, splits[0]) for table, splits in (s.table(0) for s in SHAPES)),
    ]:
        if not table.classify or len(np.unique(table.y)) <= MOST_CLASSES:
            yield table, (train[:MOST_ROWS], test)


def _can_affect(scope: str, table: Table, rows: int) -> bool:
    return {"all": True, "large": rows > 1000, "tiny": rows <= 400, "numbers": not table.classify}[scope]


def mean_loss(table: Table, split: Split, settings: dict[str, Any]) -> float:
    losses = []
    with ExitStack() as patches, warnings.catch_warnings(action="ignore"):
        for name, value in settings.items():
            patches.enter_context(patch(f"kerceptron._learned.{name}", value))
        for seed in SEEDS:
            model, X = ours(table)
            table.fit(model.set_params(random_state=seed, n_jobs=1), X, split[0])
            losses.append(table.loss(split[1], table.answers(model, X.iloc[split[1]])))
    return float(np.mean(losses))


def run(data: Path | None, parts: Sequence[str] = ()) -> None:
    tables, each = list(_tables(data)), Parallel(n_jobs=-1)
    whole = np.array(each(delayed(mean_loss)(*pair, {}) for pair in tables))

    def lines() -> Iterator[list[str]]:
        for name in parts or PARTS:
            (settings, scope), ratios = PARTS[name], np.ones(len(tables))
            affected = [
                place
                for place, (table, split) in enumerate(tables)
                if _can_affect(scope, table, len(split[0]))
            ]
            ratios[affected] = (
                each(delayed(mean_loss)(*tables[place], settings) for place in affected) / whole[affected]
            )
            worst = f"{ratios.max():.3f} ({tables[ratios.argmax()][0].name})"
            yield [name, f"{geometric_mean(ratios):.3f}", f"{np.median(ratios):.3f}", worst]

    print_table(f"Loss on {len(tables)} tables and shapes", ["Without", "Mean", "Median", "Worst"], lines())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--data", type=Path)
    arguments = parser.parse_args()
    run(arguments.data, arguments.parts)
