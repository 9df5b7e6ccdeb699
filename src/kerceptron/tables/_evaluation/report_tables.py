"""The lines and tables of a report as text, which the terminal, the page and `inspect` share."""

from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

import numpy as np

from kerceptron._data.words import column_listing, is_number, listing, quantity
from kerceptron._table_model.settings import METRICS
from kerceptron.tables._evaluation.breakdown import Breakdown
from kerceptron.tables._evaluation.forecasts import SeriesCheck
from kerceptron.tables._evaluation.metrics import COVERAGE, ClassScores, NumberScores, Scores

Grid = tuple[str, list[list[str]]]
"""A table's title and its rows of text, the header first."""

LISTED_COLUMNS = 30
_WIDEST_CONFUSION = 12
_HEADINGS = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced",
    "auc": "AUC",
    "f1": "F1 of {positive}",
    "pr_auc": "PR-AUC",
    "log_loss": "Log loss",
    "error_rate": "Errors",
    "expected_error_rate": "Errors expected",
    "positive_rate": "Are {positive}",
    "probability": "Probability",
    "flagged": "Flagged",
    "recall": "Recall",
    "false_alarms": "False alarms",
    "exposure": "Exposure",
    "actual": "Mean actual",
    "predicted": "Mean predicted",
    "bias": "Too high by",
    "loss": "",
    "share_below": "At or below it",
    "actual_over_predicted": "Actual/predicted",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "coverage": f"In the {COVERAGE:.0%} interval",
}
_RATIOS = ("auc", "f1", "pr_auc", "log_loss", "r2", "actual_over_predicted")
# The other figures of a number are amounts, and those of classes are shares.
_SHARES_OF_NUMBERS = ("share_below", "coverage")


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:z.1%}"


def baseline_words(name: str, scores: Scores) -> str:
    if name == "linear_regression" and isinstance(scores, NumberScores) and scores.loss.variance_power:
        return f"{scores.loss.name.capitalize()} GLM"
    return name.replace("_", " ").capitalize()


def model_lines(facts: Mapping[str, Any], most: int) -> dict[str, object]:
    """Return the lines on a model's inputs and rules, from its `facts` in JSON. Each lists `most` columns."""
    get = facts.get
    shares, margins, keys = get("feature_importances") or {}, get("importance_margins") or {}, get("series")
    series = f"one for each {column_listing(keys, most)}" if keys else "one; --series names several"
    return {
        "Numeric": column_listing(facts["numeric"], most),
        "Categorical": column_listing(get("categorical", []), most),
        "Text": column_listing(get("text", []), most),
        "Model": _model_words(**facts["model"]),
        "Series": keys is not None and series,
        "Weights": get("weight") and listing([facts["weight"]]),
        "Exposure": get("exposure")
        and f"{listing([facts['exposure']])}, which multiplies the predicted rate",
        "Constraints": get("constraints") and _constraint_words(facts["constraints"], get("positive")),
        "Relies on": _share_words(shares, margins, min(most, 10)),
        "Cut-off": get("threshold") and f"{facts['positive']!r} from a probability of {facts['threshold']:g}",
    }


def _model_words(estimator: str, **arguments: object) -> str:
    words = (f"{name}={x:.4g}" if isinstance(x, float) else f"{name}={x}" for name, x in arguments.items())
    return ", ".join([estimator, *words])


def _constraint_words(directions: Mapping[str, int], positive: str | None) -> str:
    ways = []
    for verb, sign in (("falls", 1), ("rises", -1)):
        if names := [name for name in directions if directions[name] == sign]:
            ways.append(f"never {verb} as {column_listing(names, 100)} {'rise' if names[1:] else 'rises'}")
    subject = "the prediction" if positive is None else f"the probability of {listing([positive])}"
    return f"{subject} {', and '.join(ways)}"


def _share_words(shares: Mapping[str, float], margins: Mapping[str, float], most: int) -> str:
    """Return the leading columns with their shares, and with 95% margins where there are any."""
    # An older model's importances are all equal where none was above 0.
    if shares and (not any(shares.values()) or (len(shares) > 1 and len(set(shares.values())) == 1)):
        return "no column, since it does no better than a guess"
    leaders = [(name, share) for name, share in list(shares.items())[:most] if share >= 0.005]
    words = ", ".join(f"{name!r} {share_text(share, margins.get(name))}" for name, share in leaders)
    return f"{words} (95% margins)" if margins else words


def share_text(share: float, margin: float | None) -> str:
    return f"{share:.0%}" + ("" if margin is None else f" ± {100 * margin:.0f}")


def _cell(scores: Scores, name: str, value: float | None, spread: float | None, unit: float) -> str:
    """Return a figure and its spread. An amount gets the decimals that suit `unit`."""
    if value is None:
        return "-"
    if name in _RATIOS:
        return f"{value:z.3f}" + ("" if spread is None else f" ± {spread:.3f}")
    if isinstance(scores, NumberScores) and name not in _SHARES_OF_NUMBERS:
        return quantity(value, unit) + ("" if spread is None else f" ± {quantity(spread, unit)}")
    return percent(value) + ("" if spread is None else f" ± {100 * spread:.1f}")


