"""Drawing, settings, links and pasted rows, with what can go wrong in each."""

import numpy as np
import pytest

from kerceptron import Perceptron
from kerceptron.plots import example, watch

GATE = "0,0,-1;0,1,-1;1,0,-1;1,1,1;end"
DRAWN = f"view=draw&step=end&data=blank&points={GATE}"


def fitted(rows):
    rows = np.array(rows)
    model = Perceptron(shuffle=False, predictor="last").fit(rows[:, :2], rows[:, 2])
    margin = np.abs(model.decision_function(rows[:, :2])).min() / np.linalg.norm(model.coef_)
    return {
        "w": pytest.approx(model.coef_[0].tolist()),
        "b": model.intercept_.tolist(),
        "margin": [pytest.approx(margin, rel=1e-3)],
    }


@pytest.mark.slow
def test_the_mouse_adds_moves_and_deletes_and_the_run_follows(reader):
    reader.open("view=draw")
    reader.tab.click("#clear")
    assert "no points yet" in reader.text("#draw-update")
    reader.tab.click("#tools [value=move]")
    assert "to add a point" in reader.text("#draw-hint")
    for place in [(2, 3), (4, 1)]:
        reader.tab.mouse.click(*reader.spot(*place))
    assert "one class" in reader.text("#draw-update")
    reader.tab.click("#tools [value=negative]")
    reader.tab.mouse.click(*reader.spot(-1, 0.5))
    assert reader.numbers("draw-update") == fitted([[2, 3, 1], [4, 1, 1], [-1, 0.5, -1]])

    reader.tab.click("#tools [value=move]")
    reader.drag((2, 3), (-3, -2))
    assert reader.numbers("draw-update") == fitted([[-3, -2, 1], [4, 1, 1], [-1, 0.5, -1]])
    reader.tab.click("#tools [value=delete]")
    reader.tab.mouse.click(*reader.spot(4, 1))
    assert reader.address()["points"] == "-3,-2,1;-1,0.5,-1;end"
    reader.tab.click("#undo")
    reader.press("Control+z")
    assert reader.address()["points"] == "2,3,1;4,1,1;-1,0.5,-1;end"


def test_a_finger_adds_and_drags_on_a_phone(reader):
    reader.tab.set_viewport_size({"width": 390, "height": 800})
    reader.open("view=draw&data=blank&tool=negative")
    screen = reader.tab.context.new_cdp_session(reader.tab)
    for kind, places in [("Start", [(1, 1)]), ("Move", [(1, 0)]), ("Move", [(2, -3)]), ("End", [])]:
        touches = [dict(zip("xy", reader.spot(*place), strict=True)) for place in places]
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": touches})
    reader.tab.wait_for_url("**points=2,-3,-1;end")
    screen.detach()


def test_the_keyboard_alone_draws(reader):
    reader.open("view=draw&data=blank")
    reader.tab.focus("#draw-plane")
    reader.press("+", "ArrowUp", "ArrowRight", "-", "Shift+ArrowDown", "+", "Delete", "PageDown", "ArrowUp")
    assert reader.address()["points"] == "0.5,1,1;0,-2.5,-1;end"
    reader.tab.fill("[data-number=chosen][data-index='0']", "12,5")
    assert reader.numbers("draw-update") == fitted([[12.5, 1, 1], [0, -2.5, -1]])


@pytest.mark.slow
def test_moving_one_point_of_an_example_keeps_the_rest_and_reaches_every_view(reader):
    X, y = example("blobs")
    reader.open("view=draw&point=1")
    before = reader.tour(
        [f"view={view}&step=end" for view in ("lift", "kernel", "compare")], "document.body.innerText"
    )
    reader.go("view=draw&point=1")
    reader.tab.click("#relabel")
    y[0] *= -1
    assert reader.points() == np.column_stack([X, y]).tolist()
    for view, text in zip(("lift", "kernel", "compare"), before, strict=True):
        reader.tab.click(f"#tabs [value={view}]")
        reader.press("End")
        assert reader.text(f"#{view}") not in text.replace("\N{NO-BREAK SPACE}", " ")
    reader.tab.select_option("#data", "xor")
    assert "points" not in reader.address()
    reader.tab.select_option("#data", "blobs")
    assert reader.points() == np.column_stack([X, y]).tolist()
    reader.tab.click("#restore")
    assert "points" not in reader.address()


