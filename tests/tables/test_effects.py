"""The table of effects from a file's model, and a single row's short way to an answer."""

import io
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from typer.testing import CliRunner

import kerceptron
from kerceptron._cli.main import app
from kerceptron._table_model.effects import effects_by_column
from kerceptron.tables import fit_file
from tests.tables.samples import houses, loans, policies


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)))


def by_hand(table, rows):
    """The sum of the effects for each row."""
    total = np.full(len(rows), table.effect[0])
    for name, lines in table[1:].groupby("column"):
        if rows[name].dtype.kind == "f":
            total += np.interp(rows[name], lines.value.astype(float), lines.effect)
        else:
            total += rows[name].map(dict(zip(lines.value, lines.effect, strict=True))).fillna(0)
    return total


@cache
def rating_model():
    return fit_file(policies(500), model="auto", loss="poisson", exposure="years", interactions=False).model


def test_the_written_table_gives_every_prediction(tmp_path):
    frame = policies(500).replace({"city": "=city"})
    frame.to_csv(data := tmp_path / "policies.csv", index=False)
    flags = ["--loss", "poisson", "--exposure", "years", "--no-interactions", "--report", tmp_path / "r.html"]
    fitted = run("auto", data, *flags, "-o", saved := tmp_path / "m")
    assert "It holds no training rows" in fitted.stderr
    assert "Poisson GLM" in fitted.stdout
    typed = "kerceptron auto policies.csv --exposure years --no-interactions --loss poisson<"
    assert typed in (tmp_path / "r.html").read_text("utf-8")
    table = pd.read_csv(io.StringIO(run("effects", saved).stdout))
    assert list(table) == ["column", "value", "effect", "lower", "upper", "rows", "relativity"]
    rates = np.exp(by_hand(table, frame.replace({"=city": "'=city"})))
    assert (rates * frame.years).to_numpy() == pytest.approx(kerceptron.load(saved).predict(data), rel=1e-4)


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_effects_are_those_of_the_positive_class(positive):
    frame = loans(300)
    model = fit_file(frame, model="auto", positive=positive, interactions=False).model
    table = pd.DataFrame(model.effects())
    assert ((table.lower <= table.effect) & (table.effect <= table.upper)).all()
    stated = model.predict_proba(frame)[:, model.classes.index(positive)]
    assert expit(by_hand(table, frame)) == pytest.approx(stated, abs=1e-4)


def test_other_models_have_no_effects(tmp_path):
    fit_file(loans(60), tmp_path / "m", model="linear")
    assert "A Perceptron has no table of effects" in run("effects", tmp_path / "m").stderr


def test_an_additive_models_reasons_are_its_effects(rng):
    X = pd.DataFrame(rng.normal(size=(300, 9)), columns=list("abcdefghi"))
    model = kerceptron.LearnedKernelRegressor(interactions=False).fit(
        X, X @ np.arange(9) + rng.normal(size=300)
    )
    found, table = kerceptron.explain(model, X[:2]), pd.DataFrame(model.effects())
    assert found.exact.all()
    assert found.baseline == pytest.approx(table.effect[0], abs=1e-3)
    for name, contributions in zip(X, found.contributions.T, strict=True):
        lines = table[table.column == name]
        assert contributions == pytest.approx(
            np.interp(X[name][:2], lines.value.astype(float), lines.effect), abs=1e-3
        )


