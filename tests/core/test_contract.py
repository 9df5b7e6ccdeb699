"""What holds for all four learners."""

import _thread
import enum
import pickle
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.inspection import permutation_importance
from sklearn.metrics import log_loss, recall_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kerceptron import BudgetPerceptron, KernelPerceptron, MaxMarginPerceptron, Perceptron, config_context
from kerceptron._runtime.config import thread_count
from kerceptron._runtime.monitor import Monitor
from tests.oracles import noisy_classes

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

WITH_KERNEL = [KernelPerceptron(max_iter=10), MaxMarginPerceptron(), BudgetPerceptron(budget=40)]
ALL = [Perceptron(max_iter=30), *WITH_KERNEL]


@pytest.fixture(params=ALL, ids=lambda model: type(model).__name__)
def model(request):
    return clone(request.param)


@pytest.fixture(params=WITH_KERNEL, ids=lambda model: type(model).__name__)
def kernel_model(request):
    return clone(request.param)


def test_inside_scikit_learns_tools(model):
    X, y = noisy_classes(150, 3, noise=0.3)
    pipeline = make_pipeline(StandardScaler(), model)
    search = GridSearchCV(
        pipeline, {f"{pipeline.steps[1][0]}__class_weight": [None, "balanced"]}, n_jobs=2, cv=2
    )
    for tool in (search, CalibratedClassifierCV(pipeline, cv=2), OneVsRestClassifier(pipeline)):
        assert tool.fit(X, y).score(X, y) > 0.85
    X[:, 0] = 1
    importances = permutation_importance(pipeline.fit(X, y), X, y, random_state=0).importances_mean
    assert importances[0] == 0 < importances.max()


def test_through_pickle_and_joblib(model, tmp_path):
    X, y = noisy_classes(90, 3)
    joblib.dump(model.set_params(probability=True).fit(X, y), tmp_path / "model")
    for copy in (pickle.loads(pickle.dumps(model)), joblib.load(tmp_path / "model", mmap_mode="r")):
        assert (copy.predict_proba(X) == model.predict_proba(X)).all()


def test_a_thread_limit_reaches_joblibs_workers():
    def threads_in_workers():
        return set(
            cross_val_score(
                Perceptron(), *noisy_classes(40, noise=0.1), n_jobs=2, scoring=lambda *_: thread_count()
            )
        )

    assert max(threads_in_workers()) <= max(1, joblib.cpu_count() // 2)
    with joblib.parallel_config("loky", inner_max_num_threads=2):
        with config_context(threads=1):
            assert threads_in_workers() == {1}
        assert threads_in_workers() == {min(2, joblib.cpu_count())}


class Size(enum.Enum):
    SMALL, LARGE = 1, 2


@pytest.mark.parametrize(
    "names", [["no", "sí"], [False, True], [-1.0, 7.0], [Size.SMALL, Size.LARGE], [3, "three"]]
)
def test_labels_of_any_type(model, names):
    X, y = noisy_classes(60, noise=0.1)
    labels = [names[label] for label in y]
    assert model.fit(X, labels).predict(X).tolist() == labels


def test_data_frames_are_matched_by_their_names(model):
    X, y = noisy_classes(60, noise=0.1)
    frame = pd.DataFrame(X, columns=list("abcd"))
    assert model.fit(frame, pd.Series(y, dtype="category")).score(frame, y) == 1
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("badc")])


def test_sparse_rows_give_the_dense_model(model):
    X, y = noisy_classes(200, 3)
    X[X < 1.5] = 0
    dense, thin = clone(model).fit(X, y), model.fit(sparse.csc_matrix(X), y)
    for fitted, rows in ((thin, X), (thin, sparse.coo_array(X)), (dense, sparse.csr_array(X))):
        np.testing.assert_allclose(fitted.decision_function(rows), dense.decision_function(X), atol=2e-3)


def test_rows_and_classes_of_zero_weight_are_absent(model):
    X, y = noisy_classes(150, 3)
    weights = (y != 1) * (np.arange(150) % 5 != 0)
    rows = np.flatnonzero(weights)
    model.set_params(class_weight="balanced")
    without, weighted = clone(model).fit(X[rows], y[rows]), model.fit(X, y, sample_weight=weights)
    assert weighted.classes_.tolist() == [0, 2]
    assert (weighted.decision_function(X) == without.decision_function(X)).all()
    if hasattr(model, "support_"):
        assert weighted.support_.tolist() == rows[without.support_].tolist()


