"""Cells and rows that mean something other than they seem to, and what older models make of them."""

import json
import re
import struct
import zipfile
from dataclasses import replace
from datetime import date, datetime

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kerceptron import load, save
from kerceptron._data.columns import ColumnType, as_columns
from kerceptron._data.columns.levels import merge_case
from kerceptron._data.reading import limits, open_table, streams
from kerceptron._table_model.matching import Layout
from kerceptron.tables import fit_file
from tests.data.files import notices, read, values, write, write_parquet, write_workbook, zipped
from tests.data.test_exports import arff, column

MEASURED = [f"{1.5 + n:.1f}" for n in range(12)]


def typed(table, name="x"):
    return table.read(name, table.infer(name))


def years(table, stored=None):
    return (table.numbers("x", stored).astype("M8[s]").astype("M8[Y]").astype(int) + 1970).tolist()


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["250.1", " 250.10", "V10", "E11"], ["250.1", "250.10", "E11", "V10"]),
        (["1", "1.0", "2.50", "many", "few"], ["1", "2.5", "few", "many"]),
        (["NA", "Europe", ""], ["Europe", "NA"]),
        (["NA", "EU", "APAC"], ["APAC", "EU", "NA"]),
        (["NA", "red", "blue"], ["blue", "red"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["0", "+", "++"], ["+", "++", "0"]),
        (["<=50K", ">50K", "4K", "8K"], ["4K", "8K", "<=50K", ">50K"]),
    ],
)
def test_the_levels_of_a_category(tmp_path, cells, levels):
    assert merge_case(typed(column(tmp_path, *cells * 5))).levels.tolist() == levels


def test_a_padded_level_in_json_is_the_same_level(tmp_path):
    assert values(write(tmp_path, '{"x": "a\\u0000"}\n{"x": "a"}')) == {"x": ["a", "a"]}


def test_later_rows_take_the_levels_that_the_model_knows(tmp_path):
    table, category = column(tmp_path, "250.1", "250.10", "NA", ""), ColumnType("category")
    assert table.read("x", category, ["250.1", "250.10", "NA"]).strings().tolist() == [
        "250.1",
        "250.10",
        "NA",
        "",
    ]
    assert table.read("x", category, ["250.1", "EU"]).strings().tolist() == ["250.1", "250.1", "", ""]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ([":", "*******", "..", "(-)"] * 9, [np.nan] * 36),
        (["<0.2", "> 10", "≤1", ">=7"], [0.2, 10, 1, 7]),
        (["5.23K", "2M", "-1.5k", "3B"], [5230, 2e6, -1500, 3e9]),
    ],
)
def test_gaps_limits_and_thousands_among_numbers(tmp_path, cells, numbers):
    table = column(tmp_path, *cells, *MEASURED)
    np.testing.assert_equal(typed(table).values[: len(cells)], numbers)
    assert len(table.notices) == (cells[0] != "5.23K")


def test_exports_of_statistics_offices(tmp_path):
    rows = "".join(f"{2005 + n // 4}T{n % 4 + 1};{n},25K;{':' if n % 4 else n}\n" for n in range(48))
    found = values(write(tmp_path, f"when;volume;rate\n{rows}"))
    assert found["when"][1] == (date(2005, 4, 1) - date(1970, 1, 1)).days
    assert (found["volume"][:2], found["rate"][3:5]) == ([250, 1250], [None, 4])


def test_seats_and_infinity_are_no_shorthand_and_no_gap(tmp_path):
    assert (
        column(tmp_path, *(f"{n}{seat}" for n in range(1, 30) for seat in "ABC")).infer("x").kind
        == "category"
    )
    with pytest.raises(ValueError, match="'∞' is not a finite number"):
        column(tmp_path, "∞", *MEASURED).infer("x")


def test_an_estimator_warns_of_limits_and_an_older_one_still_takes_them_as_missing(tmp_path):
    with pytest.warns(UserWarning, match="'<0.2', taken as those limits"):
        assert as_columns({"x": ["<0.2", *MEASURED]}).values_of("x")[0] == 0.2
    assert np.isnan(column(tmp_path, "<0.2").numbers("x", ColumnType("number", has_strays=True)))


@pytest.mark.parametrize("layout", ["25/06/{:02}", "25-Jun-{:02}", "Jun 25, {:02} 10:30"])
@pytest.mark.parametrize("span", [range(1945, 2000), range(1921, 2006, 4), range(1969, 2027), [1970, 2024]])
def test_two_digit_years_stay_in_one_span(tmp_path, layout, span):
    assert years(column(tmp_path, *(layout.format(year % 100) for year in span))) == list(span)


