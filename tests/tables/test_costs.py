"""`auto` with a loss, weights, an exposure or monotone columns, and all that uses such a model."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from typer.testing import CliRunner

import kerceptron
from kerceptron._cli.main import app
from kerceptron._data.columns import Column
from kerceptron._learned.losses import Gamma, Poisson, Quantile, SquaredError, Tweedie
from kerceptron._table_model.labels import loss_advice
from kerceptron.tables import evaluate_file, fit_file, predict_file
from kerceptron.tables._evaluation.metrics import ClassScores, Outcomes
from tests.tables.samples import houses, loans, policies, said


def predicted(model, data, **options):
    predict_file(model, data, written := io.StringIO(), **options)
    return pd.read_csv(io.StringIO(written.getvalue()))


@pytest.fixture(scope="module")
def claims(tmp_path_factory):
    saved = tmp_path_factory.mktemp("claims") / "m"
    return fit_file(policies(1000), saved, model="auto", loss="poisson", exposure="years"), saved


def test_the_prediction_is_the_rate_times_the_exposure(claims):
    (result, saved), later = claims, policies(500, seed=1)
    assert result.model.columns == ["age", "area"]
    answers = predicted(saved, later.drop(columns="claims")).prediction
    truth = later.years * np.exp(1.5 - later.age / 30) * np.where(later.area == "city", 2, 1)
    assert np.abs(answers / truth - 1).mean() < 0.15
    rates = result.model.predict(later.assign(years=1))
    assert answers.to_numpy() == pytest.approx(rates * later.years.to_numpy())
    assert not result.model.predict(later.assign(years=0)).any()
    with pytest.raises(ValueError, match=r"lacks the model's exposure, 'years'\. To predict rates"):
        result.model.predict(later.drop(columns="years"))
    with pytest.raises(ValueError, match="row 1: --exposure needs a number of 0 or more, but 'years' is -1"):
        result.model.predict(later.assign(years=-1))


def test_the_report_and_evaluate_are_in_the_deviance(claims):
    (result, saved), later = claims, policies(500, seed=1)
    figures = result.report.as_dict()
    assert (figures["exposure"], figures["model"]["loss"]) == ("years", "poisson")
    assert 0.87 < figures["coverage"] < 0.99
    assert figures["actual_over_predicted"] == pytest.approx(1, abs=0.05)
    deviances = {name: own["deviance"] for name, own in figures["baselines"].items()}
    assert deviances["linear_regression"] == pytest.approx(figures["deviance"], rel=0.03)
    assert figures["deviance"] < 0.85 * deviances["mean"]
    assert "Poisson deviance" in str(result.report)

    fresh = evaluate_file(saved, later, importance=True)
    expected = metrics.mean_poisson_deviance(later.claims, result.model.predict(later))
    assert fresh.as_dict()["deviance"] == pytest.approx(expected)
    flat = later.years * later.claims.sum() / later.years.sum()
    assert fresh.baselines["mean"].error == pytest.approx(metrics.mean_poisson_deviance(later.claims, flat))
    assert "Rise in deviance" in str(fresh)
    with pytest.raises(ValueError, match="row 1: --loss poisson needs a label of 0 or more"):
        evaluate_file(saved, later.assign(claims=-1))


def test_explanations_and_onnx_are_at_the_rows_exposure(claims, tmp_path):
    import onnxruntime

    model, later = kerceptron.load(claims[1]), policies(4, seed=1)
    answers, found = model.predict(later), kerceptron.explain(model, later)
    assert found.prediction == pytest.approx(answers, rel=1e-4)
    assert found.baseline + found.contributions.sum(axis=1) == pytest.approx(answers, rel=1e-4)
    assert np.ptp(found.baseline / later.years) < 1e-9
    reason = predicted(model, later, reasons=1).reason_1[0]
    largest = max(found.contributions[0], key=abs)
    assert float(reason.partition("(")[2][:-1]) == pytest.approx(largest, rel=0.02)

    kerceptron.export_onnx(model, tmp_path / "m.onnx")
    inputs = {
        "age": later.age.to_numpy(),
        "area": later.area.to_numpy(object),
        "years": later.years.to_numpy(),
    }
    [exported] = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(["prediction"], inputs)
    assert exported == pytest.approx(answers, rel=1e-4)


def test_compressing_keeps_the_exposure(claims, tmp_path):
    runner, small, later = CliRunner(), tmp_path / "small", policies(50, seed=1)
    assert runner.invoke(app, ["compress", str(claims[1]), "--budget", "50", "-o", str(small)]).exit_code == 0
    assert kerceptron.load(small).predict(later) == pytest.approx(claims[0].model.predict(later), rel=0.1)
    assert "'years', which multiplies" in runner.invoke(app, ["inspect", str(small)]).stdout


@pytest.mark.parametrize(
    ("loss", "oracle"),
    [
        (Poisson(), metrics.mean_poisson_deviance),
        (Gamma(), metrics.mean_gamma_deviance),
        (
            Tweedie(1.3),
            lambda y, mean: metrics.mean_tweedie_deviance(y, mean, power=1.3),
        ),
        (Quantile(0.8), lambda y, mean: metrics.mean_pinball_loss(y, mean, alpha=0.8)),
        (SquaredError(), metrics.mean_squared_error),
    ],
)
def test_losses_equal_scikit_learns(loss, oracle, rng):
    y, mean = rng.gamma(1, 3, (2, 50))
    y[:10] *= loss.name == "gamma"
    assert loss.of_rows(y, mean).mean() == pytest.approx(oracle(y, mean))


def test_a_quantile_is_judged_by_its_pinball_loss():
    result = fit_file(houses(1000), model="auto", quantile=0.9)
    figures = result.report.as_dict()
    assert figures["share_below"] == pytest.approx(0.9, abs=0.03)
    assert [own["share_below"] for own in figures["baselines"].values()] == pytest.approx([0.9] * 3, abs=0.12)
    assert figures["pinball_loss"] < 0.4 * figures["baselines"]["constant"]["pinball_loss"]
    assert "RMSE" not in str(result.report)
    assert "Share at or below" in result._repr_html_()
    with pytest.raises(ValueError, match="Fit one --quantile for each bound"):
        result.model.predict_interval(houses(2))


def test_weights_reach_the_model_and_its_baselines(rng):
    frame = pd.DataFrame({"x": rng.normal(size=1004), "w": np.tile([9, 1], 502)})
    frame["y"] = frame.x + np.where(frame.w == 9, 0, 10) + rng.normal(0, 0.1, 1004)
    frame.loc[:3, "w"] = 0
    result = fit_file(frame, model="auto", weight="w")
    assert (result.model.columns, result.report.rows) == (["x"], 1000)
    assert "Skipped 4 rows with a weight" in said(result)
    assert np.mean(result.model.predict(frame) - frame.x) == pytest.approx(1, abs=0.2)
    assert result.report.baselines["linear_regression"].rmse == pytest.approx(3, rel=0.05)
    assert "these figures are not weighted" in " ".join(evaluate_file(result.model, frame).notices)


def test_a_weight_of_k_is_k_rows_in_the_figures(claims, rng):
    later = policies(200, seed=1).assign(w=rng.integers(0, 4, 200))
    weighted = evaluate_file(claims[1], later, weight="w")
    repeated = evaluate_file(claims[1], later.loc[later.index.repeat(later.w)])
    assert weighted.scores.figures() == pytest.approx(repeated.scores.figures())
    assert weighted.baselines["mean"].figures() == pytest.approx(repeated.baselines["mean"].figures())

    chance, times = rng.random(200), later.w.to_numpy() + 1
    stated = np.column_stack([1 - chance, chance])
    arrays = (rng.random(200) < chance) * 1, (chance > 0.5) * 1, stated, stated
    own = ClassScores.measure(Outcomes(*arrays, weight=times / 7), 2, 1)
    oracle = ClassScores.measure(Outcomes(*(array.repeat(times, axis=0) for array in arrays)), 2, 1)
    assert own.figures() == pytest.approx(oracle.figures())
    assert own.of_constant_guess().figures() == pytest.approx(oracle.of_constant_guess().figures())
    assert own.rows == 200


@pytest.mark.filterwarnings("ignore:Column .debt. has")
@pytest.mark.parametrize(("positive", "flag"), [("bad", "--increasing"), ("good", "--decreasing")])
def test_a_direction_is_that_of_the_positive_class(positive, flag, tmp_path):
    loans(1000).to_csv(path := tmp_path / "t.csv", index=False)
    arguments = ["auto", str(path), flag, "DEBT", "--positive", positive, "--json", "-o", str(tmp_path / "m")]
    figures = json.loads(CliRunner().invoke(app, arguments).stdout)
    assert figures["constraints"] == {"debt": 1 if positive == "bad" else -1}
    assert figures["baselines"]["gradient_boosting"]["auc"] > 0.65
    rows = loans(300, seed=1)
    risks = [kerceptron.load(tmp_path / "m").predict_proba(rows.assign(debt=x))[:, 0] for x in range(-5, 15)]
    assert np.diff(risks, axis=0).min() > -1e-6
    assert np.mean(risks[-1] - risks[0]) > 0.4


def test_counts_are_learned_from_a_libsvm_file_and_predicted_for_one(tmp_path):
    (path := tmp_path / "t.svm").write_text(
        "".join(f"{row // 4} 1:{row + 1} 2:{row % 3}\n" for row in range(20))
    )
    model = fit_file(path, model="auto", loss="poisson").model
    assert model.predict(path) == pytest.approx(np.arange(20) // 4, abs=1)


def changed(column, value):
    frame = policies(40).astype({column: object})
    frame.loc[2, "claims"] = 1
    frame.loc[2, column] = value
    return frame


@pytest.mark.parametrize(
    ("frame", "settings", "message"),
    [
        (changed("claims", -2), {"loss": "tweedie"}, "row 3: --loss tweedie needs a label of 0 or more"),
        (None, {"loss": "gamma"}, "above 0, but 'claims' is 0. For costs that are often 0"),
        (changed("years", 0), {"exposure": "years"}, "row 3: --exposure is 0, but 'claims' is 1"),
        (changed("years", None), {"weight": "years"}, "row 3: --weight needs a number .* is missing"),
        (policies(40).assign(years=0), {"weight": "years"}, "that weigh more than 0"),
        (None, {"weight": "area"}, "--weight needs numbers, and 'area'"),
        (None, {"weight": "years", "exposure": "years"}, "cannot be --weight too"),
        (None, {"target": "years", "exposure": "years"}, "cannot also be given to --exposure"),
        (None, {"loss": "poisson", "quantile": 0.9}, "does not apply to --loss poisson"),
        (None, {"quantile": 90}, "--quantile must be a probability"),
        (None, {"loss": "huber"}, "--loss must be one of"),
        (None, {"loss": "poisson", "task": "classify"}, "--loss is for a number"),
        (None, {"loss": "poisson", "target": "area"}, "--loss needs numbers, and the label 'area'"),
        (None, {"loss": "poisson", "model": "linear"}, "--loss does not apply to --model linear"),
        (
            None,
            {"task": "regress", "increasing": "area"},
            "--increasing needs a column of numbers, and 'area'",
        ),
        (None, {"task": "regress", "decreasing": "age", "drop": "age"}, "--decreasing needs an input"),
        (None, {"task": "regress", "increasing": "age", "decreasing": "age"}, "cannot both name 'age'"),
        (None, {"task": "regress", "increasing": "age", "time": "age"}, "whose trend --time chooses"),
        (None, {"increasing": "age", "task": "classify"}, "needs a number or two classes"),
    ],
)
def test_what_cannot_work_is_refused_before_the_fit(frame, settings, message, monkeypatch):
    monkeypatch.delattr("kerceptron.tables._evaluation.validation.Trial.fit")
    with pytest.raises(ValueError, match=message):
        fit_file(policies(40) if frame is None else frame, **{"model": "auto"} | settings)


def test_a_loss_is_suggested_for_counts_and_costs_alone(rng):
    costs = rng.lognormal(7, 1, 500).round()
    labels = {
        "poisson": [rng.poisson(0.3, 500), rng.negative_binomial(1, 0.02, 500)],
        "gamma": [costs],
        "tweedie": [costs * (rng.random(500) < 0.2)],
        None: [rng.normal(50, 5, 500), rng.integers(0, 100, 500), costs - 2000],
    }
    for loss, columns in labels.items():
        for values in columns:
            advice = loss_advice(Column("y", "number", values.astype(float)))
            assert f"--loss {loss} " in advice[0] if loss else not advice


def test_the_suggestion_leaves_the_default_loss(claims):
    result = fit_file(policies(1000), model="auto", exposure="years")
    assert result.model.estimator.loss == "squared_error"
    assert "--loss poisson" in said(result)
    assert "--loss poisson" not in said(claims[0])


def test_intervals_and_quantiles_follow_the_exposure(tmp_path):
    def costs(seed):
        frame = policies(1500, seed).drop(columns="claims").assign(years=lambda frame: frame.years**3 + 0.2)
        return frame.assign(
            cost=np.random.default_rng(seed).gamma(4 * frame.years, 1 + (frame.area == "city"))
        )

    later = costs(1)
    short = later.years < 1
    mean = fit_file(costs(0), model="auto", loss="gamma", exposure="years")
    low, high = mean.model.predict_interval(later).T
    covered = (low <= later.cost) & (later.cost <= high)
    assert evaluate_file(mean.model, later).scores.coverage == pytest.approx(covered.mean())
    assert [covered[short].mean(), covered[~short].mean()] == pytest.approx([0.9, 0.9], abs=0.05)
    assert mean.report.scores.coverage == pytest.approx(0.9, abs=0.03)
    fit_file(costs(0), tmp_path / "m", model="auto", quantile=0.9, exposure="years")
    below = later.cost <= (bounds := kerceptron.load(tmp_path / "m").predict(later))
    assert [below[short].mean(), below[~short].mean()] == pytest.approx([0.9, 0.9], abs=0.04)
    kerceptron.export_onnx(kerceptron.load(tmp_path / "m"), tmp_path / "m.onnx")
    graph = pytest.importorskip("onnxruntime").InferenceSession(tmp_path / "m.onnx")
    inputs = {name: later[name].to_numpy() for name in ("age", "area", "years")}
    assert graph.run(None, inputs)[0] == pytest.approx(bounds, rel=1e-3)


def test_evaluate_states_a_constraint_from_python_for_the_class_that_it_names(rng):
    frame = pd.DataFrame({"age": rng.normal(size=200)})
    sold = np.where(frame.age + rng.normal(size=200) > -1, "yes", "no")
    model = kerceptron.LearnedKernelClassifier(monotonic_cst={"age": 1}).fit(frame, sold)
    report = evaluate_file(model, frame.assign(sold=sold))
    assert (report.as_dict()["positive"], report.as_dict()["constraints"]) == ("no", {"age": -1})
    assert "the probability of 'no' never rises as 'age' rises" in str(report)
