"""Files under wrong names, in wrong units, and more than once."""

import numpy as np
import pytest

from app.captures.reading import FileOptions, read_file
from app.core.errors import Refusal
from tests.app.captures.test_intake import DARK, GRID, WHITE, counts, statuses
from tests.support.captures import FileStudy
from tests.support.lab import ok


@pytest.fixture
def tomatoes(lab, admin):
    return FileStudy(lab, admin, "tomato-maturity", ["T1", "T2", "2", "White-3"], simulated=False)


def change(study, outcome, change, **more):
    wanted = {"change": change, "reason": "Misnamed."} | more
    ok(study.api.post(f"/trials/{outcome['trial']}/correction", json=wanted))


def good_positions(study, code):
    return [link["position"] for link in study.fruit(code)["trials"] if link["good"]]


def reflectance(value):
    return counts(value).replace(b"Counts", b"Reflectance")


def test_a_misnamed_file_can_come_again_once_its_trial_is_excluded(tomatoes):
    first = tomatoes.send({"T1_1.csv": reflectance(0.4)})["T1_1.csv"]
    renamed = {"T1_2.csv": reflectance(0.4)}
    assert "exclude that trial first" in tomatoes.send(renamed)["T1_2.csv"]["message"]
    change(tomatoes, first, "exclude")
    second = tomatoes.send(renamed)["T1_2.csv"]
    assert good_positions(tomatoes, "T1") == [2]
    change(tomatoes, second, "move", fruit="T2")
    assert tomatoes.send({"T2_2.csv": reflectance(0.4)})["T2_2.csv"]["status"] == "known"


def test_a_reference_is_never_taken_for_a_fruit_s_spectrum(tomatoes):
    names = ["dark 2.csv", "T1_white.csv", "T1_1_white.csv", "White-3_1.csv"]
    outcomes = tomatoes.send(dict(zip(names, map(counts, [DARK, WHITE, WHITE + 1, 9000]), strict=True)))
    assert [(one["status"], one["reference"], one["fruit"]) for one in outcomes.values()] == [
        ("stored", "dark", None),
        ("stored", "white", None),
        ("refused", None, None),
        ("stored", None, "White-3"),
    ]


def test_shares_are_not_taken_for_counts_and_percentages_do_not_count_beside_them(tomatoes):
    references = {"dark.csv": counts(DARK / 800), "white.csv": counts(WHITE)}
    outcomes = tomatoes.send(references | {"T1_1.csv": reflectance(0.4), "T1_2.csv": reflectance(38)})
    assert np.ravel(tomatoes.trial(outcomes["T1_1.csv"])["streams"]["spectrum"]["values"])[0] == 0.4
    assert "95 times apart" in outcomes["T1_2.csv"]["message"]
    assert good_positions(tomatoes, "T1") == [1]


def test_a_flagged_spectrum_is_taken_again_with_the_right_references(tomatoes):
    sample = {"T1_1.csv": counts(12_000)}
    tomatoes.send(sample | {"dark.csv": counts(DARK), "white.csv": counts(65_535)})
    assert statuses(tomatoes.send(sample)) == {"T1_1.csv": "known"}
    again = tomatoes.send(sample | {"white 2.csv": counts(WHITE)})["T1_1.csv"]
    assert np.ravel(tomatoes.trial(again)["streams"]["spectrum"]["values"]) == pytest.approx(0.2857, abs=1e-4)
    assert statuses(tomatoes.send(sample)) == {"T1_1.csv": "known"}
    assert good_positions(tomatoes, "T1") == [1]


def test_a_flagged_first_spectrum_that_is_let_in_fits_the_dataset(tomatoes):
    rounded = counts(30, GRID + 0.02).replace(b"Counts", b"R (%)")
    first = {"dark.csv": counts(DARK), "white.csv": counts(WHITE), "T1_1.csv": counts(65_000)}
    change(tomatoes, tomatoes.send(first | {"T1_2.csv": rounded})["T1_1.csv"], "accept")
    assert ok(tomatoes.post("datasets", target="position"))["rows"] == 2


def test_a_fruit_s_rows_are_limited(tomatoes):
    table = "Fruit,400,500,600\n" + "T1,.1,.2,.3\n" * 502
    assert "2 of its 502 rows are left out" in tomatoes.send({"a.csv": table.encode()})["a.csv"]["message"]


def test_a_table_s_values_keep_the_protocol_s_rules_and_its_edits_double_nothing(tomatoes):
    head, first = "Fruit,400,500,600,Maturity,Serial\n", "T1,.1,.2,.3,Mature,1e25\n"
    rest = "T1,.2,.3,.4,Mature,1\nT2,.3,.4,.5,ripe,2\n"
    outcome = tomatoes.send({"a.csv": (head + first + rest).encode()})["a.csv"]
    assert "T2: Maturity must be one of" in outcome["message"]
    assert tomatoes.trial(outcome)["fields"] == {"maturity": "mature", "Serial": 1e25}
    edited = tomatoes.send({"a.csv": (head + "T1,.2,.3,.4,immature,1\n").encode()})["a.csv"]
    assert (edited["status"], "keep their first values" in edited["message"]) == ("known", True)


def test_a_curve_with_its_columns_exchanged_is_refused(tomatoes):
    curves = {
        "T1_1.csv": b"time_s,left,right\n0,1,2\n.1,3,4\n",
        "T1_2.csv": b"time_s,right,left\n0,5,6\n.1,7,8\n",
    }
    assert "earlier ones: left, right" in tomatoes.send(curves)["T1_2.csv"]["message"]


def test_an_export_beside_its_instrument_s_file_is_one_capture(lab, admin, tomatoes, shared_data):
    pineapples = FileStudy(lab, admin, "pineapple-thermal", ["T1"], simulated=False)
    for study, stem, suffixes in (
        (tomatoes, "instrument-avantes/NEW0601", ("TRM", "ttt")),
        (pineapples, "thermal-flir-vs-flirtools/i7_ducks", ("csv", "jpg")),
    ):
        both = {f"T1_1.{end}": (shared_data / f"{stem}.{end}").read_bytes() for end in suffixes}
        for first in ("stored", "known"):
            assert list(statuses(study.send(both)).values()) == [first, "known"]


def test_one_answer_for_a_batch_does_not_overrule_a_file_s_own_unit():
    pixels, in_kelvin = b"21.5,22.5\n23.5,24.5\n", FileOptions(unit="K")
    [image] = read_file("Unit: °C\n".encode() + pixels, "thermal", options=in_kelvin)
    assert image.signal.values.min() == 21.5
    with pytest.raises(Refusal, match="not in K"):
        read_file(pixels, "thermal", options=in_kelvin)
