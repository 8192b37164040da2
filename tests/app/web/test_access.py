import re
from uuid import uuid4

import pytest
from fastapi.routing import iter_route_contexts
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.bundles import frozen, npz, series
from tests.support.lab import ok

OPEN = {
    ("GET", "/healthz"),
    ("GET", "/login"),
    ("POST", "/login"),
    ("GET", "/welcome/{secret}"),
    ("POST", "/welcome/{secret}"),
}


@pytest.fixture
def routes(lab):
    found = {
        (method, route.path)
        for route in iter_route_contexts(lab.app.routes)
        for method in route.methods or ()
    }
    assert found > OPEN
    return sorted(found - OPEN)


def filled(path, **values):
    return re.sub(r"\{(\w+)[^}]*\}", lambda found: str(values.get(found[1], 1)), path)


def turned_away(client, method, path):
    reply = client.request(method, filled(path), follow_redirects=False)
    if path.startswith("/api/"):
        return reply.status_code == 401
    return reply.status_code == 303 and reply.headers["location"].startswith("/login")


def test_only_login_links_static_files_and_health_are_open(lab, routes):
    stranger = lab.client()
    assert [route for route in routes if not turned_away(stranger, *route)] == []
    assert [route.path for route in lab.app.routes if type(route).__name__ == "Mount"] == ["/static"]
    paths = ("/healthz", "/login", "/static/frame.css", "/docs", "/openapi.json")
    assert [stranger.get(path).status_code for path in paths][:3] == [200] * 3
    assert not any(stranger.get(path).is_success for path in paths[3:])


def test_each_kind_of_secret_opens_only_its_own_routes(lab, study, routes):
    of_stations = [route for route in routes if route[1].startswith("/api/v1/station/")]
    of_pages = [route for route in routes if not route[1].startswith("/api/")]
    for client, own in (
        (lab.client(headers=study.station.api.headers), of_stations),
        (lab.client(headers=study.api.headers), set(routes) - {*of_stations, *of_pages}),
        (study.admin.pages.client, of_pages),
    ):
        assert [route for route in routes if route not in own and not turned_away(client, *route)] == []


def test_enrolling_a_station_again_ends_its_old_token(study):
    [name] = [one["name"] for one in ok(study.api.get("/stations")) if one["id"] == study.station.id]
    assert ok(study.api.post("/stations", json={"name": name}))["id"] == study.station.id
    assert study.station.api.post("/claim").status_code == 401


def test_every_form_needs_the_token_of_its_own_session(lab, admin, routes):
    [foreign] = lab.person("admin").pages.get("/tokens").typed("Make a token")["_csrf"]
    forms = [path for method, path in (*routes, *OPEN) if method != "GET" and not path.startswith("/api/")]
    for data in ({}, {"_csrf": foreign}):
        assert dict.fromkeys(forms, 403) == {
            path: admin.pages.client.post(filled(path), data=data).status_code for path in forms
        }


def test_a_form_sent_from_another_site_is_refused(admin):
    admin.pages.client.headers["sec-fetch-site"] = "same-site"
    assert admin.pages.submit("/tokens", "Make a token", {"label": "theirs"}).status == 403
    assert "theirs" not in admin.pages.get("/tokens").text


@pytest.mark.parametrize("path", ["/", "/login", "/nowhere", "/static/page.js", "/api/v1/me"])
def test_replies_allow_no_inline_or_foreign_code(admin, path):
    policy = admin.pages.client.get(path).headers["content-security-policy"]
    sources = {name: allowed for name, *allowed in map(str.split, policy.split(";"))}
    assert sources["default-src"] == sources["frame-ancestors"] == ["'none'"]
    assert sources["script-src"] == sources["style-src"] == ["'self'"]


def test_a_study_is_closed_to_all_but_its_members(lab, study):
    study.ready_to_grasp("A1")
    study.grasp("A1")
    fruit, [grasp] = study.fruit("A1"), ok(study.api.get(f"{study.url}/grasps"))["items"]
    dataset = frozen(study.api, npz(**series()))
    run = ok(study.api.post("/runs", json={"dataset": dataset["id"], "models": ["cnn"], "splits": 1}))
    ids = {
        "slug": study.slug,
        "fruit_id": fruit["id"],
        "trial_id": grasp["trial_id"],
        "grasp_id": grasp["id"],
    }
    ids |= {"dataset_id": dataset["id"], "run_id": run["id"]}
    outsider = lab.person("technician", "operator", "researcher")
    client = lab.client(headers=outsider.api.headers, cookies=outsider.pages.client.cookies)
    paths = [
        route.path
        for route in iter_route_contexts(lab.app.routes)
        if "GET" in (route.methods or ()) and any(f"{{{name}}}" in route.path for name in ids)
    ]
    answers = {path: client.get(filled(path, code="A1", **ids)).status_code for path in paths}
    # A route that needs more in its query may complain of that first.
    assert {path: status for path, status in answers.items() if status not in (404, 422)} == {}
    assert answers["/api/v1/datasets/{dataset_id}/download"] == answers["/trials/{trial_id}"] == 404
    assert outsider.api.post(f"{study.url}/fruit", json={"code": "B1"}).status_code == 404
    assert ok(outsider.api.get("/studies"))["items"] == []

    ok(study.post("members", name=outsider.name))
    assert ok(outsider.api.get(f"{study.url}/fruit/A1"))["id"] == fruit["id"]
    ok(study.api.delete(f"{study.url}/members/{outsider.name}"))
    assert outsider.api.get(f"{study.url}/fruit/A1").status_code == 404


@pytest.mark.parametrize(
    ("role", "allowed"),
    [("viewer", []), ("technician", ["fruit"]), ("operator", ["grasps"]), ("researcher", ["datasets"])],
)
def test_each_role_does_only_its_own_work(study, role, allowed):
    study.finish("A1")
    study.ready_to_grasp("A2")
    member = study.member(role)
    bodies = {"grasps": study.grasp_request("A2", id=str(uuid4())), "fruit": {"code": "B1"}, "datasets": {}}
    replies = {what: member.api.post(f"{study.url}/{what}", json=body) for what, body in bodies.items()}
    assert [what for what, reply in replies.items() if reply.is_success] == allowed
    assert {reply.status_code for reply in replies.values() if not reply.is_success} == {403}
    assert member.api.post("/users", json={"name": "x", "roles": ["admin"]}).status_code == 403
    assert member.api.post("/stations", json={"name": "x"}).status_code == 403


def test_live_news_reaches_only_members_on_our_own_pages(lab, study):
    def listen(person, origin=lab.address):
        cookie = "; ".join(f"{name}={value}" for name, value in person.pages.client.cookies.items())
        address = f"{lab.address.replace('http', 'ws')}{study.url}/live"
        return connect(address, origin=origin, additional_headers={"cookie": cookie}, proxy=None)

    member = study.member("viewer")
    for person, origin in ((lab.person("viewer"), lab.address), (member, "null")):
        with pytest.raises(InvalidStatus, match="403"):
            listen(person, origin)
    study.ready_to_grasp("A1")
    study.station.report()
    with listen(member) as news:
        ok(study.request_grasp("A1"))
        study.station.claim()
        while news.recv(timeout=30) != '{"about":"grasp"}':
            pass
