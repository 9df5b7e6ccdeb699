"""Fitted functions: scores from rows, with no labels and no task."""
