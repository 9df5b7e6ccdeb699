"""The perceptrons and the widest margin on a cluster."""

import json
import pickle
import sys
from importlib import import_module

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import kerceptron
from kerceptron import BudgetPerceptron, KernelPerceptron, MaxMarginPerceptron, Perceptron, svm
from kerceptron.distributed import _max_margin, _shuffle, fit, kernel_matrix, predict
from kerceptron.tables import fit_file
from tests.distributed.samples import blobs, customers, da, dd, killing_a_worker, lazy, moons, pd, run

MODELS = [Perceptron(), BudgetPerceptron(budget=60), MaxMarginPerceptron()]


@pytest.fixture
def small_slots(monkeypatch):
    """So that small data keeps both workers busy."""
    monkeypatch.setattr("kerceptron.distributed._shuffle._LEAST_SLOT_ROWS", 200)


def name(model):
    return type(model).__name__


@pytest.mark.parametrize("data", [moons, blobs])
@pytest.mark.parametrize(("model", "allowed"), [(Perceptron(), 0.02), (BudgetPerceptron(budget=100), 0.005)])
def test_mixing_on_sorted_partitions_is_as_accurate_as_one_machine(client, data, model, allowed):
    (X, y), test = data(), data(10_000, seed=1)
    assert (
        fit(clone(model), *lazy(X, y), client).score(*test) >= clone(model).fit(X, y).score(*test) - allowed
    )


@pytest.mark.parametrize(("data", "afresh_after"), [(moons, 4), (moons, 0), (blobs, 4), (blobs, 0)])
def test_max_margin_reaches_the_same_optimum(client, small_slots, monkeypatch, data, afresh_after):
    monkeypatch.setattr(_max_margin, "_MOVES_PER_SUPPORT_VECTOR", afresh_after)
    X, y = data(400)
    weights = np.random.default_rng(0).integers(0, 3, len(y)).astype(float)
    model = MaxMarginPerceptron(class_weight="balanced", decision_function_shape="ovo")
    here = clone(model).fit(X, y, sample_weight=weights)
    there = fit(model, *lazy(X, y), client, sample_weight=weights)
    assert there.stop_reason_ == "converged"
    assert there.kernel_.gamma == pytest.approx(here.kernel_.gamma, rel=1e-12)
    np.testing.assert_allclose(there.class_weight_, here.class_weight_)
    np.testing.assert_allclose(there.decision_function(X), here.decision_function(X), atol=0.01)
    np.testing.assert_array_equal(X[there.support_], there.support_vectors_)


def test_svc_is_the_one_of_one_machine(client):
    X, y = blobs(200)
    here, there = svm.SVC().fit(X, y), fit(svm.SVC(), *lazy(X, y, partitions=2), client)
    np.testing.assert_allclose(there.decision_function(X), here.decision_function(X), atol=0.01)
    np.testing.assert_array_equal(there.predict(X), here.predict(X))
    np.testing.assert_allclose(there.n_support_, here.n_support_, atol=1)


@pytest.mark.parametrize("kernel", ["laplacian", "chi2", "poly"])
def test_gamma_is_that_of_all_the_rows(client, kernel):
    X, y = moons(100)
    model, X = BudgetPerceptron(kernel=kernel, budget=10), X + 5
    expected = clone(model).fit(X, y).kernel_.gamma
    assert fit(model, *lazy(X, y), client).kernel_.gamma == pytest.approx(expected, rel=1e-9)


def test_constant_rows_have_a_gamma_of_one(client):
    assert fit(BudgetPerceptron(), *lazy(np.full((6, 1), 0.1), np.arange(6) % 2), client).kernel_.gamma == 1


