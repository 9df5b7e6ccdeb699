"""`partial_fit`, on the three learners that have it."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

from kerceptron import BudgetPerceptron, KernelPerceptron, Perceptron
from tests.oracles import noisy_classes

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ONLINE = [
    Perceptron(),
    Perceptron(predictor="vote"),
    Perceptron(multi_class="joint", init="random"),
    KernelPerceptron(gamma=0.5),
    KernelPerceptron(gamma=0.5, predictor="vote"),
    BudgetPerceptron(gamma=0.5, budget=30),
    BudgetPerceptron(gamma=0.5, budget=30, kernel="poly", half_life=400),
]


@pytest.fixture(params=ONLINE, ids=repr)
def model(request):
    return clone(request.param)


@pytest.mark.parametrize("classes", [2, 3])
def test_any_batches_give_the_model_of_one_pass(model, classes, rng):
    X, y = noisy_classes(700, classes)
    whole = clone(model).set_params(shuffle=False, max_iter=1).fit(X, y)
    for rows in np.split(np.arange(700), [1, 2, *sorted(rng.choice(np.arange(3, 700), 8, replace=False))]):
        model = pickle.loads(pickle.dumps(model.partial_fit(X[rows], y[rows], classes=range(classes))))
    np.testing.assert_allclose(model.decision_function(X), whole.decision_function(X), atol=1e-6)
    assert model.n_rows_seen_ == 700
    if hasattr(model, "support_"):
        assert model.support_.tolist() == whole.support_.tolist()


@pytest.mark.parametrize("probability", [False, True])
@pytest.mark.parametrize("arrival", ["abc", "cba", "bca"])
def test_classes_may_arrive_late(model, arrival, probability):
    X, codes = noisy_classes(900, 3, noise=0.15)
    X, y = X - X.mean(0), np.array(list(arrival))[codes]
    model.set_params(probability=probability)
    for known, rows in ((1, codes == 0), (2, codes < 2), (3, codes < 3), (3, codes < 3)):
        model.partial_fit(X[rows], y[rows])
        assert model.classes_.tolist() == sorted(arrival[:known])
        assert set(model.predict(X)) <= set(model.classes_)
        assert not probability or model.predict_proba(X).shape == (900, known)
    assert model.score(X, y) > 0.9


def test_a_late_class_leaves_the_others_as_they_would_have_been():
    X, y = noisy_classes(300, 3)
    early, late, declared = y != 1, Perceptron(), Perceptron()
    late.partial_fit(X[early], y[early]).partial_fit(X, y)
    declared.partial_fit(X[early], y[early], classes=[0, 1, 2]).partial_fit(X, y)
    np.testing.assert_allclose(late.coef_[[0, 2]], declared.coef_[[0, 2]])


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"X": [[1, 1, 1, 1], [1, 1, 1, np.nan]], "y": [0, 5]}, "NaN"),
        ({"X": [[1, 1, 1]], "y": [5]}, "3 features"),
        ({"X": [[1, 1, 1, 1]], "y": ["0"]}, "another type"),
        ({"X": [[1, 1, 1, 1]], "y": [5], "classes": [0, 1]}, "not in classes"),
        ({"X": [[1, 1, 1, 1]], "y": [5], "sample_weight": [-1]}, "negative"),
        ({"X": [[1, 1, 1, 1]] * 4, "y": [0, 5, 1, 0], "sample_weight": [1.7e308] * 4}, "overflow"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_bad_batch_leaves_the_model_as_it_was(model, bad, cause):
    before = pickle.dumps(model.partial_fit(*noisy_classes(100)))
    with pytest.raises(ValueError, match=cause):
        model.partial_fit(**bad)
    assert pickle.dumps(model) == before


def test_a_batch_of_zero_weights_changes_nothing(model):
    X, y = noisy_classes(50)
    for _ in range(2):
        before = pickle.dumps(model)
        assert pickle.dumps(model.partial_fit(X, y + 1, sample_weight=np.zeros(50))) == before
        model.partial_fit(X, y)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (Perceptron(predictor="pocket"), "all rows at once"),
        (Perceptron(class_weight="balanced"), "how common each class is"),
        (BudgetPerceptron(class_weight="balanced"), "how common each class is"),
        (KernelPerceptron(kernel="precomputed"), "earlier batches"),
        (BudgetPerceptron(kernel="precomputed"), "yet to come"),
    ],
)
def test_what_a_stream_cannot_do_is_refused_with_the_reason(model, reason):
    with pytest.raises(ValueError, match=reason):
        model.partial_fit(np.eye(2), [0, 1])


@pytest.mark.parametrize("kind", [KernelPerceptron, BudgetPerceptron])
def test_gamma_scale_is_fixed_by_the_first_batch_with_spread(kind):
    X, y = noisy_classes(50)
    model = kind().partial_fit(np.full((3, 4), 0.1), [0, 1, 0]).partial_fit(X, y).partial_fit(100 * X, y)
    assert model.kernel_.gamma == pytest.approx(1 / (4 * X.var()))
    one_at_a_time = kind().partial_fit([[0]], [0]).partial_fit([[4]], [1]).partial_fit([[90]], [1])
    assert one_at_a_time.kernel_.gamma == 1 / 4


def test_a_streams_probabilities_are_calibrated(model):
    (X, y), (new, truth) = noisy_classes(3000, 3, noise=0.7), noisy_classes(2000, 3, noise=0.7, seed=1)
    for rows in np.split(np.arange(3000), 30):
        model.set_params(probability=True).partial_fit(X[rows], y[rows])
    probabilities = model.predict_proba(new)
    assert probabilities.max(1).mean() == pytest.approx(model.score(new, truth), abs=0.05)
    assert log_loss(truth, probabilities) < 0.8 * np.log(3)


@pytest.mark.parametrize("probability", [False, True])
@pytest.mark.parametrize(
    ("kind", "rows"), [(Perceptron, 140_000), (KernelPerceptron, 1200), (BudgetPerceptron, 2200)]
)
def test_rows_skipped_for_max_time_are_not_skipped_in_silence(kind, rows, probability):
    model = kind(max_time=1e-9, probability=probability)
    with pytest.warns(ConvergenceWarning, match="skipped rows"):
        model.partial_fit(*noisy_classes(rows))
    assert model.stop_reason_ == "max_time"


@pytest.mark.parametrize("units", [("D", "ns"), ("ns", "D")])
def test_a_date_is_one_class_in_any_unit(units):
    X, y = noisy_classes(60, 3)
    dates, early = np.array(["2020", "2021", "2022"], "M8[D]"), y < 2
    first, second = (dates.astype(f"M8[{unit}]") for unit in units)
    model = Perceptron().partial_fit(X[early], first[y[early]]).partial_fit(X, second[y])
    expected = Perceptron().partial_fit(X[early], y[early]).partial_fit(X, y)
    assert (model.classes_ == dates).all()
    assert (model.coef_ == expected.coef_).all()


@pytest.mark.parametrize("later", [["a"], [b"a"], np.array(["2020"], "M8[D]")], ids=repr)
def test_labels_of_another_type_do_not_convert_the_classes(later):
    with pytest.raises(ValueError, match="another type"):
        Perceptron().partial_fit([[0.0], [1.0]], [1, 2]).partial_fit([[2.0]], later)


@pytest.mark.parametrize("kind", [KernelPerceptron, BudgetPerceptron])
def test_a_stream_keeps_its_kernel_until_the_next_fit(kind):
    X, y = noisy_classes(20)
    model = kind(gamma=0.5).partial_fit(X, y).set_params(gamma=2)
    assert model.partial_fit(X, y).kernel_.gamma == 0.5
    assert model.fit(X, y).kernel_.gamma == 2