def test_later_two_digit_years_lie_near_those_of_training(tmp_path):
    births = column(tmp_path, "1950-06-25", "1990-06-25").infer("x")
    later = column(tmp_path, "25/06/55", "25/06/24")
    assert years(later, births) == [1955, 2024]
    assert years(later, ColumnType("date")) == [2055, 2024]


def test_a_century_that_is_open_is_asked_about(tmp_path):
    path = write(tmp_path, "x\n25/06/58\n25/06/66\n")
    with pytest.raises(ValueError, match=r"row 2, column 'x': '25/06/58' could be .* --first-year"):
        years(read(path))
    assert [years(read(path, first_year=first)) for first in (1930, 2000)] == [[1958, 1966], [2058, 2066]]


def report(name, rows_a_group):
    """Return the lines of a report with three groups, each above its subtotal, and a grand total."""
    rng, lines, sums = np.random.default_rng(0), [["region", "year", "units", "sales"]], []
    for region in ("North", "South", "East"):
        rows = rng.integers(1, 50, (rows_a_group, 2))
        sums.append(rows.sum(axis=0))
        lines += [[region, 2024, *row] for row in rows.tolist()]
        lines.append([name.format(region), "", *sums[-1].tolist()])
    return [*lines, ["Grand Total", 2024, *sum(sums).tolist()]]


@pytest.mark.parametrize("name", ["Subtotal", "{} Total", "TOTAL {}"])
@pytest.mark.parametrize("rows_a_group", [1, 7, 300])
def test_subtotals_are_no_data(tmp_path, monkeypatch, name, rows_a_group):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 3000)
    lines = report(name, rows_a_group)
    text = write(tmp_path, "".join(",".join(map(str, line)) + "\n" for line in lines))
    for path in (text, write_workbook(tmp_path, Data=lines)):
        assert values(path)["region"] == np.repeat(["North", "South", "East"], rows_a_group).tolist()
        assert f"Skipped 4 subtotals, from row {rows_a_group + 2} on" in notices(path)
    with open_table(text, older_rules=True) as source:
        assert len(source.read()) == len(lines) - 1


@pytest.mark.parametrize("name", ["Subtotal", "{} Total"])
def test_subtotals_of_long_groups_and_of_typed_tables(tmp_path, monkeypatch, name):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 1000)
    monkeypatch.setattr("kerceptron._data.reading.typed.CHUNK_CELLS", 300)
    names, *rows = report(name, 900)
    frame = pd.DataFrame(rows, columns=names).drop(columns="year")
    frame.to_csv(tmp_path / "text", index=False)
    frame.to_parquet(tmp_path / "typed")
    frame.to_json(tmp_path / "lines", orient="records", lines=True)
    assert [len(read(data)) for data in (*tmp_path.iterdir(), frame)] == [2700] * 4
    assert len(read(frame, expected=names)) == 2704
    frame[:900].assign(region=["BP"] * 800 + ["Total"] * 100).to_parquet(tmp_path / "firms")
    assert len(read(tmp_path / "firms")) == 900


def test_a_sum_by_chance_does_not_cost_the_other_rows_of_that_name(tmp_path):
    with pytest.raises(ValueError, match="row 6: 'Total' is no sum"):
        read(write(tmp_path, "firm,x,y\nBP,1,0\nEni,2,1\nTotal,3,1\nBP,4,1\nTotal,9,0\nBP,1,1\n"))


def test_eurostats_flags_and_years(tmp_path):
    rows = "".join(f"A,G{n}\t{n}.5 {'be' * (n % 2)}\t{n}.5 {'p' * (n < 11)}\n" for n in range(12))
    path = write(tmp_path, f"freq,geo\\TIME_PERIOD\t2020 \t2021 \nA,EU\t: c\t: \n{rows}")
    found = values(path)
    assert found["2020"] == found["2021"] == [None, *np.arange(12) + 0.5]
    table = column(tmp_path, "12.3 p", ": c", "4.5")
    np.testing.assert_equal(typed(table).values, [12.3, np.nan, 4.5])
    assert "'12.3 p', read without their flags" in table.notices[-1]
    assert column(tmp_path, "3 d", "4 d").infer("x").unit == "d"
    assert column(tmp_path, *["£1.20", "5 p", "£3", "70 p"] * 5).infer("x").kind == "category"


