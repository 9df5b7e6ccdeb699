"""What is recorded for the page, checked without a browser."""

import re
from fractions import Fraction

import numpy as np
import pytest
from sklearn.svm import SVC

from kerceptron._page import page_text
from kerceptron._replay.dataset import load_dataset
from kerceptron._replay.examples import EXAMPLES
from kerceptron._replay.exercise import Exercise
from kerceptron._replay.lesson import example_lesson, record_lesson
from kerceptron._replay.recording import record_flat
from kerceptron._replay.widest import record_widest_line


def by_hand(X, y, start, rate, tie, epochs):
    """The textbook rule in exact fractions: (row, score, w1, w2, b) for each update."""
    w, rate, steps = [Fraction(str(value)) for value in start], Fraction(str(rate)), []
    for _ in range(epochs):
        for row, (point, label) in enumerate(zip(X.tolist(), y.tolist(), strict=True)):
            x = [*(Fraction(str(value)) for value in point), 1]
            z = sum(a * b for a, b in zip(w, x, strict=True))
            if label * z <= 0 if tie == "mistake" else (z >= 0) != (label > 0):
                w = [a + rate * label * b for a, b in zip(w, x, strict=True)]
                steps.append([row, *map(float, (z, *w))])
    return steps


@pytest.mark.parametrize("tie", ["mistake", "positive"])
def test_steps_equal_exact_arithmetic_ties_included(tie):
    random, ties = np.random.default_rng(0), 0
    for _ in range(40):
        X, y = random.integers(-2, 3, (5, 2)) / random.choice([1, 10]), random.choice([-1, 1], 5)
        start, rate = random.integers(-3, 4, 3) / 10, random.choice([0.1, 0.3, 1])
        run = record_flat(X, y, start, Exercise(rate=rate, tie=tie, epochs=6))
        assert np.column_stack([run.rows, run.scores, run.weights[1:]]).tolist() == by_hand(
            X, y, start, rate, tie, 6
        )
        ties += (run.scores == 0).sum()
    assert ties > 10


def test_the_one_feature_exercise_ends_where_it_does_by_hand():
    run = record_lesson(load_dataset([[1], [2], [3], [4]], [-1, -1, -1, 1]), Exercise()).runs["line"]
    assert (run.weights[-1].tolist(), run.outcome) == ([3, 0, -10], "separated")


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_linear_kernel_makes_the_plain_perceptrons_mistakes(name):
    line, linear = (example_lesson(name).runs[run] for run in ("line", "linear"))
    assert linear.rows.tolist() == line.rows.tolist()
    assert linear.scores == pytest.approx(line.scores)


def test_each_example_teaches_what_it_says():
    failures = {
        name: {key: run.reason for key, run in example_lesson(name).runs.items() if run.reason}
        for name in EXAMPLES
    }
    no_line = {"line": "no_line", "linear": "no_line"}
    assert failures["blobs"] == {}
    assert failures["circles"] == no_line
    assert failures["xor"] == {**no_line, "lift": "no_circle"}
    assert failures["moons"] == {**no_line, "lift": "no_circle"}
    assert (
        failures["overlap"].items() >= {"poly": "no_curve", "sigmoid": "sigmoid", "rbf": "memorise"}.items()
    )
    assert all(run.outcome != "cut" for name in EXAMPLES for run in example_lesson(name).runs.values())


def test_a_run_that_needed_longer_is_not_called_impossible():
    run = record_flat(np.array([[100.0, 0], [101, 0]]), np.array([-1, 1]), np.zeros(3), Exercise(epochs=5))
    assert (run.outcome, run.reason, run.mistakes) == ("stopped", "slow", [2] * 5)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-6, 0), (1e4, 1e7)])
def test_the_widest_margin_does_not_depend_on_units(scale, offset):
    blobs = example_lesson("blobs")
    width = 2 / np.linalg.norm(SVC(kernel="linear", C=1e6).fit(blobs.points, blobs.signs).coef_)
    run = record_lesson(load_dataset(blobs.points * scale + offset, blobs.signs), Exercise(epochs=2)).runs[
        "margin"
    ]
    assert (run.errors, run.widest["soft"]) == (0, False)
    assert run.widest["width"] == pytest.approx(width * scale, rel=0.01)


@pytest.mark.parametrize(
    ("points", "signs", "expected"),
    [
        ([[1, 3], [4, 1], [2, 2], [3, 0]], [-1, 1, -1, 1], [2 / 3, -2 / 3, -1]),
        ([[-1, 0], [1, 1], [1, -3]], [-1, 1, 1], [1, 0, 0]),
    ],
)
def test_the_widest_line_of_an_exercise_has_the_digits_found_by_hand(points, signs, expected):
    run = record_widest_line(np.array(points, float), np.array(signs))
    assert run.weights[0].tolist() == pytest.approx(expected, rel=1e-7, abs=0)


def test_a_seed_gives_its_own_start_every_time():
    starts = [Exercise(seed=seed).starting_weights(2).tolist() for seed in (0, 0, 1)]
    assert starts[0] == starts[1] != starts[2]
    assert any(starts[0])


def test_a_sample_keeps_order_values_and_a_rare_class(tmp_path):
    rows = "".join(f"{i},{i / 2},{'rare' if i == 61_234 else 'common'}\n" for i in range(1, 70_001))
    (tmp_path / "large.csv").write_text("a,b,label\n" + rows)
    data = load_dataset(tmp_path / "large.csv")
    assert data.X.tolist() == [[i, i / 2] for i in sorted(set(data.numbers.tolist()))]
    assert data.numbers[data.labels == data.classes.index("rare")].tolist() == [61_234]
    assert np.median(data.numbers) == pytest.approx(35_000, rel=0.1)
    assert data.notices == [{"key": "sampled", "count": 2000, "total": 70_000}]


def test_a_spreadsheet_is_read_as_saved(tmp_path):
    text = "nombre;año;peso;talla;clase\na;1;1,5;7;Sí\nb;2;;8;no\nc;3;2,25;9;sí\nd;4;0,5;6;no\ne;5;3;5;sí\n"
    (tmp_path / "datos.csv").write_bytes(text.encode("cp1252"))
    data = load_dataset(tmp_path / "datos.csv", features=["PESO", 2])
    assert (data.features, data.classes, data.numbers.tolist()) == (
        ["peso", "año"],
        ["no", "sí"],
        [1, 3, 4, 5],
    )
    assert data.X.tolist() == [[1.5, 1], [2.25, 3], [0.5, 4], [3, 5]]
    assert [notice["key"] for notice in data.notices] == ["incomplete", "two_features"]


def test_libsvm_features_go_by_their_index(tmp_path):
    (tmp_path / "rows.svm").write_text("10 1:1 50000000:2\n9 3:4\n10 1:5 3:6\n")
    data = load_dataset(tmp_path / "rows.svm", features=["3", "50000000"])
    assert (data.X.tolist(), data.classes) == ([[0, 2], [4, 0], [6, 0]], ["9", "10"])


def test_both_languages_have_the_same_sentences_and_blanks():
    english, spanish = (
        {key: sorted(re.findall(r"\{\w+\}|\n", text)) for key, text in page_text(lang).items()}
        for lang in ("en", "es")
    )
    assert english == spanish
