"""After `import kerceptron.onnx`, skl2onnx converts pipelines that hold our estimators."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import sklearn.svm
from skl2onnx import to_onnx
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import VotingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, RobustScaler

import kerceptron.onnx
from kerceptron import KernelRidge, LearnedKernelRegressor, MaxMarginPerceptron, export_onnx, save, svm
from kerceptron._core.registry import ESTIMATORS
from kerceptron.features import Fourier, Lift, Nystroem
from tests.oracles import noisy_classes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
PLAIN = {"zipmap": False}


def run(model, X, target_opset=21, full_check=True, **arguments):
    """The oldest ONNX Runtime that we declare ends at opset 21."""
    graph = to_onnx(model, X[:1], target_opset=target_opset, **arguments)
    onnx.checker.check_model(graph, full_check=full_check)
    inputs = {name: X[[name]].to_numpy() for name in X} if isinstance(X, pd.DataFrame) else {"X": X}
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    return dict(
        zip([output.name for output in session.get_outputs()], session.run(None, inputs), strict=True)
    )


def table():
    X, y = noisy_classes(120, 3, noise=0.3)
    frame = pd.DataFrame(X.astype(np.float32), columns=list("abcd"))
    frame.loc[::9, "b"] = np.nan
    return frame.assign(town=np.array(["north", "south", "east"], object)[np.arange(120) % 3]), y


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_each_estimator_after_scikit_learns_preprocessing(kind):
    (frame, y), estimator = table(), ESTIMATORS[kind].load()()
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), RobustScaler()), list("abcd")), (OneHotEncoder(), ["town"])
    )
    pipeline = make_pipeline(columns, PCA(5), estimator)
    if is_classifier(estimator):
        outputs = run(pipeline.fit(frame, np.array(["x", "y", "z"])[y]), frame, options=PLAIN)
        scores = getattr(pipeline, "predict_proba", pipeline.decision_function)(frame)
        assert outputs["label"].tolist() == pipeline.predict(frame).tolist()
        np.testing.assert_allclose(outputs["probabilities"], scores, rtol=1e-4, atol=1e-4)
    else:
        answers = getattr(pipeline.fit(frame, y), "decision_function", pipeline.predict)(frame)
        np.testing.assert_allclose(list(run(pipeline, frame).values())[-1], answers[:, None], atol=1e-4)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_the_outputs_are_those_of_scikit_learns_svms(name, classes):
    X, y = noisy_classes(80, classes)
    ours, theirs = (getattr(module, name)(tol=1e-7).fit(X, y) for module in (svm, sklearn.svm))
    new, options = (1.1 * X).astype(np.float32), PLAIN if is_classifier(ours) else None
    outputs, expected = run(ours, new, options=options), run(theirs, new, options=options)
    assert list(outputs) == list(expected)
    for output in outputs:
        np.testing.assert_allclose(outputs[output], expected[output], atol=1e-4, strict=True)


@pytest.mark.parametrize("labels", [[0, 1], [False, True], [-1.0, 7.0], ["no", "sí"]])
def test_probabilities_by_label_or_raw_scores(labels):
    X, y = noisy_classes(80)
    X = X.astype(np.float32)
    model = MaxMarginPerceptron(probability=True, random_state=0).fit(X, np.array(labels)[y])
    outputs = run(model, X)
    assert list(outputs["output_label"]) == model.predict(X).tolist()
    seconds = [row[labels[1]] for row in outputs["output_probability"]]
    np.testing.assert_allclose(seconds, model.predict_proba(X)[:, 1], atol=1e-5)
    scores = run(model, X, options=PLAIN | {"raw_scores": True})["probabilities"]
    np.testing.assert_allclose(scores, np.outer(model.decision_function(X), [-1, 1]), atol=1e-4)


def test_float64_keeps_its_digits_over_many_blocks_and_targets(rng):
    X, new = rng.normal(size=(60, 3)), rng.normal(size=(9001, 3))
    model = KernelRidge(kernel="laplacian").fit(X, np.sin(X[:, :2]))
    np.testing.assert_allclose(run(model, new, target_opset=18)["variable"], model.predict(new), atol=1e-12)


def test_several_of_ours_in_one_graph():
    X, y = noisy_classes(80)
    X = X.astype(np.float32)
    maps = [Lift(), Fourier(n_components=30, random_state=0), Nystroem(n_components=9, random_state=0)]
    pipeline = make_pipeline(*maps, LogisticRegression()).fit(X, y)
    np.testing.assert_allclose(
        run(pipeline, X, options=PLAIN)["probabilities"], pipeline.predict_proba(X), atol=1e-4
    )
    vote = VotingRegressor([("a", svm.SVR()), ("b", svm.SVR(C=9))]).fit(X, y)
    np.testing.assert_allclose(run(vote, X)["variable"][:, 0], vote.predict(X), atol=1e-4)


def test_refusals_name_the_cause():
    (X, y), (frame, numbers) = noisy_classes(80, 4), table()
    with pytest.raises(ValueError, match="target_opset=18"):
        to_onnx(svm.SVR().fit(X, y), X, target_opset=15)
    with pytest.raises(ValueError, match="Python callable"):
        to_onnx(svm.SVR(kernel=lambda A, B: A @ B.T).fit(X, y), X)
    with pytest.raises(ValueError, match="zipmap"):
        to_onnx(svm.SVC(decision_function_shape="ovo").fit(X, y), X)
    with pytest.raises(ValueError, match="ColumnTransformer"):
        to_onnx(svm.SVR().fit(frame[["a", "c"]], numbers), frame[["a", "c"]])
    with pytest.raises(ValueError, match="export_onnx"):
        to_onnx(LearnedKernelRegressor().fit(frame, numbers), frame)


@pytest.mark.parametrize("write", [save, export_onnx])
def test_a_refused_step_is_shown_this_route(write, tmp_path):
    with pytest.raises(ValueError, match=f"import {kerceptron.onnx.__name__}.*skl2onnx"):
        write(make_pipeline(PCA(2), svm.SVC()).fit(*noisy_classes(40)), tmp_path / "model")
