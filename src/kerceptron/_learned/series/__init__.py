"""Forecasts: a Gaussian process along the time of each series, beside the terms of the other columns."""
