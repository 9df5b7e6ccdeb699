"""A pytest plugin that puts our classes into `sklearn.svm`, and records the outcome of each test that fits one."""

import json
import os
from pathlib import Path

import pytest
import sklearn.svm

from kerceptron import svm
from kerceptron.svm._svm_mixin import SVMMixin

NAMES = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM")

_fits, _outcomes, _fit = [], {}, SVMMixin._fit


def _noted_fit(self, *arguments):
    _fits.append(type(self))
    return _fit(self, *arguments)


def pytest_configure():
    """Not on import: the search for doctests imports this file, and our own tests need the real `sklearn.svm`."""
    for name in NAMES:
        setattr(sklearn.svm, name, getattr(svm, name))
    SVMMixin._fit = _noted_fit


@pytest.fixture
def global_random_seed():
    """scikit-learn's default. Its own conftest.py is not loaded, since that may download data."""
    return 42


def pytest_runtest_logreport(report):
    if report.when == "call" and _fits and not report.skipped:
        _outcomes[report.nodeid.split("::")[-1] + f" in {Path(report.location[0]).name}"] = report.passed
    _fits.clear()


def pytest_sessionfinish():
    Path(os.environ["OUTCOMES"]).write_text(json.dumps(_outcomes))
