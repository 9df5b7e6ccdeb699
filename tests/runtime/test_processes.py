"""Other CPUs, threads, forks, cold caches and read-only installs."""

import ctypes
import multiprocessing
import platform
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numba
import numpy as np
import pytest
from numba import types
from numba.core.caching import NullCache
from numba.extending import intrinsic
from threadpoolctl import threadpool_info, threadpool_limits

import kerceptron
from kerceptron import KernelPerceptron, config_context
from kerceptron._runtime import threads as _threads
from kerceptron._runtime.compile import compiled
from kerceptron._runtime.config import thread_count
from kerceptron._runtime.threads import for_each, serial_blas
from kerceptron.kernels import RBF
from kerceptron.kernels._engine.cpu import HAS_AVX512, shape_for
from tests.oracles import KERNELS, finish, noisy_classes, start_python

CHECK_VALUES = """
import numpy as np
from kerceptron.kernels._engine import cpu
{prelude}
from tests.kernels.engine import checks
for name, dtype in {cases}:
    for check in [checks.check_tile_edges, checks.check_guards, {more}]:
        check(name, np.dtype(dtype))
print(cpu.TILE.vector_bytes)
"""
ONE_VALUE = """
import numpy as np
from kerceptron.kernels._engine import Formula
from kerceptron.kernels._engine import formulas
from kerceptron.kernels._engine import prepare
rows = prepare(Formula(formulas.squared_l2, formulas.decay), np.array([[0]], '{dtype}'))
print(f"{{rows.matrix(np.array([[1]], '{dtype}'))[0, 0]:.5f}}")
"""
OVERLAPPING = """
from concurrent.futures import ThreadPoolExecutor
import scipy.linalg
from threadpoolctl import threadpool_info, threadpool_limits
from kerceptron._runtime.threads import serial_blas

def counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

def counts_under(limit):
    with threadpool_limits(limit):
        return counts()

before, first, second, other = counts(), serial_blas(), serial_blas(), ThreadPoolExecutor(1)
first.__enter__()
other.submit(second.__enter__).result()
first.__exit__(None, None, None)
print(other.submit(counts).result() <= {1})
other.submit(second.__exit__, None, None, None).result()
print(counts() == before, other.submit(counts_under, 1).result() <= {1}, counts_under(1) <= {1})
"""
IN_A_WORKER = """
import multiprocessing
from kerceptron import Perceptron, config_context
from kerceptron._runtime.config import thread_count

def threads_beside(model):
    return thread_count()

if __name__ == "__main__":
    with multiprocessing.get_context({method!r}).Pool(1) as pool, config_context(threads=1):
        print(pool.apply(threads_beside, [Perceptron()]))
"""
WITHOUT_JIT = """
import importlib, pkgutil, kerceptron, numpy as np
from scipy import sparse
for module in pkgutil.walk_packages(kerceptron.__path__, "kerceptron."):
    if ".cuda." not in module.name and "__main__" not in module.name:
        importlib.import_module(module.name)
for layout in (sparse.csr_array, np.array):
    try:
        print(f"{kerceptron.kernels.RBF()(layout([[2.0]]), layout([[1.0]]))[0, 0]:.5f}")
    except ValueError as error:
        print("refused" if "Unset NUMBA_DISABLE_JIT" in str(error) else error)
"""


def test_the_tile_follows_the_cpu():
    assert shape_for("+sse2,+avx2,+avx512f").vector_bytes == 64
    assert shape_for("+sse2,+avx2,-avx512f").vector_bytes == 32
    assert shape_for("+sse2,-avx2").vector_bytes == shape_for("+neon").vector_bytes == 16


@pytest.mark.slow
@pytest.mark.parametrize("name", KERNELS)
def test_values_on_a_generic_cpu_with_bounds_checks(name):
    code = CHECK_VALUES.format(prelude="", cases=[(name, "f4"), (name, "f8")], more="checks.check_sparse")
    assert finish(start_python(code, NUMBA_CPU_NAME="generic", NUMBA_BOUNDSCHECK="1"))[0].strip() == "16"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 CPU")
def test_values_with_the_x86_shape_that_this_cpu_does_not_use():
    """LLVM splits vectors that are too wide for the CPU, so any x86 machine can run either shape."""
    feature, cpu, size = ("+avx2", "core2", "32") if HAS_AVX512 else ("+avx512f", "nehalem", "64")
    code = CHECK_VALUES.format(
        prelude=f"cpu.TILE = cpu.shape_for('{feature}')", cases=[("rbf", "f4")], more=""
    )
    assert finish(start_python(code, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=""))[0].strip() == size


def test_four_cold_processes_agree_and_the_next_compiles_nothing(tmp_path):
    def run(dtypes):
        started = [
            start_python(ONE_VALUE.format(dtype=dtype), NUMBA_CACHE_DIR=str(tmp_path)) for dtype in dtypes
        ]
        outs, errors = zip(*map(finish, started), strict=True)
        assert set(outs) == {"0.36788\n"}
        return "".join(errors)

    assert "compiling" in run(["f4", "f8", "f4", "f8"])
    written = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nbc")}
    assert run(["f4", "f8"]) == ""
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nbc")} == written != {}


