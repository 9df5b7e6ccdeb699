"""`auto --time`: the trend, the forecasts to beat, and the notices on later rows."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest

import kerceptron
from kerceptron._data.reading import open_table
from kerceptron._io.model_files import describe
from kerceptron._table_model.examples import gather_examples
from kerceptron._table_model.settings import FitSettings
from kerceptron.tables import evaluate_file, fit_file, predict_file
from kerceptron.tables._evaluation import doubts
from kerceptron.tables._evaluation.forecasts import backtest_of_split
from kerceptron.tables._evaluation.metrics import Outcomes
from kerceptron.tables._evaluation.splits import later_split
from kerceptron.tables._evaluation.tasks import Regression
from kerceptron.tables._workflows.whole import _likely_time, _trend_column
from tests.tables.samples import monthly, said

SALES = monthly(144)


def examples(frame, **settings):
    with open_table(frame) as source:
        return gather_examples(source, source.read(), FitSettings(model="auto", **settings), complete=True)


@pytest.mark.filterwarnings("error")
def test_time_carries_the_trend_on_and_is_no_leak(tmp_path):
    frame = SALES.assign(year=SALES.month.dt.year + SALES.month.dt.month / 12)[["month", "year", "sales"]]
    assert (
        "gives the label away"
        in doubts.leaks(Regression(), examples(frame).cells, frame.year.to_numpy(), frame.index)[0]
    )
    assert not doubts.leaks(
        Regression(),
        (found := examples(frame, time="month")).cells,
        frame.year.to_numpy(),
        frame.index,
        found.time,
    )

    result = fit_file(SALES[:120], saved := tmp_path / "m", model="auto", time="month")
    errors = {name: own.rmse for name, own in result.report.baselines.items()}
    assert errors["same_as_last_season"] == pytest.approx(np.sqrt((12**2 + 24**2) / 2), rel=0.05)
    assert result.report.scores.rmse < 0.4 * errors["same_as_last_period"]
    assert "Backtest" in result._repr_html_()
    assert evaluate_file(saved, SALES[120:]).scores.rmse < 5
    far = monthly(400)[300:]
    assert predict_file(saved, far, io.StringIO(), interval=0.8, reasons=1) == []
    assert kerceptron.load(saved).predict(far).min() > 150


def test_a_counter_that_is_the_time_is_kept_and_gives_nothing_away(rng):
    frame = pd.DataFrame({"t": np.arange(60), "x": rng.normal(size=60)}).assign(
        y=lambda own: 2.5 * own.t + own.x
    )
    result = fit_file(frame, model="auto", time="t")
    assert result.model.time == "t"
    assert "gives the label away" not in said(result)


def test_without_time_a_short_table_is_checked_and_later_dates_point_to_it_once():
    result = fit_file(SALES[:60], model="auto")
    assert "judged on the latest, the model does much worse" in said(result)
    later = monthly(200)[60:]
    with warnings.catch_warnings(action="error"):
        [notice] = predict_file(result.model, later, io.StringIO())
        assert predict_file(result.model, SALES[:60], io.StringIO()) == []
    assert notice.endswith("fit with --time 'month'.")
    with pytest.warns(UserWarning, match="--time 'month'") as caught:
        result.model.predict(later)
    assert len(caught) == 1


def test_a_few_later_rows_can_show_that_errors_grow(rng):
    folds, usual = (Outcomes(np.zeros(rows), rng.normal(size=rows)) for rows in (30, 6))
    assert doubts.much_worse(
        Regression(), folds, Outcomes(np.zeros(6), 2 * np.arange(1.0, 7)), doubts.WORSE_LATER, "day"
    )
    assert not doubts.much_worse(Regression(), folds, usual, doubts.WORSE_LATER, "day")


def test_a_number_is_taken_for_the_time_only_by_its_name_and_order(rng):
    frame = pd.DataFrame({"dose": np.arange(40.0), "month": np.arange(40) % 12, "Year": 1980 + np.arange(40)})
    assert _likely_time(examples(frame.assign(y=rng.normal(size=40)))).name == "Year"


@pytest.mark.parametrize(
    ("frame", "settings", "cause"),
    [
        (SALES.assign(x=1), {"drop": "month"}, "is no input"),
        (SALES.assign(month=SALES.month.where(SALES.index > 0)), {}, "has gaps"),
        (SALES.assign(month=SALES.index // 24), {}, "has under 10 different values"),
        (SALES.assign(sales=SALES.sales * (SALES.index > 100)), {}, "only one label"),
        (SALES.assign(shop=SALES.index // 100), {"group": "shop"}, "or --group"),
    ],
)
def test_a_time_that_can_carry_no_trend_still_splits_the_rows(frame, settings, cause):
    found, notices = examples(frame, time="month", target="sales", **settings), []
    assert _trend_column(found, later_split(found.time.values, None), notices) is None
    assert cause in notices[0]


@pytest.mark.parametrize(
    ("times", "season"),
    [
        (pd.date_range("2001-01-01", periods=120, freq="MS"), 12),
        (pd.date_range("2001-01-01", periods=120, freq="QS"), 4),
        (pd.date_range("2001-01-01", periods=200, freq="W"), 52),
        (pd.date_range("2001-01-01", periods=120, freq="D"), 7),
        (pd.date_range("2001-01-01", periods=120, freq="h"), 24),
        (np.arange(120), 12),
    ],
)
def test_each_series_repeats_its_own_last_period_and_season(times, season, rng):
    steps = np.arange(len(times))
    pattern = rng.normal(size=(2, 2, season))[..., steps % season] + steps / 100
    index = pd.MultiIndex.from_product([["a", "b"], [1, 2], times], names=["shop", "item", "time"])
    frame = index.to_frame(index=False).assign(sunny=rng.choice(["yes", "no"], len(index)), y=pattern.ravel())
    found = examples(frame, time="time")
    backtest = backtest_of_split(found, ["shop", "item"], later_split(found.time.values, None))
    forecasts = {name: outcomes.predicted for name, outcomes in backtest.baselines.items()}
    known = round(0.8 * len(times))
    assert forecasts["same_as_last_period"] == pytest.approx(
        pattern[..., known - 1].repeat(len(times) - known)
    )
    then = known - season + steps[: len(times) - known] % season
    assert forecasts["same_as_last_season"] == pytest.approx(pattern[..., then].ravel())


def test_a_walk_along_a_number_has_no_season(rng):
    found = examples(pd.DataFrame({"t": np.arange(200), "y": rng.normal(size=200).cumsum()}), time="t")
    assert list(backtest_of_split(found, [], later_split(found.time.values, None)).baselines) == [
        "same_as_last_period"
    ]


@pytest.fixture(scope="module")
def shops():
    """Eight shops that grow by 12 a year. The last one loses half its sales in the sixth year."""
    steps, random = np.arange(72), np.random.default_rng(0)
    sales = (
        100 * np.arange(1, 9)[:, None] + steps + 20 * np.sin(steps * np.pi / 6) + random.normal(size=(8, 72))
    )
    sales[-1, 60:] /= 2
    index = pd.MultiIndex.from_product([list("abcdefgh"), pd.date_range("2015", periods=72, freq="MS")])
    return index.to_frame(index=False, name=["shop", "month"]).assign(sales=sales.ravel())


def test_the_report_names_the_series_and_the_worst_of_them(shops):
    report = fit_file(shops, model="auto", time="month").report
    found = report.as_dict()
    assert found["series"] == ["shop"]
    assert found["forecast"]["typical"]["relative_error"] < 0.2
    assert found["forecast"]["total"]["bias"] == pytest.approx(
        report.held_out.predicted.sum() / report.held_out.truth.sum() - 1
    )
    assert found["forecast"]["worst"][0]["series"] == "h"
    assert "one for each 'shop'" in str(report)
    assert "with the worst of 8 series" in report._repr_html_()


def test_evaluate_judges_a_forecast_by_what_was_known_before(shops, tmp_path):
    old, new = shops[shops.month < "2020"], shops[shops.month >= "2020"]
    fit_file(old, saved := tmp_path / "m", model="auto", time="month")
    report, last_year = evaluate_file(saved, new), old[old.month >= "2019"].sales.to_numpy()
    for name, guess in ("same_as_last_season", last_year), ("mean", last_year.mean()):
        assert report.baselines[name].mae == pytest.approx(np.abs(new.sales - guess).mean())
    assert report.forecast.worst[0].bias == pytest.approx(1, abs=0.02)
    assert "Backtest" in report._repr_html_()
    assert evaluate_file(saved, old).forecast is None
    assert describe(saved).training_rows == len(old)


def test_series_overrules_what_is_found(shops):
    frame = shops.assign(half=np.where(shops.shop < "e", "north", "south"))[["month", "half", "sales"]]
    assert fit_file(frame, model="auto", time="month", series="half").model.series == ["half"]
    with pytest.raises(ValueError, match="needs --time"):
        fit_file(frame, model="auto", series="half")
    with pytest.raises(ValueError, match="not one of the model's inputs"):
        fit_file(frame, model="auto", time="month", series="half", drop="half")


def test_dates_as_eight_digits_and_a_mistyped_one():
    frame = SALES.assign(month=SALES.month.dt.strftime("%Y%m%d").astype(int))
    frame.loc[40, "month"] += 600_000
    with pytest.warns(UserWarning, match="position 40"):
        result = fit_file(frame[:132], model="auto", time="month")
    assert result.report.scores.rmse < 4
    assert evaluate_file(result.model, frame[132:]).scores.rmse < 3


def test_a_row_without_a_time_is_named_and_an_additive_forecast_is_evaluated(tmp_path):
    fit_file(SALES[:120], saved := tmp_path / "m", model="auto", time="month", interactions=False)
    later = SALES[120:]
    assert evaluate_file(saved, later).forecast is None
    later.assign(month=later.month.mask(np.arange(24) == 4)).to_csv(
        path := tmp_path / "later.csv", index=False
    )
    with pytest.raises(ValueError, match=r"later.csv, row 6, column 'month' is empty"):
        evaluate_file(saved, path)
