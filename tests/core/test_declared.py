"""Constructors that are made from declarations behave as written ones do."""

import inspect
from dataclasses import is_dataclass

import pytest
from dask.base import tokenize
from sklearn.base import clone

from kerceptron import KernelRidge, Perceptron, svm
from kerceptron.features import KernelPCA

X, y = [[0], [1], [2], [3]], [0, 0, 1, 1]


def test_only_scikit_learns_positional_arguments_are_positional():
    assert (KernelRidge(3).alpha, KernelPCA(2).n_components) == (3, 2)
    search = svm.SVRCV([1], [2], 3, "r2")
    assert (search.Cs, search.gammas, search.cv, search.scoring) == ([1], [2], 3, "r2")
    with pytest.raises(TypeError, match=r"SVC.__init__\(\) takes 1 positional"):
        svm.SVC(1)
    with pytest.raises(TypeError, match="unexpected keyword argument 'gamma'"):
        svm.SVCCV(gamma=1)


def test_a_users_subclass_may_write_a_constructor_or_inherit_one():
    class Written(svm.SVC):
        def __init__(self, C=2, note=""):
            super().__init__(C=C, kernel="linear")
            self.note = note

    class Inherited(svm.SVC):
        note: str = "no argument"

    assert clone(Written(note="a")).fit(X, y).get_params() == {"C": 2, "note": "a"}
    assert Inherited(C=3).get_params() == svm.SVC(C=3).get_params()
    with pytest.raises(ValueError, match="C must be greater than 0"):
        Written(C=0).fit(X, y)


def test_none_passes_only_where_it_is_the_default():
    assert Perceptron(max_time=None).fit(X, y).score(X, y) == 1
    with pytest.raises(ValueError, match="max_iter must be a whole number"):
        Perceptron(max_iter=None).fit(X, y)


def test_help_shows_plain_types_and_only_the_arguments_that_a_class_takes():
    assert inspect.signature(svm.SVC).parameters["tol"].annotation is float
    assert "\nwarm_start : " in svm.SVC.__doc__
    assert "\nwarm_start : " not in svm.SVCCV.__doc__
    assert svm.SVCCV.__doc__.count("\nmax_time : ") == 1


def test_help_lists_the_attributes_that_the_bases_describe():
    arguments, attributes = svm.NuSVC.__doc__.split("\nAttributes\n")
    assert "\nkernel_ : " not in arguments
    assert attributes.count("\nkernel_ : ") == attributes.count("\ndual_coef_ : ") == 1


def test_dask_tells_two_fits_with_the_same_arguments_apart():
    one, other = Perceptron().fit(X, y), Perceptron().fit(X, y[::-1])
    assert not is_dataclass(one)
    assert tokenize(one) != tokenize(other)
