"""The report's page: what it draws, what it leaves out, and how a browser takes it."""

import hashlib
import re
from functools import cache
from xml.etree.ElementTree import tostring

import numpy as np
import pandas as pd
import pytest

import kerceptron
from kerceptron.tables import ReadOptions, evaluate_file, fit_file
from kerceptron.tables._evaluation.metrics import Outcomes
from kerceptron.tables._report.charts import Axis
from kerceptron.tables._report.columns import effects_section, shuffled_relevance
from kerceptron.tables._report.page import report_fragment, report_page
from kerceptron.tables._report.quality import (
    _means_by_time,
    calibration_card,
    groups_by,
    precision_recall_cards,
)
from tests.io.model_files.models import libsvm, rows
from tests.plots.page.conftest import tab  # noqa: F401

MARKUP = '<img src=x onerror="alert(1)"></style><script>alert(2)</script> & $x$'
LONG = "a_very_long_name_with_no_place_to_break_" * 3


@cache
def table():
    random, count = np.random.default_rng(0), 300
    frame = pd.DataFrame(
        {
            "age": random.uniform(20, 70, count).round(5),
            MARKUP: random.choice(["north", MARKUP, LONG], count),
            LONG: random.normal(size=count).round(6),
            "since": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, count), "D"),
        }
    )
    frame.loc[0, MARKUP] = "Only Person"
    days = (frame.since - frame.since.min()).dt.days
    return frame, 10 * frame.age + 300 * (frame[MARKUP] == MARKUP) + days / 5 + 30 * random.normal(size=count)


@cache
def result(kind):
    frame, number = table()
    two = np.where(number > number.quantile(0.75), MARKUP, "no")
    target, settings = {
        "number": (number.round(4), {"model": "auto", "by": MARKUP}),
        "forecast": (number.round(4), {"model": "auto", "time": "since", "loss": "gamma"}),
        "two classes": (two, {"model": "auto"}),
        "six classes": (pd.qcut(number, 6, [*"abcde", MARKUP]).astype(str), {}),
        "stream": (two, {"model": "budget"}),
    }[kind]
    return fit_file(frame.assign(**{f"{MARKUP} y": target}), **settings)


def page(kind):
    return report_page(result(kind).report)


