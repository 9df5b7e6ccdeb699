"""The page in Firefox, by itself and inside frames, through Mozilla's Marionette."""

import os
import shutil
import socket
from html import escape

import pytest

from kerceptron.plots import watch
from tests.page.reader import numbers_in

pytestmark = pytest.mark.slow
# Errors in a module are otherwise out of the driver's sight.
CATCH = "<script>onerror = message => { document.documentElement.dataset.error = message; };</script>"


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    driver = pytest.importorskip(
        "marionette_driver.marionette", reason="the Firefox tests need marionette_driver"
    )
    if not (binary := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("the Firefox tests need Firefox on PATH (apt-get install firefox-esr)")
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    folder = tmp_path_factory.mktemp("firefox")
    browser = driver.Marionette(
        bin=os.path.realpath(binary),
        port=port,
        headless=True,
        gecko_log=str(folder / "log"),
        workspace=str(folder),
    )
    try:
        browser.start_session()
        browser.set_window_rect(width=1300, height=1000)
        yield browser
    finally:
        browser.cleanup()


@pytest.fixture(params=["alone", "notebook", "iframe"])
def find(firefox, tmp_path, request):
    page = watch("circles")
    html = page.html.replace("<body>", f"<body>{CATCH}")
    (tmp_path / "alone.html").write_text(html, encoding="utf-8")
    frames = {
        "notebook": page._repr_html_().replace(escape(page.html), escape(html)),
        "iframe": '<iframe src="alone.html#view=run" sandbox="allow-scripts" width=1200 height=820></iframe>',
    }
    for name, frame in frames.items():
        (tmp_path / f"{name}.html").write_text(f"<meta charset=utf-8>{frame}", encoding="utf-8")
    firefox.navigate((tmp_path / f"{request.param}.html").as_uri())
    if request.param in frames:
        firefox.switch_to_frame(0)
    yield lambda selector: firefox.find_element("css selector", selector)
    assert firefox.find_element("css selector", "html").get_attribute("data-error") is None


def test_every_view_draws(firefox, find):
    painted = """return [...document.querySelectorAll('canvas')].filter(canvas => canvas.clientWidth).map(
        canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean))"""
    for view, text in [
        ("run", "No straight line splits"),
        ("lift", "a circle with centre"),
        ("kernel", "The data was separated"),
        ("compare", "A soft margin"),
        ("practice", "The data was not separated"),
        ("story", "A lift that is learned"),
    ]:
        find(f"#tabs [value={view}]").click()
        find("#finish").click()
        assert text in find(f"#{view}").text
        assert set(firefox.execute_script(painted, sandbox=None)) == {True}
    find("#back").click()
    find("#story-text a").click()
    assert find("#kernel").is_displayed()


def test_drawing_playing_and_practice(firefox, find):
    find("#tabs [value=draw]").click()
    find("summary").click()
    find("#pasted").send_keys("1;0;no\n2;0;no\n3;0;no\n4,5;0;yes")
    find("#use-rows").click()
    find("#draw-plane").send_keys("\ue00e")  # Page Up chooses the last point.
    box = find("[data-number=chosen]")
    box.clear()
    box.send_keys("4")
    assert numbers_in(find("#draw-update .sheet").text) == [3, 0, -10]

    find("#clear").click()
    canvas = find("#draw-plane")
    mouse = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    mouse.pointer_move(0, 0, origin=canvas).pointer_down().pointer_move(
        90, -90, origin=canvas
    ).pointer_up().perform()
    canvas.send_keys("-")
    find("#share").click()
    x, y, *rest = numbers_in(find("#link").get_property("value").split("points=")[1])
    assert (x > 0, y > 0, rest) == (True, True, [1, 0, 0, -1])

    find("#tabs [value=practice]").click()
    find("#choices input").click()
    for box, weight in zip(firefox.find_elements("css selector", "#answers input"), (x, y, 1), strict=True):
        box.send_keys(str(weight))
    find("#check").click()
    assert "Correct" in find("#practice-feedback").text

    find("#tabs [value=run]").click()
    find("#rewind").click()
    firefox.actions.sequence("key", "keyboard").key_down(" ").key_up(" ").perform()
    firefox.timeout.implicit = 20
    assert find("#run-update [data-outcome=separated]").is_displayed()