@pytest.mark.parametrize("model", MODELS, ids=name)
def test_a_frame_with_empty_partitions_gives_an_ordinary_estimator(client, model, tmp_path):
    X, y = moons(600)
    frame = dd.from_dict({"a": X[:, 0], "b": X[:, 1], "label": np.array(["no", "yes"])[y]}, npartitions=6)
    frame = frame.loc[frame.index // 100 % 3 != 0]
    model = fit(clone(model), frame[["a", "b"]], frame["label"], client)
    assert (model.feature_names_in_.tolist(), model.classes_.tolist()) == (["a", "b"], ["no", "yes"])
    kerceptron.save(model, tmp_path / "model")
    rows = frame.compute()
    for twin in (kerceptron.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(
            twin.decision_function(rows[["a", "b"]]), model.decision_function(rows[["a", "b"]])
        )
    if hasattr(model, "partial_fit"):
        assert model.partial_fit(rows[["a", "b"]][::40], rows["label"][::40]).n_rows_seen_ == 410
    assert model.score(rows[["a", "b"]], rows["label"]) > 0.8


def test_sparse_blocks_give_the_dense_model(client):
    X, y = moons(200)
    rows, labels = lazy(X, y)
    blocks = rows.map_blocks(sparse.csr_matrix, meta=sparse.csr_matrix((0, 0)))
    scores = fit(MaxMarginPerceptron(), blocks, labels, client).decision_function(X)
    np.testing.assert_allclose(scores, MaxMarginPerceptron().fit(X, y).decision_function(X), atol=0.01)


def test_many_slots_merge_in_a_tree_within_the_budget(client, monkeypatch):
    monkeypatch.setattr(
        "kerceptron.distributed._shuffle._slots", lambda client, rows: [*client.nthreads()] * 3
    )
    model = fit(BudgetPerceptron(budget=30), *lazy(*moons()), client)
    assert len(set(model.support_)) == len(model.support_) <= 30
    assert model.score(*moons(seed=1)) > 0.93


def test_the_seed_fixes_the_model(client, small_slots):
    data = lazy(*moons(500), partitions=2)
    first, again, other = (fit(BudgetPerceptron(budget=20, random_state=s), *data, client) for s in (1, 1, 2))
    np.testing.assert_array_equal(first.dual_coef_, again.dual_coef_)
    assert first.support_.tolist() != other.support_.tolist()


@pytest.mark.parametrize("widest", [32, 2])
def test_the_shuffle_deals_every_row_once_and_evenly(client, monkeypatch, widest):
    monkeypatch.setattr(_shuffle, "_WIDEST_SPLIT", widest)
    monkeypatch.setattr("kerceptron.distributed._shuffle._PART_BYTES", 1)
    X, y = moons(6000)
    partitions = [(X[rows], y[rows], None) for rows in np.array_split(np.arange(6000), 5)]
    parts = client.gather(_shuffle.deal_rows(Perceptron(), partitions, client, seed=0)[0].parts)
    assert sorted(np.concatenate([part.numbers for part in parts])) == list(range(6000))
    for part in parts:
        np.testing.assert_array_equal(part.X, X[part.numbers])
        assert (len(part), part.y.mean()) == pytest.approx((1000, 0.5), rel=0.1)


def test_without_shuffling_one_partition_follows_the_textbook(client):
    X, y = np.array([[1.0], [2], [3], [4]]), np.array([0, 0, 0, 1])
    model = fit(Perceptron(shuffle=False), *lazy(X, y, partitions=1), client)
    assert (model.coef_.item(), model.intercept_.item()) == pytest.approx((3, -10))
    with pytest.warns(UserWarning, match="only one class"):
        fit(BudgetPerceptron(shuffle=False, budget=5), *lazy(*moons(100)), client)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_pocket_is_no_worse_than_the_last_weights(client, small_slots):
    X, y = moons(1000)
    pocket, last = (
        fit(Perceptron(predictor=p, max_iter=3), *lazy(X, y, partitions=2), client)
        for p in ("pocket", "last")
    )
    assert pocket.score(X, y) >= max(last.score(X, y), 0.84)


def test_class_weights_move_the_boundary_or_drop_a_class(client):
    X, y = blobs(800)
    plain, weighted = (
        fit(BudgetPerceptron(budget=30, class_weight=w), *lazy(X, y), client) for w in ({3: 0}, {0: 5, 3: 0})
    )
    assert plain.classes_.tolist() == [0, 1, 2]
    assert (weighted.predict(X) == 0).sum() > (plain.predict(X) == 0).sum()


@pytest.mark.parametrize("model", MODELS, ids=name)
def test_probabilities_are_calibrated(client, model, monkeypatch):
    monkeypatch.setattr("kerceptron.distributed._fit.calibration_plan", lambda rows: (5, 2))
    model, (X, y) = (
        fit(clone(model).set_params(probability=True), *lazy(*moons(3000), partitions=2), client),
        moons(seed=1),
    )
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(model.score(X, y), abs=0.02)


@pytest.mark.parametrize("model", MODELS, ids=name)
def test_max_time_leaves_a_usable_model_and_verbose_shows_progress(client, model, capsys):
    X, y = moons()
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model = fit(clone(model).set_params(max_time=1e-6, verbose=True), *lazy(X, y, partitions=2), client)
    assert np.isfinite(model.decision_function(X)).all()
    assert name(model) in capsys.readouterr().err


def test_max_iter_limits_the_pair_steps(client):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert fit(MaxMarginPerceptron(max_iter=7), *lazy(*moons(500)), client).n_iter_.tolist() == [7]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (KernelPerceptron(), "Use BudgetPerceptron"),
        (svm.NuSVC(), r"NuSVC\(\) cannot be fitted on a cluster"),
        (svm.SVR(), "LearnedKernelRegressor or KernelRidge"),
        (svm.NuSVR(), "cannot be fitted on a cluster"),
        (svm.OneClassSVM(), "cannot be fitted on a cluster"),
        (Perceptron(predictor="vote"), "predictor='vote'"),
        (BudgetPerceptron(half_life=10), "half_life"),
        (MaxMarginPerceptron(warm_start=True), "warm_start"),
        (MaxMarginPerceptron(kernel="precomputed"), "precomputed"),
        (BudgetPerceptron(budget=0), "budget"),
        (Perceptron(class_weight={"typo": 2}), "typo"),
        (Perceptron(class_weight={0: 0}), "only one class"),
    ],
)
def test_arguments_that_cannot_be_honoured_are_refused(client, model, message):
    with pytest.raises(ValueError, match=message):
        fit(model, *lazy(*moons(40)), client)


