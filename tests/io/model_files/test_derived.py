"""A dataclass's type hints are all that a model file needs to store it and to check it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
import pytest

from kerceptron import load
from kerceptron._io.model_files import container
from kerceptron._io.model_files.schema.derived import record_of
from kerceptron._runtime.saved import Array, Axes, Store, require
from tests.io.model_files.tampering import opened, seal


@dataclass
class Line:
    saved_as = "line"
    slopes: Annotated[np.ndarray, Array("outputs", "knots")]
    knots: Annotated[np.ndarray, Array("knots")]

    def check_loaded(self, sizes):
        require((np.diff(self.knots) > 0).all(), "has knots out of order")


@dataclass
class Level:
    saved_as = "level"
    side: Literal["low", "high"]
    heights: Mapping[str, float] = field(default_factory=dict)


@dataclass
class Model:
    terms: tuple[Line | Level, ...]
    draws: Annotated[Line | None, Axes({"outputs": "draws"})] = None


def line(outputs, knots):
    return Line(np.ones((outputs, len(knots))), np.array(knots, float))


def reread(model, edit=lambda document: None, is_older=False):
    record, store = record_of(type(model)), Store({}, is_older)
    document = json.loads(json.dumps(record.write(model, store, "model")))
    edit(document)
    return record.read(document, store, "model")


def test_a_model_comes_back_whose_parts_have_axes_of_their_own():
    model = Model((line(1, [0, 1]), Level("low", {"a": 0.5}), line(1, [0, 1, 2])), line(7, [0, 1]))
    assert repr(reread(model)) == repr(model)


@pytest.mark.parametrize(
    ("terms", "fault"),
    [
        ((line(1, [0, 1]), line(2, [0, 1])), r"terms\.1\.slopes has 2 outputs"),
        ((Line(np.ones((1, 3)), np.arange(2.0)),), r"terms\.0\.knots has 2 knots"),
        ((line(1, [1, 0]),), r"model\.terms\.0 has knots out of order"),
        ((Level("middle"),), "side must be one of"),
        ((Level("low", {"a": np.inf}),), "must be a finite number"),
    ],
)
def test_what_the_hints_rule_out_is_refused(terms, fault):
    with pytest.raises(ValueError, match=fault):
        reread(Model(terms))


def test_only_an_older_file_may_lack_a_field_and_only_one_with_a_default():
    model = Model((Level("low", {"a": 0.5}),))
    assert reread(model, lambda stored: stored["terms"][0].pop("heights"), True) == Model((Level("low"),))
    for name, is_older in (("heights", False), ("side", True)):
        with pytest.raises(ValueError, match="must have the fields"):
            reread(model, lambda stored, name=name: stored["terms"][0].pop(name), is_older)


def test_an_array_must_name_its_axes():
    @dataclass
    class Bare:
        weights: np.ndarray

    with pytest.raises(TypeError, match=r"In Bare: .*Annotated"):
        record_of(Bare)


@pytest.mark.parametrize("kind", ["svc", "nystroem"])
def test_an_argument_that_an_older_file_lacks_takes_its_default(kind, tmp_path):
    model, tensors = opened(kind, 3)
    del model["parameters"]["coef0"]
    loaded = load(seal(tmp_path / "model", model, tensors, 3))
    assert loaded.coef0 == type(loaded)().coef0
    with pytest.raises(ValueError, match="parameters must have the fields"):
        load(seal(tmp_path / "model", model, tensors, container.FORMAT_VERSION))
