"""Reading the page as a person does: by what it shows."""

import itertools
import re
from urllib.parse import parse_qsl

_VISITS = itertools.count()
# A hash of each canvas, read from a copy: Chromium warns when one canvas is read again and again.
_PICTURES = """[...document.querySelectorAll('canvas')].filter(c => c.clientWidth).map(canvas => {
    const {width, height} = canvas, pen = new OffscreenCanvas(width, height).getContext('2d');
    pen.drawImage(canvas, 0, 0);
    const pixels = new Int32Array(pen.getImageData(0, 0, width, height).data.buffer);
    return pixels.reduce((hash, pixel) => Math.imul(hash ^ (hash >>> 15) ^ pixel, 16777619), 1);
})"""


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
        """Load the page afresh. A new query makes the browser do so, where a new address alone would not."""
        self.tab.goto(f"{(path or self.path).as_uri()}?{next(_VISITS)}#{address}")

    def go(self, address):
        """Edit the address, as a link to another view of the same page does."""
        self.tour([address], "null")

    def tour(self, addresses, expression):
        """Go to each address in turn, and return the value of a JavaScript expression at each."""
        script = """async addresses => {
            const seen = [];
            for (const address of addresses) {
                await new Promise(done => {
                    if (location.hash === '#' + address) done();
                    addEventListener('hashchange', () => done(), {once: true});
                    location.hash = address;
                });
                seen.push(EXPRESSION);
            }
            return seen;
        }"""
        return self.tab.evaluate(script.replace("EXPRESSION", expression), addresses)

    def press(self, *keys):
        for key in keys:
            self.tab.keyboard.press(key)

    def type(self, selector, text):
        """Replace what a box holds, key by key."""
        self.tab.focus(selector)
        self.press("Control+a")
        self.tab.keyboard.type(text)

    def paste(self, text):
        script = """text => {
            document.querySelector('details').open = true;
            document.getElementById('pasted').value = text;
            document.getElementById('use-rows').click();
        }"""
        self.tab.evaluate(script, text)

    def text(self, selector="body"):
        text = self.tab.evaluate("selector => document.querySelector(selector).innerText", selector)
        return text.replace("\N{NO-BREAK SPACE}", " ")

    def numbers(self, card):
        """The named numbers of a card. Those that share a name are listed together."""
        script = "id => [...document.querySelectorAll(`#${id} [data-name]`)].map(n => [n.dataset.name, n.innerText])"
        found = {}
        for name, text in self.tab.evaluate(script, card):
            found.setdefault(name, []).extend(numbers_in(text))
        return found

    def address(self):
        return dict(parse_qsl(self.tab.evaluate("location.hash.slice(1)")))

    def shared_link(self):
        """Press Copy link. The link appears only once the clipboard has answered."""
        self.tab.click("#share")
        self.tab.wait_for_selector("#link")
        return self.tab.input_value("#link")

    def points(self):
        """The drawing in the address, as rows of x₁, x₂ and y."""
        return [numbers_in(row) for row in self.address()["points"].split(";")[:-1]]

    def spot(self, x, y):
        """Where a place of the empty plane, which runs from −5 to 5, is on the screen."""
        box = self.tab.locator("#draw-plane").bounding_box()
        side = box["width"] - 54
        return box["x"] + 48 + side * (x + 5) / 10, box["y"] + 6 + side * (5 - y) / 10

    def drag(self, start, end):
        self.tab.mouse.move(*self.spot(*start))
        self.tab.mouse.down()
        self.tab.mouse.move(*self.spot(*end), steps=3)
        self.tab.mouse.up()

    def out_of_sight(self, selector):
        """The text of each such element that is not wholly between the window's top and the player."""
        script = """selector => [...document.querySelectorAll(selector)].filter(node => {
            const {top, bottom} = node.getBoundingClientRect();
            return top < -1 || bottom > innerHeight - document.querySelector('footer').offsetHeight + 1;
        }).map(node => node.id || node.innerText)"""
        return self.tab.evaluate(script, selector)

    def pictures(self):
        return self.tab.evaluate(_PICTURES)

    def everything(self):
        return self.text(), self.pictures(), self.address()
