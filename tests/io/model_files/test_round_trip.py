"""A model comes back whole, or is refused with the reason."""

import copy
import datetime
import enum
import errno
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kerceptron
from kerceptron import (
    BudgetPerceptron,
    KernelPerceptron,
    MaxMarginPerceptron,
    Perceptron,
    compress,
    features,
    load,
    save,
)
from kerceptron._core.estimator import fitted_state
from kerceptron._io.model_files import container, describe
from kerceptron.features import Nystroem
from kerceptron.kernels import RBF
from tests.io.model_files.models import KINDS, MIXED, answers, fitted, rows, state

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X, y = rows()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.model"


def reloaded(model, path):
    save(model, path)
    return load(path)


@pytest.mark.parametrize("kind", KINDS)
def test_every_attribute_comes_back(kind, path):
    """This fails when a class gains a parameter or some state that the schema does not carry."""
    model = copy.deepcopy(fitted(kind))
    loaded = reloaded(model, path)
    if hasattr(estimator := getattr(model, "estimator", model), "held_out_rows_") and not len(
        estimator.support_
    ):
        # A file without training rows has no entry for the held-out ones either.
        for name in ("rows", "predictions", "folds", "sizes"):
            fitted_state(estimator).solution.details.pop(f"held_out_{name}", None)
    assert state(loaded) == state(model)
    assert state(answers(loaded)) == state(answers(model))


def test_the_comparison_notices_state_that_is_not_carried(path):
    model = copy.deepcopy(fitted("budget"))
    vars(fitted_state(model).solution.memory)["momentum"] = 0.5
    assert state(reloaded(model, path)) != state(model)


def test_every_public_model_and_all_its_parameters_are_in_the_file(path):
    public = {
        getattr(module, name) for module in (kerceptron, features, kerceptron.svm) for name in module.__all__
    }
    examples = {type(fitted(kind)): fitted(kind) for kind in KINDS}
    for cls in (cls for cls in public if hasattr(cls, "fit") and cls.__module__.startswith("kerceptron")):
        save(examples[cls], path)
        stored = container.read(path)[1]
        assert stored["parameters"].keys() == cls().get_params().keys()


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "learner",
    [
        Perceptron(probability=True),
        Perceptron(predictor="vote", init="random", random_state=np.random.default_rng(3)),
        KernelPerceptron(probability=True),
        KernelPerceptron(kernel=MIXED, predictor="vote", multi_class="joint"),
        BudgetPerceptron(budget=20, probability=True),
        BudgetPerceptron(budget=20, kernel="poly", half_life=50),
    ],
    ids=lambda value: type(value).__name__ if hasattr(value, "fit") else None,
)
def test_a_stream_goes_on_exactly_as_without_saving(learner, layout, path):
    X, y = rows(200, classes=4)
    y[:30] %= 2  # Two classes arrive late.
    straight, interrupted = copy.deepcopy(learner), copy.deepcopy(learner)
    for batch in np.split(np.arange(200), [1, 2, 30, 100, 103, 150]):
        straight.partial_fit(layout(X[batch]), y[batch])
        interrupted = reloaded(interrupted.partial_fit(layout(X[batch]), y[batch]), path)
    assert state(interrupted) == state(straight)


def test_a_warm_start_goes_on_from_the_saved_solution(path):
    model = MaxMarginPerceptron(warm_start=True).fit(X, y)
    loaded = reloaded(model, path).set_params(C=1.1).fit(X, y)
    assert state(loaded) == state(model.set_params(C=1.1).fit(X, y))
    assert loaded.n_iter_.sum() < MaxMarginPerceptron(C=1.1).fit(X, y).n_iter_.sum()


def test_a_model_that_learned_in_float32_scores_as_before(path):
    X, y = rows(1200)
    model = KernelPerceptron(max_iter=1).fit(X, y)
    assert fitted_state(model).function.precision == "float32"
    assert state(answers(reloaded(model, path))) == state(answers(model))


def test_a_precomputed_model_keeps_its_columns(path):
    K = RBF()(X)
    model = MaxMarginPerceptron(kernel="precomputed").fit(K, y, sample_weight=np.arange(len(y)) % 4)
    assert state(reloaded(model, path).decision_function(K)) == state(model.decision_function(K))


def test_a_compressed_model_learns_on(path):
    small = compress(KernelPerceptron(predictor="vote", max_iter=2).fit(X, y), 4)
    loaded = reloaded(small, path).partial_fit(X, y)
    np.testing.assert_allclose(loaded.decision_function(X), small.partial_fit(X, y).decision_function(X))


def objects(*labels):
    return np.fromiter(labels, object)


