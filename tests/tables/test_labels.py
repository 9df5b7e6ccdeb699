"""A table model answers with its frame's own labels, and with its estimator's probabilities."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import log_loss

import kerceptron
from kerceptron.tables import fit_file


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        ([2, 10], None),
        ([True, False], None),
        ([1.0, 2.5], None),
        ([3, 7], "Int64"),
        ([3, 7], "category"),
        (["1.0", "TRUE"], None),
    ],
    ids=str,
)
@pytest.mark.parametrize("model", ["maxmargin", "budget"])
def test_labels_keep_the_frames_type_through_a_file(tmp_path, labels, dtype, model):
    frame = pd.DataFrame(
        {"x": np.tile([0.5, 9.5], 20) + np.arange(40) / 99, "y": pd.Series(labels * 20, dtype=dtype)}
    )
    fit_file(frame, tmp_path / "m", model=model)
    answers = kerceptron.load(tmp_path / "m").predict(frame).tolist()
    assert [(type(label), label) for label in answers] == [(type(label), label) for label in labels * 20]


def test_polars_and_arrow_labels_keep_their_type():
    import polars

    frame = polars.DataFrame({"x": np.tile([0.5, 9.5], 20) + np.arange(40) / 99, "y": [2, 10] * 20})
    for table in (frame, frame.to_arrow()):
        assert fit_file(table).model.predict(table).tolist() == [2, 10] * 20


@pytest.mark.parametrize("model", ["maxmargin", "kernel", "linear"])
def test_many_classes_get_probabilities_as_good_as_the_estimators(model):
    X, y = make_blobs(1500, centers=4, cluster_std=1.2, random_state=2)
    frame = pd.DataFrame((X - X[:300].mean(axis=0)) / X[:300].std(axis=0), columns=["a", "b"])
    table = fit_file(frame[:300].assign(y=y[:300]), model=model).model
    alone = type(table.estimator)(probability=True, random_state=0).fit(frame[:300], y[:300])
    probabilities = table.predict_proba(frame[300:])
    assert probabilities == pytest.approx(table.estimator.predict_proba(frame[300:].to_numpy()), abs=1e-6)
    assert log_loss(y[300:], probabilities) < 1.1 * log_loss(y[300:], alone.predict_proba(frame[300:]))
