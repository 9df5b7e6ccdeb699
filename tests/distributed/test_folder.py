import json
import socket
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import kerceptron
from kerceptron._cli.main import app
from kerceptron.distributed import fit, predict
from tests.distributed.samples import dd, moons

pd = pytest.importorskip("pandas", reason="needs the dask extra")


def customers(seed=0):
    X, y = moons(1200, seed)
    town = np.where(np.arange(len(y)) < 1100, "Oslo", "Lima")
    return pd.DataFrame(
        {"pay": 1e4 * X[:, 0], "age": X[:, 1], "town": town, "left": np.array(["no", "yes"])[y]}
    )


@pytest.fixture
def folder(tmp_path):
    """Sorted by label, with an empty file, a gap, a row with no label and a label in another case."""
    frame, folder = customers(), tmp_path / "data"
    frame.loc[5, "age"], frame.loc[6, "left"], frame.loc[900, "left"] = np.nan, None, "YES"
    folder.mkdir()
    for number, (start, stop) in enumerate([(0, 0), (0, 400), (400, 800), (800, 1200)]):
        frame[start:stop].to_parquet(folder / f"part-{number}.parquet", index=False)
    (folder / "_SUCCESS").touch()
    return folder


def run(*arguments):
    return CliRunner().invoke(app, ["fit", *map(str, arguments)])


@pytest.mark.parametrize(
    ("options", "least"),
    [
        (["--budget", "50"], 0.9),
        (["--model", "linear"], 0.8),
        (["--model", "maxmargin", "--threshold", "0.4"], 0.9),
    ],
)
def test_a_folder_gives_a_judged_model(client, folder, tmp_path, options, least):
    result = run(folder, "--scheduler", client.scheduler.address, "-o", tmp_path / "m", "--json", *options)
    assert result.exit_code == 0, result.output
    report = json.loads(result.stdout)
    assert (report["rows"], report["classes"]) == (1199, ["no", "yes"])
    assert (report["numeric"], report["categorical"]) == (["pay", "age"], ["town"])
    assert report["accuracy"] > least
    model, later = kerceptron.load(tmp_path / "m"), customers(seed=1)
    assert model.encoding.categorical[0].values == ("Lima", "Oslo")
    assert (predict(model, dd.from_pandas(later, npartitions=2)).compute() == later["left"]).mean() > least


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda frame: frame.assign(pay=np.inf), "extra.parquet"),
        (lambda frame: frame.drop(columns="age"), "'age'"),
        (lambda frame: frame[["left", "pay", "age", "town"]], "--target"),
    ],
)
def test_a_bad_file_is_named(client, folder, spoil, message):
    spoil(customers()[:10]).to_parquet(folder / "x-extra.parquet")
    result = run(folder, "--scheduler", client.scheduler.address)
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.fixture
def closed_address():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{listener.getsockname()[1]}"


def test_an_unreachable_scheduler_is_a_plain_error(folder, closed_address, monkeypatch):
    monkeypatch.setattr("kerceptron.distributed._cluster.CONNECT_SECONDS", 0.3)
    result = run(folder, "--scheduler", closed_address)
    assert result.exit_code == 2
    assert f"Cannot reach a Dask scheduler at {closed_address!r}" in result.stderr


def test_what_a_cluster_cannot_do_is_refused_before_connecting(folder, closed_address):
    for arguments, message in [
        ([folder, "--model", "kernel"], "--model budget"),
        ([folder, "--model", "maxmargin", "--tune"], "--tune cannot"),
        ([folder, "--half-life", "9"], "--half-life cannot"),
        ([folder / "part-1.parquet"], "is no folder"),
    ]:
        result = run(*arguments, "--scheduler", closed_address)
        assert (result.exit_code, message in result.stderr) == (2, True), result.output


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "dask", None)
    with pytest.raises(ImportError, match="`dask` extra"):
        fit(kerceptron.Perceptron(), [[1], [2]], [0, 1])
