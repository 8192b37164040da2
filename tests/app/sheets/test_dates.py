from datetime import date, datetime, time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.errors import Refusal
from app.sheets.dates import read_times


def iso(*cells, order=None):
    return [found and found.isoformat() for found in read_times(cells, order=order)]


@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        ("2024-03-14T08:05:09Z", "2024-03-14T08:05:09+00:00"),
        ("2024-03-14 08:05 GMT+5:30", "2024-03-14T08:05:00+05:30"),
        ("2024/3/14 8:05", "2024-03-14T08:05:00"),
        ("20240314", "2024-03-14T00:00:00"),
        ("03/14/24 12:05:09 AM", "2024-03-14T00:05:09"),
        ("03/14/24 12:05:09\u202fPM", "2024-03-14T12:05:09"),
        ("3-14-2024 1:05 em", "2024-03-14T13:05:00"),
        ("14/3/2024 1:05 p. m.", "2024-03-14T13:05:00"),
        ("14.03.2024, 08:05:09,5", "2024-03-14T08:05:09.500000"),
        ("14/03/2024 24:00", "2024-03-15T00:00:00"),
        ("14/03/2024 8h05", "2024-03-14T08:05:00"),
        ("08:05 14/03/2024", "2024-03-14T08:05:00"),
        ("4-Mar-24", "2024-03-04T00:00:00"),
        ("4. März 2024", "2024-03-04T00:00:00"),
        ("Monday, March 4th, 2024 at 8:05 pm", "2024-03-04T20:05:00"),
        ("Mon Mar  4 08:05:09 2024", "2024-03-04T08:05:09"),
        ("2024年3月4日 下午1:05", "2024-03-04T13:05:00"),
        ("05/05/2024", "2024-05-05T00:00:00"),
        (date(2024, 3, 4), "2024-03-04T00:00:00"),
        (" ", None),
    ],
)
def test_a_date_that_has_one_meaning_is_read(cell, meant):
    assert iso(cell) == [meant]


@pytest.mark.parametrize(
    "cell",
    ["31/02/2024", "2024-03-14 25:00", "2024-03-14 13:00 AM", "14/03", "08:05", time(8), 45365.5, "soon"],
)
def test_a_bad_cell_is_an_error_of_its_own(cell):
    bad, good = read_times([cell, "2024-03-14"], order=None)
    assert isinstance(bad, ValueError)
    assert good.date() == date(2024, 3, 14)


def test_one_cell_settles_the_order_of_its_column():
    assert iso("03/04/24", "13/04/24")[0] == "2024-04-03T00:00:00"
    assert iso("03/04/24", "03/13/24")[0] == "2024-03-04T00:00:00"


@pytest.mark.parametrize(
    "cells",
    [
        ["03/04/2024", "04/04/2024"],
        ["03/04/2024", "2024-04-13"],
        ["13/04/2024", "04/13/2024"],
        ["24/03/14", "24/03/15"],
    ],
)
def test_an_open_order_is_asked_about(cells):
    with pytest.raises(Refusal) as refused:
        read_times(cells, order=None)
    assert refused.value.problems[0].field == "date_order"
    assert cells[0] in refused.value.detail


def test_a_stated_order_is_kept_to():
    assert iso("03/04/05", "2024-03-04", order="ymd") == ["2003-04-05T00:00:00", "2024-03-04T00:00:00"]
    [wrong] = read_times(["04/13/2024"], order="dmy")
    assert str(wrong) == "must be a date in the order day, month, year, not “04/13/2024”"


@given(
    st.lists(st.datetimes(datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2060-01-01"))),
    st.sampled_from([("dmy", "%d.%m.%Y"), ("mdy", "%m/%d/%y"), ("dmy", "%d/%m/%y"), ("ymd", "%Y/%m/%d")]),
    st.sampled_from(["%H:%M:%S.%f", "%I:%M:%S.%f %p"]),
)
def test_a_column_is_read_rightly_or_asked_about(times, day, clock):
    cells = [f"{moment:{day[1]} {clock}}" for moment in times]
    assert read_times(cells, order=day[0]) == times
    try:
        assert read_times(cells, order=None) == times
    except Refusal as refusal:
        assert refusal.problems[0].field == "date_order"


@given(st.text("0123456789/-.: TZ+apm²年", max_size=30))
def test_no_text_crashes_it(text):
    [found] = read_times([text], order="dmy")
    assert isinstance(found, datetime | ValueError) == bool(text.strip())
