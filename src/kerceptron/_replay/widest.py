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
# A class can work out the widest line of a few rows by hand, so all its digits must be right.
_FEW_ROWS, _FINE_TOL = 100, 1e-8


def record_widest_line(points: np.ndarray, signs: np.ndarray) -> Run:
    # Moving the points and scaling both axes alike keeps the widest line, and lets one C suit any units.
    middle, spread = points.mean(axis=0), float(np.sqrt(points.var(axis=0).sum())) or 1.0
    X = (points - middle) / spread
    hard = is_separable(points, signs)
    model = _fit(
        X, signs, "linear", hard=hard, **({"tol": _FINE_TOL} if hard and len(X) <= _FEW_ROWS else {})
    )
    w = _without_residue(model.coef_[0]) / spread
    b = _without_residue(model.intercept_[0] - w @ middle)
    width = float(2 / np.linalg.norm(w)) if w.any() else None
    return _run(model, X, signs, width, weights=np.array([[*w, b]]))


def _without_residue(values: np.ndarray) -> np.ndarray:
    """Zero where the solver left next to nothing, in units of the score, which is 1 at the margin."""
    return np.where(np.abs(values) < 100 * _FINE_TOL, 0.0, values)


def record_widest_kernel(points: np.ndarray, signs: np.ndarray, choice: KernelChoice, *, hard: bool) -> Run:
    model = _fit(points, signs, choice.kernel, hard=hard)
    return _run(model, points, signs, None, kernel=choice.describe(), biases=model.intercept_)


def _fit(
    X: np.ndarray, signs: np.ndarray, kernel: Any, *, hard: bool, **settings: Any
) -> MaxMarginPerceptron:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The page says so instead.
        C = HARD_C if hard else SOFT_C
        return MaxMarginPerceptron(kernel=kernel, C=C, max_iter=_MAX_STEPS, **settings).fit(X, signs)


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
