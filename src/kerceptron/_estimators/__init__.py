"""The estimators: validation, the task and the course of a fit, around a solver."""
