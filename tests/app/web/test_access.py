import re
from collections import defaultdict
from pathlib import Path
from uuid import uuid4

import httpx
import pytest
from fastapi.routing import iter_route_contexts
from sqlalchemy.orm import Session
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from app.stations.long_poll import long_poll
from app.web.identity import csrf_token
from devices.simulators.instant import record_grasp
from devices.station.messages import GraspSettings, Specimen
from tests.support.lab import ok
from tests.support.stocked import LOG, calls_of, example_of, filled, upload_previews
from tests.support.study import CitrusStudy, ScriptedStation

# The five roles are members of the study, but for the admin. The blind labeller is a technician. The
# outsider is a technician, an operator and a researcher, in another study.
MEMBERS = {"viewer", "technician", "operator", "researcher", "admin"}
USERS = MEMBERS | {"blind", "outsider"}
STATIONS = {"station", "other station"}
LETS_IN = {
    "anyone": USERS | STATIONS | {"no login", "wrong kind of secret"},
    "signed in": USERS,
    "member, blind too": MEMBERS | {"blind"},
    "member": MEMBERS,
    "technician, blind too": {"technician", "blind", "admin"},
    "technician": {"technician", "admin"},
    "technician or operator": {"technician", "operator", "admin"},
    "technician or researcher": {"technician", "researcher", "admin"},
    "operator": {"operator", "admin"},
    "any operator": {"operator", "outsider", "admin"},
    "researcher": {"researcher", "admin"},
    "any researcher": {"researcher", "outsider", "admin"},
    "admin": {"admin"},
    "station": STATIONS,
    "own station": {"station"},
}
API = "/api/v1"
CAUSE = re.compile(r'(?:"alert">|"detail": ")([^<"]*)')
WHEN = "2024-03-14T10:00:00Z"
# A form is filled from the example of its REST twin. These are the values that no example gives.
FORM_VALUES = {
    "/studies/{slug}/members/remove": {"name": "{name}"},
    "/stations/{station_id}/commands/{command}": {"issued_at": WHEN},
    "/studies/{slug}/model": {"run": "{run_id}", "model": "auto"},
    "/studies/{slug}/print/labels": {"fruit": "M001"},
    "/users/{user_id}": {"roles": "viewer"},
    "/studies/import/files/store": {"slug": "folder"},
}
# The example for the list of fruit has a filter that a blind labeller may not use.
QUERIES = {"/find": {"code": "M001"}, "/studies/{slug}/fruit": {}}
RECORDING = record_grasp(Specimen(seed=1), GraspSettings(hold_s=1))
STATION_REQUESTS = {
    "POST /station/live": {"json": {"grasp": str(uuid4()), "time_s": 0, "pressure": []}},
    "POST /station/status": {"json": {"simulated": True, "gripper": "open"}},
    "POST /station/grasps/{grasp_id}/progress": {"json": {"phase": "closing"}},
    "POST /station/folders/{connection_id}/files": {
        "params": {"name": "T2_1.txt", "saved_at": WHEN, "simulated": True},
        "content": b"text",
    },
    "PUT /station/grasps/{grasp_id}/trial": {"json": RECORDING.model_dump(mode="json")},
    "PUT /station/balance": {"json": {"number": 0}},
}


def read_rules():
    rules = {}
    for line in Path(__file__).with_name("who_may.txt").read_text().splitlines():
        if line.startswith("["):
            rule = line.strip("[]")
        elif line and not line.startswith("#"):
            method, path, *kinds = line.split()
            rules |= {(method, {"api": API, "page": ""}[kind] + path): rule for kind in kinds}
    return rules


RULES = read_rules()


def listen(lab, path, headers, origin=None):
    address = lab.address.replace("http", "ws") + path
    return connect(address, origin=origin or lab.address, additional_headers=headers, proxy=None)


def cookie_of(person):
    return {"cookie": "; ".join(f"{name}={value}" for name, value in person.pages.client.cookies.items())}


