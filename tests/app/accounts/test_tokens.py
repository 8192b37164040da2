import pytest
from sqlalchemy import func, select

from app.core.database import Base
from tests.support.lab import every, ok
from tests.support.stocked import calls_of, send_example, stock
from tests.support.study import CitrusStudy


@pytest.fixture(scope="module")
def stocked(shared_lab):
    study, existing = stock(shared_lab, shared_lab.person("admin"))
    return study, existing, calls_of(ok(study.api.get("/openapi.json")))


def token_of(lab, person, **scope):
    return lab.api(ok(person.api.post("/tokens", json={"label": "test"} | scope))["token"])


def row_counts(lab):
    with lab.transaction() as work:
        return {
            name: work.db.scalar(select(func.count()).select_from(table))
            for name, table in Base.metadata.tables.items()
        }


def test_a_read_only_token_reads_and_never_writes(lab, stocked):
    study, existing, calls = stocked
    reader = token_of(lab, study.admin)
    before = row_counts(lab)
    answers = {
        call["operationId"]: send_example(reader, method, path, call, existing)
        for method, path, call in calls
    }
    writes = {call["operationId"] for method, _, call in calls if method != "GET"}
    # A prediction stores nothing, and this run has no model yet.
    assert {name: answers[name].status_code for name in writes if "only read" not in answers[name].text} == {
        "predict": 404
    }
    assert all(
        answers[name].is_success for name in ("list_fruit", "get_trial", "download_dataset", "get_run")
    )
    assert row_counts(lab) == before


def test_a_token_for_one_study_reaches_nothing_else(lab, stocked):
    other, existing, calls = stocked
    own = CitrusStudy(lab, other.admin)
    own.register("M001")
    narrow = token_of(lab, other.admin, access="write", studies=[own.slug])
    answers = {
        call["operationId"]: send_example(narrow, method, path, call, existing)
        for method, path, call in calls
    }
    open_to_it = {
        "who_am_i",
        "get_openapi_document",
        "shipped_protocols",
        "list_studies",
        "find_fruit",
        "list_stations",
        "stop_gripper",
    }
    refused = {name: reply.status_code for name, reply in answers.items() if name not in open_to_it}
    # Release is let through to the check of its time, which the example fails.
    assert {name: status for name, status in refused.items() if status not in (403, 404)} == {
        "release_gripper": 409
    }
    assert [
        name for name in open_to_it if not answers[name].is_success or other.slug in answers[name].text
    ] == []
    assert [one["slug"] for one in every(narrow, "/studies")] == [own.slug]
    assert [one["study"] for one in answers["find_fruit"].json()] == [own.slug]
    assert ok(narrow.post(f"{own.url}/fruit", json={"code": "B1"}))["code"] == "B1"
    assert narrow.post(f"{own.url}/datasets", json={"studies": [other.slug]}).status_code in (404, 422)


def test_a_token_expires_and_can_not_make_a_secret_that_outlives_it(lab, admin):
    brief, user_id = token_of(lab, admin, access="write", days=1), ok(admin.api.get("/me"))["id"]
    for path, body in (
        ("/tokens", {"label": "for ever"}),
        (f"/users/{user_id}/link", None),
        ("/users", {"name": f"{admin.name}-2", "roles": ["admin"]}),
        ("/stations", {"name": admin.name}),
    ):
        assert "A token with limits" in brief.post(path, json=body).text
    lab.clock.advance(hours=23)
    assert brief.get("/me").status_code == 200
    lab.clock.advance(hours=1)
    assert brief.get("/me").status_code == 401
    assert "Expired" in admin.pages.get("/tokens").text


def test_a_token_is_scoped_in_the_browser_and_revoked_by_rest(lab, study):
    chosen = {"label": "notebook", "studies": study.slug, "days": "30"}
    api = lab.api(study.admin.pages.submit("/tokens", "Make a token", chosen).html.select_one("#secret").text)

    def listed():
        return every(study.api, "/tokens", limit=1)[0]

    made = listed()
    assert (made["access"], made["studies"], made["last_used_at"]) == ("read", [study.slug], None)
    uses = []
    for minutes in (0, 4, 2):
        lab.clock.advance(minutes=minutes)
        ok(api.get(study.url))
        uses.append(listed()["last_used_at"])
    assert uses[0] == uses[1] < uses[2]
    assert lab.person("admin").api.delete(f"/tokens/{made['id']}").status_code == 404
    ok(study.api.delete(f"/tokens/{made['id']}"))
    assert api.get(study.url).status_code == 401


@pytest.mark.parametrize("has_study", [True, False])
def test_a_token_must_name_studies_of_its_user(lab, study, has_study):
    reply = lab.person("viewer").api.post("/tokens", json={"label": "x", "studies": [study.slug] * has_study})
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, "studies")
