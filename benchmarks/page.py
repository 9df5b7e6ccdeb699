"""The page: its size, its answer to a moved point, and its frame rate while it plays.

The classes are noisy, so that runs are as long as the page allows. It needs chromium on PATH, which draws
in software. `python -m benchmarks.page moving playing` runs either section alone.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright
from sklearn.datasets import make_moons

from benchmarks.harness import print_table
from kerceptron.plots import watch

MOVED_POINTS, MOVES = 200, 12
PLAYED_POINTS, SECONDS = 2000, 2.0
KERNELS = ("linear", "poly", "sigmoid", "rbf", "laplacian", "chi2")
MILLISECONDS = {"line": 100, "margin": 100, "lift": 100, **dict.fromkeys((*KERNELS, "margin_rbf"), 300)}
VIEWS = (
    "view=run",
    "view=lift",
    *(f"view=kernel&kernel={kernel}" for kernel in KERNELS),
    "view=compare&right=rbf",
    "view=draw",
)

# A task that is posted from a frame's callback runs once that frame has been painted.
_PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
_OPENED = f"async () => {{ await {_PAINTED}; return performance.now(); }}"
# An arrow key moves the chosen point, as a drag does. The time runs until the new picture is painted.
_MOVE = f"""async key => {{
    const before = location.hash, start = performance.now();
    document.getElementById('draw-plane').dispatchEvent(new KeyboardEvent('keydown', {{key}}));
    await {_PAINTED};
    if (location.hash === before) throw new Error('The point did not move.');
    return performance.now() - start;
}}"""
# A frame counts only if it shows a new step.
_FRAME_RATE = """seconds => new Promise(done => {
    const scrub = document.getElementById('scrub'), start = performance.now(), steps = new Set();
    document.getElementById('play').click();
    const count = () => {
        steps.add(scrub.value);
        const elapsed = (performance.now() - start) / 1000;
        if (elapsed < seconds) requestAnimationFrame(count);
        else done(steps.size / elapsed);
    };
    requestAnimationFrame(count);
})"""


def _noisy_page(folder: Path, points: int) -> Path:
    path = folder / f"{points}.html"
    watch(*make_moons(points, noise=0.35, random_state=0)).save(path)
    return path


def _open(tab: Page, path: Path, address: str) -> float:
    """Return the seconds until the first picture."""
    tab.goto("about:blank")
    tab.goto(f"{path.as_uri()}#{address}")
    return tab.evaluate(_OPENED) / 1000


def moving(tab: Page, folder: Path) -> None:
    path = _noisy_page(folder, MOVED_POINTS)

    def rows() -> Iterator[tuple]:
        for model, target in MILLISECONDS.items():
            _open(tab, path, f"view=draw&step=end&point=1&model={model}")
            times = [tab.evaluate(_MOVE, ("ArrowUp", "ArrowRight")[move % 2]) for move in range(MOVES)]
            yield model, min(times), float(np.median(times)), max(times), f"under {target}"

    title = f"From moving one of {MOVED_POINTS} points to the new picture, in ms, over {MOVES} moves"
    print_table(title, ("model", "best", "median", "worst", "target"), rows())


def playing(tab: Page, folder: Path) -> None:
    path = _noisy_page(folder, PLAYED_POINTS)

    def rows() -> Iterator[tuple]:
        for view in VIEWS:
            opens, rates = _open(tab, path, f"{view}&step=end"), []
            for step in (0, 1800):
                _open(tab, path, f"{view}&step={step}&speed=60")
                rates.append(tab.evaluate(_FRAME_RATE, SECONDS))
            yield view, opens, *map(float, rates), "at least 30"

    title = (
        f"Playing {PLAYED_POINTS:,} points. The file has {path.stat().st_size / 1e6:.2f} MB (target: under 2)"
    )
    header = ("view", "opens at its end, s", "frames a second, early", "late", "target")
    print_table(title, header, rows())


SECTIONS = {"moving": moving, "playing": playing}


def run(data: Path | None, sections: tuple[str, ...] = tuple(SECTIONS)) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        print(f"chromium {browser.version}, 1280 x 800")
        tab = browser.new_page(viewport={"width": 1280, "height": 800})
        for name in sections:
            SECTIONS[name](tab, Path(folder))


if __name__ == "__main__":
    run(None, tuple(sys.argv[1:] or SECTIONS))
