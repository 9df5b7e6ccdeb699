"""The `cuda` extra must resolve to versions that can compile."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement


def test_the_extra_keeps_numpy_to_versions_that_have_row_stack():
    """numba-cuda calls it, and a new Python would otherwise get a NumPy without it."""
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    needs = {need.name: need.specifier for need in map(Requirement, project["optional-dependencies"]["cuda"])}
    assert list(needs["numpy"].filter(["2.4.0", "2.5.0", "3.0.0"])) == ["2.4.0"]
