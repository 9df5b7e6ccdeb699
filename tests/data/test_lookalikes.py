"""Numbers that may be codes, letters that may be units, and totals wherever they stand."""

import numpy as np
import pandas as pd
import pytest

from kerceptron import load, save
from kerceptron._data.columns import ColumnType, as_columns
from kerceptron._data.reading import streams
from kerceptron.tables import ReadOptions, fit_file
from tests.data.files import notices, read, values, write, write_workbook

VERSIONS = [f"{major}.{minor}" for major in (1, 2, 3) for minor in range(1, 14)]
KELVIN = [f"{270 + n}K" for n in range(15)]


def named(tmp_path, name, cells):
    return write(tmp_path, f"n,{name}\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells)))


@pytest.mark.parametrize("cells", [["1.1", "1.10"], ["250.1", "250.10", "401.9", "428.0"], VERSIONS])
@pytest.mark.parametrize("name", ["x", "price code"])
def test_numbers_that_may_be_codes_are_asked_about(tmp_path, name, cells):
    path = named(tmp_path, name, np.repeat(cells, 40))
    with pytest.raises(ValueError, match=r"'\d+\.1', '\d+\.10', which could be two codes.*--decimal"):
        values(path)
    assert values(path, decimal=".")[name][::40] == list(map(float, cells))


@pytest.mark.parametrize(
    ("name", "cells"), [("version", VERSIONS), ("icd9", ["250.0", "250.00", "250.81"] * 9)]
)
def test_a_name_can_show_codes_that_look_measured(tmp_path, name, cells):
    with pytest.raises(ValueError, match="could be two codes"):
        values(named(tmp_path, name, cells))


def test_codes_that_were_named_as_such_stay_apart(tmp_path):
    rng = np.random.default_rng(0)
    codes = rng.choice(["1.1", "1.10", "2.5", "3.1"], 90)
    frame = pd.DataFrame({"item": codes, "x": rng.normal(size=90), "y": np.where(codes == "1.1", "a", "b")})
    with pytest.raises(ValueError, match="--categorical"):
        fit_file(frame)
    model = fit_file(frame, categorical="item").model
    assert model.predict({"item": ["1.1", "1.10"], "x": [0, 0]}).tolist() == ["a", "b"]
    with pytest.raises(ValueError, match=r"labels '1.1', '1.10' could be two classes.*--task classify"):
        fit_file(frame, model="auto", target="item")
    with pytest.warns(UserWarning, match="taken as a category"):
        assert as_columns(frame[["item"]]).columns[0].levels.tolist() == ["1.1", "1.10", "2.5", "3.1"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("UnitPrice", ["1.1", "1.10", "2.35", "3.7"] * 10),
        ("x", ["1.1", "1.10", "-0.5"] * 10),
        ("code coverage", ["2.4", "2.40", "2.75"] * 10),
        ("x", ["0.1", "0.10", "0.2"] * 10),
        ("x", ["1.1", "1.10", "2.5", "2.50"] * 10),
        ("x", ["1.1", "1.10", "2.35", "3.7", "3.7"]),
        ("x", [*(str(n / 100) for n in range(100, 160)), "1.10"] * 5),
        ("x", [f"{n / 10:.{digits}f}" for n in range(10, 50) for digits in (1, 2)] * 5),
        ("x", [*[str(n / 10) for n in range(10, 50)] * 5, "1.10"]),
    ],
    ids=[
        "named",
        "minus",
        "no code",
        "shares",
        "halves",
        "few rows",
        "hundredths",
        "two exports",
        "one slip",
    ],
)
def test_measurements_may_be_written_both_ways(tmp_path, name, cells):
    table = read(named(tmp_path, name, cells))
    assert table.read(name, table.infer(name)).values.tolist() == list(map(float, cells))
    assert "read as one number" in table.notices[0]


@pytest.mark.parametrize(
    ("name", "cells", "first"),
    [
        ("temperature", KELVIN, 270),
        ("AirTemp", [*KELVIN, "289.5K", "290"], 270),
        ("melting point", [f"{4 + n}.5K" for n in range(15)], 4.5),
        ("NaCl conc", [f"{n}.5M" for n in range(15)], 0.5),
        ("salary", [f"{45 + n}K" for n in range(15)], 45_000),
        ("temp_salary", KELVIN, 270_000),
        ("x", [f"{45 + n}K" for n in range(15)], 45_000),
        ("x", [*KELVIN, "1.2M"], 270_000),
        ("x", [f"${cell}" for cell in KELVIN], 270_000),
    ],
)
def test_a_letter_is_a_unit_or_a_multiplier(tmp_path, name, cells, first):
    assert values(named(tmp_path, name, cells))[name][0] == first


@pytest.mark.parametrize("name", ["x", "followers", "house_value"])
def test_thousands_that_could_be_kelvin_get_a_notice(tmp_path, name):
    table = read(named(tmp_path, name, KELVIN))
    assert table.numbers(name)[0] == 270_000
    assert "--suffix unit" in table.notices[0]


def test_a_flag_says_kelvin_or_thousands(tmp_path):
    path = named(tmp_path, "x", KELVIN)
    assert [values(path, suffix=role)["x"][0] for role in ("unit", "multiplier")] == [270, 270_000]
    with pytest.warns(UserWarning, match="K is read as a multiplier"):
        as_columns({"x": KELVIN})


def test_later_rows_are_in_the_unit_of_training(tmp_path):
    frame = pd.DataFrame({"x": KELVIN * 3, "y": (["cold"] * 7 + ["warm"] * 8) * 3})
    save(fit_file(frame, read=ReadOptions(suffix="unit")).model, tmp_path / "m")
    for later in (["271K", "283 K"], [271, 283]):
        assert load(tmp_path / "m").predict({"x": later}).tolist() == ["cold", "warm"]
    assert read(named(tmp_path, "temp", KELVIN)).numbers("temp", ColumnType("number"))[0] == 270


