"""The page in a reader's hands."""

import re

import numpy as np
import pytest

from kerceptron.plots import example, watch
from tests.plots.page.reader import numbers_in

pytestmark = pytest.mark.slow

VIEWS = ["story", "run", "lift", "kernel", "compare", "draw", "practice"]


def test_stepping_back_restores_each_view(reader):
    reader.open()
    for view, step in [("story", 3), ("run", 0), ("lift", 5), ("kernel", 15), ("compare", 2)]:
        reader.go(f"view={view}&data=moons&step={step}")
        before = reader.everything()
        reader.press("ArrowRight", "ArrowRight")
        assert all(now != then for now, then in zip(reader.everything(), before, strict=True))
        reader.press("ArrowLeft", "ArrowLeft")
        assert reader.everything() == before


def test_the_address_brings_back_the_same_page(reader):
    reader.open()
    reader.tab.get_by_role("button", name="Kernel trick").click()
    reader.tab.select_option("#data", "xor")
    reader.tab.get_by_role("button", name="Laplacian").click()
    reader.tab.get_by_role("button", name="Español").click()
    reader.tab.click("#kernel-plane", position={"x": 150, "y": 100})
    reader.press("Home", "ArrowRight", "ArrowRight")
    before, address = reader.everything(), reader.address()
    assert address.items() >= {"view": "kernel", "step": "2", "kernel": "laplacian", "lang": "es"}.items()
    assert np.sign(example("xor")[0][int(address["point"]) - 1]).tolist() == [-1, 1]
    reader.tab.reload()
    assert reader.everything() == before


def test_a_damaged_address_opens_the_first_view(reader):
    reader.open("view=constructor&step=-4&data=__proto__&lang=fr&point=1e9&speed=0")
    assert reader.address() == {"view": "run", "step": "0"}


def test_a_new_address_wins_over_one_that_a_playing_run_writes(reader):
    reader.open()
    reader.tab.evaluate("""() => new Promise(done => {
        addEventListener('hashchange', () => done(), {once: true});
        location.hash = 'view=lift';
        history.replaceState(null, '', '#view=run&step=1');
    })""")
    assert reader.address() == {"view": "lift", "step": "0"}


def test_play_pause_scrub_and_rewind(reader):
    reader.open("data=circles&speed=15")
    reader.press("Space")
    reader.tab.wait_for_function("() => document.getElementById('scrub').value > 2")
    reader.tab.get_by_role("button", name="Pause").click()
    paused = reader.text("#position")
    reader.tab.wait_for_timeout(200)
    assert reader.text("#position") == paused
    assert paused.startswith(reader.address()["step"] + " /")

    reader.tab.fill("#scrub", str(int(reader.tab.get_attribute("#scrub", "max")) - 5))
    reader.tab.select_option("#speed", "60")
    reader.tab.get_by_role("button", name="Play").click()
    reader.tab.wait_for_selector("#run-update [data-outcome]")
    assert "The data was not separated" in reader.text()
    assert "No straight line splits these classes" in reader.text()
    assert reader.text("#play").strip() == "Play"
    reader.tab.click("#rewind")
    assert "Before the first update" in reader.text()


def test_the_keyboard_alone_reaches_the_lift_and_rotates_it(reader):
    reader.open()
    reader.press("Tab", "Tab", "Tab", "Enter", "End")
    assert reader.address()["view"] == "lift"
    flat, space, _ = reader.pictures()
    reader.press(*["Tab"] * 10, "PageUp")
    assert reader.tab.evaluate("document.activeElement.dataset.field") == "turn"
    assert reader.pictures()[0] == flat
    assert reader.pictures()[1] != space


def test_dragging_rotates_the_lift(reader):
    reader.open("view=lift&turn=0&tilt=10")
    box = reader.tab.locator("#lift-space").bounding_box()
    mouse = reader.tab.mouse
    mouse.move(box["x"] + 100, box["y"] + 100)
    mouse.down()
    mouse.move(box["x"] + 180, box["y"] + 140)
    mouse.up()
    mouse.move(box["x"], box["y"])
    assert [reader.tab.input_value(f"[data-field={name}]") for name in ("turn", "tilt")] == ["40", "30"]