def test_bad_data_is_refused_with_its_partition(client):
    X, y = moons(40)
    holed, halved, model = X.copy(), y.astype(float), Perceptron()
    holed[25, 1], halved[12] = np.nan, 0.5
    for data, message in [
        (lazy(holed, y), "Partition 2: .*NaN"),
        (lazy(X, halved), "Partition 1: .*continuous"),
        (lazy(X, y[1:]), "40 and 39"),
        ((X, y), "must be a Dask array"),
        ((da.empty((0, 2)), da.empty(0)), "no rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(model, *data, client)
    with pytest.raises(NotFittedError):
        model.predict(X)
    with pytest.raises(ValueError, match="No Dask client"):
        fit(model, *lazy(X, y))


@pytest.mark.parametrize(
    ("options", "least"),
    [
        (["--budget", "50"], 0.9),
        (["--model", "linear"], 0.8),
        (["--model", "maxmargin", "--threshold", "0.4"], 0.9),
    ],
)
def test_a_folder_gives_a_judged_model(client, folder, tmp_path, options, least):
    result = run(folder, "--scheduler", client.scheduler.address, "-o", tmp_path / "m", "--json", *options)
    assert result.exit_code == 0, result.output
    report = json.loads(result.stdout)
    assert (report["rows"], report["classes"]) == (1199, ["no", "yes"])
    assert (report["numeric"], report["categorical"]) == (["pay", "age"], ["town"])
    assert report["accuracy"] > least
    model, later = kerceptron.load(tmp_path / "m"), customers(seed=1)
    assert model.encoding.categories[0].levels == ("Lima", "Oslo")
    assert (predict(model, dd.from_pandas(later, npartitions=2)).compute() == later["left"]).mean() > least


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda frame: frame.assign(pay=np.inf), "extra.parquet"),
        (lambda frame: frame.drop(columns="age"), "'age'"),
        (lambda frame: frame[["left", "pay", "age", "town"]], "--target"),
    ],
)
def test_a_bad_file_is_named(client, folder, spoil, message):
    spoil(customers()[:10]).to_parquet(folder / "x-extra.parquet")
    result = run(folder, "--scheduler", client.scheduler.address)
    assert result.exit_code == 2
    assert message in result.stderr


