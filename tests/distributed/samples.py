import os
from contextlib import contextmanager

import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_moons
from typer.testing import CliRunner

from kerceptron._cli.main import app
from kerceptron.distributed._cluster import Cluster

da = pytest.importorskip("dask.array", reason="needs the dask extra")
dd = pytest.importorskip("dask.dataframe", reason="needs the dask extra")
pd = pytest.importorskip("pandas", reason="needs the dask extra")


def sorted_by_label(X, y):
    order = np.argsort(y, kind="stable")
    return X[order], y[order]


def moons(rows=5000, seed=0):
    return sorted_by_label(*make_moons(rows, noise=0.25, random_state=seed))


def blobs(rows=4500, seed=0):
    return sorted_by_label(*make_blobs(rows, centers=[[0, 0], [3, 0], [0, 3], [3, 3]], random_state=seed))


def lazy(*arrays, partitions=4):
    return [da.from_array(a, chunks=(-(-a.shape[0] // partitions), *a.shape[1:])) for a in arrays]


def customers(seed=0):
    X, y = moons(1200, seed)
    town = np.where(np.arange(len(y)) < 1100, "Oslo", "Lima")
    return pd.DataFrame(
        {"pay": 1e4 * X[:, 0], "age": X[:, 1], "town": town, "left": np.array(["no", "yes"])[y]}
    )


def houses(rows, seed=0):
    """A raw table with missing values, and three labels: a number, two classes and three."""
    random = np.random.default_rng(seed)
    area, age = random.uniform(30, 200, rows), random.normal(size=rows)
    town = random.choice(["Oslo", "Lima", "Pune"], rows)
    price = area * np.where(town == "Oslo", 2, 1) + 30 * np.sin(2 * age) + random.normal(0, 25, rows)
    frame = pd.DataFrame(
        {"area": area, "age": np.where(random.random(rows) < 0.05, np.nan, age), "town": town}
    )
    band = np.array(["low", "middle", "top"])[np.digitize(price, [100, 190])]
    return frame, {"price": price, "dear": np.where(price > 160, "yes", "no"), "band": band}


def write_folder(frame, folder, files=3):
    folder.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), files)):
        frame.iloc[rows].to_parquet(folder / f"part-{number}.parquet", index=False)
    return folder


@contextmanager
def killing_a_worker(client, monkeypatch, at_share):
    """Kill the worker that holds the most, as the client sends out that value. Its nanny starts another."""
    share, shared, pids = Cluster.share, [], client.run(os.getpid)

    def kill_then_share(cluster, value):
        shared.append(value)
        if len(shared) == at_share:
            held = client.has_what()
            os.kill(pids[max(pids, key=lambda worker: len(held[worker]))], 9)
        return share(cluster, value)

    with monkeypatch.context() as patch:
        patch.setattr(Cluster, "share", kill_then_share)
        yield
    assert len(set(pids) - set(client.nthreads())) == 1
    client.wait_for_workers(2, timeout=300)


def run(*arguments, command="fit"):
    return CliRunner().invoke(app, [command, *map(str, arguments)])
