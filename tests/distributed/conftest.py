import pytest


@pytest.fixture(scope="session")
def client():
    """Two real worker processes on loopback."""
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    dask = pytest.importorskip("dask")
    with (
        # On a busy machine, LocalCluster would give up on a killed worker before it had restarted.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "5m"}),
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
