"""Saving and loading models without pickle. docs/model-files.md describes the format, and `schema` its fields."""

from dataclasses import dataclass
from typing import Any

from kerceptron._io.model_files import container, migration
from kerceptron._io.model_files.schema import MODEL
from kerceptron._runtime.output import PathLike
from kerceptron._runtime.saved import Store


@dataclass(frozen=True)
class Description:
    model: Any
    format_version: int
    training_rows: int


def save(model: Any, path: PathLike) -> None:
    """Write a fitted estimator, feature map, pipeline of those, or table model to one file.

    The file holds numbers and text, never code. A kernel model's support vectors are training rows, so
    share its file only as you would share the data. If saving fails, an earlier file stays whole.
    """
    store = Store({})
    try:
        document = MODEL.write(model, store, "model")
        # Learning now that the file would not open is better than learning it once the model is gone.
        MODEL.read(document, Store(dict(store.tensors)), "model")
    except ValueError as error:
        raise ValueError(f"Cannot save {path}: {error}") from None
    container.write(path, document, store.tensors)


def load(path: PathLike) -> Any:
    """Return the model that `save` wrote, in this release or any earlier one, ready to predict or to learn on."""
    return describe(path).model


def describe(path: PathLike) -> Description:
    version, document, tensors = container.read(path)
    store = Store(tensors, is_older=version < container.FORMAT_VERSION)
    try:
        model = MODEL.read(migration.upgrade(version, document, tensors), store, "model")
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a valid model file: {error}") from None
    return Description(model, version, store.training_rows)
