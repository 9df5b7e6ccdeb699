"""Sphinx's settings for `make docs`."""

import re

from kerceptron import __version__

project, release = "Kerceptron", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]
html_theme, html_title, html_show_copyright = "furo", "Kerceptron", False
myst_heading_anchors = 3
default_role = "code"
autodoc_typehints, autodoc_member_order = "none", "bysource"
autodoc_default_options = {"members": True, "imported-members": True, "inherited-members": "BaseEstimator"}


def _is_noise(app, what, name, thing, skip, options):
    """scikit-learn documents what is its own, and of a result only the documented attributes are public."""
    is_result = getattr(thing, "__qualname__", "").startswith(("Report.", "Page."))
    is_foreign = (getattr(thing, "__module__", None) or "").startswith("sklearn")
    return skip or is_foreign or name.endswith("_request") or (is_result and name not in ("as_dict", "save"))


def _with_definition_lists(app, what, name, thing, options, lines):
    """The docstrings' sections hold "name : meaning" lines, which become Sphinx's definition lists."""
    text = re.sub(r"^(\w[\w ]*)\n-{3,}$", r".. rubric:: \1\n", "\n".join(lines), flags=re.MULTILINE)
    lines[:] = re.sub(r"^([\w*][\w, *]*) : ", r"\n``\1``\n    ", text, flags=re.MULTILINE).splitlines()


def setup(app):
    app.connect("autodoc-skip-member", _is_noise)
    app.connect("autodoc-process-docstring", _with_definition_lists)