DAMAGES = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: bytes(len(content)),
    "other machine code": lambda content: content.replace(b"\x7fELF", b"\x7fELG") + b"\0",
    "one bit flipped": lambda content: content[:-900] + bytes([content[-900] ^ 1]) + content[-899:],
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_cache_file_is_compiled_again(damage, tmp_path, monkeypatch):
    def compiles():
        function = compiled()(lambda x: 2 * x)
        assert function(21) == 42
        return bool(function.stats.cache_misses)

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert [compiles(), compiles()] == [True, False]
    for path in tmp_path.rglob("*.nb?"):
        path.write_bytes(DAMAGES[damage](path.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_without_the_compiler_all_imports_and_kernels_say_that_they_cannot_run():
    assert finish(start_python(WITHOUT_JIT, NUMBA_DISABLE_JIT="1"))[0].split() == ["refused", "refused"]


def test_an_install_with_nowhere_to_write(tmp_path):
    package = tmp_path / "kerceptron"
    shutil.copytree(Path(kerceptron.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # Files where the folders should be stop even the superuser.
    blocked = tmp_path / "home"
    for path in (blocked, *(folder / "__pycache__" for folder in package.glob("**/"))):
        path.touch()
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    out, errors = finish(start_python(ONE_VALUE.format(dtype="f8"), PYTHONPATH=str(tmp_path), **places))
    assert out == "0.36788\n"
    assert "compiling" in errors


def test_an_interrupt_inside_a_callback_of_the_compiler_is_not_lost():
    def interrupt():
        raise KeyboardInterrupt

    @intrinsic
    def interrupted(_typing):
        ctypes.CFUNCTYPE(None)(interrupt)()
        return types.none(), lambda context, *_: context.get_dummy_value()

    function = compiled()(lambda: interrupted())
    function._cache = NullCache()
    with pytest.raises(KeyboardInterrupt):
        function()


def _threaded_matrix():
    with config_context(threads=2):
        return RBF()(np.random.default_rng(0).random((900, 8))).sum()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_after_a_kernel_call():
    expected = _threaded_matrix()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(_threaded_matrix).get(timeout=60) == expected


def test_predict_from_four_threads():
    X, y = noisy_classes(4000, 3)
    model = KernelPerceptron(n_jobs=2).partial_fit(X, y)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(model.decision_function, [X] * 8))
    assert all((result == model.decision_function(X)).all() for result in results)


def test_work_runs_on_as_many_threads_as_asked():
    meeting, names = threading.Barrier(3), set()
    with config_context(threads=3):
        for_each(lambda _: (meeting.wait(30), names.add(threading.current_thread().name)), range(3))
    assert len(names) == 3


def test_an_error_on_a_pool_thread_reaches_the_caller():
    meeting = threading.Barrier(2)

    def work(_):
        meeting.wait(30)
        if threading.current_thread().name.startswith("kerceptron"):
            raise ValueError("from the pool")

    with pytest.raises(ValueError, match="from the pool"):
        for_each(work, range(2), threads=2)


def test_omp_num_threads_caps_the_default(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count() == 1


def blas_counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_gets_its_threads_back():
    with threadpool_limits(2):
        with serial_blas():
            with serial_blas():
                pass
            assert blas_counts() <= {1}
        assert blas_counts() <= {2}


def test_overlapping_fits_leave_the_blas_limit_as_it_was_and_free_for_any_thread():
    assert finish(start_python(OVERLAPPING, OPENBLAS_NUM_THREADS="2"))[0].split() == ["True"] * 4


def test_each_pool_thread_limits_a_blas_that_has_a_limit_for_each_thread(monkeypatch):
    class Library(threading.local):
        num_threads = 8

        @contextmanager
        def limit(self, limits=None):
            before, self.num_threads = self.num_threads, limits or self.num_threads
            yield
            self.num_threads = before

    def counts_on_three_threads():
        meeting, counts = threading.Barrier(3), []
        for_each(lambda _: (meeting.wait(30), counts.append(library.num_threads)), range(3), threads=3)
        return counts

    library, others = Library(), _threads._blas(per_thread=False)
    monkeypatch.setattr(_threads, "_blas", lambda per_thread: library if per_thread else others)
    with serial_blas():
        assert counts_on_three_threads() == [1, 1, 1]
    assert counts_on_three_threads() == [8, 8, 8]


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_thread_limit_reaches_the_workers_of_any_start_method(method, tmp_path):
    (script := tmp_path / "script.py").write_text(IN_A_WORKER.format(method=method))
    assert (
        finish(start_python(f"import runpy; runpy.run_path({str(script)!r}, run_name='__main__')"))[0]
        == "1\n"
    )


@pytest.mark.parametrize(
    "change",
    [
        "del numba.core.caching.UserProvidedCacheLocator",
        "del numba.core.caching.CacheImpl._locator_classes",
        "del numba.core.caching.CacheImpl.filename_base",
        "numba.core.caching.CompileResultCacheImpl.reduce = lambda self, result, more: None",
    ],
)
def test_a_change_in_numbas_private_names_costs_only_the_cache(change, tmp_path):
    code = f"import numba.core.caching; {change}\n{ONE_VALUE.format(dtype='f8')}"
    out, errors = finish(start_python(code, NUMBA_CACHE_DIR=str(tmp_path)))
    assert out == "0.36788\n"
    assert "compiling" in errors
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.parametrize("settings", [{"threads": 0}, {"threads": 1.5}, {"device": "gpu"}])
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        kerceptron.set_config(**settings)
