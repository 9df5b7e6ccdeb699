"""Describing and shrinking a saved model, whether it came from a table or from Python."""

from dataclasses import replace
from typing import Any

import kerceptron
from kerceptron._output import PathLike, check_output
from kerceptron._tables.encoding import SparseEncoding
from kerceptron._tables.learners import describe_estimator
from kerceptron._tables.model import TableModel
from kerceptron._tables.report import fact_lines, model_words
from kerceptron._tables.words import column_listing, counted, listing


def _stored(path: PathLike) -> Any:
    from kerceptron._model_files import describe  # That package imports this one's dataclasses.

    return describe(path)


def _estimator_of(model: Any) -> Any:
    return model.estimator if isinstance(model, TableModel) else model


def _support_count(estimator: Any) -> int | None:
    return estimator.support_vectors_.shape[0] if hasattr(estimator, "support_vectors_") else None


def model_facts(path: PathLike) -> dict[str, Any]:
    """What `inspect` says, as JSON values."""
    model = kerceptron.load(path)
    estimator = _estimator_of(model)
    stored = _stored(path)
    facts = {
        "model": describe_estimator(estimator),
        "classes": [str(label) for label in getattr(estimator, "classes_", ())],
        "features": getattr(estimator, "n_features_in_", None),
        "support_vectors": _support_count(estimator),
        "stop_reason": getattr(estimator, "stop_reason_", None),
        "rows": getattr(estimator, "n_rows_seen_", None),
        "numeric": [str(name) for name in getattr(estimator, "feature_names_in_", ())],
        "format_version": stored.format_version,
        "training_rows_contained": stored.training_rows,
    }
    if isinstance(model, TableModel):
        facts |= {
            "rows": model.rows,
            "accuracy": model.accuracy,
            "label": model.layout.label,
            "numeric": model.encoding.numeric_names,
            "categorical": model.encoding.categorical_names,
            "index_base": model.encoding.base if isinstance(model.encoding, SparseEncoding) else None,
            "positive": model.cutoff and model.cutoff.positive,
            "threshold": model.cutoff and model.cutoff.threshold,
        }
    return {name: value for name, value in facts.items() if value is not None}


def _contents_words(training_rows: int) -> str:
    if not training_rows:
        return "no training rows"
    return f"{counted(training_rows, 'training row')}, so share it only as you would share the data"


def saved_notice(path: PathLike) -> str:
    return f"Saved {path}. It holds {_contents_words(_stored(path).training_rows)}."


def facts_text(facts: dict[str, Any]) -> str:
    get = facts.get
    return fact_lines(
        {
            "Model": model_words(facts["model"]),
            "Label": repr(facts["label"]) if "label" in facts else "not stored, as it was fitted in Python",
            "Classes": listing(facts["classes"], 100),
            "Numeric": column_listing(facts["numeric"], 100),
            "Categorical": listing(get("categorical", ()), 100),
            "Features": get("features"),
            "LIBSVM indices": "index_base" in facts and f"counted from {facts['index_base']}",
            "Cut-off": "threshold" in facts
            and f"{facts['positive']!r} from a probability of {facts['threshold']:g}",
            "Learned from": "rows" in facts and counted(facts["rows"], "row"),
            "Accuracy": "accuracy" in facts and f"{facts['accuracy']:.1%} on unseen rows, when it was fitted",
            "Stopped": get("stop_reason"),
            "Support vectors": get("support_vectors"),
            "File format": f"version {facts['format_version']}",
            "File holds": _contents_words(facts["training_rows_contained"]),
        }
    )


def compress_file(path: PathLike, budget: int, output: PathLike) -> dict[str, Any]:
    """Save a copy with at most `budget` support vectors, and say how it compares."""
    check_output(output, [path])
    model = kerceptron.load(path)
    before = _estimator_of(model)
    after = kerceptron.compress(before, budget)
    # The stored accuracy was the larger model's.
    kerceptron.save(replace(model, estimator=after, accuracy=None) if model is not before else after, output)
    return {
        "support_vectors_before": _support_count(before),
        "support_vectors": _support_count(after),
        "agreement": float(after.agreement_),
    }
