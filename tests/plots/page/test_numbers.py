"""The numbers on the page are those of the Python estimators."""

import re
from decimal import Decimal

import numpy as np
import pytest

from kerceptron import KernelPerceptron, MaxMarginPerceptron, Perceptron
from kerceptron.features import Lift
from kerceptron.plots import example, watch
from kerceptron.plots._lessons.exercise import Exercise
from kerceptron.plots._lessons.kernel_choices import choose_kernels
from kerceptron.plots._lessons.scene import view_of
from tests.plots.page.exact import hull_distance
from tests.plots.page.reader import numbers_in

KERNELS = ["linear", "poly", "sigmoid", "rbf", "laplacian", "chi2"]


def updates_of(model, X, y, count):
    """Feed rows one by one. Yields each missed row, with its score beforehand, once the model has learned it."""
    for visit in range(20 * len(X)):
        row = visit % len(X)
        score = model.decision_function(X[[row]])[0] if visit else 0.0
        if y[row] * score <= 0:
            model.partial_fit(X[[row]], y[[row]], classes=[-1, 1])
            yield row, score
            if (count := count - 1) == 0:
                return
    raise AssertionError("The model made fewer mistakes than the page shows.")


@pytest.mark.parametrize(("view", "data"), [("run", "blobs"), ("lift", "circles")])
@pytest.mark.slow
def test_every_update_is_the_estimators(reader, view, data):
    X, y = example(data)
    X = Lift().fit_transform(X) if view == "lift" else X
    model = Perceptron(predictor="last")
    reader.open(f"view={view}&data={data}")
    for row, score in updates_of(model, X, y, Perceptron(shuffle=False).fit(X, y).n_mistakes_):
        reader.press("ArrowRight")
        shown = reader.numbers(f"{view}-update")
        assert f"row {row + 1} is missed" in reader.text(f"#{view}-update")
        expected = [*X[row], score, *model.coef_[0], *model.intercept_]
        assert shown["x"] + shown["score"] + shown["w"] + shown["b"] == pytest.approx(expected, rel=1e-5)
    reader.press("ArrowRight")
    assert model.score(X, y) == 1
    assert "The data was separated" in reader.text()


def test_the_circle_is_where_the_lifted_model_scores_zero(reader):
    X, y = example("circles")
    model = Perceptron(shuffle=False).fit(Lift().fit_transform(X), y)
    reader.open("view=lift&data=circles&step=end")
    circle = reader.numbers("lift-circle")
    rim = circle["centre"] + circle["radius"][0] * np.array([[1, 0], [0, 1], [-0.6, -0.8]])
    assert model.decision_function(Lift().fit_transform(rim)) == pytest.approx(0, abs=0.01)


@pytest.mark.slow
def test_each_kernels_scores_and_terms_are_the_estimators(reader):
    X, y = example("moons")
    reader.open()
    for name, choice in choose_kernels(X, "moons", Exercise()).items():
        shifted = X + choice.shift
        model = KernelPerceptron(kernel=name, predictor="last", **choice.settings)
        *_, (row, score) = updates_of(model, shifted, y, 12)
        reader.go(f"view=kernel&data=moons&kernel={name}&step=12&point=40")
        update, terms = reader.numbers("kernel-update"), reader.numbers("kernel-terms")
        assert f"row {row + 1} is missed" in reader.text("#kernel-update")
        assert update["score"] + update["b"] == pytest.approx([score, *model.intercept_], rel=1e-4, abs=1e-5)
        assert terms["total"] == pytest.approx(model.decision_function(shifted[[39]]), abs=5e-5)
        assert ("shifted by" in reader.text("#kernel-about")) == (name == "chi2")


@pytest.mark.parametrize("every_term", [False, True])
def test_the_terms_add_up_exactly_as_printed(reader, every_term):
    places = [f"data={data}&kernel={kernel}&point=60" for data in ("moons", "overlap") for kernel in KERNELS]
    places += [
        f"data=blank&kernel={kernel}&points=3750,18.7,1;5000,15.2,-1;3800,17.4,1;end" for kernel in KERNELS
    ]
    places += ["data=moons&gamma=5000", "data=moons&kernel=poly&gamma=50&degree=10"]
    reader.open("view=kernel")
    reader.tab.evaluate("on => { document.getElementById('all-terms').checked = on }", every_term)
    printed = "[...document.querySelectorAll('#kernel-terms [data-name]')].map(node => node.innerText)"
    for place, cells in zip(
        places, reader.tour([f"view=kernel&step=end&{place}" for place in places], printed), strict=True
    ):
        *terms, score = (Decimal(cell.replace("−", "-")) for cell in cells)
        assert sum(terms) == score, place


def test_each_term_can_be_redone_from_what_is_printed(reader):
    reader.open("view=kernel&data=moons&kernel=sigmoid&step=end&point=60")
    reader.tab.get_by_label("Show every term").check()
    x = numbers_in(reader.text("#kernel-chosen"))[1:]
    gamma, coef0 = numbers_in(reader.text("#kernel-about .sum"))
    rows = [numbers_in(line) for line in reader.text("#kernel-terms tbody").splitlines() if "(" in line]
    assert len(rows) == numbers_in(reader.text("#kernel-update .sheet"))[0] > 20
    for _, x1, x2, alpha, y, k, term in rows:
        assert k == pytest.approx(np.tanh(gamma * np.dot(x, [x1, x2]) + coef0), abs=1e-6)
        assert term == pytest.approx(alpha * y * k, abs=1e-4)


def test_a_score_that_is_zero_by_hand_is_zero(reader):
    reader.open("view=kernel&kernel=linear&data=circles&step=28&point=6")
    assert re.search(r"class \+1, since z =\s+0(\.0+)?$", reader.text("#kernel-terms").strip())


