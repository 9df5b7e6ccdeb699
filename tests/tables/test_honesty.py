"""The reported figures come from rows that nothing was learned from."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from kerceptron._core.folds import assign_folds, join_groups
from kerceptron._table_model.encoding import ColumnEncoding
from kerceptron.svm import SVCCV
from kerceptron.tables import evaluate_file, fit_file
from kerceptron.tables._evaluation import splits as _splits
from kerceptron.tables._evaluation.metrics import ClassScores, Outcomes
from kerceptron.tables._workflows import whole as _whole
from tests.tables.samples import HEADER, customers, lopsided, rings, said, write_csv


def random_labels(count, seed=0):
    random = np.random.default_rng(seed)
    return [[*random.normal(size=4).round(4), random.choice(["a", "b"])] for _ in range(count)]


def test_figures_from_the_confusion_table_equal_scikit_learns():
    random = np.random.default_rng(0)
    truth = (random.random(200) < 0.3).astype(int)
    score = (truth + random.normal(size=200) - 0.5).round(1)
    predicted = (score >= 0).astype(int)
    scores = ClassScores.measure(Outcomes(truth, predicted, np.column_stack([-score, score])), 2, positive=0)
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert scores.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(truth, predicted))
    assert scores.auc == pytest.approx(metrics.roc_auc_score(truth, score))
    assert scores.pr_auc == pytest.approx(metrics.average_precision_score(truth == 0, -score))
    assert scores.f1 == pytest.approx(metrics.f1_score(truth, predicted, pos_label=0))
    assert scores.precision == pytest.approx(metrics.precision_score(truth, predicted, average=None))
    shares = np.tile(np.bincount(truth) / 200, (200, 1))
    assert scores.of_constant_guess().log_loss == pytest.approx(metrics.log_loss(truth, shares))


@pytest.mark.parametrize("seed", range(3))
def test_folds_keep_groups_whole_and_spread_each_class(seed):
    random = np.random.default_rng(seed)
    groups = random.integers(0, 200, size=400)
    classes = groups % 3
    folds = assign_folds(classes, groups, 5, seed)
    assert all(len(set(folds[groups == group])) == 1 for group in set(groups))
    assert all(np.ptp(np.bincount(folds[classes == label], minlength=5)) <= 1 for label in range(3))


def test_groups_join_through_shared_rows():
    assert join_groups(np.array([0, 0, 1, 2]), np.array([0, 1, 1, 2])).tolist() == [0, 0, 0, 1]


def test_near_copies_cannot_be_memorised(tmp_path):
    rows = [[a + visit / 1000, *rest] for a, *rest in random_labels(100) for visit in range(3)]
    report = fit_file(write_csv(tmp_path / "t.csv", [[*"abcdy"], *rows]), gamma=20, C=100).report
    assert report.accuracy < 0.65
    assert "near copies, in 100 sets" in " ".join(report.notices)


def test_repeated_rows_cannot_be_memorised_even_under_different_ids(tmp_path):
    rows = [[f"r{number}", *row] for number, row in enumerate(random_labels(100) * 3)]
    report = fit_file(write_csv(tmp_path / "t.csv", [[*"iabcdy"], *rows]), gamma=20, C=100).report
    assert report.repeated_rows == 200
    assert report.accuracy < 0.65


def test_a_group_is_held_out_together_and_is_no_input(tmp_path):
    rows = [
        [f"p{person}", a + visit / 8, *rest]  # Too far apart for near copies.
        for person, (a, *rest) in enumerate(random_labels(60))
        for visit in range(4)
    ]
    path = write_csv(tmp_path / "t.csv", [["person", *"abcdy"], *rows])
    assert fit_file(path, drop="person", gamma=20, C=100).report.accuracy > 0.95
    grouped = fit_file(path, group="person", gamma=20, C=100).report
    assert grouped.accuracy < 0.7
    assert grouped.as_dict()["categorical"] == []


def test_neither_scaling_nor_tuning_sees_the_held_out_rows(tmp_path, monkeypatch):
    path = write_csv(tmp_path / "t.csv", rings(60))
    learned_from, splits = [], []
    learn, choose = ColumnEncoding.scaled, _whole.choose_splits

    def recording_learn(cells, non_negative):
        learned_from.append(set(cells.values_of("x")))
        return learn(cells, non_negative)

    searched, search = [], SVCCV.fit
    monkeypatch.setattr(SVCCV, "fit", lambda model, X, y: searched.append(X[:, 0]) or search(model, X, y))
    monkeypatch.setattr(ColumnEncoding, "scaled", recording_learn)
    monkeypatch.setattr(_whole, "choose_splits", lambda *a: splits.extend(choose(*a)) or splits)
    result = fit_file(path, tune=True, gamma=1)
    x = np.array([row[0] for row in rings(60)[1:]])
    assert len(splits) == 5
    trains = [np.arange(60), *(train for train, _ in splits)]
    # The logistic regression's folds come last.
    assert learned_from == [set(x[train]) for train in trains + trains[1:]]
    for seen, train in zip(searched, trains, strict=True):
        np.testing.assert_allclose(seen, (x[train] - x[train].mean()) / x[train].std(), atol=1e-5)
    assert result.model.rows == 60


def test_tuning_finds_a_narrow_kernel_where_the_default_fails(tmp_path):
    x = np.random.default_rng(0).uniform(0, 8, 160)
    path = write_csv(tmp_path / "t.csv", [["x", "stripe"], *zip(x, x.astype(int) % 2, strict=True)])
    assert fit_file(path).report.accuracy < 0.75
    assert fit_file(path, tune=True, C=10).report.accuracy > 0.88


def test_the_default_model_is_the_scikit_learn_pipeline(tmp_path):
    import pandas as pd

    frame = pd.DataFrame(customers(), columns=HEADER).drop(columns="customer")
    frame.loc[::7, "pay"] = np.nan
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    columns = make_column_transformer((numbers, ["age", "pay", "noise"]), (OneHotEncoder(), ["region"]))
    peer = make_pipeline(columns, SVC()).fit(frame, frame["left"])
    later = pd.DataFrame(customers(seed=1), columns=HEADER)
    assert (fit_file(frame).model.predict(later) == peer.predict(later)).mean() > 0.99


def test_the_baselines_show_what_a_kernel_buys(tmp_path):
    figures = fit_file(write_csv(tmp_path / "t.csv", rings(200))).report.as_dict()
    assert figures["accuracy"] > 0.93
    assert figures["auc"] > 0.98
    assert 0 < figures["accuracy_spread"] < 0.1
    assert figures["baselines"]["logistic_regression"]["accuracy"] < 0.7
    assert figures["baselines"]["majority_class"]["accuracy"] == max(map(sum, figures["confusion"])) / 200


def test_a_large_table_has_one_held_out_part_and_the_model_learns_from_all(tmp_path, monkeypatch):
    monkeypatch.setattr(_splits, "MAX_CROSS_VALIDATED_ROWS", 100)
    result = fit_file(write_csv(tmp_path / "t.csv", rings(200)), threshold=0.5)
    assert (result.report.scores.rows, result.report.scores.spread, result.model.rows) == (40, None, 200)
    assert result.report.accuracy > 0.85


def test_classes_of_one_and_two_rows_train_and_are_named(tmp_path):
    rows = [*rings(60), [5, 5, "two"], [5, 6, "two"], [-7, 0, "one"]]
    result = fit_file(write_csv(tmp_path / "t.csv", rows))
    assert result.model.classes == ["in", "one", "out", "two"]
    assert "Too rare to judge, with under 10 rows each: 'one', 'two'" in said(result)


def test_a_missed_rare_class_is_named_and_each_remedy_finds_more_of_it(tmp_path):
    path = write_csv(tmp_path / "t.csv", lopsided(600))
    plain = fit_file(path)
    assert "rare class are missed: 'yes'" in said(plain)
    for remedy in ({"class_weight": "balanced"}, {"class_weight": {"YES": 7}}, {"threshold": 0.12}):
        result = fit_file(path, **remedy)
        assert result.report.scores.recall[1] > plain.report.scores.recall[1] + 0.2
        assert result.model.predict_proba(path)[:, 1].mean() == pytest.approx(0.125, abs=0.03)


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_the_cutoff_decides_the_prediction(tmp_path, positive):
    path = write_csv(tmp_path / "t.csv", lopsided(200))
    model = fit_file(path, positive=positive, threshold=0.8 if positive == "no" else 0.2).model
    assert ((model.predict(path) == "yes") == (model.predict_proba(path)[:, 1] >= 0.2)).all()


def test_tuning_wins_on_the_metric_that_it_is_given(tmp_path):
    """Accuracy favours a model too stiff to follow the weights and say "yes", and F1 one that says it."""
    path, later = (write_csv(tmp_path / f"{seed}.csv", lopsided(400, seed)) for seed in (0, 1))
    weights = {"class_weight": {"yes": 5}}
    found = {
        name: evaluate_file(fit_file(path, tune=True, gamma=0.01, metric=name, **weights).model, later).scores
        for name in ("accuracy", "f1")
    }
    assert found["f1"].f1 > found["accuracy"].f1 + 0.1
    assert found["accuracy"].accuracy > found["f1"].accuracy
