"""What a report says of its columns and of groups of its rows, and what it costs."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectFromModel
from typer.testing import CliRunner

import kerceptron
from kerceptron._cli.main import app
from kerceptron._data.columns import Column
from kerceptron.tables import evaluate_file, fit_file
from kerceptron.tables._evaluation.breakdown import Breakdown
from kerceptron.tables._evaluation.metrics import Outcomes, mean_and_margin
from kerceptron.tables._evaluation.splits import further_splits
from kerceptron.tables._evaluation.tasks import Regression
from kerceptron.tables._evaluation.validation import Trial
from tests.tables.samples import houses, loans, said


def sold(count, seed):
    """Houses, of which an agent who is no input sells some for 30 more."""
    frame = houses(count, seed)
    agent = np.where(np.arange(count) % 4, "usual", "keen")
    return frame.assign(price=frame.price + 30 * (agent == "keen"), agent=agent)


@pytest.fixture(scope="module")
def priced():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Trial, "hold_out", None)  # So many rows need no fit beyond the model's own.
        return fit_file(sold(1000, 0), model="auto", by="agent", drop="agent")


def test_the_models_own_folds_tell_how_it_does_on_fresh_rows(priced):
    own, fresh = priced.report.scores, evaluate_file(priced.model, sold(3000, 1)).scores
    assert own.rows == 1000
    assert own.rmse == pytest.approx(fresh.rmse, rel=0.05)
    assert own.coverage == pytest.approx(fresh.coverage, abs=0.03)


@pytest.mark.parametrize(
    ("rows", "held", "rare", "more"),
    [
        (1200, 1200, 2, 0),
        (2000, 1000, 2, 2),
        (7000, 1400, 2, 1),
        (7000, 1400, 50, 4),
        (30_000, 2500, 2, 0),
        (30_000, 2500, 99, 1),
    ],
)
def test_further_folds_are_fitted_only_for_the_rows_that_are_lacking(rows, held, rare, more):
    everything = np.arange(rows)
    own = [
        (np.delete(everything, fold), fold) for fold in np.split(everything[:held], 2 if rows < 5000 else 1)
    ]
    splits = further_splits(own, (everything % rare == 0) * 1, everything // 2, 0, "classify")
    assert len(splits) == more
    judged = np.concatenate([test for _, test in own + splits])
    assert len(set(judged)) == len(judged)
    assert all(set(train // 2).isdisjoint(test // 2) for train, test in splits)


def test_its_own_folds_do_not_flatter_it_on_noise(rng):
    levels = {name: rng.choice([*"abcdefghijklmnopqrst"], 1000) for name in "uvwx"}
    frame = pd.DataFrame(rng.normal(size=(1000, 4)), columns=[*"abcd"]).assign(
        **levels, y=rng.choice(["p", "q"], 1000)
    )
    scores = fit_file(frame, model="auto").report.scores
    assert (scores.auc < 0.56, scores.log_loss > 0.685) == (True, True)


def test_columns_are_ranked_by_their_effect_on_the_loss(priced):
    model, shares = priced.model.estimator, priced.report.as_dict()["feature_importances"]
    assert list(shares) == ["area", "town", "noise"]
    assert shares == dict(zip(model.feature_names_in_, model.feature_importances_, strict=True))
    area = f"{shares['area']:.0%} ± {100 * model.importance_margins_[0]:.0f}"
    assert priced.report.facts()["Relies on"].startswith(f"'area' {area}, 'town' ")
    assert priced.report.as_dict()["relevance"] == dict(
        zip(model.feature_names_in_, model.relevance_, strict=True)
    )
    page = priced._repr_html_()
    assert f">{area}</dd>" in page
    assert ("<h3>town</h3>" in page, "<h3>noise</h3>" in page) == (True, False)


def test_select_from_model_keeps_the_columns_that_matter():
    frame = houses(200)
    selector = SelectFromModel(kerceptron.LearnedKernelRegressor(), threshold=0.02)
    kept = selector.set_output(transform="pandas").fit_transform(frame.drop(columns="price"), frame.price)
    assert list(kept) == ["area", "town"]


def test_a_group_that_is_no_input_shows_its_bias_and_coverage(priced):
    keen, usual = priced.report.as_dict()["by"]["groups"]
    assert (priced.report.label, keen["group"], keen["rows"]) == ("price", "keen", 250)
    assert (keen["bias"], usual["bias"]) == pytest.approx((-22.5, 7.5), abs=2)
    assert keen["bias_margin"] == pytest.approx(1.96 * 10 / np.sqrt(250), rel=0.2)
    assert keen["coverage"] < 0.87 < usual["coverage"]
    assert "By 'agent', with 95% margins" in str(priced.report)


def test_each_group_of_two_classes_has_the_figures_of_its_own_rows(tmp_path):
    model, frame = fit_file(loans(200), tmp_path / "m").model, loans(300, seed=1)
    frame.assign(branch=["x", "=y", "X"] * 100).to_csv(path := tmp_path / "t.csv", index=False)
    result = CliRunner().invoke(app, ["evaluate", str(tmp_path / "m"), str(path), "--by", "branch", "--json"])
    group, other = json.loads(result.stdout)["by"]["groups"]
    assert (group["group"], group["rows"], other["rows"]) == ("=y", 100, 200)
    is_bad, flagged = frame.status[1::3] == "bad", model.predict(frame[1::3]) == "bad"
    expected = {
        "error_rate": np.mean(is_bad != flagged),
        "positive_rate": is_bad.mean(),
        "probability": model.predict_proba(frame[1::3])[:, 0].mean(),
        "flagged": flagged.mean(),
        "recall": flagged[is_bad].mean(),
        "false_alarms": flagged[~is_bad].mean(),
    }
    assert {name: group[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("column", "groups"),
    [
        (
            Column.of_spellings("c", [*"abc", ""], np.repeat(range(4), [5, 2, 1, 5])),
            {"a": 5, "(3 other values)": 8},
        ),
        (
            Column.of_spellings("c", [*"abc", ""], np.repeat(range(4), [5, 2, 3, 5])),
            {"a": 5, "(missing)": 5, "(2 other values)": 5},
        ),
        (Column("c", "number", np.repeat([2023.0, 2024], 5)), {"2023": 5, "2024": 5}),
        (Column("c", "date", np.zeros(5)), {"1970-01-01": 5}),
        (
            Column("c", "number", np.arange(1.0, 51)),
            dict.fromkeys(["up to 10", "over 10 to 20", "over 20 to 30", "over 30 to 40", "over 40"], 10),
        ),
    ],
)
def test_every_row_is_in_one_group(column, groups):
    found = Breakdown.of(column, Regression(), Outcomes(*np.zeros((2, len(column)))))
    assert {group["group"]: group["rows"] for group in found.groups} == groups


@pytest.mark.parametrize("is_share", [False, True])
def test_margins_hold_the_truth_nineteen_times_in_twenty(is_share, rng):
    samples = rng.random((2000, 40)) < 0.1 if is_share else rng.normal(0.1, 1, (2000, 40))
    found = np.array([mean_and_margin(values, rng.uniform(0.2, 2, 40)) for values in samples])
    assert 0.93 < np.mean(np.abs(found[:, 0] - 0.1) <= found[:, 1]) < 0.995


def test_the_fits_warning_comes_once_and_is_in_the_report():
    frame = houses(30)
    frame.loc[7, "price"] = 1e9
    with pytest.warns(UserWarning, match="position 7 was left out") as caught:
        result = fit_file(frame, model="auto")
    assert len(caught) == said(result).count("was left out") == 1
