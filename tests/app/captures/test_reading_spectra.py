import json
from io import BytesIO

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from app.captures.reading import FileOptions, read_file
from app.cli import main
from app.core.errors import Refusal
from devices.simulators.files import avasoft_text


@pytest.fixture
def avantes(shared_data):
    return shared_data / "instrument-avantes"


@pytest.fixture
def inspect(capsys):
    def printed(path):
        assert main(["inspect", "--as", "spectrum", str(path)]) == 0
        return json.loads(capsys.readouterr().out)

    return printed


def spectra(text, **options):
    data = text.encode() if isinstance(text, str) else text
    return read_file(data, "spectrum", options=FileOptions(**options))


def points(reading):
    return list(zip(reading.signal.wavelength_nm, reading.signal.values[:, 0], strict=True))


@pytest.mark.parametrize(
    ("name", "count", "first", "last"),
    [
        ("feather_1.TXT", 216, (995.62, 27.03016, -575.167, -730.5, -155.833), (2350.19, 482.61126)),
        ("feather_2.TXT", 1610, (174.78, -2.95858, -15, -14.5, 2.4), (1100.4, 17.42466)),
        ("avasoft8.txt", 401, (300, 252.16336, -6.893, -10.335, -9.339), (700, 96.33834)),
        ("NEW0601.ttt", 3648, (232.08, 35.687, 25.7, -7.15, 84.9), (797.21, 65.631)),
        ("J_MUR_MARS_17_0001.ttt", 1453, (299.87, 1.8921, 124.99, 3.405, 6429.1), (700, 12.41)),
        ("avantes_export.ttt", 401, (300, 3.1487), (700, 31.4912)),
        ("avantes_export2.trt", 1442, (275.27, 805), (1100.13, 774.3)),
        ("1904090M1_0003.Raw8", 1019, (300.01385, 267.15524, 267.15524, 259.58545, 3031.8313), (899.8749,)),
        ("1305084U1.DRK", 1442, (275.27176, 785.9), (1100.1333, 782.7)),
        ("1305084U1.REF", 1442, (275.27176, 856), (1100.1333, 802.2)),
    ],
)
def test_avasoft_files_are_printed_as_avasoft_shows_them(avantes, inspect, name, count, first, last):
    found = inspect(avantes / name)
    columns = [found[key] for key in ("wavelength_nm", "values", "sample", "dark", "white") if key in found]
    assert {len(column) for column in columns} == {count}
    assert [column[0] for column in columns] == pytest.approx(first)
    assert [column[-1] for column in columns[: len(last)]] == pytest.approx(last)
    assert found.get("is_reference") == {"DRK": "dark", "REF": "white"}.get(name[-3:])


@pytest.mark.parametrize(
    ("binary", "channel", "export", "precision"),
    [
        ("feather.RFL8", 0, "feather_1.TXT", {"abs": 5.1e-4}),
        ("feather.RFL8", 1, "feather_2.TXT", {"abs": 5.1e-4}),
        ("NEW0601.TRM", 0, "NEW0601.ttt", {"rel": 5.1e-5, "abs": 5.1e-5}),
        ("avantes_reflect.ROH", 0, "avantes_export2.trt", {"rel": 5.1e-5}),
    ],
)
def test_a_binary_agrees_with_its_export(avantes, inspect, binary, channel, export, precision):
    found, exported = inspect(avantes / binary), inspect(avantes / export)
    found = found.get("scans", [found])[channel]
    assert found["wavelength_nm"] == pytest.approx(exported["wavelength_nm"], abs=0.0051)
    for key in ("values", "sample", "dark", "white"):
        assert found.get(key, []) == pytest.approx(exported.get(key, []), **precision), key
    assert exported["facts"].items() <= found["facts"].items()


def test_a_percentage_becomes_a_share(avantes):
    (reading,) = spectra((avantes / "avantes_export.ttt").read_bytes())
    assert (reading.facts["quantity"], points(reading)[0]) == ("ratio", (300, pytest.approx(0.031487)))


def test_an_export_that_is_cut_within_a_row_is_refused():
    data = avasoft_text(np.arange(400.0, 404), *np.full((3, 4), [[500], [100], [900]])).rstrip()
    assert len(points(spectra(data)[0])) == 4
    for size in range(data.rindex(b"\n") + 3, len(data)):
        with pytest.raises(Refusal, match="cut short"):
            spectra(data[:size])


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.integers(2, 40), st.sampled_from(".,"))
def test_an_export_comes_back_whatever_its_decimal_mark(seed, count, mark):
    draws = np.random.default_rng(seed)
    wavelength_nm = (300 + draws.uniform(0.1, 9, count).cumsum()).round(2)
    counts = draws.uniform(-900, 65000, (3, count)).round(3)
    (reading,) = spectra(avasoft_text(wavelength_nm, *counts).replace(b".", mark.encode()))
    assert reading.signal.wavelength_nm.tolist() == wavelength_nm.tolist()
    assert np.array([reading.signal.values[:, 0], reading.dark, reading.white]).tolist() == counts.tolist()
    assert (reading.facts["integration_ms"], reading.facts["simulated"]) == (35, True)


