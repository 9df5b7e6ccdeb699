"""Fits on a local Dask cluster: accuracy, traffic, speed-up, little memory and a killed worker.

Run one part alone with `python -m benchmarks.cluster PART [DATA]`. The parts `ridge` and `learned` set the loss
of `KernelRidge` and of the learned kernel beside one machine's.
"""

import os
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cloudpickle
import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from sklearn.base import clone, is_classifier
from sklearn.metrics import log_loss, mean_squared_error

from benchmarks.harness import resident_megabytes
from kerceptron import (
    BudgetPerceptron,
    KernelRidge,
    LearnedKernelClassifier,
    LearnedKernelRegressor,
    MaxMarginPerceptron,
    Perceptron,
)
from kerceptron.distributed import fit
from kerceptron.distributed._cluster import Cluster, Job

MODELS = {"linear": Perceptron(), "budget": BudgetPerceptron(), "maxmargin": MaxMarginPerceptron(C=10)}
SPEED_ROWS = 5_000_000
# A worker's libraries alone take about 300 MB.
WORKER_BYTES = 640_000_000
# With pandas they take more, and Dask starts to spill at 60% of the limit.
FRAME_WORKER_BYTES = 1_000_000_000
# A frame of 2.4 GB, which two such workers cannot hold.
LARGE_FRAME = {"rows": 1_500_000, "blocks": 100, "spare": 193}
BLOCK_BYTES = 20_000_000
# One machine's KernelRidge is exact, and its time grows with the square of the rows.
EXACT_RIDGE_ROWS = 24_000


