"""`SVCCV` and `SVRCV`. The oracle of a given grid is `GridSearchCV` on scikit-learn's own machines."""

import _thread
import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import sklearn.svm
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    StratifiedKFold,
    cross_val_score,
)

from kerceptron import compress, explain, export_onnx, load, save, svm
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels import RBF, Linear
from kerceptron.svm._search import search
from kerceptron.svm._search.trials import Trials
from tests.oracles import noisy_classes

CS, GAMMAS = [10, 0.1, 1], [0.05, 2, 0.3, 0.01]
# With the second, no matrix fits, and each trial is an ordinary fit from a warm start.
EACH_SOLVER = pytest.mark.parametrize("cache_size", [200, 0.01])


def curve(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 3, (rows, 2))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.2, rows)


def task(kind, rows, classes=3):
    return noisy_classes(rows, classes, noise=1) if kind is svm.SVCCV else curve(rows)


EACH = pytest.mark.parametrize("kind", [svm.SVCCV, svm.SVRCV])


def assert_as_grid_search(model, peer, grid, X, y, atol=1e-4, **more):
    theirs = GridSearchCV(peer, grid, cv=model.cv, scoring=model.scoring).fit(X, y, **more)
    ours = model.fit(X, y, **more).cv_results_
    assert ours["params"] == theirs.cv_results_["params"]
    for name in ("mean_test_score", "split1_test_score", "param_C"):
        np.testing.assert_allclose(ours[name], np.asarray(theirs.cv_results_[name], float), atol=atol)
    assert (model.best_params_, model.best_score_) == (
        theirs.best_params_,
        pytest.approx(theirs.best_score_, abs=atol),
    )


@EACH_SOLVER
@pytest.mark.parametrize(
    ("classes", "layout", "arguments"),
    [
        (2, np.asarray, {}),
        (4, sparse.csr_matrix, {"class_weight": "balanced"}),
        (5, np.asarray, {"break_ties": True}),
        (3, np.asarray, {"kernel": "poly", "degree": 2, "coef0": 1}),
    ],
)
def test_a_grid_of_classifiers_is_scored_as_by_grid_search(classes, layout, arguments, cache_size):
    X, y = noisy_classes(150, classes, noise=1)
    arguments = {"tol": 1e-6, **arguments}
    model, grid = svm.SVCCV(CS, GAMMAS, 3, cache_size=cache_size, **arguments), {"C": CS, "gamma": GAMMAS}
    # Balanced classes under a small C have a range of optimal intercepts, of which LIBSVM may take an end.
    peer = svm.SVC if "class_weight" in arguments else sklearn.svm.SVC
    assert_as_grid_search(model, peer(**arguments), grid, layout(X - 2), y)


@EACH_SOLVER
@pytest.mark.parametrize("epsilon", [None, [0, 0.5]])
def test_a_grid_of_regressors_is_scored_as_by_grid_search(epsilon, cache_size):
    grid = {"C": CS, "gamma": GAMMAS[:2], "epsilon": epsilon or [0.1]}
    model = svm.SVRCV(CS, GAMMAS[:2], 3, epsilon=epsilon, tol=1e-6, cache_size=cache_size)
    assert_as_grid_search(model, sklearn.svm.SVR(tol=1e-6), grid, *curve(240))


