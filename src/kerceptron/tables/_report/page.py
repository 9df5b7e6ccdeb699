"""A report's page, as a document and as a fragment for a notebook: its order, and what it says of its origin."""

import hashlib
import os
import shlex
from collections.abc import Mapping
from dataclasses import asdict, replace
from datetime import UTC, datetime
from html import escape
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

from kerceptron import __version__
from kerceptron._data.reading import ReadOptions
from kerceptron._data.words import Private, counted, private
from kerceptron._runtime.output import PathLike, atomic_path
from kerceptron._runtime.terminal import printable
from kerceptron._table_model.settings import flag
from kerceptron.tables._evaluation.report import Report
from kerceptron.tables._report.columns import effects_section, shares_card
from kerceptron.tables._report.markup import card, section, table, tag
from kerceptron.tables._report.quality import FEWEST_GROUPED, backtest_card, quality_cards

_STYLES = Path(__file__).with_name("report.css")
_DOCUMENT = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Predicting {label}</title>
<style>body {{ margin: 0 }} @media screen {{ body {{ background: #f6f6f4 }} }}</style>
</head><body><main>{article}</main></body></html>
"""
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


def report_page(report: Report) -> str:
    """Return a whole HTML document."""
    return _DOCUMENT.format(label=escape(printable(report.label)), article=report_fragment(report))


def report_fragment(report: Report) -> str:
    """Return HTML to put inside another page, whose styles it leaves alone."""
    styles = Element("style")
    styles.text = _STYLES.read_text("utf-8")
    notices = [tag("li", notice) for notice in _notices_to_share(report.notices)]
    tables = (card(title, table(title, rows)) for title, rows in report.tables())
    article = tag(
        "article",
        styles,
        tag("h1", f"Predicting {report.label}"),
        _facts(replace(report, file=Path(report.file).name).facts()),
        section("The figures", "", tables, "tables"),
        tag("ul", *notices, class_="notices") if notices else None,
        _quality_section(report),
        effects_section(report),
        section("What this is a report of", "", [_facts(report.origin)], "origin") if report.origin else None,
        # A notebook would otherwise typeset what lies between two dollar signs.
        class_="kerceptron-report mathjax_ignore tex2jax_ignore",
    )
    return tostring(article, "unicode", "html")


def _notices_to_share(notices: list[str]) -> list[str]:
    shown = [notice.summary if isinstance(notice, Private) else notice for notice in notices]
    if withheld := shown.count(None):
        shown.append(
            f"Left out, since they may quote the file: {counted(withheld, 'note')} that the command printed."
        )
    return list(dict.fromkeys(filter(None, shown)))


def _facts(facts: dict[str, str]) -> Element:
    lines = (part for name, fact in facts.items() for part in (tag("dt", name), tag("dd", fact)))
    return tag("dl", *lines, class_="facts")


def _quality_section(report: Report) -> Element:
    charts, lead = [], ""
    if (held := report.held_out) is None:
        lead = "There are no charts of the judged rows, since only their running figures were kept."
    elif len(held.truth) < 2 * FEWEST_GROUPED:
        lead = f"There are no charts of the judged rows, since that takes {2 * FEWEST_GROUPED} of them."
    else:
        charts = [backtest_card(report.backtest, held, report.label)] if report.backtest else []
        charts += quality_cards(report, held)
    return section("How well it predicts, and from what", lead, [*charts, shares_card(report)])
