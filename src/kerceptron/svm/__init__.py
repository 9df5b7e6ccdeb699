"""Support vector machines, in place of `sklearn.svm`.

`SVC`, `NuSVC`, `SVR`, `NuSVR` and `OneClassSVM` run on Kerceptron's solver, with scikit-learn's arguments, defaults
and fitted attributes. `SVCCV` and `SVRCV` find their own C and gamma. `LinearSVC`, `LinearSVR` and `l1_min_c` are
scikit-learn's own: LIBLINEAR is fast already.

>>> from kerceptron import svm
>>> svm.SVC().fit([[0, 0], [1, 1]], ["no", "yes"]).predict([[2, 2]]).tolist()
['yes']
"""

from sklearn.svm import LinearSVC, LinearSVR, l1_min_c

from kerceptron.svm._cv import SVCCV, SVRCV
from kerceptron.svm._one_class_svm import OneClassSVM
from kerceptron.svm._svc import SVC, NuSVC
from kerceptron.svm._svr import SVR, NuSVR

__all__ = [
    "SVC",
    "SVCCV",
    "SVR",
    "SVRCV",
    "LinearSVC",
    "LinearSVR",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "l1_min_c",
]
