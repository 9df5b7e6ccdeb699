import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from kerceptron import LearnedKernelClassifier, LearnedKernelRegressor, MaxMarginPerceptron
from kerceptron._learned.lift import learning
from kerceptron.features import LearnedLift


@pytest.mark.slow
@parametrize_with_checks([LearnedKernelClassifier(), LearnedKernelRegressor(), LearnedLift()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_raw_table_needs_no_preprocessing(regressor, orders):
    X, y = orders(500, 1)
    assert regressor.score(X, y) > 0.93
    np.testing.assert_array_equal(regressor.predict(pl.from_pandas(X)), regressor.predict(X))


def test_relevance_shows_what_was_learned(regressor):
    relevance = pd.Series(regressor.relevance_, regressor.feature_names_in_)
    assert relevance.sum() == pytest.approx(1)
    assert set(relevance.nlargest(4).index) == {"amount", "age", "city", "when"}


def test_probabilities_are_calibrated_and_agree_with_predict(classifier, orders):
    X, y = orders(2000, 1)
    probabilities, predicted = classifier.predict_proba(X), classifier.predict(X)
    np.testing.assert_array_equal(classifier.classes_[probabilities.argmax(axis=1)], predicted)
    accuracy = np.mean(predicted == classifier.classes_[np.digitize(y, [0.3, 1.8])])
    assert accuracy > 0.8
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)


@pytest.mark.parametrize("labels", [[False, True], [3, 7], ["no", "yes"]])
def test_labels_keep_their_type(rng, labels):
    X = rng.normal(size=(30, 2))
    y = np.array(labels)[(X[:, 0] > 0).astype(int)]
    assert LearnedKernelClassifier().fit(X, y).predict(X).dtype == y.dtype


def test_class_weights_move_the_decision_and_leave_the_probabilities(rng):
    X = rng.normal(size=(100, 1))
    y = X[:, 0] + rng.normal(size=100) > 1
    plain, tilted = (LearnedKernelClassifier(class_weight=weight).fit(X, y) for weight in (None, {True: 4}))
    np.testing.assert_allclose(tilted.predict_proba(X), plain.predict_proba(X))
    np.testing.assert_array_equal(tilted.predict(X), plain.predict_proba(X)[:, 1] > 0.2)


def test_a_threshold_between_quantiles_is_found(rng):
    X = rng.lognormal(size=(3600, 3))
    y = (X[:, 0] > 4.1) & (X[:, 1] < 2.3)
    fitted = LearnedKernelClassifier().fit(X[:600], y[:600])
    assert log_loss(y[600:], fitted.predict_proba(X[600:])) < 0.03


def test_intervals_cover_and_follow_the_noise(rng):
    held = []
    for X in rng.random((4, 3800, 2)):
        y = np.sin(6 * X[:, 0]) + (0.05 + X[:, 1]) * rng.normal(size=3800)
        fitted = LearnedKernelRegressor().fit(X[:800], y[:800])
        bounds = [fitted.predict_interval(X[800:], coverage).T for coverage in (0.5, 0.9)]
        held.append([np.mean((lower <= y[800:]) & (y[800:] <= upper)) for lower, upper in bounds])
    assert np.mean(held, axis=0) == pytest.approx([0.5, 0.9], abs=0.025)
    quiet, noisy, edge, beyond = np.diff(
        fitted.predict_interval([[0.5, 0.1], [0.5, 0.9], [1, 0.1], [2, 0.1]])
    )
    assert noisy > 2 * quiet
    assert beyond > 2 * edge
    with pytest.raises(ValueError, match="between 0 and 1"):
        fitted.predict_interval(X, 90)


def test_a_later_date_keeps_its_cycles(regressor, orders):
    X, y = orders(500, 1)
    assert regressor.score(X.assign(when=X.when + pd.Timedelta(weeks=130)), y) > 0.9


def test_text_and_many_valued_categories_are_scored(rng):
    words = np.array([f"w{number}" for number in range(60)])
    drawn, shops = rng.integers(60, size=(900, 5)), rng.integers(100, size=900)
    X = pd.DataFrame(
        {"note": [" ".join(row) for row in words[drawn]], "shop": [f"s{shop}" for shop in shops]}
    )
    y = (drawn < 10).sum(axis=1) + rng.normal(size=100)[shops]
    assert LearnedKernelRegressor().fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.6


def test_groups_are_held_out_together(rng):
    groups = np.arange(300) // 5
    X = rng.normal(size=(60, 4))[groups] + 0.07 * rng.normal(size=(300, 4))  # Too far apart for near copies.
    y = rng.integers(2, size=60)[groups]
    plain, grouped = (
        LearnedKernelClassifier().fit(X, y, groups=given) for given in (None, [f"p{g}" for g in groups])
    )
    assert log_loss(y, plain.held_out_predictions_) < 0.2
    assert log_loss(y, grouped.held_out_predictions_) > 0.6
    assert sum(len(set(groups[fold])) for fold in grouped.held_out_folds_) == 60
    with pytest.raises(ValueError, match="only one group"):
        clone(plain).fit(X, y, groups=np.zeros(300))
    with pytest.raises(ValueError, match="groups has shape"):
        clone(plain).fit(X, y, groups=[1, 2])


def test_a_weight_counts_as_copies(rng):
    X, y = make_friedman1(60, random_state=0)
    weights = rng.integers(3, size=60)
    weighted = LearnedKernelRegressor().fit(X, y, weights)
    copied = LearnedKernelRegressor().fit(X.repeat(weights, axis=0), y.repeat(weights))
    np.testing.assert_allclose(weighted.predict(X), copied.predict(X))
    assert weights[weighted.support_].all()


def test_max_time_leaves_a_usable_model():
    X, y = make_friedman1(300, 5, random_state=0)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        fitted = LearnedKernelRegressor(max_time=1e-9).fit(X[:200], y[:200])
    assert (fitted.stop_reason_, fitted.n_iter_) == ("max_time", 0)
    assert fitted.score(X[200:], y[200:]) > 0.7


def test_an_interrupt_keeps_the_old_model(monkeypatch, rng):
    X = rng.normal(size=(20, 2))
    fitted = LearnedKernelRegressor().fit(X, X[:, 0])
    before = fitted.predict(X)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(learning, "descend", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fitted.fit(X, X[:, 1])
    np.testing.assert_array_equal(fitted.predict(X), before)


def test_another_learner_runs_on_the_lift(orders):
    (X, y), (new, new_y) = orders(400, 0), orders(500, 1)
    pipeline = make_pipeline(LearnedLift().set_output(transform="pandas"), MaxMarginPerceptron(C=10)).fit(
        X, y > 1
    )
    assert pipeline.score(new, new_y > 1) > 0.88
    lifted = pipeline[0].transform(new)
    assert {"g(amount)", "h(when: weekday)"} <= set(lifted.columns)
    G, H = np.hsplit(lifted.to_numpy()[:2], 2)
    expected = np.exp(-np.abs(G[0] - G[1]).sum() - np.square(H[0] - H[1]).sum())
    assert pipeline[0].kernel_(lifted[:2])[0, 1] == pytest.approx(expected)
