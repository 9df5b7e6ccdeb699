"""The page's learners, without its pictures, against the library's and against exact arithmetic."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.preprocessing import PolynomialFeatures

from kerceptron import KernelPerceptron, MaxMarginPerceptron, Perceptron
from kerceptron.features import Lift
from kerceptron.plots._lessons.dataset import load_dataset
from kerceptron.plots._lessons.examples import EXAMPLES, example
from kerceptron.plots._lessons.exercise import Exercise
from kerceptron.plots._lessons.kernel_choices import KernelChoice, choose_kernels
from kerceptron.plots._lessons.recording import record_flat, record_kernel
from kerceptron.plots._lessons.scene import view_of
from kerceptron.plots._page import joined_scripts
from tests.plots.page.exact import by_hand, hull_distance

TIES = ["mistake", "positive"]
FILES = Path(__file__).parent / "files"


@pytest.fixture(scope="module")
def scripts(tab):
    source = joined_scripts("runs.js", "framing.js", "learned-lift.js")
    tab.add_script_tag(content=source.replace("\nexport ", "\n"))
    return tab.evaluate


@pytest.fixture(scope="module")
def run(scripts):
    def run(name, X, y, kernel=None, **settings):
        lesson = {"start": [0, 0, 0], "rate": 1, "tie": "mistake", "epochs": 6, **settings}
        lesson |= {"points": np.asarray(X).tolist(), "signs": np.asarray(y).tolist(), "runs": {}}
        lesson["kernels"] = kernel and {kernel.name: described(kernel)}
        script = """([text, name]) => {
            const lesson = JSON.parse(text), run = runOf(lesson, name);
            return JSON.stringify({...run, reason: run.widest ? null : reasonOf(lesson, run)?.key});
        }"""
        return {"reason": None} | json.loads(scripts(script, [json.dumps(lesson), name]))

    return run


def described(choice):
    return {"name": choice.name, **choice.settings, "shift": choice.shift.tolist()}


def exercises(count, rows=6):
    """Points on so small a grid that scores are often exactly zero."""
    random = np.random.default_rng(0)
    for _ in range(count):
        y = random.permutation([-1, 1, *random.choice([-1, 1], rows - 2)])
        yield random, random.integers(-2, 3, (rows, 2)), y


def separable(X, y):
    constraints = -y[:, None] * np.column_stack([X, np.ones(len(X))])
    return linprog(np.zeros(X.shape[1] + 1), constraints, -np.ones(len(X)), bounds=(None, None)).success


@pytest.mark.parametrize("tie", TIES)
@pytest.mark.parametrize("name", ["line", "lift"])
def test_each_update_is_the_librarys_and_exact(run, name, tie):
    ties = 0
    for random, whole, y in exercises(40):
        X, start = whole / random.choice([1, 10]), random.integers(-3, 4, 3) / 10
        rate = float(random.choice([0.1, 0.3, 1]))
        page = run(name, X, y, start=start.tolist(), rate=rate, tie=tie)
        if name == "lift":
            X, start = Lift().fit_transform(X).round(2), np.insert(start, 2, 0)
        library = record_flat(X, y, start, Exercise(rate=rate, tie=tie, epochs=6))
        assert (page["rows"], page["epochs"]) == (library.rows.tolist(), library.epochs.tolist())
        assert (page["weights"], len(page["wrong"])) == (library.weights.tolist(), library.errors)
        updates = zip(page["rows"], page["scores"], page["weights"][1:], strict=True)
        assert [[row, z, *w] for row, z, w in updates] == by_hand(X, y, start, rate, tie, 6)
        ties += page["scores"].count(0)
    assert ties > 3


@pytest.mark.parametrize("tie", TIES)
@pytest.mark.parametrize(
    ("name", "settings"), [("linear", {}), ("poly", {"degree": 2, "gamma": 1, "coef0": 1})]
)
def test_each_kernel_update_is_the_librarys_ties_included(run, name, settings, tie):
    choice, ties = KernelChoice(name, settings, np.zeros(2)), 0
    for _, X, y in exercises(30):
        page = run(name, X, y, choice, tie=tie)
        library = record_kernel(X.astype(float), y, choice, Exercise(tie=tie, epochs=6))
        assert (page["rows"], page["epochs"]) == (library.rows.tolist(), library.epochs.tolist())
        assert len(page["wrong"]) == library.errors
        ties += page["scores"][1:].count(0)
    assert ties > 3


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_run_of_an_example_is_the_librarys(run, name):
    (X, y), exercise = example(name), Exercise().suited_to(name)
    line = run("line", X, y, epochs=exercise.epochs)
    assert line["weights"] == record_flat(X, y, np.zeros(3), exercise).weights.tolist()
    reasons = {"line": line["reason"], "lift": run("lift", X, y, epochs=exercise.epochs)["reason"]}
    for kernel, choice in choose_kernels(X, name, exercise).items():
        page = run(kernel, X, y, choice, epochs=exercise.epochs)
        assert page["rows"] == record_kernel(X, y, choice, exercise).rows.tolist(), kernel
        assert page["outcome"] != "cut"
        reasons[kernel] = page["reason"]
    no_line = {"line": "no_line", "linear": "no_line"}
    no_circle = {**no_line, "lift": "no_circle"}
    mixed = dict.fromkeys(["rbf", "laplacian", "chi2"], "memorise")
    overlap = {**no_circle, **mixed, "poly": "no_curve", "sigmoid": "sigmoid"}
    taught = {"blobs": {}, "circles": no_line, "xor": no_circle, "moons": no_circle, "overlap": overlap}[name]
    failures = {key: reason for key, reason in reasons.items() if reason}
    assert failures.items() <= taught.items()
    assert failures.keys() >= taught.keys() - {"laplacian", "chi2"}


def test_ties_are_exact_with_a_rate_that_is_a_fraction(run):
    for _, X, y in exercises(20):
        assert run("line", X, y, rate=1 / 3)["rows"] == run("line", X, y)["rows"]


def test_whole_runs_end_where_the_public_estimators_do(run):
    X, y = example("xor")
    choice = KernelChoice("rbf", {"gamma": 1}, np.zeros(2))
    page, model = (
        run("rbf", X, y, choice),
        KernelPerceptron(gamma=1, shuffle=False, predictor="last").fit(X, y),
    )
    assert (sorted(set(page["rows"])), page["biases"][-1:]) == (
        sorted(model.support_),
        list(model.intercept_),
    )
    X, y = [[1, 0], [2, 0], [3, 0], [4, 0]], [-1, -1, -1, 1]
    model = Perceptron(shuffle=False, predictor="last").fit(X, y)
    assert run("line", X, y, epochs=200)["weights"][-1] == [*model.coef_[0], *model.intercept_] == [3, 0, -10]


def test_a_boundary_is_said_to_exist_when_a_linear_programme_finds_one(run):
    random, seen = np.random.default_rng(0), set()
    for _ in range(60):
        rows, degree = random.integers(5, 30), int(random.integers(2, 5))
        X = np.unique(random.integers(-4, 5, (rows, 2)), axis=0).astype(float)
        y = np.resize([1, -1], len(X))[random.permutation(len(X))]
        coef0 = rows % 2
        choice = KernelChoice("poly", {"degree": degree, "gamma": 1, "coef0": int(coef0)}, np.zeros(2))
        lifts = {
            "line": X,
            "lift": Lift().fit_transform(X),
            "poly": PolynomialFeatures((0 if coef0 else degree, degree)).fit_transform(X),
        }
        for name, lifted in lifts.items():
            reason = run(name, X, y, choice, epochs=0)["reason"]
            assert (reason in ("slow", "epochs")) == separable(lifted, y)
            seen.add((name, reason in ("slow", "epochs")))
    assert len(seen) == 6


@pytest.mark.parametrize("scales", [(1, 1), (1, 1e5), (1e-6, 1), (1e9, 1e-3), (1e-12, 1e-12)])
def test_the_width_is_the_distance_between_the_hulls_at_any_scales(run, scales):
    random = np.random.default_rng(1)
    for _ in range(12):
        whole = random.integers(-20, 21, (9, 2))
        scores = whole @ random.normal(size=2)
        y = np.where(scores > np.median(scores), 1, -1)
        X = (whole + random.choice([0, 1000])) * scales
        page = run("margin", X, y)
        assert page["widest"]["width"] == pytest.approx(hull_distance(X, y), rel=1e-8, abs=0)
        margins = y * (X @ page["weights"][0][:2] + page["weights"][0][2])
        assert margins.min() == pytest.approx(1)
        assert page["widest"]["support"] == np.flatnonzero(np.isclose(margins, 1, rtol=1e-9, atol=0)).tolist()


@pytest.mark.parametrize(("name", "width"), [("rooms_price", 1.353), ("age_income", 15.64)])
def test_the_width_of_a_teachers_table(run, name, width):
    data = load_dataset(FILES / f"{name}.csv")
    page = run("margin", data.X, 2 * data.labels - 1)
    assert (float(f"{page['widest']['width']:.4g}"), page["wrong"]) == (width, [])


@pytest.mark.parametrize("name", ["moons", "overlap", "circles"])
def test_the_soft_line_is_the_librarys(run, name):
    X, y = example(name)
    middle, spread = X.mean(axis=0), np.sqrt(X.var(axis=0).sum())
    model = MaxMarginPerceptron(kernel="linear", C=10, tol=1e-8).fit((X - middle) / spread, y)
    w, page = model.coef_[0] / spread, run("margin", X, y)
    assert page["weights"][0] == pytest.approx([*w, model.intercept_[0] - w @ middle], rel=1e-4)
    assert len(page["wrong"]) == (model.predict((X - middle) / spread) != y).sum()
    assert page["widest"]["soft"] & page["widest"]["converged"]


@pytest.mark.parametrize("scales", [(1, 1e2), (1e5, 1), (1e-9, 1e3)])
def test_a_soft_line_on_unequal_scales_is_that_of_the_scaled_columns(run, scales):
    flat = 0
    for _, whole, y in exercises(30, rows=9):
        page, X = run("margin", whole * scales, y), (whole - whole.mean(axis=0)) / whole.std(axis=0)
        if "duals" in page["widest"]:
            # Where the primal and the dual objectives meet, both are at their best.
            duals, (*raw, b) = np.array(page["widest"]["duals"]), page["weights"][0]
            w = raw * whole.std(axis=0) * scales
            hinges = np.maximum(0, 1 - y * (whole * scales @ raw + b))
            dual = duals @ y - (duals @ X) @ (duals @ X) / 2
            assert (duals.sum(), np.clip(duals * y, 0, 10)) == (
                pytest.approx(0, abs=1e-9),
                pytest.approx(duals * y),
            )
            assert w @ w / 2 + 10 * hinges.sum() == pytest.approx(dual, abs=1e-6)
            assert (page["widest"]["width"] is None) == (np.abs(w).max() < 1e-3)
            flat += page["widest"]["width"] is None
    assert flat > 2


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[0, 0], [0, 1], [1, 0], [1, 1]], [-1, 1, 1, -1]),
        ([[0, 0], [3, 0], [0, 3], [1, 1]], [-1, -1, -1, 1]),
        ([[0.1, 7], [0.2, 7], [0.7, 7]], [1, -1, 1]),
        ([[5, 5], [5, 5]], [1, -1]),
    ],
)
def test_where_no_line_helps_there_is_no_width(run, X, y):
    page = run("margin", X, y)
    assert (page["weights"][0][:2], page["widest"]["width"]) == ([0, 0], None)


@pytest.mark.parametrize(("name", "C"), [("moons", 1e6), ("overlap", 10)])
def test_the_widest_curve_is_the_librarys(run, name, C):
    X, y = example(name)
    page = run("margin_rbf", X, y, KernelChoice("rbf", {"gamma": 2}, np.zeros(2)), epochs=25)
    kernel = np.exp(-2 * ((X[:, None] - X) ** 2).sum(axis=2))
    scores = kernel @ page["widest"]["duals"] + page["biases"][0]
    model = MaxMarginPerceptron(gamma=2, C=C, tol=1e-7).fit(X, y)
    assert scores == pytest.approx(model.decision_function(X), abs=1e-3)


def test_the_page_frames_points_as_the_plots_do(scripts):
    for X in (example("moons")[0], np.array([[1.0, 2e4], [3, 9e4]]), np.array([[2.0, 2], [2, 2]])):
        assert scripts("points => boundsOf(points)", X.tolist()) == pytest.approx(view_of(X)[0])


@pytest.mark.parametrize(("column", "piece"), [(0, 2), (1, 8)])
def test_the_learned_lift_finds_a_threshold_wherever_it_is(scripts, column, piece):
    X = np.random.default_rng(0).random((80, 2))
    y = np.where(X[:, column] > (piece + 0.5) / 12, 1, -1)
    learned = scripts("([X, y]) => learnLift(X, y)", [X.tolist(), y.tolist()])
    curves = np.array(learned["after"]["curves"])
    assert curves[column, piece] > 0.6 * curves.sum()
    assert curves[1 - column].sum() < 0.2 * curves.sum()

    lifted = (np.clip(12 * X[:, :, None] - np.arange(12), 0, 1) * curves).sum(axis=2)
    kernel = np.exp(-np.abs(lifted[:, None] - lifted).sum(axis=2)) - np.eye(80)
    assert learned["after"]["loss"] == pytest.approx(np.mean((kernel @ y / kernel.sum(axis=1) - y) ** 2))
    assert learned["after"]["loss"] < learned["before"]["loss"] / 3
