"""What `Perceptron` and `KernelPerceptron` share: the rule's arguments, the epochs and the predictors."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from kerceptron import _arguments
from kerceptron._engine import Matrix
from kerceptron._estimators.batch import Batch
from kerceptron._estimators.online import OnlineClassifier
from kerceptron._solvers.epochs import Run, run_epochs
from kerceptron._solvers.history import Updates, vote
from kerceptron._solvers.learner import Learner
from kerceptron._solvers.mistakes import Rule, Weights
from kerceptron._solvers.monitor import Monitor
from kerceptron.kernels import Kernel

PREDICTORS = ("auto", "last", "average", "vote", "pocket")
_VOTING_ROWS = 256


@dataclass(frozen=True)
class Voters:
    """Every past model, as the updates that led to it. `updates.rows` counts among the missed rows."""

    updates: Updates
    first_bias: np.ndarray
    bias_input: float
    joint: bool

    def regrouped(self, mixing: np.ndarray) -> "Voters":
        # A score of 0 votes yes, and no past model should vote for a class that it had never seen.
        first_bias = np.where(mixing.any(axis=1), mixing @ self.first_bias, -np.finfo(np.float64).tiny)
        return replace(
            self, updates=replace(self.updates, steps=self.updates.steps @ mixing.T), first_bias=first_bias
        )


class MistakeDriven(OnlineClassifier):
    predictor: str
    margin: float
    eta0: float
    fit_intercept: bool
    multi_class: str
    max_iter: int
    shuffle: bool

    n_iter_: int
    n_mistakes_: int
    _weights: Weights
    _voters: Voters | None = None

    @abstractmethod
    def _publish(self, w: np.ndarray) -> None:
        """Show the predictor's weights as the fitted attribute."""

    def _check_arguments(self) -> None:
        super()._check_arguments()
        _arguments.choice("predictor", self.predictor, PREDICTORS)
        _arguments.choice("multi_class", self.multi_class, ("ovr", "joint"))
        _arguments.whole("max_iter", self.max_iter, at_least=1)
        _arguments.flag("shuffle", self.shuffle)
        self._rule()

    def _check_stream_arguments(self) -> None:
        super()._check_stream_arguments()
        if self.predictor == "pocket":
            raise ValueError(
                'partial_fit cannot use predictor="pocket", which counts errors on all rows at once. '
                'Use "average", or call fit.'
            )
        if self.predictor == "vote" and self.__sklearn_is_fitted__() and self._voters is None:
            raise ValueError('predictor="vote" needs the past models, which this one did not keep. Call fit.')

    def _rule(self) -> Rule:
        return Rule(
            rate=_arguments.number("eta0", self.eta0, above=0),
            margin=_arguments.number("margin", self.margin, at_least=0),
            bias_input=float(_arguments.flag("fit_intercept", self.fit_intercept)),
            joint=self.multi_class == "joint",
        )

    def _start_with(self, weights: Weights) -> None:
        self._weights, self._voters, self.n_mistakes_ = weights, None, 0
        if self.predictor == "vote":
            none = Updates(np.empty(0, np.intp), np.empty(0, np.intp), np.empty((0, len(weights.b))))
            rule = self._rule()
            self._voters = Voters(none, weights.b.copy(), rule.bias_input, rule.joint)

    def _run(
        self, learner: Learner, shuffler: np.random.Generator | None, epochs: int, monitor: Monitor
    ) -> Run:
        run = run_epochs(learner, epochs, shuffler, self.predictor, monitor)
        self.n_iter_, self.stop_reason_ = run.epochs, run.stop_reason
        self.n_mistakes_ += run.mistakes
        self._weights = learner.weights
        if run.pocket:
            w, b = run.pocket
            self._weights = Weights(w, b, np.zeros_like(w), np.zeros_like(b), learner.weights.rows_seen)
        return run

    def _record_votes(self, run: Run, missed: np.ndarray, missed_before: int) -> None:
        """`missed` are the batch's rows with a mistake, which join the `missed_before` of earlier batches."""
        if run.updates and self._voters:
            updates = replace(run.updates, rows=missed_before + missed.searchsorted(run.updates.rows))
            self._voters = replace(self._voters, updates=Updates.joined([self._voters.updates, updates]))
        else:
            self._voters = None

    def _choose_predictor(self, *, separated: bool) -> None:
        weights = self._weights
        last = self.predictor in ("last", "pocket") or (self.predictor == "auto" and separated)
        with np.errstate(over="ignore", invalid="ignore"):
            w, b = (weights.w.copy(), weights.b.copy()) if last else weights.average()
        if not (np.isfinite(w).all() and np.isfinite(b).all()):
            raise ValueError(
                "The weights overflow float64. Scale the features, or lower eta0 or the weights."
            )
        self.intercept_ = b
        self._publish(w)

    def _regroup(self, mixing: np.ndarray) -> None:
        self._weights = self._weights.regrouped(mixing)
        self._voters = self._voters and self._voters.regrouped(mixing)
        self._choose_predictor(separated=False)

    def _votes(
        self, voters: Voters, kernel: Kernel, X: Matrix, missed: Matrix, start: np.ndarray | float
    ) -> np.ndarray:
        votes = np.zeros((X.shape[0], len(voters.first_bias))) + start + voters.first_bias

        def tally(first: int, last: int) -> None:
            for row in range(first, last, _VOTING_ROWS):
                some = slice(row, min(row + _VOTING_ROWS, last))
                K = kernel._prepare(X[some]).matrix(missed)
                votes[some] = vote(
                    K, votes[some], voters.updates, self._weights.rows_seen, voters.bias_input, voters.joint
                )

        kernel._for_chunks(tally, X, missed.shape[0] + len(voters.updates.times))
        return votes

    def _trouble(self, batch: Batch) -> str:
        if self.stop_reason_ == "max_iter":
            return (
                f"has not converged: it still made mistakes in epoch {self.max_iter}, the last that max_iter allows. "
                "Scale the features, raise max_iter, or accept that the classes may overlap."
            )
        if self.stop_reason_ == "no_improvement" and self._learned_nothing(batch):
            return (
                "has not converged, and does no better than a constant guess. Scale the features, or try "
                "another kernel or gamma."
            )
        return super()._trouble(batch)

    def _learned_nothing(self, batch: Batch) -> bool:
        """Stopping on overlapping classes is normal; only a useless result deserves a warning."""
        sample = (
            batch.take(np.random.default_rng(0).integers(len(batch), size=1000))
            if len(batch) > 1000
            else batch
        )
        right = self._in_chunks(sample.X, self._labels) == sample.labels
        by_class = np.bincount(sample.labels, sample.weights)
        return bool(np.average(right, weights=sample.weights) <= by_class.max() / by_class.sum())
