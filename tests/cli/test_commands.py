import csv
import io
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import kerceptron
from kerceptron._cli.main import app
from kerceptron._data.reading import source
from tests.tables.samples import HEADER, customers, read_csv, rings, write_csv


def run(*arguments, status=0, input=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), input=input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def predictions(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("cli") / "customers.csv", [HEADER, *customers()])


@pytest.fixture(scope="module")
def model(data):
    run("fit", data, "-o", data.with_suffix(".model"))
    return data.with_suffix(".model")


@pytest.mark.parametrize(
    "command", [[], *([each.callback.__name__] for each in app.registered_commands)], ids=str
)
def test_every_help_has_an_example(command):
    assert re.search(rf"Example.*kerceptron {''.join(command)}", run(*command, "--help").stdout, re.DOTALL)


def test_help_imports_no_numerical_library():
    program = [sys.executable, "-X", "importtime", "-m", "kerceptron", "fit", "--help"]
    imports = subprocess.run(program, capture_output=True, text=True, check=True).stderr
    assert "typer" in imports
    assert not re.search(r"\b(numpy|numba|sklearn|pyarrow)\b", imports)


def test_fit_prints_one_json_object_and_keeps_notices_apart(data):
    result = run("fit", data, "--json", "--target", "6", "--drop", "noise", "-C", "10", "--gamma", "0.2")
    report = json.loads(result.stdout)
    assert (report["rows"], report["classes"]) == (150, ["no", "yes"])
    assert (report["numeric"], report["categorical"]) == (["age", "pay"], ["region"])
    assert (report["model"]["C"], report["model"]["gamma"]) == (10, 0.2)
    assert report["accuracy"] > 0.9
    assert "Note: Set aside as ids" in result.stderr


def test_fit_reports_in_words_and_says_that_the_file_holds_rows(data, tmp_path):
    result = run("fit", data, "-o", tmp_path / "m", "--class-weight", "yes=2", "--tune", "--gamma", "0.2")
    for expected in (
        "150 rows",
        "Cross-validated in 5 folds",
        "±",
        "Logistic regression",
        "Majority",
        "as yes",
    ):
        assert expected in result.stdout
    assert "Tuning" in result.stderr
    assert re.search(r"It holds \d+ training rows", result.stderr)


def test_a_stream_on_standard_input_is_learned_and_resumed(data, tmp_path):
    saved = tmp_path / "m"
    run("fit", "-", "--model", "budget", "--budget", 40, "-o", saved, input=data.read_bytes())
    result = run("fit", data, "--resume", saved, "-o", saved, "--json")
    assert json.loads(result.stdout)["rows_seen"] == 300
    assert result.stderr.count("had seen 150 rows") == 1