class CountingClient(Client):
    """Counts the rounds, and the pickled bytes that the fit sends to the workers and gets back."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.counts = None

    def submit(self, function, *arguments, **options):
        if self.counts is not None and isinstance(function, Job):
            self.counts["sent"] += len(cloudpickle.dumps(function))
            self.counts["rounds"] += function.__name__ == "same"
        return super().submit(function, *arguments, **options)

    def gather(self, futures, *arguments, **options):
        results = super().gather(futures, *arguments, **options)
        if self.counts is not None:
            self.counts["received"] += len(cloudpickle.dumps(results))
        return results

    def between_workers(self) -> int:
        return sum(self.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())


@contextmanager
def cluster_of(workers: int, memory_limit: int = 0) -> Iterator[CountingClient]:
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    options["scheduler_kwargs"] = {
        "dashboard_address": "127.0.0.1:0"
    }  # Its health page would take port 8787.
    with (
        # On a busy machine, LocalCluster would give up on a killed worker before it had restarted.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "5m"}),
        LocalCluster(n_workers=workers, memory_limit=memory_limit, **options) as cluster,
        CountingClient(cluster) as client,
    ):
        yield client


def generated(rows: int, features: int, seed: int) -> np.ndarray:
    """Normal rows. The last column is a noisy label: whether the first three lie outside a sphere."""
    generator = np.random.default_rng(seed)
    table = generator.standard_normal((rows, features + 1))
    table[:, -1] = np.linalg.norm(table[:, :3], axis=1) + 0.05 * table[:, -1] > 1.54
    return table


def lazily_generated(rows: int, features: int, blocks: int) -> tuple[da.Array, da.Array]:
    table = da.map_blocks(
        lambda block_id: generated(rows // blocks, features, seed=1 + block_id[0]),
        chunks=((rows // blocks,) * blocks, (features + 1,)),
        meta=np.empty((0, 0)),
    )
    return table[:, :-1], table[:, -1]


def generated_accuracy(model, features: int) -> float:
    test = generated(50_000, features, seed=0)
    return model.score(test[:, :-1], test[:, -1])


def splits(data: Path | None) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    for name in ("skin", "magic", "letter") if data else ("generated",):
        if data:
            stored = np.load(data / f"{name}.npz")
            X, y = stored["X"].astype(float), stored["y"]
        else:
            table = generated(40_000, 5, seed=0)
            X, y = table[:, :-1], table[:, -1]
        train, test = np.split(np.random.default_rng(0).permutation(len(y)), [3 * len(y) // 4])
        X = (X - X[train].mean(axis=0)) / X[train].std(axis=0)
        yield name, X[train], y[train], X[test], y[test]


def accuracy(data: Path | None) -> None:
    """Traffic is in megabytes. That of the workers is all that they serve: the shuffle, and results too."""
    print("Two workers, eight partitions; mean accuracy of three seeds; traffic of the last, in MB")
    print(
        f"{'data':<10}{'order':<9}{'model':<10}{'one':>7}{'cluster':>8}{'agree':>8}"
        f"{'rounds':>7}{'rows':>7}{'sent':>7}{'back':>7}{'served':>7}"
    )
    with cluster_of(2) as client:
        for name, X, y, X_test, y_test in splits(data):
            for kind, model in MODELS.items():
                seeded = [clone(model).set_params(random_state=seed) for seed in range(3)]
                here = np.array([clone(one).fit(X, y).predict(X_test) for one in seeded])
                for order, rows in (
                    ("shuffled", np.arange(len(y))),
                    ("sorted", np.argsort(y, kind="stable")),
                ):
                    lazy = [da.from_array(a[rows], chunks=(-(-len(y) // 8), *a.shape[1:])) for a in (X, y)]
                    there = []
                    for one in seeded:
                        client.counts, before = Counter(), client.between_workers()
                        there.append(fit(clone(one), *lazy, client).predict(X_test))
                    counts, served = client.counts, client.between_workers() - before
                    print(
                        f"{name:<10}{order:<9}{kind:<10}{(here == y_test).mean():>7.2%}"
                        f"{(np.array(there) == y_test).mean():>8.2%}{(here == there).mean():>8.2%}"
                        f"{counts['rounds']:>7}{X.nbytes / 1e6:>7.2f}{counts['sent'] / 1e6:>7.2f}"
                        f"{counts['received'] / 1e6:>7.2f}{served / 1e6:>7.2f}",
                        flush=True,
                    )


def speed(data: Path | None, rows: int = SPEED_ROWS) -> None:
    seconds = {}
    for workers in (1, 2):
        with cluster_of(workers) as client:
            # Imports and compiled code.
            fit(BudgetPerceptron(), *lazily_generated(40_000, 10, blocks=4), client)
            start = time.perf_counter()
            model = fit(BudgetPerceptron(), *lazily_generated(rows, 10, blocks=20), client)
            seconds[workers] = time.perf_counter() - start
        print(
            f"{workers} worker(s), {rows:,} rows: {seconds[workers]:.1f} s, {generated_accuracy(model, 10):.2%}"
        )
    print(f"Two workers against one: {seconds[1] / seconds[2]:.2f}x (target 1.6x)")


def memory(data: Path | None, features: int = 250) -> None:
    blocks = 4 * 2 * WORKER_BYTES // BLOCK_BYTES
    X, y = lazily_generated(blocks * (BLOCK_BYTES // (8 * features)), features, blocks)
    scales = np.where(np.arange(features) < 3, 1, 0.01)  # The other features are there for their bytes.
    with cluster_of(2, WORKER_BYTES) as client:
        workers = set(client.nthreads())
        model = fit(BudgetPerceptron(budget=100), X * scales, y, client)
        test = generated(20_000, features, seed=0)
        print(
            f"{X.nbytes / 1e9:.1f} GB on two workers of {WORKER_BYTES / 1e9} GB each: completed "
            f"{model.n_rows_seen_:,} rows, with {len(workers - set(client.nthreads()))} worker(s) lost; "
            f"accuracy {model.score(test[:, :-1] * scales, test[:, -1]):.2%}"
        )


@contextmanager
def killing_a_worker(client: Client, in_round: int) -> Iterator[None]:
    """SIGKILL, just after that round's tasks have gone out."""
    share, victim, rounds = Cluster.share, min(client.run(os.getpid).values()), []
    killer = threading.Timer(0.01, os.kill, (victim, signal.SIGKILL))

    def counted_share(cluster: Cluster, value: object) -> object:
        rounds.append(None)
        if len(rounds) == in_round:
            killer.start()
        return share(cluster, value)

    Cluster.share = counted_share
    try:
        yield
    finally:
        Cluster.share = share
    killer.join()


