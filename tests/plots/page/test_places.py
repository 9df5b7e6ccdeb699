"""Typing, links and the Back button: none may change an exercise or lose a place without a word."""

import pytest

from kerceptron.plots import example, watch

EXERCISE = "data=blank&start=1,2,3&rate=0.125&frame=-1,2,-1,2&names=a+b|c|%3C5|%3E5&points=0,0,-1;1,1,1;end"
RATE = "[data-number=rate]"


def test_a_fraction_is_accepted_and_a_refused_number_changes_nothing(reader):
    reader.open("view=draw&data=few&step=2")
    before = reader.address()
    for box, text in [("[data-number=epochs]", "5000"), (RATE, "1/0"), ("[data-number=start]", "-3x")]:
        reader.type(box, text)
        reader.press("Tab")
        assert f"“{text}” is not" in reader.text("#message")
        assert reader.address() == before
    assert reader.tab.input_value("[data-number=epochs]") == "200"
    reader.type(RATE, "1/3")
    reader.type("[data-number=start]", "-3/4")
    reader.press("Enter")
    assert float(reader.address()["rate"]) == 1 / 3
    assert reader.address()["start"].startswith("-0.75,")
    assert reader.tab.input_value(RATE) == "1/3"


@pytest.mark.slow
def test_each_kernel_keeps_its_own_gamma(reader):
    reader.open("view=draw&data=circles&model=rbf")
    reader.type("[data-number=gamma_rbf]", "50")
    reader.tab.select_option("#model", "sigmoid")
    assert "γ = 1," in reader.text("#draw-update")
    reader.tab.select_option("#model", "rbf")
    assert "γ = 50." in reader.text("#draw-update")
    reader.go("view=compare&left=rbf&right=sigmoid&gamma=7&gamma_rbf=9")
    assert ("γ = 9." in reader.text("#left-update"), "γ = 7," in reader.text("#right-update")) == (True, True)


@pytest.mark.slow
@pytest.mark.parametrize("drawing", ["data=few", EXERCISE])
def test_the_frame_fits_again_when_a_typed_value_is_corrected(reader, drawing):
    reader.open(f"view=draw&point=1&{drawing}")
    frames = []
    for text in ["2.5", "25", "2.5"]:
        reader.type("[data-number=chosen]", text)
        reader.press("Enter")
        frames.append(reader.address().get("frame"))
    assert frames[0] == frames[2] != frames[1]


@pytest.mark.slow
def test_every_view_has_a_link_which_opens_at_the_start(reader):
    reader.open()
    for view in ["run", "lift", "kernel", "compare", "draw", "practice", "practice&task=score&kernel=chi2"]:
        reader.go(f"view={view}&step=end&tool=line&line=1,1,-1&{EXERCISE}")
        expected = reader.address() | {"step": "0"}
        del expected["tool"], expected["line"]
        reader.go(reader.shared_link().split("#")[1])
        assert reader.address() == expected
    reader.go("view=story&step=3")
    assert "view=story&step=3" in reader.shared_link()


@pytest.mark.slow
@pytest.mark.parametrize("exercise", [EXERCISE, "data=three&task=matrix&gamma_rbf=0.125"])
def test_a_link_that_is_cut_anywhere_says_so(reader, exercise):
    reader.open(f"view=practice&{exercise}")
    address = reader.shared_link().split("#")[1]
    reader.open()
    cuts = [address[:length] for length in range(3, len(address), 7)]
    messages = reader.tour(cuts, "document.getElementById('message').innerText")
    assert [cut for cut, message in zip(cuts, messages, strict=True) if "cut short" not in message] == []


@pytest.mark.slow
def test_a_link_opens_as_mail_delivers_it(reader):
    reader.open(f"view=draw&{EXERCISE}")
    link, whole = reader.shared_link(), reader.address() | {"step": "0"}
    address = link.split("#")[1]
    lines = [address[start : start + 17] for start in range(0, len(address), 17)]
    for delivered in [f"{address}.", f"{address}),", " ".join(lines), "%0D%0A".join(lines)]:
        reader.go(delivered)
        assert (reader.address(), reader.text("#message")) == (whole, "")
    reader.go("view=draw")
    reader.paste("> Try <page.html#" + "\r\n> ".join(lines) + ">. Thanks!")
    assert (reader.address(), reader.text("#message")) == (whole, "")


@pytest.mark.slow
def test_a_link_without_a_seal_opens_as_it_is_written(reader):
    reader.open(f"view=practice&step=0&{EXERCISE.replace('a+b', 'a%20b')}.")
    assert (reader.text("#message"), reader.address()["names"]) == ("", "a b|c|<5|>5")
    reader.open("view=practice&step=0&data=blank&start=1,2,3")
    assert (reader.text("#message"), reader.address()["start"]) == ("", "1,2,3")


@pytest.mark.slow
def test_tabs_keep_the_place_and_back_keeps_the_language(reader):
    reader.open("view=practice&data=few&step=2")
    reader.type("#answers input", "1.5")
    reader.tab.click("#tabs [value=story]")
    reader.tab.focus("#forward")
    reader.press("Space", "Space", "Space")
    for view, step in [("story", "3"), ("practice", "2"), ("practice", "2"), ("story", "3")]:
        reader.tab.click(f"#tabs [value={view}]")
        assert reader.address()["step"] == step
    reader.tab.click("[value=es]")
    reader.tab.go_back()
    reader.tab.wait_for_selector("#question:has-text('corrección 3')")
    assert reader.tab.input_value("#answers input") == "1.5"
    assert reader.address()["lang"] == "es"


@pytest.mark.slow
def test_restore_brings_back_the_exercise_that_was_opened(reader):
    reader.open(f"view=draw&point=1&menus=off&{EXERCISE}")
    set_by_teacher = reader.points(), reader.address()["rate"]
    assert reader.tab.is_disabled("#restore")
    for button in ("#relabel", "#clear"):
        reader.tab.click(button)
        reader.tab.reload()
        reader.tab.click("#restore")
        assert (reader.points(), reader.address()["rate"]) == set_by_teacher


@pytest.mark.slow
@pytest.mark.parametrize("data", [example("moons"), ("xor",)])
def test_a_link_shows_the_same_in_a_page_that_was_made_from_other_data(reader, tmp_path, data):
    watch(*data, seed=1, rate=0.5, tie="positive", epochs=9, degree=2, lang="es").save(tmp_path / "own.html")
    for view in ["run", "kernel&kernel=rbf", "kernel&kernel=chi2", "practice&task=lift"]:
        reader.open(f"view={view}&step=end", tmp_path / "own.html")
        section = "#" + view.split("&")[0]
        seen, link = reader.text(section), reader.shared_link()
        reader.open(link.split("#")[1])
        reader.press("End")
        assert reader.text(section) == seen
