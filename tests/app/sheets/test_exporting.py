import csv
from io import BytesIO, StringIO
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.sheets.guard import guarded, unguarded
from tests.support.lab import ok
from tests.support.study import CitrusStudy

AWKWARD = [
    "007",
    "1E5",
    "=1+1",
    "-5",
    "@x",
    "'a",
    "+b",
    "NA",
    "1,234",
    "<r>&</r>",
    "温州",
    "_x0041_",
    "Total",
]


def stored(study):
    items = ok(study.api.get(f"{study.url}/fruit"))["items"]
    return [
        {name: value for name, value in fruit.items() if name not in ("id", "version")} for fruit in items
    ]


def exported(study, format):
    return study.api.get(f"{study.url}/export", params={"format": format})


@pytest.fixture
def awkward(study, send):
    ok(send(study, "code,tray,batch,group\nP1,01,=2,frost\n"))
    for index, text in enumerate(AWKWARD):
        attributes = {"note": text, "Weight": -1.234, "code": text if index % 2 else 1e-05, "=h": "a\nb"}
        ok(study.post("fruit", code=text, mass_g=1.234, attributes=attributes))
    return study


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_an_export_imports_again_unchanged(lab, admin, awkward, send, format):
    data, empty = exported(awkward, format).content, CitrusStudy(lab, admin)
    assert ok(send(awkward, data))["unchanged"] == len(AWKWARD) + 1
    ok(send(empty, data))
    assert stored(empty) == stored(awkward)


def test_no_text_becomes_a_formula(awkward):
    cells = {cell for row in csv.reader(StringIO(exported(awkward, "csv").text)) for cell in row}
    assert {cell for cell in cells if cell.startswith(tuple("=+-@"))} == {"-1.234"}
    sheet = ZipFile(BytesIO(exported(awkward, "xlsx").content)).read("xl/worksheets/sheet1.xml")
    assert b"<t>=1+1</t>" in sheet
    assert b"<f>" not in sheet


def test_simulated_fruit_are_marked_and_kept_out_of_a_real_study(lab, admin, study, send):
    study.register("A1")
    reply = exported(study, "csv")
    assert "-simulated.csv" in reply.headers["content-disposition"]
    refused = send(CitrusStudy(lab, admin, simulated=False), reply.content, column="simulated=skip")
    assert "simulated data" in refused.json()["detail"]


@given(st.text("=+-@'\"0,.aNA "), st.booleans())
def test_the_guard_comes_off_again(text, among_numbers):
    assert unguarded(guarded(text, among_numbers=among_numbers)) == text
