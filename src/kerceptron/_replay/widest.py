"""The widest margin on a scene, recorded as a run without updates."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from kerceptron._estimators.max_margin import MaxMarginPerceptron
from kerceptron._replay.kernel_choices import KernelChoice
from kerceptron._replay.reasons import is_separable
from kerceptron._replay.recording import Run

# The price of a point inside the margin, where the classes can be split and where they mix.
HARD_C, SOFT_C = 1e6, 10.0
_MAX_STEPS = 500_000


def record_widest_line(points: np.ndarray, signs: np.ndarray) -> Run:
    # Moving the points and scaling both axes alike keeps the widest line, and lets one C suit any units.
    middle, spread = points.mean(axis=0), float(np.sqrt(points.var(axis=0).sum())) or 1.0
    X = (points - middle) / spread
    model = _fit(X, signs, "linear", hard=is_separable(points, signs))
    w = model.coef_[0] / spread
    width = float(2 / np.linalg.norm(w)) if w.any() else None
    return _run(model, X, signs, width, weights=np.array([[*w, model.intercept_[0] - w @ middle]]))


def record_widest_kernel(points: np.ndarray, signs: np.ndarray, choice: KernelChoice, *, hard: bool) -> Run:
    model = _fit(points, signs, choice.kernel, hard=hard)
    return _run(model, points, signs, None, kernel=choice.describe(), biases=model.intercept_)


def _fit(X: np.ndarray, signs: np.ndarray, kernel: Any, *, hard: bool) -> MaxMarginPerceptron:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The page says so instead.
        return MaxMarginPerceptron(kernel=kernel, C=HARD_C if hard else SOFT_C, max_iter=_MAX_STEPS).fit(
            X, signs
        )


def _run(
    model: MaxMarginPerceptron, X: np.ndarray, signs: np.ndarray, width: float | None, **drawn: Any
) -> Run:
    alphas, nothing = np.abs(model.dual_coef_[0]), np.zeros(0, dtype=np.intp)
    errors = int((model.predict(X) != signs).sum())
    widest = {
        "support": model.support_,
        "alphas": alphas,
        "soft": bool(errors or np.isclose(alphas.max(initial=0), model.C)),
        "width": width,
        "converged": model.stop_reason_ == "converged",
    }
    return Run(
        nothing, nothing, nothing, [], "stopped" if errors else "separated", errors, widest=widest, **drawn
    )