def test_a_letter_after_a_small_code_is_no_billion(tmp_path):
    cells = ["1B", "2B", "3B", "4B", *map(str, range(1, 12))]
    assert column(tmp_path, *cells * 5).infer("x").kind == "category"
    assert column(tmp_path, *(f"{n}B" for n in range(28, 56, 2))).infer("x").kind == "category"
    assert typed(column(tmp_path, "2K", *map(str, range(900, 912)))).values[0] == 2000


@pytest.mark.parametrize(
    "between",
    [("\n\n", "\n", "\n"), ("\n", "\n\n", "\n"), ("\n", "\n  \n", "\n"), ("\n\n", "\n\n", "\n\n")],
    ids=str,
)
def test_empty_lines_in_oranges_header(tmp_path, between):
    path = write(tmp_path, "a\tb{}d\tc{}class\t{}1\t5\n2\t6\n".format(*between))
    assert values(path) == {"a": ["1", "2"], "b": [5, 6]}
    with open_table(path) as source:
        assert source.label == "a"


def test_parquet_takes_columns_from_its_folders_and_leaves_unused_ones_unread(tmp_path):
    frame = pd.DataFrame({"town": "São/P", "note": pd.Categorical(["a", "b"]), "x": [1, 2]})
    frame.to_parquet(tmp_path, partition_cols=["town"])
    path = next(tmp_path.rglob("*.parquet"))
    assert list(values(path)) == ["note", "x"]
    with open_table(path, expected=["town", "note", "x"], unused=["note"]) as source:
        table = source.read()
    assert list(map(table.text, table.columns)) == [["São/P"] * 2, ["", ""], ["1", "2"]]


def test_a_total_that_is_no_sum_is_data(tmp_path):
    assert len(read(write(tmp_path, "firm,year,up\nBP,2020,1\nTotal,2020,1\nBP,2021,0\n"))) == 3
    assert len(read(write(tmp_path, "firm,x,up\nBP,8,1\nEni,3,0\nTotal,7,1\nBP,2,0\n"))) == 4
    assert len(read(write(tmp_path, "firm,x\nShell,4\nBP,5\nTotal,7\nShell,1\nTotal,10\nBP,2\n"))) == 6


@pytest.mark.parametrize("rows", [3, 40, 300])
@pytest.mark.parametrize(
    "between",
    [
        "\nTable 2\nkind,a,b\n",
        "\nTable 2: costs\nin euros\n\nsite,c,d,e\n",
        ",,\nTable 2,,\nsite,c,d\n",
        "\nsite,c,d\n",
    ],
)
def test_a_second_table_is_named(tmp_path, rows, between):
    def body(width):
        return "".join(f"k{n % 3}" + f",{n}" * width + "\n" for n in range(rows))

    text = f"Table 1\nkind,a,b\n{body(2)}{between}{body(between.splitlines()[-1].count(','))}"
    with pytest.raises(ValueError, match=f"row {rows + 4}: a second table starts here"):
        read(write(tmp_path, text))


def test_a_late_key_is_a_column_or_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 2000)
    rows = [{"x": n, "y": 0} for n in range(900)] + [{"x": 0, "y": 1, "promo": "yes"}]
    path = write(tmp_path, "\n".join(map(json.dumps, rows)))
    found = values(path)
    assert (list(found), found["promo"][-2:]) == (["x", "promo", "y"], [None, "yes"])
    monkeypatch.setattr(limits, "JSON_LOOK_AHEAD_BYTES", 1000)
    with pytest.raises(ValueError, match="the key 'promo' first comes too far down"):
        read(path)
    assert read(path, expected=["x", "y"]).columns == ("x", "y")


def test_sparks_far_dates_keep_their_year(tmp_path):
    table = pa.table({"x": [datetime(9999, 12, 31), datetime(1500, 1, 1)]})
    pq.write_table(table, tmp_path / "t", use_deprecated_int96_timestamps=True)
    assert years(read(tmp_path / "t")) == [9999, 1500]


def test_a_page_with_a_wrong_checksum_is_refused(tmp_path):
    table = pa.table({"x": [1.5, 2.5]})
    pq.write_table(
        table,
        tmp_path / "t",
        compression="none",
        use_dictionary=False,
        write_statistics=False,
        write_page_checksum=True,
    )
    damaged = (tmp_path / "t").read_bytes().replace(struct.pack("<d", 2.5), struct.pack("<d", 9.5))
    with pytest.raises(ValueError, match=r"cannot be read as Parquet.*integrity"):
        read(write(tmp_path, damaged))


