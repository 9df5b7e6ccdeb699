"""After `kerceptron compile`, fits and predictions compile nothing."""

from pathlib import Path

import numba
import pytest

import kerceptron
from kerceptron._runtime.compile import compiled
from kerceptron.tables._workflows import ahead
from tests.cli.test_commands import run
from tests.oracles import finish, start_python

COMPILE = "from kerceptron._cli.main import main; main({})"
LATER_WORK = """
import numpy as np
from scipy import sparse
from sklearn.datasets import make_classification
from kerceptron import MaxMarginPerceptron
from kerceptron.svm import SVC, SVCCV

for rows, features, classes in (60, 5, 2), (900, 10, 5), (1500, 300, 3), (5000, 12, 2):
    X, y = make_classification(rows, features, n_informative=4, n_redundant=0, n_classes=classes, random_state=0)
    for given in X, np.asfortranarray(X, np.float32), sparse.csr_array(X * (X > 1.3)):
        for arguments in {}, {"C": 30, "class_weight": "balanced"}, {"kernel": "laplacian", "probability": True}:
            model = SVC(**arguments).fit(given, y)
            model.predict(given[:1]), model.decision_function(given)
        if rows < 5000:
            SVCCV(cv=2, kernel="laplacian" if features == 10 else "rbf").fit(given, y)
SVCCV(cache_size=1).fit(X[:600], y[:600])
MaxMarginPerceptron(warm_start=True).fit(X, y).set_params(C=2).fit(X, y)
print("fitted")
"""


@pytest.mark.slow
def test_later_work_compiles_nothing(tmp_path):
    arguments = [
        "compile",
        "--learner",
        "svc",
        "--learner",
        "svc_cv",
        "--kernel",
        "rbf",
        "--kernel",
        "laplacian",
    ]
    output, errors = finish(start_python(COMPILE.format(arguments), NUMBA_CACHE_DIR=str(tmp_path)))
    assert "compiling" in errors
    assert f"under {tmp_path}. It is for this kind of CPU" in output
    output, errors = finish(start_python(LATER_WORK, NUMBA_CACHE_DIR=str(tmp_path)))
    assert "fitted" in output
    assert "compiling" not in errors


@pytest.mark.parametrize(("flag", "known"), [("--learner", "'nu_svr'"), ("--kernel", "'chi2'")])
def test_an_unknown_name_is_refused_with_the_known_ones(flag, known):
    errors = run("compile", flag, "cubic", status=2).stderr
    assert known in errors
    assert "not 'cubic'" in errors


def test_it_refuses_to_compile_what_it_cannot_keep(monkeypatch):
    monkeypatch.setattr("kerceptron.kernels._engine.rows.add_weighted_rows._cache", None)
    assert "NUMBA_CACHE_DIR" in run("compile", status=2).stderr


def test_a_cache_that_cannot_be_written_is_still_read(tmp_path, monkeypatch):
    def compiles():
        function = compiled()(lambda x: 3 * x)
        assert function(2) == 6
        return not function.stats.cache_hits

    def refuse(*arguments, **keywords):
        raise PermissionError

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert compiles()
    monkeypatch.setattr("tempfile.TemporaryFile", refuse)  # How Numba tries a folder. Root ignores its mode.
    assert not compiles()


def test_code_that_is_kept_beside_the_source_is_said_to_be_under_the_whole_package(monkeypatch):
    package = Path(kerceptron.__file__).parent
    monkeypatch.setattr(ahead, "cache_folder", lambda _: package / "kernels/_engine/__pycache__")
    assert f"under {package}. It is" in ahead.cache_notice()
