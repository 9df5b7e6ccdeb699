"""Nothing that is made to be passed on holds a row, and no figure flatters."""

import numpy as np
import pandas as pd
import pytest

import kerceptron
from kerceptron._data.columns import Column
from kerceptron._table_model.inputs import is_repeated_id
from kerceptron.tables import evaluate_file, fit_file
from tests.tables.samples import houses, loans, policies, said

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(("people", "copies"), [(200, 0), (200, 20), (197, 0)])
def test_an_ignored_column_is_saved_nowhere(tmp_path, people, copies):
    frame = houses(200).assign(email=[f"user{i % people}@example.org" for i in range(200)])
    frame = pd.concat([frame, frame[:copies]])
    X, saved = frame.drop(columns="price"), tmp_path / "m"
    for model in (
        kerceptron.LearnedKernelRegressor().fit(X, frame.price),
        fit_file(frame, model="auto", target="price", keep="email").model,
    ):
        kerceptron.save(model, saved)
        assert b"@example.org" not in saved.read_bytes()
        assert kerceptron.load(saved).predict(X[:3]) == pytest.approx(model.predict(X[:3]))


def test_an_explanation_shows_other_rows_only_on_request():
    X, y = houses(80)[["area", "noise"]], houses(80).price
    model = kerceptron.KernelRidge().fit(X, y)
    assert kerceptron.explain(model, X[:1]).as_dict()["similar_rows"] == []
    assert "Most similar" not in str(kerceptron.explain(model, X[:1]))
    assert len(kerceptron.explain(model, X[:1], similar=2).similar[0]) == 2
    with pytest.raises(ValueError, match="similar"):
        kerceptron.explain(model, X[:1], similar=-1)


def test_a_similar_row_has_its_label_and_not_its_rate(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(500, 2)), columns=["a", "b"]).assign(
        years=random.uniform(0.2, 2, 500)
    )
    frame["claims"] = random.poisson(frame.years * np.where(frame.a * frame.b > 0, 9, 1))
    fit_file(frame, tmp_path / "m", model="auto", loss="poisson", exposure="years")
    [similar] = kerceptron.explain(tmp_path / "m", frame[:1], similar=5).similar
    assert [like.target for like in similar] == [frame.claims[like.index] for like in similar] != []


def test_the_page_quotes_no_cell_extreme_or_folder(tmp_path):
    (folder := tmp_path / "client_secret").mkdir()
    frame = houses(120).assign(phone=[f"555-01{i:03}" for i in range(120)])
    frame.loc[0, "area"] = 987.654
    frame.to_csv(data := folder / "houses.csv", index=False)
    model, page = folder / "m", folder / "page.html"
    fitted = fit_file(data, model, model="auto", target="price", report=page)
    assert "555-01000" in said(fitted)
    pages = [page.read_text("utf-8"), fitted._repr_html_()]
    frame.loc[1, ["area", "town"]] = 99_999, "Only Person"
    frame.to_csv(data, index=False)
    notices = " ".join(evaluate_file(model, data, report=page).notices)
    assert all(cell in notices for cell in ("987.654", "Only Person"))
    pages.append(page.read_text("utf-8"))
    assert "unlike those of training, in 'area', 'town'" in pages[-1]
    for html in pages:
        assert not [text for text in ("client_secret", "555-01", "987.6", "Only Person") if text in html]
        assert "houses.csv" in html


def test_no_figure_by_group_comes_from_under_five_rows():
    frame = loans(200).assign(branch=["lone", *["small"] * 9, *["large"] * 190])
    report = fit_file(frame, model="linear", target="status", by="branch", drop="branch").report
    large, pooled = report.as_dict()["by"]["groups"]
    assert (large["rows"], pooled["rows"]) == (190, 10)
    assert ("recall" in pooled) == ((frame.status[:10] == "bad").sum() >= 5)


def test_groups_of_counts_have_their_exposure_and_actual_over_predicted():
    frame = policies(600)
    frame["claims"] /= 10_000
    model = fit_file(frame, model="auto", loss="poisson", exposure="years", interactions=False).model
    report, city = evaluate_file(model, frame, by="area"), frame[frame.area == "city"]
    figures = report.as_dict()["by"]["groups"][0]
    assert figures["exposure"] == pytest.approx(city.years.sum())
    assert figures["actual_over_predicted"] == pytest.approx(city.claims.sum() / model.predict(city).sum())
    assert "0.000 ± 0.000" not in str(report)
    assert "flatter it" in " ".join(report.notices)
    assert "flatter it" not in " ".join(evaluate_file(model, policies(600, seed=1)).notices)


@pytest.mark.parametrize("model", ["auto", "linear"])
def test_a_model_of_noise_relies_on_no_column(model, rng):
    frame = pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcd")).assign(
        y=rng.choice(["p", "q"], 300)
    )
    result = fit_file(frame, model=model)
    assert "No column, since" in result._repr_html_()
    assert not any(result.report.as_dict().get("feature_importances", {}).values())


def test_a_model_that_leans_on_a_repeated_id_is_also_judged_on_new_ones(rng):
    customers = np.arange(100).repeat(6)
    frame = pd.DataFrame({"customer": [f"C{i}" for i in customers], "x": rng.normal(size=600)})
    result = fit_file(frame.assign(y=rng.choice(["a", "b"], 100)[customers]), model="auto")
    figures = result.report.as_dict()
    assert figures["accuracy"] > 0.9 > 0.65 > figures["new_ids"]["accuracy"]
    assert "--group 'customer'" in said(result)
    assert "This model, on a new 'customer'" in str(result.report)
    assert "new_ids" not in fit_file(frame.assign(y=frame.x > 0), model="auto").report.as_dict()


def test_a_constraint_on_classes_needs_the_positive_one():
    with pytest.raises(ValueError, match="--positive: 'bad', 'good'"):
        fit_file(loans(100), model="auto", increasing="debt")


def test_an_additive_models_file_has_no_entry_for_each_held_out_row(tmp_path):
    model = fit_file(loans(300), tmp_path / "m", model="auto", interactions=False).model
    assert len(model.estimator.held_out_rows_)
    assert b"held_out_" not in (tmp_path / "m").read_bytes()
    with pytest.raises(AttributeError, match="saved without rows"):
        kerceptron.load(tmp_path / "m").estimator.held_out_rows_  # noqa: B018


@pytest.mark.parametrize(
    ("name", "step", "is_id"),
    [("site index", 1, True), ("site index", 0.1, False), ("body mass index", 1, False)],
)
def test_a_measurement_is_no_repeated_id(name, step, is_id):
    assert is_repeated_id(Column(name, "number", step * np.arange(50.0).repeat(4))) == is_id