def test_the_label_may_be_in_the_folder_names(client, tmp_path):
    (frame := customers()[::4]).to_parquet(tmp_path / "data", partition_cols=["town"], index=False)
    options = ["--scheduler", client.scheduler.address, "--budget", "5", "--target", "town"]
    result = run(tmp_path / "data", *options, "-o", tmp_path / "m")
    assert result.exit_code == 0, result.output
    assert set(kerceptron.load(tmp_path / "m").predict(frame)) <= set(frame.town)


def test_lazy_results_are_computed_on_the_workers(client):
    X, y = blobs(60)
    model, [rows] = BudgetPerceptron().fit(X, y), lazy(X, partitions=2)
    labels, matrix = client.compute([predict(model, rows), kernel_matrix(model, rows)], sync=True)
    np.testing.assert_array_equal(labels, model.predict(X))
    np.testing.assert_allclose(matrix, model.kernel_(X))


@pytest.mark.slow
def test_a_worker_killed_during_a_fit_costs_nothing_but_time(client, small_slots, monkeypatch):
    model, (X, y) = MaxMarginPerceptron(), moons(800)
    calm = fit(clone(model), *lazy(X, y), client)
    with killing_a_worker(client, monkeypatch, at_share=3):
        shaken = fit(clone(model), *lazy(X, y), client)
    np.testing.assert_array_equal(shaken.decision_function(X), calm.decision_function(X))


def labelled_frame(rows=1200):
    """Each row's label is a function of its features, so any other row's label shows."""
    x = np.random.default_rng(0).uniform(-1, 1, (rows, 2))
    x[:, 0] += np.sign(x[:, 0]) / 4
    return {"a": x[:, 0], "b": x[:, 1], "unused": "text", "y": x[:, 0] > 0, "w": 1.0 + (x[:, 0] > 0)}


REORDERINGS = {
    "sample": lambda frame: frame.map_partitions(lambda part: part.sample(frac=1)),
    "disk shuffle": lambda frame: frame.shuffle("b", shuffle_method="disk"),
    "task shuffle": lambda frame: frame.shuffle("b", shuffle_method="tasks"),
    "random filter": lambda frame: frame.map_partitions(lambda part: part.sample(frac=0.7)),
}


@pytest.mark.parametrize("step", REORDERINGS)
def test_rows_keep_their_labels_through_a_random_step(client, step):
    frame = REORDERINGS[step](dd.from_dict(labelled_frame(), npartitions=4))
    model = fit(
        MaxMarginPerceptron(kernel="linear"), frame[["a", "b"]], frame.y, client, sample_weight=frame.w
    )
    rows = pd.DataFrame(labelled_frame())
    assert model.score(rows[["a", "b"]], rows.y) == 1
    assert len(model.support_) < 100


def test_an_array_keeps_its_labels_through_a_random_step(client):
    rows = pd.DataFrame(labelled_frame())[["a", "b", "y"]].to_numpy(float)
    table = da.from_array(rows, chunks=(300, 3)).map_blocks(
        lambda block: np.random.default_rng().permutation(block)
    )
    assert fit(Perceptron(), table[:, :2], table[:, 2], client).score(rows[:, :2], rows[:, 2]) == 1


