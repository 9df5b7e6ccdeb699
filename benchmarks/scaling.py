"""Time against rows, on a checkerboard."""

from functools import partial
from pathlib import Path

from sklearn.svm import SVC

from benchmarks.charts import save_chart
from benchmarks.datasets import checkerboard
from benchmarks.harness import measure, print_table, resident_megabytes
from benchmarks.peers import SETTINGS
from kerceptron import BudgetPerceptron, MaxMarginPerceptron, Perceptron

SIZES = (10_000, 100_000, 1_000_000)
LEARNERS = {
    "Perceptron, 5 epochs": (Perceptron(max_iter=5), SIZES),
    "BudgetPerceptron": (BudgetPerceptron(gamma=8), SIZES),
    "MaxMarginPerceptron": (MaxMarginPerceptron(gamma=8, C=10), SIZES),
    "SVC": (SVC(gamma=8, **SETTINGS), SIZES[:2]),
}


def run(data: Path | None) -> None:
    test, lines, rows = checkerboard(20_000, seed=1), {}, []
    for name, (model, sizes) in LEARNERS.items():
        model.fit(*checkerboard(sizes[0]))
        lines[name] = {}
        for size in sizes:
            lines[name][size] = seconds = measure(partial(model.fit, *checkerboard(size))).seconds
            growth = seconds / lines[name][size // 10] if size > sizes[0] else ""
            peak = round(resident_megabytes("VmHWM"))
            rows.append([name, f"{size:,}", seconds, growth, f"{100 * model.score(*test):.2f}%", peak])
    header = ["Learner", "Rows", "Seconds", "Times the last", "Accuracy", "Whole process's peak MB"]
    print_table("A 4 x 4 checkerboard, standardised, gamma=8, C=10", header, rows)
    save_chart("scaling", {"A 4 x 4 checkerboard": lines}, "rows", "seconds to fit", "log")
