"""What is refused before any cluster is reached."""

import socket
import sys

import pytest

import kerceptron
from kerceptron.distributed import fit
from tests.distributed.samples import run


@pytest.fixture
def closed_address():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def silent_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"tcp://127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize("kind", ["closed_address", "silent_address"])
def test_an_unreachable_scheduler_is_a_plain_error(folder, kind, request, monkeypatch):
    address = request.getfixturevalue(kind)
    monkeypatch.setattr("kerceptron.distributed._cluster.CONNECT_SECONDS", 0.3)
    result = run(folder, "--scheduler", address)
    assert result.exit_code == 2
    assert f"Cannot reach a Dask scheduler at {address!r}" in result.stderr


def test_what_a_cluster_cannot_do_is_refused_before_connecting(folder, closed_address):
    for arguments, message in [
        ([folder, "--model", "kernel"], "--model budget"),
        ([folder, "--model", "maxmargin", "--tune"], "--tune cannot"),
        ([folder, "--model", "linear", "--time", "age"], "--time cannot"),
        ([folder, "--half-life", "9"], "--half-life cannot"),
        ([folder / "part-1.parquet"], "is no folder"),
    ]:
        result = run(*arguments, "--scheduler", closed_address)
        assert (result.exit_code, message in result.stderr) == (2, True), result.output


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "dask", None)
    with pytest.raises(ImportError, match="`dask` extra"):
        fit(kerceptron.Perceptron(), [[1], [2]], [0, 1])