def test_partitions_that_dask_would_fuse_are_fitted_and_predicted(client, tmp_path):
    rows = pd.DataFrame(labelled_frame()).assign(**{f"spare{k}": 0.5 for k in range(12)})
    dd.from_pandas(rows, npartitions=8).to_parquet(tmp_path, compute_kwargs={"scheduler": "sync"})
    frame = dd.read_parquet(tmp_path)
    assert len(frame[["a", "b"]].fillna(0).to_delayed()) < frame.npartitions
    model = fit(Perceptron(), frame[["a", "b"]], frame.y, client)
    assert client.compute(predict(model, frame[["a", "b"]].fillna(0))).result().tolist() == rows.y.tolist()
    assert client.compute(kernel_matrix("linear", frame[["a", "b"]].fillna(0))).result().shape == (1200, 1200)


def spoiled_parquet(rows, folder):
    """A frame whose column `spare` cannot be read."""
    for number in range(2):
        path = folder / f"{number}.parquet"
        rows[number::2].assign(spare=0.5).to_parquet(path, index=False)
        columns = pq.read_metadata(path).row_group(0)
        spare = columns.column(columns.num_columns - 1)
        with path.open("r+b") as file:
            file.seek(spare.dictionary_page_offset)
            file.write(b"\xff" * spare.total_compressed_size)
    return dd.read_parquet(folder)


def test_only_the_columns_in_use_are_read(client, tmp_path):
    rows = pd.DataFrame(labelled_frame())
    frame = spoiled_parquet(rows, tmp_path)
    with pytest.raises(OSError, match=r"(?i)page|thrift"):
        frame.compute(scheduler="sync")
    model = fit(Perceptron(), frame[["a", "b"]], frame.y, client, sample_weight=frame.w)
    table_model = fit_file(rows[["a", "b", "y"]], model="linear").model
    for answers in (predict(model, frame[["a", "b"]]), predict(table_model, frame)):
        assert answers.compute(scheduler="sync").tolist() == [*rows.y[::2], *rows.y[1::2]]
    assert kernel_matrix("linear", frame[["a"]], frame[["b"]]).compute(scheduler="sync").shape == (1200, 1200)


def test_a_worker_with_another_version_is_refused(client, folder):
    def set_version(version):
        import_module("kerceptron").__version__ = version

    (X, y), worker = moons(40), min(client.nthreads())
    model, message = (
        Perceptron(max_iter=1).fit(X, y),
        f"worker at {worker} has version 0.0.1, and this client",
    )
    client.run(set_version, "0.0.1", workers=[worker])
    try:
        with pytest.raises(ValueError, match=message):
            fit(model, *lazy(X, y), client)
        with pytest.raises(ValueError, match=message), client.as_current():
            predict(model, *lazy(X))
        with pytest.raises(ValueError, match=message):
            fit_file(folder, scheduler=client.scheduler.address, target="left")
    finally:
        client.run(set_version, kerceptron.__version__, workers=[worker])


def test_a_scheduler_without_the_package_is_refused(client, monkeypatch):
    monkeypatch.setitem(sys.modules, "kerceptron", None)  # The scheduler runs in this process.
    with pytest.raises(ValueError, match="The scheduler has no Kerceptron"):
        fit(Perceptron(), *lazy(*moons(40)), client)


def test_folder_names_are_columns(client, tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"year": random.choice([2023, 2024], 300), "note": "a", "x": random.random(300)})
    frame.assign(y=frame.year == 2024).to_parquet(tmp_path / "data", partition_cols=["year"])
    options = ["--scheduler", client.scheduler.address, "--model", "linear", "--drop", "note"]
    result = run(tmp_path / "data", *options, "-o", tmp_path / "m")
    assert result.exit_code == 0, result.output
    answers = kerceptron.load(tmp_path / "m").predict({"year": [2023, 2024], "x": [0.5, 0.5]})
    assert [str(answer).lower() for answer in answers] == ["false", "true"]
