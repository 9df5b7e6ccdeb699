"""The linear perceptron."""

from dataclasses import replace
from typing import Any

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.classifier import Classes
from kerceptron._core.estimator import generator_from
from kerceptron._core.functions.linear import LinearFunction
from kerceptron._core.functions.vote import Vote
from kerceptron._core.outputs import output_count
from kerceptron._core.state import Fitted, FromState, Inputs, Solution
from kerceptron._perceptrons.epochs import Training, run_epochs
from kerceptron._perceptrons.mistake_driven import (
    MistakeDriven,
    PerceptronMemory,
    rule_of,
    solution_of,
    voters_after,
)
from kerceptron._perceptrons.mistakes import Weights
from kerceptron._perceptrons.rule import LinearLearner
from kerceptron._runtime import arguments
from kerceptron._runtime.config import require_cpu
from kerceptron._runtime.errors import require_memory
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels._inputs import cast, stack


class Perceptron(MistakeDriven):
    """Rosenblatt's perceptron. The score is `z = w·x + b`; when `y·z <= margin`, `w += y·x` and `b += y`.

    Parameters
    ----------
    predictor : which weights predict. "last"; "average", their mean over all rows seen; "vote", every
        past model by how long it survived; "pocket", those with the fewest training errors; or "auto",
        the last once an epoch has no mistake and the average otherwise.
    margin : a row is a mistake while `y·z` is at most this.
    eta0 : the learning rate, which multiplies each update, as a row's weight does.
    fit_intercept : whether to learn `b`.
    init : "zeros", or "random" for standard normal weights.
    multi_class : "ovr" learns each class against the rest; "joint" raises the right class and lowers
        the best wrong one.
    max_iter : the most epochs.
    shuffle : whether each epoch takes the rows in a new order.
    class_weight : None, "balanced" or a dict from label to weight.
    random_state : seeds the shuffle, the random start and the calibration folds.
    n_jobs : threads. None takes them from `set_config`, which defaults to all cores.
    verbose : whether to show a progress bar.
    max_time : seconds after which to stop with the model so far.
    probability : whether to calibrate `predict_proba` on held-out rows, which costs up to five more fits.

    Attributes
    ----------
    coef_, intercept_ : the predictor's `w` and `b`. The vote is not linear, so it shows the average.
        Setting both and `classes_` gives a model without a fit.
    n_iter_, n_mistakes_, n_rows_seen_ : epochs; updates over all outputs; rows given.
    stop_reason_ : "converged", "no_improvement", "max_iter" or "max_time".

    Examples
    --------
    >>> model = Perceptron(shuffle=False).fit([[1], [2], [3], [4]], [0, 0, 0, 1])
    >>> model.coef_.tolist(), model.intercept_.tolist()
    ([[3.0]], [-10.0])
    """

    coef_ = FromState("solution.weighted_sum.coef")
    intercept_ = FromState("solution.weighted_sum.intercept")

    def __init__(
        self,
        *,
        predictor: str = "auto",
        margin: float = 0,
        eta0: float = 1,
        fit_intercept: bool = True,
        init: str = "zeros",
        multi_class: str = "ovr",
        max_iter: int = 1000,
        shuffle: bool = True,
        class_weight: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | int = False,
        max_time: float | None = None,
        probability: bool = False,
    ) -> None:
        self.predictor, self.margin, self.eta0, self.fit_intercept = predictor, margin, eta0, fit_intercept
        self.init, self.multi_class, self.max_iter, self.shuffle = init, multi_class, max_iter, shuffle
        self.class_weight, self.random_state, self.n_jobs = class_weight, random_state, n_jobs
        self.verbose, self.max_time, self.probability = verbose, max_time, probability

    def _check_arguments(self) -> None:
        super()._check_arguments()
        require_cpu("The linear Perceptron")
        arguments.choice("init", self.init, ("zeros", "random"))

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
        return Fitted(
            Inputs(w.shape[1], given.get("feature_names_in_")),
            Solution(LinearFunction(w, b), memory=memory),
            Classes(labels, np.ones(len(labels))),
            n_rows=0,
        )

    def _start(self, batch: Batch) -> Solution:
        outputs, features = output_count(len(batch.classes)), batch.X.shape[1]
        require_memory(
            6 * 8 * outputs * features,
            f"A weight for each of {features:,} features",
            'Drop the unused columns, or use KernelPerceptron(kernel="linear"), which keeps rows sparse.',
        )
        weights = Weights.zeros(outputs, features)
        if self.init == "random":
            drawn = generator_from(self.random_state).standard_normal((outputs, features + 1))
            weights.w[:], weights.b[:] = drawn[:, :-1], drawn[:, -1] * self.fit_intercept
        if voters := self._first_voters(weights):
            voters = replace(voters, first_w=weights.w, missed_rows=cast(batch.X[:0], np.float64))
        return solution_of(self, None, Training(weights, 0, 0, "max_iter"), voters)

    def _learn(self, start: Solution, batch: Batch, monitor: Monitor, *, streaming: bool) -> Solution:
        learner = LinearLearner(batch.X, batch.y, rule_of(self), start.memory.weights.copy(), batch.weights)
        run = run_epochs(learner, *self._passes(streaming), self.predictor, monitor, start.memory.mistakes)
        voters = None
        if run.updates and isinstance(start.function, Vote):
            missed, earlier = np.unique(run.updates.rows), start.function.voters.missed_rows
            if voters := voters_after(start, run, missed, earlier.shape[0]):
                voters = replace(voters, missed_rows=stack([earlier, batch.X[missed]]))
        return solution_of(
            self, None, run, voters, separated=not streaming and run.stop_reason == "converged"
        )
