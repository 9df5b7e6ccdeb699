"""The format's current version. Most of it is derived from the fitted dataclasses: see `_runtime/saved.py`.

A release that changes it raises `FORMAT_VERSION`, and adds a step to `migration` for what defaults do not cover.
Then `python -m tests.io.model_files.record` adds files of the new version beside the earlier ones, which never change.
"""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from kerceptron._core.registry import ESTIMATORS, kind_of
from kerceptron._io.model_files import checks
from kerceptron._io.model_files.fields import OneOf, Record
from kerceptron._io.model_files.schema.derived import record_of
from kerceptron._io.model_files.schema.estimators import ESTIMATOR
from kerceptron._io.model_files.schema.transformers import TRANSFORMERS
from kerceptron._io.model_files.values import SCALAR, OrScalar, Pairs
from kerceptron._runtime.errors import SKL2ONNX_ADVICE
from kerceptron._runtime.saved import TEXT, Store
from kerceptron._table_model.model import TableModel


def _why_not_model(model: Any) -> str:
    if hasattr(model, "best_estimator_"):
        return f"a {type(model).__name__} is a search. Save its best_estimator_."
    return (
        f"a model file holds no code, so it cannot rebuild a {type(model).__module__}.{type(model).__name__}. "
        "It takes Kerceptron's own estimators, feature maps and table models, and a Pipeline of those "
        f"estimators and maps with StandardScaler or MinMaxScaler. {SKL2ONNX_ADVICE}"
    )


class _Model(OneOf):
    """An estimator of the registry, or one of `kinds`."""

    def write(self, value: Any, store: Store, at: str) -> Any:
        return ESTIMATOR.write(value, store, at) if kind_of(value) else super().write(value, store, at)

    def read(self, stored: Any, store: Store, at: str) -> Any:
        is_estimator = isinstance(stored, dict) and stored.get("kind") in list(ESTIMATORS)
        return ESTIMATOR.read(stored, store, at) if is_estimator else super().read(stored, store, at)


_STEP = _Model(dict(TRANSFORMERS), _why_not_model)
_STEPS = Pairs(TEXT, OrScalar("step", BaseEstimator, _STEP), list)
_STEP.kinds["pipeline"] = Record(Pipeline, {"steps": _STEPS, "verbose": SCALAR}, checks.pipeline)
MODEL = _Model({**_STEP.kinds, "table": record_of(TableModel, estimator=ESTIMATOR)}, _why_not_model)
