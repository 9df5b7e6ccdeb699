"""HTML as a tree of elements, so that text is escaped wherever it is put."""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

from kerceptron._runtime.terminal import printable

_LETTERS_THAT_FIT = {"past-phone": 44, "past-paper": 110}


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
    """Return a table whose first row and first column are headings.

    Where it would not fit a phone or a sheet of paper, the styles stack each row's cells under their headings.
    """
    head = tag("tr", *(tag("th", cell, scope="col") for cell in rows[0]))
    body = []
    for name, *cells in rows[1:]:
        figures = (
            tag("td", cell, data_heading=top, class_="none" if cell == "-" else "figure")
            for cell, top in zip(cells, rows[0][1:], strict=True)
        )
        body.append(tag("tr", tag("th", name, scope="row"), *figures))
    # A heading wraps between its words, and a figure does not.
    names, *widths = (max(map(len, [*top.split(), *cells])) + 2 for top, *cells in zip(*rows, strict=True))
    longest_word = max((len(word) + 2 for row in rows for word in row[0].split()), default=0)
    letters = min(names, max(24, longest_word)) + sum(widths)
    widest = max(7, *(len(cell) for row in rows[1:] for cell in row[1:]))
    classes = " ".join(["scrolls", *(size for size, most in _LETTERS_THAT_FIT.items() if letters > most)])
    grid = tag("table", tag("thead", head), tag("tbody", *body), style=f"--cell: {widest}ch")
    return tag("div", grid, class_=classes, tabindex=0, role="region", aria_label=title or "Figures")


def card(title: str, *content: Element | None, caption: str = "") -> Element:
    heading, footing = tag("h3", title), tag("figcaption", caption) if caption else None
    return tag("figure", heading, *content, footing)


def section(title: str, lead: str, cards: Iterable[Element], layout: str = "charts") -> Element:
    paragraph = tag("p", lead) if lead else None
    return tag("section", tag("h2", title), paragraph, tag("div", *cards, class_=layout))
