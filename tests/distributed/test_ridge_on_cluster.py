"""Kernel ridge and the learned kernel on a cluster. The sample is made small, so that most rows stay there."""

import json

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss, mean_squared_error

from kerceptron import KernelRidge, LearnedKernelClassifier, LearnedKernelRegressor, Perceptron, load, save
from kerceptron._data.columns import as_columns
from kerceptron.distributed import _ridge, fit
from kerceptron.distributed._columns import row_hashes
from tests.distributed.samples import da, dd, houses, killing_a_worker, lazy, pd, run, write_folder
from tests.tables.samples import policies


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(_ridge, "SAMPLE_ROWS", 600)


def waves(rows, seed=0):
    """Two noisy targets, sorted by the first."""
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (rows, 2))
    Y = np.column_stack([np.sin(2 * X[:, 0]) * X[:, 1] + 3, 100 * X[:, 0] ** 2]) + random.normal(
        0, [0.3, 30], (rows, 2)
    )
    order = np.argsort(Y[:, 0])
    return X[order], Y[order]


def partitioned(frame, label, partitions=3):
    table = dd.from_pandas(frame.assign(label=label).sort_values("label", ignore_index=True), partitions)
    return table[list(frame)], table["label"]


@pytest.mark.parametrize(
    "model",
    [
        KernelRidge(kernel="rbf", gamma="scale"),
        KernelRidge([0.1, 30], kernel="rbf", fit_intercept=True),
        KernelRidge(kernel="poly"),
        KernelRidge(),
    ],
    ids=str,
)
def test_ridge_on_centres_predicts_as_the_exact_fit_does(client, model):
    (X, Y), (later, truth) = waves(1500), waves(500, seed=1)
    weights = np.random.default_rng(0).integers(0, 4, len(X)) * (np.arange(len(X)) >= 375) * 10.0
    here = clone(model).fit(X, Y, weights)
    there = fit(clone(model), *lazy(X, Y), client, sample_weight=weights, centres=100)
    assert (there.stop_reason_, there.dual_coef_.shape) == ("converged", (100, 2))
    assert there.kernel_.get_params() == pytest.approx(here.kernel_.get_params())
    np.testing.assert_array_equal(there.X_fit_, X[there.support_])
    loss = np.square(here.predict(later) - truth).mean(axis=0)
    assert (np.square(there.predict(later) - here.predict(later)).mean(axis=0) < 0.01 * loss).all()


def test_a_table_that_fits_in_the_sample_gives_the_model_of_one_machine(client):
    X, Y = waves(200)
    model = KernelRidge(kernel="rbf")
    there = fit(clone(model), *lazy(X, Y[:, 0]), client)
    np.testing.assert_allclose(there.dual_coef_, model.fit(X, Y[:, 0]).dual_coef_, strict=True)
    frame, labels = houses(80)
    rows, label = partitioned(frame, labels["band"])
    here = LearnedKernelClassifier().fit(rows.compute(), label.compute())
    there = fit(LearnedKernelClassifier(), rows, label, client)
    np.testing.assert_allclose(there.predict_proba(frame), here.predict_proba(frame))


def test_ridge_takes_sparse_and_float32_blocks_and_frames_of_targets(client):
    (X, Y), model = waves(600), KernelRidge(kernel="rbf")
    expected = fit(clone(model), *lazy(X, Y), client, centres=40).predict(X)
    rows, targets = lazy(X, Y)
    frames = [dd.from_dask_array(block) for block in (rows, targets)]
    for data in ((rows.map_blocks(sparse.csr_array), targets), (rows.astype("f4"), targets), frames):
        np.testing.assert_allclose(
            fit(clone(model), *data, client, centres=40).predict(X), expected, rtol=1e-3, atol=0.01
        )


def test_max_time_leaves_a_usable_ridge(client):
    X, Y = waves(600)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model = fit(KernelRidge(kernel="rbf", max_time=1e-3), *lazy(X, Y[:, 0]), client, centres=40)
    assert model.score(X, Y[:, 0]) > 0.6


