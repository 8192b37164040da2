import json
import os
import subprocess

import pytest
from jsonschema import Draft202012Validator

from app.web.routing import ApiRoute
from tests.support.lab import every, ok
from tests.support.stocked import calls_of

# Each is bounded by the protocol, the lab's people and rigs, one fruit, or the request itself.
SHORT_LISTS = {
    *("find_fruit", "list_events", "list_fruit_to_grasp", "list_members", "list_stations", "list_tray_maps"),
    *("list_protocol_versions", "get_group_balance", "list_exhibits", "list_latest_files", "list_folders"),
    "list_balances",
}


@pytest.fixture
def document(admin):
    return ok(admin.api.get("/openapi.json"))


def test_each_call_has_its_own_id_a_declared_reply_and_our_errors(document):
    calls = [call for *_, call in calls_of(document)]
    assert len({call["operationId"] for call in calls}) == len(calls)
    assert "ValidationError" not in json.dumps(document)
    assert all(call["responses"]["422"] == {"$ref": "#/components/responses/Error422"} for call in calls)
    bodies = {
        call["operationId"]: body["schema"]
        for call in calls
        for status, reply in call["responses"].items()
        for body in reply.get("content", {}).values()
        if status != "202"
    }
    assert [name for name, schema in bodies.items() if not schema] == []
    reads = {call["operationId"] for method, _, call in calls_of(document) if method == "GET"}
    assert {name for name in reads if bodies[name].get("type") == "array"} == SHORT_LISTS


def test_every_example_fits_its_schema_and_its_model(lab, document):
    routes = {route.name: route for route in lab.app.routes if isinstance(route, ApiRoute)}
    for *_, call in calls_of(document):
        bodies = call.get("requestBody", {}).get("content", {})
        for part in (*bodies.values(), *(one for one in call["parameters"] if "example" in one)):
            schema = part["schema"] | {"components": document["components"]}
            Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER).validate(
                part["example"]
            )
        if body := bodies.get("application/json"):
            assert routes[call["operationId"]].body_field.validate(body["example"])[1] == []


def test_the_commands_on_the_page_run_as_they_stand(lab, admin, study, open_tab, tmp_path):
    tab = open_tab(lab.address, admin)
    tab.goto("/")
    tab.click(".menu summary")
    tab.click("text=API reference")
    (tmp_path / "sheet.csv").write_text("code\nS1\n")
    settings = {
        "TOKEN": admin.api.headers["authorization"].split()[1],
        "FILE": "sheet.csv",
        "NO_PROXY": "*",
        "no_proxy": "*",
    }

    def run(name):
        command = tab.text_content(f"#{name} pre").replace("citrus-demo", study.slug)
        command = command.replace('"station": 1', f'"station": {study.station.id}')
        return subprocess.run(
            ["sh", "-c", command], env=os.environ | settings, cwd=tmp_path, capture_output=True, check=True
        ).stdout

    study.ready_to_grasp("M001")
    study.station.report()
    assert json.loads(run("request_grasp"))["status"] == "requested"
    assert json.loads(run("register_fruit"))["mass_g"] == 182.4
    assert json.loads(run("import_fruit"))["imported"] == 1
    assert [one["code"] for one in every(study.api, f"{study.url}/fruit")] == ["M001", "A-12", "S1"]
    run("download_labels")
    assert (tmp_path / f"{study.slug}-labels.pdf").read_bytes().startswith(b"%PDF")
