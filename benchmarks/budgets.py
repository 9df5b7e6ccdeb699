"""Accuracy against the budget."""

from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.charts import save_chart
from benchmarks.harness import print_table
from benchmarks.streams import GAMMAS, budget_pass, nystroem_pass, shuffled_batches
from kerceptron import MaxMarginPerceptron, compress

BUDGETS = (25, 50, 100, 250, 500, 1000)


def run(data: Path | None) -> None:
    panels = {}
    for name, gamma in GAMMAS.items():
        split = datasets.load(data, name)
        batches, classes = shuffled_batches(split, 0), np.unique(split.y)
        full = MaxMarginPerceptron(C=10, gamma=gamma).fit(split.X, split.y)
        models = {
            "BudgetPerceptron, one pass": [
                budget_pass(batches, classes, gamma, budget) for budget in BUDGETS
            ],
            "compress(MaxMarginPerceptron)": [compress(full, budget) for budget in BUDGETS],
            "Nystroem + SGD, one pass": [
                nystroem_pass(batches, classes, gamma, budget) for budget in BUDGETS
            ],
        }
        panels[split.name] = lines = {
            label: {
                budget: 100 * model.score(split.X_test, split.y_test)
                for budget, model in zip(BUDGETS, fitted, strict=True)
            }
            for label, fitted in models.items()
        }
        rows = ([label, *points.values()] for label, points in lines.items())
        print_table(f"Accuracy on {split.name}, %", ["Budget", *map(str, BUDGETS)], rows)
    save_chart("budgets", panels, "budget", "test accuracy, %", "linear")
