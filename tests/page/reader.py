"""Reading the page as a person does: by what it shows."""

import re
from urllib.parse import parse_qsl

_PICTURES = "[...document.querySelectorAll('canvas')].filter(c => c.clientWidth).map(c => c.toDataURL())"


def numbers_in(text):
    return [float(part) for part in re.findall(r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?", text.replace("−", "-"))]


class Reader:
    def __init__(self, tab, path):
        self.tab, self.path, self.complaints = tab, path, []
        tab.on("console", lambda message: self.complaints.append(message.text))
        tab.on("pageerror", lambda error: self.complaints.append(str(error)))
        tab.on("dialog", lambda dialog: (self.complaints.append(dialog.message), dialog.dismiss()))
        tab.on(
            "request", lambda request: request.is_navigation_request() or self.complaints.append(request.url)
        )

    def open(self, address="", path=None):
        self.path = path or self.path
        self.tab.goto(f"{self.path.as_uri()}#{address}")

    def go(self, address):
        """Edit the address, as a link to another view of the same page does."""
        script = """address => new Promise(done => {
            if (location.hash === '#' + address) done();
            addEventListener('hashchange', () => done(), {once: true});
            location.hash = address;
        })"""
        self.tab.evaluate(script, address)

    def press(self, *keys):
        for key in keys:
            self.tab.keyboard.press(key)

    def text(self, selector="body"):
        return self.tab.evaluate("selector => document.querySelector(selector).innerText", selector)

    def numbers(self, card):
        """The named numbers of a card. Those that share a name are listed together."""
        script = "id => [...document.querySelectorAll(`#${id} [data-name]`)].map(n => [n.dataset.name, n.innerText])"
        found = {}
        for name, text in self.tab.evaluate(script, card):
            found.setdefault(name, []).extend(numbers_in(text))
        return found

    def address(self):
        return dict(parse_qsl(self.tab.evaluate("location.hash.slice(1)")))

    def pictures(self):
        return self.tab.evaluate(_PICTURES)

    def everything(self):
        return self.text(), self.pictures(), self.address()
