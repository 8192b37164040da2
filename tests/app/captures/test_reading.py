import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.captures.reading import FileOptions, kind_of, read_file
from app.core.errors import Refusal
from devices.simulators.pineapple import Pineapple
from devices.simulators.tomato import Tomato

TOMATO = Tomato(1)
SIMULATED = {
    "photo": TOMATO.photo(1),
    "spectrum": TOMATO.spectrum(1),
    "series": TOMATO.haptic_csv(1),
    "thermal": Pineapple(1, "MD2", 5).thermal(1, size=(16, 12)),
}
KINDS = list(SIMULATED)
CELLS = [
    "",
    "nm",
    "time",
    "Fruit",
    "wl1",
    "wl2",
    "dark",
    "%",
    "0",
    "1",
    "2",
    "400",
    "410",
    "420",
    "0.5",
    "1,5",
]


def series(text, **options):
    return read_file(text.encode(), "series", options=FileOptions(**options))[0]


def read_or_refused(data, kind):
    with suppress(Refusal):
        assert kind_of("scan", data, KINDS) in KINDS
    with suppress(Refusal):
        for reading in read_file(data, kind):
            assert reading.signal.values.size and np.isfinite(reading.signal.values).all()
            json.dumps([reading.facts, reading.values], allow_nan=False)


@pytest.mark.parametrize("kind", KINDS)
def test_a_simulated_file_is_known_by_its_content_and_its_mark(kind):
    assert kind_of("thermal spectrum.bin", SIMULATED[kind], KINDS) == kind
    assert read_file(SIMULATED[kind], kind)[0].facts["simulated"] is True


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("a.csv", "400,0.1\n410,0.2\n420,0.3\n", "spectrum"),
        ("a.csv", "Fruit,time,400,410,420\nA1,10:00,1,2,3\n", "spectrum"),
        ("a.csv", "time,ch1,ch2,ch3\n0.1,1,2,3\n0.2,1,2,3\n", "series"),
        ("a.csv", "30,31\n35,36\n33,32\n", "series"),
        ("F001_thermal_2.csv", ("20.5," * 80 + "\n") * 60, "thermal"),
    ],
)
def test_a_table_is_known_by_its_layout_and_then_by_its_name(name, text, kind):
    assert kind_of(name, text.encode(), KINDS) == kind


def test_a_file_of_another_kind_or_of_none_is_refused():
    with pytest.raises(Refusal, match="This is a photo, not a spectrum or a time series"):
        kind_of("a.jpg", SIMULATED["photo"], ["spectrum", "series"])
    with pytest.raises(Refusal, match="could be a spectrum or a thermal image"):
        kind_of("a.csv", (b"20.5," * 80 + b"\n") * 60, KINDS)
    with pytest.raises(Refusal, match="no thermal data"):
        read_file(SIMULATED["photo"], kind_of("a.jpg", SIMULATED["photo"], ["thermal"]))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("time,a,b\n5,1,2\n5.01,3,4\n5.02,1,6\n", {}),
        ("a;Time (ms);b\n1;0;2\n3;10;4\n1;20;6\n", {}),
        ("t,a,b\nms,mV,mV\n0,1,2\n10,3,4\n20,1,6\n", {}),
        ("time,a,b\n0,1,2\n10,3,4\n20,1,6\n", {"time_unit": "ms"}),
        (",timestamp,a,b\n0,1700000000000,1,2,\n1,1700000000010,3,4,\n2,1700000000020,1,6,\n", {}),
        ("time,a,b\n10:00:59.99,1,2\n10:01:00.00,3,4\n10:01:00.01,1,6\n", {}),
        ("0 1 2\n0.01 3 4\n0.02 1 6\n", {}),
        ("sample,a,b\n1,1,2\n2,3,4\n3,1,6\n", {"rate_hz": 100}),
        ("1,2\n3,4\n1,6\n", {"rate_hz": 100}),
    ],
)
def test_a_series_reads_the_same_whatever_its_clock(text, options):
    signal = series(text, **options).signal
    assert signal.values.tolist() == [[1, 2], [3, 4], [1, 6]]
    assert signal.times() == pytest.approx([0, 0.01, 0.02])


@pytest.mark.parametrize(
    ("text", "field", "cause"),
    [
        ("a,b\n1,2\n3,4\n", "rate_hz", "No column is called time"),
        ("time,a\n0,2\n10,4\n", "time_unit", "could be in s, ms or us"),
        ("time,a\n0.1,2\n0.3,4\n0.2,4\n", "file", "row 4 is not after"),
    ],
)
def test_a_series_with_a_doubtful_clock_is_refused(text, field, cause):
    with pytest.raises(Refusal, match=cause) as refusal:
        series(text)
    assert refusal.value.problems[0].field == field


def test_public_recordings_read_as_they_are(shared_data):
    slide = series((shared_data / "tactile-biotac-slide20/raw_csv/mat1_9_bio.csv").read_text())
    assert (slide.signal.values.shape, slide.signal.values[0, [0, -1]].tolist()) == ((600, 44), [2, 19])
    assert (slide.facts["channels"][-1], f"{slide.taken_at:%F %T %Z}") == ("ele19", "2020-02-07 10:57:18 UTC")
    kiwi = series((shared_data / "tactile-fruit-squeeze/kiwi/ForceData_20241119_203953.csv").read_text())
    assert kiwi.facts["channels"] == ["Force", "GoalForce", "Pos", "k"]
    assert (kiwi.signal.values[0, 0], kiwi.signal.time_s[1]) == pytest.approx((0.2409625, 0.013004), abs=1e-6)


@settings(max_examples=150)
@given(st.sampled_from(KINDS), st.lists(st.tuples(st.integers(0, 1999), st.binary(max_size=4)), max_size=6))
def test_a_damaged_file_is_read_or_refused(kind, damage):
    data = SIMULATED[kind] if kind in ("photo", "thermal") else SIMULATED[kind][:900]
    for at, junk in damage:
        data = data[:at] + junk + data[at + len(junk) :]
    read_or_refused(data, kind)


@settings(max_examples=150)
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=7), max_size=6), st.sampled_from(";, "))
def test_any_table_is_read_or_refused(rows, delimiter):
    for kind in ("spectrum", "series", "thermal"):
        read_or_refused("\n".join(map(delimiter.join, rows)).encode(), kind)
