"""Files that releases have written open for ever. If a test here fails, mend the code, never the file."""

import json

import numpy as np
import pytest

from kerceptron import load, save
from kerceptron._core.registry import ESTIMATORS
from kerceptron._io.model_files import container
from kerceptron._io.model_files.schema import MODEL
from kerceptron._io.model_files.schema.estimators import FUNCTION
from tests.io.model_files.models import KINDS, answers, fitted, state
from tests.io.model_files.tampering import RECORDS, slots

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    "path", sorted(RECORDS.glob("version_*/*.model")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_a_recorded_file_gives_its_recorded_answers(path, tmp_path):
    model, expected = load(path), json.loads(path.with_suffix(".json").read_text())
    given = answers(model)
    # A learned kernel scores in float32, whose last digits depend on the CPU.
    is_learned = hasattr(getattr(model, "estimator", model), "relevance_")
    tolerance = {"rtol": 1e-4, "atol": 1e-4} if is_learned else {"rtol": 1e-9, "atol": 1e-12}
    assert given.keys() == expected.keys()
    for method, values in given.items():
        if values.dtype.kind != "f":
            assert values.tolist() == expected[method]
        else:
            np.testing.assert_allclose(values, expected[method], **tolerance)
    save(model, tmp_path / "again.model")
    assert state(load(tmp_path / "again.model")) == state(model)


def test_every_kind_has_a_recorded_file_in_the_current_version(tmp_path):
    folder = RECORDS / f"version_{container.FORMAT_VERSION}"
    if not folder.exists():  # A version is recorded when it is released. Until then, see what would be.
        folder = tmp_path
        for kind in KINDS:
            save(fitted(kind), folder / f"{kind}.model")
    documents = [container.read(path)[1] for path in folder.glob("*.model")]
    recorded = {holder[key] for holder, key in slots(documents) if key == "kind"}
    assert {
        *MODEL.kinds,
        *ESTIMATORS,
        *FUNCTION.kinds,
        "text",
        "sum",
        "product",
        "scaled",
        "precomputed",
        "columns",
        "sparse",
        "cells",
        "curves",
        "words",
        "levels",
    } <= recorded
