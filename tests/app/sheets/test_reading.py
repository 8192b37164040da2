from datetime import date
from statistics import fmean

import pytest

from app.core.errors import Refusal
from app.protocols.shipped import shipped
from app.sheets.meanings import Subject
from app.sheets.options import SheetOptions
from app.sheets.reading import Reading


def read(sheet, /, **options):
    data = sheet.encode() if isinstance(sheet, str) else sheet
    reading = Reading.of(data, Subject(shipped()["citrus-frost"]), SheetOptions(**options))
    reading.read()
    reading.refuse_bad_cells()
    return reading.entries


def refused(sheet, **options):
    with pytest.raises(Refusal) as raised:
        read(sheet, **options)
    return raised.value


@pytest.fixture
def public(shared_data):
    return lambda name: (shared_data / "sheets-fruit-quality" / name).read_bytes()


@pytest.mark.parametrize(
    "sheet",
    [
        "code,mass_g,diameter_mm\n007,181,72.5\n1E5,90,60\n",
        "Harvest 2026\nBatch:;3\n\nID;WEIGHT (kg);Size [cm]\n007;0,181;7,25\n\n1E5;0,09;6\n",
        "fruitID\tweight_kg\tDiameter in mm\n007\t0.181\t72.5\n1E5\t0.09\t60",
        'Code,Weight,Diameter\n,kg,mm\n="007",0.181,72.5\nCode,Weight,Diameter\n1E5,90 g,6 cm\n',
    ],
)
def test_ordinary_layouts_give_the_same_fruit(sheet):
    assert [(entry.code, entry.fields, entry.attributes) for entry in read(sheet)] == [
        ("007", {"mass_g": 181, "diameter_mm": 72.5}, {}),
        ("1E5", {"mass_g": 90, "diameter_mm": 60}, {}),
    ]


@pytest.mark.parametrize(
    ("sheet", "option", "answer", "mass_g"),
    [
        ("code;mass\nA;1,234\n", "decimal", ".", 1234),
        ("code,Weight (stone)\nA,2\n", "column", ["B=mass_g:oz"], 56.69904625),
        ("code,Weight,Weight\nA,2,3\n", "column", ["C=mass_g"], 3),
        ("colour,mass\nred,2\n", "code", ["colour"], 2),
        ("code,mass\nA,2\n-----\n", "last_row", 2, 2),
        ("code,mass\nA,2\nMean,2\n", "last_row", 2, 2),
    ],
)
def test_a_question_names_the_option_that_answers_it(sheet, option, answer, mass_g):
    assert refused(sheet).problems[0].field == option
    assert [entry.fields["mass_g"] for entry in read(sheet, **{option: answer})] == [mass_g]


def test_a_sheet_may_have_no_headings():
    assert refused("A1\t181\nA2\t90\n").problems[0].field == "header_row"
    entries = read("A1\t181\nA2\t90\n", header_row=0, column=["A=code", "B=mass_g"])
    assert [(entry.code, entry.fields["mass_g"]) for entry in entries] == [("A1", 181), ("A2", 90)]


def test_every_bad_cell_is_listed():
    problems = refused("code,mass,group\nA,heavy,frost\n\n,5,warm\nA,9000,\n").problems
    assert {(problem.row, problem.field) for problem in problems} == {
        *[(2, "mass"), (4, "code"), (4, "group"), (5, "code"), (5, "mass")]
    }


def test_a_code_that_excel_made_a_date_is_refused(workbook):
    assert "A3 was turned into a date" in refused(workbook([["code"], [7], [date(2026, 1, 2)]])).detail


def test_a_cover_is_passed_over_but_a_second_sheet_of_fruit_is_asked_about(workbook):
    cover, first, second = [["Frost trial"], ["Winter"]], [["code"], ["A"]], [["code"], ["B"]]
    assert read(workbook(cover, first))[0].code == "A"
    assert refused(workbook(first, second)).problems[0].field == "sheet"
    assert read(workbook(first, second), sheet="Sheet2")[0].code == "B"


def test_repeated_codes_can_be_positions():
    sheet = "code,size,brix,farm\nA,60,9,x\nA,63,,x\nB,50,8,y\n"
    first, second = read(sheet, number_repeats=True)
    assert first.fields == {"diameter_mm": 61.5}
    assert first.attributes == {"Diameter (mm) (1)": 60, "Diameter (mm) (2)": 63, "brix (1)": 9, "farm": "x"}
    assert second.attributes["brix (1)"] == 8
    assert "B3 differs" in refused("code,group\nA,frost\nA,control\n", number_repeats=True).detail


def test_the_mandarins_are_three_positions_of_each_fruit(public):
    entries = read(public("mandarins_jeju.csv"))
    brix = [entry.attributes[f"brix ({at})"] for entry in entries for at in ("high", "middle", "low")]
    assert (len(brix), round(fmean(brix), 3), min(brix)) == (41_745, 10.851, 0)
    assert round(fmean(entry.fields["diameter_mm"] for entry in entries), 3) == 57.514


def test_the_weight_of_three_apples_is_not_taken_for_a_mass(public):
    entries = read(public("apples_western_us_trees.csv"))
    weights = [entry.attributes["apple.wgt.3"] for entry in entries]
    assert (len(entries), min(weights), max(weights)) == (120, 102, 612)
    assert (entries[0].code, entries[0].fields, entries[0].attributes["orchard.type"]) == (
        "1_1",
        {},
        "Organic",
    )


def test_a_number_that_restarts_in_each_plot_needs_the_plot(public):
    sheet = public("apples_drop_firmness_sep1.csv")
    assert refused(sheet).problems[0].field == "code"
    entries = read(sheet, code=["plot", "fruit"])
    assert (len(entries), entries[0].code, entries[0].attributes["firm1"]) == (240, "6-1", 14.773)
    assert sum("firm2" not in entry.attributes for entry in entries) == 49


def test_rows_without_a_code_can_be_numbered(public):
    sheet = public("apples_drop_ssc.xlsx")
    assert "number_rows" in refused(sheet).detail
    entries = read(sheet, number_rows="J")
    assert (entries[-1].code, entries[0].attributes) == (
        "J020",
        {"Rep": 1, "TrtID": 1, "TRT": "UTC", "SSC%": 9.3},
    )


def test_tables_side_by_side_are_refused_with_the_cause(public):
    assert "4 tables side by side" in refused(public("apples_drop_firmness_aug28.xlsx")).detail
