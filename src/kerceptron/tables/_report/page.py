"""The order of the page, and its two forms: a document, and a fragment for a notebook."""

from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from kerceptron._data.words import counted
from kerceptron._learned.losses import Loss
from kerceptron._table_model.model import TableModel
from kerceptron._table_model.notices import Private
from kerceptron._table_model.weights import RowWeights
from kerceptron.tables._evaluation.metrics import NumberScores, Outcomes
from kerceptron.tables._evaluation.report import Report
from kerceptron.tables._report.backtest import backtest_card
from kerceptron.tables._report.columns import effects_section, shares_card
from kerceptron.tables._report.markup import card, section, table, tag
from kerceptron.tables._report.quality import (
    FEWEST_ROWS,
    calibration_card,
    precision_recall_card,
    quantile_card,
    residual_cards,
)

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
    head.append(tag("style", "body { margin: 0 } @media screen { body { background: #f6f6f4 } }"))
    body = tag("body", tag("main", _article(report, model)))
    return f"<!doctype html>\n{tostring(tag('html', head, body, lang='en'), 'unicode', 'html')}\n"


def report_fragment(report: Report, model: TableModel) -> str:
    """Return HTML to put inside another page, whose styles it leaves alone."""
    return tostring(_article(report, model), "unicode", "html")


def _title(report: Report) -> str:
    return f"Predicting {report.label}"


def _article(report: Report, model: TableModel) -> Element:
    styles = Element("style")
    styles.text = _STYLES.read_text("utf-8")
    notices = [tag("li", notice) for notice in _notices_to_share(report.notices)]
    charts, why_not = _quality_cards(report)
    if report.timeline and report.held_out and charts:
        charts.insert(0, backtest_card(report.timeline, report.held_out, report.label))
    if (shares := shares_card(report, model)) is not None:
        charts.append(shares)
    return tag(
        "article",
        styles,
        tag("h1", _title(report)),
        _facts(replace(report, file=Path(report.file).name).facts()),
        section(
            "The figures", "", (card(title, table(title, rows)) for title, rows in report.tables()), "tables"
        ),
        tag("ul", *notices, class_="notices") if notices else None,
        section("How well it predicts, and from what", why_not, charts),
        effects_section(report, model),
        section("What this is a report of", "", [_facts(report.origin)], "origin") if report.origin else None,
        # A notebook would otherwise typeset what lies between two dollar signs.
        class_="kerceptron-report mathjax_ignore tex2jax_ignore",
    )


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


def _quality_cards(report: Report) -> tuple[list[Element], str]:
    """Return the charts of the judged rows, or why there are none."""
    if (held := report.held_out) is None:
        return [], "There are no charts of the judged rows, since only their running figures were kept."
    if len(held.truth) < 2 * FEWEST_ROWS:
        return [], f"There are no charts of the judged rows, since that takes {2 * FEWEST_ROWS} of them."
    if isinstance(report.scores, NumberScores):
        return _number_cards(held, report.scores.loss, report), ""
    cards: list[Element | None] = []
    positive = report.classes.index(report.positive) if report.positive else 1
    if (stated := held.probabilities) is not None and len(report.classes) == 2:
        event = f"were {report.classes[positive]!r}"
        cards.append(calibration_card(stated[:, positive], held.truth == positive, event, held.weight))
    elif stated is not None:
        is_right = held.truth == stated.argmax(axis=1)
        cards.append(calibration_card(stated.max(axis=1), is_right, "were right", held.weight))
    if (scores := held.scores if stated is None else stated) is not None:
        cards.append(
            precision_recall_card(held.truth, held.predicted, scores, report.classes, positive, held.weight)
        )
    return [found for found in cards if found is not None], ""


def _number_cards(held: Outcomes, loss: Loss, report: Report) -> list[Element]:
    if loss.share_below:
        return [quantile_card(held, loss.share_below, report.label)]
    if not loss.variance_power:
        return residual_cards(held, report.label)
    # Most counts and costs lie far from their mean, so only the means of many rows say anything.
    weights = RowWeights(held.weight, held.exposure)
    label = report.label + (f" per {report.exposure}" if report.exposure else "")
    return [
        calibration_card(
            weights.rates(held.predicted), weights.rates(held.truth), label, weights.sample_weight
        )
    ]
