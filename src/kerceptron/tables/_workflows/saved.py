"""Describing and shrinking a saved model, whether it came from a table or from Python."""

from dataclasses import replace
from typing import Any

from sklearn.base import BaseEstimator

from kerceptron._core.compression import compress
from kerceptron._core.estimator import Estimator, fitted_state
from kerceptron._data.words import counted, fact_lines, listing, quantity
from kerceptron._io.model_files import describe, load, save
from kerceptron._learned.estimator import LearnedKernel
from kerceptron._learned.typed_rows import column_profiles
from kerceptron._runtime.output import PathLike, check_output
from kerceptron._table_model.answers import task_of
from kerceptron._table_model.encoding import names_by_kind
from kerceptron._table_model.learners import describe_estimator
from kerceptron._table_model.model import TableModel
from kerceptron.tables._evaluation.report_tables import model_lines

_TASKS = {"classify": "predicts a class", "regress": "predicts a number", "outliers": "detects outliers"}


def _estimator_of(model: TableModel | BaseEstimator) -> BaseEstimator:
    return model.estimator if isinstance(model, TableModel) else model


def _support_count(estimator: BaseEstimator) -> int | None:
    expansion = fitted_state(estimator).function.expansion if isinstance(estimator, Estimator) else None
    return None if expansion is None else len(expansion.support)


def model_facts(path: PathLike) -> dict[str, Any]:
    """Return what `inspect` says, as JSON values."""
    model = load(path)
    estimator = _estimator_of(model)
    stored = describe(path)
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
