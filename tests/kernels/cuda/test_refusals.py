"""What cannot run on the GPU is an error, and never a silent run on the CPU."""

import sys
import threading

import numpy as np
import pytest
from scipy import sparse

from kerceptron import (
    KernelPerceptron,
    KernelRidge,
    LearnedKernelClassifier,
    MaxMarginPerceptron,
    Perceptron,
    config_context,
    pairwise,
    svm,
)
from kerceptron.kernels import RBF, _engine
from kerceptron.svm._smo.gram import CachedGram, gram_for
from tests.kernels.cuda.cases import needs_extra

X, y = np.eye(4), [0, 1, 0, 1]
USES = pytest.mark.parametrize(
    "use",
    [
        lambda X: RBF()(X),
        lambda X: RBF().apply(X, X, y),
        lambda X: KernelPerceptron().fit(X, y),
        lambda X: MaxMarginPerceptron().fit(X, y),
        lambda X: svm.NuSVR().fit(X, y),
        lambda X: svm.OneClassSVM().fit(X),
        lambda X: KernelRidge().fit(X, y),
    ],
    ids=["matrix", "apply", "KernelPerceptron", "MaxMarginPerceptron", "NuSVR", "OneClassSVM", "KernelRidge"],
)


@needs_extra
@USES
def test_no_card(use):
    from numba import cuda

    if cuda.is_available():
        pytest.skip("there is a GPU")
    with config_context(device="cuda"), pytest.raises(ValueError, match="needs an NVIDIA GPU"):
        use(X)


@USES
def test_a_missing_extra_is_named(monkeypatch, use):
    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    with config_context(device="cuda"), pytest.raises(ImportError, match=r"\.\[cuda\]"):
        use(X)


def test_the_learned_kernel_names_a_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    with config_context(device="cuda"), pytest.raises(ImportError, match=r"\.\[cuda\]"):
        LearnedKernelClassifier().fit(X, y)


@USES
def test_sparse_rows(use):
    with config_context(device="cuda"), pytest.raises(ValueError, match="dense rows only"):
        use(sparse.csr_array(X))


@pytest.mark.parametrize(
    "use",
    [
        lambda: Perceptron().fit(X, y),
        lambda: Perceptron().partial_fit(X, y, classes=[0, 1]),
        lambda: KernelPerceptron(kernel=lambda A, B: A @ B.T).fit(X, y),
        lambda: MaxMarginPerceptron(kernel="precomputed").fit(X, y),
        lambda: KernelRidge(kernel="cosine").fit(X, y),
        lambda: pairwise.pairwise_kernels(X, metric="cosine"),
        lambda: pairwise.linear_kernel(sparse.csr_array(X), dense_output=False),
    ],
)
def test_work_that_has_no_gpu_path(use):
    with config_context(device="cuda"), pytest.raises(ValueError, match="does not run on a GPU"):
        use()


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_only_the_cpu_caches_kernel_lines(monkeypatch, device):
    monkeypatch.setattr(_engine.cuda, "prepare", lambda formula, X: None)
    with config_context(device=device):
        assert isinstance(gram_for(RBF(), np.zeros((600, 200)), 1e6), CachedGram) == (device == "cpu")


def test_chunks_are_large_and_come_from_the_calling_thread():
    calls, rows = [], np.broadcast_to(0.0, (600_000, 3))
    with config_context(device="cuda", threads=4):
        _engine.for_chunks(lambda *span: calls.append((*span, threading.get_ident())), rows, 10**6)
    starts, stops, threads = zip(*calls, strict=True)
    assert (*starts, len(rows)) == (0, *stops)
    assert len(calls) == 3
    assert set(threads) == {threading.get_ident()}
