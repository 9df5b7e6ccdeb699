"""Every feature map carries `config_context` to joblib's workers, and documents its own arguments."""

import gc
import inspect
import re

import pytest
from joblib.externals.loky import ProcessPoolExecutor
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from kerceptron import Perceptron, config_context, features
from kerceptron._runtime.config import current_device
from tests.oracles import noisy_classes

MAPS = [getattr(features, name) for name in features.__all__]


@pytest.fixture(scope="module")
def device_in_worker():
    def device(*_):
        gc.collect()
        return current_device()

    with ProcessPoolExecutor(1) as worker:
        yield lambda *held: worker.submit(device, *held).result(timeout=120)


@pytest.mark.parametrize("kind", [*MAPS, Perceptron])
def test_a_worker_has_the_setting_inside_the_block_and_not_after(kind, device_in_worker):
    for next_task in ([kind()], []):
        with config_context(device="cuda"):
            assert device_in_worker(make_pipeline(kind(), DummyClassifier())) == "cuda"
        assert device_in_worker(*next_task) == "cpu"


@pytest.mark.slow
def test_nystroem_in_a_parallel_cross_validation():
    # A callable kernel has no GPU path, so the refusal shows the setting with or without a card.
    pipeline = make_pipeline(features.Nystroem(lambda A, B: A @ B.T, n_components=3), DummyClassifier())
    with config_context(device="cuda"), pytest.raises(ValueError, match="does not run on a GPU"):
        cross_val_score(pipeline, *noisy_classes(40), cv=2, n_jobs=2)
    assert cross_val_score(pipeline, *noisy_classes(40), cv=2, n_jobs=2).tolist() == [0.5, 0.5]


@pytest.mark.parametrize("kind", MAPS)
def test_help_describes_every_argument(kind):
    lines = re.findall(r"^([\w, ]+) : (.*)", inspect.getdoc(kind), re.MULTILINE)
    described = {name for names, text in lines if not text.startswith("as in") for name in names.split(", ")}
    assert set(inspect.signature(kind).parameters) <= described
