"""The page in Firefox, by itself and inside frames, through Mozilla's Marionette."""

import os
import shutil
import socket
from html import escape

import pytest

from kerceptron.plots import watch
from tests.plots.page.reader import numbers_in

pytestmark = pytest.mark.slow
CONTROL, TAB, ENTER = "\ue009", "\ue004", "\ue007"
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


def retype(box, text):
    box.send_keys(f"{CONTROL}a")
    box.send_keys(text)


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
    retype(box, "8/2")
    assert numbers_in(find("#draw-update .sheet").text)[:3] == [3, 0, -10]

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


def test_kernel_practice_travels_as_a_link(firefox, find):
    find("#tabs [value=practice]").click()
    find("#tasks [value=matrix]").click()
    find("#practice-kernels [value=poly]").click()
    find("#toggle-settings").click()
    retype(find("[data-number=gamma_poly]"), "1/2")
    retype(find("[data-number=degree]"), f"30{TAB}")
    assert "“30” is not a whole number" in find("#message").text
    find("#share").click()
    link = find("#link").get_property("value")
    assert link.endswith("task=matrix&step=0&data=three&lang=en&kernel=poly&gamma_poly=0.5&end")

    find("#restore").click()
    find("#tabs [value=draw]").click()
    find("summary").click()
    find("#pasted").send_keys(f"{link[link.index('#') : -20]}\n{link[-20:]}.")
    find("#use-rows").send_keys(ENTER)
    for box, value in zip(
        firefox.find_elements("css selector", "#question input"), [25, 121, 289, 625, 1521, 3721], strict=True
    ):
        box.send_keys(f"({value**0.5}/2)^2")
    box.send_keys(ENTER)
    assert "Correct" in find("#practice-feedback").text


@pytest.mark.parametrize("lang", ["en", "es"])
def test_practice_fits_a_phone(firefox, tmp_path, lang):
    """Firefox's window cannot be made as narrow as a phone, so the page is in a frame."""
    watch("blobs", lang=lang).save(tmp_path / "page.html")
    (tmp_path / "phone.html").write_text(
        '<iframe src="page.html#view=practice" width=390 height=800></iframe>'
    )
    firefox.navigate((tmp_path / "phone.html").as_uri())
    firefox.switch_to_frame(0)
    spilling = """return [...document.querySelectorAll('html, .card, .scrolls, button')]
        .filter(node => node.scrollWidth > node.clientWidth + 1).map(node => node.innerText)"""
    for task in ("matrix", "lift", "score"):
        firefox.find_element("css selector", f"#tasks [value={task}]").click()
        assert firefox.find_element("css selector", "#question input").is_displayed()
        assert firefox.execute_script(spilling) == []


@pytest.mark.parametrize("find", ["alone"], indirect=True)
def test_back_keeps_the_language_and_the_place(firefox, find):
    find("#tabs [value=story]").click()
    find("#forward").send_keys("  ")
    find("#tabs [value=run]").click()
    find("[value=es]").click()
    firefox.go_back()
    assert "perpendicular a la frontera" in find("#story-text").text
