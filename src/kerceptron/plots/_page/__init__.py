"""The page: its sources and some lessons, joined into one file that needs no network.

The page computes every run itself. Under `scripts`:

- `perceptron.js`, `hulls.js`, `smo.js`, `reasons.js`: the two rules, the widest margin, and whether a boundary
  exists. `tests/plots/page/test_rules.py` holds them to the library's, update for update.
- `state.js`, `address.js`, `lesson.js`, `runs.js`: the reader's choices, their link, the exercise and its runs.
- `screen.js`, `*-view.js`: the page for a state. `*-task.js`, `marking.js`: the questions of Practice.
  `hand-sized.js` keeps their numbers small, and `expression.js` parses their answers.
- `*controls.js`, `editing.js`: changes of state.

By hand 0.1 + 0.2 - 0.3 is a tie, so an exercise is scaled to whole numbers, which are exact while scores stay under
2⁵³. A kernel's score is zero when under 1e-14 of its terms' summed sizes. Where no line splits the classes, SMO solves
C=10 on standardised points, scaling the axes apart only if the picture does. The RBF margin has C=1e6 if the kernel
perceptron split the classes, and otherwise 10. `FIELDS` in `state.js` lists every field of a link.

The modules end up in one scope, so import names with `{ }` and keep top-level names unique. Under `text`, a
formula stands between backticks. Many browser tests are marked `slow`: after a change, run all of `tests/plots/page`.
"""

import json
import re
from pathlib import Path

from kerceptron._runtime import arguments
from kerceptron.plots._lessons.dataset import Notice
from kerceptron.plots._lessons.lesson import Lesson, built_in_lessons

LANGUAGES = ("en", "es")
_SOURCES = Path(__file__).parent
_STYLES = ("base", "layout", "player", "explanations", "forms", "story", "slide")
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)


def check_language(lang: str) -> str:
    return arguments.choice("--lang", lang, LANGUAGES)


def page_text(lang: str) -> dict[str, str]:
    return json.loads(_read(f"text/{check_language(lang)}.json"))


def notice_text(notice: Notice, lang: str) -> str:
    """Return a notice as a sentence for the command line, followed by the flag that changes it, if any."""
    text, key = page_text(lang), f"notice.{notice['key']}"
    form = f"{key}.sample" if notice.get("sampled") else key
    if notice.get("count") == 1 and f"{form}.one" in text:
        form = f"{form}.one"
    sentence = text[form].format_map(notice)
    return f"{sentence} {text.get(f'{key}.advice', '')}".rstrip()


def render_page(name: str, lesson: Lesson, lang: str) -> str:
    """Return the HTML of a page that opens on this lesson, and also holds the built-in ones."""
    others = {key: other for key, other in built_in_lessons().items() if key != name}
    record = {
        "lang": lang,
        "lessons": {name: lesson, **others},
        # The story's text describes the rings under their usual settings.
        "rings": built_in_lessons()["circles"],
        "text": {language: page_text(language) for language in LANGUAGES},
    }
    data = json.dumps(record, separators=(",", ":"), allow_nan=False, default=lambda array: array.tolist())
    # With no "<" in it, a label cannot end the script element or open a comment there.
    data = data.replace("<", "\\u003c")
    parts = {
        "styles": "<style>\n{}</style>".format("".join(_read(f"styles/{name}.css") for name in _STYLES)),
        "diagrams": _read("diagrams.html"),
        "scripts": f'<script id="record" type="application/json">{data}</script>\n'
        f'<script type="module">\n{joined_scripts("main.js")}</script>',
    }
    return re.sub(r"<!-- (\w+) -->", lambda slot: parts[slot[1]], _read("page.html"))


def joined_scripts(*names: str) -> str:
    """Return these modules, each after those it imports, as one. Top-level names must therefore be unique."""
    sources: dict[str, str] = {}

    def include(name: str) -> None:
        if name not in sources:
            for needed in _IMPORT.findall(source := _read(f"scripts/{name}")):
                include(needed)
            sources[name] = _IMPORT.sub("", source)

    for name in names:
        include(name)
    return "".join(sources.values())


def _read(name: str) -> str:
    return (_SOURCES / name).read_text(encoding="utf-8")
