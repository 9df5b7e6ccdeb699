"""`auto`: choosing the task, judging honestly, and using the model afterwards."""

import io

import numpy as np
import pandas as pd
import pytest

import kerceptron
from kerceptron._data.reading import open_table
from kerceptron._table_model.examples import gather_examples
from kerceptron._table_model.settings import FitSettings
from kerceptron.tables import evaluate_file, fit_file, predict_file
from kerceptron.tables._evaluation.tasks import task_of_examples
from tests.tables.samples import houses, said


@pytest.fixture(scope="module")
def priced():
    return fit_file(houses(150), model="auto")


def examples(label, **settings):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(label)), "y": label})
    with open_table(frame) as source:
        return gather_examples(source, source.read(), FitSettings(model="auto", **settings), complete=True)


def predicted(model, data, **options):
    predict_file(model, data, written := io.StringIO(), **options)
    return pd.read_csv(io.StringIO(written.getvalue()))


@pytest.mark.parametrize(
    ("label", "task", "notice"),
    [
        (["no", "yes"] * 30, "classify", ""),
        ([0.5, 1.5] * 30, "classify", ""),
        ([1, 2, 3, 4, 5] * 12, "classify", "--task regress"),
        (["1", "2", "3 or more"] * 20, "classify", ""),
        (list(range(1990, 2020)) * 2, "regress", "--task classify"),
        ([1.5, 2.0, 2.5] * 20, "regress", "--task classify"),
        ([120, 95, 310, 87, 150, 99], "regress", ""),
        ([f"${1000 + 37 * n:,}.50" for n in range(60)], "regress", ""),
    ],
)
def test_the_label_decides_the_task_and_a_close_call_is_named(label, task, notice):
    found = examples(label)
    assert task_of_examples(found, FitSettings()).name == task
    assert notice in " ".join(found.notices) if notice else not found.notices


def test_the_task_can_be_overruled():
    assert examples([1, 2, 3, 4, 5] * 12, task="regress").labels.values[:5].tolist() == [1, 2, 3, 4, 5]
    assert len(examples(list(range(1990, 2020)) * 2, task="classify").labels.levels) == 30
    assert examples(["€1.150,50", "€20,25", "", "€3,10"]).labels.values.tolist() == [1150.5, 20.25, 3.1]


@pytest.mark.parametrize(
    ("label", "settings", "message"),
    [
        (["no", "yes"] * 9, {"task": "regress"}, "needs numbers, and the label 'y' holds 'no', 'yes'"),
        (["2024-01-31", "2024-02-01"] * 9, {"task": "regress"}, "holds dates"),
        ([7.5] * 9, {"task": "regress"}, "is always 7.5"),
        (list(range(50)), {}, "counts the rows"),
        ([*map(str, np.arange(50) / 7), "unknown"], {}, "'unknown'"),
        ([1e200, 2.5, 3.5], {}, "the limit is"),
        (["no", "yes"] * 9, {"task": "rank"}, "--task must be one of"),
    ],
)
def test_a_label_that_cannot_be_learned_names_the_cause(label, settings, message):
    with pytest.raises(ValueError, match=message):
        examples(label, **settings)


def test_options_for_classes_are_refused_for_a_number():
    with pytest.raises(ValueError, match=r"--threshold is for classes.*--task classify"):
        fit_file(houses(30), model="auto", threshold=0.2)
    with pytest.raises(ValueError, match="--task does not apply to --model maxmargin, only to auto"):
        fit_file(houses(30), task="regress")


@pytest.mark.slow
def test_weights_reach_every_model_and_a_wild_value_overflows_none():
    x = np.random.default_rng(0).random(60)
    classes = pd.DataFrame({"x": x, "y": np.where(x > 0.8, "b", "a")}).assign(x=np.roll(x, 1))
    classes.loc[0, "y"] = "c"
    report = fit_file(classes, model="auto", class_weight={"b": 30, "c": 2}).report
    assert report.scores.recall[1] > 0.5
    assert report.baselines["logistic_regression"].recall[1] > 0.5
    wild = pd.DataFrame({"x": [1e300, *x[1:]], "y": [*x[1:], 1e40]})
    assert np.isfinite([each.rmse for each in fit_file(wild, model="auto").report.baselines.values()]).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_the_reported_coverage_holds_where_most_targets_sit_at_a_bound(sign):
    random = np.random.default_rng(0)
    x = random.normal(size=3200)
    claims = pd.DataFrame(
        {"x": x, "y": sign * random.poisson(0.15 * np.exp(x / 2)) * random.gamma(2, size=3200)}
    )
    result = fit_file(claims[:1200], model="auto")
    fresh = evaluate_file(result.model, claims[1200:])
    assert result.report.scores.coverage == pytest.approx(fresh.scores.coverage, abs=0.03)


