"""The manual's examples run and print what it shows, and its links lead somewhere."""

import re
import sys
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\s*^```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
TOKEN = re.compile(r"-?\d+(?:,\d{3})*(?:\.\d*)?|\w+|\S")


def examples_of(page):
    """Each Python block with its output: the text block right after it, or "" if there is none."""
    return EXAMPLE.findall(page.read_text("utf-8"))


def is_close(printed, shown):
    """Numbers may differ by 2%, or by 1 in the last decimal shown."""
    if not all(re.fullmatch(r"-?\d[\d,]*\.?\d*", token) for token in (printed, shown)):
        return printed == shown
    decimals = len(shown.partition(".")[2])
    printed, shown = float(printed.replace(",", "")), float(shown.replace(",", ""))
    return printed == pytest.approx(shown, rel=0.02, abs=1.001 * 10.0**-decimals if decimals else 0)


def is_as_shown(printed, shown):
    """Blanks do not count, and a last line of "..." stands for the rest of the output."""
    start = shown.removesuffix("\n...\n")
    expected = TOKEN.findall(start)
    tokens = TOKEN.findall(printed)[: None if start == shown else len(expected)]
    return len(tokens) == len(expected) and all(map(is_close, tokens, expected))


@pytest.mark.parametrize(
    ("printed", "shown", "expected"),
    [
        ("R²  0.47 of 1,210", "R² 0.46 of 1,200\n", True),
        ("R² 0.48", "R² 0.46", False),
        ("R² -0.46", "R² 0.46", False),
        ("RMSE 0.46", "R² 0.46", False),
        ("[1]", "[0]", False),
        ("a\nb\n", "a\n", False),
        ("a\nb\n", "a\n...\n", True),
    ],
)
def test_the_tolerance(printed, shown, expected):
    assert is_as_shown(printed, shown) == expected


# The GPU's example needs a card or the simulator, so `cuda/on_device.py` runs it.
GPU_PAGE = ROOT / "docs" / "gpu.md"
EXAMPLES = [
    pytest.param(page, id=page.name, marks=[pytest.mark.slow] if page.name == "other-tools.md" else [])
    for page in PAGES
    if examples_of(page) and page != GPU_PAGE
]


def run_examples(page, namespace, capsys):
    for code, shown in examples_of(page):
        capsys.readouterr()
        exec(compile(code, str(page), "exec"), namespace)
        printed = capsys.readouterr().out
        assert not shown or is_as_shown(printed, shown), f"It printed\n{printed}\nand the page shows\n{shown}"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    # MLflow reports to nobody, and logs to a local folder.
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "mlruns").as_uri())
    script = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", script)
    run_examples(page, vars(script), capsys)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
