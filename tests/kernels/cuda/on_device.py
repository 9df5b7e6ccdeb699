"""The GPU's values against the CPU's. `test_device.py` runs these in the simulator, and on a card if there is one."""

import gc
import pickle
import time
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
from numba import config, cuda

from kerceptron import KernelPerceptron, MaxMarginPerceptron, config_context
from kerceptron._runtime.errors import KernelOverflowError
from kerceptron.kernels import RBF, Laplacian, Linear, Polynomial
from kerceptron.kernels._engine.cuda import card, tiles
from kerceptron.kernels._engine.cuda import rows as cuda_rows
from kerceptron.svm._smo.gram import Gram
from tests.kernels.cuda.cases import FRACTIONAL_POWER, KERNELS
from tests.test_manual import GPU_PAGE, run_examples

REAL_SHAPES = dict(tiles.SHAPES)
# 4 rows of X by 6 of Y, 2 features at a time. The simulator takes a Python thread for each of a block's.
SMALL = tiles.BlockShape(lanes=2, warps=2, thread_rows=3, depth=2)
TOLERANCE = {"float32": 1e-5, "float64": 1e-13}
PRECISIONS = pytest.mark.parametrize("precision", list(TOLERANCE))


def on_gpu():
    return config_context(device="cuda")


def random_rows(count, features, precision="float64"):
    """Not negative, and with empty bins, for chi-squared."""
    values = np.random.default_rng(count).uniform(-0.4, 1, (count, features))
    return np.maximum(values, 0).astype(precision)


def assert_matches_cpu(kernel, X, Y, outputs):
    weights = np.random.default_rng(0).normal(size=(len(Y), outputs))
    with on_gpu():
        matrix, sums = kernel(Y, X), kernel.apply(X, Y, weights)
    tolerance = TOLERANCE[X.dtype.name]
    np.testing.assert_allclose(matrix, kernel(Y, X), rtol=tolerance, atol=tolerance, strict=True)
    np.testing.assert_allclose(sums, kernel.apply(X, Y, weights), rtol=tolerance, atol=tolerance, strict=True)


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    for precision in REAL_SHAPES:
        monkeypatch.setitem(tiles.SHAPES, precision, SMALL)
    monkeypatch.setattr(cuda_rows, "_BLOCKS", 4)  # So that a block walks over several tiles.
    if config.ENABLE_CUDASIM:
        from numba.cuda.simulator.kernel import BlockThread

        # The simulator polls its threads without a pause, which keeps the GIL from them.
        is_alive = BlockThread.is_alive
        monkeypatch.setattr(BlockThread, "is_alive", lambda self: time.sleep(0) or is_alive(self))


@pytest.fixture
def memory(monkeypatch):
    """A pretend card of `size` bytes, which counts the arrays that are alive and fails as a driver does."""
    state = SimpleNamespace(size=10**9, used=0, uploads=[])

    def counted(array):
        def release():
            state.used -= size

        size = array.nbytes
        state.used += size
        weakref.finalize(array, release)
        if state.used > state.size:
            raise RuntimeError("Call to cuMemAlloc results in CUDA_ERROR_OUT_OF_MEMORY")
        return array

    upload, allocate = card.upload, card.allocate
    monkeypatch.setattr(card, "upload", lambda x: state.uploads.append(x.shape) or counted(upload(x)))
    monkeypatch.setattr(card, "allocate", lambda *arguments: counted(allocate(*arguments)))
    # The simulator leaves a launch's arguments in reference cycles.
    launch = card.launch
    monkeypatch.setattr(card, "launch", lambda *arguments: (launch(*arguments), gc.collect(1)))
    monkeypatch.setattr(card, "usable_bytes", lambda: state.size - state.used)
    return state


@PRECISIONS
@pytest.mark.parametrize("kernel", [*KERNELS, FRACTIONAL_POWER], ids=repr)
def test_every_kernel_matches_the_cpu_on_ragged_edges(kernel, precision):
    assert_matches_cpu(kernel, random_rows(7, 3, precision), random_rows(15, 3, precision), outputs=3)


@pytest.mark.parametrize(
    ("count", "others", "features"), [(1, 1, 1), (4, 6, 2), (3, 31, 1), (21, 14, 2), (5, 2, 7)]
)
def test_every_way_to_split_the_work(count, others, features):
    assert_matches_cpu(RBF(gamma=0.5), random_rows(count, features), random_rows(others, features), outputs=1)


@pytest.mark.parametrize(("precision", "size"), [("float32", (130, 67, 1)), ("float64", (33, 9, 17))])
def test_the_tiles_that_a_card_uses(monkeypatch, precision, size):
    monkeypatch.setitem(tiles.SHAPES, precision, REAL_SHAPES[precision])
    monkeypatch.setattr(cuda_rows, "_BLOCKS", 1)
    count, others, features = size
    X, Y = random_rows(count, features, precision), random_rows(others, features, precision)
    assert_matches_cpu(Laplacian(gamma=0.2), X, Y, outputs=2)


@pytest.mark.skipif(bool(config.ENABLE_CUDASIM), reason="too large for the simulator")
@PRECISIONS
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_many_blocks_at_once(monkeypatch, kernel, precision):
    monkeypatch.undo()
    for features in (3, 37):
        X, Y = (random_rows(count, features, precision) / features for count in (20_011, 1_003))
        weights = np.random.default_rng(0).uniform(size=(len(Y), 3))
        with on_gpu():
            matrix, sums = kernel(Y, X), kernel.apply(X, Y, weights)
        np.testing.assert_allclose(matrix, kernel(Y, X), atol=TOLERANCE[precision], rtol=0)
        np.testing.assert_allclose(
            sums, kernel.apply(X, Y, weights), atol=len(Y) * TOLERANCE[precision], rtol=0
        )


