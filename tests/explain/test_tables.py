"""Explanations of table models, from Python and from the command line."""

import csv
import io
import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from kerceptron import explain, load, save
from kerceptron.tables import fit_file
from tests.cli.test_commands import run
from tests.explain.oracle import assert_adds_up, brute_force
from tests.io.model_files import models
from tests.io.model_files.tampering import VERSION_1

KINDS = ["auto", "interacting", "linear", "kernel", "maxmargin", "budget"]


@cache
def customers():
    """Those who leave are the old ones, and those of the north."""
    random, count = np.random.default_rng(0), 160
    frame = pd.DataFrame(
        {
            "age": random.uniform(20, 70, count).round(1),
            "=region": random.choice(["north", "south", "east", "west"], count),
            "pay": np.where(random.random(count) < 0.1, np.nan, random.integers(900, 9000, count)),
            "since": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, count), "D"),
            "plan": random.choice(["basic", "full"], count),
        }
    )
    return frame.assign(left=np.where((frame.age > 58) | (frame["=region"] == "north"), "yes", "no"))


@cache
def interacting():
    """The same customers with a label that no sum of effects gives, so that `auto` keeps its kernel and its rows."""
    frame = customers()
    return frame.assign(left=np.where((frame.age > 45) != (frame.plan == "full"), "yes", "no"))


@cache
def fitted(kind):
    if kind == "interacting":
        return fit_file(interacting(), model="auto").model
    return fit_file(customers(), model=kind, **({"interactions": False} if kind == "auto" else {})).model


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explain")
    customers().to_csv(folder / "rows.csv", index=False)
    save(fitted("auto"), folder / "auto.model")
    return folder / "auto.model", folder / "rows.csv"


@pytest.mark.filterwarnings("ignore:Found .* in 'pay'")
@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_each_original_column_gets_its_shapley_value(kind):
    model, rows = fitted(kind), customers().drop(columns="left")
    assert_adds_up(explain(model, rows[:5]), model.predict_proba(rows[:5])[:, 1])
    found = explain(model, rows[:1], background=rows[-20:])
    expected = brute_force(lambda blends: model.predict_proba(blends)[:, 1], rows[:1], rows[-20:])
    assert found.as_dict()["contributions"] == pytest.approx(dict(zip(rows, expected, strict=True)), abs=1e-5)


@pytest.mark.filterwarnings("ignore:Found .* in 'pay'")
@pytest.mark.parametrize("kind", KINDS)
def test_similar_rows_are_the_training_rows_as_they_were_written(kind):
    found = explain(fitted(kind), customers(), similar=3)
    assert found.prediction == fitted(kind).predict(customers()).tolist()
    assert bool(found.similar[0]) == (kind not in ("linear", "auto"))
    for like in (like for similar in found.similar for like in similar):
        written = found.inputs[like.index]
        filled = {"pay": like.inputs["pay"]} if written["pay"] is None and kind != "interacting" else {}
        assert like.inputs == written | filled
        assert like.target in (None, (interacting if kind == "interacting" else customers)().left[like.index])


def test_the_command_names_the_cause_and_agrees_with_predict(files):
    row = int(np.flatnonzero((customers()["=region"] == "north") & (customers().age < 40))[0]) + 1
    found = json.loads(run("explain", *files, "--row", row, "--json").stdout)
    answers = list(csv.DictReader(io.StringIO(run("predict", *files, "--proba", "--reasons", 2).stdout)))
    assert found["baseline"] + sum(found["contributions"].values()) == pytest.approx(
        found["value"], abs=1e-12
    )
    assert found["value"] == pytest.approx(float(answers[row - 1]["probability_yes"]), abs=1e-6)
    assert found["baseline"] == pytest.approx(expit(fitted("auto").effects()["effect"][0]), abs=1e-4)
    assert (found["class"], next(iter(found["contributions"]))) == ("yes", "=region")
    assert answers[row - 1]["reason_1"] == f"'=region = north ({found['contributions']['=region']:+.3f})"
    assert all("(-" in answer["reason_1"] for answer in answers if answer["prediction"] == "no")
    text = run("explain", *files, "--row", row, "--class", "no", "--background", files[1]).stdout
    assert all(part in text for part in ("Probability of 'no'", "the 160 given rows"))


