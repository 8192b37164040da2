from datetime import UTC, datetime, timedelta
from io import BytesIO
from zoneinfo import ZoneInfo

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from app.chambers.logger_file import LogOptions, read_log
from app.core.errors import Refusal

HEAD = "time,temperature_c\n"


def rows(text, saved_as="utf-8", **options):
    data = text if isinstance(text, bytes) else text.encode(saved_as)
    return [tuple(row.values()) for row in read_log(data, LogOptions(**options)).as_rows()]


@pytest.mark.parametrize(
    ("name", "count", "first", "last_time"),
    [
        ("U23-001*", 1000, ("2017-01-13T01:00:00-08:00", -0.311111, 79.64), "2017-02-23T16:00:00-08:00"),
        ("HOBO_RH*", 958, ("2016-06-21T12:50:13-04:00", 26.256, 52.572), "2016-07-31T09:50:13-04:00"),
        ("MX2301*", 986, ("2018-05-03T08:08:23+05:00", 12.35, 85.1), "2018-05-13T14:23:23+05:00"),
        ("*canopy01*", 199, ("2022-03-21T17:40:00-07:00", 21.42, 46.38), "2022-03-22T10:10:00-07:00"),
    ],
)
def test_real_hobo_exports(shared_data, name, count, first, last_time):
    [file] = (shared_data / "instrument-hobo-loggers").glob(name)
    read = rows(file.read_bytes())
    assert (len(read), read[0], read[-1][0]) == (count, first, last_time)


@pytest.mark.parametrize(
    "text",
    [
        "timestamp,temp_c,rh_pct\n2024-03-14T08:00,-5,81.125",
        "Timestamp,TempF,RH\n2024-03-14 08:00,23,81.125",
        'Date,Time,"Temp, Â°F (LGR S/N: 1, LBL: dew c)","RH, %"\n03/14/24,08:00:00 fm,23.000,81.125',
        "Datum;Uhrzeit;Temperatur [°C];Taupunkt [°C];rel. Feuchte [%]\n14.03.2024;08:00;-5,000;-8,000;81,125",
        "Time\tElapsed time\tCelsius(?C)\tHumidity(%rh)\n14/03/2024 08:00\t0\t-5.000\t81.125",
        "Logger 7\nUnit: °F\n\nNo.,Time,Temperature,Humidity\n1,2024/3/14 8:00,23,81.125%\nMaximum,,23,81",
        "TIMESTAMP,AirTemp_Avg,RH\nTS,Deg C,%\n2024-03-14 08:00,-5,81.125",
        "时间,温度,湿度\n2024年3月14日 8:00,-5℃,81.125",
        "time,Temp (K),RH\n2024-03-14 08:00,268.15,81.125\n2024-03-14 08:10,-888.88,\ntime,Temp (K),RH",
    ],
)
def test_other_layouts_give_the_same_reading(text):
    assert rows(text) == [("2024-03-14T08:00:00", -5, 81.125)]


@pytest.mark.parametrize("saved_as", ["cp1252", "utf-16", "utf-8-sig"])
def test_the_unit_survives_each_encoding(saved_as):
    text = '"#","Date Time, GMT+08:00","Temp, °F (LGR S/N: 1)"\r\n1,03/14/24 08:00:00 AM,23.000\r\n'
    assert rows(text, saved_as) == [("2024-03-14T08:00:00+08:00", -5, None)]


def test_unix_seconds_are_in_utc():
    assert rows(HEAD + "1710403200,4") == [("2024-03-14T08:00:00+00:00", 4, None)]


def test_a_workbook_with_a_date_and_a_time_column():
    with xlsxwriter.Workbook(file := BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Date", "Time", "Temp (°C)"])
        for row, share_of_day in ((1, 0), (2, 0.5)):
            sheet.write(row, 0, 45365, book.add_format({"num_format": "dd/mm/yy"}))
            sheet.write(row, 1, share_of_day, book.add_format({"num_format": "hh:mm"}))
            sheet.write(row, 2, -5)
    assert [row[0] for row in rows(file.getvalue())] == ["2024-03-14T00:00:00", "2024-03-14T12:00:00"]


@pytest.mark.parametrize(
    ("text", "option", "answer", "meant"),
    [
        (HEAD + "03/04/24 08:00,4", "date_order", "dmy", ("2024-04-03T08:00:00", 4)),
        ("time,temperature\n2024-03-14 08:00,41", "unit", "F", ("2024-03-14T08:00:00", 5)),
        ("time,T1 (°C),T2 (°C)\n2024-03-14 08:00,4,5", "temperature_column", "c", ("2024-03-14T08:00:00", 5)),
        ("when,temp_c\n2024-03-14 08:00,4", "time_column", "A", ("2024-03-14T08:00:00", 4)),
        (
            "Time (CST),temp_c\n2024-03-14 08:00,4",
            "time_zone",
            "Asia/Shanghai",
            ("2024-03-14T08:00:00+08:00", 4),
        ),
        (
            "Time.GMT.08.00,temp_c\n2024-03-14 08:00,4",
            "time_zone",
            "-08:00",
            ("2024-03-14T08:00:00-08:00", 4),
        ),
    ],
)
def test_what_a_file_leaves_open_is_asked(text, option, answer, meant):
    with pytest.raises(Refusal) as refused:
        rows(text)
    assert refused.value.problems[0].field == option
    assert rows(text, **{option: answer}) == [(*meant, None)]


def test_each_bad_cell_is_named_by_its_row():
    with pytest.raises(Refusal) as refused:
        rows(HEAD + "2024-03-14 08:00,cold\n\n2024-02-30 08:00,4\n2024-03-14 09:00,-999\n,4")
    assert [(problem.row, problem.field[0]) for problem in refused.value.problems] == [
        (2, "B"),
        (4, "A"),
        (5, "B"),
        (6, "A"),
    ]


@pytest.mark.parametrize(
    ("day", "cause"), [("2024-03-31", "never happened"), ("2024-10-27", "happened twice")]
)
def test_a_logger_that_ignores_daylight_saving_is_asked_for_its_offset(day, cause):
    text = HEAD + "\n".join(f"{day} 0{hour}:{minute}0,4" for hour in (1, 2, 3) for minute in (0, 3))
    with pytest.raises(Refusal, match=cause):
        rows(text, time_zone="Europe/Madrid")
    assert rows(text, time_zone="UTC+1")[-1][0] == f"{day}T03:30:00+01:00"


@given(
    st.sampled_from([datetime(2024, 3, 30, 20, tzinfo=UTC), datetime(2024, 10, 26, 20, tzinfo=UTC)]),
    st.integers(5, 60),
    st.sampled_from([1, -1]),
)
def test_a_log_on_the_wall_clock_keeps_its_true_times_across_a_change(start, interval_min, direction):
    true = [start + timedelta(minutes=minutes) for minutes in range(0, 600, interval_min)][::direction]
    text = HEAD + "\n".join(
        f"{moment.astimezone(ZoneInfo('Europe/Madrid')):%Y-%m-%d %H:%M},4" for moment in true
    )
    assert read_log(text.encode(), LogOptions()).on_clock(ZoneInfo("Europe/Madrid")).times == true