def test_what_cannot_be_fitted_is_refused(client):
    X, Y = waves(200)
    holed = np.where(np.arange(200) == 120, np.nan, Y[:, 0])
    for model, y, options, message in [
        (KernelRidge(), holed, {}, "Partition 2: .*NaN"),
        (KernelRidge(), Y, {"centres": 2.5}, "centres"),
        (KernelRidge(), Y, {"sample_weight": np.zeros(200)}, "none whose weight"),
        (KernelRidge([1, 2, 3]), Y, {}, "3 values"),
        (KernelRidge(kernel="precomputed"), Y, {}, "precomputed"),
        (KernelRidge(1e3, kernel="sigmoid", coef0=-1), Y, {"centres": 20}, "positive semi-definite"),
        (LearnedKernelRegressor(), Y, {}, "one value for each row"),
        (Perceptron(), Y[:, 0] > 3, {"centres": 20}, "centres is for"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(model, *lazy(X, y), client, **options)


@pytest.mark.parametrize("label", ["price", "dear", "band"])
def test_the_learned_kernel_comes_near_one_machine(client, small_sample, tmp_path, label):
    (frame, labels), (later, truths) = houses(2600), houses(3000, seed=1)
    model = LearnedKernelRegressor() if label == "price" else LearnedKernelClassifier()
    save(fit(clone(model), *partitioned(frame, labels[label]), client), tmp_path / "m")
    here, there, truth = model.fit(frame, labels[label]), load(tmp_path / "m"), truths[label]
    assert list(there.feature_names_in_) == list(frame)
    if label == "price":
        losses = [mean_squared_error(truth, one.predict(later)) for one in (there, here)]
        low, high = there.predict_interval(later).T
        assert ((low < truth) & (truth < high)).mean() == pytest.approx(0.9, abs=0.04)
    else:
        losses = [log_loss(truth, one.predict_proba(later)) for one in (there, here)]
    # Wider than at full size, as this lift and its calibration rest on 600 rows.
    assert losses[0] < 1.06 * losses[1]


def test_the_rows_beyond_the_sample_count(client, small_sample):
    """Under this much noise, the sample alone would miss by twice as much."""
    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, (20_000, 1))
    signal = np.sin(2 * X[:, 0])
    y = signal + random.normal(size=len(X))
    there, alone = (
        fit(LearnedKernelRegressor(), *lazy(X, y), client),
        LearnedKernelRegressor().fit(X[:600], y[:600]),
    )
    assert mean_squared_error(signal, there.predict(X)) < mean_squared_error(signal, alone.predict(X)) / 2


def test_a_rare_class_is_kept_and_stays_rare(client, small_sample):
    X = np.random.default_rng(0).normal(size=(12_000, 2))
    y = np.where(np.arange(len(X)) < 12, "rare", np.where(X[:, 0] > 0, "east", "west"))
    model = fit(LearnedKernelClassifier(), *lazy(X, y), client)
    assert model.classes_.tolist() == ["east", "rare", "west"]
    assert (
        model.predict_proba(X[-2000:])[:, 1].mean() < 0.006
    )  # It is 0.001 of the rows, and 0.02 of the sample.


def test_copies_in_other_partitions_do_not_leak_held_out_rows(client, small_sample):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(5600, 3)), random.integers(2, size=5600)
    X, y = np.tile(X, (2, 1)), np.tile(y, 2)
    sample, _ = _ridge.draw_sample(
        LearnedKernelClassifier(), [(X[:5600], y[:5600], None), (X[5600:], y[5600:], None)], client, None
    )
    held = sample.take(np.arange(100))
    parts = client.gather(sample.elsewhere.as_tables(1, has_copies=True).without(held.X, held.numbers).parts)
    gone = np.concatenate([part.numbers[part.weights == 0] for part in parts])
    assert set(gone) == set(held.numbers + 5600) - set(sample.numbers)


def test_workers_solve_the_cells_that_centres_would_miss(client, small_sample, monkeypatch):
    monkeypatch.setattr("kerceptron._learned.plan.SAMPLE_ROWS", 600)
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (7000, 2))
    y = np.sign(np.sin(9 * X[:, 0] * X[:, 1] + 7 * X[:, 0])) + random.normal(0, 0.1, len(X))
    train = lazy(X[:5000], y[:5000])
    there, limited = (
        fit(LearnedKernelRegressor(), *train, client, centres=centres) for centres in (None, 150)
    )
    assert (len(there.support_), len(limited.support_)) == (5000, 150)
    here = LearnedKernelRegressor().fit(X[:5000], y[:5000])
    errors = [mean_squared_error(y[5000:], model.predict(X[5000:])) for model in (here, there, limited)]
    assert errors[1] < 1.15 * errors[0]
    assert errors[1] < 0.75 * errors[2]


def test_an_absurd_target_on_a_worker_is_left_out(client, small_sample):
    X, Y = waves(2000)
    y = np.where(np.arange(2000) == 1500, 1e12, Y[:, 0])
    with pytest.warns(UserWarning, match="row at position 1500 was left out"):
        model = fit(LearnedKernelRegressor(), *lazy(X, y), client, centres=100)
    assert model.score(X, Y[:, 0]) > 0.85


