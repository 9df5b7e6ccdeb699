"""Numba chooses the simulator when it is imported, so `on_device.py` runs in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cuda.cases import needs_extra


@needs_extra
@pytest.mark.parametrize("device", ["simulator", "card"])
def test_the_gpu_agrees_with_the_cpu(device):
    from numba import cuda

    if device == "card" and not cuda.is_available():
        pytest.skip("there is no NVIDIA GPU")
    run = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-p",
            "no:cacheprovider",
            Path(__file__).with_name("on_device.py"),
        ],
        env={**os.environ, "NUMBA_ENABLE_CUDASIM": str(int(device == "simulator"))},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout + run.stderr