def test_predict_keeps_order_across_chunks_with_ids_and_probabilities(model, data, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_CHUNK_ROWS", 16)
    run("predict", model, data, "--id", "customer", "--probabilities", "-o", tmp_path / "out.csv")
    rows = read_csv(tmp_path / "out.csv")
    assert list(rows[0]) == ["customer", "prediction", "probability_no", "probability_yes"]
    assert [row["customer"] for row in rows] == [row[0] for row in customers()]
    assert (
        np.mean([row["prediction"] == truth[-1] for row, truth in zip(rows, customers(), strict=True)]) > 0.95
    )
    assert all(float(row["probability_" + row["prediction"]]) >= 0.5 for row in rows)


def test_evaluate_and_inspect(model, data):
    report = json.loads(run("evaluate", model, data, "--importance", "--json").stdout)
    assert (report["rows"], report["classes"]) == (150, ["no", "yes"])
    assert {each["column"] for each in report["importance"][:2]} == {"age", "region"}
    assert "Points lost" in run("evaluate", model, data, "--importance").stdout
    facts = json.loads(run("inspect", model, "--json").stdout)
    assert facts["training_rows_contained"] == facts["support_vectors"] > 0
    assert "MaxMarginPerceptron" in run("inspect", model).stdout


def test_compress_keeps_the_preprocessing(model, data, tmp_path):
    facts = json.loads(run("compress", model, "--budget", 25, "-o", tmp_path / "small", "--json").stdout)
    assert facts["support_vectors"] <= 25 < facts["support_vectors_before"]
    assert facts["agreement"] > 0.8
    assert json.loads(run("evaluate", tmp_path / "small", data, "--json").stdout)["accuracy"] > 0.9


def test_export_writes_onnx(model, tmp_path):
    import onnx

    run("export", model, "-o", tmp_path / "m.onnx")
    onnx.checker.check_model(tmp_path / "m.onnx")


def test_kernel_prints_and_saves_the_matrix(tmp_path):
    path = write_csv(tmp_path / "t.csv", [["a", "b", "y"], [0, 0, 1], [1, 0, ""], [1, 2, 0]])
    printed = np.loadtxt(io.StringIO(run("kernel", path, "--raw", "--gamma", 1).stdout), delimiter=",")
    assert printed == pytest.approx(np.exp(-np.array([[0, 1, 5], [1, 0, 4], [5, 4, 0]])))
    run("kernel", path, "--kernel", "linear", "--no-label", "--drop", "y", "-o", tmp_path / "k.npy")
    assert np.trace(np.load(tmp_path / "k.npy")) == pytest.approx(6)


@pytest.mark.parametrize("named", [False, True])
def test_a_model_fitted_in_python_takes_the_numbers_as_written(tmp_path, named):
    frame = pd.DataFrame(rings(80)[1:], columns=["x", "y", "ring"]).assign(
        ring=lambda f: (f.ring == "in") * 7
    )
    X = frame[["x", "y"]] if named else frame[["x", "y"]].to_numpy()
    estimator, saved = kerceptron.MaxMarginPerceptron().fit(X, frame.ring), tmp_path / "m"
    kerceptron.save(estimator, saved)
    frame[["y", "x", "ring"] if named else ["x", "y", "ring"]].to_csv(path := tmp_path / "t.csv", index=False)
    assert [int(row["prediction"]) for row in predictions(run("predict", saved, path))] == list(
        estimator.predict(X)
    )
    assert json.loads(run("evaluate", saved, path, "--json").stdout)["accuracy"] == estimator.score(
        X, frame.ring
    )
    assert "fitted in Python" in run("inspect", saved).stdout
    assert "probability=True" in run("predict", saved, path, "--probabilities", status=2).stderr
    gap = write_csv(tmp_path / "gap.csv", [["x", "y"], [1, 2], [3, ""]])
    assert "row 3, column 'y' is empty" in run("predict", saved, gap, status=2).stderr


def test_labels_stay_text_in_a_spreadsheet_and_in_the_terminal(tmp_path):
    labels = ["=1+1", "-1", "[red]x\x1b[2J"]
    rows = [[10 * (n % 3) + n / 100, f"@{n}", labels[n % 3]] for n in range(30)]
    path = write_csv(tmp_path / "t.csv", [["x", "=id", "y\x1b[0m"], *rows])
    shown = run("fit", path, "-o", tmp_path / "m").output + run("inspect", tmp_path / "m").output
    assert "\x1b" not in shown
    assert r"[red]x\x1b[2J" in shown
    written = predictions(run("predict", tmp_path / "m", path, "--id", "=id"))
    assert written[:2] == [{"'=id": "'@0", "prediction": "'=1+1"}, {"'=id": "'@1", "prediction": "-1"}]


def test_a_users_error_exits_with_2_and_one_message(model, data, tmp_path):
    (tmp_path / "cut").write_bytes(model.read_bytes()[:200])
    for arguments, named in [
        (["fit", tmp_path / "absent.csv"], "absent.csv"),
        (["fit", data, "--kernel", "fancy"], "--kernel must be one of"),
        (["fit", data, "--gamma", "wide"], "--gamma must be a number"),
        (["fit", data, "--class-weight", "yes"], "LABEL=WEIGHT"),
        (["fit", data, "--threads", 0], "threads"),
        (["fit", data, "--decimal", "x"], "--decimal"),
        (["fit", data, "-o", tmp_path / "nowhere" / "m"], "does not exist"),
        (["predict", tmp_path / "cut", data], "cut"),
        (["predict", data, model], "customers.csv"),
        (["predict", model, data, "--id", "name"], "no column 'name'"),
        (["inspect", tmp_path / "absent.model"], "absent.model"),
    ]:
        result = run(*arguments, status=2)
        assert result.stdout == ""
        assert result.stderr.startswith("Error: ")
        assert named in result.stderr


def test_an_output_never_overwrites_an_input(model, data):
    before = data.read_bytes(), model.read_bytes()
    for *arguments, output in [
        ["fit", data, data],
        ["predict", model, data, data],
        ["predict", model, data, model],
        ["kernel", data, data],
        ["compress", model, model],
        ["export", model, model],
    ]:
        assert "is also an input" in run(*arguments, "-o", output, status=2).stderr
    assert (data.read_bytes(), model.read_bytes()) == before


def test_a_late_bad_row_leaves_the_earlier_predictions_whole(model, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_CHUNK_ROWS", 16)
    path = write_csv(tmp_path / "t.csv", [HEADER, *customers(), ["C", "12,5 kg", 1, "east", 0, "no"]])
    (output := tmp_path / "out.csv").write_text("earlier")
    assert "row 152, column 'age'" in run("predict", model, path, "-o", output, status=2).stderr
    assert output.read_text() == "earlier"
    assert sorted(tmp_path.iterdir()) == [output, path]


def test_ctrl_c_is_quiet(data, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(kerceptron.MaxMarginPerceptron, "fit", interrupt)
    assert run("fit", data, "-o", tmp_path / "m", status=130).output.strip() == ""
    assert not list(tmp_path.iterdir())


def test_a_closed_pipe_is_quiet(model, data):
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    program = [sys.executable, "-m", "kerceptron", "predict", model, data]
    finished = subprocess.run(program, stdout=writing_end, stderr=subprocess.PIPE, text=True)
    os.close(writing_end)
    assert (finished.returncode, finished.stderr) == (1, "")


@pytest.mark.slow
def test_the_demo_shows_a_line_failing_and_the_rest_succeeding():
    shown = run("demo").stdout
    line, *others = map(float, re.findall(r"([\d.]+)% +\d+ ms", shown))
    assert line < 75
    assert len(others) == 5
    assert min(others) > 90
    assert float(re.search(r"([\d.]+)% of 45 new bottles", shown)[1]) > 90
    assert "prediction,lower,upper" in shown
    assert "body mass index" in shown.partition("$ kerceptron explain")[2]


def test_a_killed_stream_leaves_a_checkpoint_that_resumes(tmp_path):
    path, saved = write_csv(tmp_path / "t.csv", rings(1500)), tmp_path / "m"
    flags = ["--budget", "20", "--checkpoint-every", "1000", "-o", saved]
    with subprocess.Popen(
        [sys.executable, "-m", "kerceptron", "fit", "-", *flags], stdin=subprocess.PIPE
    ) as fit:
        fit.stdin.write(path.read_bytes())
        fit.stdin.flush()
        deadline = time.monotonic() + 120
        while not saved.exists() and fit.poll() is None and time.monotonic() < deadline:
            time.sleep(0.05)
        fit.kill()
    seen = kerceptron.load(saved).rows
    result = run("fit", path, "--resume", saved, "--json")
    assert f"had seen {seen:,} rows" in result.stderr
    assert json.loads(result.stdout)["rows_seen"] == seen + 1500


def test_only_text_goes_to_a_dash(model, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for arguments in (["fit", data], ["compress", model], ["export", model]):
        assert "cannot go to standard output" in run(*arguments, "-o", "-", status=2).stderr
    for arguments in (["predict", model, data], ["kernel", data]):
        assert run(*arguments, "-o", "-").stdout == run(*arguments).stdout
    assert not list(tmp_path.iterdir())


def test_a_column_is_found_under_the_later_files_spelling(tmp_path):
    may = write_csv(tmp_path / "may.csv", [["customer no", *HEADER[1:]], *customers(40)])
    june = write_csv(tmp_path / "june.csv", [["CUSTOMER_NO", *HEADER[1:]], *customers(3)])
    run("fit", may, "-o", tmp_path / "m")
    assert (
        predictions(run("predict", tmp_path / "m", june, "--id", "CUSTOMER_NO"))[2]["customer no"] == "C00002"
    )


def test_a_metric_without_importance_is_noted(model, data):
    assert "changes nothing" in run("evaluate", model, data, "--metric", "f1").stderr


def test_a_short_write_is_explained_and_leaves_the_earlier_file(data, tmp_path, monkeypatch):
    def write_too_little(*_):
        raise OSError("22500 requested and 46 written")

    monkeypatch.setattr(np, "save", write_too_little)
    (output := tmp_path / "k.npy").write_text("earlier")
    assert "k.npy: The write failed" in run("kernel", data, "-o", output, status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="needs /dev/fd")
def test_an_output_that_names_an_open_file_is_appended_to(model, data, tmp_path):
    (whole := tmp_path / "all.csv").write_text("earlier\n")
    with whole.open("a") as opened:
        (link := tmp_path / "like stdout").symlink_to(f"/dev/fd/{opened.fileno()}")
        for name in (link.readlink(), link):
            run("predict", model, data, "-o", name)
    assert whole.read_text() == "earlier\n" + 2 * run("predict", model, data).stdout


@pytest.mark.slow
def test_every_command_takes_a_model_from_auto(data, tmp_path):
    saved, page, small = tmp_path / "m", tmp_path / "report.html", tmp_path / "small"
    shown = run(
        "auto", data, "-o", saved, "--report", page, "--class-weight", "yes=2", "--threshold", 0.4
    ).stdout
    for expected in ("with 2 classes", "Gradient boosting", "Logistic regression", "Log loss", "Precision"):
        assert expected in shown
    assert "Gradient boosting" in page.read_text("utf-8")
    rows = predictions(run("predict", saved, data, "--reasons", 2, "--proba"))
    assert list(rows[0]) == ["prediction", "probability_no", "probability_yes", "reason_1", "reason_2"]
    assert {row["reason_1"].split()[0] for row in rows} == {"age", "region"}
    assert list(json.loads(run("inspect", saved, "--json").stdout)["relevance"])[:2] in (
        ["age", "region"],
        ["region", "age"],
    )
    run("compress", saved, "--budget", 60, "-o", small)
    run("export", small, "-o", tmp_path / "m.onnx")
    report = json.loads(run("evaluate", small, data, "--json", "--report", page).stdout)
    assert (report["accuracy"] > 0.9, report["threshold"]) == (True, 0.4)
    assert "On every labelled row" in page.read_text("utf-8")


def test_a_page_never_takes_the_place_of_another_file(model, data, tmp_path):
    assert "is also an input" in run("evaluate", model, data, "--report", model, status=2).stderr
    assert (
        "two outputs" in run("fit", data, "-o", tmp_path / "m", "--report", tmp_path / "m", status=2).stderr
    )


def test_outliers_ranks_the_planted_rows_first(tmp_path):
    rows = customers(200)
    rows[41][1:3], rows[150][4] = [140, 30_000], -7
    path = write_csv(tmp_path / "t.csv", [HEADER, *rows])
    ranked = predictions(run("outliers", path, "--id", "customer", "--drop", "left"))
    assert {(row["customer"], row["row"]) for row in ranked[:2]} == {("C00041", "42"), ("C00150", "151")}
    scores = [float(row["score"]) for row in ranked]
    assert (len(scores), scores) == (200, sorted(scores, reverse=True))
    top = predictions(run("outliers", path, "--drop", "left", "--top", 2, "--reasons", 1))
    assert {row["row"]: row["reason_1"].split()[0] for row in top}["151"] == "noise"
    assert "--top must be" in run("outliers", path, "--top", 0, status=2).stderr


@pytest.mark.parametrize("form", ["csv", "libsvm"])
@pytest.mark.parametrize("rows", [40, 500])
def test_a_huge_value_does_not_hide_the_other_outliers(form, rows, tmp_path):
    X = np.random.default_rng(0).normal(size=(rows, 3)).round(3)
    X[:4, 0] = [30, -60, 90, 99999]
    path = write_csv(tmp_path / f"t.{form}", [[*"abc"], *X])
    if form == "libsvm":
        path.write_text("".join(f"0 1:{a} 2:{b} 3:{c}\n" for a, b, c in X))
    assert {row["row"] for row in predictions(run("outliers", path, "--top", 4))} == set("1234")


def test_an_outliers_reasons_are_parts_of_its_score(tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 2)).round(3)
    X[7, 1] = 9
    rows = predictions(run("outliers", write_csv(tmp_path / "t.csv", [[*"ab"], *X]), "--reasons", 2))
    assert rows[0]["reason_1"].startswith("b = 9 (+")
    baselines = [
        float(row["score"]) - sum(float(row[f"reason_{n}"].split("(")[1][:-1]) for n in (1, 2))
        for row in rows
    ]
    assert np.ptp(baselines) < 0.03
    constant = write_csv(tmp_path / "t.csv", [[*"ab"], *[[1, 1]] * 9])
    assert {row["score"] for row in predictions(run("outliers", constant))} == {"0"}


def test_an_outlier_detector_fitted_in_python_is_applied_and_judged(tmp_path):
    from kerceptron.svm import OneClassSVM

    X = np.random.default_rng(0).normal(size=(100, 2)) * np.repeat([1, 9], [90, 10])[:, None]
    detector, saved = OneClassSVM(nu=0.1, gamma=0.1).fit(X[:90]), tmp_path / "m"
    kerceptron.save(detector, saved)
    path = write_csv(tmp_path / "t.csv", [[*"aby"], *([*x, int(n >= 90)] for n, x in enumerate(X))])
    rows = predictions(run("predict", saved, path))
    assert [int(row["prediction"]) for row in rows] == detector.predict(X).tolist()
    assert [float(row["score"]) for row in rows] == pytest.approx(detector.decision_function(X))
    assert json.loads(run("evaluate", saved, path, "--json").stdout)["auc"] > 0.9
    assert "detects outliers" in run("inspect", saved).stdout
