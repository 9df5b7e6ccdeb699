"""A first fit compiles once and says so. The page and the help never compile."""

from tests.oracles import finish, start_python
from tests.tables.samples import HEADER, customers, write_csv

COMMANDS = """
from kerceptron._cli.main import app
for command in {commands}:
    app(command, standalone_mode=False)
"""


def run_commands(commands, cache):
    return finish(start_python(COMMANDS.format(commands=commands), NUMBA_CACHE_DIR=str(cache)))


def test_the_page_and_the_help_compile_nothing(tmp_path):
    points = write_csv(tmp_path / "a.csv", [["a", "b", "y"], *([i, i % 5, "pq"[i % 2]] for i in range(40))])
    commands = [["--help"], ["fit", "--help"]]
    commands += [["watch", data, "-o", str(tmp_path / "a.html")] for data in ("circles", str(points))]
    output, errors = run_commands(commands, tmp_path / "cache")
    assert output.count("a.html") == 2
    assert "compiling" not in errors


def test_only_the_first_fit_compiles(tmp_path):
    data = write_csv(tmp_path / "a.csv", [HEADER, *customers()])
    commands = [["fit", str(data), "-o", str(tmp_path / "a.model")]]
    assert [run_commands(commands, tmp_path / "cache")[1].count("compiling") for _ in range(2)] == [1, 0]
