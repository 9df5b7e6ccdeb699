"""Kernel ridge regression: the estimator, and the solvers that `solver.py` chooses between."""