def test_an_interval_is_a_duration(tmp_path):
    query = "FROM (VALUES (INTERVAL 90 SECOND), (INTERVAL '1 month 2 days'), (NULL)) AS t(x)"
    for data in (write_parquet(tmp_path, query), pa.table(duckdb.sql(query))):
        assert values(data) == {"x": [90, 32 * 86_400, None]}


@pytest.mark.parametrize("frequency", ["M", "Q-MAR", "W", "h"])
def test_periods_are_the_same_in_a_file_and_a_frame(tmp_path, frequency):
    frame = pd.DataFrame({"x": pd.PeriodIndex(["2024-05-07 10:00", None], freq=frequency)})
    frame.to_parquet(tmp_path / "t")
    # So Arrow sees the column in a process that has not used pandas.
    notes = {
        "ARROW:extension:name": "pandas.period",
        "ARROW:extension:metadata": json.dumps({"freq": frame.x.array.freqstr}),
    }
    bare = pa.table({"x": [frame.x[0].ordinal, None]}, pa.schema([pa.field("x", pa.int64(), metadata=notes)]))
    assert values(tmp_path / "t") == values(bare) == values(frame)
    with open_table(tmp_path / "t", older_rules=True) as source:
        assert source.read().numbers("x")[0] == frame.x[0].ordinal


def test_arff_keeps_a_declared_na(tmp_path):
    table = read(arff(tmp_path, "{ red, 'n/a',NA}", "NA,a", "'n/a',b", "?,a", "red,a"))
    assert table.categories("x").strings().tolist() == ["NA", "n/a", "", "red"]


@pytest.mark.parametrize(
    ("written", "cell", "seconds"),
    [
        ("yyyy-MM-dd HH", "1970-01-02 03", 27 * 3600),
        ("yyyy-MM-dd'T'HHmmss", "1970-01-01T010203", 3723),
        ("yyyy-MM-dd HH:mm:ss.S", "1970-01-01 00:00:01.0", 1),
        ("yyyy-DDD", "1970-032", 31 * 86_400),
        ("dd/MM/yy", "01/01/68", -731 * 86_400),
        ("mm:ss", "02:03", 123),
        ("HHmm", "0930", 34_200),
    ],
)
def test_more_of_javas_date_formats(tmp_path, written, cell, seconds):
    assert typed(read(arff(tmp_path, f'date "{written}"', f"'{cell}',a"))).values.tolist() == [seconds]


def with_results(path, result):
    with zipfile.ZipFile(path) as archive:
        members = {
            name: re.sub(rb"<v ?/>|<v></v>", b"<v>%s</v>" % result, archive.read(name))
            for name in archive.namelist()
        }
    return write(path.parent, zipped(members), "saved.xlsx")


def test_formulas_need_their_results(tmp_path):
    plain = [["a", "b"], [1, 5], [2, 6], [3, 7], ["Total", "=SUM(B2:B4)"]]
    path = write_workbook(tmp_path, Plain=plain, Worked=[["a", "b"], [1, "=A2*2"], [2, "=SUM(A2:A3)"]])
    for unsaved in (path, with_results(path, b"0")):
        assert values(unsaved, sheet="Plain")["b"] == [5, 6, 7]
        with pytest.raises(ValueError, match="cell B2: the formulas have no saved results"):
            read(unsaved, sheet="Worked")
    assert values(with_results(path, b"2"), sheet="Worked")["b"] == [2, 2]


def test_a_huge_duration_in_a_workbook_is_named(tmp_path):
    book = openpyxl.load_workbook(path := write_workbook(tmp_path, Data=[["a", "b"], [1, 2e9]]))
    book["Data"]["B2"].number_format = "[h]:mm"
    book.save(path)
    with pytest.raises(ValueError, match="too large for its cell's format of time"):
        read(path)


@pytest.mark.filterwarnings("ignore:Perceptron has not converged")
def test_only_a_new_model_skips_the_subtotals_of_later_files(tmp_path):
    path = write(tmp_path, "".join(",".join(map(str, line)) + "\n" for line in report("Subtotal", 20)))
    save(fit_file(path, target="region", model="linear").model, tmp_path / "m")
    model = load(tmp_path / "m")
    with pytest.warns(UserWarning, match="Skipped 4 subtotals"):
        assert len(model.predict(path)) == 60
    older = replace(model, layout=Layout(model.layout.label, model.layout.columns, has_header=True))
    with pytest.warns(UserWarning, match="far outside|missing value"):
        assert len(older.predict(path)) == 64
