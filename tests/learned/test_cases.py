"""Ordinary tables on which a model can go badly wrong in silence, each with its right answer."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.metrics import adjusted_rand_score, log_loss
from sklearn.metrics import root_mean_squared_error as rmse

from kerceptron import LearnedKernelClassifier as Classifier
from kerceptron import LearnedKernelRegressor as Regressor
from kerceptron._data.columns import as_columns
from kerceptron._learned import plan
from kerceptron._learned.fit.blend import fit_blend
from kerceptron._learned.fit.near_copies import subjects_of
from kerceptron._learned.fit.newton import RowTargets
from kerceptron._learned.losses import SquaredError

pytestmark = pytest.mark.filterwarnings("ignore:Column")


def covered(model, X, y, **options):
    lower, upper = model.predict_interval(X, 0.9, **options).T
    return np.mean((lower <= y) & (y <= upper))


@pytest.mark.parametrize("seed", range(3))
def test_applicants_without_a_record_do_not_erase_the_model(rng, seed):
    X = rng.normal(size=(8000, 4)).round(1) + 5
    chances = expit((X - 5) @ np.linspace(0.4, 1, 4))
    X[:600], chances[:600] = -9, 0.55
    y = rng.random(8000) < chances
    found = Classifier(random_state=seed).fit(X[:6000], y[:6000]).predict_proba(X)[:, 1]
    assert log_loss(y[6000:], found[6000:]) < 1.01 * log_loss(y[6000:], chances[6000:])
    assert found[0] == pytest.approx(y[:600].mean(), abs=0.07)


def test_a_heavy_row_is_learned_where_the_held_out_rows_stay_out(rng, monkeypatch):
    monkeypatch.setattr(plan, "SAMPLE_ROWS", 5500)
    X = rng.normal(size=(7000, 4)).round(1) + 5
    chances = expit((X - 5) @ np.linspace(0.4, 1, 4))
    X[:600], chances[:600] = -9, 0.55
    y = rng.random(7000) < chances
    found = Classifier(interactions=False).fit(X, y).predict_proba(X[:1])[0, 1]
    assert found == pytest.approx(y[:600].mean(), abs=0.07)


def test_one_held_out_row_cannot_choose_between_two_fits(rng):
    truth = rng.normal(size=2000)
    parts = np.array([truth + rng.normal(0, 0.2, 2000), truth, 0 * truth])[:, :, None]
    parts[1, 0] += 20  # A mistyped input, at which the better fit runs away.
    targets = RowTargets(SquaredError(), truth + rng.normal(0, 0.1, 2000), np.ones(2000))
    assert fit_blend(parts, np.zeros(1), targets, np.arange(2000), 2, 1e4).weights == pytest.approx(
        [0, 1, 0], abs=0.05
    )


def test_only_near_copies_make_subjects(rng):
    subjects = rng.permutation(np.arange(100).repeat(rng.integers(2, 6, 100)))
    X = rng.normal(size=(100, 4))[subjects] + rng.normal(0, 0.001, (len(subjects), 4))
    assert adjusted_rand_score(subjects, subjects_of(as_columns(X), np.arange(len(X)))) == 1
    wandering, sites = rng.normal(size=(500, 3)).cumsum(axis=0), X[:4].repeat(100, axis=0)
    for others in (rng.random((500, 1)), wandering, sites + rng.normal(0, 0.001, sites.shape)):
        assert subjects_of(as_columns(others), np.arange(len(others))) is None


def test_gaps_do_not_hide_a_column_that_is_far_from_zero(rng):
    X = np.column_stack([rng.normal(size=(100, 3)).repeat(4, axis=0), 1e6 + rng.normal(size=400)])
    X[:4, 3] = np.nan
    assert subjects_of(as_columns(X), np.arange(400)) is None


def test_intervals_for_new_groups_are_not_too_wide_when_the_group_is_a_column(rng):
    groups = np.append(np.arange(900) // 15, 100 + np.arange(2000))
    days = rng.integers(22, size=2900)
    X = pd.DataFrame({"day": days, "chick": [f"c{group}" for group in groups]})
    y = days * (6 + rng.normal(0, 1.2, 2100)[groups]) + rng.normal(0, 4, 2900)
    model = Regressor().fit(X[:900], y[:900], groups=groups[:900])
    lower, upper = model.predict_interval(X[900:], 0.9).T
    assert 0.82 < np.mean((lower <= y[900:]) & (y[900:] <= upper)) < 0.97


def test_many_images_of_one_patient_count_as_one_label(rng):
    patients = rng.normal(size=(2040, 6))
    chances = expit(2.5 * patients[:, 0])
    y, groups = rng.random(2040) < chances, np.arange(40).repeat(30)
    X = patients[groups] + rng.normal(0, 0.1, (1200, 6))
    found = Classifier().fit(X, y[groups], groups=groups).predict_proba(patients[40:])[:, 1]
    assert log_loss(y[40:], found) < 1.35 * log_loss(y[40:], chances[40:])
    assert found[chances[40:] > 0.1].min() > 0.002


def test_a_rare_pair_of_flags_keeps_its_effect(rng):
    x, a, b = rng.normal(size=3000), *(rng.random((2, 3000)) < 0.06)
    X, y = pd.DataFrame({"x": x, "a": a, "b": b}), 5 * x + 12 * (a & b) + rng.normal(0, 2, 3000)
    assert Regressor().fit(X, y).predict([{"x": 0, "a": True, "b": True}])[0] == pytest.approx(12, abs=2)


def test_straight_curves_do_not_learn_pure_noise():
    for seed in range(5):
        X, y = np.split(np.random.default_rng(seed).normal(size=(1100, 16)), [15], axis=1)
        assert Regressor().fit(X[:100], y[:100, 0]).score(X[100:], y[100:, 0]) > -0.05


def test_predictions_pass_the_best_label(rng):
    X, new = rng.random((30, 5)), rng.random((20_000, 5))
    y = X.sum(axis=1) + rng.normal(0, 0.02, 30)
    new = new[((new > X.min(axis=0)) & (new < X.max(axis=0))).all(axis=1) & (new.sum(axis=1) > y.max() + 0.1)]
    model = Regressor().fit(X, y)
    assert rmse(new.sum(axis=1), model.predict(new)) < 0.05
    assert covered(model, new, new.sum(axis=1) + rng.normal(0, 0.02, len(new))) > 0.85


def test_real_bounds_hold(rng):
    X = rng.normal(size=(600, 2))
    share, wild = np.clip(0.5 + 0.4 * X.sum(axis=1), 0, 1), [[5, 5], [-5, -5]]
    assert Regressor().fit(X, share).predict(wild).tolist() == [1, 0]
    assert Regressor().fit(X, 6 + X.sum(axis=1)).predict(wild).min() >= 0


def test_a_rare_combination_of_risks_multiplies(rng):
    X = rng.random((3000, 8)) < 0.15
    model = Regressor(loss="gamma").fit(X, rng.gamma(20, np.exp(X.sum(axis=1)) / 20))
    assert model.predict(np.ones((1, 8), bool)) == pytest.approx(np.exp(8), rel=0.1)


def test_a_large_loss_stays_in_the_total(rng):
    X, y = rng.normal(size=(500, 1)), np.append(2e6, rng.gamma(2, 500, 499))
    with pytest.warns(UserWarning, match="position 0 counts only in the total"):
        predictions = Regressor(loss="gamma").fit(X, y).predict(X)
    assert predictions.sum() == pytest.approx(y.sum())
    assert predictions.max() < 1.5 * predictions.min()


def test_effects_multiply_where_the_rows_show_it(rng):
    X = pd.DataFrame({"make": rng.integers(0, 30, 3000), "age": rng.uniform(0, 15, 3000)})
    truth = np.exp(rng.normal(0, 0.7, 30)[X.make] - 0.12 * X.age).to_numpy()
    X, y = X.astype({"make": "category"}), truth * rng.gamma(30, 1 / 30, 3000)
    usual, logged = (Regressor(loss=loss).fit(X[:900], y[:900]) for loss in ("squared_error", "gamma"))
    assert rmse(truth[900:], usual.predict(X[900:])) < 1.15 * rmse(truth[900:], logged.predict(X[900:]))
    assert "relativity" in usual.effects()
    assert "relativity" not in Regressor().fit(X[:900], 5 + np.log(y[:900])).effects()


@pytest.mark.parametrize("extra", [0, 1e-6, 0.5])
def test_a_frequency_table_gives_its_rates(extra):
    rates, X = np.array([0.1, 0.4, 0.8]), pd.DataFrame({"offer": list("xyzxyz")})
    model = Classifier().fit(X, [1, 1, 1, 0, 0, 0], np.round(1000 * np.r_[rates, 1 - rates]) + extra)
    np.testing.assert_allclose(model.predict_proba(X[:3])[:, 1], rates, atol=0.01)


def test_whole_weights_on_a_grid_do_not_memorise_the_noise(rng):
    X = pd.DataFrame([(f"r{a}", f"g{b}") for a in range(20) for b in range(15)], columns=["region", "group"])
    truth = np.add.outer(rng.normal(size=20), rng.normal(size=15)).ravel()
    model = Regressor().fit(X, truth + rng.normal(size=300), rng.integers(50, 150, 300))
    assert rmse(truth, model.predict(X)) < 0.45
    assert covered(model, X, truth + rng.normal(size=(10, 300))) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("seed", range(2))
def test_rare_positives_keep_their_risk(rng, seed):
    X = rng.normal(size=(30_000, 6))
    y, risky = rng.random(30_000) < expit(X[:, 0] - 6.8), [[2.5, 0, 0, 0, 0, 0]]
    risk = Classifier(random_state=seed).fit(X, y).predict_proba(risky)[0, 1]
    assert risk == pytest.approx(LogisticRegression().fit(X, y).predict_proba(risky)[0, 1], rel=0.3)


def test_every_row_of_a_rare_class_weighs_the_fits(rng):
    X = rng.normal(size=(8000, 3))
    rare, common = (Classifier().fit(X, rng.random(8000) < expit(X[:, 0] - shift)) for shift in (5.5, 1))
    assert len(rare.held_out_rows_) == 8000
    assert len(common.held_out_rows_) < 2500


def test_the_luck_of_a_group_is_no_effect_of_its_traits(rng):
    errors = []
    for _ in range(4):
        school, traits = np.arange(1500) // 50, rng.normal(size=(30, 6))
        X = np.column_stack([traits[school], rng.normal(size=1500)])
        y = X[:, 0] + X[:, 6] + rng.normal(size=30)[school] + rng.normal(size=1500)
        new = rng.normal(size=(1000, 7))
        errors.append(rmse(new[:, 0] + new[:, 6], Regressor().fit(X, y, groups=school).predict(new)))
    assert np.mean(errors) < 0.6


def test_a_step_in_a_trait_of_many_groups_stays_sharp(rng):
    patient = np.arange(3000) // 3
    X = np.column_stack([rng.random(1000)[patient], rng.normal(size=3000)])
    y = 5 * (X[:, 0] > 0.43) + rng.normal(0, 0.3, 1000)[patient] + rng.normal(0, 0.3, 3000)
    model = Regressor(interactions=False).fit(X, y, groups=patient)
    assert model.predict([[0.425, 0], [0.435, 0]]) == pytest.approx([0, 5], abs=0.3)


def test_a_rare_flag_that_decides_the_label_is_important(rng):
    X = np.column_stack([np.arange(8000) < 16, rng.normal(size=(8000, 3))])
    assert Classifier().fit(X, X[:, 0] > 0).feature_importances_[0] > 0.9


def test_no_column_is_important_to_noise(rng):
    model = Classifier().fit(rng.normal(size=(300, 5)), rng.random(300) < 0.5)
    assert not model.feature_importances_.any()


@pytest.mark.parametrize("shift", [0, -3])
def test_a_quantile_holds_for_groups_on_different_scales(rng, shift):
    shop = rng.integers(0, 20, 6000)
    X = pd.DataFrame({"shop": [f"s{code}" for code in shop], "x": rng.normal(size=6000)})
    y = np.exp(shop / 2.5 + rng.normal(0, 0.5, 6000)) + shift
    is_below = y <= Regressor(loss="quantile", quantile=0.9).fit(X[:3000], y[:3000]).predict(X)
    for shops in (shop < 5, shop >= 15):
        assert is_below[3000:][shops[3000:]].mean() == pytest.approx(0.9, abs=0.04)


def test_intervals_follow_noise_that_depends_on_a_column(rng):
    X = pd.DataFrame({"x": rng.normal(size=6000), "sensor": np.where(rng.random(6000) < 0.15, "worn", "new")})
    y = 3 * np.sin(X.x) + rng.normal(size=6000) * np.where(X.sensor == "worn", 1.5, 0.3)
    model, X, y = Regressor().fit(X[:1000], y[:1000]), X[1000:], y[1000:]
    for sensor in ("worn", "new"):
        assert covered(model, X[X.sensor == sensor], y[X.sensor == sensor]) == pytest.approx(0.9, abs=0.05)


def test_intervals_of_a_rate_follow_the_exposure(rng):
    X, years = rng.random((6000, 1)), rng.choice([2.0, 50.0], 6000)
    rates = rng.poisson(years * 10 * np.exp(X[:, 0])) / years
    model = Regressor(loss="poisson").fit(X[:1000], rates[:1000], years[:1000])
    for rows in (years == 2, years == 50):
        assert covered(model, X[rows], rates[rows], sample_weight=years[rows]) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("subjects", [300, 500])
def test_intervals_hold_new_subjects_though_each_was_measured_three_times(rng, subjects):
    X = rng.normal(size=(1500, 6))
    y = X[:, 0] + rng.normal(size=1500)
    rows = np.arange(subjects).repeat(3)
    model = Regressor().fit(X[rows] + rng.normal(0, 0.005, (len(rows), 6)), rng.normal(y[rows], 0.02))
    assert covered(model, X[subjects:], y[subjects:]) == pytest.approx(0.9, abs=0.05)
    assert np.std(model.predict(X[subjects:]) - y[subjects:]) < 1.06


def test_a_site_that_is_held_out_does_not_leak_through_its_level(rng):
    site = np.arange(250) // 10
    X = pd.DataFrame({"site": [f"s{code}" for code in site], "x": rng.normal(size=250)})
    effects = rng.normal(size=25)
    y = X.x.to_numpy() + effects[site] + rng.normal(0, 0.2, 250)
    model = Regressor().fit(X, y, groups=site)
    assert rmse(y[model.held_out_rows_], model.held_out_predictions_) > 0.95 * effects.std()


def test_levels_beyond_the_sample_get_their_effects(rng, monkeypatch):
    monkeypatch.setattr(plan, "SAMPLE_ROWS", 2000)
    codes, effects = rng.permutation(16_000) % 2000, rng.normal(size=2000)
    X = pd.DataFrame({"product": pd.Categorical(codes), "x": rng.normal(size=16_000)})
    y = effects[codes] + X.x + rng.normal(0, 0.3, 16_000)
    assert rmse(y[:500], Regressor().fit(X[500:], y[500:]).predict(X[:500])) < 0.36


@pytest.mark.parametrize(("columns", "gap"), [(300, 0.2), (1500, 0.12)])
def test_wide_dense_classes_are_level_with_logistic_regression(rng, columns, gap):
    y = rng.integers(0, 3, 1200)
    X = rng.normal(size=(1200, columns)) + gap * rng.normal(size=(3, columns))[y]
    ours, linear = (
        log_loss(y[200:], model.fit(X[:200], y[:200]).predict_proba(X[200:]))
        for model in (Classifier(), LogisticRegression(C=1000))
    )
    assert ours < linear


def test_intervals_hold_by_day_though_every_night_is_exactly_0(rng):
    X = pd.DataFrame({"hour": rng.uniform(0, 24, 5000), "cloud": rng.random(5000)})
    sun = np.maximum(np.sin((X.hour - 6) * np.pi / 12), 0) * (1 - 0.7 * X.cloud)
    y = 100 * sun * rng.normal(1, 0.1, 5000)
    by_day = (sun > 0.1) & (X.index >= 1500)
    assert covered(Regressor().fit(X[:1500], y[:1500]), X[by_day], y[by_day]) == pytest.approx(0.9, abs=0.05)


@pytest.mark.filterwarnings("error")
def test_one_large_group_does_not_widen_the_intervals_of_new_ones(rng):
    groups, X = np.append(np.zeros(300, int), 1 + np.arange(400) // 4), rng.normal(size=(2700, 1))
    y = X[:, 0] + np.append(rng.normal(size=101)[groups], rng.normal(size=2000)) + rng.normal(size=2700)
    assert covered(Regressor().fit(X[:700], y[:700], groups=groups), X[700:], y[700:]) == pytest.approx(
        0.9, abs=0.06
    )


def test_copies_from_a_join_do_not_leak_on_a_grid(rng):
    X = pd.DataFrame(rng.choice(list("abcd"), (330, 5))).add_prefix("x")
    y, rows = (X == "a").sum(axis=1).to_numpy() + rng.normal(size=330), np.arange(330).repeat(3)
    model = Regressor().fit(X.iloc[rows], y[rows])
    assert rmse(y[rows][model.held_out_rows_], model.held_out_predictions_) > 0.9


def test_many_columns_do_not_flatter_the_held_out_rows(rng):
    X, noise = rng.normal(size=(410, 400)), rng.normal(size=410)
    model = Regressor(interactions=False).fit(X, y := X[:, :5].sum(axis=1) + noise)
    assert rmse(y[model.held_out_rows_], model.held_out_predictions_) > noise.std()


@pytest.mark.parametrize("seed", range(3))
def test_a_gamma_fit_reaches_costs_of_every_size(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((1000, 2))
    means = 10 ** (4 * X[:, 0] + 2 * X[:, 1])
    model = Regressor(loss="gamma", interactions=False).fit(X, rng.gamma(8, means / 8))
    assert np.abs(np.log(model.predict(X) / means)).mean() < 0.15


def test_repeats_of_the_largest_input_are_no_ceiling():
    X = np.arange(1.0, 11).repeat(20)[:, None]
    assert Regressor().fit(X, 3 * X[:, 0]).predict([[15]]) == pytest.approx(45, rel=0.02)


def test_policies_without_a_claim_are_no_copies(rng):
    first, years = rng.integers(0, 4, 6000), rng.uniform(0.02, 1, 6000)
    second = np.where(rng.random(6000) < 0.7, first, rng.integers(0, 4, 6000))
    rates = rng.poisson(years * 0.5 * np.exp(0.4 * first - 0.3 * second)) / years
    X = pd.DataFrame({"first": first, "second": second}).astype("category")
    model, flags = Regressor(loss="poisson", interactions=False), pd.get_dummies(X, drop_first=True)
    expected = PoissonRegressor(alpha=0).fit(flags, rates, years).predict(flags)
    np.testing.assert_allclose(model.fit(X, rates, years).predict(X), expected, rtol=0.12)
