"""`kerceptron watch` and `kerceptron plot`."""

import json
import re
import sys
from pathlib import Path

import pytest

from kerceptron._cli.main import main

TABLE = "a,b,c,kind\n" + "".join(f"{i % 7},{i % 3 + 4 * (i % 2)},{i / 4},{'xy'[i % 2]}\n" for i in range(24))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("table.csv").write_text(TABLE)
    Path("one.csv").write_text("a,b,y\n1,2,x\n3,4,x\n")
    Path("words.csv").write_text("colour,size,y\nred,big,x\nblue,small,z\nred,small,x\n")
    Path("huge.csv").write_text("a,b,y\n1e200,2,x\n3,4,z\n")

    def run(line):
        with pytest.raises(SystemExit) as ending:
            main(line.split())
        return ending.value.code, capsys.readouterr().err

    return run


def test_watch_passes_on_the_exercise(run):
    status, notes = run(
        "watch table.csv -o p.html --features c,1 --start=-1,0.5,2 --rate 0.5 --positive x --lang es"
    )
    record = json.loads(re.search(r'application/json">(.*?)</script>', Path("p.html").read_text("utf-8"))[1])
    own = record["lessons"]["own"]
    assert (status, record["lang"], own["classes"], own["points"][1]) == (0, "es", ["y", "x"], [0.25, 1])
    assert (own["start"], own["rate"]) == ([-1, 0.5, 2], 0.5)
    assert "La etiqueta es la columna «kind»" in notes
    assert "«c» y «a»" in notes


@pytest.mark.parametrize("kind", ["boundary", "lift", "matrix", "kernels", "curve", "confusion"])
def test_each_plot_is_saved_in_spanish(run, kind):
    titles = "Frontera de decisión|Los datos tal cual|La matriz del kernel|Ji cuadrado|Curva de aprendizaje|Clase real"
    assert run(f"plot {kind} table.csv -o out.svg --lang es")[0] == 0
    assert re.search(titles, Path("out.svg").read_text("utf-8"))


def test_a_gif_and_a_saved_models_confusions(run):
    assert run("plot gif circles --lift -o out.gif")[0] == 0
    assert Path("out.gif").read_bytes().startswith(b"GIF89a")
    assert run("fit table.csv -o saved.model")[0] == 0
    assert run("plot confusion table.csv --model saved.model -o out.png")[0] == 0
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("watch one.csv -o out.html", "Add rows of a second class"),
        ("watch words.csv -o out.html", "no numeric column"),
        ("watch huge.csv -o out.html", "Rescale"),
        ("watch rings -o out.html", "'circles'"),
        ("watch table.csv -o table.csv", "also an input"),
        ("watch table.csv -o out.html --target c", "--target"),
        ("watch table.csv -o out.html --features a,b,c", "two columns"),
        ("watch table.csv -o out.html --features a,kind", "not a numeric feature"),
        ("watch table.csv -o out.html --features a,1", "same column twice"),
        ("watch table.csv -o out.html --positive z", "the classes are"),
        ("watch xor -o out.html --start 1,2", "takes 3 numbers"),
        ("watch xor -o out.html --start 1,nan,2", "finite"),
        ("watch xor -o out.html --start one", "between commas"),
        ("watch xor -o out.html --start 1,2,3 --seed 1", "Give one"),
        ("watch xor -o out.html --rate 0", "--rate"),
        ("watch xor -o out.html --epochs 1000000", "--epochs"),
        ("watch xor -o out.html --tie maybe", "--tie"),
        ("watch xor -o out.html --lang fr", "--lang"),
        ("plot pie xor -o out.png", "'boundary'"),
        ("plot lift xor -o out.png --gamma 2", "--gamma does not apply"),
        ("plot boundary xor -o out.png --model linear --kernel rbf", "has no kernel"),
        ("plot lift xor -o out.txt", ".png"),
        ("plot gif xor -o out.png", ".gif"),
    ],
)
def test_bad_input_gets_a_message_and_writes_nothing(run, line, message):
    status, errors = run(line)
    assert (status, message in errors) == (2, True), errors
    assert not list(Path().glob("*out*"))
    assert Path("table.csv").read_text() == TABLE


def test_only_the_plots_need_matplotlib(run, monkeypatch):
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "matplotlib", None)
        assert run("watch xor -o page.html")[0] == 0
        status, errors = run("plot lift circles -o out.png")
    assert (status, "[plot]" in errors) == (2, True)
