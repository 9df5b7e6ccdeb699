"""A table's probabilities say how sure its model is."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kerceptron import MaxMarginPerceptron
from kerceptron.tables import fit_file
from tests.oracles import noisy_classes


@pytest.mark.parametrize("classes", [3, 5])
def test_many_classes_get_the_estimators_probabilities(classes):
    """Counts of votes, which are nearly the same for a clear row and a hard one, would not."""
    X, y = noisy_classes(600, classes, noise=0.4)
    rows, names = pd.DataFrame(X).add_prefix("x"), np.array(list("abcde"))[y]
    table = fit_file(rows[:300].assign(label=names[:300]), model="maxmargin").model
    estimator = make_pipeline(StandardScaler(), MaxMarginPerceptron(probability=True, random_state=0))
    ours, theirs = table.predict_proba(rows[300:]), estimator.fit(X[:300], names[:300]).predict_proba(X[300:])
    assert np.ptp(ours.max(axis=1)) > 0.4
    assert np.abs(ours - theirs).max() < 0.1
    assert log_loss(names[300:], ours) < 1.05 * log_loss(names[300:], theirs)
