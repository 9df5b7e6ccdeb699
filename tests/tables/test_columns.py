"""Which columns are used, how they are encoded, and how a later file is matched to them."""

import re

import numpy as np
import pandas as pd
import pytest

import kerceptron
from kerceptron._data.columns import Column
from kerceptron._data.reading import ReadOptions, open_table
from kerceptron._table_model.csv import open_sheet
from kerceptron._table_model.examples import gather_examples
from kerceptron._table_model.matching import Matcher
from kerceptron._table_model.settings import FitSettings
from kerceptron.tables import evaluate_file, fit_file
from tests.tables.samples import HEADER, customers, read_csv, rings, write_csv


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = write_csv(tmp_path_factory.mktemp("columns") / "t.csv", [HEADER, *customers()])
    return path, fit_file(path)


def features(model, path):
    with open_table(path, expected=model.layout.columns) as source:
        matcher = Matcher(model, source)
        return model.encoding.encode(matcher.cells(source.read())), matcher.notices()


def text_file(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def test_what_was_read_is_reported(trained):
    report = trained[1].report.as_dict()
    assert (report["rows"], report["label"], report["classes"]) == (150, "left", ["no", "yes"])
    assert (report["numeric"], report["categorical"]) == (["age", "pay", "noise"], ["region"])
    assert "ids, with a different value in most rows: 'customer'" in report["notices"][0]


def test_numeric_ids_are_set_aside_unless_kept(tmp_path):
    rows = [[n + 1, 7919 * n % 10007, *row] for n, row in enumerate(rings(40)[1:])]
    path = write_csv(tmp_path / "t.csv", [["line", "CustomerId", "x", "y", "ring"], *rows])
    assert fit_file(path).report.as_dict()["numeric"] == ["x", "y"]
    assert fit_file(path, keep=["1"]).report.as_dict()["numeric"] == ["line", "x", "y"]


def inputs(path, **settings):
    with open_table(path) as source:
        found = gather_examples(source, source.read(), FitSettings(**settings), complete=True)
    return found.layout.label, list(found.cells.names)


def beside_noise(folder, name, values):
    noise = np.random.default_rng(0).normal(size=len(values)).round(3)
    rows = zip(values, noise, np.arange(len(values)) >= len(values) / 2, strict=True)
    return write_csv(folder / "t.csv", [[name, "x", "y"], *rows])


def drawn(count, span):
    return np.random.default_rng(1).choice(span, count, replace=False)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("", np.delete(np.arange(60), 17)),
        ("", drawn(45, 100_000)),
        ("", np.tile(np.arange(20), 3)),
        ("Unnamed: 0", np.tile(np.arange(20), 3)),
        ("row.names", drawn(45, 100_000)),
        ("Customer No.", drawn(45, 100_000)),
        ("line", drawn(45, 60)),
        ("line", 70_001 + drawn(60, 60)),
        ("line", 10 * drawn(50, 60)),
        ("customer", np.sort(drawn(60, 10**7))),
        ("customer", np.sort([*range(5000, 5058), 5007, 5040])),
        ("price_id", drawn(45, 100_000)),
        ("page", np.arange(60)),
        ("customer", np.sort(drawn(60, 10**7))[::-1]),
        ("customer", np.roll(np.sort(drawn(60, 10**7)), 30)),
    ],
)
def test_an_index_of_any_shape_is_set_aside(tmp_path, name, values):
    assert inputs(beside_noise(tmp_path, name, values)) == ("y", ["x"])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("pay", drawn(60, 90_000)),
        ("visits", drawn(60, 90_000)),
        ("year", np.arange(1960, 2020)),
        ("Dose", 5 * np.arange(60)),
        ("aspirin (mg)", 5 * np.arange(60)),
        ("annualIncome", np.sort(drawn(60, 90_000))),
        ("price index", drawn(60, 900)),
        ("age", np.sort(np.random.default_rng(0).integers(18, 90, 60))),
        ("hour", np.tile(np.arange(24), 3)),
        ("floor number", np.tile(np.arange(24), 3)),
        ("weight", np.sort(drawn(60, 1000)) / 10),
    ],
)
def test_a_measurement_is_not_taken_for_an_index(tmp_path, name, values):
    assert inputs(beside_noise(tmp_path, name, values)) == ("y", [name, "x"])


def test_a_file_can_name_its_label_and_what_is_no_input(tmp_path):
    text = "y\tx\tnote\nd\tc\tc\nclass\t\tmeta\n" + "a\t1\t5\nb\t2\t6\n" * 3
    assert inputs(path := text_file(tmp_path / "t.tab", text)) == ("y", ["x"])
    assert inputs(path, keep=["note"]) == ("y", ["x", "note"])


