"""A Polars frame's column names are kept and checked, whatever the versions of Polars and scikit-learn."""

import numpy as np
import pytest

from kerceptron import LearnedKernelClassifier, features, svm

pl = pytest.importorskip("polars")


@pytest.mark.parametrize("cls", [svm.SVC, LearnedKernelClassifier, features.Fourier, features.Lift])
def test_columns_in_another_order_are_refused(cls):
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), schema=["a", "b"])
    model = cls().fit(frame, frame["a"].to_numpy() > 0)
    answer = getattr(model, "predict", None) or model.transform
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert len(answer(frame)) == 60
    with pytest.raises(ValueError, match="same order"):
        answer(frame.select("b", "a"))
