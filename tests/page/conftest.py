import shutil

import pytest

from kerceptron.plots import watch
from tests.page.reader import Reader


@pytest.fixture(scope="module")
def browser():
    """One for each module: Playwright keeps an event loop running in this thread, which would upset other tests."""
    playwright = pytest.importorskip("playwright.sync_api", reason="the page's browser tests need Playwright")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("the page's browser tests need chromium on PATH (apt-get install chromium)")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def examples_page(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "examples.html"
    watch("blobs").save(path)
    return path


@pytest.fixture
def reader(browser, examples_page):
    """Every test that reads the page also fails on a console message or a request."""
    tab = browser.new_page(viewport={"width": 1280, "height": 800})
    tab.set_default_timeout(20_000)
    reader = Reader(tab, examples_page)
    yield reader
    tab.close()
    assert reader.complaints == []
