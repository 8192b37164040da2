import pytest

from tests.support.lab import ok
from tests.support.study import CitrusStudy

DAY = "2024-03-14"


def log_file(warm=("10:00", "10:30"), hours=range(6, 22)):
    times = [f"{hour:02}:{minute}" for hour in hours for minute in ("00", "30")]
    return (
        "time,temp (°C),RH\n" + "".join(f"{DAY} {t},{-1.5 if t in warm else -5},60\n" for t in times)
    ).encode()


@pytest.fixture
def study(lab, admin):
    return CitrusStudy(lab, admin, time_zone="Asia/Shanghai")


def stay(study, code, start, end=None, step="frost", **more):
    study.register(code, group="frost")
    ok(study.post("moves", fruit=[code], step=step, at=f"{DAY} {start}", reason="Test", **more))
    if end:
        ok(study.post("moves", fruit=[code], step=step, direction="out", at=f"{DAY} {end}", reason="Test"))


def send(study, data=None, api=None, **options):
    return (api or study.api).post(
        f"{study.url}/chamber-logs",
        params={"step": "frost"} | options,
        files={"file": ("冷库.csv", data or log_file())},
    )


def flags(study):
    fruit = ok(study.api.get(f"{study.url}/fruit"))["items"]
    return {
        one["code"]: d["message"]
        for one in fruit
        for d in one["deviations"]
        if d["key"].startswith("chamber")
    }


def test_exactly_the_fruit_that_were_inside_are_flagged(study):
    stay(study, "through", "07:00", "19:00", place="Freezer 1")
    stay(study, "still-in", "10:20", place="freezer 1")
    stay(study, "left-before", "07:00", "10:00", place="Freezer 1")
    stay(study, "came-after", "10:40", place="Freezer 1")
    stay(study, "other-place", "07:00", place="Freezer 2")
    stay(study, "no-place", "07:00")
    stay(study, "other-hold", "07:00", step="storage", place="Freezer 1")
    imported = ok(send(study, place="Freezer 1"))
    ending = "the temperature reached -1.5 °C"
    assert flags(study) == {
        "through": f"was outside -6 to -4 °C in frost for 60 min, first at {DAY} 10:00: {ending}",
        "still-in": f"was outside -6 to -4 °C in frost for 40 min, first at {DAY} 10:20: {ending}",
    }
    report = ok(study.api.get(f"/chamber-logs/{imported['log']['id']}"))
    assert [one["fruit"] for one in report["excursions"]] == [["still-in", "through"]]
    assert (report["fruit_inside"], report["fruit_without_place"]) == (4, ["no-place"])
    assert study.api.get(f"/chamber-logs/{report['id']}/file").content == log_file()


def test_fruit_that_change_place_during_a_hold_follow_each_place_in_turn(study):
    for code, first, second in (("moved-out", "F1", "F2"), ("moved-in", "F2", "F1")):
        stay(study, code, "07:00", place=first)
        ok(study.post("placements", fruit=[code], place=second, at=f"{DAY} 09:00"))
    ok(send(study, place="F1"))
    assert list(flags(study)) == ["moved-in"]


def test_humidity_counts_where_the_hold_has_a_band(study):
    stay(study, "A1", "07:00", "08:00", step="storage")
    ok(send(study, log_file().replace(b",-5,", b",15,"), step="storage"))
    assert flags(study)["A1"].startswith("was outside 75 to 85 % in storage for 60 min")


def test_the_same_readings_again_double_nothing(study):
    stay(study, "A1", "07:00")
    first, before = ok(send(study)), study.fruit("A1")
    assert ok(send(study))["log"]["id"] == first["log"]["id"]
    assert ok(send(study, log_file(hours=range(6, 24))))["flagged"] == 0
    assert (first["flagged"], study.fruit("A1")) == (1, before)


def test_a_flag_goes_with_a_new_reading_of_its_log_or_with_the_log(study):
    stay(study, "A1", "07:00")
    ok(send(study))
    assert ok(send(study, tolerance_min=60))["cleared"] == 1
    log = ok(send(study, time_zone="UTC"))["log"]
    assert "first at 2024-03-14 18:00" in flags(study)["A1"]
    assert ok(study.api.delete(f"/chamber-logs/{log['id']}"))["cleared"] == 1
    assert (flags(study), ok(study.api.get(f"{study.url}/chamber-logs"))["items"]) == ({}, [])


def test_times_that_come_or_change_later_are_checked_again(study):
    stay(study, "A1", "07:00")
    ok(send(study))
    stay(study, "A2", "08:00")
    fruit = study.fruit("A1")
    [entry] = [e for e in ok(study.api.get(f"/fruit/{fruit['id']}/events")) if e["kind"] == "entered"]
    correction = {"at": f"{DAY} 12:00", "reason": "Misread", "version": fruit["version"]}
    ok(study.api.post(f"/fruit/{fruit['id']}/events/{entry['seq']}/correction", json=correction))
    page = study.admin.pages.get(f"{study.url}/chambers")
    assert "The deviations of 2 fruit no longer match" in page.text
    page = study.admin.pages.submit(page, "Check fruit again")
    assert page.messages.endswith("flagged 1 fruit and cleared 1 fruit.")
    assert list(flags(study)) == ["A2"]


def test_the_page_asks_what_is_open_and_saves_nothing_before_the_import(study):
    stay(study, "A1", "07:00")
    pages, file = study.admin.pages, {"file": ("<b>.csv", log_file().replace(" (°C)".encode(), b""))}
    asked = pages.submit(f"{study.url}/chambers", "Preview", {"step": "frost"}, file)
    assert asked.messages == "Column B (temp) could be in °C or °F. Say which."
    preview = pages.get(f"{asked.reply.url}&unit=C")
    assert (len(preview.html.select('.plot rect[width="100%"]')), flags(study)) == (1, {})
    done = pages.submit(preview, "Import log")
    assert done.messages == "Imported the chamber log <b>.csv for frost: flagged 1 fruit."
    assert f"{DAY} 10:00 60 -1.5 °C A1" in done.text
    assert pages.submit(done, "Remove log").messages.endswith("cleared 1 fruit.")


def test_a_log_from_the_future_is_refused(study):
    reply = send(study, log_file().replace(b"2024", b"2124"))
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, "time_zone")


def test_viewers_import_nothing_and_blind_labellers_see_nothing(study):
    log = ok(send(study))["log"]
    assert send(study, api=study.member("viewer").api).status_code == 403
    assert study.member("technician", blind=True).api.get(f"/chamber-logs/{log['id']}").status_code == 403