def test_the_field_has_the_colour_of_the_estimators_prediction(reader):
    X, y = example("xor")
    model = KernelPerceptron(gamma=1, shuffle=False).fit(X, y)
    shares = np.random.default_rng(0).uniform(0.02, 0.98, (300, 2))
    left, right, bottom, top = view_of(X)[0]
    places = (left, top) + shares * (right - left, bottom - top)
    scores = model.decision_function(places)
    clear = (np.abs(scores) > 0.1) & (np.linalg.norm(places[:, None] - X, axis=2).min(axis=1) > 0.2)
    reader.open("view=compare&data=xor&left=rbf&step=end")
    script = """shares => {
        const canvas = document.getElementById('left-plane'), side = canvas.width - 54, pen = canvas.getContext('2d');
        return shares.map(([x, y]) => [...pen.getImageData(48 + x * side, 6 + y * side, 1, 1).data]);
    }"""
    red, _, blue, _ = np.array(reader.tab.evaluate(script, shares[clear].tolist())).T
    assert clear.sum() > 50
    assert ((blue > red) == (scores[clear] > 0)).all()


def test_the_widest_margin_is_the_estimators(reader):
    model = MaxMarginPerceptron(kernel="linear", C=1e6, tol=1e-6).fit(*example("blobs"))
    reader.open("view=compare")
    shown = reader.numbers("right-update")
    expected = [*model.coef_[0], *model.intercept_, 2 / np.linalg.norm(model.coef_)]
    assert shown["w"] + shown["b"] + shown["width"] == pytest.approx(expected, rel=0.01)


def test_the_widest_margin_of_an_exercise_reads_as_it_does_by_hand(reader, tmp_path):
    watch([[1, 3], [4, 1], [2, 2], [3, 0]], [0, 1, 0, 1]).save(tmp_path / "four.html")
    reader.open("view=compare", tmp_path / "four.html")
    assert "w = (0.666667, −0.666667), b = −1\n" in reader.text("#right-update")


def test_a_line_of_zero_weights_has_no_width(reader):
    reader.open("view=compare&data=blank&points=0,0,-1;3,0,-1;0,3,-1;1,1,1;end")
    assert reader.numbers("right-update") == {"w": [0, 0], "b": [-1]}
    assert "no margin to measure" in reader.text("#right-update")


def test_compare_gives_both_margins(reader):
    X, y = example("blobs")
    model = Perceptron(shuffle=False, predictor="last").fit(X, y)
    reader.open("view=compare&step=end")
    left, right = reader.numbers("left-update"), reader.numbers("right-update")
    nearest = np.abs(model.decision_function(X)).min() / np.linalg.norm(model.coef_)
    assert left["margin"] + right["margin"] == pytest.approx([nearest, hull_distance(X, y) / 2], rel=1e-3)
    assert "twice the margin" in reader.text("#right-update")


@pytest.mark.slow
def test_a_run_that_fails_is_given_its_true_reason(reader):
    gate = "view=compare&step=end&data=blank&points=0,0,-1;0,1,1;1,0,1;1,1,{};end"
    reader.open(gate.format(-1))
    for side in ("#left-update", "#right-update"):
        assert ("4 of 4 rows" in reader.text(side), "4 rows score exactly 0" in reader.text(side)) == (
            True,
            True,
        )
    assert "A line may still miss fewer rows" in reader.text("#right-update")

    reader.go(f"start=-1,-1,0.5&rate=0.5&epochs=2&{gate.format(1)}")
    assert "The limit on epochs stopped it" in reader.text("#left-update")
    needed = int(re.search(r"classes in epoch (\d+)", reader.text("#left-update"))[1])
    verdicts = reader.tour(
        [f"start=-1,-1,0.5&rate=0.5&epochs={epochs}&{gate.format(1)}" for epochs in (needed - 1, needed)],
        "document.querySelector('#left-update h2').dataset.outcome",
    )
    assert verdicts == ["stopped", "separated"]


@pytest.mark.slow
@pytest.mark.parametrize("left", ["line", "poly"])
def test_a_run_that_is_slowed_by_its_units_offers_scaled_values(reader, left):
    incomes = "20000,0.6,-1;35000,0.2,1;50000,0.7,-1;80000,0.3,1;65000,0.55,-1;25000,0.1,1;end"
    reader.open(f"view=compare&step=end&left={left}&data=blank&points={incomes}")
    assert "not separated" in reader.text("#left-update")
    reader.tab.click("#offer-scale")
    assert "The data was separated" in reader.text("#left-update")


def test_the_epoch_chart_counts_the_estimators_mistakes(reader):
    model = Perceptron(shuffle=False).fit(*example("blobs"))
    reader.open()
    counts = numbers_in(reader.tab.get_attribute("#run-epochs", "aria-label"))
    assert (sum(counts), len(counts), counts[-1]) == (model.n_mistakes_, model.n_iter_, 0)


def test_a_teachers_exercise_reads_as_it_does_by_hand(reader, tmp_path):
    gate = [[0, 0], [0, 1], [1, 0], [1, 1]]
    watch(gate, [0, 0, 0, 1], start=[0.3, -0.1, -0.2], rate=0.1, tie="positive").save(tmp_path / "and.html")
    reader.open("step=1", tmp_path / "and.html")
    card = reader.text("#run-update")
    assert "z = w·x + b = 0.3·1 + (−0.1)·0 + (−0.2) = 0.1" in card
    assert "z ≥ 0 → ŷ = +1 ≠ y" in card
    assert "w ← w + η·y·x = (0.3, −0.1) + 0.1·(−1)·(1, 0) = (0.2, −0.1)" in card
    assert "b ← b + η·y = −0.2 + 0.1·(−1) = −0.3" in card