def killed_worker(data: Path | None) -> None:
    name, X, y, X_test, y_test = next(splits(data))
    lazy = [da.from_array(a, chunks=(-(-len(y) // 8), *a.shape[1:])) for a in (X, y)]
    with cluster_of(2) as client:
        for kind, model in MODELS.items():
            client.wait_for_workers(2, timeout=300)
            workers, calm = set(client.nthreads()), fit(clone(model), *lazy, client)
            with killing_a_worker(client, in_round=2):
                shaken = fit(clone(model), *lazy, client)
            print(
                f"{name}, {kind}: {calm.score(X_test, y_test):.3%} undisturbed, "
                f"{shaken.score(X_test, y_test):.3%} with {len(workers - set(client.nthreads()))} worker killed"
            )


def friedman(rows: int, seed: int, spare: int = 0) -> pd.DataFrame:
    """Friedman's first function of five numbers, plus a town's effect and noise of variance 1.

    The `spare` columns are constant. They are there for their bytes.
    """
    generator = np.random.default_rng(seed)
    a, b, c, d, e = numbers = generator.random((5, rows))
    town = generator.integers(4, size=rows)
    y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e + town + generator.normal(size=rows)
    frame = pd.DataFrame(np.column_stack([*numbers, np.zeros((rows, spare))])).add_prefix("x")
    return frame.assign(town=np.array(["Oslo", "Lima", "Pune", "Cork"])[town], y=y)


def task_of(frame: pd.DataFrame, model) -> tuple[pd.DataFrame, pd.Series]:
    """Return what the model learns from: `KernelRidge` needs numbers, and a classifier gets two classes."""
    X = frame.drop(columns="y")
    if isinstance(model, KernelRidge):
        X["town"] = X["town"].map({"Oslo": 0.0, "Lima": 0.3, "Pune": 0.6, "Cork": 0.9})
    return X, frame["y"] > 16 if is_classifier(model) else frame["y"]


def compare_losses(
    client: Client, model, rows: int, blocks: int, spare: int = 0, centres: int | None = None
) -> None:
    """One machine learns from the same rows without the spare columns."""

    def block(number: int, spare: int = spare) -> pd.DataFrame:
        X, y = task_of(friedman(rows // blocks, 1 + number, spare), model)
        return X.assign(y=y)

    def loss(fitted, spare: int) -> float:
        X, y = task_of(friedman(20_000, 0, spare), model)
        return (
            log_loss(y, fitted.predict_proba(X))
            if is_classifier(model)
            else mean_squared_error(y, fitted.predict(X))
        )

    table, workers = dd.from_map(block, range(blocks), meta=block(0)[:0]), set(client.nthreads())
    there = fit(clone(model), table.drop(columns="y"), table["y"], client, centres=centres)
    lost, peak = len(workers - set(client.nthreads())), max(client.run(peak_bytes).values())
    whole = pd.concat([block(number, 0) for number in range(blocks)])
    if isinstance(model, KernelRidge) and rows > EXACT_RIDGE_ROWS:
        whole = whole[:EXACT_RIDGE_ROWS]
    here = clone(model).fit(whole.drop(columns="y"), whole["y"])
    ours, theirs = loss(there, spare), loss(here, 0)
    print(
        f"{type(model).__name__:<24}{rows:>9,}{8e-9 * rows * (7 + spare):>6.2f}{len(there.support_):>8}{ours:>9.4f}"
        f"{theirs:>9.4f}{len(whole):>9,}{ours / theirs - 1:>+8.1%}{peak / 1e9:>9.2f}{lost:>6}",
        flush=True,
    )


def peak_bytes() -> float:
    # Not ru_maxrss: a restarted worker would inherit the client's.
    return 2**20 * resident_megabytes("VmHWM")


@contextmanager
def comparing_losses() -> Iterator[Client]:
    """The loss is the squared error or the log loss on 20,000 new rows. The target is +2% at most."""
    print(f"Two workers of {FRAME_WORKER_BYTES / 1e9} GB each; `peak` is the most that one has taken, in GB")
    print(
        f"{'model':<24}{'rows':>9}{'GB':>6}{'centres':>8}{'cluster':>9}{'one':>9}"
        f"{'its rows':>9}{'more':>8}{'peak':>9}{'lost':>6}"
    )
    with cluster_of(2, FRAME_WORKER_BYTES) as client:
        yield client


def ridge(data: Path | None) -> None:
    model = KernelRidge(0.1, kernel="rbf", gamma=1, fit_intercept=True)
    with comparing_losses() as client:
        compare_losses(client, model, EXACT_RIDGE_ROWS, blocks=8)
        compare_losses(client, model, **LARGE_FRAME, centres=300)


def learned(data: Path | None) -> None:
    with comparing_losses() as client:
        compare_losses(client, LearnedKernelRegressor(), **LARGE_FRAME)
        with killing_a_worker(client, in_round=8):
            compare_losses(client, LearnedKernelClassifier(), 200_000, blocks=8)


PARTS = {part.__name__: part for part in (accuracy, speed, memory, killed_worker, ridge, learned)}


def run(data: Path | None) -> None:
    for part in PARTS.values():
        part(data)
        print()


if __name__ == "__main__":
    PARTS[sys.argv[1]](Path(sys.argv[2]) if sys.argv[2:] else None)
