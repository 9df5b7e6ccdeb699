"""The chart of a forecast against what happened."""

from xml.etree.ElementTree import Element

import numpy as np

from kerceptron._table_model.encoding import stored_values
from kerceptron.tables._evaluation.breakdown import FEWEST_ROWS, pooled_runs
from kerceptron.tables._evaluation.forecasts import Backtest
from kerceptron.tables._evaluation.metrics import COVERAGE, Outcomes, group_means
from kerceptron.tables._report.axes import Axis, Unit
from kerceptron.tables._report.charts import Plot, legend
from kerceptron.tables._report.markup import card

# The chart has at most so many points for the judged rows, and goes back twice as far as they reach ahead.
_MOST_POINTS, _HISTORY = 60, 2


def backtest_card(backtest: Backtest, held: Outcomes, label: str) -> Element:
    """Return the label's mean through time, with the forecast and its interval over the judged rows."""
    past, future = stored_values(backtest.earlier), stored_values(backtest.later)
    split = past.max()
    recent = past >= min(split - _HISTORY * (future.max() - split), np.sort(past)[-FEWEST_ROWS:][0])
    step = -(-len(np.unique(future)) // _MOST_POINTS)
    weights = np.ones(len(past)) if backtest.weights is None else backtest.weights
    then, known = _means_by_time(past[recent], [backtest.labels[recent]], weights[recent], step)
    bounds = [] if held.interval is None else list(held.interval.T)
    series = [held.truth, held.predicted, *bounds]
    when, actual, forecast, *band = _means_by_time(future, series, held.weights, step)

    unit: Unit = "date" if backtest.later.kind == "date" else "number"
    across = Axis.around(backtest.later.name, np.append(then, when), unit, margin=0.02)
    up = Axis.around(label, np.concatenate([known, actual, forecast, *band]))
    plot = Plot("Backtest", across, up)
    caption = "The forecast comes from the rows before the upright line."
    if band:
        plot.band(when, band[0], band[1], "s1")
        caption += f" The band is a row's {COVERAGE:.0%} interval."
    if len(when) < len(future):
        caption += f" Each point is a mean of about {round(len(future) / len(when)):,} rows."
    plot.line([split, split], [up.low, up.high], "guide")
    plot.line(np.append(then, when), np.append(known, actual), "s0 thin")
    plot.line(when, forecast, "s1 thin")
    if len(when) == 1:
        plot.dots(when, forecast, "s1")
    return card("Backtest", plot.svg, legend(["What happened", "Forecast"]), caption=caption)


def _means_by_time(
    times: np.ndarray, series: list[np.ndarray], weights: np.ndarray, step: int
) -> list[np.ndarray]:
    """Return the mean time of each run of `step` different times or more, and then each series' means over those runs."""
    places = np.unique(times, return_inverse=True)[1] // step
    runs = pooled_runs(np.bincount(places))[places]
    return [group_means(runs, values, weights) for values in (times, *series)]