CHARTS = {
    "number": ["Residuals", "Size of the errors", "age", MARKUP],
    "two classes": ["Calibration", "Precision against recall", "age", MARKUP],
    "six classes": ["Calibration", "Precision against recall"],
    "stream": [],
    "forecast": ["Backtest", "Calibration", "age"],
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", CHARTS)
def test_in_a_browser_text_stays_text_and_nothing_spills(kind, tab, tmp_path):  # noqa: F811
    (path := tmp_path / "report.html").write_text(page(kind), encoding="utf-8")
    requests, complaints = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.goto(path.as_uri())
    assert (requests, complaints) == ([path.as_uri()], [])
    assert tab.title() == tab.inner_text("h1") == f"Predicting {MARKUP} y"
    assert tab.locator("img, script").count() == 0
    assert set(CHARTS[kind]) <= set(tab.locator("figure:has(> svg, .levels) h3").all_inner_texts())
    cells = [cell for _, grid in result(kind).report.tables() for row in grid for cell in row]
    assert tab.locator("th, td").all_text_contents() == cells
    for width in (1280, 360):
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert not tab.evaluate(
            """[...document.querySelectorAll("figure > svg > *")].filter(mark => {
                const own = mark.getBoundingClientRect(), box = mark.closest("figure").getBoundingClientRect();
                return own.left < box.left || own.right > box.right || own.top < box.top || own.bottom > box.bottom;
            }).map(mark => mark.outerHTML)"""
        )
    for media, width in (("screen", 390), ("print", 718)):
        tab.emulate_media(media=media)
        tab.set_viewport_size({"width": width, "height": 800})
        assert not tab.evaluate(
            """[...document.querySelectorAll(".scrolls, tbody :is(th, td)")].filter(
                own => own.scrollWidth > own.clientWidth + 1).map(own => own.innerText)"""
        )
    tab.emulate_media(media="screen")


def test_in_a_notebook_it_leaves_the_page_around_it_alone(tab):  # noqa: F811
    around = (
        "<h1>Notes</h1><p class='grid'>Text</p><table><tr><td>1</td></tr></table><svg><circle r='1'/></svg>"
    )
    styles = """[...document.querySelectorAll("body, #around *")].map(element => {
        const style = getComputedStyle(element);
        return ["color", "font", "margin", "padding", "background", "fill", "stroke"].map(name => style[name]);
    })"""
    tab.set_content(f"<div id='around'>{around}</div>")
    before, found = tab.evaluate(styles), result("number")
    assert found._repr_html_() == report_fragment(found.report)
    tab.set_content(f"<div id='around'>{around}</div>{found._repr_html_()}")
    assert tab.evaluate(styles) == before
    assert tab.locator("img, script").count() == 0


@pytest.mark.parametrize("kind", CHARTS)
def test_the_page_holds_no_row(kind):
    (frame, number), html = table(), page(kind)
    assert "Only Person" not in html
    assert not {*map(str, frame.age), *map(str, frame[LONG]), *map(str, number.round(4))} & set(
        re.findall(r"-?\d+\.\d{3,}", html)
    )
    assert html.count("<circle") < len(frame) / 3
    assert not re.search(r"\b(nan|inf)\b", html)


def test_relevance_is_that_of_the_rule_behind_the_data():
    shares, margins = shuffled_relevance(result("number").model, result("number").report.sample)
    assert list(shares)[2:] == ["since", LONG]
    assert sum(shares.values()) == pytest.approx(1)
    assert 0 < margins["age"] < shares["age"] / 5


def test_a_curve_and_its_band_are_those_of_the_effects():
    effects = pd.DataFrame(result("number").model.effects())
    ages = effects[effects.column == "age"]
    section = effects_section(result("number").report)
    [chart] = [card.find("svg") for card in section.iter("figure") if card.findtext("h3") == "age"]
    lines = {line.get("class"): line.get("points").split() for line in chart.iter("polyline")}
    (_, zero), (_, y), (_, band) = (
        np.array([xy.split(",") for xy in lines[name]], float).T for name in ("guide", "s0", "band s0")
    )
    inner = np.sort(table()[0].age)[[4, -5]]
    first, last, lowest = (
        *np.interp(inner, ages.value.astype(float), ages.effect),
        np.interp(inner[0], ages.value.astype(float), ages.lower),
    )
    assert (zero[0] - np.array([y[-1], band[0]])) / (zero[0] - y[0]) == pytest.approx(
        np.array([last, lowest]) / first, rel=0.01
    )


def test_a_libsvm_file_and_a_few_rows(tmp_path):
    (path := tmp_path / "rows.svm").write_text(libsvm(*rows(90)))
    found = fit_file(path)
    assert "What it relies on" in report_page(found.report)
    path.write_text(libsvm(*rows(3)))
    assert "There are no charts" in report_page(evaluate_file(found.model, path))


def test_the_page_says_what_it_is_a_report_of(tmp_path):
    table()[0].assign(y=table()[1] > 600).to_csv(path := tmp_path / "rows.csv", index=False)
    saved, written = tmp_path / "m", tmp_path / "report.html"
    fit_file(path, saved, report=written, seed=7, C=3, drop=["since"], read=ReadOptions(decimal="."))
    digests = [hashlib.sha256(file.read_bytes()).hexdigest() for file in (path, saved)]
    html = written.read_text("utf-8")
    assert re.search(rf"\d{{4}}-\d\d-\d\d \d\d:\d\d UTC, by Kerceptron {kerceptron.__version__}", html)
    assert f"rows.csv, SHA-256 {digests[0]}" in html
    assert "<dd>kerceptron fit rows.csv --drop since -C 3 --seed 7 --decimal .</dd>" in html
    evaluate_file(saved, path, report=written, by="age")
    assert all(text in written.read_text("utf-8") for text in (*digests, "--by age"))
    assert "in memory, so there is no hash" in page("stream")


def test_a_chart_has_the_commonest_levels_under_their_whole_names(rng):
    numbers = np.repeat(np.arange(28), np.arange(28) + 2)
    frame = pd.DataFrame(
        {"town": [f"{LONG}{number}{LONG}" for number in numbers], "x": rng.random(len(numbers))}
    )
    html = fit_file(frame.assign(y=numbers % 3 + frame.x / 5), model="auto", interactions=False)._repr_html_()
    assert "The 12 commonest values. Not shown: 16 rarer values." in html
    assert sorted(map(int, re.findall(rf"{LONG}(\d+){LONG}", html))) == list(range(16, 28))


def marks(card, name):
    return [element for element in card.iter(name) if element.get("class") == "s0"]


def test_right_probabilities_lie_on_the_diagonal_and_timid_ones_do_not(rng):
    chance = rng.random(50_000)
    happened = rng.random(len(chance)) < chance

    def distance(stated):
        card = calibration_card(stated, happened, "were")
        guide = next(line for line in card.iter("polyline") if line.get("class") == "guide")
        x, y = np.array([point.split(",") for point in guide.get("points").split()], float).T
        return max(
            abs(np.interp(float(dot.get("cx")), x, y) - float(dot.get("cy"))) for dot in marks(card, "circle")
        )

    assert distance(chance) < 4 < 20 < distance(0.25 + chance / 2)


def test_a_perfect_ranking_has_full_precision_at_every_recall():
    truth = np.arange(50) % 2
    held = Outcomes(truth, truth, np.eye(2)[truth] + np.arange(50)[:, None] / 99)
    [card] = precision_recall_cards(held, ["a", "b"], 1)
    heights = {point.split(",")[1] for point in marks(card, "polyline")[0].get("points").split()}
    assert heights == {marks(card, "circle")[0].get("cy")}
    assert "Finding 'b'" in tostring(card, "unicode")


@pytest.mark.parametrize(
    "values", [np.zeros(100), np.arange(25.0), np.arange(500) // 497, np.arange(500) > 2]
)
def test_no_group_is_small_enough_to_show_a_row(values):
    sizes = np.bincount(groups_by(values))
    assert sizes.sum() == len(values)
    assert sizes.min() >= 10


@pytest.mark.parametrize("unit", ["number", "date"])
def test_any_range_gets_distinct_ticks_inside_it(unit, rng):
    for low, span in zip(
        rng.normal(size=200) * 10 ** rng.uniform(-3, 4, 200), 10 ** rng.uniform(-2, 5, 200), strict=True
    ):
        ticks = Axis("", low, low + span, unit).ticks()
        assert len(set(ticks.values())) == len(ticks) >= 1
        assert all(low - 1e-4 <= tick <= low + span + 1e-4 for tick in ticks)


def test_a_backtest_draws_no_single_row():
    times = np.array([0, 1, 2, 3, 4, 5, 5, 5, 5, 5, 6, 7, 8, 9, 10, 11, 12.0])
    _, means = _means_by_time(times, [np.arange(17.0)], np.ones(17), 1)
    assert means.tolist() == [2, 7, 13]


def test_the_effect_of_a_forecasts_time_follows_no_single_row(rng):
    frame = pd.DataFrame({"day": np.arange(100), "sales": rng.normal(size=100).cumsum()})
    found = fit_file(frame, model="auto", time="day")
    lines = effects_section(found.report).iter("polyline")
    assert 5 < max(len(line.get("points").split()) for line in lines if line.get("class") == "s0") <= 20
