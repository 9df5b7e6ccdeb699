"""`feature_importances_` beside permutation importance on fresh rows, with a column of noise added."""

import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from sklearn.inspection import permutation_importance

from benchmarks.harness import print_table
from benchmarks.table_protocol import Table, ours

TABLES = (
    "regression/diamonds",
    "regression/ames",
    "classification/telco_churn",
    "classification/credit_scoring",
    "regression/insurance",
)
# A column matters if it has this share of the importance on fresh rows.
MATTERS = 0.01


def lines(data: Path) -> Iterator[list]:
    for name in TABLES:
        table = Table.read(data / "tables" / f"{name}.csv")
        table = replace(table, X=table.X.assign(noise=np.random.default_rng(0).normal(size=len(table.y))))
        train, test = next(table.splits())
        models = [
            table.fit(ours(table)[0].set_params(random_state=seed), table.X, train) for seed in range(5)
        ]
        scoring = "neg_log_loss" if table.classify else "neg_mean_squared_error"
        with warnings.catch_warnings(action="ignore"):
            fresh = permutation_importance(
                models[0], table.X.iloc[test], table.y[test], scoring=scoring, n_repeats=3, random_state=0
            ).importances_mean
        matters = fresh > MATTERS * fresh.clip(min=0).sum()
        shares = np.array([model.feature_importances_ for model in models])
        firsts = Counter(table.X.columns[shares.argmax(axis=1)])
        yield [
            table.name,
            int(matters.sum()),
            float(spearmanr(shares[0, matters], fresh[matters]).statistic),
            ", ".join(f"{column} {count}" for column, count in firsts.most_common()),
            f"{shares[:, -1].max():.2%}",
        ]


def run(data: Path | None) -> None:
    if data is None:
        print("The importances need --data.")
        return
    header = ["Table", "Columns that matter", "Rank correlation", "First under five seeds", "Noise, at most"]
    print_table("Importances", header, lines(data))
