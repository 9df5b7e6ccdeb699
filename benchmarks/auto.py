"""`kerceptron auto`: its time, the honesty of its report, and free text.

A section runs alone with `python -m benchmarks.auto SECTION --data FOLDER`. On two cores, `process` takes
about 3 minutes, `honesty` 8, and `text` under 1.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import print_table
from benchmarks.table_protocol import Table, tables_in
from kerceptron.tables import evaluate_file, fit_file

HONESTY_ROWS = 1000
# Five folds and no final model, so this does less than `auto`.
CATBOOST_SCRIPT = """
import sys
import pandas as pd
from catboost import CatBoostClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

frame = pd.read_csv(sys.argv[1])
X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
words = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
areas = []
for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
    model = CatBoostClassifier(cat_features=words, verbose=0, allow_writing_files=False)
    model.fit(X.iloc[train], y.iloc[train])
    areas.append(roc_auc_score(y.iloc[test], model.predict_proba(X.iloc[test])[:, 1]))
print(sum(areas) / 5)
"""


def timed(*arguments: Any) -> tuple[float, Any]:
    """Return the seconds that a Python process takes, and the JSON that it prints."""
    start = time.perf_counter()
    printed = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, check=True).stdout
    return time.perf_counter() - start, json.loads(printed)


def auto(path: Path, *flags: Any) -> tuple[float, Any]:
    return timed("-m", "kerceptron", "auto", path, "--json", *flags)


def process(data: Path) -> None:
    path = data / "tables/classification/telco_churn.csv"
    auto(data / "tables/classification/credit_g.csv")  # Compiles.
    peer, peer_auc = timed("-c", CATBOOST_SCRIPT, path)

    def rows() -> Iterator[list[Any]]:
        for seed in range(3):
            seconds, report = auto(path, "--seed", seed)
            logistic = report["baselines"]["logistic_regression"]["auc"]
            yield [seed, seconds, seconds / peer, f"{report['auc']:.4f}", f"{report['auc'] - logistic:+.4f}"]

    print_table(
        f"telco_churn, whole processes. CatBoost in five folds: {peer:.1f} s, AUC {peer_auc:.4f}. "
        "Targets: under 0.5, and at least -0.003",
        ["Seed", "Seconds", "Over CatBoost's", "AUC", "Less the logistic regression's"],
        rows(),
    )


def told_and_fresh(table: Table, most_rows: int) -> list[dict[str, float]]:
    """Return the mean figures of two reports, and of their models on each other's rows.

    Both figures then come from the same rows, so a few hard ones cannot pass for a bias.
    """
    random, frame = np.random.default_rng(0), table.X.assign(label=table.y)
    copies = pd.factorize(pd.util.hash_pandas_object(table.X, index=False))[0]
    order = random.permutation(len(frame))
    side = (random.permutation(copies.max() + 1) % 2)[copies[order]]
    halves = [frame.iloc[order[side == half][:most_rows]].reset_index(drop=True) for half in (0, 1)]
    task: Any = "classify" if table.classify else "regress"
    results = [fit_file(half, model="auto", task=task) for half in halves]
    told = [result.report for result in results]
    fresh = [evaluate_file(result.model, other) for result, other in zip(results, halves[::-1], strict=True)]
    return [
        pd.DataFrame([report.scores.figures() for report in reports], dtype=float).mean().to_dict()
        for reports in (told, fresh)
    ]


def honesty(data: Path, most_rows: int = HONESTY_ROWS) -> None:
    gaps: dict[str, list[float]] = {"accuracy": [], "rmse": []}

    def rows() -> Iterator[list[Any]]:
        for table in tables_in(data / "tables", "regression", "classification"):
            (told, fresh), name = told_and_fresh(table, most_rows), "accuracy" if table.classify else "rmse"
            gaps[name].append(100 * (told[name] - fresh[name]) / (1 if table.classify else fresh[name]))
            coverage = "" if table.classify else f"{told['coverage']:.1%}, {fresh['coverage']:.1%}"
            yield [
                table.name,
                name,
                f"{told[name]:.4g}",
                f"{fresh[name]:.4g}",
                f"{gaps[name][-1]:+.1f}",
                coverage,
            ]

    print_table(
        f"Two halves of up to {most_rows:,} rows each: their reports, against their models on the other half",
        ["Table", "Figure", "Reported", "Fresh", "Gap (points, or % of RMSE)", "Coverage: reported, fresh"],
        rows(),
    )
    for (name, found), target in zip(gaps.items(), (1, 2), strict=True):
        error = np.std(found, ddof=1) / np.sqrt(len(found))
        print(
            f"Bias in {name}: {np.mean(found):+.2f}, with a standard error of {error:.2f} (target: within "
            f"{target}). Single tables: {min(found):+.1f} to {max(found):+.1f}."
        )


def text(data: Path) -> None:
    def rows() -> Iterator[list[Any]]:
        for seed in range(3):
            seconds, report = auto(data / "tables/text/sms_spam.csv", "--target", "type", "--seed", seed)
            rivals = (report["baselines"][name] for name in ("logistic_regression", "gradient_boosting"))
            yield [seed, seconds, *(f"{figures['accuracy']:.2%}" for figures in (report, *rivals))]

    header = ["Seed", "Seconds", "Accuracy", "Logistic regression", "Gradient boosting"]
    print_table("The SMS file, naming only the target. Target: 98.5%", header, rows())


SECTIONS = {"process": process, "honesty": honesty, "text": text}


def run(data: Path | None, sections: list[str] | None = None) -> None:
    for name in sections or SECTIONS:
        if data is None:
            print(f"\nSkipped {name}, which needs the tables of --data.")
        else:
            SECTIONS[name](data)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--data", type=Path)
    arguments = parser.parse_args()
    run(arguments.data, arguments.sections)
