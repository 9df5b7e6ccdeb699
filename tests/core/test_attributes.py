"""Fitted attributes are views of one state, and must still behave as plain attributes do."""

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from kerceptron import BudgetPerceptron, KernelPerceptron, MaxMarginPerceptron, Perceptron, load, save
from tests.oracles import noisy_classes

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, y = noisy_classes(60, 3)
WITH_KERNEL = [KernelPerceptron, BudgetPerceptron, MaxMarginPerceptron]


@pytest.mark.parametrize("kind", [Perceptron, *WITH_KERNEL])
def test_a_subclass_may_set_attributes_before_it_fits(kind):
    class Checked(kind):
        def fit(self, X, y):
            X, y = validate_data(self, X, y)
            self.classes_ = np.unique(y)
            assert (self.n_features_in_, len(self.classes_)) == (X.shape[1], 3)
            return super().fit(X, y)

    model = Checked()
    for rows in (X, X[:, :1]):
        np.testing.assert_array_equal(model.fit(rows, y).predict(rows), kind().fit(rows, y).predict(rows))


def test_a_perceptron_can_be_written_down_without_a_fit(tmp_path):
    gate, corners = Perceptron(predictor="last"), [[0, 0], [0, 1], [1, 0], [1, 1]]
    gate.n_features_in_, gate.coef_, gate.intercept_ = 2, np.array([[1, 1]]), np.array([-1.5])
    with pytest.raises(NotFittedError):
        gate.predict(corners)
    with pytest.raises(ValueError, match="do not fit 3 classes"):
        gate.classes_ = np.arange(3)
    gate.classes_ = np.array(["off", "on"])
    save(gate, tmp_path / "and.model")
    assert load(tmp_path / "and.model").predict(corners).tolist() == ["off", "off", "off", "on"]
    assert gate.partial_fit([[0, 1]], ["on"]).coef_.tolist() == [[1, 2]]


@pytest.mark.parametrize("name", ["kernel_", "support_", "support_vectors_", "dual_coef_", "intercept_"])
def test_setting_an_attribute_keeps_the_vote(name):
    model = KernelPerceptron(predictor="vote").fit(X, y)
    votes = model.decision_function(X)
    setattr(model, name, getattr(model, name))
    np.testing.assert_array_equal(model.decision_function(X), votes)


@pytest.mark.parametrize("kind", WITH_KERNEL)
def test_the_coef_of_a_linear_kernel_is_the_callers_own(kind):
    model = kind(kernel="linear").fit(X, y)
    scores, direction = model.decision_function(X), model.coef_[0]
    if kind is MaxMarginPerceptron:  # As in scikit-learn's SVC, it cannot be written to.
        assert not direction.flags.writeable
    else:
        direction /= np.linalg.norm(direction)
    np.testing.assert_array_equal(model.decision_function(X), scores)


@pytest.mark.parametrize("name", ["dual_coef_", "support_vectors_"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("kind", WITH_KERNEL)
def test_an_edit_in_place_counts_after_a_prediction_too(kind, kernel, name):
    used, fresh = (kind(kernel=kernel).fit(X, y) for _ in range(2))
    before = used.decision_function(X[:3])
    for model in (used, fresh):
        getattr(model, name)[...] *= 2
    assert not np.allclose(used.decision_function(X[:3]), before)
    np.testing.assert_allclose(used.decision_function(X[:3]), fresh.decision_function(X)[:3], atol=1e-9)


def test_a_whole_number_weighs_the_class_of_its_digits():
    model = MaxMarginPerceptron(class_weight={0: 5, "2": 3})
    assert model.fit(X, y.astype(str)).class_weight_.tolist() == [5, 1, 3]
