"""Writing a model's table of effects."""

import sys
from typing import TextIO

import numpy as np

from kerceptron._core.estimator import fitted_state
from kerceptron._data.words import listing
from kerceptron._io.model_files import load
from kerceptron._learned.model.links import TargetLink
from kerceptron._learned.typed_rows import column_profiles
from kerceptron._runtime.output import PathLike
from kerceptron._table_model.csv import open_sheet
from kerceptron._table_model.effects import INTERCEPT, MISSING
from kerceptron._table_model.model import TableModel, estimator_effects
from kerceptron.tables._workflows.sources import check_outputs


def write_effects(path: PathLike, output: PathLike | TextIO) -> list[str]:
    """Write a CSV with a line for the intercept and for each level or knot. Return notices on how to read it."""
    check_outputs([output], [path])
    model = load(path)
    estimator = model.estimator if isinstance(model, TableModel) else model
    table = model.effects() if isinstance(model, TableModel) else estimator_effects(model)
    words: dict[str, list[str]] = {
        key: list(map(str, table[key])) for key in ("column", "class") if key in table
    }
    words["value"] = list(map(_value_text, table["column"], table["value"]))
    with open_sheet(output) as sheet:
        sheet.write_columns(table | words)
    if "relativity" in table:
        notices = ["Multiply the intercept's relativity by that of each column."]
    elif len(classes := getattr(estimator, "classes_", ())) == 2:
        positive = str(classes[getattr(model, "positive_position", 1)])
        notices = [f"The intercept and each column's effect add up to the log odds of {listing([positive])}."]
    else:
        notices = []
    link = getattr(fitted_state(estimator).function, "link", None)
    if isinstance(link, TargetLink):
        bounds = {"below": link.low, "above": link.high}
        notices += [
            f"A result {side} {bound:g} is predicted as {bound:g}."
            for side, bound in bounds.items()
            if abs(bound) < sys.float_info.max and (bound or not link.logarithmic)
        ]
    if texts := [profile.name for profile in column_profiles(estimator) if profile.kind == "text"]:
        notices.append(
            f"The table leaves out the free text in {listing(texts)}. For a table that gives every prediction, "
            "--drop it."
        )
    if share := estimator.interaction_share_:
        notices.append(
            f"The table leaves out interactions, which make {share:.1%} of the model's variance. For a table "
            "that gives every prediction, fit with --no-interactions."
        )
    return notices


def _value_text(column: str, value: object) -> str:
    if value is None:
        return "" if column == INTERCEPT else MISSING
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, "auto"))
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
