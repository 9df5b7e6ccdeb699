"""Why a model gave a row its answer: each column's Shapley value, and the most similar training rows."""

from kerceptron._explain.explainer import explain
from kerceptron._explain.explanation import Explanation
from kerceptron._explain.reasons import Reasons

__all__ = ["Explanation", "Reasons", "explain"]
