"""The format's current version. Most of it is derived from the fitted dataclasses: see `_runtime/saved.py`.

A release that changes it raises `FORMAT_VERSION`, and adds a step to `migration` for what defaults do not cover.
Then `python -m tests.io.model_files.record` adds files of the new version beside the earlier ones, which never change.
"""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from kerceptron._io.model_files.fields import OneOf, Pair, Record, Several
from kerceptron._io.model_files.schema.derived import record_of
from kerceptron._io.model_files.schema.estimators import ESTIMATOR
from kerceptron._io.model_files.schema.transformers import TRANSFORMERS
from kerceptron._io.model_files.values import SCALAR, OrScalar
from kerceptron._runtime.errors import SKL2ONNX_ADVICE
from kerceptron._runtime.saved import TEXT, Sizes, require
from kerceptron._table_model.model import TableModel


def _why_not_model(model: Any) -> str:
    if hasattr(model, "best_estimator_"):
        return f"a {type(model).__name__} is a search. Save its best_estimator_."
    return (
        f"a model file holds no code, so it cannot rebuild a {type(model).__module__}.{type(model).__name__}. "
        "It takes Kerceptron's own estimators, feature maps and table models, and a Pipeline of those "
        f"estimators and maps with StandardScaler or MinMaxScaler. {SKL2ONNX_ADVICE}"
    )


def _check_pipeline(model: Any, sizes: Sizes) -> None:
    require(model.steps, "has no steps")
    for place, (_, step) in enumerate(model.steps, 1):
        method = "fit" if place == len(model.steps) else "transform"
        require(step in (None, "passthrough") or hasattr(step, method), f"has a step that cannot {method}")


_STEP = OneOf(ESTIMATOR.kinds | TRANSFORMERS, _why_not_model)
_STEPS = Several(Pair(TEXT, OrScalar("step", BaseEstimator, _STEP)), list)
_STEP.kinds["pipeline"] = Record(Pipeline, {"steps": _STEPS, "verbose": SCALAR}, _check_pipeline)
MODEL = OneOf({**_STEP.kinds, "table": record_of(TableModel, estimator=ESTIMATOR)}, _why_not_model)
