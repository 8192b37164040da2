"""Lists page alike, and pages have their REST twins."""

import pytest

from tests.support.lab import every, ok, unique
from tests.support.stocked import LOG, stock
from tests.support.study import CitrusStudy


@pytest.fixture(scope="module")
def stocked(shared_lab):
    study, existing = stock(shared_lab, shared_lab.person("admin"))
    ok(study.api.post("/runs", json={"dataset": existing["dataset_id"], "splits": 1}))
    ok(study.api.post(f"{study.url}/chamber-logs?step=storage", files={"file": LOG}))
    study.grasp(None, reference=True)
    study.register(*"ABCDEFGHIJK")
    ok(study.post("placements", fruit=list("ABCDEFGHIJK"), per_tray=1))
    return study, existing


@pytest.mark.parametrize(
    ("what", "count", "narrowed", "left"),
    [
        ("grasps", 12, {"fruit": "m003", "status": "stored"}, 1),
        ("reference-grasps", 2, {"station": 0}, 0),
        ("runs", 2, {"dataset": 0}, 0),
        ("chamber-logs", 2, {"step": "storage"}, 1),
        ("trays", 11, {}, 11),
    ],
)
def test_pages_of_any_size_hold_the_same_items(stocked, what, count, narrowed, left):
    study, _ = stocked
    address = f"{study.url}/{what}"
    whole = ok(study.api.get(address))
    assert (len(whole["items"]), whole["next"]) == (count, None)
    assert every(study.api, address, limit=1) == whole["items"]
    assert len(every(study.api, address, **narrowed)) == left


def test_users_page_by_name_while_others_are_added(admin):
    stem = unique("u")

    def invite(*endings):
        for ending in endings:
            ok(admin.api.post("/users", json={"name": stem + ending, "roles": ["viewer"]}))

    invite("d", "B", "e")
    first = ok(admin.api.get("/users", params={"search": stem, "limit": 1}))
    invite("a", "c")
    rest = every(admin.api, "/users", search=stem, limit=1, cursor=first["next"], role="viewer")
    assert "".join(one["name"][-1] for one in first["items"] + rest) == "Bcde"
    assert every(admin.api, "/users", search=stem, role="admin") == []


def test_the_page_of_studies_leads_to_earlier_ones(lab, admin):
    name = unique("Kumquats")
    slugs = [CitrusStudy(lab, admin, name=name).slug for _ in range(2)]
    assert [one["slug"] for one in every(admin.api, "/studies", search=name.lower(), limit=1)] == slugs[::-1]
    earlier = admin.pages.get(f"/?search={name}&limit=1").html.find("a", string="Earlier studies")
    assert [one["href"] for one in admin.pages.get(earlier["href"]).html.select(".tile")] == [
        f"/studies/{slugs[0]}"
    ]


def test_a_code_is_found_and_its_grasp_repeated(lab, study):
    code, member = unique("a"), study.member("operator", "technician")
    study.ready_to_grasp(code)
    [found] = ok(member.api.get("/fruit", params={"code": code.upper()}))
    assert (found["study"], ok(member.api.get(f"/fruit/{found['id']}"))["code"]) == (study.slug, code)
    assert ok(lab.person("viewer").api.get("/fruit", params={"code": code})) == []
    study.grasp(code)
    assert ok(member.api.get(f"{study.url}/grasps/waiting")) == []
    [grasp] = every(member.api, f"{study.url}/grasps")
    again = ok(member.api.post(f"/grasps/{grasp['id']}/repeat", json={"reason": "It slipped"}))
    assert ok(member.api.get(f"{study.url}/bench", params={"step": "cut", "code": code}))["lacks_trial"]
    study.grasp(code, **again)
    assert [one["good"] for one in study.fruit(code)["trials"]] == [False, True]


def test_previews_store_nothing(study):
    sheet = ok(study.api.post(f"{study.url}/fruit/import/preview", files={"file": b"ID,Mass (g)\nA1,170\n"}))
    assert sheet == {"new": 1, "columns": {"A": "code", "B": "mass_g:g"}, "deviations": []}
    assert (
        ok(study.api.post(f"{study.url}/chamber-logs/preview?step=frost", files={"file": LOG}))["readings"]
        == 2
    )
    assert every(study.api, f"{study.url}/fruit") == every(study.api, f"{study.url}/chamber-logs") == []
