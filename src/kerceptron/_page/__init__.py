"""The page: its sources and a record of some runs, joined into one file that needs no network."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from kerceptron import _arguments
from kerceptron._replay.dataset import Notice
from kerceptron._replay.lesson import Lesson

LANGUAGES = ("en", "es")
_SOURCES = Path(__file__).parent
_STYLES = ("base", "layout", "player", "explanations", "story")
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)


def check_language(lang: str) -> str:
    return _arguments.choice("--lang", lang, LANGUAGES)


def page_text(lang: str) -> dict[str, str]:
    return json.loads(_read(f"text/{check_language(lang)}.json"))


def notice_text(notice: Notice, lang: str) -> str:
    """A notice for whoever makes the page, who unlike its readers can act on the advice."""
    text, key = page_text(lang), f"notice.{notice['key']}"
    sentence = text.get(f"{key}.one" if notice.get("count") == 1 else key, text[key]).format_map(notice)
    return f"{sentence} {text.get(f'{key}.advice', '')}".rstrip()


def render_page(lessons: Mapping[str, Lesson], story: Mapping[str, Lesson], lang: str) -> str:
    """The HTML of a page that opens on the first of `lessons`."""
    record = {
        "lang": lang,
        "lessons": {key: asdict(lesson) for key, lesson in lessons.items()},
        "story": {key: asdict(lesson) for key, lesson in story.items()},
        "text": {language: page_text(language) for language in LANGUAGES},
    }
    data = json.dumps(record, separators=(",", ":"), allow_nan=False, default=lambda array: array.tolist())
    # With no "<" in it, a label cannot end the script element or open a comment there.
    data = data.replace("<", "\\u003c")
    parts = {
        "styles": "<style>\n{}</style>".format("".join(_read(f"styles/{name}.css") for name in _STYLES)),
        "diagrams": _read("diagrams.html"),
        "scripts": f'<script id="record" type="application/json">{data}</script>\n'
        f'<script type="module">\n{_joined("main.js", set())}</script>',
    }
    return re.sub(r"<!-- (\w+) -->", lambda slot: parts[slot[1]], _read("page.html"))


def _read(name: str) -> str:
    return (_SOURCES / name).read_text(encoding="utf-8")


def _joined(name: str, included: set[str]) -> str:
    """A module after those it imports. They come to share one scope, so top-level names must be unique."""
    if name in included:
        return ""
    included.add(name)
    source = _read(f"scripts/{name}")
    return "".join(_joined(needed, included) for needed in _IMPORT.findall(source)) + _IMPORT.sub("", source)