def test_sums_and_products_of_kernels():
    kernel = 0.5 * RBF(gamma=2) + Linear() * Laplacian(gamma=1)
    assert_matches_cpu(kernel, random_rows(5, 2), random_rows(7, 2), outputs=2)


def test_close_rows_far_from_the_origin_keep_their_distance():
    with on_gpu():
        assert RBF()([[1.7e9]], [[1.7e9 + 1]]) == pytest.approx(np.exp(-1), rel=1e-14)


def test_float32_sums_are_widened_after_each_tile():
    Y, weights = np.ones((60, 1), np.float32), np.ones(60)
    weights[:6] = 2**28, 0, 0, 0, 0, 0
    with on_gpu():
        assert Linear().apply(Y[:1], Y, weights).tolist() == [2**28 + 54]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # From the simulator's NumPy scalars.
@pytest.mark.parametrize(
    ("kernel", "X", "message"),
    [
        (Polynomial(degree=9), np.float32([[1], [1e3]]), "overflows float32"),
        (Linear(), np.float64([[1], [1e200]]), "overflows float64"),
        (Polynomial(degree=0.5), np.float64([[1], [-1]]), "met a negative base"),
    ],
)
def test_overflow_is_reported_as_on_the_cpu(kernel, X, message):
    for device in ("cpu", "cuda"):
        with config_context(device=device):
            with pytest.raises(KernelOverflowError, match=message):
                kernel(X)
            with pytest.raises(KernelOverflowError, match=message):
                kernel.apply(X, X, np.ones(2))


def test_no_rows_give_empty_results():
    X = random_rows(3, 2)
    with on_gpu():
        assert RBF()._prepare(X).apply(X[:0], np.ones((0, 2))).tolist() == [[0] * 3] * 2
        assert RBF()._prepare(X[:0]).matrix(X).shape == (3, 0)


@pytest.mark.parametrize(("size", "sent_whole"), [(1100, True), (640, False)])
def test_rows_go_in_pieces_when_memory_is_short(memory, size, sent_whole):
    memory.size = size
    X, Y = random_rows(19, 3), random_rows(20, 3)
    assert_matches_cpu(RBF(gamma=0.5), X, Y, outputs=2)
    assert (X.shape in memory.uploads) == sent_whole
    assert Y.shape not in memory.uploads


def test_long_work_is_cut_into_short_launches(memory, monkeypatch):
    monkeypatch.setitem(cuda_rows._LAUNCH_WORK, "float64", 500)
    assert_matches_cpu(RBF(), random_rows(13, 2), random_rows(14, 2), outputs=1)
    assert (14, 2) not in memory.uploads


def test_too_little_memory_is_an_error(memory):
    memory.size = 100
    with on_gpu(), pytest.raises(ValueError, match=r"too little free memory: one tile .* 30 features"):
        RBF()(random_rows(5, 30))


def test_memory_that_another_program_takes_meanwhile_is_an_error(memory, monkeypatch):
    memory.size = 100
    monkeypatch.setattr(card, "usable_bytes", lambda: 10**9)
    with on_gpu(), pytest.raises(ValueError, match="too little free memory: an allocation failed"):
        RBF()(random_rows(5, 30))


def test_memory_that_numba_has_yet_to_free_counts_as_free(monkeypatch):
    pending = [900]
    context = SimpleNamespace(
        get_memory_info=lambda: (1000 - sum(pending), 1000),
        memory_manager=SimpleNamespace(deallocations=pending),
    )
    monkeypatch.setattr(cuda, "current_context", lambda: context)
    assert card.usable_bytes() == 800


def test_training_rows_stay_on_the_card_between_steps(memory):
    X = random_rows(9, 2)
    with on_gpu():
        gram = Gram(RBF(), X)
        whole = gram.block(np.arange(9))
        for rows in ([0, 4], [2, 8]):
            np.testing.assert_allclose(gram.times(np.array(rows), np.ones(2)), whole[rows].sum(axis=0))
    assert memory.uploads.count(X.shape) == 1


@pytest.mark.parametrize(
    "model",
    [MaxMarginPerceptron(C=10, gamma=2, tol=1e-9), KernelPerceptron(kernel="laplacian", max_iter=2)],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_learner_finds_the_model_that_it_finds_on_the_cpu(memory, model):
    y = np.arange(12) % 3
    X, new = random_rows(12, 2) + y[:, None] / 2, 2 * random_rows(5, 2)
    expected = model.fit(X, y).decision_function(new)
    assert memory.uploads == []
    with on_gpu():
        model.fit(X, y)
        assert memory.uploads
        np.testing.assert_allclose(model.decision_function(new), expected, atol=1e-7)

    saved = pickle.dumps(model)
    assert b"cuda" not in saved
    np.testing.assert_allclose(pickle.loads(saved).decision_function(new), expected, atol=1e-7)


def test_weights_in_long_runs_of_one_sign():
    X, Y, weights = random_rows(3, 2, "float32"), random_rows(20, 2, "float32"), np.linspace(-1, 2, 20)
    with on_gpu():
        sums = RBF().apply(X, Y, weights)
    np.testing.assert_allclose(sums, RBF()(X, Y) @ weights, rtol=1e-5)


def test_the_manuals_example_fits_on_the_device(monkeypatch, capsys):
    launch, launches = card.launch, []
    monkeypatch.setattr(card, "launch", lambda *arguments: launches.append(launch(*arguments)))
    run_examples(GPU_PAGE, {}, capsys)
    assert launches