def test_equal_rows_hash_alike_in_any_part():
    first = as_columns(pd.DataFrame({"a": [0.0, np.nan, 1], "b": ["x", None, "y"]}))
    second = as_columns(pd.DataFrame({"a": [1, 1, -np.nan, -0.0], "b": ["x", "y", None, "x"]}))
    assert (row_hashes(first)[:, None] == row_hashes(second)).nonzero()[1].tolist() == [3, 2, 1]


def test_columns_have_the_kinds_of_the_whole_table(client):
    random, rows = np.random.default_rng(0), 80
    early = np.arange(rows) < 20
    frame = pd.DataFrame(
        {
            "late town": np.where(early, None, random.choice(["Oslo", "Lima"], rows)),
            "late date": np.where(
                early, None, "2024-01-" + pd.Series(random.integers(10, 29, rows)).astype(str)
            ),
            "room": np.where(early, "12", random.choice(["12", "12b"], rows)),
            "note": [f"note {row} of {rows}" for row in range(rows)],
            "floor": pd.Categorical(random.integers(3, size=rows)),
            "area": random.normal(size=rows),
        }
    )
    blocks = dd.from_pandas(frame, 4)
    model = fit(LearnedKernelRegressor(), blocks, blocks["area"], client)
    kinds = "category", "date", "category", "text", "category", "number"
    assert model._fitted.function.lift.kinds == as_columns(frame).kinds == kinds
    with pytest.raises(ValueError, match="no rows"):
        fit(LearnedKernelRegressor(), da.empty((0, 2)), da.empty(0), client)


@pytest.mark.parametrize(("label", "figure", "least"), [("price", "r2", 0.88), ("band", "accuracy", 0.72)])
def test_auto_learns_from_a_folder(client, small_sample, monkeypatch, tmp_path, label, figure, least):
    monkeypatch.setattr("kerceptron.tables._workflows.folder_survey._SAMPLE_ROWS", 200)
    (frame, labels), (later, truths) = houses(1500), houses(300, seed=1)
    table = frame.assign(label=labels[label]).sort_values("label", ignore_index=True)
    table.loc[7, "label"] = None
    folder, page = write_folder(table, tmp_path / "data"), tmp_path / "report.html"
    table[:0].to_parquet(folder / "empty.parquet", index=False)
    options = "--scheduler", client.scheduler.address, "-o", tmp_path / "m", "--report", page, "--json"
    result = run(folder, *options, command="auto")
    assert result.exit_code == 0, result.output
    report, model = json.loads(result.stdout), load(tmp_path / "m")
    assert (report["rows"], model.rows) == (1499, 1499)
    assert report[figure] > least
    assert "town" in page.read_text()
    answers, truth = model.predict(later), truths[label]
    assert (
        1 - np.var(answers - truth) / truth.var() if label == "price" else np.mean(answers == truth)
    ) > least


def test_a_folder_takes_a_loss_an_exposure_and_a_direction(client, small_sample, tmp_path):
    table, later = policies(1500), policies(300, seed=1)
    table.loc[3, ["years", "claims"]] = 0
    options = (
        "--loss",
        "poisson",
        "--exposure",
        "years",
        "--decreasing",
        "age",
        "-o",
        tmp_path / "m",
        "--json",
    )
    options += "--scheduler", client.scheduler.address
    result = run(write_folder(table, tmp_path / "data"), *options, command="auto")
    assert result.exit_code == 0, result.output
    report, model = json.loads(result.stdout), load(tmp_path / "m")
    assert report["deviance"] < 0.85 * report["baselines"]["mean"]["deviance"]
    assert (report["constraints"], report["rows"], model.rows) == ({"age": -1}, 1499, 1499)
    truth = later.years * np.exp(1.5 - later.age / 30) * np.where(later.area == "city", 2, 1)
    assert np.abs(model.predict(later) / truth - 1).mean() < 0.15


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "centres", "at_share"),
    [(KernelRidge(kernel="rbf"), 50, 6), (LearnedKernelRegressor(), None, 12)],
    ids=str,
)
def test_a_killed_worker_changes_nothing(client, small_sample, monkeypatch, model, centres, at_share):
    X, Y = waves(2000)
    calm = fit(clone(model), *lazy(X, Y[:, 0]), client, centres=centres)
    with killing_a_worker(client, monkeypatch, at_share=at_share):
        shaken = fit(clone(model), *lazy(X, Y[:, 0]), client, centres=centres)
    # With the oldest libraries, the last bit has differed between runs.
    np.testing.assert_allclose(shaken.predict(X), calm.predict(X), rtol=0, atol=1e-12)