@pytest.mark.parametrize("classes", [2, 4])
def test_predict_names_the_top_score_and_the_top_probability(model, classes):
    X, y = noisy_classes(400, classes, features=2, noise=0.8)
    y[:150] = 0
    grid = np.mgrid[-1:5:60j, -1:5:60j].reshape(2, -1).T
    grid = np.vstack([grid, 50 * grid, 1e6 * grid])
    labels = model.set_params(probability=True).fit(X, y).predict(grid)
    scores, probabilities = model.decision_function(grid), model.predict_proba(grid)
    assert (labels == (scores >= 0 if classes == 2 else scores.argmax(1))).all()
    assert (labels == probabilities.argmax(1)).all()
    np.testing.assert_allclose(probabilities.sum(1), 1)


def rare_yes(rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.115
    return rng.normal(size=(rows, 2)) + 1.2 * y[:, None], y


def test_class_weights_move_the_decision_and_not_the_probabilities(model):
    (X, y), (new, truth) = rare_yes(2500, 0), rare_yes(4000, 1)
    plain = clone(model).fit(X, y)
    model.set_params(class_weight="balanced", probability=True, random_state=0).fit(X, y)
    assert recall_score(truth, model.predict(new)) > recall_score(truth, plain.predict(new)) + 0.15
    assert model.predict_proba(new)[:, 1].mean() == pytest.approx(0.115, abs=0.02)
    assert log_loss(truth, model.predict_proba(new)) < 0.85 * log_loss(truth, np.full(4000, 0.115))


def test_probabilities_follow_sample_weights(model):
    (X, y), (new, truth) = rare_yes(2500, 0), rare_yes(4000, 1)
    model.set_params(probability=True, random_state=0).fit(X, y, sample_weight=np.where(y, 7.7, 1))
    assert np.average(model.predict_proba(new)[:, 1], weights=np.where(truth, 7.7, 1)) == pytest.approx(
        0.5, abs=0.05
    )


def test_probabilities_come_from_held_out_rows(rng):
    X, y = rng.normal(size=(400, 20)), rng.integers(2, size=400)
    memoriser = MaxMarginPerceptron(C=100, probability=True, random_state=0).fit(X, y)
    assert memoriser.score(X, y) == 1
    assert memoriser.predict_proba(X).max() < 0.75


@pytest.mark.parametrize(
    ("X", "y", "arguments"),
    [
        ([[3, 250000], [4, 250000], [5, 250000]], [0, 1, 0], {"kernel": "poly"}),
        (*noisy_classes(200), {"kernel": "sigmoid", "gamma": 0.3, "coef0": -1}),
        ([[1, 2]] * 6, [0, 1] * 3, {}),
        ([[0, 0]] * 6, [0, 1] * 3, {"kernel": "linear"}),
    ],
)
def test_hopeless_fits_end_with_finite_scores(kernel_model, X, y, arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        kernel_model.set_params(**arguments).fit(X, y)
    assert np.isfinite(kernel_model.decision_function(X)).all()
    if kernel_model.stop_reason_ != "converged" and not isinstance(kernel_model, BudgetPerceptron):
        assert any("Scale the features" in str(warning.message) for warning in caught)


def test_max_time_leaves_a_usable_model(model):
    X, y = noisy_classes(5000, 3, noise=0.5)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model.set_params(max_time=1e-9).fit(X, y)
    assert model.stop_reason_ == "max_time"
    assert model.score(X, y) > 0.5


def test_ctrl_c_ends_a_fit_and_keeps_the_earlier_model(model, monkeypatch):
    X, y = noisy_classes(5000, 4)
    before, looks = model.fit(X[:60], y[:60]).decision_function(X), []

    def press_ctrl_c_once(_monitor):
        looks.append(1)
        if len(looks) == 1:
            _thread.interrupt_main()
        return False

    monkeypatch.setattr(Monitor, "out_of_time", press_ctrl_c_once)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert (model.decision_function(X) == before).all()


def test_verbose_draws_a_bar_on_standard_error(model, capsys):
    model.set_params(verbose=True).fit(*noisy_classes(60))
    printed = capsys.readouterr()
    assert printed.out == ""
    assert type(model).__name__ in printed.err
    assert "100%" in printed.err


@pytest.mark.parametrize(
    ("y", "weights", "cause"),
    [
        (["a", "a", "a"], None, "only one class, 'a'"),
        ([0, 1, 1], [0, 0, 0], "weight is zero"),
        ([0, 1, 1], [1, np.nan, 1], "must be finite"),
        ([0.5, 1.5, 2], None, "continuous"),
        (["a", None, "b"], None, "missing label"),
        (pd.array(["a", None, "b"], "string"), None, "missing label"),
        ([0, 1], None, "inconsistent"),
    ],
)
def test_bad_labels_and_weights_name_their_cause(model, y, weights, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit([[1], [2], [3]], y, sample_weight=weights)
    assert not hasattr(model, "n_features_in_")


def test_a_negative_weight_is_refused_or_as_in_libsvm_left_out(model):
    X, y, weights = [[1], [2], [3]], [0, 1, 1], [1, -1, 1]
    if isinstance(model, MaxMarginPerceptron):
        assert model.fit(X, y, weights).support_.tolist() == [0, 2]
    else:
        with pytest.raises(ValueError, match="not negative"):
            model.fit(X, y, weights)


def test_every_argument_is_checked(model):
    for name in model.get_params():
        with pytest.raises(ValueError, match=name):
            clone(model).set_params(**{name: "nonsense"}).fit([[1], [2]], [0, 1])


def test_a_misspelt_class_weight_is_refused(model):
    with pytest.raises(ValueError, match=r"names \['Yes'\]"):
        model.set_params(class_weight={"Yes": 3}).fit([[1], [2]], ["no", "yes"])


def test_chi_squared_names_the_negative_column(kernel_model):
    good, bad = pd.DataFrame({"age": [1, 2], "pay": [3, 4]}), pd.DataFrame({"age": [1, 2], "pay": [3, -1]})
    with pytest.raises(ValueError, match="column 'pay'"):
        kernel_model.set_params(kernel="chi2").fit(bad, [0, 1])
    with pytest.raises(ValueError, match="column 'pay'"):
        kernel_model.fit(good, [0, 1]).predict(bad)


def test_rows_far_from_the_origin_keep_their_digits(kernel_model):
    X, y = noisy_classes(1500, noise=0.3)
    assert kernel_model.fit(X + 1.7e9, y).score(X + 1.7e9, y) > 0.9


def test_fitted_attributes_can_be_set_by_hand(model):
    X, y = noisy_classes(60)
    scores = model.fit(X, y).decision_function(X)
    model.intercept_, model.classes_ = model.intercept_ + 100, np.array(["a", "b"])
    np.testing.assert_allclose(model.decision_function(X), scores + 100)
    assert set(model.predict(X)) == {"b"}


def test_overflow_is_an_error(model):
    if hasattr(model, "kernel"):
        model.set_params(kernel="poly", gamma=1)
    with pytest.raises(ValueError, match="overflow"):
        model.fit([[1e200], [-1e200], [2e200]], [0, 1, 0])


@pytest.mark.parametrize("kind", [KernelPerceptron, MaxMarginPerceptron])
def test_callable_and_precomputed_kernels_give_the_same_model(kind):
    X, y = noisy_classes(1700, 3, noise=0.4)
    weights, arguments = np.arange(1700) % 9 > 0, {"probability": True, "random_state": 0}
    arguments |= {"tol": 1e-8} if kind is MaxMarginPerceptron else {"max_iter": 2, "shuffle": False}
    named = kind(**arguments).fit(X, y, weights)
    for kernel, rows in ((named.kernel_.__call__, X), ("precomputed", named.kernel_(X))):
        other = kind(kernel=kernel, **arguments).fit(rows, y, weights)
        np.testing.assert_allclose(other.predict_proba(rows[:99]), named.predict_proba(X[:99]), atol=1e-5)
    with pytest.raises(ValueError, match="square"):
        kind(kernel="precomputed").fit(X, y)
    with pytest.raises(ValueError, match="returned shape"):
        kind(kernel=lambda A, B: A).fit(X, y)


@pytest.mark.parametrize("spelling", [list, np.ndarray.tolist])
@pytest.mark.parametrize("unit", ["D", "ns"])
def test_a_date_is_weighted_in_either_spelling(unit, spelling):
    dates = np.array(["2020-01-01", "2021-01-01"], f"datetime64[{unit}]")
    model = MaxMarginPerceptron(class_weight={spelling(dates)[1]: 3}).fit([[0], [1]], dates)
    assert model.class_weight_.tolist() == [1, 3]