def test_the_class_na_is_named_kept_on_request_and_then_remembered(tmp_path):
    rows = [[n % 3 + n / 100, ["AS", "NA", ""][n % 3], ["AS", "EU", "NA"][n % 3]] for n in range(30)]
    path = write_csv(tmp_path / "t.csv", [["x", "origin", "region"], *rows])
    with pytest.raises(ValueError, match=r"NA could be a gap, or a class like 'AS', 'EU'\. Give --keep-na"):
        fit_file(path)
    answers = [["x", "y"], *([n % 3 + n / 100, ["SI", "NO", "NA"][n % 3]] for n in range(30))]
    said = " ".join(fit_file(write_csv(tmp_path / "answers.csv", answers)).report.notices)
    assert "10 rows without a label. A label of 'NA' counts as missing" in said
    assert "--keep-na" in said
    model = fit_file(path, read=ReadOptions(keep_na=True)).model
    assert model.predict(path).tolist() == [row[2] for row in rows]
    assert features(model, path)[0][:3, 1:].tolist() == [[0, 1, 0], [0, 0, 1], [1, 0, 0]]


def test_many_categories_stay_sparse(tmp_path):
    codes = np.random.default_rng(0).integers(150, size=(600, 3))
    frame = pd.DataFrame(np.char.add("v", codes.astype(str))).assign(x=codes[:, 0] / 7, y=codes[:, 0] > 70)
    model = fit_file(frame).model
    X, _ = features(model, frame)
    assert X[:, 1:].toarray().tolist() == pd.get_dummies(frame[[0, 1, 2]]).to_numpy(float).tolist()
    assert X[:, :1].toarray().ravel() == pytest.approx((frame.x - frame.x.mean()) / frame.x.std(ddof=0))
    kerceptron.save(model, tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < 100_000
    assert (kerceptron.load(tmp_path / "m").predict(frame) == model.predict(frame)).all()


def test_a_service_can_predict_on_dicts(trained):
    rows = [dict(zip(HEADER[:-1], row, strict=False)) for row in customers(5)]
    model = trained[1].model
    expected = model.predict_proba(trained[0])[:5]
    assert model.predict_proba(rows) == pytest.approx(expected)
    assert model.predict_proba(rows[0]) == pytest.approx(expected[:1])
    with pytest.raises(ValueError, match="lacks 1 column that the model needs: 'pay'"):
        model.predict({"age": 30, "region": "east", "noise": 0})


def test_written_columns_come_back_and_stay_text(tmp_path):
    texts = ['a "b", c', "two\nlines", "=1+1", "", "ñ\r"]
    numbers = np.array([0.1, -2, np.nan, 1e-7, 1 / 3])
    columns = {
        "=t": texts,
        "n": numbers,
        "c": Column.of_spellings("c", ("+x", "y,z"), np.array([0, 1, -1, 0, 1])),
    }
    with open_sheet(tmp_path / "out.csv") as sheet:
        sheet.write_columns(columns)
        sheet.write_columns(columns)
    rows = read_csv(tmp_path / "out.csv")
    assert [row["'=t"] for row in rows] == [*texts[:2], "'=1+1", *texts[3:]] * 2
    assert [row["n"] and float(row["n"]) for row in rows] == [0.1, -2, "", 1e-7, 1 / 3] * 2
    assert [row["c"] for row in rows] == ["'+x", "y,z", "", "'+x", "y,z"] * 2


def test_a_lone_counting_column_is_an_input(tmp_path):
    path = write_csv(tmp_path / "t.csv", [["x", "y"], *([x, "ab"[x > 10]] for x in range(20))])
    assert fit_file(path).report.as_dict()["numeric"] == ["x"]


def test_labels_differing_in_case_and_spaces_are_one_class_unless_told(tmp_path):
    labels = ["sí", "no", "Sí ", "NO", "sí", "no", "sí", "no", ""]
    path = write_csv(
        tmp_path / "t.csv", [["x", "y"], *([n * n % 7, label] for n, label in enumerate(labels))]
    )
    report = fit_file(path).report
    assert (report.task.classes, report.rows) == (["no", "sí"], 8)
    assert "Skipped 1 row without a label." in report.notices
    assert len(fit_file(path, keep_case=True).report.task.classes) == 4


def test_dates_are_learned_as_time(tmp_path):
    days = np.datetime64("2024-01-01") + 3 * np.arange(40)
    rows = [[str(day), "late" if n >= 20 else "early"] for n, day in enumerate(days)]
    model = fit_file(write_csv(tmp_path / "t.csv", [["when", "y"], *rows])).model
    later = text_file(tmp_path / "later.csv", "when\n15/01/2024\n20/04/2024\n")
    assert model.predict(later).tolist() == ["early", "late"]


def test_missing_values_and_new_categories_get_the_stated_values(trained, tmp_path):
    model = trained[1].model
    X, notices = features(
        model, text_file(tmp_path / "n.csv", "age,pay,region,noise\n,1000,moon,0\n30,1,EAST,0\n")
    )
    ages = np.array([row[1] for row in customers()])
    assert X[0, 0] == pytest.approx((np.median(ages) - ages.mean()) / ages.std(), abs=1e-3)
    assert X[:, 3:].tolist() == [[0, 0, 0, 0], [1, 0, 0, 0]]
    assert "Found 1 missing value, in 'age'" in notices[0]
    assert "'moon'" in notices[1]


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid", "laplacian", "chi2"])
def test_every_kernel_learns_and_predicts_below_the_training_range(trained, tmp_path, kernel):
    result = fit_file(trained[0], kernel=kernel)
    assert result.report.accuracy > 0.75
    later = text_file(tmp_path / "n.csv", "age,pay,region,noise\n19,800,south,0\n")
    assert result.model.predict(later).tolist() == ["no"]


@pytest.mark.parametrize("model", ["linear", "kernel", "maxmargin", "budget"])
def test_the_likeliest_class_is_the_predicted_one(trained, model):
    fitted = fit_file(trained[0], model=model).model
    assert (
        np.array(fitted.classes)[fitted.predict_proba(trained[0]).argmax(1)] == fitted.predict(trained[0])
    ).all()
    assert evaluate_file(fitted, trained[0]).accuracy > 0.85


def test_constant_and_huge_columns_give_finite_features(tmp_path):
    rows = [[0.1, x * 1e300, y, ring] for x, y, ring in rings(60)[1:]]
    path = write_csv(tmp_path / "t.csv", [[*"abcd"], *rows])
    X, _ = features(fit_file(path).model, path)
    assert X.std(axis=0) == pytest.approx([0, 1, 1])


def test_columns_are_matched_by_name_and_a_missing_one_is_named(trained, tmp_path):
    path, result = trained
    shuffled = write_csv(
        tmp_path / "n.csv", [[row[i] for i in (4, 2, 0, 3, 1)] for row in [HEADER, *customers()]]
    )
    assert (result.model.predict_proba(shuffled) == result.model.predict_proba(path)).all()
    with pytest.raises(ValueError, match=r"short\.csv lacks 1 column that the model needs: 'pay'"):
        result.model.predict(text_file(tmp_path / "short.csv", "age,region,noise\n30,east,0\n"))


def test_files_without_a_header_match_by_position_wherever_the_label_was(tmp_path):
    rows = rings(60)[1:]
    path = write_csv(tmp_path / "t.csv", [[ring, x, y] for x, y, ring in rows])
    model = fit_file(path, target=1).model
    assert (
        model.predict(write_csv(tmp_path / "n.csv", [row[:2] for row in rows])) == model.predict(path)
    ).all()
    with pytest.raises(ValueError, match="needs the model's 3, or 2 without the label"):
        model.predict(write_csv(tmp_path / "n.csv", [[1, 2, 3, 4], [5, 6, 7, 8]]))


@pytest.mark.parametrize(("target", "cause"), [("customer", "an id"), ("noise", "a continuous number")])
def test_a_wrong_label_is_explained_with_likely_columns(trained, target, cause):
    with pytest.raises(ValueError, match=f"looks like {cause}.*Likely columns: 'left', 'region'"):
        fit_file(trained[0], target=target)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,a\n2,a\n3,a\n", "only one class, 'a'"),
        ("x,y\n1,a\n1,b\n1,a\n", "have the same inputs"),
        ("y\na\nb\na\n", "no column to learn from"),
        ('w,y\n11.5,a\n13,b\n"12,5 kg",a\n14,b\n15,a\n', "row 4, column 'w': '12,5 kg'"),
    ],
)
def test_a_table_that_cannot_be_learned_is_refused(tmp_path, text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        fit_file(text_file(tmp_path / "t.csv", text))


def test_evaluate_shows_both_spellings_of_unknown_labels(trained, tmp_path):
    model = trained[1].model
    dotted = write_csv(tmp_path / "n.csv", [HEADER, *([*row[:-1], row[-1] + "."] for row in customers())])
    with pytest.raises(ValueError, match=re.escape("'no.', 'yes.', but the model's classes are 'no', 'yes'")):
        evaluate_file(model, dotted)
    report = evaluate_file(
        model, write_csv(tmp_path / "n.csv", [HEADER, *customers(), ["C", 1, 1, "east", 0, "maybe"]])
    )
    assert report.as_dict()["recall"]["maybe"] == 0
    assert "count as errors" in " ".join(report.notices)


def test_importance_ranks_the_original_columns(trained, tmp_path):
    later = write_csv(tmp_path / "n.csv", [HEADER, *customers(seed=1)])
    ranking = evaluate_file(trained[1].model, later, importance=True).importance
    assert set(list(ranking)[:2]) == {"age", "region"}
    assert abs(ranking["noise"][0]) < 0.05 < ranking["age"][0]


def test_libsvm_remembers_its_base_pads_and_ignores_new_indices(tmp_path):
    model = fit_file(text_file(tmp_path / "t.svm", "0 0:1\n1 1:1\n")).model
    X, notices = features(model, text_file(tmp_path / "n.svm", "1 1:7\n0 0:2 9:1\n0\n"))
    assert X.tolist() == [[0, 7], [2, 0], [0, 0]]
    assert notices == ["Ignored 1 value at indices that training never saw."]
    assert features(model, text_file(tmp_path / "n.svm", "0 0:3\n"))[0].tolist() == [[3, 0]]


@pytest.mark.parametrize("kernel", ["rbf", "chi2"])
def test_wide_libsvm_rows_stay_sparse_and_are_ranked_by_their_own_indices(tmp_path, kernel):
    lines = [f"{n % 2} {50_000_000 + n % 2}:{1 + n / 1000} {1 + n}:0.5\n" for n in range(260)]
    path = text_file(tmp_path / "t.svm", "".join(lines))
    result = fit_file(path, kernel=kernel)
    assert features(result.model, path)[0].nnz == 520
    assert result.report.accuracy == 1


def test_negative_libsvm_values_are_lifted_for_chi_squared(tmp_path):
    path = text_file(tmp_path / "t.svm", "".join(f"{int(x > 0)} 3:{x} 7:{y}\n" for x, y, _ in rings(60)[1:]))
    model = fit_file(path, kernel="chi2").model
    assert features(model, path)[0].min() == 0
    assert list(evaluate_file(model, path, importance=True).importance) == ["3", "7"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "linear", "kernel": "rbf"}, "--kernel does not apply to --model linear"),
        ({"model": "budget", "tune": True}, "--tune does not apply"),
        ({"degree": 2}, "--degree does not apply to the rbf kernel"),
        ({"tune": True, "C": 1, "gamma": 1}, "neither of them free"),
        ({"C": 0}, "-C must be a number above 0"),
        ({"gamma": float("nan")}, "--gamma must be a number above 0"),
        ({"threshold": 1.5}, "between 0 and 1"),
        ({"positive": "maybe"}, "the classes are 'no', 'yes'"),
        ({"target": "region", "threshold": 0.5}, "--threshold needs two classes"),
        ({"target": 9}, "Give a number from 1 to 6"),
        ({"target": "left", "drop": "left"}, "is the label"),
        ({"metric": "luck"}, "--metric must be one of"),
    ],
)
def test_a_bad_option_is_refused(trained, options, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        fit_file(trained[0], **options)


def test_a_model_warns_of_the_rows_that_it_skips(trained, tmp_path):
    path = write_csv(tmp_path / "n.csv", [HEADER, *customers(5), HEADER, *customers(5)])
    with pytest.warns(UserWarning, match="Skipped 1 repeated header"):
        assert len(trained[1].model.predict(path)) == 10


@pytest.mark.parametrize(
    "order", [["age", "plan", "region"], ["region", "age", "plan"], ["age", "age", "plan"]]
)
def test_a_file_without_a_header_is_refused_where_its_columns_disagree(tmp_path, order):
    rows = [
        {"age": row[1], "region": row[3], "plan": "xy"[row[2] % 2], "left": row[5]} for row in customers(60)
    ]
    model = fit_file(rows, model="linear").model

    def predict(names):
        path = write_csv(tmp_path / "later.csv", [[row[name] for name in names] for row in rows])
        return model.predict(path, read=ReadOptions(header=False)).tolist()

    with pytest.warns(UserWarning, match="by position"):
        assert predict(["age", "region", "plan"]) == model.predict(rows).tolist()
    with pytest.raises(ValueError, match=r"by position.*this order: 'age', 'region', 'plan'"):
        predict(order)
