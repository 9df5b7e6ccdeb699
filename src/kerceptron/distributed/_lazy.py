"""Lazy Dask arrays, with one task for each block."""

import copy
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, TypeAlias
from uuid import uuid4

import numpy as np
from sklearn.base import BaseEstimator, is_classifier, is_outlier_detector
from sklearn.utils.validation import check_is_fitted

from kerceptron import pairwise
from kerceptron._core.estimator import Estimator, final_estimator, fitted_state
from kerceptron._core.kernel_mixin import KernelMixin
from kerceptron._runtime.errors import import_extra
from kerceptron._table_model.model import TableModel
from kerceptron.distributed._blocks import as_lazy, blaming, block_sizes, blocks, in_whole_rows, pruned
from kerceptron.distributed._cluster import Job, check_default_cluster
from kerceptron.kernels._foreign import Precomputed

Model: TypeAlias = BaseEstimator | TableModel


def _array(name: str, shared: Any, tasks: dict[Any, Any], inputs: list[Any], chunks: Any, dtype: Any) -> Any:
    """Return a Dask array of these tasks. Each is a job and its inputs' keys, and first gets `shared`, sent once."""
    check_default_cluster()
    array, name = import_extra("dask.array", "dask"), f"{name}-{uuid4().hex}"
    layer = {(name, *place): (job, f"shared-{name}", *keys) for place, (job, *keys) in tasks.items()}
    layer[f"shared-{name}"] = (Job(copy.copy, shared),)  # type: ignore[index]
    graph = import_extra("dask.highlevelgraph", "dask").HighLevelGraph.from_collections(name, layer, inputs)
    return array.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))


def _predict(number: int, method: str, empty: np.ndarray, model: Model, X: Any) -> np.ndarray:
    with blaming(f"Partition {number}"):
        answers = np.asarray(getattr(model, method)(X)) if X.shape[0] else empty
    if answers.shape[1:] != empty.shape[1:]:
        raise ValueError(
            f"This {type(model).__name__} gave answers of shape {answers.shape}, which could not be known "
            "beforehand. Use Dask's map_blocks or map_partitions for it."
        )
    return answers


def _no_predictions(model: Model, probabilities: bool) -> np.ndarray:
    """Return the model's answer for no rows, which has the type and the trailing shape of all its answers."""
    estimator = model.estimator if isinstance(model, TableModel) else model
    check_is_fitted(estimator)
    if probabilities:
        if not hasattr(estimator, "predict_proba"):
            raise ValueError(
                f"This {type(estimator).__name__} gives no probabilities. They need a classifier that was "
                "fitted with probability=True."
            )
        return np.empty((0, len(estimator.classes_)))
    if is_classifier(estimator):
        return np.asarray((model.labels if isinstance(model, TableModel) else estimator.classes_)[:0])
    if is_outlier_detector(estimator):
        return np.empty(0, np.int64)
    final = final_estimator(estimator)
    if isinstance(final, Estimator) and not (fitted := fitted_state(final)).task.flat:
        return np.empty((0, len(fitted.function.intercept)))
    return np.empty(0)


def _columns_used(model: TableModel, X: Any) -> Any:
    """Return a frame without the columns that the model ignores. Names that differ are left for it to match."""
    used = [*model.columns, *([model.exposure.name] if model.exposure else [])]
    return X[used] if model.layout.has_header and set(used) <= set(getattr(X, "columns", ())) else X


def predict(estimator: Model, X: Any, *, probabilities: bool = False) -> Any:
    """Return the prediction for each row of a Dask array or data frame, as a lazy Dask array.

    Parameters
    ----------
    estimator : any fitted estimator of this package, a pipeline or search that ends in one, or a model of
        `kerceptron auto` or `fit`.
    X : what the model's own `predict` takes, in partitions. A command's model takes a data frame.
    probabilities : return `predict_proba` instead, of shape (n_samples, n_classes).
    """
    empty, X = _no_predictions(estimator, probabilities), in_whole_rows(X)
    X = pruned(_columns_used(estimator, X) if isinstance(estimator, TableModel) else X)
    method = "predict_proba" if probabilities else "predict"
    rows, columns = blocks(X), empty.shape[1:]
    across = (0,) * len(columns)
    tasks = {(i, *across): (Job(_predict, i, method, empty), block.key) for i, block in enumerate(rows)}
    chunks = (block_sizes(X), *((width,) for width in columns))
    # A copy, so that a later fit does not change what this array holds.
    return _array("predict", copy.deepcopy(estimator), tasks, rows, chunks, empty.dtype)


def _block(name: str, dtype: Any, kernel: Callable[..., np.ndarray], X: Any, Y: Any) -> np.ndarray:
    if 0 in (shape := (X.shape[0], Y.shape[0])):
        return np.empty(shape, dtype)
    with blaming(name):
        return np.asarray(kernel(X, Y), dtype)


def _as_function(kernel: Any, parameters: dict[str, Any]) -> Any:
    if isinstance(kernel, str):
        kernel = partial(pairwise.pairwise_kernels, metric=kernel, **parameters)
        kernel(np.ones((1, 1)))  # A wrong name or parameter should not wait for compute().
        return kernel
    if parameters:
        raise ValueError(
            f"{', '.join(parameters)} can only follow a kernel's name. Set it on the kernel itself."
        )
    if isinstance(kernel, KernelMixin):
        check_is_fitted(kernel)
        kernel = kernel.kernel_
    if not callable(kernel) or isinstance(kernel, (type, Precomputed)):
        raise ValueError(
            f"kernel must be a kernel object, a name or a fitted model with a kernel, not {kernel!r}."
        )
    return copy.deepcopy(kernel)


def kernel_matrix(kernel: Any, X: Any, Y: Any = None, **parameters: Any) -> Any:
    """Return the matrix of k(x, y) as a lazy Dask array, with a block for each pair of partitions.

    Parameters
    ----------
    kernel : a kernel object, a fitted model whose kernel to use, or a name as in `pairwise_kernels`.
    X, Y : Dask arrays or data frames. Y defaults to X, and may also be a table in memory.
    **parameters : those of a named kernel, such as `gamma`.
    """
    kernel, X = _as_function(kernel, parameters), in_whole_rows(X)
    Y = X if Y is None or Y is X else in_whole_rows(as_lazy(Y), "Y")
    if X.shape[1] != Y.shape[1] and not np.isnan(X.shape[1] + Y.shape[1]):
        raise ValueError(f"Incompatible dimension: X has {X.shape[1]} features and Y has {Y.shape[1]}.")
    X, Y = (pruned(X),) * 2 if Y is X else (pruned(X), pruned(Y))
    dtypes = [each for data in (X, Y) for each in ([data.dtype] if hasattr(data, "chunks") else data.dtypes)]
    dtype, rows = np.float32 if all(each == np.float32 for each in dtypes) else np.float64, blocks(X)
    columns = rows if Y is X else blocks(Y)
    tasks: dict[tuple[int, int], tuple[Job, Any, Any]] = {}
    for (i, row), (j, column) in product(enumerate(rows), enumerate(columns)):
        name = f"Partition {i}" if row is column else f"Partition {i} of X or {j} of Y"
        tasks[i, j] = Job(_block, name, dtype), row.key, column.key
    return _array("kernel-matrix", kernel, tasks, rows + columns, (block_sizes(X), block_sizes(Y)), dtype)
