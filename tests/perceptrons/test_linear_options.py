"""`Perceptron` with scikit-learn's arguments, and on wide sparse rows."""

import pickle

import numpy as np
import onnxruntime
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.feature_extraction.text import HashingVectorizer

from kerceptron import Perceptron, explain, export_onnx, load, save
from tests.oracles import noisy_classes

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

each_penalty = pytest.mark.parametrize("penalty", ["l2", "l1", "elasticnet"])


def wide_rows(classes=2, width=20_000):
    """Rows that use 400 of their features, five at a time."""
    rng = np.random.default_rng(0)
    y, features = np.arange(300) % classes, rng.choice(width, 400, replace=False)
    picks = features[(rng.integers(250, size=(300, 5)) + 70 * y[:, None]).ravel()]
    return sparse.csr_array((rng.random(1500), (np.arange(1500) // 5, picks)), (300, width)), y


def test_it_takes_scikit_learns_arguments():
    X, y = noisy_classes(200, noise=0.3)
    assert Perceptron(**linear_model.Perceptron().get_params()).fit(X, y).score(X, y) > 0.95


@each_penalty
@pytest.mark.parametrize("alpha", [0.001, 0.2])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_a_penalty_gives_scikit_learns_weights(penalty, alpha, layout):
    X, y = noisy_classes(200, 3, features=8)
    X = layout(np.where(X > 2, X - 1.5, 0) + np.eye(8)[0] * 0.1)
    shared = {"penalty": penalty, "alpha": alpha, "eta0": 0.5, "shuffle": False, "max_iter": 3, "tol": None}
    theirs = linear_model.Perceptron(**shared, fit_intercept=False).fit(X, y)
    ours = Perceptron(**shared, fit_intercept=False, predictor="last").fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)


@each_penalty
def test_the_average_under_a_penalty_is_the_mean_of_the_past_weights(penalty):
    X, y = noisy_classes(40)
    model = Perceptron(penalty=penalty, alpha=0.4, shuffle=False, max_iter=1, predictor="last")
    past = [clone(model).partial_fit(X[:rows], y[:rows], [0, 1]).coef_ for rows in range(1, 41)]
    np.testing.assert_allclose(
        model.set_params(predictor="average").fit(X, y).coef_, np.mean(past, 0), atol=1e-8
    )


def test_by_default_l1_makes_zeros_and_l2_shrinks(rng):
    X = rng.normal(size=(500, 30))
    y = X[:, 0] + X[:, 1] > 0
    plain, l1, l2 = (Perceptron(penalty=name, alpha=0.01).fit(X, y) for name in (None, "l1", "l2"))
    assert np.count_nonzero(l1.coef_) < np.count_nonzero(plain.coef_) == 30
    assert np.linalg.norm(l2.coef_) < np.linalg.norm(plain.coef_) / 2
    assert l2.score(X, y) > 0.9


@pytest.mark.parametrize("patience", [2, 7])
def test_tol_stops_at_scikit_learns_epoch(patience):
    X, y = noisy_classes(300)
    shared = {"tol": 0.01, "n_iter_no_change": patience, "shuffle": False}
    assert Perceptron(**shared).fit(X, y).n_iter_ == linear_model.Perceptron(**shared).fit(X, y).n_iter_


def test_without_tol_every_epoch_runs_with_no_warning(recwarn):
    assert Perceptron(tol=None, max_iter=200).fit(*noisy_classes(3000)).n_iter_ == 200
    assert not recwarn


@pytest.mark.parametrize("predictor", ["auto", "vote", "pocket"])
def test_early_stopping_holds_rows_out_and_stops_on_them(predictor):
    X, y = noisy_classes(400, noise=0.7)
    model = Perceptron(
        early_stopping=True, validation_fraction=0.25, tol=1, n_iter_no_change=3, predictor=predictor
    )
    assert (model.fit(X, y).n_iter_, model.stop_reason_) == (4, "no_improvement")
    assert model._fitted.solution.memory.weights.rows_seen / 4 == pytest.approx(300, abs=1)
    assert model.score(X, y) > 0.8


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_warm_start_goes_on_from_the_weights(layout):
    X, y = noisy_classes(200, 3)
    model = Perceptron(shuffle=False, predictor="last", max_iter=2, warm_start=True)
    longer = clone(model).set_params(max_iter=4).fit(X, y)
    np.testing.assert_allclose(model.fit(layout(X), y).fit(layout(X), y).coef_, longer.coef_)
    with pytest.raises(ValueError, match="the earlier fit"):
        model.fit(X, y + 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"penalty": "l2", "predictor": "vote"}, "takes no penalty"),
        ({"l1_ratio": 2}, "l1_ratio"),
        ({"validation_fraction": 1}, "validation_fraction"),
        ({"early_stopping": True}, "one pass"),
        ({"warm_start": True, "probability": True}, "held-out rows"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Perceptron(**arguments).partial_fit(np.eye(2), [0, 1])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "arguments", [{}, {"penalty": "l2", "alpha": 0.01}, {"multi_class": "joint"}], ids=str
)
def test_a_sparse_stream_gives_the_dense_model(classes, arguments):
    X, y = wide_rows(classes)
    thin, dense, mixed = (Perceptron(**arguments) for _ in range(3))
    for turn, rows in enumerate(np.split(np.arange(300), [1, 2, 9, 100, 250])):
        thin = pickle.loads(pickle.dumps(thin.partial_fit(X[rows], y[rows])))
        dense.partial_fit(X[rows].toarray(), y[rows])
        mixed.partial_fit(X[rows].toarray() if turn == 3 else X[rows], y[rows])
    for model in (thin, mixed):
        np.testing.assert_allclose(model.coef_, dense.coef_, atol=1e-9)
        for rows in (X, X[:9], X[:9].toarray(), 0 * X[:1]):
            np.testing.assert_allclose(
                model.decision_function(rows), dense.decision_function(rows), atol=1e-9
            )


def test_a_sparse_model_is_small_and_learns_on_after_loading(tmp_path):
    X = HashingVectorizer().transform(["good film", "bad play", "bad film"])
    model = Perceptron().fit(X[:2], [1, 0])
    assert model.coef_.shape == (1, 2**20)
    save(model, tmp_path / "model")
    assert max((tmp_path / "model").stat().st_size, len(pickle.dumps(model))) < 4000
    loaded = load(tmp_path / "model")
    assert (loaded.partial_fit(X, [1, 0, 0]).coef_ == model.partial_fit(X, [1, 0, 0]).coef_).all()


def test_a_sparse_model_exports_and_explains(tmp_path):
    X, y = wide_rows(width=800)
    model, rows = Perceptron().fit(X, y), X[:2].toarray()
    export_onnx(model, tmp_path / "model.onnx")
    [scores] = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(["scores"], {"X": rows})
    np.testing.assert_allclose(scores, model.decision_function(rows))
    np.testing.assert_allclose(abs(explain(model, X[:2]).contributions), abs(rows * model.coef_), atol=1e-9)


def test_a_sparse_models_coef_can_be_set_but_not_edited_in_silence():
    X, y = wide_rows()
    model = Perceptron(fit_intercept=False).fit(X, y)
    scores = model.decision_function(X)
    with pytest.raises(ValueError, match="read-only"):
        model.coef_[0, 0] = 1
    model.coef_ = 2 * model.coef_
    np.testing.assert_allclose(model.decision_function(X), 2 * scores)
    assert model.partial_fit(X, y).score(X, y) > 0.9
