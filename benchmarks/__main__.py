import argparse
import warnings
from importlib import import_module
from pathlib import Path

from sklearn.exceptions import ConvergenceWarning

from benchmarks.harness import describe_machine

USUAL = ["engine", "ceilings", "perceptrons", "max_margin", "svm", "ridge", "streams"]
ON_REQUEST = [
    "tables",
    "ablation",
    "steadiness",
    "additive",
    "experiments",
    "jobs",
    "forecasts",
    "forecast_times",
    "large",
    "importances",
    "auto",
    "explain",
    "sweep",
    "first_run",
    "serving",
    "scaling",
    "budgets",
    "files",
    "readers",
    "page",
    "cluster",
    "gpu",
    "kernel_pca",
    "search",
    "wide",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure Kerceptron and its peers in one run.")
    parser.add_argument(
        "parts", nargs="*", help=f"by default {', '.join(USUAL)}; also {', '.join(ON_REQUEST)}"
    )
    parser.add_argument(
        "--data",
        type=Path,
        help="a folder of benchmark sets; by default, public or generated data",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - {*USUAL, *ON_REQUEST}:
        parser.error(f"there is no part called {', '.join(sorted(unknown))}")
    if arguments.data and not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder")
    warnings.simplefilter("ignore", ConvergenceWarning)  # Several parts stop after a set number of epochs.
    print(describe_machine())
    for part in arguments.parts or USUAL:
        import_module(f"benchmarks.{part}").run(arguments.data)
