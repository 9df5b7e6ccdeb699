import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_moons
from typer.testing import CliRunner

from kerceptron._cli.main import app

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


def run(*arguments):
    return CliRunner().invoke(app, ["fit", *map(str, arguments)])