def test_every_view_fits_a_phone_in_both_languages(reader):
    places = [f"view={view}&data=overlap&step={step}" for view in VIEWS[1:] for step in (30, "end")]
    four = "data=three&gamma=0.3&points=1.5,-2,1;3,4.25,-1;-5,6,1;2,2,-1;end"
    places += [f"view=practice&task={task}&step=5&{four}" for task in ("matrix", "lift", "score")]
    places += [f"view=story&step={chapter}" for chapter in range(11)]
    spilling = """[...document.querySelectorAll('html, .card, button')]
        .filter(node => node.scrollWidth > node.clientWidth + 1).map(node => node.id || node.innerText)"""
    look = f"[{spilling}, document.querySelector('main').innerText]"
    reader.tab.set_viewport_size({"width": 390, "height": 800})
    reader.open()
    english, spanish = (
        reader.tour([f"{place}&lang={lang}" for place in places], look) for lang in ("en", "es")
    )
    for place, (spilt, text), (spilt_too, translation) in zip(places, english, spanish, strict=True):
        assert spilt + spilt_too == [], place
        assert text != translation
        assert not re.search(r"undefined|NaN|\bnull\b|false|[{}]", text + translation), place


def test_a_table_that_is_cut_off_says_so_and_takes_the_arrow_keys(reader):
    reader.tab.set_viewport_size({"width": 390, "height": 800})
    reader.open("view=kernel&data=overlap&step=300")
    cue = "getComputedStyle(document.getElementById('kernel-terms'), '::before').content"
    assert reader.tab.evaluate(cue) == "none"
    reader.tab.check("#all-terms")
    assert "Scroll this table" in reader.tab.evaluate(cue)
    box, total = (reader.tab.locator(name).bounding_box() for name in ("#kernel-terms", "[data-name=total]"))
    assert total["x"] + total["width"] <= box["x"] + box["width"]
    assert total["y"] + total["height"] <= box["y"] + box["height"]
    reader.tab.focus("#kernel-terms")
    reader.press("ArrowRight", "End")
    reader.tab.wait_for_function("() => document.getElementById('kernel-terms').scrollTop > 0")
    assert reader.address()["step"] == "300"


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_coloured_text_has_enough_contrast(reader, scheme):
    def luminance(name):
        colour = reader.tab.evaluate(f"getComputedStyle(document.body).getPropertyValue('--{name}')")
        channels = np.array(list(bytes.fromhex(colour[1:]))) / 255
        linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722]

    reader.open()
    reader.tab.emulate_media(color_scheme=scheme)
    texts = np.array([luminance(name) for name in ("positive", "negative", "accent", "faint")]) + 0.05
    grounds = np.array([luminance(name) for name in ("paper", "desk")]) + 0.05
    reader.tab.emulate_media(color_scheme="light")
    ratios = texts[:, None] / grounds
    assert np.maximum(ratios, 1 / ratios).min() >= 4.5


def test_the_story_shows_a_mistake_of_each_sign_and_links_onward(reader):
    reader.open("view=story&step=4")
    assert "y = +1" in reader.text("#story-text .card")
    reader.press("ArrowRight")
    assert "y = −1" in reader.text("#story-text .card")
    reader.press("End", "ArrowLeft")
    reader.tab.get_by_role("link").click()
    assert reader.address().items() >= {"view": "kernel", "data": "circles"}.items()
    reader.tab.go_back()
    reader.tab.wait_for_selector("#story-text:has-text('The kernel trick')")


def test_the_story_explains_each_term_where_it_first_appears(reader):
    reader.open()
    chapters = reader.tour(
        [f"view=story&lang=es&step={step}" for step in range(11)],
        "document.getElementById('story-text').innerText",
    )
    assert "La tarea es" in chapters[0]
    for term, meaning in [
        ("época", "se llama época"),
        ("margen", "El margen de una recta es"),
        ("soporte", "Se llaman puntos de soporte"),
        ("cuenco", "con forma de cuenco"),
        ("←", "se lee «pasa a valer»"),
        ("cuadrático", "se llama error cuadrático medio"),
        ("RBF", "función de base radial"),
    ]:
        assert meaning in next(text for text in chapters if term in text)
    reader.go("view=story&lang=es&step=5")
    assert "".join(reader.tab.locator("#story-text > p:last-of-type var").all_inner_texts()) == "wwyxbby"


