"""SVC's fits, which take minutes and serve two benchmarks."""

from functools import cache

from sklearn.svm import SVC

from benchmarks.datasets import Split
from benchmarks.harness import Measured, measure

SETTINGS = {"C": 10, "tol": 1e-3, "cache_size": 2000}


@cache
def fitted_svc(split: Split) -> Measured:
    return measure(lambda: SVC(**SETTINGS).fit(split.X, split.y))