@pytest.mark.slow
def test_settings_change_the_run_and_a_bad_one_is_refused(reader):
    reader.open(DRAWN)
    for index, value in enumerate(["0,3", "−0.1", "-0.2"]):
        reader.tab.fill(f"[data-number=start][data-index='{index}']", value)
    reader.tab.fill("[data-number=rate]", "0.1")
    reader.tab.select_option("#tie", "positive")
    reader.tab.click("#rewind")
    reader.press("ArrowRight")
    assert "(0.3, −0.1) + 0.1·(−1)·(1, 0) = (0.2, −0.1)" in reader.text("#draw-update")

    reader.tab.select_option("#model", "poly")
    reader.tab.fill("[data-number=gamma_poly]", "2")
    reader.tab.fill("[data-number=degree]", "4")
    reader.press("Enter")
    reader.tab.fill("[data-number=degree]", "4.5")
    reader.press("Tab")
    assert "“4.5” is not a whole number from 1 to 10" in reader.text("#message")
    assert "γ = 2, c₀ = 1, d = 4" in reader.text("#draw-update")
    reader.go(f"{DRAWN}&model=poly&gamma=1e60&degree=10")
    assert "too large for the computer" in reader.text("#notices")


@pytest.mark.slow
def test_a_line_dragged_by_hand_shows_its_weights_and_misses(reader):
    rows = np.array([[1, 3, 1], [-2, 2, 1], [3, 1, -1], [-1, -2, -1]])
    reader.open(
        f"view=draw&data=blank&tool=line&points={';'.join(','.join(map(str, row)) for row in rows)};end"
    )
    assert "misses 1 of 4" in reader.text("#draw-update")
    reader.drag((0, 0), (0, 1.5))
    assert reader.numbers("draw-update") == {
        "w": [0, 1],
        "b": [pytest.approx(-1.5, abs=0.03)],
        "margin": [pytest.approx(0.5, abs=0.03)],
    }
    assert "splits the classes" in reader.text("#draw-update")
    reader.drag((2.5, 1.5), (2, -0.5))
    line = reader.numbers("draw-update")
    assert line["w"] == pytest.approx([0.71, 0.71], abs=0.02)
    missed = (rows[:, 2] * (rows[:, :2] @ line["w"] + line["b"]) <= 0).sum()
    assert f"misses {missed} of 4" in reader.text("#draw-update")
    reader.press("ArrowLeft")
    assert reader.numbers("draw-update")["w"][0] < line["w"][0]
    line = reader.numbers("draw-update")
    reader.tab.click("#adopt")
    reader.tab.click("#rewind")
    assert reader.numbers("draw-update") == {"w": line["w"], "b": line["b"]}


@pytest.mark.slow
def test_a_link_carries_the_exercise_and_its_text_stays_text(reader):
    name = "<img src=x onerror=alert(1)>`y`{count}&#"
    reader.open("view=draw&lang=es")
    reader.paste(f"{name};b;c\n1;2;{name}\n3;1;no\n")
    reader.tab.fill("[data-number=rate]", "0.5")
    link, before = reader.shared_link(), (reader.text("#draw figure"), reader.text("#draw-update"))
    pictures = reader.pictures()
    reader.open(link.split("#")[1])
    reader.press("End")
    assert ((reader.text("#draw figure"), reader.text("#draw-update")), reader.pictures()) == (
        before,
        pictures,
    )
    assert name in reader.text("#draw-legend")
    assert reader.tab.locator("img").count() == 0
    reader.open("view=draw")
    reader.paste(link)
    assert reader.points() == [[1, 2, -1], [3, 1, 1]]


@pytest.mark.parametrize(
    "damage",
    [
        "points=1,2,1;3,4,-1",
        "points=1,2,1;3,4;end",
        "points=1,2,0;end",
        "points=1e99,2,1;end",
        "points=%E0%A4",
        "rate=-1",
        "frame=0,0,0,0",
        "names=a",
        "poi",
    ],
)
@pytest.mark.slow
def test_a_damaged_link_says_so_and_keeps_the_drawing(reader, damage):
    reader.open(DRAWN)
    reader.go(f"view=draw&{damage}")
    assert f"These parts of it were not used: {damage.split('=')[0]}." in reader.text("#message")
    assert reader.address()["points"] == GATE