def _headings(scores: Scores, positive: str | None) -> dict[str, str]:
    """Return each figure's heading, in the order of a table's columns."""
    headings = {}
    for name, heading in _HEADINGS.items():
        if name != "loss":
            headings[name] = heading.format(positive=positive)
        elif isinstance(scores, NumberScores):
            headings[scores.loss.figure] = scores.loss.title
    return headings


def comparison_table(method: str, models: Mapping[str, Scores], positive: str | None) -> Grid:
    """Return a row for each model, with the figures that suit the first."""
    ours = next(iter(models.values()))
    first, headings = ours.figures(), _headings(ours, positive)
    known = {name for name, value in first.items() if value is not None}
    if isinstance(ours, ClassScores):
        known -= set() if positive else {"f1"}
    elif ours.loss.figure != "rmse":
        known -= {"mae", "r2"} if ours.loss.share_below is None else {"rmse", "mae", "r2"}
        known.add(ours.loss.figure)  # It keeps its place when it is infinite.
    shown, units = [name for name in headings if name in known], first | {"mae": first.get("rmse")}
    rows = [["", *(headings[name] for name in shown)]]
    for model, scores in models.items():
        get = scores.figures().get
        rows.append(
            [model, *(_cell(ours, key, get(key), get(f"{key}_spread"), units[key] or 0) for key in shown)]
        )
    return method + ("" if ours.spread is None else " (± is the standard deviation between folds)"), rows


def breakdown_table(by: Breakdown, scores: Scores, positive: str | None) -> Grid:
    """Return a row for each group. A mean prediction is shown without its margin."""
    rows = [[by.column, "Rows"], *([group["group"], f"{group['rows']:,}"] for group in by.groups)]
    for name, heading in _headings(scores, positive).items():
        figures = [(group.get(name), group.get(f"{name}_margin")) for group in by.groups]
        if sizes := [max(abs(mean), margin or 0) for mean, margin in figures if mean is not None]:
            # Even the smallest mean, or its margin, gets two significant digits.
            unit = 100 * min(filter(None, sizes), default=1)
            is_stated = name in ("predicted", "probability", "expected_error_rate")
            rows[0].append(heading)
            for row, (mean, margin) in zip(rows[1:], figures, strict=True):
                row.append(_cell(scores, name, mean, None if is_stated else margin, unit))
    return f"By {listing([by.column])}, with 95% margins", rows


def class_table(classes: list[str], scores: ClassScores) -> Grid:
    """Return each class's precision and recall beside its row of the confusion matrix."""
    order = np.argsort(list(map(float, classes)) if all(map(is_number, classes)) else range(len(classes)))
    guesses = order if len(order) <= _WIDEST_CONFUSION else order[:0]
    precision, recall = scores.precision, scores.recall
    rows = [["Class", "Rows", "Precision", "Recall", *(f"as {classes[j]}" for j in guesses)]]
    for i, counts in zip(order, scores.confusion[order], strict=True):
        shares = percent(precision[i]), percent(recall[i])
        rows.append([classes[i], f"{counts.sum():,}", *shares, *(f"{counts[j]:,}" for j in guesses)])
    title = "By class" if scores.weighted is None else "By class, with weighted shares and counts of rows"
    return title if len(guesses) else f"{title} (--json has the confusion table, which is too wide)", rows


def threshold_table(thresholds: list[dict[str, float | None]], positive: str | None) -> Grid:
    shares = ("flagged", "precision", "recall")
    rows = ([f"{row['threshold']:g}", *(percent(row[name]) for name in shares)] for row in thresholds)
    header = ["Threshold", "Rows flagged", "Precision", "Recall"]
    return f"Finding {positive!r} with predict --threshold", [header, *rows]


def forecast_table(check: SeriesCheck) -> Grid:
    rows = [["", "Rows", "Error over it", "Too high by"]]
    for name, count, ratio, bias in map(astuple, filter(None, [check.total, check.typical, *check.worst])):
        rows.append([name, f"{count:,}", "-" if ratio is None else f"{ratio:.2f}", percent(bias)])
    title = f"Absolute errors beside repeating the last {check.baseline.rpartition('_')[2]}"
    return title + (f", with the worst of {check.count:,} series" if check.worst else ""), rows


def importance_table(importance: Mapping[str, tuple[float, float]], metric: str) -> Grid:
    unit = max(fall for fall, _ in importance.values())
    in_units = metric not in (*METRICS["classify"], "r2")

    def amount(value: float) -> str:
        return quantity(value, unit) if in_units else f"{100 * value:.1f}"

    words = metric.upper() if metric in ("rmse", "mae") else metric.replace("_", " ")
    header = ["Shuffled column", f"Rise in {words}" if in_units else "Points lost", ""]
    rows = [[name, amount(fall), f"± {amount(spread)}"] for name, (fall, spread) in importance.items()]
    title = "What each column is worth (± is the standard deviation between shuffles)"
    return title, [header, *rows[:LISTED_COLUMNS]]
