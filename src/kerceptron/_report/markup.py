"""HTML as a tree of elements, so that text is escaped wherever it is put."""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

from kerceptron._terminal import printable


def tag(name: str, /, *children: Element | str | None, **attributes: object) -> Element:
    """Return an element, without the children that are None. `class_` is "class", `a_b` is "a-b"."""
    element = Element(name)
    for key, value in attributes.items():
        written = f"{value:.1f}" if isinstance(value, float) else printable(str(value))
        element.set(key.rstrip("_").replace("_", "-"), written)
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + printable(child)
        elif child:
            element.text = (element.text or "") + printable(child)
    return element


def table(title: str, rows: Sequence[Sequence[str]]) -> Element:
    """Return a table whose first row and first column are headings. A wide one scrolls by itself."""
    head = tag("tr", *(tag("th", cell, scope="col") for cell in rows[0]))
    body = (
        tag("tr", tag("th", row[0], scope="row"), *(tag("td", cell) for cell in row[1:])) for row in rows[1:]
    )
    grid = tag("table", tag("thead", head), tag("tbody", *body))
    return tag("div", grid, class_="scrolls", tabindex=0, role="region", aria_label=title or "Figures")


def card(title: str, *content: Element | None, caption: str = "") -> Element:
    return tag(
        "figure",
        tag("h3", title) if title else None,
        *content,
        tag("figcaption", caption) if caption else None,
    )


def section(title: str, lead: str, cards: Iterable[Element], layout: str = "charts") -> Element:
    return tag(
        "section", tag("h2", title), tag("p", lead) if lead else None, tag("div", *cards, class_=layout)
    )
