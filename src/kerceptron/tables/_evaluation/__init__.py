"""Judging a model on rows that it did not see: splits, metrics, baselines and the report."""
