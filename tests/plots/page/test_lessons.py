"""What Python gives the page and the plots, checked without a browser."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from kerceptron.plots import watch
from kerceptron.plots._lessons.dataset import load_dataset
from kerceptron.plots._lessons.exercise import Exercise
from kerceptron.plots._lessons.recording import record_flat
from kerceptron.plots._page import joined_scripts, page_text
from tests.plots.page.exact import by_hand


@pytest.mark.parametrize("tie", ["mistake", "positive"])
def test_the_plots_steps_equal_exact_arithmetic_ties_included(tie):
    random, ties = np.random.default_rng(0), 0
    for _ in range(40):
        X, y = random.integers(-2, 3, (5, 2)) / random.choice([1, 10]), random.choice([-1, 1], 5)
        start, rate = random.integers(-3, 4, 3) / 10, random.choice([0.1, 0.3, 1])
        run = record_flat(X, y, start, Exercise(rate=rate, tie=tie, epochs=6))
        steps = by_hand(X, y, start, rate, tie, 6)
        assert np.column_stack([run.rows, run.weights[1:]]).tolist() == [[row, *w] for row, _, *w in steps]
        ties += sum(score == 0 for _, score, *_ in steps)
    assert ties > 10


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_any_data_frame_gives_its_points_and_labels(frame):
    dataset = load_dataset(frame({"bill": [39, 46, 47], "mass": [3.7, 4.2, 5], "kind": ["A", "B", "B"]}))
    assert dataset.X.tolist() == [[39, 3.7], [46, 4.2], [47, 5]]
    assert (dataset.classes, dataset.labels.tolist()) == (["A", "B"], [0, 1, 1])


def test_the_label_column_is_named(tmp_path):
    (tmp_path / "birds.csv").write_text("kind,bill,mass,year\nA,39,37,2007\nB,46,42,2008\nB,47,50,2007\n")
    assert "The label is the column “year”. --target chooses it." in watch(tmp_path / "birds.csv").notices


@pytest.mark.parametrize(
    ("positive", "negative"), [("+", "-"), ("1", "\N{EN DASH}1"), ("+1", "\N{MINUS SIGN}1")]
)
def test_a_label_that_is_written_as_positive_comes_last(tmp_path, positive, negative):
    (tmp_path / "signs.csv").write_text(f"a,b,y\n1,2,{positive}\n3,4,{negative}\n5,1,{positive}\n", "utf-8")
    assert load_dataset(tmp_path / "signs.csv").labels.tolist() == [1, 0, 1]
    assert load_dataset([[1], [2]], [positive, negative]).labels.tolist() == [1, 0]


def test_the_scripts_top_level_names_are_unique():
    names = re.findall(
        r"^(?:export )?(?:async )?(?:const|let|function|class) (\w+)", joined_scripts("main.js"), re.M
    )
    assert len(names) == len(set(names)) > 100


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
    assert data.notices[-1] == {"key": "sampled", "count": 2000, "total": 70_000}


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
    assert [notice["key"] for notice in data.notices] == ["label", "incomplete", "two_features"]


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