def test_a_report_on_few_groups_warns_that_its_intervals_may_not_hold():
    x, noise = np.random.default_rng(0).normal(size=(2, 1200))
    visits = pd.DataFrame({"x": x, "site": list("abcdefgh") * 150, "y": x + noise})
    with pytest.warns(UserWarning, match="Intervals of 90% may not hold"):
        fit_file(visits, model="auto", group="site")


def test_a_regression_report_holds_on_fresh_rows(priced):
    figures, fresh = priced.report.as_dict(), evaluate_file(priced.model, houses(1000, seed=1)).as_dict()
    assert (figures["task"], figures["judged_rows"]) == ("regress", 150)
    assert figures["rmse"] == pytest.approx(fresh["rmse"], rel=0.2)
    assert figures["r2"] > 0.9
    assert 0.8 < figures["coverage"] < 0.98
    assert 0.8 < fresh["coverage"] < 0.98
    rivals = {name: rival["rmse"] for name, rival in figures["baselines"].items()}
    assert list(rivals) == ["linear_regression", "gradient_boosting", "mean"]
    assert figures["rmse"] < rivals["linear_regression"] < rivals["mean"]
    assert list(figures["relevance"])[-1] == "noise"
    assert len(str(priced.report).splitlines()) < 24
    assert repr(priced).startswith("<FitResult: LearnedKernelRegressor for 'price', RMSE ")


def test_a_saved_regression_predicts_with_intervals(priced, tmp_path):
    kerceptron.save(priced.model, saved := tmp_path / "m")
    later = houses(200, seed=1)
    wide, narrow = (predicted(saved, later, interval=share) for share in (0.9, 0.5))
    assert list(wide) == ["prediction", "lower", "upper"]
    assert wide.prediction.to_numpy() == pytest.approx(priced.model.predict(later))
    assert wide[["lower", "upper"]].to_numpy() == pytest.approx(priced.model.predict_interval(later))
    assert (
        (wide.lower < narrow.lower) & (narrow.lower < wide.prediction) & (narrow.upper < wide.upper)
    ).all()
    for options, message in [
        ({"probabilities": True}, "predicts a number"),
        ({"threshold": 0.3}, "predicts a number"),
        ({"interval": 90}, "between 0 and 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            predicted(saved, later, **options)


def test_importance_of_a_regression_is_in_its_own_units(priced):
    report = evaluate_file(priced.model, houses(200, seed=1), importance=True)
    assert list(report.importance) == ["area", "town", "noise"]
    assert report.importance["area"][0] > report.scores.rmse
    assert "Rise in RMSE" in str(report)


def test_an_exported_regression_gives_the_same_numbers(priced, tmp_path):
    import onnxruntime

    kerceptron.export_onnx(priced.model, tmp_path / "m.onnx")
    later = houses(20, seed=1)
    inputs = {
        "area": later.area.to_numpy(),
        "noise": later.noise.to_numpy(),
        "town": later.town.str.upper().to_numpy(object),
    }
    [answers] = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(["prediction"], inputs)
    assert answers == pytest.approx(priced.model.predict(later), rel=1e-3)


@pytest.mark.slow
def test_text_is_learned_and_a_later_date_does_no_harm(tmp_path):
    def messages(count, start, seed):
        random = np.random.default_rng(seed)
        words, spam = np.array([f"word{n}" for n in range(200)]), random.random(count) < 0.3
        texts = [" ".join([*random.choice(words, 5), "prize" if bad else "lunch"]) for bad in spam]
        days = pd.Timestamp(start) + pd.to_timedelta(random.integers(0, 31, count), "D")
        return pd.DataFrame({"sent": days, "message": texts, "spam": spam})

    result, june = (
        fit_file(messages(150, "2024-01-01", 0), tmp_path / "m", model="auto"),
        messages(100, "2024-06-01", 1),
    )
    assert (result.report.as_dict()["text"], result.report.as_dict()["numeric"]) == (["message"], ["sent"])
    assert result.report.accuracy > 0.95
    assert result.report.baselines["logistic_regression"].accuracy > 0.95
    with pytest.warns(
        UserWarning, match="'sent' has 100 rows far outside its training range, 2024-01-01 to 2024-01-31"
    ):
        answers = kerceptron.load(tmp_path / "m").predict(june)
    assert answers.dtype == bool
    assert (answers == june.spam).mean() > 0.95
    with pytest.raises(ValueError, match="'message' is free text"):
        kerceptron.export_onnx(result.model, tmp_path / "m.onnx")


@pytest.mark.slow
def test_noise_is_reported_as_noise_even_when_rows_repeat():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(100, 4)), columns=[*"abcd"]).assign(
        y=random.choice(["a", "b"], 100)
    )
    result = fit_file(pd.concat([frame] * 3, ignore_index=True), model="auto")
    assert result.report.accuracy < 0.65
    assert "gives the label away" not in said(result)


