"""The GPU: `apply` beside chunked PyTorch, and a fit beside the CPU. Run: python benchmarks/gpu.py [DATA]

It needs an NVIDIA card, the `cuda` extra and PyTorch. Every time includes the transfers, and no compiling.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Table
from sklearn.datasets import make_classification

from kerceptron import MaxMarginPerceptron, config_context
from kerceptron._core.estimator import fitted_state
from kerceptron._runtime.config import thread_count
from kerceptron.kernels import RBF, Kernel, Laplacian

ROWS = 1_000_000
TRIAL_ROWS = 32_768
# PyTorch gets the quickest of these, in kernel values held at once, and of its ways to write the kernel.
CHUNK_VALUES = (2**22, 2**25, 2**28)
GENERATED_ROWS = 70_000


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def rbf_by_product(x: Any, y: Any, gamma: float) -> Any:
    exponent = (-gamma * (y * y).sum(1)).addmm(x, y.T, alpha=2 * gamma)
    return exponent.sub_(gamma * (x * x).sum(1, keepdim=True)).exp_()


def rbf_by_cdist(x: Any, y: Any, gamma: float) -> Any:
    import torch

    return torch.cdist(x, y).square_().mul_(-gamma).exp_()


def laplacian_by_cdist(x: Any, y: Any, gamma: float) -> Any:
    import torch

    return torch.cdist(x, y, p=1).mul_(-gamma).exp_()


def laplacian_by_feature(x: Any, y: Any, gamma: float) -> Any:
    total = (x[:, 0, None] - y[:, 0]).abs_()
    for feature in range(1, x.shape[1]):
        total += (x[:, feature, None] - y[:, feature]).abs_()
    return total.mul_(-gamma).exp_()


PEERS = {RBF: (rbf_by_product, rbf_by_cdist), Laplacian: (laplacian_by_cdist, laplacian_by_feature)}


def chunked_torch(matrix: Callable[..., Any], values: int, gamma: float, *arrays: np.ndarray) -> np.ndarray:
    import torch

    X, Y, weights = (torch.from_numpy(array).cuda() for array in arrays)
    step, sums = int(values**0.5), torch.zeros_like(X[:, 0])
    for x, part in zip(X.split(step), sums.split(step), strict=True):
        for y, some_weights in zip(Y.split(step), weights.split(step), strict=True):
            part.addmv_(matrix(x, y, gamma), some_weights)
    return sums.cpu().numpy()


def compare_apply(kind: type[Kernel], features: int) -> list[str]:
    import torch

    generator, gamma = np.random.default_rng(0), 1 / features
    X, Y = generator.standard_normal((2, ROWS, features), np.float32)
    weights = generator.standard_normal(ROWS, np.float32)
    kernel, trial = kind(gamma=gamma), (X[:TRIAL_ROWS], Y[:TRIAL_ROWS], weights[:TRIAL_ROWS])

    with config_context(device="cuda"):
        kernel.apply(*trial)
        our_seconds, ours = timed(lambda: kernel.apply(X, Y, weights))
    peers = [partial(chunked_torch, matrix, size, gamma) for matrix in PEERS[kind] for size in CHUNK_VALUES]
    peer = min(peers, key=lambda peer: min(timed(partial(peer, *trial))[0] for _ in range(2)))
    peer_seconds, theirs = timed(lambda: peer(X, Y, weights))
    torch.cuda.empty_cache()

    exact = kernel.apply(X[:256].astype(np.float64), Y.astype(np.float64), weights)
    errors = (np.abs(sums[:256] - exact).max() / np.abs(exact).max() for sums in (ours, theirs))
    return [
        f"{kind.__name__}, {features} features",
        f"{our_seconds:.3f}",
        f"{peer_seconds:.3f}",
        f"{peer_seconds / our_seconds:.1f}x",
        f"{ROWS**2 / our_seconds:.2e}",
        " / ".join(f"{error:.0e}" for error in errors),
    ]


def digits(data: Path | None) -> tuple[str, np.ndarray, np.ndarray, int]:
    """A name, rows, labels, and how many of the rows are for training."""
    if data is None:
        X, y = make_classification(
            GENERATED_ROWS, 784, n_informative=40, n_classes=10, class_sep=2, random_state=0
        )
        return "Generated rows of MNIST's shape", X, y, len(X) * 6 // 7
    mnist = np.load(data / "mnist.npz")
    return "MNIST", mnist["X"] / 255, mnist["y"], int(mnist["n_train"])


def compare_fit(data: Path | None) -> Table:
    name, X, y, split = digits(data)
    table = Table("Device", "Fit (s)", "Speed-up", "Accuracy", "Same labels", "Precision")
    table.title = f"MaxMarginPerceptron(C=10). {name}: {split:,} rows, {thread_count()} threads"
    results = {}
    for device in ("cpu", "cuda"):
        with config_context(device=device):
            # Whether a fit takes float32 depends on its size, so compile for both.
            for rows in (split // 200, split // 20):
                MaxMarginPerceptron(C=10).fit(X[:rows], y[:rows])
            seconds, model = timed(partial(MaxMarginPerceptron(C=10).fit, X[:split], y[:split]))
            results[device] = seconds, model.predict(X[split:])
        (cpu_seconds, cpu_labels), labels = results["cpu"], results[device][1]
        shares = (f"{np.mean(labels == other):.4f}" for other in (y[split:], cpu_labels))
        table.add_row(
            device,
            f"{seconds:.2f}",
            f"{cpu_seconds / seconds:.1f}x",
            *shares,
            fitted_state(model).function.precision,
        )
    return table


def run(data: Path | None) -> None:
    try:
        with config_context(device="cuda"):
            RBF()([[0.0]])
        import torch
    except (ValueError, ImportError) as error:
        print(f"The GPU benchmark did not run. {error}")
        return
    table = Table("Kernel", "Ours (s)", "PyTorch (s)", "Speed-up", "Pairs a second", "Error: ours / PyTorch")
    table.title = f"apply in float32, {ROWS:,} rows a side, on {torch.cuda.get_device_name()}"
    for kind in PEERS:
        for features in (3, 16):
            table.add_row(*compare_apply(kind, features))
    Console().print(table)
    Console().print(compare_fit(data))


if __name__ == "__main__":
    run(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