def test_back_returns_to_the_step_that_was_left(reader):
    reader.open("view=run&data=moons")
    reader.tab.fill("#scrub", "7")
    reader.tab.click("#tabs [value=kernel]")
    reader.tab.go_back()
    reader.tab.wait_for_selector("#run-update:has-text('Update 7')")


def test_space_plays_after_a_click_in_the_player(reader):
    for control in ("#rewind", "#scrub"):
        reader.open("data=circles&step=3")
        reader.tab.click(control)
        reader.press("Space")
        assert reader.text("#play").strip() == "Pause"


def test_on_a_phone_a_chapter_opens_at_its_title_and_the_player_leaves_the_picture(reader):
    reader.tab.set_viewport_size({"width": 390, "height": 700})
    reader.open("view=story&step=4")
    reader.tab.evaluate("scrollTo(0, 9999)")
    reader.tab.click("#forward")
    assert reader.tab.locator("#story-text > h2").bounding_box()["y"] > 0
    reader.go("view=run&step=2")
    reader.tab.focus("#toggle-settings")
    reader.press("Tab", "Tab", "Tab")
    assert reader.tab.evaluate("[Boolean(document.activeElement.closest('footer')), scrollY]") == [True, 0]


@pytest.mark.parametrize(("width", "height"), [(1280, 600), (960, 540)])
def test_on_a_slide_the_score_and_the_verdict_are_in_sight(reader, width, height):
    reader.tab.set_viewport_size({"width": width, "height": height})
    reader.open()
    views = [
        "run",
        "lift",
        "kernel&kernel=chi2",
        "kernel&kernel=sigmoid",
        "compare",
        "compare&left=lift&right=rbf",
    ]
    places = [
        f"view={view}&step={step}&menus=off&data=overlap&lang={lang}"
        for view in views
        for step in (30, "end")
        for lang in ("en", "es")
    ]
    hidden = """[...document.querySelectorAll('[data-outcome], [data-name=score], .total, [data-name=width]')]
        .filter(node => node.closest('.scrolls')?.scrollWidth > node.closest('.scrolls')?.clientWidth
            || node.getBoundingClientRect().bottom
            > innerHeight - document.querySelector('footer').offsetHeight)
        .map(node => node.innerText)"""
    assert {
        place: nodes for place, nodes in zip(places, reader.tour(places, hidden), strict=True) if nodes
    } == {}
    reader.go("view=kernel&kernel=laplacian&menus=off")
    assert reader.text("#kernel-about").startswith("Laplacian")


def test_an_embedded_exercise_fits_a_slide(reader, tmp_path):
    watch([[0, 0], [0, 1], [1, np.nan], [1, 0], [1, 1]], [0, 0, 0, 0, 1]).save(tmp_path / "own.html")
    reader.tab.set_viewport_size({"width": 960, "height": 540})
    places = [f"{view}&step=3" for view in ("run", "lift", "kernel", "compare", "draw")]
    places += [f"practice&task={task}&step=2" for task in ("updates", "matrix", "lift", "score")]
    places += [f"story&step={chapter}" for chapter in range(11)]
    essentials = ".square:not(#kernel-matrix), .legend, .lift-note, .sheet, #check, #story-text"
    reader.open("", tmp_path / "own.html")
    for place in places:
        reader.go(f"view={place}&menus=off&lang=es&rate=0.5")
        assert reader.out_of_sight(essentials) == [], place


def test_the_pictures_follow_dark_mode(reader):
    reader.open("step=end")
    ink = """() => {
        const canvas = document.getElementById('run-vectors');
        const pixels = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height / 2).data;
        return pixels[pixels.findIndex((value, i) => i % 4 === 3 && value === 255) - 3];
    }"""
    assert reader.tab.evaluate(ink) < 60
    reader.tab.emulate_media(color_scheme="dark")
    reader.tab.wait_for_function(f"() => ({ink})() > 200")
    assert max(numbers_in(reader.tab.evaluate("getComputedStyle(document.body).backgroundColor"))) < 60
    reader.tab.emulate_media(color_scheme="light")