@pytest.mark.parametrize("estimator", ["KernelRidge", "LearnedKernelRegressor"])
def test_a_regressor_fitted_in_python_is_applied_to_a_file(tmp_path, estimator):
    frame = houses(60).drop(columns=[] if estimator.startswith("Learned") else "town")
    model = getattr(kerceptron, estimator)().fit(X := frame.drop(columns="price"), frame.price)
    kerceptron.save(model, saved := tmp_path / "m")
    frame[[*frame.columns[-2::-1], "price"]].to_csv(path := tmp_path / "t.csv", index=False)
    assert predicted(saved, path).prediction.to_numpy() == pytest.approx(model.predict(X))
    assert evaluate_file(saved, path).scores.r2 == pytest.approx(model.score(X, frame.price))


def dated(count):
    """Houses with a time of sale, and with a boolean that matters."""
    frame = houses(count)
    frame.insert(0, "sold", pd.date_range("2024-01-01 09:00", periods=count, freq="31h"))
    frame.insert(1, "garden", np.arange(count) % 3 == 0)
    return frame.assign(price=frame.price + 50 * frame.garden)


def test_an_exported_model_takes_a_date_in_days(tmp_path):
    import onnxruntime

    model = fit_file(frame := dated(60), model="auto", time="sold", drop=["noise", "town", "garden"]).model
    kerceptron.export_onnx(model, tmp_path / "m.onnx")
    days = (frame.sold - pd.Timestamp(0)) / pd.Timedelta(days=1)
    inputs = {"sold": days.to_numpy(), "area": frame.area.to_numpy()}
    [answers] = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(["prediction"], inputs)
    assert answers == pytest.approx(model.predict(frame), rel=1e-6)


@pytest.mark.parametrize("estimator", ["KernelRidge", "LearnedKernelRegressor"])
def test_booleans_of_a_fit_in_python_are_read_from_a_file(tmp_path, estimator):
    frame = dated(40)
    model = getattr(kerceptron, estimator)().fit(X := frame[["area", "garden"]], frame.price)
    X.to_csv(path := tmp_path / "t.csv", index=False)
    X.to_parquet(typed := tmp_path / "t.parquet")
    for data in (path, typed, X):
        assert predicted(model, data).prediction.to_numpy() == pytest.approx(model.predict(X))
    with pytest.raises(ValueError, match="column 'garden': 'big'"):
        predicted(model, X.assign(garden="big"))


def test_an_interval_beyond_the_held_out_rows_gets_a_notice(priced):
    assert predict_file(priced.model, houses(5), io.StringIO(), interval=0.98) == []
    [notice] = predict_file(priced.model, houses(5), io.StringIO(), interval=0.999)
    assert f"hold about {149 / 151:.2%}" in notice


def test_judging_on_the_training_rows_gets_a_notice(priced):
    [notice] = evaluate_file(priced.model, houses(150)).notices
    assert f"on unseen rows, its RMSE was {priced.report.scores.rmse:.2f}" in notice
    assert evaluate_file(priced.model, houses(149, seed=1)).notices == []


def test_one_row_is_not_compared_with_its_own_mean(priced):
    assert evaluate_file(priced.model, houses(1, seed=1)).notices == []


def test_a_number_has_no_class_to_explain(priced):
    with pytest.raises(ValueError, match="no classes and one output"):
        kerceptron.explain(priced.model, houses(1), output="dear")


@pytest.mark.parametrize(
    ("counts", "task"),
    [
        ([1720, 250, 28, 2], "regress"),
        ([85, 13, 2], "regress"),
        ([40, 81, 80, 55, 27, 11, 4, 2], "regress"),
        ([59, 71, 48], "classify"),
        ([700, 200, 100], "classify"),
        ([830, 25, 66, 7, 73], "classify"),
        ([10] * 10, "classify"),
        ([0, 300, 60, 9, 1], "classify"),
    ],
)
def test_counts_are_numbers_and_numbered_classes_are_not(rng, counts, task):
    labels = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    with open_table({"x": rng.random(len(labels)), "y": labels}) as source:
        found = gather_examples(source, source.read(), FitSettings(model="auto"), complete=True)
    assert task_of_examples(found, FitSettings()).name == task