@pytest.mark.slow
def test_rows_are_read_as_people_save_them(reader):
    reader.open(DRAWN)
    for text in [
        "1.5,2,no\n-3,0.25,yes",
        "\ufeffa;b;c\r\n1,5;2;No\r\n-3;0,25;Sí\r\n;;\r\n",
        "a\tb\tc\n1,5\t2\t0\n\t7\t1\n−3\t0,25\t1",
        '"a, b",c,d\n"1,5",2,"x ""1"""\n-3,"0,25",y',
        "1.5, 2, -1\n-3, 0.25, +1",
        "  1.5   2  9\n -3  .25 10",
        "name,a,b,c,label\nAna,1.5,2,7,0\nLuis,-3,0.25,8,1",
        ",a,b,y\n0,1.5,2,0\n1,-3,0.25,1",
        '"","a","b","y"\n"1",1.5,2,"no"\n"2",-3,0.25,"yes"',
        "2019,2020,label\n1.5,2,0\n-3,0.25,1",
        ",0,1,label\n0,1.5,2,0\n1,-3,0.25,1",
        "1.5000;2;a\n-3;0.25;b",
        "1.5,2,-\n-3,0.25,+",
        "1.5,2,–1\n–3,0.25,1",
        "x1, x2, y\n1.5,2,0\n-3,0.25,1",
        "a,b,y\n1.5, 2, 0\n-3, 0.25, 1",
        "a\tb\ty\n1.5\t2\t0\t\n-3\t0.25\t1",
        "1.5\t2\t0\t\n-3\t0.25\t1\t",
        "a;b;y;\n1.50;2;0;\n-3;0.25;1;",
        "row,a,b,y\n7,1.5,2,0\n9,-3,0.25,1",
    ]:
        reader.paste(text)
        assert reader.points() == [[1.5, 2, -1], [-3, 0.25, 1]], text
        assert ("decimal commas" in reader.text("#message")) == ("1,5" in text)
        reader.tab.click("#undo")
        assert reader.address()["points"] == GATE


@pytest.mark.slow
def test_bad_rows_get_a_message_and_keep_the_drawing(reader):
    reader.open(DRAWN)
    for text, message in [
        (" ", "no rows"),
        ("a,b,y", "No row has two numbers"),
        ("1,2\n3,4", "Columns in the first line: 2"),
        ("a,b,y\n1,2,x\nred,4,z", "Line 3 has “red” where a number"),
        ("a,b,y\n1,5,2,5,x\n3,4,z", "line 2 has 5. If the numbers have decimal commas"),
        ("1,5,2,5,0\n3,1,4,2,1", "could be decimal commas"),
        ("1,500;2;a\n2,250;3;b", "decimals or thousands"),
        ("150.000;2;a\n320.000;3;b", "In “150.000”, the point could mark"),
        ("2,5\t1.500\ta\n3\t900\tb", "In “1.500”, the point could mark"),
        ("when,b,y\n1/2,2,x\n3/4,4,z", "Line 2 has “1/2” where a number"),
        ("1,2,a\n3,4,A", "two classes are needed"),
        ("1e200,2,a\n3,4,b", "the limit is 1e30"),
        ("".join(f"1,2,{i}\n" for i in range(11)), "too many for a label"),
    ]:
        reader.paste(text)
        assert message in reader.text("#message")
        assert reader.address()["points"] == GATE
    for content, message in [
        (b"PK\0\0", "as text"),
        (b"1,2,a\n" * 2002, "2000 rows"),
        ("año;b;y\n1;2;sí\n3;4;sé".encode("cp1252"), "in UTF-8"),
        (b"1" * 2**20, "1 MB"),
    ]:
        reader.tab.set_input_files("#file", {"name": "a.csv", "mimeType": "text/csv", "buffer": content})
        reader.tab.wait_for_selector(f"#message:has-text('{message}')")
        assert reader.address()["points"] == GATE


