"""`inspect`, `compress` and `effects`: what takes only a saved model, from a table or from Python."""

import sys
from dataclasses import replace
from typing import Any, TextIO

import numpy as np
from sklearn.base import BaseEstimator

from kerceptron._core.compression import compress
from kerceptron._core.estimator import Estimator, fitted_state
from kerceptron._data.words import counted, fact_lines, listing, quantity
from kerceptron._io.model_files import describe, load, save
from kerceptron._learned.estimator import LearnedKernel
from kerceptron._learned.model.links import TargetLink
from kerceptron._learned.typed_rows import column_profiles
from kerceptron._runtime.output import PathLike, check_output
from kerceptron._table_model.answers import task_of
from kerceptron._table_model.csv import open_sheet
from kerceptron._table_model.effects import INTERCEPT, MISSING
from kerceptron._table_model.encoding import names_by_kind
from kerceptron._table_model.learners import describe_estimator
from kerceptron._table_model.model import TableModel, estimator_effects
from kerceptron.tables._evaluation.report_tables import model_lines
from kerceptron.tables._workflows.sources import check_outputs

_TASKS = {"classify": "predicts a class", "regress": "predicts a number", "outliers": "detects outliers"}


def _estimator_of(model: TableModel | BaseEstimator) -> BaseEstimator:
    return model.estimator if isinstance(model, TableModel) else model


def _support_count(estimator: BaseEstimator) -> int | None:
    expansion = fitted_state(estimator).function.expansion if isinstance(estimator, Estimator) else None
    return None if expansion is None else len(expansion.support)


def model_facts(path: PathLike) -> dict[str, Any]:
    """Return what `inspect` says, as JSON values."""
    stored = describe(path)
    model, estimator = stored.model, _estimator_of(stored.model)
    facts: dict[str, Any] = {
        "model": describe_estimator(estimator),
        "task": task_of(estimator) if hasattr(estimator, "predict") else None,
        "classes": [str(label) for label in getattr(estimator, "classes_", ())],
        "features": getattr(estimator, "n_features_in_", None),
        "support_vectors": _support_count(estimator),
        "stop_reason": getattr(estimator, "stop_reason_", None),
        "rows": getattr(estimator, "n_rows_seen_", None),
        "numeric": [str(name) for name in getattr(estimator, "feature_names_in_", ())],
        "format_version": stored.format_version,
        "training_rows_contained": stored.training_rows,
    }
    if isinstance(model, LearnedKernel) and facts["numeric"]:
        facts |= names_by_kind({profile.name: profile.kind for profile in column_profiles(model)})
    if isinstance(model, TableModel):
        facts |= model.facts() | {"rows": model.rows, "accuracy": model.accuracy, "rmse": model.rmse}
        facts["index_base"] = getattr(model.encoding, "base", None)
    return {name: value for name, value in facts.items() if value is not None}


def _contents_words(training_rows: int) -> str:
    if not training_rows:
        return "no training rows"
    return f"{counted(training_rows, 'training row')}, so share it only as you would share the data"


def contents_notice(path: PathLike) -> str:
    return f"It holds {_contents_words(describe(path).training_rows)}."


def facts_text(facts: dict[str, Any]) -> str:
    get, when = facts.get, "on unseen rows, when it was fitted"
    lines = {
        "Task": _TASKS.get(get("task", "")),
        "Label": repr(facts["label"]) if "label" in facts else "not stored, as it was fitted in Python",
        "Classes": listing(facts["classes"], 100),
        **model_lines(facts, 100),
        "Features": get("features"),
        "LIBSVM indices": "index_base" in facts and f"counted from {facts['index_base']}",
        "Learned from": "rows" in facts and counted(facts["rows"], "row"),
        "Accuracy": "accuracy" in facts and f"{facts['accuracy']:.1%} {when}",
        "RMSE": "rmse" in facts and f"{quantity(facts['rmse'], facts['rmse'])} {when}",
        "Stopped": get("stop_reason"),
        "Support vectors": get("support_vectors"),
        "File format": f"version {facts['format_version']}",
        "File holds": _contents_words(facts["training_rows_contained"]),
    }
    return fact_lines({"Model": lines.pop("Model"), **lines})


def compress_file(path: PathLike, budget: int, output: PathLike) -> dict[str, Any]:
    """Save a copy with at most `budget` support vectors, and return the two sizes and their agreement."""
    check_output(output, [path])
    model = load(path)
    before = _estimator_of(model)
    after = compress(before, budget)
    if isinstance(model, TableModel):  # The stored figures were the larger model's.
        labels = model.held_labels and {row: model.held_labels[row] for row in after.support_.tolist()}
        save(replace(model, estimator=after, accuracy=None, rmse=None, held_labels=labels), output)
    else:
        save(after, output)
    return {
        "task": task_of(after),
        "support_vectors_before": _support_count(before),
        "support_vectors": _support_count(after),
        "agreement": fitted_state(after).agreement,
    }


def compression_text(facts: dict[str, Any]) -> str:
    if not (before := facts["support_vectors_before"]):
        return "The model holds no training rows, so the copy is the same model."
    sizes = f"From {before:,} support vectors to {facts['support_vectors']:,}."
    if facts["task"] == "regress":
        return f"{sizes} Against the old predictions, the new have an R² of {facts['agreement']:.4f}."
    return f"{sizes} The two models agree on {facts['agreement']:.1%} of the old support vectors."


def write_effects(path: PathLike, output: PathLike | TextIO) -> list[str]:
    """Write a CSV with a line for the intercept and for each level or knot. Return notices on how to read it."""
    check_outputs([output], [path])
    model = load(path)
    estimator = _estimator_of(model)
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
