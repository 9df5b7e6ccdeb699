"""The time and memory of forecasts as the series grow in number, beside statsforecast's AutoETS."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.forecasts import panels, peer_forecasts
from benchmarks.harness import measure, print_table
from kerceptron import LearnedKernelRegressor

TIMED_SERIES = 40


def time_rows() -> Iterator[list]:
    """Yield the CPU seconds for a number of monthly series. AutoETS is timed on a sample, since it fits each alone."""
    employment = next(panel for panel in panels(None) if panel.name == "us_employment").frame
    real = [
        rows.to_numpy()[-100:] for _, rows in employment.groupby("Series_ID").Employed if len(rows) >= 100
    ]
    random = np.random.default_rng(0)
    for count in (2, 300, 1000, 10_000):
        values = np.resize(real, (count, 100)) * random.normal(1, 0.01, (count, 100))
        index = pd.MultiIndex.from_product(
            [np.arange(count).astype(str), pd.date_range("2010", periods=100, freq="MS")]
        )
        X, start = index.to_frame(index=False, name=["series", "date"]), time.process_time()
        fit = measure(partial(LearnedKernelRegressor(time="date").fit, X, values.ravel()), repeats=1)
        seconds = time.process_time() - start
        if count == 300:
            peer = (
                peer_forecasts(list(values[:TIMED_SERIES]), [12], 24, again=True)["AutoETS"]["seconds"]
                / TIMED_SERIES
            )
        if count > 2:  # The first fit compiles.
            yield [
                f"{count:,}",
                fit.seconds,
                seconds,
                seconds / (count * peer),
                1e6 * seconds / len(X),
                f"{fit.megabytes:.0f}",
            ]


def run(data: Path | None) -> None:
    header = ["Series", "Seconds", "CPU seconds", "Over AutoETS's", "CPU µs a row", "MB"]
    print_table("Fitting monthly series of 100 steps", header, time_rows())
