"""Version 1 of the format: the one place where a file's names meet the classes and their attributes.

The names on the left are a promise. When an attribute is renamed, only its right side changes. A new
field needs a new format version, and a step that gives earlier documents that field.
"""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from kerceptron._model_files import checks
from kerceptron._model_files.fields import TEXT, OneOf, Record
from kerceptron._model_files.schema.classifiers import CLASSIFIERS
from kerceptron._model_files.schema.tables import TABLE
from kerceptron._model_files.schema.transformers import TRANSFORMERS
from kerceptron._model_files.values import SCALAR, OrScalar, Pairs


def _why_not_model(model: Any) -> str:
    if hasattr(model, "best_estimator_"):
        return f"a {type(model).__name__} is a search. Save its best_estimator_."
    return (
        f"a model file holds no code, so it cannot rebuild a {type(model).__module__}.{type(model).__name__}. "
        "It takes Kerceptron's own estimators, feature maps and table models, and a Pipeline of those "
        "estimators and maps with StandardScaler or MinMaxScaler."
    )


_STEP = OneOf({**CLASSIFIERS, **TRANSFORMERS}, _why_not_model)
_STEPS = Pairs(TEXT, OrScalar("step", BaseEstimator, _STEP), list)
_STEP.kinds["pipeline"] = Record(Pipeline, {"steps": _STEPS, "verbose": SCALAR}, checks.pipeline)
MODEL = OneOf({**_STEP.kinds, "table": TABLE}, _why_not_model)
