import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.contour import ContourSet
from PIL import Image
from sklearn.neighbors import KNeighborsClassifier

from kerceptron import KernelPerceptron, Perceptron, plots
from kerceptron.features import Lift
from kerceptron.kernels import Polynomial


def boundary_of(ax):
    lines = [each for each in ax.collections if isinstance(each, ContourSet) and not each.filled]
    return np.concatenate([path.vertices for line in lines for path in line.get_paths()])


def test_the_boundary_is_drawn_where_the_score_is_zero():
    X, y = plots.example("moons")
    model, ax = KernelPerceptron(gamma=2, random_state=0).fit(X, y), plt.subplot()
    assert plots.plot_boundary(model, X, y, ax=ax, lang="es") is ax
    assert model.decision_function(boundary_of(ax)) == pytest.approx(0, abs=0.01)
    assert ax.get_title() == "Frontera de decisión"


@pytest.mark.filterwarnings("error")
def test_users_names_stay_text_for_any_number_of_classes():
    X = pd.DataFrame({r"$\oops$": [0.0, 1, 0], "b": [0.0, 0, 1]})
    y = [r"$\a$", "_hidden", "c"]
    ax = plots.plot_boundary(Perceptron().fit(X, y), X, y)
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [r"\$\a\$", "_hidden", "c"]


def test_chi_squared_is_drawn_only_where_it_has_a_value():
    X, y = np.array([[0.0, 1], [1, 0]]), [0, 1]
    ax = plots.plot_boundary(KernelPerceptron(kernel="chi2").fit(X, y), X, y)
    assert ax.get_xlim()[0] < 0 <= boundary_of(ax).min()


def test_the_lift_shows_the_estimators_circle():
    X, y = plots.example("circles")
    model = Perceptron(shuffle=False).fit(Lift().fit_transform(X), y)
    flat, space = plots.plot_lift(X, y)
    assert model.decision_function(Lift().fit_transform(boundary_of(flat))) == pytest.approx(0, abs=1e-3)
    assert (space.name, len(space.collections)) == ("3d", 3)


def test_the_kernel_matrix_is_grouped_by_class():
    ax = plots.plot_kernel_matrix(Polynomial(degree=2), [[3, 4], [1, 2], [5, 6]], ["b", "a", "b"])
    assert ax.images[0].get_array().tolist() == [[25, 121, 289], [121, 625, 1521], [289, 1521, 3721]]


def test_six_kernels_say_how_they_did_and_label_the_shift():
    titles = [ax.get_title() for ax in plots.plot_kernels("circles").flat]
    assert ["100%" in title for title in titles] == [False, True, True, True, True, True]
    assert ["shifted" in title for title in titles] == [False] * 5 + [True]


def test_the_learning_curve_gives_no_credit_for_memorised_copies():
    random = np.random.default_rng(0)
    X, y = np.tile(random.normal(size=(150, 2)), (3, 1)), np.tile(random.integers(2, size=150), 3)
    seen, unseen = plots.plot_learning_curve(KNeighborsClassifier(1), X, y).lines
    assert (seen.get_xdata()[-1], seen.get_ydata()[-1]) == (360, 1)
    assert unseen.get_ydata().max() < 0.65


def test_confusion_has_the_true_classes_down_the_side():
    ax = plots.plot_confusion(["a", "a", "a", "b"], ["a", "b", "b", "b"], lang="es")
    assert (ax.images[0].get_array().tolist(), ax.get_ylabel()) == ([[1, 2], [0, 1]], "Clase real")


def test_a_gif_has_the_start_each_update_and_the_verdict(tmp_path):
    X, y = [[1, 0], [0, 1], [2, 1]], [1, -1, 1]
    plots.save_gif(tmp_path / "run.gif", X, y)
    with Image.open(tmp_path / "run.gif") as gif:
        assert gif.n_frames == Perceptron(shuffle=False).fit(X, y).n_mistakes_ + 2


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.plot_boundary(Perceptron(), np.eye(3), [0, 1, 0]), "Pick two"),
        (lambda: plots.plot_boundary(Perceptron(), np.eye(2), [0, 1]), "fit first"),
        (lambda: plots.plot_lift(axes=plt.subplots(1, 2)[1]), "3d"),
        (lambda: plots.plot_kernels("xor", axes=plt.subplots(2)[1]), "six axes"),
        (lambda: plots.plot_learning_curve(Perceptron(), np.eye(2), [0, 1]), "too few rows"),
        (lambda: plots.watch(np.eye(2)), "pass them as y"),
        (lambda: plots.watch(np.eye(2), [0, 1, 1]), "one label for each"),
    ],
)
def test_a_wrong_call_says_what_to_do(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
