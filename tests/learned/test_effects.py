"""The table of effects, and the additive model that it describes whole."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import kerceptron
from kerceptron import LearnedKernelClassifier, LearnedKernelRegressor
from tests.io.model_files.tampering import RECORDS
from tests.learned.test_shipping import reopened, run_onnx

pytestmark = pytest.mark.filterwarnings("ignore:Column")


def cells_by_name(X):
    """The cells that each name in the table refers to. A date's cycles count hours or days."""
    days = (X.when - pd.Timestamp("2024-01-01")) / pd.Timedelta(days=1)
    return {**X, "when: hour": days % 1 * 24, "when: weekday": days % 7, "member": X.member}


def by_hand(table, X):
    """Look each cell up in the table, between two knots on a straight line, and add the effects."""
    total, cells = np.full(len(X), table.effect.iloc[0]), cells_by_name(X)
    for name, lines in table[1:].groupby("column"):
        values, known = cells[name], lines[lines.value.notna()]
        if isinstance(known.value.iloc[0], str):
            found = (
                values.astype(str)
                .str.lower()
                .map(dict(zip(known.value.str.lower(), known.effect, strict=True)))
            )
            found = found.fillna(0)
        elif name == "when":
            knots = np.array(list(known.value), "M8[ms]").astype(float)
            found = np.interp(values.to_numpy("M8[ms]").astype(float), knots, known.effect)
        else:
            found = np.interp(values.astype(float), known.value.astype(float), known.effect)
        total += np.where(values.isna(), lines.effect[lines.value.isna()].sum(), found)
    return total


@pytest.fixture(scope="module")
def rows(orders):
    X, y = orders(500, 0)
    new = orders(300, 1)[0]
    new.loc[0, ["amount", "shop"]] = 1e7, "a new one"
    return X, y, new


@pytest.mark.parametrize(("loss", "link"), [("squared_error", np.asarray), ("gamma", np.exp)])
def test_the_table_reproduces_every_prediction(rows, loss, link):
    X, y, new = rows
    model = LearnedKernelRegressor(loss=loss, interactions=False).fit(X, link(y))
    table = pd.DataFrame(model.effects())
    np.testing.assert_allclose(link(by_hand(table, new)), model.predict(new), rtol=1e-7, atol=1e-7)
    assert ("relativity" in table) == (loss == "gamma")
    assert model.interaction_share_ == 0


@pytest.mark.parametrize("cuts", [[1], [0.3, 1.8]])
def test_the_table_reproduces_every_probability(rows, cuts):
    X, y, new = rows
    model = LearnedKernelClassifier(interactions=False, class_weight="balanced").fit(X, np.digitize(y, cuts))
    table, expected = pd.DataFrame(model.effects()), model.predict_proba(new)
    if len(cuts) == 1:
        np.testing.assert_allclose(expit(by_hand(table, new)), expected[:, 1], atol=1e-7)
    else:
        logits = np.column_stack([by_hand(lines, new) for _, lines in table.groupby("class")])
        np.testing.assert_allclose(softmax(logits, axis=1), expected, atol=1e-7)


def test_each_columns_effects_have_a_mean_of_0_over_the_training_rows(regressor):
    table = pd.DataFrame(regressor.effects())
    assert list(table) == ["column", "value", "effect", "lower", "upper", "rows"]
    assert ((table.lower <= table.effect) & (table.effect <= table.upper)).all()
    for _, lines in table[1:].groupby("column"):
        assert lines.rows.sum() == pytest.approx(400)
        assert lines.rows @ lines.effect == pytest.approx(0, abs=1e-6)


