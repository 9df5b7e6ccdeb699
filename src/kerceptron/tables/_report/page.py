"""The order of the page, and its two forms: a document, and a fragment for a notebook."""

from dataclasses import replace
from html import escape
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from kerceptron._data.words import Private, counted
from kerceptron._runtime.terminal import printable
from kerceptron.tables._evaluation.report import Report
from kerceptron.tables._report.backtest import backtest_card
from kerceptron.tables._report.columns import effects_section, shares_card
from kerceptron.tables._report.markup import card, section, table, tag
from kerceptron.tables._report.quality import FEWEST_ROWS, quality_cards

_STYLES = Path(__file__).with_name("report.css")
_DOCUMENT = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Predicting {label}</title>
<style>body {{ margin: 0 }} @media screen {{ body {{ background: #f6f6f4 }} }}</style>
</head><body><main>{article}</main></body></html>
"""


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
    elif len(held.truth) < 2 * FEWEST_ROWS:
        lead = f"There are no charts of the judged rows, since that takes {2 * FEWEST_ROWS} of them."
    else:
        charts = [backtest_card(report.backtest, held, report.label)] if report.backtest else []
        charts += quality_cards(report, held)
    return section("How well it predicts, and from what", lead, [*charts, shares_card(report)])