def test_the_command_shows_similar_rows_on_request(files, tmp_path):
    save(fitted("interacting"), model := tmp_path / "m")
    assert "Most similar" not in run("explain", model, files[1], "--row", 7).stdout
    assert "Row 7" in run("explain", model, files[1], "--row", 7, "--similar", 3).stdout
    found = json.loads(run("explain", model, files[1], "--row", 7, "--json", "--similar", 1).stdout)
    assert found["baseline"] == pytest.approx((interacting().left == "yes").mean(), abs=0.03)
    assert found["similar_rows"] == [
        {"row": 7, "similarity": pytest.approx(1), "target": interacting().left[6], "inputs": found["inputs"]}
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain", "--row", 161], "only 160 data rows"),
        (["explain", "--row", 0], "from 1"),
        (["explain", "--class", "maybe"], "no class 'maybe'"),
        (["predict", "--reasons", 6], "only 5 columns"),
    ],
)
def test_bad_requests_are_named(files, arguments, message):
    assert message in run(arguments[0], *files, *arguments[1:], status=2).stderr


def test_a_number_from_text_and_escapes_in_a_terminal(tmp_path):
    random = np.random.default_rng(0)
    is_big, size = random.random(120) < 0.5, random.uniform(0, 1, 120).round(3)
    notes = [f"a {'huge' if big else 'tiny'} house on lot {lot}" for lot, big in enumerate(is_big)]
    frame = pd.DataFrame({"size\x1b[2J": size, "notes": notes, "price": 1000 * is_big + 50 * size})
    model = fit_file(frame, model="auto").model
    found = explain(model, frame[:4])
    assert_adds_up(found, model.predict(frame[:4]))
    assert (
        np.sign(found.contributions[:, found.columns.index("notes")]).tolist()
        == (2 * is_big[:4] - 1).tolist()
    )
    assert "\x1b" not in str(found)


@pytest.mark.parametrize(
    "path",
    [
        path
        for path in sorted(VERSION_1.glob("*.model"))
        if "precomputed" not in path.stem and path.stem not in ("lift", "nystroem", "fourier")
    ],
    ids=lambda path: path.stem,
)
def test_models_of_the_first_release(path, tmp_path):
    X = np.arange(12).reshape(4, 3) % 5 / 4
    text = pd.DataFrame(X, columns=models.NAMES).to_csv(index=False)
    if path.stem.startswith("table"):
        text = models.libsvm(X, [0] * 4) if "libsvm" in path.stem else models.frame(4).to_csv(index=False)
    (rows := tmp_path / "rows").write_text(text, encoding="utf-8")
    found = json.loads(run("explain", path, rows, "--row", 2, "--json").stdout)
    assert found["baseline"] + sum(found["contributions"].values()) == pytest.approx(
        found["value"], abs=1e-12
    )
    flags = ["--proba"] * (found["quantity"] == "probability")
    answer = list(csv.DictReader(io.StringIO(run("predict", path, rows, "--reasons", 1, *flags).stdout)))[1]
    assert str(found["prediction"]) == answer["prediction"]
    if flags:
        assert found["value"] == pytest.approx(float(answer[f"probability_{found['class']}"]), abs=1e-6)
    assert "Baseline" in run("explain", path, rows).stdout


def test_a_saved_model_explains_as_it_did(files):
    rows = customers()[:3]
    np.testing.assert_array_equal(
        explain(load(files[0]), rows).contributions, explain(fitted("auto"), rows).contributions
    )
    assert explain(files[0], files[1]).contributions.shape == (160, 5)
