"""What a report warns of and advises, and that it keeps quiet otherwise."""

import io

import numpy as np
import pandas as pd
import pytest

import kerceptron
from kerceptron._data.columns import as_columns
from kerceptron.tables import evaluate_file, fit_file, predict_file
from kerceptron.tables._evaluation import doubts
from kerceptron.tables._evaluation.metrics import Outcomes
from kerceptron.tables._evaluation.splits import choose_splits, later_split
from kerceptron.tables._evaluation.tasks import Classification, Regression
from tests.tables.samples import houses, lopsided, said, write_csv


def drifting(count=400, flips=True):
    """Shuffled rows, in the latest fifth of which the rule may be the opposite."""
    random = np.random.default_rng(0)
    day, x = random.permutation(count), random.normal(size=count)
    dates = pd.Timestamp("2023-01-01") + pd.to_timedelta(day, "D")
    return pd.DataFrame({"day": dates, "x": x, "up": (x > 0) != (flips & (day >= 0.8 * count))})


def test_time_judges_on_later_rows_and_its_lack_is_warned_of():
    plain, timed = fit_file(drifting()), fit_file(drifting(), time="day")
    assert plain.report.accuracy > 0.85
    assert "judged on the latest, the model does much worse" in said(plain)
    assert "--time 'day'" in said(plain)
    assert timed.report.method == "On the latest 80 rows, after learning from the 320 before"
    assert timed.report.accuracy < 0.3
    assert timed.model.rows == 400
    assert "much worse" not in said(fit_file(drifting(flips=False)))


@pytest.mark.slow
def test_under_time_a_learned_kernel_is_not_sure_of_what_only_neighbours_knew():
    random = np.random.default_rng(0)
    spells = np.repeat(random.random(40) < 0.5, 10)
    frame = drifting().sort_values("day").assign(up=spells)
    # A guess has 0.69, and a kernel that learns from neighbours in time over 3.
    assert fit_file(frame, model="auto", time="day").report.scores.log_loss < 1.5


def test_rows_without_a_time_are_learned_but_not_judged():
    frame = drifting(100)
    frame.loc[:9, "day"] = pd.NaT
    result = fit_file(frame, time="day")
    assert "missing in 10 rows" in said(result)
    assert (result.report.scores.rows, result.model.rows) == (18, 100)


@pytest.mark.parametrize(
    ("days", "message"),
    [(None, "is empty"), ("soon", "holds 'soon'"), ("2024-01-01", "is later than the others")],
)
def test_a_time_that_orders_nothing_is_refused(days, message):
    with pytest.raises(ValueError, match=message):
        fit_file(drifting(30).assign(day=days), time="day")


def test_a_later_split_keeps_moments_and_groups_whole():
    times = np.array([1, 1, 2, 2, 3, 3, 3, 4, 4, 4.0])
    assert later_split(times, None)[1].tolist() == [7, 8, 9]
    assert later_split(times, np.array([0, 1, 2, 3, 4, 5, 6, 0, 7, 7]))[1].tolist() == [8, 9]


@pytest.mark.parametrize(
    ("rows", "task", "rare", "folds"),
    [(500, "regress", 0, 10), (10_000, "regress", 0, 3), (7000, "classify", 2, 3), (7000, "classify", 50, 5)],
)
def test_auto_fits_only_the_folds_that_its_figures_need(rows, task, rare, folds):
    strata = (np.arange(rows) % (rare or 1) == 0).astype(int)
    assert len(choose_splits(strata, np.arange(rows), 0, sparing=task)) == folds


def test_a_few_repeating_rows_are_judged_on_plain_folds():
    rule = [
        [plan, shop, "yes" if (plan == "basic") != (shop == "c") else "no"]
        for plan in ("basic", "pro")
        for shop in "abc"
    ]
    result = fit_file(frame := pd.DataFrame(rule * 50, columns=["plan", "shop", "left"]))
    assert result.report.accuracy == 1
    assert result.model.predict_proba(frame).max(axis=1).min() > 0.95
    assert "only 6 different rows, which later rows will repeat" in said(result)


def test_measurements_copied_many_times_are_still_held_out_together():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(60, 3)), columns=[*"abc"]).assign(
        y=random.choice(["a", "b"], 60)
    )
    assert fit_file(pd.concat([frame] * 12, ignore_index=True), gamma=20, C=100).report.accuracy < 0.7


