"""The perceptrons. Each estimator lies beside its rule, and `rule.py` opens with `w += y * x`."""
