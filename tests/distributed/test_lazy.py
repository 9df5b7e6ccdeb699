import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kerceptron import (
    BudgetPerceptron,
    KernelPerceptron,
    KernelRidge,
    LearnedKernelClassifier,
    LearnedKernelRegressor,
    MaxMarginPerceptron,
    Perceptron,
    svm,
)
from kerceptron._data.reading import open_table
from kerceptron._table_model.examples import name_columns
from kerceptron._table_model.inputs import read_inputs
from kerceptron._table_model.learners import learn_encoding
from kerceptron._table_model.matching import Layout
from kerceptron._table_model.settings import FitSettings
from kerceptron.distributed import kernel_matrix, predict
from kerceptron.kernels import RBF, Linear
from kerceptron.tables import TableModel, fit_file
from tests.distributed.samples import blobs, da, dd, houses, lazy


@pytest.mark.parametrize(
    "model", [Perceptron(), KernelPerceptron(), BudgetPerceptron(), MaxMarginPerceptron()]
)
def test_predict_is_blockwise_and_keeps_the_model_as_it_was(model):
    X, y = blobs(200)
    model = clone(model).fit(X, np.array(list("abcd"))[y])
    labels, expected = predict(model, da.from_array(X, chunks=((120, 0, 80), 1))), model.predict(X)
    model.fit(X, y)
    assert labels.chunks == ((120, 0, 80),)
    np.testing.assert_array_equal(labels.compute(), expected)


def assert_same_in_blocks(model, blocks, rows):
    answers, expected = predict(model, blocks), model.predict(rows)
    assert (answers.dtype, answers.shape[1:]) == (expected.dtype, expected.shape[1:])
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(answers.compute(), expected, rtol=1e-9, strict=True)
    else:
        np.testing.assert_array_equal(answers.compute(), expected, strict=True)


@pytest.mark.parametrize(
    ("model", "targets"),
    [
        *((getattr(svm, name)(), None) for name in ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM")),
        *((KernelRidge(kernel="rbf"), targets) for targets in (None, 1, 3)),
    ],
    ids=str,
)
def test_predict_has_the_type_and_shape_of_each_estimator(model, targets):
    X, y = blobs(80)
    model.fit(X, y if targets is None else np.outer(y, np.arange(1, targets + 1)))
    assert_same_in_blocks(model, da.from_array(X + 0.1, chunks=((50, 0, 30), 1)), X + 0.1)


@pytest.mark.parametrize("targets", [1, 2])
def test_predict_has_the_shape_of_a_pipeline_or_a_search(targets):
    X, y = blobs(80)
    Y, rows = np.outer(y, np.arange(1, targets + 1)), da.from_array(X, chunks=((50, 0, 30), 1))
    pipeline = make_pipeline(StandardScaler(), KernelRidge(kernel="rbf"))
    for model in (pipeline, GridSearchCV(pipeline, {"kernelridge__alpha": [1]}, cv=2)):
        assert_same_in_blocks(model.fit(X, Y), rows, X)
    with pytest.raises(ValueError, match="map_blocks"):
        predict(MultiOutputRegressor(svm.SVR()).fit(X, Y), rows).compute()


def with_an_empty_partition(frame):
    blocks = dd.from_pandas(frame, npartitions=4)
    return dd.concat([blocks[blocks.area < 0].partitions[0], blocks])


@pytest.mark.parametrize(
    ("model", "label"), [(LearnedKernelClassifier, "band"), (LearnedKernelRegressor, "price")]
)
def test_the_learned_kernel_takes_raw_frames(model, label):
    (frame, labels), (later, _) = houses(60), houses(20, seed=1)
    later.loc[:4, "town"], later.loc[7, "town"] = None, "Unknown"  # The first partition has no town at all.
    assert_same_in_blocks(model().fit(frame, labels[label]), with_an_empty_partition(later), later)


@pytest.mark.parametrize("label", ["band", "price", None], ids=["auto classes", "auto number", "outliers"])
@pytest.mark.filterwarnings("ignore:Found .* missing value")
def test_a_commands_model_takes_raw_frames(label):
    (frame, labels), (later, _) = houses(60), houses(20, seed=1)
    if label:
        model = fit_file(frame.assign(label=labels[label]), model="auto").model
    else:
        with open_table(frame) as source:
            cells = read_inputs(source.read(), None, name_columns(source, FitSettings()), FitSettings(), [])
        encoding = learn_encoding(cells, FitSettings())
        model = TableModel(svm.OneClassSVM().fit(encoding.encode(cells)), Layout(""), encoding)
    assert_same_in_blocks(model, with_an_empty_partition(later), later)


def test_a_frame_is_checked_by_its_column_names():
    X, y = blobs(200)
    frame = dd.from_dict({"a": X[:, 0], "b": X[:, 1]}, npartitions=3)
    model = Perceptron().fit(frame.compute(), y)
    np.testing.assert_array_equal(predict(model, frame).compute(), model.predict(frame.compute()))
    np.testing.assert_allclose(kernel_matrix("linear", frame, X[:3]).compute(), X @ X[:3].T)
    with pytest.raises(ValueError, match="feature names"):
        predict(model, frame[["b", "a"]]).compute()


def test_a_bad_value_waits_for_compute_and_names_its_partition():
    X, y = blobs(40)
    model, X[35, 0] = MaxMarginPerceptron().fit(X.copy(), y), np.inf
    for result in (predict(model, *lazy(X)), kernel_matrix(model, *lazy(X), X[:2])):
        assert len(result[:30].compute()) == 30
        with pytest.raises(ValueError, match=r"Partition 3.*infinity"):
            result.compute()


def test_the_kernel_matrix_has_a_block_for_each_pair_of_partitions():
    X, y = blobs(60)
    rows, kernel = da.from_array(X, chunks=((25, 0, 35), 2)), RBF(gamma=2) + Linear()
    matrix = kernel_matrix(kernel, rows, *lazy(X[:9], partitions=3))
    assert matrix.chunks == ((25, 0, 35), (3, 3, 3))
    np.testing.assert_allclose(matrix.compute(), kernel(X, X[:9]))
    single = kernel_matrix("rbf", rows.astype(np.float32), gamma=2).compute()
    assert single.dtype == np.float32
    assert (single.diagonal() == 1).all()
    np.testing.assert_allclose(single, RBF(gamma=2)(X), atol=1e-5)
    model = BudgetPerceptron().fit(X, y)
    np.testing.assert_allclose(kernel_matrix(model, rows).compute(), model.kernel_(X))


def test_mistakes_in_the_call_do_not_wait():
    [X] = lazy(blobs(40)[0])
    with pytest.raises(NotFittedError):
        predict(Perceptron(), X)
    with pytest.raises(ValueError, match="probability=True"):
        predict(Perceptron().fit(*blobs(40)), X, probabilities=True)
    for arguments, message in [
        (("gauss", X), "gauss"),
        ((Perceptron(), X), "kernel"),
        ((RBF(), X, X[:, :1]), "features"),
    ]:
        with pytest.raises(ValueError, match=message):
            kernel_matrix(*arguments)
