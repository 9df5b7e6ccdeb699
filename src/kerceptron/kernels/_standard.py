"""The six kernels. Each names a metric and a profile from `_engine.formulas`."""

from typing import ClassVar

import numpy as np
from scipy import sparse

from kerceptron._runtime import arguments
from kerceptron.kernels import _engine
from kerceptron.kernels._base import Kernel
from kerceptron.kernels._engine import Formula, Matrix, PreparedRows, formulas
from kerceptron.kernels._inputs import cast, stored_values

_FLOAT32_ROUNDING = 2.0**-24

BY_NAME: dict[str, type["FormulaKernel"]] = {}


class FormulaKernel(Kernel):
    """A kernel that the engine computes in one pass. Its `name` is how `kernel=` and model files know it."""

    _name: ClassVar[str]
    _steps: ClassVar[tuple[formulas.Metric, formulas.Profile]]

    def __init_subclass__(cls, name: str = "") -> None:
        super().__init_subclass__()
        if name:
            cls._name, BY_NAME[name] = name, cls

    def _formula(self) -> Formula:
        return Formula(
            *self._steps,
            arguments.number("gamma", getattr(self, "gamma", 1), at_least=0),
            arguments.number("coef0", getattr(self, "coef0", 0)),
            arguments.number("degree", getattr(self, "degree", 1), at_least=0),
        )

    def _prepare(self, X: Matrix) -> PreparedRows:
        return _engine.prepare(self._formula(), X)

    def _diagonal(self, X: Matrix) -> np.ndarray:
        return _engine.diagonal(self._formula(), X)

    def _is_costly(self, X: Matrix) -> bool:
        return sparse.issparse(X) or X.shape[1] * X.itemsize > 600

    def _float32_error(self, X: Matrix) -> float:
        formula, values = self._formula(), stored_values(X)
        peak = max(float(values.max(initial=0)), -float(values.min(initial=0)))
        if not 1e-12 < peak < 1e12 or formula.gamma > 1e24:
            return np.inf
        if formula.metric is formulas.dot:
            return _FLOAT32_ROUNDING * float(np.abs(self._diagonal(cast(X, np.float64))).max())
        # Far from the origin, rounding moves a row by a visible part of the kernel's width.
        blur = formula.gamma * formula.metric(np, peak, peak * (1 + 1e-4))
        return _FLOAT32_ROUNDING if blur < 0.01 else np.inf


class Linear(FormulaKernel, name="linear"):
    """`x·z`."""

    _steps = (formulas.dot, formulas.identity)


class Polynomial(FormulaKernel, name="poly"):
    """`(gamma x·z + coef0) ** degree`. A fractional degree needs a base that is not negative."""

    _steps = (formulas.dot, formulas.power)

    def __init__(self, degree: float = 3, gamma: float = 1.0, coef0: float = 0.0) -> None:
        self.degree, self.gamma, self.coef0 = degree, gamma, coef0


class Sigmoid(FormulaKernel, name="sigmoid"):
    """`tanh(gamma x·z + coef0)`. It is not always positive semi-definite, so it may have no lift."""

    _steps = (formulas.dot, formulas.tanh)

    def __init__(self, gamma: float = 1.0, coef0: float = 0.0) -> None:
        self.gamma, self.coef0 = gamma, coef0


class _Decaying(FormulaKernel):
    def __init__(self, gamma: float = 1.0) -> None:
        self.gamma = gamma


class RBF(_Decaying, name="rbf"):
    """`exp(-gamma ‖x - z‖₂²)`, the Gaussian. A larger `gamma` is a narrower bump."""

    _steps = (formulas.squared_l2, formulas.decay)


class Laplacian(_Decaying, name="laplacian"):
    """`exp(-gamma ‖x - z‖₁)`. A larger `gamma` is a narrower peak."""

    _steps = (formulas.l1, formulas.decay)


class Chi2(_Decaying, name="chi2"):
    """`exp(-gamma Σ (xᵢ - zᵢ)² / (xᵢ + zᵢ))`, for counts and other non-negative data. 0 / 0 counts as 0."""

    _steps = (formulas.chi_squared, formulas.decay)

    def _check_rows(self, X: Matrix) -> None:
        values = stored_values(X)
        if values.min(initial=0) < 0:
            first = int(np.argmax(values < 0))
            raise NegativeValueError(
                int(X.indices[first] if sparse.issparse(X) else first % X.shape[1]), values.flat[first]
            )


class NegativeValueError(ValueError):
    """Chi-squared met a negative value. A caller that knows the column's name raises it again with that."""

    def __init__(self, column: int | str, value: float) -> None:
        super().__init__(column, value)
        self.column, self.value = column, value

    def __str__(self) -> str:
        return (
            f"Negative values in data: column {self.column!r} holds {self.value:g}, and the chi-squared kernel "
            "needs non-negative values. Shift or rescale the column, or choose another kernel."
        )
