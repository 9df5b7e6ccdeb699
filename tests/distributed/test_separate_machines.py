"""A scheduler and workers from Dask's own commands, each with its own folders, as on real machines."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import kerceptron
from kerceptron import KernelRidge, svm
from kerceptron.distributed import fit, predict
from tests.distributed.samples import houses, lazy, moons, run, write_folder

distributed = pytest.importorskip("distributed", reason="needs the dask extra")
pytestmark = pytest.mark.slow

OWN_FOLDERS = ("HOME", "TMPDIR", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "DASK_TEMPORARY_DIRECTORY")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def start(stack, home, *arguments):
    environment = os.environ | {name: str(home / name.lower()) for name in OWN_FOLDERS}
    for name in OWN_FOLDERS:
        Path(environment[name]).mkdir(parents=True)
    # The package is found as here, which on real machines is by installing it.
    environment["PYTHONPATH"] = str(Path(kerceptron.__file__).parents[1])
    log = stack.enter_context((home / "log").open("w"))
    command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
    process = stack.enter_context(
        subprocess.Popen(command, cwd=home, env=environment, stdout=log, stderr=log)
    )
    stack.callback(process.kill)
    return process


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    root = tmp_path_factory.mktemp("machines")
    with ExitStack() as stack:
        scheduler = start(
            stack, root / "scheduler", "scheduler", "--port", "0", "--scheduler-file", "address"
        )
        card = root / "scheduler" / "address"
        while not (card.exists() and card.read_text().endswith("}")):
            assert scheduler.poll() is None, (root / "scheduler" / "log").read_text()
            time.sleep(0.1)
        address = json.loads(card.read_text())["address"]
        for name in ("first", "second"):
            start(
                stack, root / name, "worker", address, "--nthreads", "1", "--no-nanny", "--memory-limit", "0"
            )
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=300)
        yield client, root


def test_fits_need_no_shared_folder(machines):
    (client, root), (X, y) = machines, moons(600)
    assert sorted(client.run(os.getcwd).values()) == [str(root / "first"), str(root / "second")]
    for model, options in [(svm.SVC(), {}), (KernelRidge(kernel="rbf"), {"centres": 60})]:
        there = fit(clone(model), *lazy(X, y), client, **options)
        answers = client.compute(predict(there, *lazy(X)), sync=True)
        assert np.abs(answers - model.fit(X, y).predict(X)).mean() < 0.005
    assert any(root.glob("*/numba_cache_dir/**/*.nbc")), "No worker compiled for itself."


def test_auto_reads_a_folder_that_all_see_and_names_a_worker_that_does_not(machines, tmp_path, monkeypatch):
    (client, root), (frame, labels) = machines, houses(1200)
    monkeypatch.setattr("kerceptron.distributed._ridge.SAMPLE_ROWS", 400)
    folder = write_folder(frame.assign(dear=labels["dear"]), tmp_path / "data")
    arguments = folder, "--scheduler", client.scheduler.address, "--json"
    result = run(*arguments, command="auto")
    assert result.exit_code == 0, result.output
    assert json.loads(result.stdout)["accuracy"] > 0.85

    # On one computer, only a relative path can mean another place to each process.
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "kerceptron.tables._workflows.folder_survey.parquet_files", lambda _: [*Path("data").iterdir()]
    )
    (root / "first" / "data").symlink_to(folder)
    [blind] = [worker for worker, place in client.run(os.getcwd).items() if place.endswith("second")]
    result = run(*arguments, command="auto")
    assert result.exit_code == 2
    assert f"1 of 2 workers, such as {blind}, cannot see data/part-" in result.stderr
