"""Twins that differ in all that is hidden must look the same to a blind labeller, on every route."""

import re
from uuid import uuid4

import pytest
from fastapi.routing import iter_route_contexts

from tests.support.lab import ok
from tests.support.study import CitrusStudy

ROLES = ("viewer", "technician", "operator", "researcher", "admin")
SECRETS = re.compile("SECRET|987\\.6")
QUERIES = (
    "",
    "code=A1",
    "code=A1&step=cut",
    "code=A2",
    "group=frost",
    "sort=group",
    "stage=frost",
    "format=csv",
)


def twin(lab, admin, person, group, label):
    """A1 awaits its cut, A2 has another person's reading, and A3 is in a hold."""
    study = CitrusStudy(lab, admin)
    study.ready_to_grasp("A1", "A2", group=group)
    study.register("A3", group=group, mass_g=987.6)
    ok(study.move("A3", step="frost" if group == "frost" else "storage", place="SECRET place"))
    ok(study.post("placements", fruit=["A1", "A2", "A3"], onto=f"SECRET {group}"))
    ok(study.post("notes", fruit=["A1"], reason="SECRET note"))
    study.grasp("A1")
    request = study.grasp_request("A2")
    ok(study.post("grasps", **request))
    ok(study.station.upload(study.station.claim()["grasp"]))
    if group == "frost":
        study.grasp("A1", reason="SECRET deviation")
    action = ok(study.cut("A2", label))["action"]
    study.ids = {
        "slug": study.slug,
        "code": "A1",
        "fruit_id": study.fruit("A1")["id"],
        "trial_id": study.fruit("A1")["trials"][0]["id"],
        "dataset_id": ok(study.post("datasets"))["id"],
        "grasp_id": request["id"],
        "action_id": action,
        "seq": 2,
    }
    ok(study.post("members", name=person.name, blind=True))
    return study


@pytest.fixture
def twins(lab, admin):
    person = lab.person(*ROLES)
    return person, [
        twin(lab, admin, person, *facts) for facts in (("frost", "damaged"), ("control", "normal"))
    ]


def seen(study, reply):
    """What is left of a reply without the study's own names, ids and times."""
    text = reply.text.replace(study.slug, "SLUG")
    text = re.sub(
        r'\d{4}-\d\d-\d\dT[\d:.+Z]+|(?<="id":)\d+|(?<=/fruit/)\d+|(?<="action":)\d+|(?<=/actions/)\d+',
        "N",
        text,
    )
    return reply.status_code, re.sub(r"(?<=/trials/)\d+|(?<=/datasets/)\d+", "N", text)


def study_routes(lab, method):
    for route in iter_route_contexts(lab.app.routes):
        names = re.findall(r"{(\w+)", route.path or "")
        if method in (route.methods or ()) and set(names) - {
            "user_id",
            "token_id",
            "station_id",
            "secret",
            "command",
        }:
            yield re.sub(r":\w+}", "}", route.path), names


def call(person, method, path, **options):
    if path.startswith("/api/v1"):
        return person.api.request(method, path.removeprefix("/api/v1"), **options)
    return person.pages.client.request(method, path, **options)


def test_no_page_or_call_tells_the_twins_apart(lab, twins):
    person, studies = twins
    opened = set()
    for template, names in study_routes(lab, "GET"):
        for query in QUERIES:
            views = []
            for study in studies:
                path = template.format(**{name: study.ids.get(name, 10**12) for name in names})
                reply = call(person, "GET", f"{path}?{query}")
                assert reply.status_code < 500 and not SECRETS.search(reply.text), path
                views.append(seen(study, reply))
            assert views[0] == views[1], (template, query)
            if views[0][0] == 200:
                opened.add(template.removeprefix("/api/v1"))
    assert {"/studies/{slug}/bench", "/studies/{slug}/fruit", "/fruit/{fruit_id}"} <= opened


def test_no_write_tells_the_twins_apart(lab, twins):
    person, studies = twins
    cut = {"step": "cut", "fields": {"frost_damage": "normal"}}
    bodies = [
        {},
        {"fruit": ["A3"], "step": "equilibration"},
        {"fruit": ["A3"], "group": "control"},
        {"fruit": "A3", **cut},
        {"fruit": "A3", **cut, "reason": "probe", "at": lab.clock.ago(minutes=5)},
        {"fruit": "A2", "step": "cut", "fields": {"severity": "none"}},
        {"fruit": "A1", "id": str(uuid4()), "station": 1, "issued_at": lab.clock().isoformat()},
        {"reason": "probe", "version": 3},
    ]
    for template, names in study_routes(lab, "POST"):
        for body in bodies if template.startswith("/api/v1") and "/station/" not in template else ():
            paths = [
                template.format(**{name: study.ids.get(name, 10**12) for name in names}) for study in studies
            ]
            first, second = (
                seen(study, call(person, "POST", path, json=body))
                for study, path in zip(studies, paths, strict=True)
            )
            assert first == second and first[0] // 100 == 4, (template, body)


def test_a_blind_label_says_so_and_its_reader_can_take_it_back(twins):
    person, [study, _] = twins
    saved = person.pages.submit(study.page_of("A1"), "Save", {"fields.frost_damage": "damaged"})
    [reading] = [
        event for event in ok(study.api.get(f"{study.page_of('A1')}/events")) if event["step"] == "cut"
    ]
    assert (reading["data"]["blind"], reading["by"]) == (True, person.name)
    assert person.pages.submit(saved, "Undo").status == 200
    assert study.fruit("A1")["stage"] == "cut"


def test_the_list_does_not_give_away_the_order_of_registration(study):
    study.register("K7", "B2", group="frost")
    study.register("M1", "A9", group="control")
    api, path = study.member("technician", blind=True).api, f"/studies/{study.slug}/fruit"
    first = ok(api.get(path, params={"limit": 3}))
    rest = ok(api.get(path, params={"cursor": first["next"]}))
    assert [one["code"] for one in first["items"] + rest["items"]] == ["A9", "B2", "K7", "M1"]
