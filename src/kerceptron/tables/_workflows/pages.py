"""A report's page: written to a file, and shown in a notebook."""

import hashlib
import os
import shlex
from collections.abc import Mapping
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kerceptron import __version__
from kerceptron._data.reading import ReadOptions
from kerceptron._data.words import private
from kerceptron._runtime.output import PathLike, atomic_path
from kerceptron._table_model.settings import flag
from kerceptron.tables._evaluation.report import Report
from kerceptron.tables._report.page import report_fragment, report_page

# A larger file is read again for its hash only if a page is asked for.
_ALWAYS_HASHED_BYTES = 2**24


def with_page(
    report: Report,
    path: PathLike | None,
    command: str,
    files: Mapping[str, Any],
    options: Mapping[str, Any],
    read: ReadOptions | None,
) -> Report:
    """Return a report that can draw itself in a notebook, and write its page to `path` if there is one.

    The page gives the `command` with the `options` that were typed, and the `files` that were read, by their roles.
    """
    words = [*map(_name_of, files.values()), *_flags({**options, **asdict(read or ReadOptions())})]
    origin = {
        "Made": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC, by Kerceptron {__version__}",
        **{role: _file_words(file, hashed=path is not None) for role, file in files.items()},
        "Command": shlex.join(["kerceptron", command, *words]),
    }
    seed = getattr(report.model.estimator, "random_state", None)
    if isinstance(seed, int) and "seed" not in options:
        origin["Seed"] = str(seed)
    report = replace(report, origin=origin, draw=report_fragment)
    if path is not None:
        with atomic_path(path) as draft:
            draft.write_text(report_page(report), encoding="utf-8")
        report.notices.extend(private([f"Wrote {path}."], f"Wrote {Path(path).name}."))
    return report


def _name_of(file: Any) -> str:
    """Return a file's name without its folders, which may name a user or a client."""
    return Path(file).name if isinstance(file, str | os.PathLike) else type(file).__name__


def _file_words(file: Any, *, hashed: bool) -> str:
    """Return a file's name and SHA-256, or what stood in its place."""
    if not isinstance(file, str | os.PathLike):
        return f"a {type(file).__name__} in memory, so there is no hash"
    if file == "-" or not (path := Path(file)).is_file():
        return f"{'standard input' if file == '-' else _name_of(file)}, which is no plain file, so there is no hash"
    if not hashed and path.stat().st_size > _ALWAYS_HASHED_BYTES:
        return path.name
    with path.open("rb") as stream:
        return f"{path.name}, SHA-256 {hashlib.file_digest(stream, 'sha256').hexdigest()}"


def _flags(options: Mapping[str, Any]) -> list[str]:
    """Return options as they would be typed.

    >>> shlex.join(_flags({"drop": ["a b", 3], "tune": True, "header": False, "class_weight": {"yes": 5}}))
    "--drop 'a b' --drop 3 --tune --no-header --class-weight yes=5"
    """
    words = []
    for name, value in options.items():
        if value is True or (name in ("header", "interactions") and value is False):
            words.append(flag(name if value else f"no_{name}"))
        elif isinstance(value, Mapping):
            words += [word for label in value for word in (flag(name), f"{label}={value[label]}")]
        elif value is not None and value is not False:
            value = _name_of(value) if name == "resume" else value
            for one in value if isinstance(value, list | tuple) else [value]:
                words += [flag(name), str(one).removesuffix(".0") if isinstance(one, float) else str(one)]
    return words
