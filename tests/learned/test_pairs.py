"""Interactions of two columns that are too rare, too faint or too many for one kernel."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import kerceptron
from kerceptron import LearnedKernelClassifier as Classifier
from kerceptron import LearnedKernelRegressor as Regressor
from kerceptron._core.estimator import fitted_state, set_state
from kerceptron._explain import shapley, walks
from kerceptron._learned import plan
from kerceptron._learned.estimator import learned_function
from kerceptron._learned.fit.stages import Stages
from tests.learned.test_shipping import reopened, run_onnx

pytestmark = pytest.mark.filterwarnings("ignore:Column")
SLOPES, OF_REGIONS = np.linspace(-2, 2, 30), np.array([[1, -1, 0], [-1, 0, 1], [0, 1, -1]])


def pairs_of(model):
    lift = learned_function(model).lift
    return {tuple(sorted(lift.columns[pair.features].tolist())) for pair in learned_function(model).pairs}


def sales(rows, seed):
    """A slope for each store, an effect for each region and channel, and a product of two numbers."""
    rng = np.random.default_rng(seed)
    store, (region, channel) = rng.integers(30, size=rows), rng.integers(3, size=(2, rows))
    X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=["price", "a", "b", "useless"])
    X = X.assign(store=[f"s{code}" for code in store], region=np.array([*"NSW"])[region])
    X = X.assign(channel=np.array(["web", "post", "shop"])[channel])
    signal = (SLOPES[store] + 1) * X.price + OF_REGIONS[region, channel] + X.a * X.b
    return X, signal.to_numpy(), signal.to_numpy() + rng.normal(0, 0.5, rows)


@pytest.fixture(scope="module")
def paired():
    """A model whose blend has dropped the kernel, so that it holds no rows."""
    X, _, y = sales(2000, 0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Stages, "count", 1)
        return Regressor().fit(X, y)


@pytest.fixture(scope="module")
def with_kernel():
    X, _, y = sales(900, 0)
    model = Classifier().fit(X, np.digitize(y + 4 * np.sin(X.a * X.useless), [-1, 1]))
    assert len(model.support_)
    assert pairs_of(model)
    return model


def test_separate_interactions_are_each_found_and_fitted(paired):
    X, signal, _ = sales(1000, 1)
    assert pairs_of(paired) == {(0, 4), (5, 6), (1, 2)}
    assert len(paired.support_) == 0
    assert np.std(paired.predict(X) - signal) < 0.22


@pytest.mark.parametrize("seed", range(2))
def test_a_rare_pair_of_flags_raises_the_risk(seed):
    rng = np.random.default_rng(seed)
    x, (a, b) = rng.normal(size=8000), rng.random((2, 8000)) < 0.06
    y = rng.random(8000) < expit(-1.5 + 0.6 * x + 3.5 * (a & b))
    model = Classifier().fit(pd.DataFrame({"x": x, "a": a, "b": b}), y)
    risks = model.predict_proba([{"x": 0, "a": True, "b": both} for both in (True, False)])[:, 1]
    assert risks == pytest.approx(expit([2, -1.5]), abs=0.17)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_faint_interaction_is_kept_on_every_seed(rng, seed):
    X = np.column_stack([rng.normal(size=(60_000, 3)), rng.choice([-1, 1], 60_000)])
    uplift = 0.2 * X[:, 3] * np.sign(X[:, 1])
    model = Classifier(random_state=seed).fit(X, rng.random(60_000) < expit(-2.5 + 0.4 * X[:, 0] + uplift))
    assert np.polyfit(uplift, model.decision_function(X), 1)[0] == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("noise", ["normal", "heavy tails", "uneven"])
def test_noise_makes_no_pairs(rng, noise):
    X = rng.normal(size=(700, 12))
    errors = rng.standard_t(2, 700) if noise == "heavy tails" else rng.normal(size=700)
    assert not pairs_of(Regressor().fit(X, X[:, 0] + errors * np.exp(X[:, 1] * (noise == "uneven"))))


@pytest.mark.parametrize("seed", range(3))
def test_the_luck_of_groups_makes_no_pairs(seed):
    rng = np.random.default_rng(seed)
    school = np.repeat(np.arange(60), 50)
    X = np.column_stack([rng.normal(size=(60, 4))[school], rng.normal(size=3000)])
    y = X[:, 0] + X[:, 4] + rng.normal(size=60)[school] + rng.normal(size=60)[school] * X[:, 4]
    assert not pairs_of(Regressor().fit(X, y + rng.normal(0, 0.5, 3000), groups=school))


@pytest.mark.parametrize("groups", [4, 12])
def test_a_few_groups_do_not_hide_a_true_pair(rng, groups):
    X = np.column_stack([rng.random((8000, 2)) < 0.1, rng.normal(size=8000)])
    y = rng.random(8000) < expit(-3 + 4 * X[:, 0] * X[:, 1] + 0.5 * X[:, 2])
    assert pairs_of(Classifier().fit(X, y, groups=rng.integers(groups, size=8000))) == {(0, 1)}


def test_a_quantile_finds_a_pair_in_the_spread(rng):
    X = pd.DataFrame({"road": rng.choice([*"abcd"], 6000), "weather": rng.choice([*"xyz"], 6000)})
    is_wild = (X.road == "a") & (X.weather == "x")
    model = Regressor(loss="quantile", quantile=0.9).fit(X, rng.normal(0, np.where(is_wild, 5, 1)))
    assert pairs_of(model) == {(0, 1)}
    rows = [{"road": "a", "weather": weather} for weather in "xy"]
    assert model.predict(rows) == pytest.approx([6.4, 1.28], rel=0.2)


def test_pairs_respect_the_form_that_was_asked_for():
    X, _, y = sales(600, 0)
    assert not pairs_of(Regressor(interactions=False).fit(X, y))
    assert pairs_of(Regressor(monotonic_cst={"price": 1}).fit(X, y)) == {(5, 6), (1, 2)}


def test_rows_beyond_the_sample_sharpen_the_pairs(monkeypatch):
    monkeypatch.setattr(plan, "SAMPLE_ROWS", 1200)
    (X, _, y), (new, signal, _) = sales(12_000, 0), sales(1000, 1)
    some, every = (np.std(Regressor().fit(X[:n], y[:n]).predict(new) - signal) for n in (1200, 12_000))
    assert every < 0.7 * some


def test_a_new_level_has_the_mean_slope_and_its_doubt(paired):
    X = sales(1, 1)[0].assign(a=0, region="N", channel="shop", store="new").loc[[0, 0]].assign(price=[0, 2])
    predictions, deviations = paired.predict(X, return_std=True)
    assert predictions == pytest.approx([0, 2], abs=0.3)
    assert deviations[1] == pytest.approx(2 * SLOPES.std(), rel=0.35)
    assert deviations[0] < 0.4


def test_effects_keep_each_columns_own_part(paired):
    lines = pd.DataFrame(paired.effects()).query("column == 'price' and rows > 0")
    assert np.polyfit(lines.value.astype(float), lines.effect, 1)[0] == pytest.approx(1, abs=0.1)
    interactions = SLOPES.var() + OF_REGIONS.var() + 1
    assert paired.interaction_share_ == pytest.approx(interactions / (interactions + 1), abs=0.06)


@pytest.mark.parametrize("by_weight", [False, True])
def test_a_pairs_share_is_measured_on_the_rows_as_they_occur(monkeypatch, rng, by_weight):
    monkeypatch.setattr(Stages, "count", 1)
    a, b = rng.choice([-1, 1], (2, 4000))
    weights = np.where(a == b, 0.9, 0.1)
    kept = slice(None) if by_weight else rng.random(4000) < weights
    X, y = np.column_stack([a, b, rng.normal(size=4000)]), a + a * b + rng.normal(0, 0.1, 4000)
    model = Regressor().fit(X[kept], y[kept], sample_weight=weights if by_weight else None)
    # The product is 1 on nine rows of ten, so its variance is 0.36. With independent columns it would be 1.
    assert model.interaction_share_ == pytest.approx(0.36 / 1.36, abs=0.04)


def test_a_forecasts_pairs_count_as_interactions(monkeypatch, rng):
    monkeypatch.setattr(Stages, "count", 1)
    X = pd.DataFrame(rng.choice([-1, 1], (1500, 2)), columns=["a", "b"]).assign(step=np.arange(1500) // 10)
    y = X.a * X.b + np.sqrt(2) * np.sin(X.step / 8) + rng.normal(0, 0.1, 1500)
    assert Regressor(time="step").fit(X, y).interaction_share_ == pytest.approx(0.5, abs=0.05)


def test_a_column_that_only_interacts_is_important(paired):
    for shares in (paired.feature_importances_, paired.relevance_):
        assert np.delete(shares, 3).min() > 0.04 > 10 * shares[3]


def test_a_pair_shares_its_credit(paired):
    X = sales(1, 1)[0].assign(a=1.5, b=-1)
    for background in (None, sales(256, 2)[0]):
        found = kerceptron.explain(paired, X, background=background)
        assert found.value == pytest.approx(paired.predict(X))
        assert found.contributions.sum(axis=1) + found.baseline == pytest.approx(found.value)
        assert found.contributions[0, 1:3] == pytest.approx([-0.75, -0.75], abs=0.2)


def test_the_quick_walks_take_in_the_pairs(with_kernel, monkeypatch):
    X = sales(8, 1)[0]
    monkeypatch.setattr(walks, "_FARTHEST", 0)  # So that every row is declined.
    plain = kerceptron.explain(with_kernel, X)
    np.testing.assert_allclose(plain.value, with_kernel.predict_proba(X).max(axis=1), atol=1e-6)
    monkeypatch.undo()
    monkeypatch.setattr(shapley, "_blend_values", None)  # So that none can be.
    np.testing.assert_allclose(
        kerceptron.explain(with_kernel, X).contributions, plain.contributions, atol=1e-3
    )


def test_pairs_are_saved_and_exported(paired, with_kernel, tmp_path):
    X = sales(200, 1)[0]
    X.loc[:5, "store"], X.loc[4:9, "region"], X.loc[8:12, "a"], X.loc[3, "price"] = "new", None, np.nan, 1e9
    np.testing.assert_array_equal(reopened(paired, tmp_path).predict_interval(X), paired.predict_interval(X))
    np.testing.assert_allclose(run_onnx(paired, X, tmp_path)["prediction"], paired.predict(X), atol=1e-8)
    found = run_onnx(reopened(with_kernel, tmp_path), X, tmp_path)["probabilities"]
    np.testing.assert_allclose(found, with_kernel.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize(
    ("field", "damage", "fault"),
    [
        ("features", lambda features: features + 100, "no encoder feeds"),
        ("features", lambda features: features[:1], "needs two features"),
        ("knots", lambda knots: -knots, "knots out of order"),
        ("heights", lambda heights: heights[:, 1:], "a height at each pair"),
    ],
)
def test_a_damaged_pair_is_refused(paired, tmp_path, field, damage, fault):
    fitted, damaged = fitted_state(paired), Regressor()
    pair = fitted.function.pairs[0]
    function = replace(fitted.function, pairs=(replace(pair, **{field: damage(getattr(pair, field))}),))
    set_state(damaged, replace(fitted, solution=replace(fitted.solution, function=function)))
    with pytest.raises(ValueError, match=fault):
        reopened(damaged, tmp_path)
