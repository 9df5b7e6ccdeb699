"""The perceptron with the widest margin, which is the soft-margin support vector machine."""

from typing import Annotated

from kerceptron._core.batch import Batch
from kerceptron._core.declared import Flag, declares_arguments
from kerceptron.svm._pairwise_svm import PairwiseSVM
from kerceptron.svm._smo.all_pairs import AllPairs
from kerceptron.svm._svm_mixin import check_c, limits_of


@declares_arguments
class MaxMarginPerceptron(PairwiseSVM):
    """The soft-margin SVM, with the arguments and fitted attributes of `sklearn.svm.SVC`.

    Its default of `break_ties=True` is the only difference from `svm.SVC`.

    Parameters
    ----------
    C : the cost of a margin violation, times the row's weight. A larger C fits the training rows closer.

    Examples
    --------
    >>> model = MaxMarginPerceptron(kernel="linear", C=100).fit([[1], [2], [4]], ["no", "no", "yes"])
    >>> model.support_.tolist(), model.coef_.tolist(), model.intercept_.tolist()
    ([1, 2], [[1.0]], [-3.0])
    """

    C: Annotated[float, check_c] = 1.0
    break_ties: Flag = True

    def _machine(self, batch: Batch) -> AllPairs:
        return AllPairs(batch, float(self.C) * batch.weights_or_ones, limits_of(self))


@declares_arguments
class SVC(MaxMarginPerceptron):
    """C-support vector classification, in place of `sklearn.svm.SVC`.

    It is `MaxMarginPerceptron` with scikit-learn's default of `break_ties=False`.

    Parameters
    ----------
    C : the cost of a margin violation, times the row's weight. A larger C fits the training rows closer.

    Examples
    --------
    A kernel may compare anything. This one counts the letters that two words share.

    >>> def shared_letters(A, B):
    ...     return [[len(set(a) & set(b)) for b in B] for a in A]
    >>> model = SVC(kernel=shared_letters).fit(["pizza", "piazza", "fjord", "fjell"], ["it", "it", "no", "no"])
    >>> model.predict(["pazzia", "fjor"]).tolist()
    ['it', 'no']
    """

    break_ties: Flag = False
