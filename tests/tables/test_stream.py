"""`--model budget`: running figures, checkpoints and resuming."""

import warnings
from operator import attrgetter

import numpy as np
import pytest

import kerceptron
from kerceptron import load
from kerceptron.tables import evaluate_file, fit_file
from kerceptron.tables._evaluation.running import LabelOrder, RunningScores
from kerceptron.tables._workflows import stream as _stream
from tests.tables.samples import lopsided, rings, said, write_csv


@pytest.fixture(autouse=True)
def _small_chunks(monkeypatch):
    monkeypatch.setattr(_stream, "CHUNK_ROWS", 100)
    monkeypatch.setattr(_stream, "OPENING_ROWS", 150)


def test_a_stream_learns_within_its_budget(tmp_path):
    with warnings.catch_warnings(action="error"):
        result = fit_file(write_csv(tmp_path / "t.csv", rings(1000)), budget=30)
    assert (result.report.rows, result.report.scores.rows) == (1000, 999)
    assert result.report.accuracy > 0.85
    assert len(result.model.estimator.support_vectors_) <= 30
    assert evaluate_file(result.model, write_csv(tmp_path / "n.csv", rings(300, seed=1))).accuracy > 0.93


def test_rows_are_scored_before_they_are_learned(tmp_path):
    random = np.random.default_rng(0)
    rows = [[*random.normal(size=3), random.choice(["a", "b"])] for _ in range(300)]
    path = write_csv(tmp_path / "t.csv", [[*"abcy"], *rows])
    result = fit_file(path, model="budget", gamma=50)
    assert result.report.accuracy < 0.6 < 0.9 < evaluate_file(result.model, path).accuracy


def test_a_sorted_file_is_warned_about_and_its_late_class_is_learned(tmp_path):
    header, *rows = rings(500)
    path = write_csv(tmp_path / "t.csv", [header, *sorted(rows, key=lambda row: row[2])])
    with pytest.warns(UserWarning, match="sorted by label"):
        assert fit_file(path, model="budget").model.classes == ["in", "out"]


def test_a_rare_class_in_random_order_is_not_called_sorted():
    order = LabelOrder()
    order.add(np.where(np.random.default_rng(0).random(5000) < 0.002, "fraud", "fine"))
    assert not order.is_sorted


def test_late_spellings_join_their_class_and_late_categories_are_known(tmp_path):
    rows = [
        [x, y, "a" if n < 200 else "b", ring if n < 200 else ring.upper()]
        for n, (x, y, ring) in enumerate(rings(300)[1:])
    ]
    result = fit_file(write_csv(tmp_path / "t.csv", [[*"xycl"], *rows]), model="budget")
    report = result.report
    assert report.task.classes == ["in", "out"]
    assert result.model.encoding.categories[0].levels == ("a", "b")
    assert "does not know" not in " ".join(report.notices)


def test_a_failed_run_resumes_from_its_checkpoint(tmp_path):
    rows, saved = rings(600), tmp_path / "m.model"
    damaged = write_csv(tmp_path / "bad.csv", [*rows[:450], ["oops", 1, "in"], *rows[451:]])
    with pytest.raises(ValueError, match=r"row 451.*'oops'.*has seen 400 rows"):
        fit_file(damaged, saved, budget=40, checkpoint_every=200)
    assert kerceptron.load(saved).rows == 400

    path = write_csv(tmp_path / "t.csv", rows)
    with pytest.warns(UserWarning, match="had seen 400 rows"):
        resumed = fit_file(path, saved, resume=saved, skip_seen=True)
    assert (resumed.report.rows, resumed.report.rows_seen) == (200, 600)
    unbroken = fit_file(path, budget=40).model
    assert (kerceptron.load(saved).predict(path) == unbroken.predict(path)).mean() > 0.99


def test_weights_and_a_cutoff_work_on_a_stream_and_survive_resuming(tmp_path):
    path, saved = write_csv(tmp_path / "t.csv", lopsided(600)), tmp_path / "m.model"
    plain = (fit_file(path, budget=20).model.predict(path) == "yes").mean()
    assert (fit_file(path, budget=20, class_weight={"yes": 8}).model.predict(path) == "yes").mean() != plain
    assert (fit_file(path, saved, budget=20, threshold=0.1).model.predict(path) == "yes").mean() > plain
    with pytest.warns(UserWarning, match="Resuming"):
        assert fit_file(path, resume=saved).model.threshold == 0.1
    with pytest.raises(ValueError, match="--class-weight names 'yep'"):
        fit_file(path, budget=20, class_weight={"yep": 8})


def test_only_a_budget_model_resumes_and_only_with_its_own_settings(tmp_path):
    path, saved = write_csv(tmp_path / "t.csv", rings(50)), tmp_path / "m.model"
    fit_file(path, saved)
    with pytest.raises(ValueError, match="holds a MaxMarginPerceptron"):
        fit_file(path, resume=saved)
    with pytest.raises(ValueError, match="leave out --gamma"):
        fit_file(path, resume=saved, gamma=2)


