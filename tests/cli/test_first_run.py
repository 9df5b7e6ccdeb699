"""A command on a small table compiles nothing, and gives the compiled code's answers."""

import numpy as np
import pytest
from numba.core.registry import CPUDispatcher
from sklearn.datasets import make_classification

from kerceptron import KernelRidge, MaxMarginPerceptron, svm
from kerceptron._core.functions.one_against_one import standings
from kerceptron._runtime.allowance import allowance, is_uncompiled
from kerceptron._runtime.threads import free_threads
from kerceptron.kernels import Polynomial
from kerceptron.kernels._split import LaplacianTimesRBF
from kerceptron.kernels._standard import BY_NAME
from tests.cli.test_commands import predictions, run
from tests.oracles import finish, start_python
from tests.tables.samples import HEADER, customers, write_csv

COMMANDS = """
import sys
from kerceptron._cli.main import app
for command in {commands}:
    app(command, standalone_mode=False)
"""


@pytest.fixture
def compiled_calls(monkeypatch):
    """The names of the functions whose machine code has run."""
    names, usual = [], CPUDispatcher.__call__

    def call(dispatcher, *arguments, **keywords):
        names.append(dispatcher.py_func.__name__)
        return usual(dispatcher, *arguments, **keywords)

    monkeypatch.setattr(CPUDispatcher, "__call__", call)
    return names


def classes(rows, count=2):
    return make_classification(rows, 6, n_informative=5, n_redundant=0, n_classes=count, random_state=0)


def write_classes(path, rows, count=2):
    X, y = classes(rows, count)
    return write_csv(
        path, [[*"abcdef", "y"], *([*x.round(3), "pqrst"[k]] for x, k in zip(X, y, strict=True))]
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "kernel", [*(kind() for kind in dict.fromkeys(BY_NAME.values())), LaplacianTimesRBF(2)], ids=repr
)
def test_kernel_values_agree(kernel, dtype, compiled_calls):
    random = np.random.default_rng(0)
    X, Y, weights = random.random((300, 5), dtype), random.random((200, 5), dtype), random.random((200, 2))
    with allowance():
        matrix, sums = kernel(X, Y), kernel.apply(X, Y, weights)
    assert compiled_calls == []
    expected, tolerance = kernel(X, Y), 100 * np.finfo(dtype).eps
    assert matrix.dtype == expected.dtype
    np.testing.assert_allclose(matrix, expected, rtol=tolerance)
    np.testing.assert_allclose(sums, expected @ weights, rtol=tolerance)
    assert compiled_calls


def test_an_overflow_is_refused_uncompiled_too():
    with allowance(), pytest.raises(ValueError, match="overflows float32"):
        Polynomial(degree=9)(np.full((2, 2), 1e4, np.float32))


@pytest.mark.parametrize("count", [2, 3, 6])
def test_standings_agree_on_ties_too(count):
    scores = np.random.default_rng(0).integers(-2, 3, (50, count * (count - 1) // 2)).astype(float)
    with allowance():
        plain = standings(scores, count)
    np.testing.assert_array_equal(plain, standings(scores, count))


@pytest.mark.parametrize(
    ("model", "rows", "count"),
    [
        (MaxMarginPerceptron(tol=1e-6), 700, 2),
        (svm.SVC(tol=1e-6, decision_function_shape="ovo"), 200, 5),
        (svm.NuSVC(tol=1e-6), 200, 2),
        (svm.SVR(tol=1e-6), 200, 3),
        (svm.OneClassSVM(tol=1e-6), 200, 2),
        (KernelRidge(kernel="rbf"), 200, 3),
    ],
    ids=lambda value: type(value).__name__,
)
def test_fits_agree_within_the_tolerance(model, rows, count, compiled_calls):
    X, y = classes(rows, count)

    def scores():
        return getattr(model.fit(X, y), "decision_function", model.predict)(X)

    with allowance(np.inf):
        plain = scores()
    assert compiled_calls == []
    np.testing.assert_allclose(plain, scores(), atol=1e-4)


def test_a_hard_problem_goes_on_compiled_and_always_from_the_same_step(compiled_calls):
    X, y = classes(200)
    model, found = svm.SVC(C=1000, gamma=0.02, tol=1e-6), []
    for _ in range(2):
        with allowance(2e7):
            assert free_threads() == 1
            found.append(model.fit(X, y).decision_function(X))
            assert not is_uncompiled()
    assert "take_pair_steps" in compiled_calls
    np.testing.assert_array_equal(*found)
    np.testing.assert_allclose(found[0], model.fit(X, y).decision_function(X), atol=1e-3)


def test_a_first_run_compiles_nothing(tmp_path):
    data, model = str(write_csv(tmp_path / "a.csv", [HEADER, *customers()])), str(tmp_path / "a.model")
    commands = [
        ["fit", data, "-o", model],
        *([name, model, data] for name in ("predict", "explain", "evaluate")),
        ["fit", str(write_classes(tmp_path / "b.csv", 200, 5)), "-o", model],
        ["outliers", data],
        ["watch", str(tmp_path / "b.csv"), "-o", str(tmp_path / "b.html")],
    ]
    output, errors = finish(
        start_python(COMMANDS.format(commands=commands), NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    )
    assert "b.html" in output
    assert "compiling" not in errors


def test_auto_compiles_only_to_learn(tmp_path, compiled_calls):
    data, model = write_classes(tmp_path / "a.csv", 40), tmp_path / "a.model"
    run("auto", data, "-o", model)
    assert "signed_sums" in compiled_calls
    assert "accumulate" not in compiled_calls
    compiled_calls.clear()
    assert len(predictions(run("predict", model, data))) == 40
    run("explain", model, data)
    assert compiled_calls == []


def test_a_large_table_starts_on_compiled_code(tmp_path, monkeypatch):
    data = write_classes(tmp_path / "a.csv", 3000)
    monkeypatch.delattr("kerceptron.kernels._engine.PlainRows")
    assert "Accuracy" in run("fit", data, "-o", tmp_path / "a.model").stdout
