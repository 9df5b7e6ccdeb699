"""The page with 2,000 points: its size, how soon it opens, and its frame rate while it plays.

The classes are noisy, so that every run is as long as the page allows. It needs chromium on PATH.
"""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright
from sklearn.datasets import make_moons

from kerceptron.plots import watch

POINTS, SECONDS = 2000, 3.0
VIEWS = (
    "view=run",
    "view=lift",
    "view=kernel&kernel=poly",
    "view=kernel&kernel=sigmoid",
    "view=kernel&kernel=rbf",
    "view=kernel&kernel=chi2",
    "view=compare&right=rbf",
)

# The second frame begins only once the first has been painted.
_OPENED = (
    "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now()))))"
)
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


def run(data: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        path = Path(folder) / "page.html"
        watch(*make_moons(POINTS, noise=0.35, random_state=0)).save(path)
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        print(
            f"{POINTS:,} points: {path.stat().st_size / 1e6:.2f} MB (target: under 3); chromium {browser.version}"
        )
        print(f"{'':28}{'opens, s':>10}{'at its last step, s':>21}{'frames a second':>17}")
        for view in VIEWS:
            figures = []
            for step, script in ((0, _OPENED), ("end", _OPENED), (1000, _FRAME_RATE)):
                tab = browser.new_page(viewport={"width": 1280, "height": 800})
                tab.goto(f"{path.as_uri()}#{view}&step={step}&speed=60")
                figures.append(tab.evaluate(script, SECONDS))
                tab.close()
            print(f"{view:28}{figures[0] / 1000:10.2f}{figures[1] / 1000:21.2f}{figures[2]:17.0f}")
        print(f"{'target':28}{'under 1':>10}{'under 1':>21}{'at least 30':>17}")
