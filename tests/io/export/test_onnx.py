"""An exported graph, run by ONNX Runtime, gives the answers of the model that it came from."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kerceptron import (
    BudgetPerceptron,
    KernelPerceptron,
    LearnedKernelRegressor,
    MaxMarginPerceptron,
    Perceptron,
    save,
    svm,
)
from kerceptron._io.export import export_onnx
from kerceptron.features import Fourier, Lift
from kerceptron.kernels import RBF
from kerceptron.kernels._standard import BY_NAME
from kerceptron.tables import fit_file
from tests.io.model_files.models import KINDS, fitted, frame, libsvm, rows, table_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
METHODS = {
    "prediction": "predict",
    "scores": "decision_function",
    "probabilities": "predict_proba",
    "features": "transform",
}
NEW_ROWS = np.random.default_rng(1).uniform(0, 2, (300, 3)) * (np.arange(900).reshape(300, 3) % 7 > 0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def run(model, path, inputs):
    export_onnx(model, path)
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return dict(
        zip([output.name for output in session.get_outputs()], session.run(None, inputs), strict=True)
    )


def test_a_new_kernel_exports_from_its_formula_alone(path, monkeypatch):
    def cauchy(ops, total, gamma, coef0, degree):
        return -(1 / (-1 - gamma * total))

    X, y = rows()
    model = MaxMarginPerceptron(kernel=RBF()).fit(X, y > 0)
    monkeypatch.setattr(RBF, "_steps", (RBF._steps[0], cauchy))
    values = 1 / (1 + np.square(NEW_ROWS[:, None] - model.support_vectors_).sum(axis=2))
    expected = values @ model.dual_coef_[0] + model.intercept_
    np.testing.assert_allclose(run(model, path, {"X": NEW_ROWS})["scores"], expected, atol=1e-9)


def metadata(path):
    return {entry.key: json.loads(entry.value) for entry in onnx.load(path).metadata_props}


def assert_agree(outputs, model, data, atol=1e-10):
    assert all(name in outputs for name, method in METHODS.items() if hasattr(model, method))
    for name, values in outputs.items():
        if hasattr(model, METHODS[name]):
            expected = getattr(model, METHODS[name])(data)
            assert values.shape == expected.shape
            if name == "prediction" and not is_regressor(getattr(model, "estimator", model)):
                assert values.tolist() == expected.tolist()
            else:
                np.testing.assert_allclose(values, expected, rtol=1e-9, atol=atol)


def check(model, path, X=NEW_ROWS, atol=1e-10):
    assert_agree(run(model, path, {"X": X}), model, X, atol)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if not kind.startswith("table")])
def test_every_kind_of_model(kind, path):
    # A model scores its cells in float32, and the graph in float64.
    check(fitted(kind), path, atol=1e-4 if kind == "learned_cells" else 1e-10)


def test_a_wide_learned_model_gives_a_graph_of_about_its_size(path, tmp_path):
    X = np.random.default_rng(0).normal(size=(40, 600))
    model = LearnedKernelRegressor().fit(X, X[:, 0])
    save(model, tmp_path / "model")
    export_onnx(model, path)
    assert path.stat().st_size < 2 * (tmp_path / "model").stat().st_size


@pytest.mark.parametrize("kernel", BY_NAME)
@pytest.mark.parametrize(
    ("learner", "classes"),
    [(MaxMarginPerceptron, 2), (MaxMarginPerceptron, 4), (KernelPerceptron, 3), (BudgetPerceptron, 2)],
)
def test_every_kernel(learner, classes, kernel, path):
    model = learner(
        kernel=kernel, gamma=0.37, coef0=0.3, degree=2, max_iter=-1 if learner is MaxMarginPerceptron else 3
    )
    check(model.fit(*rows(60, classes)), path)


@pytest.mark.parametrize(
    "model",
    [
        MaxMarginPerceptron(
            break_ties=False, decision_function_shape="ovo", probability=True, random_state=0
        ),
        MaxMarginPerceptron(class_weight={0: 5}, probability=True, random_state=0),
        MaxMarginPerceptron(kernel="poly", degree=2.5),
        Perceptron(predictor="vote", multi_class="joint", max_iter=3),
        KernelPerceptron(predictor="vote", fit_intercept=False, max_iter=3),
        make_pipeline(make_pipeline(StandardScaler(with_mean=False), Lift()), Perceptron(max_iter=3)),
    ],
    ids=str,
)
def test_arguments_that_change_the_answer(model, path):
    X, y = rows(80, 5)
    check(model.fit(X, np.where(X[:, 0] > X[:, 1], y, y // 2)), path)


@pytest.mark.parametrize(
    "classes", [[-5, 2**40], [False, True], [1.0, 3.0], ["=1", "ñ"], np.array([7, 9], object)]
)
def test_labels_keep_their_type(classes, path):
    X, y = rows(classes=2)
    model = Perceptron(max_iter=3).fit(X, np.array(classes)[y])
    check(model, path)
    assert [(type(label), label) for label in metadata(path)["classes"]] == [
        (type(label), label) for label in classes
    ]


def test_a_precomputed_model_takes_the_kernel_matrix(path):
    X, y = rows()
    check(MaxMarginPerceptron(kernel="precomputed").fit(RBF()(X), y), path, RBF()(NEW_ROWS, X))


@pytest.mark.parametrize("clusters", [[1e9, 1e9], [-1e7, 1e7]])
def test_close_rows_far_from_the_origin_keep_their_digits(clusters, path):
    X, y = rows(60, 2)
    X += np.repeat(clusters, 30)[:, None]
    check(MaxMarginPerceptron(gamma=1).fit(X, y), path, X + 0.125)


@pytest.mark.parametrize("count", [1, 4096, 4097, 9001])
def test_blocks_give_every_row_once_and_in_order(count, path):
    check(fitted("max_margin"), path, np.random.default_rng(0).uniform(size=(count, 3)))


def test_an_empty_batch_gives_empty_outputs(path):
    outputs = run(fitted("max_margin"), path, {"X": np.empty((0, 3))})
    assert [values.shape for values in outputs.values()] == [(0,), (0, 3), (0, 3)]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux reports it")
def test_a_large_batch_needs_little_memory(path):
    random = np.random.default_rng(0)
    export_onnx(
        KernelPerceptron(kernel="laplacian").partial_fit(
            random.normal(size=(800, 20)), random.integers(2, size=800)
        ),
        path,
    )
    script = (
        "import sys, numpy, onnxruntime\n"
        "onnxruntime.InferenceSession(sys.argv[1]).run(None, {'X': numpy.ones((20_000, 20))})\n"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    kilobytes = int(
        subprocess.run([sys.executable, "-c", script, path], capture_output=True, check=True).stdout
    )
    assert kilobytes < 300_000  # All the differences at once would take over a gigabyte.


def table_inputs(table):
    days = (table["day"] - pd.Timestamp(0)).dt.days.to_numpy(float)
    return {
        "año": table["año"].to_numpy(),
        "b": table["b"].to_numpy(),
        "day": days,
        "town": table["town"].to_numpy(object),
    }


@pytest.mark.parametrize(
    "make",
    [
        lambda: fitted("table"),
        lambda: fitted("table_stream"),
        lambda: replace(fitted("table"), threshold=None),
        lambda: replace(fitted("table"), positive="no", threshold=0.9),
        lambda: table_model(frame(classes=3).to_csv(index=False), kernel="chi2"),
        lambda: table_model(frame(classes=3).to_csv(index=False), model="linear", class_weight="balanced"),
    ],
)
def test_table_models_carry_their_preprocessing(make, path):
    model, table = make(), frame(200, 3, seed=5).drop(columns="label")
    table["año"] -= 0.4
    table.loc[::5, "town"] = np.resize(["LUGO", "ávila", "Teruel", ""], 40)
    assert_agree(run(model, path, table_inputs(table)), model, table)
    assert metadata(path)["classes"] == model.classes
    assert [column["kind"] for column in metadata(path)["columns"]] == [
        "number",
        "number",
        "date",
        "category",
    ]


def test_a_column_may_have_an_outputs_name(path):
    table = frame()[["año", "label"]].rename(columns={"año": "prediction"})
    model = table_model(table.to_csv(index=False))
    assert_agree(run(model, path, {"prediction_": table["prediction"].to_numpy()}), model, table)


def test_libsvm_models_take_the_files_columns(path, tmp_path):
    model, X = fitted("table_libsvm"), np.zeros((len(NEW_ROWS), 5))
    X[:, ::2] = NEW_ROWS - 0.25
    (file := tmp_path / "new.svm").write_text(libsvm(X[:, ::2], [0] * len(X)))
    assert_agree(run(model, path, {"X": X}), model, file)
    assert metadata(path)["index_base"] == 1


def too_wide():
    return KernelPerceptron(gamma=1).partial_fit(
        sparse.eye_array(300, 2**21, format="csr"), np.arange(300) % 2
    )


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: MaxMarginPerceptron(kernel=lambda A, B: A @ B.T).fit(*rows()), "Python callable"),
        (lambda: make_pipeline(PCA(2), Perceptron()).fit(*rows()), "no graph for a .*PCA"),
        (Perceptron, "not fitted"),
        (Lift, "Call fit"),
        (too_wide, "ends at 2 GB"),
    ],
)
def test_refusals_give_the_reason_and_leave_the_earlier_file(make, reason, path):
    path.write_text("earlier")
    with pytest.raises(ValueError, match=reason):
        export_onnx(make(), path)
    assert path.read_text() == "earlier"


def test_a_missing_extra_is_named(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match="`onnx` extra"):
        export_onnx(fitted("lift"), path)


@pytest.mark.parametrize(
    "fit",
    [
        lambda frame: LearnedKernelRegressor(random_state=0).fit(frame[["day"]], frame.y),
        lambda frame: fit_file(frame, model="auto").model,
    ],
    ids=["in Python", "from a table"],
)
def test_every_graph_takes_dates_in_days_and_says_so(fit, tmp_path):
    days = pd.date_range("2020-01-01", periods=100)
    export_onnx(fit(pd.DataFrame({"day": days, "y": np.arange(100) + 0.5})), tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    [[prediction]] = session.run(None, {"day": np.array([18262.0 + 60])})
    assert prediction == pytest.approx(60.5, abs=1)
    [column] = json.loads(session.get_modelmeta().custom_metadata_map["columns"])
    assert column["unit"] == "days since 1970-01-01"


@pytest.mark.parametrize(
    ("model", "value", "fault"),
    [
        (svm.SVC(), np.nan, "NaN or infinity"),
        (svm.SVR(), np.inf, "NaN or infinity"),
        (Fourier(), np.nan, "NaN or infinity"),
        (svm.SVC(kernel="chi2"), -1, "negative"),
    ],
)
def test_a_row_that_python_refuses_stops_the_graph(model, value, fault, rng, tmp_path):
    X = rng.random((40, 2))
    export_onnx(model.fit(X, X[:, 0] > 0.5), tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert len(session.run(None, {"X": X})[0]) == 40
    X[7, 1] = value
    with pytest.raises(ValueError, match=r"(?i)nan|inf|negative"):
        getattr(model, "predict", getattr(model, "transform", None))(X)
    with pytest.raises(Exception, match=fault):
        session.run(None, {"X": X})


def test_a_learned_kernel_answers_for_nan_and_infinity_as_in_python(rng, tmp_path):
    X, new = rng.random((40, 2)), np.array([[np.inf, 0.5], [np.nan, 0.5], [-np.inf, 0.5]])
    export_onnx(model := LearnedKernelRegressor().fit(X, X[:, 0]), tmp_path / "model.onnx")
    [answers] = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"X": new})
    with pytest.warns(UserWarning, match="far outside"):
        np.testing.assert_allclose(answers, model.predict(new), atol=1e-4)
