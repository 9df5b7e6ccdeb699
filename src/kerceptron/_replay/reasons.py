"""Why a run did not separate the classes: it could not, or it needed longer."""

import numpy as np
from scipy.optimize import linprog
from sklearn.preprocessing import PolynomialFeatures

from kerceptron._replay.kernel_choices import KernelChoice


def is_separable(X: np.ndarray, signs: np.ndarray) -> bool:
    """Whether some w and b have y·(w·x + b) >= 1 on every row, which is a linear programme."""
    constraints = -signs[:, None] * np.column_stack([_standardised(X), np.ones(len(X))])
    return bool(linprog(np.zeros(X.shape[1] + 1), constraints, -np.ones(len(X)), bounds=(None, None)).success)


def why_not_flat(X: np.ndarray, signs: np.ndarray) -> str:
    if _has_conflict(X, signs):
        return "conflict"
    if is_separable(X, signs):
        return "slow"
    return "no_line" if X.shape[1] == 2 else "no_circle"


def why_not_kernel(points: np.ndarray, signs: np.ndarray, choice: KernelChoice) -> str:
    if choice.name == "linear" or _has_conflict(points, signs):
        return why_not_flat(points, signs)
    if choice.name == "poly":
        products = PolynomialFeatures(int(choice.settings["degree"])).fit_transform(_standardised(points))
        return "slow" if is_separable(products, signs) else "no_curve"
    return "sigmoid" if choice.name == "sigmoid" else "memorise"


def _has_conflict(X: np.ndarray, signs: np.ndarray) -> bool:
    return not set(map(tuple, X[signs > 0].tolist())).isdisjoint(map(tuple, X[signs < 0].tolist()))


def _standardised(X: np.ndarray) -> np.ndarray:
    spread = X.std(axis=0)
    return (X - X.mean(axis=0)) / np.where(spread > 0, spread, 1)