@pytest.mark.parametrize(
    "classes",
    [
        np.array([-3, 7], np.int8),
        np.array([1, 2**64 - 1], np.uint64),
        np.array([1, 2], np.float32),
        np.array([False, True]),
        np.array(["", 'ñ\n"\ud800'], "U9"),
        np.array([b"a", b"\xff"]),
        np.array(["a", "b"], np.dtypes.StringDType()),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[ns]"),
        np.array([1, 2], "timedelta64[D]"),
        objects("a", 1),
        objects(1, 10**30),
        objects((1, "a"), (2, "b")),
        objects(Decimal("1.10"), Decimal(2)),
        objects(datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)),
        objects(UUID(int=1), UUID(int=2)),
    ],
    ids=lambda classes: f"{classes.dtype}-{type(classes[1]).__name__}",
)
def test_labels_keep_their_type(classes, path):
    model = Perceptron(max_iter=2, class_weight=dict.fromkeys(classes.tolist(), 2)).fit(X, classes[y % 2])
    loaded = reloaded(model, path)
    assert repr(loaded.classes_) == repr(model.classes_)
    assert loaded.class_weight == dict.fromkeys(classes.tolist(), 2)


@pytest.mark.parametrize("bits", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
@pytest.mark.parametrize("wrapper", [np.random.RandomState, np.random.Generator])
def test_a_generator_goes_on_with_the_same_numbers(wrapper, bits, path):
    model = Perceptron(random_state=wrapper(getattr(np.random, bits)(5)), max_iter=1).fit(X, y)
    model.random_state.normal()
    loaded = reloaded(model, path).random_state
    assert type(loaded) is wrapper
    assert loaded.normal(size=3).tolist() == model.random_state.normal(size=3).tolist()


def test_parameters_from_a_numpy_grid_and_kernel_objects(path):
    model = MaxMarginPerceptron(C=np.float32(0.5), kernel=MIXED, max_iter=np.int64(900)).fit(X, y)
    loaded = reloaded(model, path)
    assert (loaded.C, loaded.max_iter, repr(loaded.kernel)) == (0.5, 900, repr(MIXED))


def test_a_pipeline_keeps_its_output_setting_and_learns_on(path):
    table = pd.DataFrame(np.where(X > 1.5, np.nan, X), columns=list("abc"))
    model = make_pipeline(StandardScaler()).set_output(transform="pandas").fit(table)
    loaded = reloaded(model, path)
    pd.testing.assert_frame_equal(
        loaded[0].partial_fit(table).transform(table), model[0].partial_fit(table).transform(table)
    )


def test_describe_counts_the_training_rows_in_the_file(path):
    counts = {
        "perceptron": 0,
        "perceptron_vote": fitted_state(fitted("perceptron_vote")).function.voters.missed_rows.shape[0],
        "max_margin": len(fitted("max_margin").support_),
        "max_margin_precomputed": 0,
        "max_margin_compressed": 6,
        "fourier": 0,
        "pipeline": 6,
        "table_stream": len(fitted("table_stream").estimator.support_),
    }
    for kind, count in counts.items():
        save(fitted(kind), path)
        assert (describe(path).format_version, describe(path).training_rows) == (
            container.FORMAT_VERSION,
            count,
        )


def test_saving_twice_gives_the_same_bytes(path):
    save(fitted("table"), path)
    first = path.read_bytes()
    save(load(path), path)
    assert path.read_bytes() == first


class Mine(Perceptron):
    pass


Colour = enum.IntEnum("Colour", "red green blue")


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: KernelPerceptron(kernel=lambda A, B: A @ B.T, max_iter=1).fit(X, y), "kernel is a callable"),
        (lambda: Nystroem(RBF().__call__, n_components=3).fit(X), "kernel is a callable"),
        (MaxMarginPerceptron, "MaxMarginPerceptron is not fitted"),
        (lambda: Mine(max_iter=1).fit(X, y), "cannot rebuild a .*Mine"),
        (lambda: make_pipeline(PCA(2), Perceptron(max_iter=1)).fit(X, y), "cannot rebuild a .*PCA"),
        (lambda: GridSearchCV(Perceptron(), {"max_iter": [1]}, cv=2).fit(X, y), "best_estimator_"),
        (lambda: Perceptron(max_iter=1).fit(X, objects(*Colour)[y]), r"labels\.0 is a Colour"),
        (lambda: "model.bin", "cannot rebuild a builtins.str"),
    ],
)
def test_refusals_give_the_reason_and_leave_the_earlier_file(make, reason, path):
    path.write_text("earlier")
    with pytest.raises(ValueError, match=f"Cannot save .*saved.model: .*{reason}"):
        save(make(), path)
    assert path.read_text() == "earlier"


def test_a_full_disk_leaves_the_earlier_file_whole(path, monkeypatch):
    save(fitted("lift"), path)

    def fill(draft, data):
        draft.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    with pytest.raises(OSError, match=r"No space.*saved\.model"):
        save(fitted("budget"), path)
    assert state(load(path)) == state(fitted("lift"))
    assert list(path.parent.iterdir()) == [path]
