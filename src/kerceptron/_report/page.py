"""The order of the page, and its two forms: a document, and a fragment for a notebook."""

from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from kerceptron._evaluation.report import Report
from kerceptron._report.columns import effects_section, relevance_card, relevance_of
from kerceptron._report.markup import card, section, table, tag
from kerceptron._report.quality import FEWEST_ROWS, calibration_card, precision_recall_card, residual_cards
from kerceptron._tables.model import TableModel

_STYLES = Path(__file__).with_name("report.css")


def report_page(report: Report, model: TableModel) -> str:
    """Return a whole HTML document."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag(
            "meta",
            http_equiv="Content-Security-Policy",
            content="default-src 'none'; style-src 'unsafe-inline'",
        ),
        tag("title", _title(report)),
    )
    body = tag("body", tag("main", _article(report, model)), style="margin: 0; background: #f6f6f4")
    return f"<!doctype html>\n{tostring(tag('html', head, body, lang='en'), 'unicode', 'html')}\n"


def report_fragment(report: Report, model: TableModel) -> str:
    """Return HTML to put inside another page, whose styles it leaves alone."""
    return tostring(_article(report, model), "unicode", "html")


def _title(report: Report) -> str:
    return f"Predicting {report.label}"


def _article(report: Report, model: TableModel) -> Element:
    styles = Element("style")
    styles.text = _STYLES.read_text("utf-8")
    facts = (part for name, fact in report.facts().items() for part in (tag("dt", name), tag("dd", fact)))
    notices = [tag("li", notice) for notice in report.notices]
    (charts, why_not), shares = _quality_cards(report), relevance_of(report, model)
    if shares:
        charts.append(relevance_card(shares, report))
    return tag(
        "article",
        styles,
        tag("h1", _title(report)),
        tag("dl", *facts, class_="facts"),
        section(
            "The figures", "", (card(title, table(title, rows)) for title, rows in report.tables()), "tables"
        ),
        tag("ul", *notices, class_="notices") if notices else None,
        section("How well it predicts, and from what", why_not, charts),
        effects_section(shares, report, model),
        # A notebook would otherwise typeset what lies between two dollar signs.
        class_="kerceptron-report mathjax_ignore tex2jax_ignore",
    )


def _quality_cards(report: Report) -> tuple[list[Element], str]:
    """Return the charts of the judged rows, or why there are none."""
    if (held := report.held_out) is None:
        return [], "There are no charts of the judged rows, since only their running figures were kept."
    if len(held.truth) < 2 * FEWEST_ROWS:
        return [], f"There are no charts of the judged rows, since that takes {2 * FEWEST_ROWS} of them."
    if not report.classes:
        return residual_cards(held.truth, held.predicted, report.label), ""
    cards: list[Element | None] = []
    positive = report.classes.index(report.positive) if report.positive else 1
    if (stated := held.probabilities) is not None and len(report.classes) == 2:
        event = f"were {report.classes[positive]!r}"
        cards.append(calibration_card(stated[:, positive], held.truth == positive, event))
    elif stated is not None:
        cards.append(calibration_card(stated.max(axis=1), held.truth == stated.argmax(axis=1), "were right"))
    if (scores := held.scores if stated is None else stated) is not None:
        cards.append(precision_recall_card(held.truth, held.predicted, scores, report.classes, positive))
    return [found for found in cards if found is not None], ""
