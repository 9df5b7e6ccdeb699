"""A table, its estimator, a cluster and an ONNX graph give the same probabilities for the same rows."""

import numpy as np
import pytest
from sklearn.base import clone

from kerceptron import MaxMarginPerceptron, export_onnx
from kerceptron._data.reading import open_table
from kerceptron._table_model.matching import Matcher
from kerceptron.distributed import fit, predict
from kerceptron.tables import fit_file
from tests.distributed.samples import blobs, dd, houses, lazy, moons, write_folder

onnxruntime = pytest.importorskip("onnxruntime", reason="needs the onnx extra")
pytestmark = pytest.mark.filterwarnings(
    "ignore:Found .* missing value", "ignore::sklearn.exceptions.ConvergenceWarning"
)

ON_A_CLUSTER = ["linear", "budget", "maxmargin", "auto"]
PLACES = [(learner, False) for learner in [*ON_A_CLUSTER, "kernel"]]
PLACES += [(learner, True) for learner in ON_A_CLUSTER]


def from_onnx(model, path, inputs):
    export_onnx(model, path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options).run(["probabilities", "prediction"], inputs)


def from_cluster(client, model, rows):
    return client.compute([predict(model, rows, probabilities=True), predict(model, rows)], sync=True)


def assert_all_agree(probabilities, labels, others):
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert np.ptp(probabilities, axis=0).min() > 0.3  # Or any two constants would pass.
    for source, (theirs, their_labels) in others.items():
        np.testing.assert_allclose(theirs, probabilities, atol=1e-5, err_msg=source)
        np.testing.assert_array_equal(their_labels, labels, err_msg=source)


@pytest.mark.parametrize("label", ["dear", "band"])
@pytest.mark.parametrize(("learner", "on_cluster"), PLACES)
def test_a_table_agrees_with_its_estimator_a_cluster_and_onnx(client, tmp_path, learner, on_cluster, label):
    seed = PLACES.index((learner, on_cluster))
    (frame, labels), (later, _) = houses(150, seed), houses(40, seed + 100)
    data, options = frame.assign(label=labels[label]), {}
    if on_cluster:
        data, options = write_folder(data, tmp_path / "data", 2), {"scheduler": client.scheduler.address}
    table = fit_file(data, model=learner, seed=seed, **options).model
    with open_table(later) as source:
        X = table.encoding.encode(Matcher(table, source).cells(source.read()))
    columns = {name: later[name].to_numpy(object if name == "town" else float) for name in later}
    others = {
        "estimator": (table.estimator.predict_proba(X), table.estimator.predict(X)),
        "cluster": from_cluster(client, table, dd.from_pandas(later, npartitions=2)),
        "ONNX": from_onnx(table, tmp_path / "m.onnx", columns),
    }
    assert_all_agree(table.predict_proba(later), table.predict(later), others)


@pytest.mark.parametrize("data", [moons, blobs])
def test_an_estimator_from_a_cluster_agrees_with_one_machine(client, tmp_path, monkeypatch, data):
    monkeypatch.setattr("kerceptron.distributed._fit.calibration_plan", lambda rows: (2, 2))
    monkeypatch.setattr("kerceptron._core.classifier.calibration_plan", lambda rows: (2, 2))
    (X, y), (later, _) = data(500), data(40, seed=1)
    here = MaxMarginPerceptron(probability=True, random_state=0).fit(X, y)
    there = fit(clone(here), *lazy(X, y, partitions=2), client)
    others = {
        "cluster": from_cluster(client, there, *lazy(later, partitions=2)),
        "ONNX": from_onnx(there, tmp_path / "m.onnx", {"X": later}),
    }
    assert_all_agree(there.predict_proba(later), there.predict(later), others)
    # The two draw different folds to calibrate on.
    assert np.abs(there.predict_proba(later) - here.predict_proba(later)).mean() < 0.02