class Walk:
    """Sends a route a request that is valid as far as the check of access."""

    def __init__(self, lab, study, tomatoes, existing):
        self.lab, self.existing, admin = lab, existing | {"command": "release"}, study.admin
        people = {role: study.member(role) for role in MEMBERS - {"admin"}} | {"admin": lab.person("admin")}
        people["blind"] = study.member("technician", blind=True)
        (elsewhere := CitrusStudy(lab, admin)).register("M001")
        people["outsider"] = elsewhere.member("technician", "operator", "researcher")
        for who in USERS - {"admin", "outsider"}:
            ok(tomatoes.post("members", name=people[who].name, blind=who == "blind"))
        self.people, self.tomatoes = people, tomatoes
        self.previews = {who: upload_previews(study, people[who]) for who in ("technician", "admin")}
        self.tokens = {who: ok(one.api.get("/tokens"))["items"][0]["id"] for who, one in people.items()}
        self.calls = {call[:2]: call[2] for call in calls_of(ok(admin.api.get("/openapi.json")))}
        self.stations = {"station": study.station, "other station": ScriptedStation(lab, admin)}

    def headers(self, who, path):
        if who == "no login":
            return {}
        if who in STATIONS:
            return {"authorization": self.stations[who].api.headers["authorization"]}
        person = self.people.get(who, self.people["admin"])
        wants_token = path.startswith(API) == (who in USERS)
        return {"authorization": person.api.headers["authorization"]} if wants_token else cookie_of(person)

    def address(self, who, path):
        values = self.existing | {"token_id": self.tokens.get(who, 1)}
        if "{upload_id}" in path:
            preview = self.previews.get(who, self.previews["technician"])[
                "log" if "chamber" in path else "sheet"
            ]
            return preview.path
        if "/exhibits/" in path:
            values["name"] = "scores"
        if path.endswith("/trials/{trial_id}/file"):
            values["trial_id"] = values["file_trial_id"]
        if re.search("/(captures|lamp|folders)", path):
            values["slug"] = self.tomatoes.slug
        return filled(path, values)

    def request(self, method, path):
        twin = re.sub(r":path\}", "}", path.removeprefix(API))
        if twin.startswith("/station/"):
            return STATION_REQUESTS.get(f"{method} {twin}", {})
        call = self.calls.get((method, twin))
        sent = example_of(call, self.existing) if call else {"params": {}}
        sent["params"] = QUERIES.get(twin, sent["params"])
        if path.startswith(API) or method == "GET":
            return sent
        values = {name: text.format_map(self.existing) for name, text in FORM_VALUES.get(path, {}).items()}
        example = {**sent["params"], **sent.get("data", {}), **sent.get("json", {})} | values
        data = {name: value for name, value in example.items() if not isinstance(value, dict)}
        return {"data": data, "files": dict.fromkeys(("file", "files", "photo"), ("log.csv", LOG))}

    def answer(self, who, method, path):
        """Is "let in" or "turned away", unless the server failed."""
        headers, address = self.headers(who, path), self.address(who, path)
        if method == "WS":
            try:
                with listen(self.lab, address, headers):
                    return "let in", ""
            except InvalidStatus as refusal:
                return "turned away", refusal
        sent = self.request(method, path)
        if method == "POST" and not path.startswith(API):
            secret = headers.get("cookie", "").partition("=")[2]
            if RULES[method, path] == "anyone":
                secret, port = "visitor", httpx.URL(self.lab.address).port
                headers |= {"cookie": f"fruitlab_visitor_{port}={secret}"}
            sent["data"]["_csrf"] = csrf_token(secret)
        reply = self.lab.client().request(method, address, headers=headers, **sent)
        to_login = path != "/logout" or who not in USERS
        is_refused = reply.status_code in (401, 403, 404) or (
            to_login and reply.headers.get("location", "").startswith("/login")
        )
        said = f"{reply.status_code} {CAUSE.findall(reply.text)[:1]}"
        return "failed" if reply.is_server_error else "turned away" if is_refused else "let in", said


def test_every_route_has_a_rule(lab):
    routes = [route for route in iter_route_contexts(lab.app.routes) if route.path != "/static"]
    assert {(method, route.path) for route in routes for method in route.methods or ["WS"]} == set(RULES)


def test_every_route_lets_in_those_whom_its_rule_names_and_no_others(lab, stocked, monkeypatch):
    walk = Walk(lab, *stocked)
    # Nothing is saved, so every caller meets the same lab.
    monkeypatch.setattr(Session, "commit", Session.rollback)
    monkeypatch.setitem(long_poll.__kwdefaults__, "within_s", 0)
    wrong = []
    for (method, path), rule in RULES.items():
        for who in sorted(LETS_IN["anyone"]):
            answer, said = walk.answer(who, method, path)
            if answer != ("let in" if who in LETS_IN[rule] else "turned away"):
                wrong.append(f"{method} {path}: {who} {answer}: {said}")
    assert not wrong, "\n".join(wrong)


def test_static_files_are_open_and_the_frameworks_own_pages_are_off(lab):
    paths = ("/static/frame.css", "/docs", "/openapi.json")
    assert [lab.client().get(path).status_code for path in paths] == [200, 404, 404]


def test_enrolling_a_station_again_ends_its_old_token(study):
    [name] = [one["name"] for one in ok(study.api.get("/stations")) if one["id"] == study.station.id]
    assert ok(study.api.post("/stations", json={"name": name}))["id"] == study.station.id
    assert study.station.api.post("/claim").status_code == 401


def test_every_form_needs_the_token_of_its_own_session(lab, admin):
    [foreign] = lab.person("admin").pages.get("/tokens").typed("Make a token")["_csrf"]
    forms = [path for method, path in RULES if method == "POST" and not path.startswith("/api/")]
    for data in ({}, {"_csrf": foreign}):
        assert dict.fromkeys(forms, 403) == {
            path: admin.pages.client.post(filled(path, defaultdict(int)), data=data).status_code
            for path in forms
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


def test_a_study_opens_and_closes_with_membership(lab, study):
    study.register("A1")
    outsider = lab.person("technician", "operator", "researcher")
    assert ok(outsider.api.get("/studies"))["items"] == ok(outsider.api.get("/fruit?code=A1")) == []
    ok(study.post("members", name=outsider.name))
    assert ok(outsider.api.get(f"{study.url}/fruit/A1"))["id"] == study.fruit("A1")["id"]
    ok(study.api.delete(f"{study.url}/members/{outsider.name}"))
    assert outsider.api.get(f"{study.url}/fruit/A1").status_code == 404


def test_live_news_reaches_only_our_own_pages(lab, study):
    address, cookie = f"{study.url}/live", cookie_of(study.member("viewer"))
    with pytest.raises(InvalidStatus, match="403"):
        listen(lab, address, cookie, origin="null")
    study.ready_to_grasp("A1")
    study.station.report()
    with listen(lab, address, cookie) as news:
        ok(study.request_grasp("A1"))
        study.station.claim()
        while news.recv(timeout=30) != '{"about":"grasp"}':
            pass
