"""Contributions against Shapley's definition, for every kind of model."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import kerceptron
from kerceptron import BudgetPerceptron, KernelPerceptron, MaxMarginPerceptron, Perceptron, explain, svm
from kerceptron._explain import shapley, walks
from kerceptron.features import Fourier, Lift, Nystroem
from kerceptron.kernels import RBF, Linear
from tests.explain.oracle import assert_adds_up, brute_force

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def data(rows, columns=6, classes=0):
    """Correlated columns that interact. With no classes, the target is a number."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1)) / 2
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] * (X[:, 0] > 0) + 0.1 * random.normal(size=rows)
    return X, np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y) if classes else y


def answer(model, output):
    """The public method that an explanation of this output is about."""

    def function(X):
        method = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
        values = getattr(model, "predict" if is_regressor(model) else method)(X)
        return values if values.ndim == 1 else values[:, output]

    return function


MODELS = {
    "linear": (Perceptron(max_iter=5), 2),
    "linear vote": (Perceptron(predictor="vote", max_iter=2), 3),
    "kernel vote": (KernelPerceptron(predictor="vote", max_iter=2), 2),
    "sum of kernels": (KernelPerceptron(kernel=RBF(0.3) + 0.1 * Linear(), max_iter=3), 3),
    "callable": (KernelPerceptron(kernel=lambda A, B: (1 + A @ B.T) ** 2, max_iter=3), 2),
    "budget": (BudgetPerceptron(budget=20), 2),
    "pairwise": (MaxMarginPerceptron(), 4),
    "probabilities": (MaxMarginPerceptron(probability=True, random_state=0), 3),
    "SVR": (svm.SVR(), 0),
    "LinearSVC": (svm.LinearSVC(), 3),
    "LinearSVR": (make_pipeline(StandardScaler(), svm.LinearSVR()), 0),
    "ridge": (kerceptron.KernelRidge(kernel="rbf"), 0),
    "outliers": (svm.OneClassSVM(), 0),
    "learned classes": (kerceptron.LearnedKernelClassifier(), 3),
    "learned number": (kerceptron.LearnedKernelRegressor(), 0),
    "scaled": (make_pipeline(SimpleImputer(), StandardScaler(), svm.SVC()), 2),
    "lift": (make_pipeline(Lift(), Perceptron(max_iter=5)), 2),
    "nystroem": (make_pipeline(StandardScaler(), Nystroem(n_components=20), Perceptron(max_iter=5)), 3),
    "fourier": (make_pipeline(Fourier(n_components=20), svm.SVR()), 0),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_model_gives_shapley_values_that_add_up_to_its_own_answer(name):
    X, y = data(90, classes=MODELS[name][1])
    model = clone(MODELS[name][0]).fit(X, y)
    for background in (None, X[:12]):
        found = explain(model, X[-2:], background=background)
        assert_adds_up(found, [answer(model, output)(X[-2:])[i] for i, output in enumerate(found.output)])
        assert found.prediction == pytest.approx(model.predict(X[-2:]).tolist())
        assert "Baseline" in str(found)
    expected = brute_force(answer(model, found.output[1]), X[-1:], X[:12])
    np.testing.assert_allclose(found.contributions[1], expected, atol=1e-5)
    if is_classifier(model):
        assert found.output == (found.prediction if len(model.classes_) > 2 else [1, 1])


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [kerceptron.KernelRidge(kernel="rbf"), kerceptron.LearnedKernelRegressor()], ids=repr
)
def test_six_columns_are_within_two_percent_of_brute_force_on_all_training_rows(model):
    X, y = data(604)
    model.fit(X[4:], y[4:])
    expected = np.array([brute_force(model.predict, X[[i]], X[4:]) for i in range(4)])
    found = explain(model, X[:4])
    assert "128 typical ones of the 600" in found.background
    assert np.abs(found.contributions - expected).max() < 0.02 * np.ptp(expected)


def test_the_baseline_counts_repeated_training_rows():
    X = data(100)[0][:, :2]
    y = X[:, 0] * X[:, 1]  # An interaction, so that the model keeps its rows.
    copies = np.append(np.arange(100), np.repeat(np.argsort(y)[-10:], 6))
    model = kerceptron.LearnedKernelRegressor().fit(X[copies], y[copies])
    assert explain(model, X[:1]).baseline[0] == pytest.approx(
        model.predict(X[copies]).mean(), abs=0.05 * y.std()
    )


def test_sampled_orders_are_close_and_do_not_depend_on_the_batch():
    X, y = data(300, columns=9)
    model = kerceptron.KernelRidge(kernel="rbf").fit(X, y)
    found = explain(model, X[:3], background=X[-30:])
    expected = np.array([brute_force(model.predict, X[[i]], X[-30:]) for i in range(3)])
    assert not found.exact.any()
    assert np.abs(found.contributions - expected).max() < 0.05 * np.ptp(expected)
    assert_adds_up(found, model.predict(X[:3]))
    np.testing.assert_allclose(
        explain(model, X[2:3], background=X[-30:]).contributions[0], found.contributions[2]
    )


