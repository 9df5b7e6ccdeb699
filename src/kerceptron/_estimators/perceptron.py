"""The linear perceptron."""

from typing import Any

import numpy as np

from kerceptron import _arguments
from kerceptron._config import require_cpu
from kerceptron._engine import Matrix
from kerceptron._errors import require_memory
from kerceptron._estimators.base import generator_from
from kerceptron._estimators.batch import Batch
from kerceptron._estimators.mistake_driven import MistakeDriven
from kerceptron._solvers.mistakes import Weights, output_count
from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.perceptron import LinearLearner
from kerceptron.kernels import Linear
from kerceptron.kernels._inputs import cast, same_layout, stack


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
    coef_, intercept_ : the predictor's `w` and `b`. The vote is no single line, so it shows the average.
    n_iter_, n_mistakes_, n_rows_seen_ : epochs; updates over all outputs; rows given.
    stop_reason_ : "converged", "no_improvement", "max_iter" or "max_time".

    Examples
    --------
    >>> model = Perceptron(shuffle=False).fit([[1], [2], [3], [4]], [0, 0, 0, 1])
    >>> model.coef_.tolist(), model.intercept_.tolist()
    ([[3.0]], [-10.0])
    """

    coef_: np.ndarray
    # Only the vote keeps these: its first model, and the rows that changed it.
    _first_w: np.ndarray | None = None
    _missed_rows: Matrix = None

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
        _arguments.choice("init", self.init, ("zeros", "random"))

    def _start(self, batch: Batch) -> None:
        outputs, features = output_count(len(self.classes_)), batch.X.shape[1]
        require_memory(
            6 * 8 * outputs * features,
            f"A weight for each of {features:,} features",
            'Drop the unused columns, or use KernelPerceptron(kernel="linear"), which keeps rows sparse.',
        )
        weights = Weights.zeros(outputs, features)
        if self.init == "random":
            drawn = generator_from(self.random_state).standard_normal((outputs, features + 1))
            weights.w[:], weights.b[:] = drawn[:, :-1], drawn[:, -1] * self.fit_intercept
        self._start_with(weights)
        voting = self._voters is not None
        self._first_w, self._missed_rows = (
            (weights.w, cast(batch.X[:0], np.float64)) if voting else (None, None)
        )

    def _fit(self, batch: Batch, monitor: Monitor) -> None:
        self._start(batch)
        self._go_on(
            batch, generator_from(self.random_state) if self.shuffle else None, self.max_iter, monitor
        )
        self._choose_predictor(separated=self.stop_reason_ == "converged")

    def _learn(self, batch: Batch, monitor: Monitor) -> None:
        self._go_on(batch, None, 1, monitor)
        self._choose_predictor(separated=False)

    def _go_on(
        self, batch: Batch, shuffler: np.random.Generator | None, epochs: int, monitor: Monitor
    ) -> None:
        learner = LinearLearner(batch.X, batch.labels, self._rule(), self._weights.copy(), batch.weights)
        run = self._run(learner, shuffler, epochs, monitor)
        if run.updates:
            missed = np.unique(run.updates.rows)
            self._record_votes(run, missed, self._missed_rows.shape[0])
            self._missed_rows = stack([self._missed_rows, batch.X[missed]])
        else:
            self._voters = self._first_w = self._missed_rows = None

    def _publish(self, w: np.ndarray) -> None:
        self.coef_ = w

    def _regroup(self, mixing: np.ndarray) -> None:
        super()._regroup(mixing)
        if self._first_w is not None:
            self._first_w = mixing @ self._first_w

    def _scores(self, X: Matrix) -> np.ndarray:
        if self._voters is None or self._first_w is None:
            return np.asarray(X @ self.coef_.T + self.intercept_)
        X, missed = same_layout(cast(X, np.float64), self._missed_rows)
        return self._votes(self._voters, Linear(), X, missed, X @ self._first_w.T)
