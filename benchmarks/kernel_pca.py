"""KernelPCA beside scikit-learn's, and on more rows than that can take.

    python -m benchmarks.kernel_pca SECTION [DATA]

On two cores `peer` and `large` each take under a minute. Run `large` alone, since it reports the process's peak.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import decomposition

from benchmarks import datasets
from benchmarks.harness import measure, print_table, resident_megabytes
from kerceptron.features import KernelPCA


def peer_row(data: Path | None, name: str, components: int, solver: str, rows: int) -> list:
    X = (split := datasets.load(data, name, rows)).X
    KernelPCA(components, kernel="rbf").fit(X[:1500])  # Compiles.
    ours = measure(partial(KernelPCA(components, kernel="rbf").fit_transform, X), patience=1.5)
    peer = decomposition.KernelPCA(components, kernel="rbf", eigen_solver=solver)
    theirs = measure(partial(peer.fit_transform, X), repeats=1)
    difference = float(abs(ours.result - theirs.result).max() / abs(theirs.result).max())
    times = ours.seconds, theirs.seconds, theirs.seconds / ours.seconds
    return [split.name, f"{len(X):,}", components, solver, *times, difference]


def peer(data: Path | None, rows: int = 10_000) -> None:
    # From ten components, scikit-learn's "auto" is its dense solver, which takes minutes. ARPACK is its best.
    cases = [("magic", 2, "auto"), ("letter", 5, "auto"), ("ijcnn1", 9, "auto"), ("magic", 30, "arpack")]
    found = [peer_row(data, *case, rows) for case in cases]
    header = [
        "Set",
        "Rows",
        "Components",
        "Their solver",
        "Ours, s",
        "Theirs, s",
        "Ratio",
        "Largest difference",
    ]
    ratios = [row[6] for row in found]
    title = f"KernelPCA with RBF (target: 10 times as fast): median {np.median(ratios):.1f}, worst {min(ratios):.1f}"
    print_table(title, header, found)


def large(data: Path | None, rows: int = 100_000) -> None:
    X, model = datasets.checkerboard(rows)[0], KernelPCA(10, kernel="rbf")
    seconds = measure(partial(model.fit_transform, X), repeats=1).seconds
    print_table(
        f"{model!r} on {rows:,} points of a square (target: under 1.5 GB)",
        ["Seconds", "The process's peak, GB"],
        [[seconds, resident_megabytes("VmHWM") * 2**20 / 1e9]],
    )


SECTIONS = {"large": large, "peer": peer}


def run(data: Path | None) -> None:
    for section in SECTIONS.values():
        section(data)


if __name__ == "__main__":
    SECTIONS[sys.argv[1]](Path(sys.argv[2]) if sys.argv[2:] else None)
