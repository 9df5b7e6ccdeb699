"""Numba chooses the simulator when it is imported, so the device's tests run in a process of their own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kernels.cuda.cases import needs_extra


@needs_extra
@pytest.mark.parametrize("device", ["simulator", "card"])
@pytest.mark.parametrize(
    "file", ["on_device.py", pytest.param("estimators_on_device.py", marks=pytest.mark.slow)]
)
def test_the_gpu_agrees_with_the_cpu(device, file):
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
            Path(__file__).with_name(file),
        ],
        env={**os.environ, "NUMBA_ENABLE_CUDASIM": str(int(device == "simulator"))},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout + run.stderr