def test_a_bare_number_among_percentages(tmp_path):
    assert values(named(tmp_path, "x", ["12%", "0.14", "150%", "1.7"]))["x"] == [0.12, 0.14, 1.5, 1.7]
    with pytest.raises(ValueError, match="row 3, column 'x': '14' could be 14% or 1400%"):
        values(named(tmp_path, "x", ["12%", "14", "15%"]))


def test_merging_case_is_reported():
    frame = pd.DataFrame({"gas": ["CO", "Co", "NO"] * 10, "y": ["a", "b"] * 15})
    assert any("only in case are one, in 'gas'" in said for said in fit_file(frame).report.notices)


def sales(rows_a_region):
    numbers = np.random.default_rng(0).integers(1, 50, (3 * rows_a_region, 2))
    frame = pd.DataFrame(numbers, columns=["units", "sales"])
    return frame.assign(region=np.repeat(["North", "South", "East"], rows_a_region))


def under_its_total(frame, name):
    return pd.concat([frame[["units", "sales"]].sum().to_frame().T.assign(region=name), frame])


@pytest.mark.parametrize("rows_a_region", [2, 40, 1500])
@pytest.mark.parametrize("groups", [None, "{} Total", "Subtotal", "Sum of {}"])
@pytest.mark.parametrize("grand", [None, "Total"])
def test_totals_above_their_rows(tmp_path, monkeypatch, rows_a_region, groups, grand):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 300)
    monkeypatch.setattr(streams, "_LARGEST_BLOCK_RATIO", 2)
    frame = report = sales(rows_a_region)
    if groups:
        parts = frame.groupby("region", sort=False)
        report = pd.concat([under_its_total(part, groups.format(name)) for name, part in parts])
    if grand:
        report = pd.concat([under_its_total(frame, grand)[:1], report])
    report.to_csv(tmp_path / "text", index=False)
    sheet = write_workbook(tmp_path, Data=[list(report), *report.to_numpy().tolist()])
    for data in (tmp_path / "text", sheet, report):
        assert values(data) == frame.to_dict("list")
    assert ("from row 2 on" in notices(tmp_path / "text")) == bool(groups or grand)


@pytest.mark.parametrize("order", [1, -1])
def test_the_totals_of_a_statistics_offices_long_table(order):
    keys = pd.MultiIndex.from_product([list("ABC"), ["Men", "Women"], [2020, 2021, 2022]])
    people = pd.Series(np.random.default_rng(0).integers(100, 900, len(keys)), keys, name="people")
    frame = table = people.rename_axis(["province", "sex", "year"]).reset_index()
    for column, other, name in (("sex", "province", "Total"), ("province", "sex", "Total Nacional")):
        totals = table.groupby([other, "year"], as_index=False).people.sum().assign(**{column: name})
        table = pd.concat([totals, table])
    assert values(table[::order]) == frame[::order].to_dict("list")


def test_a_firm_named_total_may_come_first_and_be_the_largest(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 300)
    path = write(tmp_path, "firm,x,up\nTotal,900,1\n" + "BP,9,0\nEni,7,1\n" * 5000)
    assert len(read(path)) == 10_001
    assert "Row 2 looks like a total, but is no sum" in notices(path)
    assert len(read(write(tmp_path, "firm,year,x\nTotal,2020,5\nTotal,2021,8\nBP,2020,3\nBP,2021,4\n"))) == 4


@pytest.mark.parametrize("name", ["World", "All regions", ""])
def test_a_first_row_that_adds_up_all_others_needs_no_name(tmp_path, name):
    report = under_its_total(frame := sales(4), name)
    report.to_csv(tmp_path / "text", index=False)
    assert values(report) == values(tmp_path / "text") == frame.to_dict("list")
    assert len(read(report[:-1])) == len(frame)


@pytest.mark.parametrize(
    "columns",
    [
        {"well": list("abcdefghijkl"), "dose": 100 / 2.0 ** np.arange(12)},
        {"firm": list("abcdefghijkl"), "claims": [3, 1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0]},
        {"city": list("abcdefghijkl"), "people": [9000, *[100] * 11]},
        {"x": [550, *range(10, 101, 10)], "y": list("abababababa")},
        {"paid as": ["Annuity", "Lump sum", "Annuity"], "years": [5, 5, 4]},
        {"claim": ["Partial", "Total Loss"] * 6, "cost": [7, 7, 5, 9, 4, 1, 3, 6, 8, 2, 1, 3]},
    ],
    ids=["dilution", "small counts", "capital", "no name", "lump sum", "level"],
)
def test_a_row_that_is_a_sum_by_chance_is_data(tmp_path, columns):
    pd.DataFrame(columns).to_csv(path := tmp_path / "text", index=False)
    assert values(path) == pd.DataFrame(columns).to_dict("list")
    assert not notices(path)


def test_a_huge_first_value_is_data(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 300)
    assert len(read(write(tmp_path, "firm,x\nShell,99999999\n" + "BP,9\nEni,7\n" * 5000))) == 10_001


def test_a_total_above_the_header(tmp_path):
    path = write(tmp_path, "Total,6,60\nregion,a,b\nN,1,10\nS,2,20\nN,3,30\n")
    assert (
        values(path)
        == values(path, ["region", "a", "b"])
        == {"region": list("NSN"), "a": [1, 2, 3], "b": [10, 20, 30]}
    )