def test_the_additive_model_holds_no_row(rows, tmp_path):
    X, y, new = rows
    model = reopened(LearnedKernelRegressor(interactions=False).fit(X, y), tmp_path)
    np.testing.assert_allclose(run_onnx(model, new, tmp_path)["prediction"], model.predict(new), atol=1e-7)
    assert len(model.support_) == 0
    for path in tmp_path.iterdir():
        saved = path.read_bytes()
        # A curve's knots are quantiles, and no row has one in both columns.
        amounts, others = (
            [value.tobytes() in saved for value in X[name].to_numpy()] for name in ("amount", "useless")
        )
        assert 0 < np.mean(amounts) < 0.25
        assert np.mean(np.logical_and(amounts, others)) < 0.06
        assert not any(value.tobytes() in saved for value in y)


def test_the_default_drops_a_kernel_that_gains_nothing(rng):
    X = rng.normal(size=(600, 3))
    additive, product = X[:, 0] + np.sin(2 * X[:, 1]), X.prod(axis=1)
    kept = [
        len(LearnedKernelRegressor().fit(X, y + rng.normal(0, 0.5, 600)).support_)
        for y in (additive, product)
    ]
    assert kept == [0, 600]


def test_an_effect_includes_the_kernels_mean_along_its_column(rng):
    X = rng.uniform(0, 2, (800, 2))
    model = LearnedKernelRegressor().fit(X, X[:, 0] * X[:, 1] - 5 + rng.normal(0, 0.05, 800))
    lines = pd.DataFrame(model.effects()).query("column == 'x0' and rows > 0")
    np.testing.assert_allclose(lines.effect, lines.value.astype(float) - 1, atol=0.12)
    # The product's variance is 7/9, of which 1/9 is left beyond the two lines.
    assert model.interaction_share_ == pytest.approx(1 / 7, abs=0.05)


def test_a_levels_band_is_that_of_a_mean(rng):
    X = pd.DataFrame({"zone": np.repeat(list("abcd"), [400, 200, 100, 25]), "x": rng.normal(size=725)})
    y = 3 * X.zone.map(dict(zip("abcd", range(4), strict=True))) + rng.normal(size=725) - 20
    lines = pd.DataFrame(LearnedKernelRegressor(interactions=False).fit(X, y).effects()).query(
        "column == 'zone'"
    )
    expected = 1.96 * np.sqrt(1 / lines.rows - 1 / 725)
    np.testing.assert_allclose((lines.upper - lines.lower) / 2, expected, rtol=0.15)


def test_an_older_model_asks_to_be_fitted_again():
    with pytest.raises(ValueError, match="Fit it again"):
        kerceptron.load(RECORDS / "version_3" / "learned_regressor.model").effects()


def test_a_constrained_curves_band_holds_the_truth(rng):
    X = pd.DataFrame(rng.normal(size=(1500, 2)), columns=["a", "b"])
    truth = np.tanh(2 * X.a)
    model = LearnedKernelRegressor(interactions=False, monotonic_cst={"a": 1})
    table = pd.DataFrame(model.fit(X, truth + X.b + rng.normal(size=1500)).effects())
    assert table.upper[0] - table.effect[0] == pytest.approx(1.96 / np.sqrt(1500), rel=0.15)
    lines = table[table.column == "a"]
    at_knots = np.tanh(2 * lines.value.astype(float)) - truth.mean()
    assert np.average(at_knots.between(lines.lower, lines.upper), weights=lines.rows) > 0.92


def test_the_table_gives_the_prediction_for_a_missing_date(rng):
    hours = rng.integers(0, 24 * 60, 400)
    X = pd.DataFrame({"when": pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h")})
    y = np.sin(hours * np.pi / 12) + (hours // 24 % 7 > 4) + rng.normal(0, 0.2, 400)
    X = X.mask(X.index.to_numpy()[:, None] < 40).assign(member=rng.choice(["yes", "no"], 400))
    model = LearnedKernelRegressor(interactions=False).fit(X, y)
    table = pd.DataFrame(model.effects())
    assert by_hand(table, X) == pytest.approx(model.predict(X), abs=1e-4)
    assert table.rows[table.value.isna()].tolist() == [400, 40, 40, 40]
