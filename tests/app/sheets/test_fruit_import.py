from concurrent.futures import ThreadPoolExecutor

from tests.support.lab import ok

SHEET = "ID,Weight (kg),Treatment,Tray,Orchard\n007,0.181,Frost,T1,North\n1E5,0.09,control,T1,<b>=1+1\n"


def codes(study):
    return [fruit["code"] for fruit in ok(study.api.get(f"{study.url}/fruit"))["items"]]


def test_a_sheet_sent_several_times_at_once_doubles_nothing(study, send):
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda _: ok(send(study, SHEET)), range(3)))
    assert sorted((reply["imported"], reply["unchanged"]) for reply in replies) == [(0, 2), (0, 2), (2, 0)]
    fruit = study.fruit("1E5")
    assert (fruit["mass_g"], fruit["group"], fruit["tray"], fruit["slot"]) == (90, "control", "T1", 2)
    assert (codes(study), fruit["attributes"]) == (["007", "1E5"], {"Orchard": "<b>=1+1"})


def test_a_different_value_names_its_cell_and_nothing_is_saved(study, send):
    ok(send(study, SHEET))
    reply = send(study, "code,mass,tray,slot\nB1,50,T1,3\n007,182,,\nB2,x,T1,1\n")
    assert reply.status_code == 422
    assert [(error["row"], error["field"]) for error in reply.json()["errors"]] == [
        *[(3, "mass"), (4, "mass"), (4, "slot")]
    ]
    assert reply.json()["detail"].startswith("Cell B3 says “182”, but 007 already has “181”.")
    assert codes(study) == ["007", "1E5"]


def test_an_option_in_the_wrong_place_is_not_ignored(study):
    reply = study.api.post(f"{study.url}/fruit/import", data={"decimal": ","}, files={"file": SHEET.encode()})
    assert (reply.status_code, codes(study)) == (422, [])


def test_only_a_technician_who_is_not_blind_may_import(study):
    for person in (study.member("viewer"), study.member("technician", blind=True)):
        assert person.api.post(f"{study.url}/fruit/import", files={"file": SHEET.encode()}).status_code == 403


def test_preview_then_import(study):
    pages = study.admin.pages
    preview = pages.submit(f"{study.url}/import", "Preview", files={"file": ("fruit.csv", SHEET.encode())})
    assert "2 fruit to register" in preview.text
    assert "<b>=1+1" in preview.text
    assert codes(study) == []
    done = pages.submit(preview, "Import")
    assert (done.reply.url.path, done.messages) == (f"{study.url}/fruit", "Imported 2 fruit.")


def test_the_preview_asks_and_keeps_the_answers(study):
    pages = study.admin.pages
    page = pages.submit(f"{study.url}/import", "Preview", {"cells": "plot\tfruit\tw\n1\t1\t0,2\n2\t1\t0,3\n"})
    assert "No column tells the fruit apart" in page.messages
    page = pages.submit(page, "Update the preview", {"column": ["A=code", "B=code", "C=mass_g:kg"]})
    assert pages.submit(page, "Import").messages == "Imported 2 fruit."
    assert study.fruit("2-1")["mass_g"] == 300
