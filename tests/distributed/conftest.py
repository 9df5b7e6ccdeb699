import numpy as np
import pytest


@pytest.fixture(scope="module")
def client():
    """Two real worker processes on loopback."""
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    dask = pytest.importorskip("dask")
    settings = {
        # On a busy machine, LocalCluster would give up on a killed worker before it had restarted.
        "distributed.deploy.lost-worker-timeout": "5m",
        "distributed.worker.profile.enabled": False,
        "distributed.admin.tick.interval": "1s",
    }
    with (
        dask.config.set(settings),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # Its health page would take port 8787.
            memory_limit=0,
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def folder(tmp_path):
    """Sorted by label, with an empty file, a gap, a row with no label and a label in another case."""
    from tests.distributed.samples import customers  # It skips without the extra, which a conftest must not.

    frame, folder = customers(), tmp_path / "data"
    frame.loc[5, "age"], frame.loc[6, "left"], frame.loc[900, "left"] = np.nan, None, "YES"
    folder.mkdir()
    for number, (start, stop) in enumerate([(0, 0), (0, 400), (400, 800), (800, 1200)]):
        frame[start:stop].to_parquet(folder / f"part-{number}.parquet", index=False)
    (folder / "_SUCCESS").touch()
    return folder
