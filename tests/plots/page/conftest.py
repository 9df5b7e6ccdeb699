import shutil

import pytest

from kerceptron.plots import watch
from tests.plots.page.reader import Reader


@pytest.fixture(scope="module")
def tab():
    """One for each module: Playwright keeps an event loop running in this thread, which would upset other tests."""
    playwright = pytest.importorskip("playwright.sync_api", reason="the page's browser tests need Playwright")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("the page's browser tests need chromium on PATH (apt-get install chromium)")
    with playwright.sync_playwright() as driver:
        # Without a card, Chromium would emulate one, which is far slower than drawing directly.
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        tab = browser.new_page()
        tab.set_default_timeout(20_000)
        yield tab


@pytest.fixture(scope="session")
def examples_page(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "examples.html"
    watch("blobs").save(path)
    return path


@pytest.fixture(scope="module")
def shared_reader(tab, examples_page):
    return Reader(tab, examples_page)


@pytest.fixture
def reader(shared_reader):
    """Every test that reads the page also fails on a console message or a request."""
    shared_reader.tab.set_viewport_size({"width": 1280, "height": 800})
    yield shared_reader
    complaints, shared_reader.complaints = shared_reader.complaints, []
    assert complaints == []