@pytest.mark.parametrize(
    "text",
    [
        "400,0.25\n500,0.5\n1000,0.75",
        "1000;0,75\n500;0,5\n400;0,25\n",
        "# wavelength value\n4.0e+02 2.5e-01\n5.0e+02 5.0e-01\n1.0e+03 7.5e-01\n",
        "400,0 0,25\n500,0 0,5\n1000,0 0,75\n",
        "Pixels: 3\n>>>>>Begin Spectral Data<<<<<\n400\t.25\n500\t.5\n1000\t.75\n>>>>>End<<<<<",
        ",nm,R\n0,400,0.25\n1,500,0.5\n2,1000,0.75\n",
        "Pixel,Wavelength,Value\n1,400,0.25\n2,500,0.5\n3,1000,0.75\n",
        "Reflectance (%),Wavelength (µm)\n25,0.4\n50,0.5\n75,1.0\nMean,\n",
        "Wavenumber,A\ncm-1,\n25000,0.25\n20000,0.5\n10000,0.75\n",
        "Fruit no\tSpot\t400 nm\t500 nm\t1000 nm\n7\t\t0.25\t0.5\t0.75\n",
        "400,500,1000\n0.25,0.5,0.75\n",
        'Fruit,400 nm,500 nm,"1,000 nm"\n,%,%,%\nA1,25,50,75\n',
    ],
)
def test_one_spectrum_reads_the_same_however_it_was_saved(text):
    (reading,) = spectra(text)
    assert points(reading) == [(400, 0.25), (500, 0.5), (1000, 0.75)]


@pytest.mark.parametrize("corner", ["Wavelength", ""])
def test_a_column_for_each_scan_is_named_by_its_heading(corner):
    readings = spectra(f"{corner},F1,F2,F3,Dark,White\n400,5,6,7,1,9\n410,6,7,8,2,10\n420,7,8,9,3,11\n")
    assert [(one.code, one.signal.values[0, 0]) for one in readings] == [("F1", 5), ("F2", 6), ("F3", 7)]
    assert (readings[2].dark.tolist(), readings[2].white.tolist()) == ([1, 2, 3], [9, 10, 11])


def test_a_wide_workbook_gives_each_rows_fruit_spot_and_values():
    file = BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Harvest 2"])
        sheet.write_row(2, 0, ["Sample ID", "Spot", *range(1100, 400, -1), "Brix", "Note"])
        sheet.write_row(3, 0, ["007", 2, *range(700), 11.5, "soft"])
        sheet.write_row(4, 0, ["008", "B", *range(700), "n/a", ""])
    first, second = spectra(file.getvalue())
    assert (first.code, first.position, first.values) == ("007", 2, {"Brix": 11.5, "Note": "soft"})
    assert (second.code, second.position, second.values) == ("008", "B", {})
    assert points(first)[::699] == [(401, 699), (1100, 0)]


@pytest.mark.parametrize(
    ("name", "shape", "axis", "first", "place", "value"),
    [
        ("grapes.csv", (250, 256), "wavelength", (303.384668, 10), ("i0001", None), ("variety", "Carignan")),
        ("peach_spectra_brix.csv", (50, 600), "channel", (1, -1.0323552), (None, None), ("Brix", 15.5)),
        ("NIRplums_*.csv", (40, 600), "channel", (0, 1.1325496), (None, None), ("Firmness", 3.8)),
        ("tomato_as7*.csv", (2839, 18), "wavelength", (410, 0.6876913), ("1", "A"), ("%DM", 5.686111108)),
        ("mango_c12*.csv", (180, 127), "wavelength", (414.22, 0.1649254), ("1", 1), ("%DM", 22.17932694)),
        ("Strawberry_TEST.tsv", (370, 235), "channel", (1, -0.31047297), (None, None), ("Column A", 1)),
    ],
)
def test_public_tables_read_as_they_are(shared_data, name, shape, axis, first, place, value):
    readings = spectra(next(shared_data.glob(f"spectra-*/{name}")).read_bytes())
    one = readings[0]
    assert ((len(readings), len(points(one))), one.facts["axis"]) == (shape, axis)
    assert (points(one)[0], (one.code, one.position)) == (pytest.approx(first), place)
    assert value in one.values.items()


def test_a_code_may_be_made_of_several_columns():
    readings = spectra("id,test,400,410,420\ni1,0,1,2,3\ni1,1,4,5,6\n", code=["id", "test"])
    assert [(one.code, one.values["test"]) for one in readings] == [("i1-0", 0), ("i1-1", 1)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("nm,R\n400,0.1\n410,\n420,0.3\n", "Row 3, column B has no number"),
        ("nm,R\n#REF!,0.1\n410,0.2\n420,0.3\n", "Row 2, column A must be a number"),
        ("400,0.1\n410,0.2\n420,0.3\nn/a,0.4\n", "Row 4, column A has no number"),
        ("400,0.1\n410,9.9e37\n", "Row 2, column B is too large"),
        ("400,0.1\n410,0.2\n400,0.3\n410,0.4\n", "400 nm comes twice"),
        ("0.4,0.1\n0.5,0.2\n0.6,0.3\n", "No wavelengths"),
        ("nm,A,nm,B\n400,1,500,2\n410,1,510,2\n", "several columns of wavelengths"),
        ("nm,R\n400,5,0,25\n401,5,0,26\n", "both this file's columns and its decimals"),
        ("Fruit,400,410,420\nA1,1,2,3\nA2,1,2", "Row 3, column D has no number. The file may be cut short"),
        ("Fruit,400,410,420\nA1,1,2,3\nMean,1,2,3\n", "Row 3 looks like a total"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(text, cause):
    with pytest.raises(Refusal, match=cause):
        spectra(text)


def test_inspect_names_the_option_that_answers(tmp_path, capsys):
    (path := tmp_path / "scan.csv").write_text("nm;counts\n400;1,234\n410;2,345\n")
    assert main(["inspect", "--as", "spectrum", str(path)]) == 1
    assert "--decimal" in capsys.readouterr().err
    assert main(["inspect", "--as", "spectrum", str(path), "--decimal", "."]) == 0
    assert json.loads(capsys.readouterr().out)["values"] == [1234, 2345]
