"""What `Perceptron` and `KernelPerceptron` share: the rule's arguments and the predictors."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.classifier import decision_of
from kerceptron._core.declared import Flag, NotNegative, Positive, declares_arguments, one_of
from kerceptron._core.functions.base import Function
from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._core.functions.linear import LinearFunction
from kerceptron._core.functions.vote import Updates, Vote, Voters
from kerceptron._core.state import Fitted, FromState, Solution
from kerceptron._perceptrons.epochs import Training
from kerceptron._perceptrons.learner import Rule, Weights
from kerceptron._perceptrons.online import OnlineClassifier
from kerceptron._perceptrons.wide import SparseLinearFunction

PREDICTORS = ("auto", "last", "average", "vote", "pocket")


@dataclass(frozen=True)
class PerceptronMemory:
    """The last weights with the sums for their average, and the count of updates so far."""

    saved_as = "perceptron"
    weights: Weights
    mistakes: int


@declares_arguments
class MistakeDriven(OnlineClassifier):
    """A subclass runs the rule on its own kind of weights.

    predictor : which weights predict. "last"; "average", their mean over all rows seen; "vote", every
        past model by how long it survived; "pocket", those with the fewest training errors; or "auto",
        the last once an epoch has no mistake or under an L1 penalty, and the average otherwise.
    margin : a row is a mistake while `y·z` is at most this.
    eta0 : the learning rate, which multiplies each update, as a row's weight does.
    fit_intercept : whether to learn `b`.
    multi_class : "ovr" learns each class against the rest; "joint" raises the right class and lowers
        the best wrong one.
    n_iter_, n_mistakes_, n_rows_seen_ : epochs; updates over all outputs; rows given.
    stop_reason_ : "converged", "no_improvement", "max_iter" or "max_time".
    """

    predictor: Annotated[str, one_of(*PREDICTORS)] = "auto"
    margin: NotNegative = 0
    eta0: Positive = 1
    fit_intercept: Flag = True
    multi_class: Annotated[str, one_of("ovr", "joint")] = "ovr"

    n_mistakes_ = FromState("solution.memory.mistakes")

    def _check_stream_arguments(self) -> None:
        super()._check_stream_arguments()
        if self.predictor == "pocket":
            raise ValueError(
                'partial_fit cannot use predictor="pocket", which counts errors on all rows at once. '
                'Use "average", or call fit.'
            )
        if self.predictor == "vote" and self._fitted and not isinstance(self._fitted.function, Vote):
            raise ValueError('predictor="vote" needs the past models, which this one did not keep. Call fit.')

    def _penalties(self) -> tuple[float, float]:
        """Return the rule's `l1` and `l2`."""
        return 0.0, 0.0

    def _first_voters(self, weights: Weights) -> Voters | None:
        if self.predictor != "vote":
            return None
        none = Updates(np.empty(0, np.intp), np.empty(0, np.intp), np.empty((0, len(weights.b))))
        rule = rule_of(self)
        return Voters(none, weights.b.copy(), rule.bias_input, rule.joint)

    def _voters_after(self, start: Solution, run: Training, missed: np.ndarray, before: int) -> Voters | None:
        """Return the voters with the run's updates. Its `missed` rows follow the `before` of earlier batches."""
        if not (run.updates and isinstance(start.function, Vote)):
            return None
        voters = start.function.voters
        updates = replace(run.updates, rows=before + missed.searchsorted(run.updates.rows))
        return replace(voters, updates=Updates.joined([voters.updates, updates]))

    def _predictor_weights(self, weights: Weights, separated: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return the `w` and `b` that predict. An average would lose the zeros that an L1 penalty is there to make."""
        prefers_last = self.predictor == "auto" and (separated or self._penalties()[0] > 0)
        if prefers_last or self.predictor in ("last", "pocket"):
            return weights.w.copy(), weights.b.copy()
        return weights.average()

    def _regroup(self, solution: Solution, mixing: np.ndarray) -> Solution:
        voters = solution.function.voters.regrouped(mixing) if isinstance(solution.function, Vote) else None
        weights, mistakes = solution.memory.weights.regrouped(mixing), solution.memory.mistakes
        run = Training(weights, 0, mistakes, solution.stop_reason)
        return solution_of(self, solution.weighted_sum, run, voters, streaming=True)

    def _convergence_warning(self, fitted: Fitted, batch: Batch) -> str:
        if fitted.solution.stop_reason == "max_iter":
            return (
                f"has not converged: it still made mistakes in epoch {self.max_iter}, the last that max_iter allows. "
                "Scale the features, raise max_iter, or accept that the classes may overlap."
            )
        if fitted.solution.stop_reason == "no_improvement" and self._learned_nothing(fitted, batch):
            return (
                "has not converged, and does no better than a constant guess. Scale the features, or try "
                "another kernel or gamma."
            )
        return super()._convergence_warning(fitted, batch)

    def _learned_nothing(self, fitted: Fitted, batch: Batch) -> bool:
        """Return whether the model is no more accurate on its training rows than their commonest class."""
        if len(batch) > 1000:
            batch = batch.take(np.random.default_rng(0).integers(len(batch), size=1000))
        right = fitted.function.map_scores(batch.X, decision_of(self, fitted).labels) == batch.y
        by_class = np.bincount(batch.y, batch.weights)
        return bool(np.average(right, weights=batch.weights) <= by_class.max() / by_class.sum())


def rule_of(estimator: MistakeDriven) -> Rule:
    (l1, l2), joint = estimator._penalties(), estimator.multi_class == "joint"
    rate, margin, bias_input = map(float, (estimator.eta0, estimator.margin, estimator.fit_intercept))
    return Rule(rate, margin, bias_input, joint, l1=l1, l2=l2)


def solution_of(
    estimator: MistakeDriven,
    like: Function | None,
    run: Training,
    voters: Voters | None = None,
    *,
    streaming: bool = False,
) -> Solution:
    """Return the predictor's function after a run, with weights on the vectors or columns of `like`.

    An epoch without mistakes shows that the last weights get all the rows right, unless it is `streaming`.
    """
    weights, separated = run.weights, not streaming and run.stop_reason == "converged"
    with np.errstate(over="ignore", invalid="ignore"):
        w, b = estimator._predictor_weights(weights, separated)
    if not (np.isfinite(w).all() and np.isfinite(b).all()):
        raise ValueError("The weights overflow float64. Scale the features, or lower eta0 or the weights.")
    function: Function
    if isinstance(like, SparseLinearFunction):
        function = replace(like, weights=w, intercept=b)
    else:
        plain = (
            replace(like, dual=w, intercept=b) if isinstance(like, KernelExpansion) else LinearFunction(w, b)
        )
        function = plain if voters is None else Vote(plain, voters, weights.rows_seen)
    return Solution(function, run.stop_reason, run.epochs, PerceptronMemory(weights, run.mistakes))
