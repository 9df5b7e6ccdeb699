"""The linear perceptron."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from scipy import sparse

from kerceptron._core.batch import Batch
from kerceptron._core.classifier import Classes
from kerceptron._core.declared import Count, Flag, NotNegative, declares_arguments, one_of
from kerceptron._core.estimator import generator_from
from kerceptron._core.folds import share_of_each_class
from kerceptron._core.functions.linear import LinearFunction
from kerceptron._core.functions.vote import Vote
from kerceptron._core.labels import output_count, predicted_labels
from kerceptron._core.state import Fitted, FromState, Inputs, Solution
from kerceptron._perceptrons.epochs import Patience, Training, run_epochs
from kerceptron._perceptrons.learner import Weights
from kerceptron._perceptrons.mistake_driven import MistakeDriven, PerceptronMemory, rule_of, solution_of
from kerceptron._perceptrons.rule import LinearLearner
from kerceptron._perceptrons.wide import SparseLinearFunction, UsedColumns
from kerceptron._runtime import arguments
from kerceptron._runtime.config import require_cpu
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels._inputs import cast, stack


class _Coef(FromState):
    """`coef_`. Setting it makes a sparse model dense, since any feature may then have a weight."""

    def __set__(self, estimator: Any, value: Any) -> None:
        if fitted := estimator._fitted:
            estimator._fitted = replace(fitted, solution=dense_solution(fitted.solution))
        super().__set__(estimator, value)


@declares_arguments
class Perceptron(MistakeDriven):
    """Rosenblatt's perceptron. The score is `z = w·x + b`; when `y·z <= margin`, `w += y·x` and `b += y`.

    Parameters
    ----------
    init : "zeros", or "random" for standard normal weights.
    penalty, alpha, l1_ratio : None, "l2", "l1" or "elasticnet"; its strength; and the share of "l1" in
        "elasticnet". On each row, "l2" multiplies `w` by `1 - eta0 * alpha`, and "l1" moves it `eta0 * alpha` towards 0.
    tol, n_iter_no_change : `fit` stops after this many epochs in a row whose mean loss has not fallen by `tol`.
        "auto" watches the count of mistakes, and also waits for 20,000 rows. None never gives up.
    early_stopping, validation_fraction : whether to hold out this share of each class, and watch its error
        in place of the loss. A `tol` of "auto" is then 0.001.
    warm_start : whether `fit` starts from `coef_` and `intercept_`.
    random_state : seeds the shuffle, the random start and the calibration folds.

    Attributes
    ----------
    coef_, intercept_ : the predictor's `w` and `b`. The vote is not linear, so it shows the average.
        Setting both and `classes_` gives a model without a fit. While most features of sparse rows have no weight,
        `coef_` is a read-only array, made on demand.

    Examples
    --------
    >>> model = Perceptron(shuffle=False).fit([[1], [2], [3], [4]], [0, 0, 0, 1])
    >>> model.coef_.tolist(), model.intercept_.tolist()
    ([[3.0]], [-10.0])
    """

    init: Annotated[str, one_of("zeros", "random")] = "zeros"
    penalty: Annotated[str | None, one_of("l1", "l2", "elasticnet")] = None
    alpha: NotNegative = 0.0001
    l1_ratio: Annotated[float, partial(arguments.number, at_least=0, at_most=1)] = 0.15
    tol: float | str | None = "auto"
    n_iter_no_change: Count = 5
    early_stopping: Flag = False
    validation_fraction: Annotated[float, arguments.share] = 0.1
    warm_start: Flag = False

    coef_ = _Coef("solution.weighted_sum.coef")
    intercept_ = FromState("solution.weighted_sum.intercept")

    def _check_arguments(self) -> None:
        super()._check_arguments()
        require_cpu("The linear Perceptron")
        if self.tol is not None and self.tol != "auto":
            arguments.number('tol (unless None or "auto")', self.tol, at_least=0)
        if self.penalty is not None and self.predictor in ("vote", "pocket"):
            raise ValueError(
                f"predictor={self.predictor!r} replays the mistakes alone, so it takes no penalty."
            )
        if self.warm_start and self.probability:
            raise ValueError(
                "warm_start cannot go with probability=True: the start has seen the held-out rows."
            )

    def _check_stream_arguments(self) -> None:
        super()._check_stream_arguments()
        if self.early_stopping:
            raise ValueError("partial_fit makes one pass, so it cannot use early_stopping=True.")

    def _penalties(self) -> tuple[float, float]:
        if self.penalty is None:
            return 0.0, 0.0
        share = {"l1": 1.0, "l2": 0.0, "elasticnet": self.l1_ratio}[self.penalty]
        size = float(self.eta0) * float(self.alpha)
        # The rule divides by what the L2 penalty leaves.
        return float(share * size), float(min((1 - share) * size, 1 - 1e-9))

    def _state_from_attributes(self) -> Fitted | None:
        given = vars(self)
        if any(given.get(name) is None for name in ("coef_", "intercept_", "classes_")):
            return None
        w = np.array(given["coef_"], np.float64, ndmin=2)
        b = np.array(given["intercept_"], np.float64, ndmin=1)
        labels = np.asarray(given["classes_"])
        if not b.shape == w.shape[:-1] == (output_count(len(labels)),):
            raise ValueError(
                f"coef_ of shape {w.shape} and intercept_ of shape {b.shape} do not fit {len(labels)} classes. "
                "Each needs one row for two classes, and else one for each class."
            )
        memory = PerceptronMemory(Weights.settled(w.copy(), b.copy(), 1), 0)
        inputs = Inputs(w.shape[1], given.get("feature_names_in_"))
        task = Classes(labels, np.ones(len(labels)))
        return Fitted(inputs, Solution(LinearFunction(w, b), memory=memory), task, n_rows=0)

    def _start(self, batch: Batch) -> Solution:
        outputs, features = output_count(len(batch.classes)), batch.X.shape[1]
        columns, w, b = np.empty(0, np.int64), np.zeros((outputs, 0)), np.zeros(outputs)
        like, is_random = SparseLinearFunction(features, columns, w, b), self.init == "random"
        if self.warm_start and self._fitted:
            if self.n_features_in_ != features or self.classes_.tolist() != batch.classes.tolist():
                raise ValueError("warm_start needs the features and the classes of the earlier fit.")
            if isinstance(earlier := self._fitted.function, SparseLinearFunction):
                like = earlier
            else:
                like = replace(like, columns=np.arange(features), weights=np.array(self.coef_, np.float64))
            b, is_random = np.array(self.intercept_, np.float64), False
        if sparse.issparse(batch.X) and self.predictor != "vote" and not is_random:
            return solution_of(self, like, Training(Weights.settled(like.weights, b), 0, 0, "max_iter"))
        weights = Weights.settled(like.widened(like.weights), b)
        if is_random:
            drawn = generator_from(self.random_state).standard_normal((outputs, features + 1))
            weights.w[:], weights.b[:] = drawn[:, :-1], drawn[:, -1] * self.fit_intercept
        if voters := self._first_voters(weights):
            voters = replace(voters, first_w=weights.w, missed_rows=cast(batch.X[:0], np.float64))
        return solution_of(self, None, Training(weights, 0, 0, "max_iter"), voters)

    def _learn(self, start: Solution, batch: Batch, monitor: Monitor, *, streaming: bool) -> Solution:
        if isinstance(start.function, SparseLinearFunction) and sparse.issparse(batch.X):
            has_penalty = self.penalty is not None
            used = UsedColumns(batch.X, start.function, start.memory.weights, all_known=has_penalty)
            run = self._run(start, replace(batch, X=used.X), used.weights, monitor, streaming)
            like, weights = used.merged(run.weights)
            solution = solution_of(self, like, replace(run, weights=weights), streaming=streaming)
            # Once most features have a weight, the list of columns only costs time and room.
            return dense_solution(solution) if 2 * len(like.columns) > like.width else solution
        run = self._run(start, batch, dense_solution(start).memory.weights.copy(), monitor, streaming)
        voters = None
        if run.updates and isinstance(start.function, Vote):
            missed, earlier = np.unique(run.updates.rows), start.function.voters.missed_rows
            if voters := self._voters_after(start, run, missed, earlier.shape[0]):
                voters = replace(voters, missed_rows=stack([earlier, batch.X[missed]]))
        return solution_of(self, None, run, voters, streaming=streaming)

    def _run(
        self, start: Solution, batch: Batch, weights: Weights, monitor: Monitor, streaming: bool
    ) -> Training:
        """Return the result of the epochs, which change `weights` in place."""
        rows, held = self._validation_split(batch) if self.early_stopping else (None, None)
        train = batch if rows is None else batch.take(rows)
        learner = LinearLearner(train.X, train.y, rule_of(self), weights, train.weights)
        patience = Patience(self.n_iter_no_change, ends_when_clean=self.penalty is None)
        if self.tol is None:
            patience = patience._replace(epochs=np.inf)
        elif held or self.tol != "auto":
            figure = partial(self._error, held, weights) if held else learner.mean_loss
            tol = 1e-3 if self.tol == "auto" else float(self.tol)
            patience = patience._replace(rows=0, tol=tol, figure=figure)
        epochs, shuffler = self._passes(streaming)
        run = run_epochs(learner, epochs, shuffler, self.predictor, monitor, start.memory.mistakes, patience)
        if run.updates and rows is not None:
            return replace(run, updates=replace(run.updates, rows=rows[run.updates.rows]))
        return run

    def _validation_split(self, batch: Batch) -> tuple[np.ndarray, Batch]:
        """Return the positions of the rows to learn from, and the held-out rows. Each class keeps a row to learn."""
        order = generator_from(self.random_state).permutation(len(batch))
        held = share_of_each_class(order, batch.y, self.validation_fraction, spared=1)
        if len(held) == 0:
            raise ValueError("early_stopping has no row to hold out, since each class has only one.")
        return np.delete(np.arange(len(batch)), held), batch.take(held)

    def _error(self, held: Batch, weights: Weights) -> float:
        scores = LinearFunction(*self._predictor_weights(weights)).scores(held.X)
        return float(np.average(predicted_labels(scores) != held.y, weights=held.weights))

    def _convergence_warning(self, fitted: Fitted, batch: Batch) -> str:
        is_as_asked = self.tol is None and fitted.solution.stop_reason == "max_iter"
        return "" if is_as_asked else super()._convergence_warning(fitted, batch)


def dense_solution(solution: Solution) -> Solution:
    """Return a perceptron's solution with a weight for every feature, in its function and in its memory."""
    if not isinstance(function := solution.function, SparseLinearFunction):
        return solution
    last = solution.memory.weights
    last = replace(last, w=function.widened(last.w), w_lag=function.widened(last.w_lag))
    dense = LinearFunction(function.widened(function.weights), function.intercept)
    return replace(solution, function=dense, memory=replace(solution.memory, weights=last))