def test_a_line_that_is_out_of_view_is_explained_and_scaling_brings_it_back(reader, tmp_path):
    X, y = example("blobs")
    watch((X * [800, 2] + [4000, 15]).round(2), y).save(tmp_path / "grams.html")
    reader.open("step=end", tmp_path / "grams.html")
    assert "line is outside the picture" in reader.text("#notices")
    reader.tab.click("#offer-scale")
    reader.press("End")
    assert "The data was separated" in reader.text()
    assert "outside the picture" not in reader.text()
    assert reader.address()["names"].startswith("(x₁ − 5150) / 500|(x₂ − 17.6) / 2|")
    assert np.array(reader.points())[:, :2] == pytest.approx(
        (X * [800, 2] + [4000, 15] - [5150, 17.6]) / [500, 2]
    )


def test_users_text_stays_text(reader, tmp_path):
    first, second = (
        "</script><script>alert(1)</script>",
        "<!-- scripts --><img src=x onerror=alert(2)>{count}$&",
    )
    (tmp_path / "<b>.csv").write_text(f"{first},{second},c,y\n1,2,0,{first}\n2,1,0,{second}\n3,3,1,{first}\n")
    watch(tmp_path / "<b>.csv", lang="es").save(tmp_path / "page.html")
    reader.open(path=tmp_path / "page.html")
    assert f"«{first}» y «{second}»" in reader.text("#notices")
    assert first in reader.text("#run-legend")
    assert reader.text("#data option") == "<b>.csv"
    assert reader.tab.locator("img, script").count() == 2


def test_a_large_file_and_a_long_run_get_notices(reader, tmp_path):
    random = np.random.default_rng(0)
    X = random.normal(size=(2500, 2))
    X[::50, 0] = np.nan
    page = watch(X, random.integers(2, size=2500))
    page.save(tmp_path / "large.html")
    assert "rows of the sample have a missing value" in page.notices[1]
    assert (tmp_path / "large.html").stat().st_size < 2e6
    reader.open("step=end", tmp_path / "large.html")
    assert "2500 rows. This is a sample of 2000" in reader.text("#notices")
    assert page.notices[1] in reader.text("#notices")
    assert "had not ended after 2000 updates" in reader.text("#notices")
    assert "rows of the sample still missed" in reader.text("#run-update")


def test_rows_at_one_place_are_drawn_and_explained(reader, tmp_path):
    watch([[0, 0], [0, 0]], ["a", "b"]).save(tmp_path / "one.html")
    reader.open(path=tmp_path / "one.html")
    for view in VIEWS[1:]:
        reader.go(f"view={view}&step=end")
        assert "at the same place with opposite labels" in reader.text()
        assert "NaN" not in reader.text()
    assert "each pair of rows" in reader.text("#kernel-caption")


def test_it_works_inside_a_notebook(reader, tmp_path):
    (tmp_path / "notebook.html").write_text(
        f"<meta charset=utf-8>{watch('xor')._repr_html_()}", encoding="utf-8"
    )
    reader.open(path=tmp_path / "notebook.html")
    frame = reader.tab.frame_locator("iframe")
    frame.locator("#forward").click()
    assert "Update 1" in frame.locator("#run-update").inner_text()
    frame.locator("#tabs [value=draw]").click()
    frame.locator("#clear").click()
    frame.locator("#draw-plane").click()
    frame.locator("#draw-plane").press("-")
    assert "The data was separated" in frame.locator("#draw-update").inner_text()


def test_a_frame_that_loads_hidden_is_drawn_when_it_is_shown(reader, tmp_path):
    """As in a notebook's folded output, or a course site's closed tab."""
    (tmp_path / "folded.html").write_text(
        f"<meta charset=utf-8><div hidden>{watch('xor')._repr_html_()}</div>", encoding="utf-8"
    )
    reader.open(path=tmp_path / "folded.html")
    reader.tab.evaluate("document.querySelector('div').hidden = false")
    frame = reader.tab.frames[1]
    frame.wait_for_function("() => document.getElementById('run-plane').width > 400")
    assert "Before the first update" in frame.inner_text("#run-update")
