"""Learning and predicting on a Dask cluster, over Dask arrays and data frames. Needs the `dask` extra."""

from kerceptron.distributed._fit import fit
from kerceptron.distributed._lazy import kernel_matrix, predict

__all__ = ["fit", "kernel_matrix", "predict"]
