"""A damaged or inconsistent file is refused by name, before any of it reaches compiled code."""

import pickle
import re

import numpy as np
import pytest
import safetensors.numpy

from kerceptron import Perceptron, load, save
from kerceptron._io.model_files import container
from tests.io.model_files.tampering import RECORDED, VERSION_1, opened, seal, slots


@pytest.fixture
def path(tmp_path):
    return tmp_path / "bad.model"


def refused(path, reason=""):
    with pytest.raises(ValueError, match=rf"bad\.model .*{reason}"):
        load(path)


def test_a_cut_or_a_changed_bit_anywhere_is_refused(path):
    data = (VERSION_1 / "fourier.model").read_bytes()
    for place in range(0, len(data), 3):
        path.write_bytes(data[:place])
        refused(path, "damaged")
        path.write_bytes(data[:place] + bytes([data[place] ^ 1 << place % 8]) + data[place + 1 :])
        refused(path)


@pytest.mark.parametrize(
    "data", [b"", b"a,b\n1,2\n", pickle.dumps([1]), safetensors.numpy.save({"w": np.ones(2)})]
)
def test_other_files_are_not_taken_for_models(data, path):
    path.write_bytes(data)
    refused(path, "not a Kerceptron model file")


def test_a_newer_version_asks_for_an_upgrade(path):
    refused(seal(path, {"kind": "yet to come"}, {}, version=99), "format version 99.*Upgrade")


@pytest.mark.parametrize("recorded", RECORDED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_no_tensor_can_change_its_shape_or_type(recorded, path):
    version, model, tensors = container.read(recorded)
    load(seal(path, model, tensors, version))
    for name, tensor in tensors.items():
        longer = [np.insert(tensor, 0, 0, axis) for axis in range(tensor.ndim)]
        if name.endswith(("interval.sizes", "interval.multiples", "spread.multiples")):
            longer.pop()  # A table to look values up in may have any number of columns.
        if name.endswith(("index.starts", "step_rows", "last_season")):
            longer.pop()  # A forecast's calendar, history and season may each be a step longer.
        # The next fit checks a parameter, nothing uses a spare empty row or feature, and details are only shown.
        is_free = re.search(
            r"parameters.(landmarks|gammas)|missed_rows.starts|encoders.\d+.(scores|coef)|\.details\.", name
        )
        with np.errstate(over="ignore"):
            narrow = tensor.astype(np.float16)
        for changed in (narrow, *(() if is_free else (*longer, tensor[None]))):
            refused(seal(path, model, tensors | {name: changed}, version), "not a valid model file")


@pytest.mark.parametrize("table", ["sizes", "multiples"])
def test_an_intervals_tables_must_be_in_order(table, path):
    model, tensors = opened("learned_regressor", 3)
    name = f"model.solution.function.interval.{table}"
    falling = np.hstack([tensors[name][:, -1:] + 1, tensors[name]])
    refused(seal(path, model, tensors | {name: falling}, 3), "out of order")


@pytest.mark.parametrize("value", [-1, 10**6])
@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("perceptron", "held_out.labels"),
        ("perceptron_vote", "vote.updates.rows"),
        ("perceptron_vote", "missed_rows.columns"),
        ("perceptron_vote", "missed_rows.starts"),
        ("kernel_perceptron_vote", "vote.updates.rows"),
        ("kernel_perceptron_precomputed", "support"),
        ("max_margin", "support_counts"),
        ("max_margin_hard", "support_vectors.columns"),
        ("max_margin_precomputed", "support"),
        ("budget_compressed", "state.support_vectors.starts"),
        ("table_libsvm", "encoding.columns"),
    ],
)
def test_no_index_can_leave_its_range(kind, name, value, path):
    for place in (0, 1, -1):
        model, tensors = opened(kind)
        tensors[f"model.{name}"] = changed = tensors[f"model.{name}"].copy()
        changed[place] = value
        refused(seal(path, model, tensors), "not a valid model file")


@pytest.mark.parametrize(
    ("kind", "place", "value", "reason"),
    [
        ("max_margin", "classes.values", ["ant", "ant", "cow"], "distinct"),
        ("max_margin", "classes.dtype", "U1", "does not fit"),
        ("max_margin", "classes.dtype", "U999999999", "dtype"),
        ("max_margin", "features", 4, "features"),
        ("max_margin", "kernel.gamma", -1, "negative"),
        ("max_margin", "kernel", {"kind": "precomputed"}, "or a precomputed kernel"),
        ("max_margin", "parameters.kernel", "precomputed", "another kind of kernel"),
        ("max_margin", "support_vectors", None, "needs support vectors"),
        ("max_margin", "kind", "os.system", "must be one of"),
        ("max_margin_compressed", "compressed", False, "another number of classes"),
        ("budget", "state.rows_seen", 2**64, "whole number"),
        pytest.param("budget", "parameters.C", 10**400, "too large", id="beyond-float64"),
        ("perceptron_vote", "first_w", None, "part of its vote"),
        ("kernel_perceptron", "parameters.random_state.generator.state.pos", 10**6, "generators"),
        ("table", "cutoff.positive", "perhaps", "no such positive class"),
        ("table", "encoding.categorical", [], "another number of features"),
    ],
)
def test_fields_that_disagree_are_refused(kind, place, value, reason, path):
    model, tensors = opened(kind)
    holder = model
    *parents, key = place.split(".")
    for parent in parents:
        holder = holder[parent]
    holder[key] = value
    refused(seal(path, model, tensors), reason)


def test_an_inverse_of_more_rows_than_the_model_holds_is_refused(path):
    model, tensors = opened("budget")
    refused(seal(path, model, tensors | {"model.state.inverse": np.eye(50)}), "inverse")


@pytest.mark.parametrize("kind", ["table", "pipeline", "kernel_perceptron_vote"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_stray_object_in_any_place_is_refused(kind, version, path):
    model, tensors = opened(kind, version)
    for holder, key in list(slots(model)):
        before, holder[key] = holder[key], {"stray": []}
        refused(seal(path, model, tensors, version), "not a valid model file")
        holder[key] = before


def test_endless_nesting_is_refused(path):
    model, tensors = opened("fourier")
    for _ in range(600):
        model["kernel"] = {"kind": "scaled", "kernel": model["kernel"], "scale": 1}
    refused(seal(path, model, tensors))


@pytest.mark.parametrize(("letter", "count"), [("x", 51_000_000), ('"', 13_000_000)])
def test_text_beyond_the_header_of_safetensors_is_refused_before_writing(letter, count, tmp_path):
    text = letter * count
    model = Perceptron().fit([[0], [1]], np.array([f"{text}a", f"{text}b"], object))
    with pytest.raises(ValueError, match=r"labels and category levels take 10\d MB"):
        save(model, tmp_path / "model")
    assert not list(tmp_path.iterdir())
