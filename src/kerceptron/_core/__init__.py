"""What every estimator shares: the course of a fit, the tasks, calibration, folds and the fitted functions."""