@pytest.mark.parametrize("classes", [0, 3])
def test_a_batch_of_the_learned_kernel_takes_a_shortcut_to_the_same_values(classes, monkeypatch):
    X, y = data(150, columns=8, classes=classes)
    frame = pd.DataFrame(X).add_prefix("x").assign(town=np.array(["a", "b", "c"])[(X[:, 2] % 3).astype(int)])
    model = (kerceptron.LearnedKernelClassifier if classes else kerceptron.LearnedKernelRegressor)().fit(
        frame, y
    )
    monkeypatch.setattr(walks, "_FARTHEST", 0)  # So that every row is declined.
    plain = explain(model, frame[:8]).contributions
    monkeypatch.undo()
    monkeypatch.setattr(shapley, "_blend_values", None)  # So that none can be.
    np.testing.assert_allclose(explain(model, frame[:8]).contributions, plain, atol=1e-4)


def test_sampled_orders_are_exact_where_only_pairs_interact():
    X, y = data(80, columns=9)
    model = kerceptron.KernelRidge(kernel="poly", degree=2).fit(X, y)
    found = explain(model, X[:1], background=X[-20:])
    assert not found.exact[0]
    np.testing.assert_allclose(found.contributions[0], brute_force(model.predict, X[:1], X[-20:]), atol=1e-9)


def test_a_column_that_never_differs_gets_exactly_nothing():
    X, y = data(60, columns=12)
    X[:, 5] = 3
    model = svm.SVR().fit(X, y)
    assert not explain(model, X[:3]).contributions[:, 5].any()
    assert not explain(model, X[:1], background=X[:1]).contributions.any()


@pytest.mark.parametrize("model", [Perceptron(max_iter=3), MaxMarginPerceptron()], ids=repr)
@pytest.mark.parametrize("fitted_on", [np.asarray, sparse.csr_array])
def test_sparse_rows_give_what_dense_ones_do(model, fitted_on):
    X, y = data(60, columns=30, classes=2)
    X[np.abs(X) < 1.5] = 0
    model.fit(fitted_on(X), y)
    found = explain(model, sparse.csr_array(X[:2]))
    np.testing.assert_allclose(found.contributions, explain(model, X[:2]).contributions, atol=1e-9)
    assert list(found.inputs[0]) == [f"x{j}" for j in np.flatnonzero(X[0])]


def test_a_pipeline_on_strings_is_explained_by_its_own_columns():
    X, y = data(60, columns=4, classes=2)
    frame = pd.DataFrame({"size": X[:, 0], "town": np.where(X[:, 1] > 0, "Lugo", "Soria"), "age": X[:, 2]})
    encode = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    model = make_pipeline(encode, MaxMarginPerceptron()).fit(frame, y)
    with pytest.raises(ValueError, match="background"):
        explain(model, frame[:1])
    found = explain(model, frame[:1], background=frame)
    assert found.inputs == frame[:1].to_dict("records")
    np.testing.assert_allclose(
        found.contributions[0], brute_force(model.decision_function, frame[:1], frame), atol=1e-9
    )


def test_any_class_or_target_can_be_chosen():
    X, y = data(60, classes=3)
    model = MaxMarginPerceptron(probability=True).fit(X, np.array(["ant", "bee", "cow"])[y])
    parts = [explain(model, X[:1], output=label).contributions for label in model.classes_]
    np.testing.assert_allclose(sum(parts), 0, atol=1e-12)
    with pytest.raises(ValueError, match=r"no class 'dog'.*'ant', 'bee', 'cow'"):
        explain(model, X[:1], output="dog")
    ridge = kerceptron.KernelRidge().fit(X, X[:, :2])
    assert_adds_up(explain(ridge, X[:2], output=1), ridge.predict(X[:2])[:, 1])


def test_similar_rows_are_the_nearest_support_vectors_in_the_users_units():
    X, y = data(80, classes=2)
    X = 100 + 10 * X
    model = make_pipeline(StandardScaler(), MaxMarginPerceptron()).fit(X, y)
    support, scaled = model[-1].support_, model[0].transform(X)
    values = model[-1].kernel_(scaled[:1], scaled[support])[0]
    similar = explain(model, X[:1], similar=3).similar[0]
    assert [like.index for like in similar] == support[np.argsort(-values)[:3]].tolist()
    assert [like.similarity for like in similar] == pytest.approx(np.sort(values)[:-4:-1])
    for like in similar:
        assert (list(like.inputs.values()), like.target) == (pytest.approx(X[like.index]), y[like.index])


def test_what_cannot_be_explained_is_named():
    X, y = data(30, classes=2)
    with pytest.raises(NotFittedError):
        explain(Perceptron(), X)
    with pytest.raises(ValueError, match="not a LogisticRegression"):
        explain(LogisticRegression().fit(X, y), X)
    with pytest.raises(ValueError, match="precomputed"):
        explain(MaxMarginPerceptron(kernel="precomputed").fit(X @ X.T, y), X @ X.T)
    for arguments in ({"rows": X[:, :3]}, {"rows": X, "background": X[:, :3]}):
        with pytest.raises(ValueError, match="3 features"):
            explain(MaxMarginPerceptron().fit(X, y), **arguments)
