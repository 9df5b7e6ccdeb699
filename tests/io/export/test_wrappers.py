"""Under skl2onnx, scikit-learn's wrappers of our classifiers give the answers that they give in Python."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from kerceptron import svm
from kerceptron._core.registry import ESTIMATORS
from tests.io.export.test_skl2onnx import PLAIN, run
from tests.oracles import noisy_classes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
TREE = DecisionTreeClassifier(max_depth=3, random_state=0)
WRAPPERS = {
    "calibrated": lambda model: CalibratedClassifierCV(model, cv=2),
    "calibrated pipeline": lambda model: CalibratedClassifierCV(make_pipeline(StandardScaler(), model), cv=2),
    "one against rest": OneVsRestClassifier,
    "one against one": OneVsOneClassifier,
    "stack": lambda model: StackingClassifier([("a", model), ("b", svm.SVC(C=9))], cv=2),
    "top of a stack": lambda model: StackingClassifier([("tree", TREE)], model, cv=2),
    "vote": lambda model: VotingClassifier(
        [("a", model), ("b", clone(model)), ("c", TREE)], flatten_transform=False
    ),
    "boosted": lambda model: AdaBoostClassifier(model, n_estimators=2, random_state=0),
}


def assert_same_answers(wrapper, classes):
    X, y = noisy_classes(90, classes, noise=0.3)
    X = X.astype(np.float32)
    # skl2onnx declares the wrong shape for the labels of this one, whatever it wraps.
    full_check = not isinstance(wrapper, OneVsOneClassifier)
    labels, probabilities = run(
        wrapper.fit(X, y), X, full_check=full_check, options={id(wrapper): PLAIN}
    ).values()
    assert labels.ravel().tolist() == wrapper.predict(X).tolist()
    if hasattr(wrapper, "predict_proba"):
        np.testing.assert_allclose(probabilities, wrapper.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("probability", [False, True])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_each_wrapper(wrapper, probability, classes):
    model = svm.SVC(C=100 if wrapper == "boosted" else 1, probability=probability, random_state=0)
    assert_same_answers(WRAPPERS[wrapper](model), classes)


@pytest.mark.parametrize("wrapper", ["calibrated", "one against rest"])
@pytest.mark.parametrize("kind", [kind for kind in ESTIMATORS if is_classifier(ESTIMATORS[kind].load()())])
def test_each_classifier(kind, wrapper):
    assert_same_answers(WRAPPERS[wrapper](ESTIMATORS[kind].load()(random_state=0)), 2)


@pytest.mark.parametrize("steps", [[], [StandardScaler()]])
def test_one_against_rest_takes_the_best_score_even_if_another_class_is_likelier(steps):
    X, y = noisy_classes(200, 4, noise=0.6)
    X, model = X.astype(np.float32), svm.SVC(probability=True, random_state=0)
    wrapper = OneVsRestClassifier(make_pipeline(*steps, model) if steps else model).fit(X, y)
    labels, probabilities = run(wrapper, X, options={id(wrapper): PLAIN}).values()
    assert labels.tolist() == wrapper.predict(X).tolist() != probabilities.argmax(axis=1).tolist()


def test_bagging_needs_probabilities():
    assert_same_answers(BaggingClassifier(svm.SVC(probability=True), 2, random_state=0), 3)
    with pytest.raises(ValueError, match="probability=True"):
        assert_same_answers(BaggingClassifier(svm.SVC(), 2), 2)