def test_the_running_record_is_bounded():
    running, classes = RunningScores(), np.array(["a", "b"])
    for _ in range(40):
        running.add(np.tile(classes, 1000), np.repeat(classes[:1], 2000), np.zeros((2000, 2)), classes)
    assert running.scores(classes, 1).confusion.tolist() == [[40_000, 0], [40_000, 0]]
    assert sum(len(labels) for labels, _, _ in running._recent) == 10_000


@pytest.mark.filterwarnings("ignore:Resuming")
@pytest.mark.parametrize(("bad_row", "left"), [(250, 100), (50, 300)])
def test_only_the_rows_of_the_stopped_file_are_skipped(tmp_path, bad_row, left):
    rows, saved = rings(300, seed=1), tmp_path / "m.model"
    fit_file(write_csv(tmp_path / "may.csv", rings(150)), saved, budget=20)
    june = write_csv(tmp_path / "june.csv", [*rows[:bad_row], ["oops", 1, "in"], *rows[bad_row:]])
    with pytest.raises(ValueError, match="oops"):
        fit_file(june, saved, resume=saved, checkpoint_every=100)
    report = fit_file(write_csv(june, rows), saved, resume=saved, skip_seen=True).report
    assert (report.rows, report.rows_seen) == (left, 450)


@pytest.mark.filterwarnings("ignore:Resuming")
def test_classes_that_differ_in_case_stay_apart_on_resuming(tmp_path):
    rows = [[x, y, {"in": "a", "out": "A"}.get(ring, ring)] for x, y, ring in rings(200)]
    path, saved = write_csv(tmp_path / "t.csv", rows), tmp_path / "m.model"
    fit_file(path, saved, budget=20, keep_case=True)
    assert (fit_file(path, resume=saved).model.predict(path) == [row[2] for row in rows[1:]]).mean() > 0.9


@pytest.mark.filterwarnings("ignore:Resuming")
def test_resuming_changes_only_the_given_half_of_a_cutoff(tmp_path):
    path, saved = write_csv(tmp_path / "t.csv", lopsided(100)), tmp_path / "m.model"
    fit_file(path, saved, budget=20, positive="no", threshold=0.9)
    cutoff = attrgetter("model.positive", "model.threshold")
    assert cutoff(fit_file(path, resume=saved, threshold=0.8)) == ("no", 0.8)
    assert cutoff(fit_file(path, resume=saved, positive="yes")) == ("yes", 0.9)


def test_a_column_that_starts_constant_and_then_grows_is_named(tmp_path):
    rows = [[x, y, 0 if n < 300 else 10 * n, ring] for n, (x, y, ring) in enumerate(rings(500)[1:])]
    result = fit_file(write_csv(tmp_path / "t.csv", [["x", "y", "spent", "ring"], *rows]), budget=30)
    assert "'spent' has 200 rows far outside its training range, 0 to 0" in said(result)


def test_labels_that_flip_show_in_the_accuracy_over_time(tmp_path):
    header, *rows = rings(3000)
    steady = fit_file(write_csv(tmp_path / "t.csv", [header, *rows]), budget=30)
    assert "--half-life" not in said(steady)
    rows[1500:] = [[x, y, "in" if ring == "out" else "out"] for x, y, ring in rows[1500:]]
    flipped = fit_file(path := write_csv(tmp_path / "t.csv", [header, *rows]), budget=30)
    assert flipped.report.over_time[:4] == pytest.approx(steady.report.over_time[:4])
    assert flipped.report.over_time[5] < 0.7
    assert np.mean(flipped.report.over_time) == pytest.approx(flipped.report.accuracy)
    assert "--half-life ROWS" in said(flipped)
    assert "--half-life ROWS" not in said(fit_file(path, budget=30, half_life=2000))


@pytest.mark.parametrize("towns", [8, 400])
def test_a_level_that_comes_late_is_learned(tmp_path, monkeypatch, rng, towns):
    monkeypatch.setattr(_stream, "CHUNK_ROWS", 1000)
    town = np.append(
        rng.integers(0, 2, 1000), rng.permutation(np.arange(3000) % towns * (np.arange(3000) < 1200))
    )
    town[-1500:] = rng.integers(2, 8, 1500)
    rows = [
        [f"town {number}", round(rng.random(), 3), rng.choice(["a", "b"]), "pq"[number % 2]]
        for number in town
    ]
    path = write_csv(tmp_path / "t.csv", [["town", "x", "kind", "y"], *rows])
    result = fit_file(path, tmp_path / "m", model="budget")
    late = {"town": [f"town {number}" for number in range(2, 8)], "x": [0.5] * 6, "kind": ["a"] * 6}
    assert load(tmp_path / "m").predict(late).tolist() == list("pqpqpq")
    assert "does not know" not in " ".join(result.report.notices)