@pytest.mark.parametrize("task", [Classification(["no", "yes"]), Regression()])
def test_only_a_column_that_gives_the_label_away_is_named(task):
    random = np.random.default_rng(0)
    amount = random.lognormal(size=1000)
    truth = amount if isinstance(task, Regression) else (amount > 4).astype(int)
    columns = {
        "strong": amount * random.lognormal(0, 0.5, 1000),
        "sorted": np.zeros(1000),
        "leak": 1.2 * amount,
    }
    if isinstance(task, Classification):
        columns["cancelled on"] = np.where(truth, random.random(1000), np.nan)
    order = np.argsort(truth, kind="stable")
    [notice] = doubts.leaks(task, as_columns(columns).take(order), truth[order], np.arange(1000))
    assert [name for name in columns if repr(name) in notice] == list(columns)[2:]


def test_a_rival_is_called_better_only_beyond_chance():
    random = np.random.default_rng(0)
    truth = random.normal(size=400)
    own, alike, better = (Outcomes(truth, truth + random.normal(0, error, 400)) for error in (1, 0.99, 0.7))
    [notice] = doubts.clearly_better(
        Regression(), own, {"linear_regression": alike, "gradient_boosting": better}
    )
    assert notice.startswith("Gradient boosting is clearly better here: RMSE 0.7")


@pytest.mark.parametrize(
    ("given", "advised", "repeated"),
    [
        ({"class_weight": "balanced", "threshold": 0.5}, "--threshold below 0.5", "--class-weight"),
        ({"threshold": 0.3, "positive": "no"}, "--threshold above 0.3", "below"),
    ],
)
def test_advice_goes_beyond_what_was_given(tmp_path, given, advised, repeated):
    notices = said(fit_file(write_csv(tmp_path / "t.csv", lopsided(400)), **given))
    assert advised in notices
    assert repeated not in notices


def test_a_threshold_from_the_report_needs_no_second_fit(tmp_path):
    path, later = (write_csv(tmp_path / f"{seed}.csv", lopsided(1500, seed)) for seed in (0, 1))
    result = fit_file(path, tmp_path / "m", class_weight="balanced")
    rows = result.report.as_dict()["thresholds"]
    assert [row["threshold"] for row in rows] == [0.5, 0.4, 0.3, 0.2, 0.1]
    for row in rows[2:]:
        scores = evaluate_file(tmp_path / "m", later, threshold=row["threshold"]).scores
        assert (scores.precision[1], scores.recall[1]) == pytest.approx(
            (row["precision"], row["recall"]), abs=0.1
        )
    predict_file(tmp_path / "m", later, written := io.StringIO(), probabilities=True, threshold=0.1)
    answers = pd.read_csv(io.StringIO(written.getvalue()))
    assert ((answers.prediction == "yes") == (answers.probability_yes >= 0.1)).all()
    with pytest.raises(ValueError, match="--interval is for a number"):
        predict_file(tmp_path / "m", later, io.StringIO(), interval=0.9)


def test_plain_fit_points_to_auto():
    with pytest.raises(ValueError, match=r"continuous number.*kerceptron auto"):
        fit_file(houses(50))
    texts = pd.DataFrame({"text": [f"call me at {n}" for n in range(60)], "y": ["a", "b"] * 30})
    with pytest.raises(ValueError, match="`kerceptron auto` learns from free text"):
        fit_file(texts)
    assert "kerceptron auto" in said(fit_file(drifting(50)))


def test_a_column_far_outside_its_range_is_named_and_one_near_it_is_not(tmp_path):
    frame = drifting(60, flips=False)
    fit_file(frame, saved := tmp_path / "m")
    assert evaluate_file(saved, frame.assign(x=frame.x * 1.5)[1:]).notices == []
    with pytest.warns(
        UserWarning, match="'day' has 60 rows far outside its training range, 2023-01-01 to 2023-03-01"
    ):
        kerceptron.load(saved).predict(frame.assign(day=frame.day + pd.Timedelta(days=150)))


@pytest.mark.parametrize(("weights", "count"), [(None, 1), ("balanced", 0)])
def test_a_rival_that_heeds_the_weights_less_is_no_better(weights, count):
    truth = (np.arange(400) < 40).astype(int)
    probabilities = np.tile([0.9, 0.1], (400, 1))
    own, rival = (
        Outcomes(truth, (np.arange(400) < flagged).astype(int), np.log(probabilities), probabilities)
        for flagged in (160, 5)
    )
    task = Classification(["no", "yes"], "yes", class_weight=weights)
    assert len(doubts.clearly_better(task, own, {"gradient_boosting": rival})) == count


def test_a_notice_says_which_class_the_reasons_are_of(tmp_path):
    model = fit_file(path := write_csv(tmp_path / "t.csv", lopsided(100))).model
    for positive in ("yes", "no"):
        [notice] = predict_file(model, path, written := io.StringIO(), reasons=1, positive=positive)
        assert f"+ is toward {positive!r}" in notice
        rows = pd.read_csv(io.StringIO(written.getvalue()))
        assert ("(+" if positive == "yes" else "(-") in rows.reason_1[pd.read_csv(path).x.idxmax()]