@pytest.mark.parametrize(
    ("cv", "scoring"),
    [
        (GroupKFold(3), "roc_auc"),
        (ShuffleSplit(2, train_size=0.5, test_size=0.2, random_state=0), "f1_macro"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_splitters_groups_and_scores_on_a_frame(cv, scoring):
    X, y = noisy_classes(150, noise=1)
    X, y = pd.DataFrame(X).add_prefix("x"), np.array(["no", "yes"])[y]
    model, grid = svm.SVCCV(CS, [0.3], cv, scoring, tol=1e-6), {"C": CS, "gamma": [0.3]}
    assert_as_grid_search(model, sklearn.svm.SVC(tol=1e-6), grid, X, y, groups=np.arange(150) // 7)


@EACH_SOLVER
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_a_fold_may_lack_classes(cache_size):
    X, y = noisy_classes(90, noise=1)
    y = y * 2
    y[:2] = 1, 3
    model = svm.SVCCV(CS, [0.3], KFold(3), tol=1e-6, cache_size=cache_size)
    assert_as_grid_search(model, sklearn.svm.SVC(tol=1e-6), {"C": CS, "gamma": [0.3]}, X, y)


@pytest.mark.parametrize("scoring", [None, "accuracy"])
def test_weights_count_in_the_fits_and_in_the_scores(scoring, rng):
    (X, y), weights = noisy_classes(150, 3, noise=1), rng.integers(0, 4, 150)
    expected = []
    for train, test in StratifiedKFold(3).split(X, y):
        train = train[weights[train] > 0]
        peer = sklearn.svm.SVC(C=2, gamma=0.3, tol=1e-6).fit(X[train], y[train], weights[train])
        expected.append(accuracy_score(y[test], peer.predict(X[test]), sample_weight=weights[test]))
    model = svm.SVCCV([2], [0.3], 3, scoring, tol=1e-6).fit(X, y, weights)
    assert model.best_score_ == pytest.approx(np.mean(expected))


def test_a_separable_problem_is_scored_alike_at_every_large_c():
    (X, y), Cs = noisy_classes(120, 3, noise=0.3), [0.1, 1, 100, 1000]
    grid, peer = {"C": Cs, "gamma": [1]}, sklearn.svm.SVC(tol=1e-6)
    assert_as_grid_search(svm.SVCCV(Cs, [1], 3, tol=1e-6), peer, grid, X, y)


def test_working_sets_and_newton_steps_finish_a_hard_cell():
    grid = {"C": [30, 3000], "gamma": [3], "epsilon": [0.1]}
    assert_as_grid_search(svm.SVRCV([30, 3000], [3], 2), svm.SVR(), grid, *curve(400), atol=3e-3)


def test_a_score_of_probabilities_calibrates_within_each_fold():
    X, y = noisy_classes(120, noise=1)
    arguments = {"probability": True, "random_state": 0}
    model = svm.SVCCV([1], [0.3], 3, "neg_log_loss", **arguments).fit(X, y)
    expected = cross_val_score(svm.SVC(gamma=0.3, **arguments), X, y, cv=3, scoring="neg_log_loss")
    assert model.best_score_ == pytest.approx(expected.mean(), abs=0.02)
    assert (
        model.predict_proba(X).tolist() == svm.SVC(gamma=0.3, **arguments).fit(X, y).predict_proba(X).tolist()
    )


@pytest.mark.parametrize("scoring", [None, "accuracy"])
def test_kernels_without_a_gamma_of_ours(scoring):
    X, y = noisy_classes(90, 3, noise=1)
    expected = svm.SVCCV(CS, [0.3], 3, tol=1e-6).fit(X, y).cv_results_["mean_test_score"]
    for kernel, rows in (
        ("precomputed", rbf_kernel(X, gamma=0.3)),
        (RBF(0.3) + 0 * Linear(), X),
        (lambda A, B: rbf_kernel(np.asarray(A), np.asarray(B), 0.3), pd.DataFrame(X)),
    ):
        model = svm.SVCCV(CS, cv=3, scoring=scoring, kernel=kernel, tol=1e-6).fit(rows, y)
        np.testing.assert_allclose(model.cv_results_["mean_test_score"], expected)
        assert model.gamma_ is None
        assert model.score(rows, y) > 0.5


def test_values_that_float32_would_blur_are_computed_afresh():
    X, y = noisy_classes(60, noise=1)
    model = svm.SVCCV([1], cv=3, kernel="linear", tol=1e-6)
    assert model.fit(X + 1e4, y).best_score_ == model.fit(X, y).best_score_
    model = svm.SVCCV(cv=3)
    assert model.fit(X * 2.0**100, y).best_score_ == pytest.approx(model.fit(X, y).best_score_, abs=0.04)


@EACH
@pytest.mark.parametrize(
    "arguments", [{}, {"Cs": [0.3, 3, 30]}, {"kernel": "laplacian"}, {"kernel": "linear"}]
)
def test_the_model_is_the_best_cell_refitted(kind, arguments):
    X, y = task(kind, 200)
    model = kind(**arguments).fit(X, y)
    results, plain = model.cv_results_, svm.SVC() if kind is svm.SVCCV else svm.SVR()
    plain.set_params(kernel=model.kernel, **model.best_params_)
    np.testing.assert_allclose(model.predict(X), plain.fit(X, y).predict(X), atol=0.01)
    assert model.C_ in arguments.get("Cs", [model.C_])
    assert len(results["params"]) > 2
    assert np.isfinite(results["mean_test_score"]).all()
    assert np.isfinite(results["split4_test_score"][results["params"].index(model.best_params_)])
    assert model.best_score_ == pytest.approx(cross_val_score(plain, X, y).mean(), abs=0.02)


def test_the_walk_goes_far_from_its_start_and_drops_cells_early(rng):
    X = rng.uniform(0, 24, (900, 1))
    y = X[:, 0].astype(int) % 2
    model = svm.SVCCV().fit(X[:600], y[:600])
    assert model.gamma_ > 30 / X.var()
    assert svm.SVC(C=10).fit(X[:600], y[:600]).score(X[600:], y[600:]) < 0.65
    assert model.score(X[600:], y[600:]) > 0.9
    assert np.isnan(model.cv_results_["split4_test_score"]).mean() > 0.3


@pytest.mark.parametrize("unit", [2.0**-20, 2.0**20])
def test_the_targets_unit_does_not_matter(unit):
    X, y = curve(200)
    usual, scaled = svm.SVRCV().fit(X, y), svm.SVRCV().fit(X, y * unit)
    assert (scaled.C_, scaled.epsilon_) == pytest.approx((usual.C_ * unit, usual.epsilon_ * unit))
    np.testing.assert_allclose(scaled.predict(X) / unit, usual.predict(X), atol=0.01)


def test_the_weights_unit_does_not_matter():
    X, y = noisy_classes(200, noise=1)
    usual, scaled = svm.SVCCV().fit(X, y), svm.SVCCV().fit(X, y, np.full(200, 2.0**-20))
    assert (scaled.C_, scaled.gamma_) == pytest.approx((usual.C_ * 2**20, usual.gamma_))


def test_epsilon_shrinks_where_there_is_no_noise():
    X = curve(300)[0]
    Y = np.column_stack([np.sin(2 * X[:, 0]), np.cos(X.sum(axis=1))])
    model = svm.SVRCV().fit(X[:200], Y[:200])
    assert model.epsilon_ < 0.01
    assert model.score(X[200:], Y[200:]) > 0.9999


def test_the_walk_follows_the_users_score():
    def few_support_vectors(model, X, y):
        return -len(model.support_)

    X, y = noisy_classes(200, noise=0.5)
    usual, lean = svm.SVCCV().fit(X, y), svm.SVCCV(scoring=few_support_vectors).fit(X, y)
    assert len(lean.support_) < 0.8 * len(usual.support_)


def test_groups_stay_together_under_a_number_of_folds(rng):
    X, y = np.repeat(rng.normal(size=(40, 4)), 5, axis=0), np.repeat(np.arange(40) % 2, 5)
    order = rng.permutation(200)
    X, y, people = X[order], y[order], np.char.mod("person %d", order // 5)
    assert svm.SVCCV().fit(X, y).best_score_ > 0.95
    assert svm.SVCCV().fit(X, y, groups=people).best_score_ < 0.75


@EACH
def test_many_rows_are_searched_on_a_sample_first(kind, monkeypatch):
    monkeypatch.setattr(search, "_SAMPLE_ROWS", 100)
    monkeypatch.setattr(search, "_ENOUGH_HELD_OUT", 150)
    seen, prepare = [], Trials.__post_init__
    monkeypatch.setattr(
        Trials, "__post_init__", lambda trials: seen.append(len(trials.batch)) or prepare(trials)
    )
    X, y = task(kind, 600)
    model = kind(cache_size=0.3).fit(X, y)
    assert seen == [pytest.approx(120, abs=3), 600]
    is_scored = [np.isfinite(model.cv_results_[f"split{fold}_test_score"]).any() for fold in range(5)]
    assert is_scored == [False, False, False, True, True]
    monkeypatch.undo()
    assert model.best_score_ > kind().fit(X, y).best_score_ - 0.05


@EACH
@EACH_SOLVER
@pytest.mark.parametrize("grid", [(None, None), (CS, GAMMAS)])
def test_threads_change_nothing(kind, grid, cache_size):
    X, y = task(kind, 300)
    one, many = (kind(*grid, n_jobs=threads, cache_size=cache_size).fit(X, y) for threads in (1, 3))
    np.testing.assert_equal(one.cv_results_, many.cv_results_)
    assert one.dual_coef_.tolist() == many.dual_coef_.tolist()


@EACH
@pytest.mark.parametrize("grid", [(None, None), (CS, GAMMAS)])
@pytest.mark.parametrize("looks", [0, 70])
def test_max_time_leaves_the_best_cell_so_far(kind, grid, looks, monkeypatch, tmp_path):
    left, usual = iter(range(looks // (1 if grid[0] else 5))), Monitor.out_of_time

    def out_of_time(monitor):
        monitor.deadline = 0 if next(left, None) is None else monitor.deadline
        return usual(monitor)

    monkeypatch.setattr(Monitor, "out_of_time", out_of_time)
    X, y = task(kind, 200)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model = kind(*grid, cv=5 if not grid[0] else 8, max_time=1000, n_jobs=1).fit(X, y)
    assert (model.stop_reason_, np.isnan(model.best_score_)) == ("max_time", looks == 0)
    assert len(model.cv_results_["params"]) < 12
    assert model.score(X, y) > 0.4
    save(model, tmp_path / "m")
    np.testing.assert_equal(load(tmp_path / "m").cv_results_, model.cv_results_)


def test_ctrl_c_keeps_the_earlier_model_and_progress_shows(monkeypatch, capsys):
    X, y = noisy_classes(400)
    model = svm.SVCCV(verbose=True).fit(X[:60], y[:60])
    assert "100%" in capsys.readouterr().err
    before, presses = model.decision_function(X), [_thread.interrupt_main]
    monkeypatch.setattr(Monitor, "out_of_time", lambda _: bool(presses and presses.pop()()))
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert model.decision_function(X).tolist() == before.tolist()


@EACH
def test_it_saves_exports_explains_and_compresses(kind, tmp_path):
    X, y = task(kind, 150)
    model = kind(cv=KFold(3), scoring=lambda model, X, y: model.score(X, y)).fit(X, y)
    assert set(vars(model)) == {*model.get_params(), "_fitted"}, "The training rows must not stay behind."
    save(model, tmp_path / "m")
    loaded = pickle.loads(pickle.dumps(load(tmp_path / "m")))
    assert (type(loaded), loaded.cv, loaded.scoring) == (kind, None, None)
    np.testing.assert_equal(loaded.cv_results_, model.cv_results_)
    assert loaded.predict(X).tolist() == model.predict(X).tolist()
    export_onnx(model, tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(str(tmp_path / "m.onnx"))
    answers = session.run(None, {session.get_inputs()[0].name: X})[0]
    np.testing.assert_allclose(answers.ravel(), model.predict(X), atol=1e-2)
    plain = svm.SVC() if kind is svm.SVCCV else svm.SVR(tol=1e-3 * y.std())
    plain.set_params(**model.best_params_).fit(X, y)
    np.testing.assert_allclose(
        explain(model, X[:2]).contributions, explain(plain, X[:2]).contributions, atol=0.01
    )
    small = compress(model, 20)
    assert (len(small.support_), small.C_) == (20, model.C_)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"Cs": []}, "Cs must be None or a list"),
        ({"Cs": 10}, "Cs must be None or a list"),
        ({"Cs": [1, -1]}, "Each of Cs must be greater than 0"),
        ({"gammas": [np.nan]}, "Each of gammas must be a finite number"),
        ({"gammas": [1], "kernel": "linear"}, "would not use them"),
        ({"cv": 1}, "cv .* at least 2"),
        ({"cv": "five"}, "cv .* whole number"),
        ({"cv": 4, "scoring": "roc_auc"}, "class 'rare' has 3 sample.*too few for cv=4"),
        ({"cv": 18}, "class 'rare' has 3 sample.*too few for cv=18"),
        ({"cv": [([0, 5], [6])], "scoring": lambda *_: np.nan}, "no row of the classes ..rare"),
        ({"cv": []}, "Each split of cv must hold out"),
        ({"cv": [([0, 1, 2], [3, 4])]}, "two classes or more"),
        ({"cv": [([0, 5, 99], [3])]}, "two lists of row numbers"),
        ({"scoring": ["accuracy", "f1"]}, "one name or a callable"),
        ({"scoring": "acuracy"}, "'scoring' parameter"),
        ({"scoring": "neg_log_loss"}, "probability=True"),
        ({"scoring": lambda model, X, y: np.nan}, "score of fold 0 .* finite"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        svm.SVCCV(**{"cv": 3, **arguments}).fit(curve(20)[0], ["rare"] * 3 + ["common"] * 17)


@pytest.mark.parametrize(
    ("arguments", "groups", "cause"),
    [
        ({"epsilon": [0.1, -1]}, None, "Each of epsilon must be at least 0"),
        ({"cv": 21}, None, "20 sample.*too few"),
        ({"cv": LeaveOneOut()}, None, "R² needs folds of two rows"),
        ({}, [0, 1] * 10, "2 group.*too few for cv=5"),
        ({}, [0, 1], "groups has shape"),
    ],
)
def test_bad_folds_for_a_regression_name_their_cause(arguments, groups, cause):
    with pytest.raises(ValueError, match=cause):
        svm.SVRCV(**arguments).fit(*curve(20), groups=groups)


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_a_class_may_have_fewer_rows_than_folds_but_not_only_one():
    X, y = noisy_classes(60, noise=1)
    y[:2] = 2
    model, grid = svm.SVCCV(CS, [0.3], tol=1e-6), {"C": CS, "gamma": [0.3]}
    assert_as_grid_search(model, sklearn.svm.SVC(tol=1e-6), grid, X, y)
    with pytest.raises(ValueError, match="class 2 has 1 sample"):
        model.fit(X[1:], y[1:])


def test_the_walk_leaves_a_saturated_sigmoid():
    assert svm.SVCCV(kernel="sigmoid").fit(*load_iris(return_X_y=True)).best_score_ > 0.9