@pytest.mark.parametrize("lang", ["en", "es"])
def test_the_plot_draws_the_table(lang):
    from kerceptron.plots import plot_effects

    plt = pytest.importorskip("matplotlib.pyplot")
    plt.switch_backend("agg")
    table = pd.DataFrame(rating_model().effects())
    age, area = plot_effects(rating_model(), ["age", "area"], lang=lang).axes
    assert age.get_ylabel() == area.get_xlabel() == {"en": "Relativity", "es": "Relatividad"}[lang]
    knots = table[(table.column == "age") & (table.rows > 0)]
    assert np.interp(knots.value.astype(float), *age.lines[1].get_data()) == pytest.approx(knots.relativity)
    assert [label.get_text() for label in area.get_yticklabels()] == ["city", "country"]
    with pytest.raises(ValueError, match="no effect of 'colour'"):
        plot_effects(rating_model(), ["colour"])
    plt.close("all")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "change",
    [
        {},
        {"age": 40},
        {"age": "40.5"},
        {"age": None},
        {"age": 1e6},
        {"area": "CITY"},
        {"area": "sea"},
        {"x": 1},
    ],
)
def test_a_dict_gets_the_answer_of_a_table_of_one_row(change):
    row = {"age": 33.5, "area": "city", "years": 2.0} | change
    assert rating_model().predict(row) == pytest.approx(rating_model().predict([row]), rel=1e-6)


def test_a_dict_is_checked_as_a_table_is():
    with pytest.raises(ValueError, match="--exposure needs a number of 0 or more"):
        rating_model().predict({"age": 33, "area": "city", "years": -1})
    with pytest.warns(UserWarning, match="far outside"):
        rating_model().predict({"age": 3300, "area": "city", "years": 1})
    older = fit_file(houses(60).assign(price=lambda frame: frame.price > 120)).model
    row = {"area": 50.0, "noise": 0.5, "town": "port"}
    assert older.predict_proba(row) == pytest.approx(older.predict_proba([row]))


def test_a_flag_is_drawn_as_its_two_values(rng):
    X = pd.DataFrame(
        {"flag": rng.integers(0, 2, 200), "filled": rng.choice([1, np.nan], 200), "x": rng.random(200)}
    )
    y = X.flag + X.filled.isna() + X.x + rng.normal(0, 0.1, 200)
    flag, filled, x = effects_by_column(
        kerceptron.LearnedKernelRegressor(interactions=False).fit(X, y).effects()
    )
    assert (flag.values.tolist(), filled.values.tolist(), x.kind) == (
        ["0", "1"],
        ["1", "(missing)"],
        "number",
    )
    assert np.diff([flag.heights[:, 0, 0], filled.heights[:, 0, 0]]).ravel() == pytest.approx(
        [1, 1], abs=0.05
    )


def test_the_table_states_a_bound_on_the_predictions(tmp_path, rng):
    x = rng.normal(size=400)
    frame = pd.DataFrame({"x": x, "y": (3 + x + rng.normal(0, 0.1, 400)).clip(max=3.5)})
    fit_file(frame, tmp_path / "m", model="auto", interactions=False)
    assert "A result above 3.5 is predicted as 3.5." in run("effects", tmp_path / "m").stderr


def test_commands_that_need_rows_say_that_there_are_none(tmp_path):
    kerceptron.save(rating_model(), saved := tmp_path / "m")
    policies(5).to_csv(data := tmp_path / "policies.csv", index=False)
    assert "no similar rows to show" in run("explain", saved, data, "--similar", 2).stderr
    assert "the copy is the same model" in run("compress", saved, "-o", tmp_path / "small").stdout


def test_long_names_stay_apart_in_the_facts(tmp_path):
    names = {name: f"{'How satisfied are you with ' * 3}{name}" for name in ("area", "noise", "town")}
    result = fit_file(houses(80).rename(columns=names), tmp_path / "m", model="auto", target="price")
    for text in (str(result.report), run("inspect", tmp_path / "m").stdout):
        facts = " ".join(line for line in text.splitlines() if line.startswith(("Numeric", "Categorical")))
        assert all(name in facts for name in names.values())


def test_the_table_says_that_it_leaves_out_free_text(tmp_path, rng):
    notes = [" ".join(rng.choice(["bill", "late", "broken", "happy", "refund"], 8)) for _ in range(60)]
    fit_file(houses(60).assign(note=notes), tmp_path / "m", model="auto", target="price")
    assert "leaves out the free text in 'note'" in run("effects", tmp_path / "m").stderr