def test_pasting_keeps_the_settings_and_the_positive_class_can_be_chosen(reader, tmp_path):
    watch([[0, 0], [1, 1]], [0, 1], start=[1, 2, 3], epochs=7, degree=2).save(tmp_path / "own.html")
    reader.open("view=draw&rate=0.5&gamma_rbf=4", tmp_path / "own.html")
    settings = {"start": "1,2,3", "rate": "0.5", "epochs": "7", "degree": "2", "gamma_rbf": "4"}
    reader.paste("case,a,b,c,y\n1,5,6,0,+\n2,7,8,1,-\n3,9,9,2,-")
    assert reader.points() == [[5, 6, 1], [7, 8, -1], [9, 9, -1]]
    reader.tab.select_option("#positive-class", "-")
    reader.tab.locator("#columns select").first.select_option("c")
    assert reader.points() == [[0, 6, -1], [1, 8, 1], [2, 9, 1]]
    assert reader.address().items() >= settings.items()


def test_the_positive_class_of_one_table_is_not_that_of_the_next(reader):
    reader.open("view=draw")
    reader.paste("1,2,0\n3,4,1")
    reader.tab.select_option("#positive-class", "0")
    assert reader.points() == [[1, 2, 1], [3, 4, -1]]
    reader.paste("5,6,0\n7,8,1")
    assert reader.points() == [[5, 6, -1], [7, 8, 1]]


@pytest.mark.slow
@pytest.mark.parametrize("is_pasted", [True, False])
def test_omitted_rows_are_remembered_and_the_others_keep_their_numbers(reader, tmp_path, is_pasted):
    (tmp_path / "rows.csv").write_text(rows := "a,b,y\n1,2,0\n3,,1\n5,1,1\n2,2,0\n4,4,1\n")
    watch("blobs" if is_pasted else tmp_path / "rows.csv").save(tmp_path / "page.html")
    reader.open("view=draw", tmp_path / "page.html")
    if is_pasted:
        reader.paste(rows)
    reader.tab.focus("#draw-plane")
    reader.press("PageDown", "Delete", "+")
    reader.tab.click("#relabel")
    reader.tab.click("#tabs [value=practice]")
    for address in [None, reader.shared_link().split("#")[1]]:
        if address:
            reader.open(address)
        assert reader.tab.locator("#choices td:first-child").all_inner_texts() == ["3", "4", "5", "6"]
        assert reader.text("#notices").count("One row with a missing value") == 1


def test_a_wide_file_opens_and_its_columns_can_be_chosen(reader, tmp_path):
    (tmp_path / "birds.csv").write_text(
        "kind,bill,mass,year\nA,39,3750,2007\nB,46,NA,2008\nB,47,5000,2007\nA,38,3600,2008"
    )
    reader.open("view=draw")
    reader.tab.click("summary")
    reader.tab.set_input_files("#file", tmp_path / "birds.csv")
    reader.tab.wait_for_selector("#message:has-text('The label is the column “year”')")
    reader.tab.locator("#columns select").nth(2).select_option("kind")
    assert reader.points() == [[39, 3750, -1], [47, 5000, 1], [38, 3600, -1]]
    assert "One row with a missing value" in reader.text("#notices")


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ("end", "no points yet"),
        ("1,1,1;end", "one class"),
        ("1,1,1;2,0,1;1,1,-1;end", "Rows 1 and 3 share a place"),
    ],
)
@pytest.mark.slow
def test_a_drawing_that_cannot_be_split_says_why_in_every_view(reader, points, message):
    reader.open()
    views = ["run", "lift", "kernel", "compare&left=margin_rbf", "draw&tool=line", "practice"]
    for text in reader.tour(
        [f"view={view}&step=end&data=blank&points={points}" for view in views], "document.body.innerText"
    ):
        assert message in text
        assert "NaN" not in text
    assert reader.address()["points"] == points


def test_a_run_that_never_ends_is_stopped_and_explained(reader):
    reader.open("view=draw&step=end&data=blank&epochs=1000&points=0,0,-1;0,1,1;1,0,1;1,1,-1;end")
    assert "had not ended after 2000 updates" in reader.text("#notices")
    assert "would never settle" in reader.text("#draw-update")
