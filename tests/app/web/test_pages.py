"""Every page, filled, in a real browser at the width of a phone."""

from itertools import islice
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from fastapi.routing import iter_route_contexts

from app.demo.tomato import files_of
from devices.simulators.tomato import Tomato
from tests.support.bundles import frozen, npz, series
from tests.support.jobs import work_off
from tests.support.lab import ok
from tests.support.stocked import filled, upload_previews

PHONE = {"width": 360, "height": 740}
NO_PAGES = {
    "/healthz",
    "/api-reference/openapi.json",
    "/chamber-logs/{log_id}/file",
    "/datasets/{dataset_id}/download",
    "/fruit/{fruit_id}/photos/{sha256}",
    "/runs/{run_id}/exhibits/{name}",
    "/runs/{run_id}/model",
    "/studies/{slug}/balances",
    "/studies/{slug}/eln",
    "/studies/{slug}/export",
    "/trials/{trial_id}/file",
}
# What is folded away is checked too, but not every one of a long list of like entries.
UNFOLD = """() => [...document.querySelectorAll("main details")].slice(0, 12).forEach((one) => {
    one.removeAttribute("name");
    one.open = true;
})"""
SERIOUS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(({impact}) => impact === "serious" || impact === "critical")
    .map(({id, nodes}) => `${id} in ${nodes.length}: ${nodes[0].html.slice(0, 120)}`)"""


class Inspector:
    def __init__(self, browser, lab, person):
        self.findings = []
        self.context = browser.new_context(base_url=lab.address, viewport=PHONE)
        for name, value in person.pages.client.cookies.items():
            self.context.add_cookies([{"name": name, "value": value, "url": lab.address}])
        self.tab, self.own_hosts = self.context.new_page(), {urlsplit(lab.address).netloc, ""}
        self.tab.on("console", self.note_message)
        self.tab.on("pageerror", lambda error: self.note(error.message))
        self.tab.on("request", self.note_request)
        self.tab.on("websocket", self.note_request)
        self.tab.add_init_script(Axe().axe_script)

    def note(self, finding):
        self.findings.append(f"{self.tab.url}: {finding}")

    def note_message(self, message):
        # Chromium logs the status of an error page itself, which `visit` checks.
        is_own_status = "status of 4" in message.text and message.location["url"] == self.loading
        if message.type == "error" and not is_own_status:
            self.note(message.text)

    def note_request(self, request):
        if urlsplit(request.url).netloc not in self.own_hosts:
            self.note(f"calls {request.url}")
        if getattr(request, "resource_type", None) == "document":
            self.loading = request.url

    def visit(self, address, status=200):
        if (answered := self.tab.goto(address).status) != status:
            self.note(f"answered {answered}")
        self.inspect()

    def inspect(self):
        self.tab.evaluate(UNFOLD)
        if (width := self.tab.evaluate("document.documentElement.scrollWidth")) > PHONE["width"]:
            self.note(f"is {width} px wide")
        for finding in self.tab.evaluate(SERIOUS):
            self.note(finding)


@pytest.fixture
def inspector(browser, lab, stocked):
    inspector = Inspector(browser, lab, stocked[0].admin)
    yield inspector
    inspector.context.close()


def drop(person, page, files):
    form = {"_csrf": person.pages.get("/tokens").typed("Make a token")["_csrf"]}
    assert person.pages.client.post(
        page, data=form, files=[("files", one) for one in files.items()]
    ).is_success


def test_every_page_is_accessible_quiet_and_keeps_to_its_own_host(lab, stocked, inspector, tmp_path):
    study, tomatoes, existing = stocked
    admin, run = study.admin, f"/runs/{existing['run_id']}"
    dataset = frozen(admin.api, npz(**series()))
    attending = ok(
        admin.api.post(
            "/runs", json={"dataset": dataset["id"], "models": ["transformer"], "splits": 1, "max_epochs": 1}
        )
    )
    ok(admin.api.post(f"{run}/analyses", json={"kind": "occlusion"}))
    work_off(lab)
    ok(study.post("placements", fruit=["M011"], onto="T1"))
    [row, *_] = ok(admin.api.get(f"{run}/rows?model=auto"))["items"]
    [attended, *_] = ok(admin.api.get(f"/runs/{attending['id']}/rows?model=transformer"))["items"]
    drop(
        admin,
        f"{tomatoes.url}/captures",
        {file.name: file.data for file in islice(files_of("T2", Tomato(2)), 3)} | {"stray.txt": b"?"},
    )
    drop(
        admin, "/studies/import/files", {f"firm/F{n}.csv": f"time,force\n0,1\n1,{n}".encode() for n in (1, 2)}
    )
    previews = upload_previews(study, admin)
    (report := tmp_path / "report.html").write_bytes(admin.pages.client.get(f"{run}/report").content)
    addresses = {
        "/find": ["/find?code=M001&study=" + study.slug],
        "/comparison": [f"/comparison?run={existing['run_id']}&run={attending['id']}"],
        "/runs/{run_id}": [run, f"/runs/{attending['id']}"],
        "/runs/{run_id}/report": [report.as_uri()],
        "/runs/{run_id}/rows/{number}": [
            f"{run}/rows/{row['row']}",
            f"/runs/{attending['id']}/rows/{attended['row']}",
        ],
        "/studies/{slug}/bench": [f"{study.url}/bench?step=cut&code=M011"],
        "/studies/{slug}/captures": [f"{tomatoes.url}/captures"],
        "/studies/{slug}/print/worksheet": [f"{study.url}/print/worksheet?step=cut"],
        "/studies/{slug}/signals": [f"{study.url}/signals", f"{tomatoes.url}/signals"],
        "/studies/{slug}/import/{upload_id}": [str(previews["sheet"])],
        "/studies/{slug}/chambers/import/{upload_id}": [str(previews["log"])],
        "/trials/{trial_id}": [f"/trials/{existing[name]}" for name in ("trial_id", "file_trial_id")],
    }
    assert "attribution" in admin.pages.get(addresses["/runs/{run_id}/rows/{number}"][1]).text
    assert admin.pages.get(run).html.select("#occlusion .plot")
    paths = {route.path for route in iter_route_contexts(lab.app.routes) if "GET" in (route.methods or ())}
    assert paths > NO_PAGES | addresses.keys()
    for path in sorted(paths - NO_PAGES):
        if not path.startswith("/api/"):
            for address in addresses.get(path) or [filled(path, existing)]:
                inspector.visit(address)

    inspector.visit("/nowhere", 404)
    inspector.visit("/find?code=nothing", 404)
    inspector.tab.goto(f"{study.url}/register")
    inspector.tab.fill("main [name=code]", "M001")
    with inspector.tab.expect_navigation():
        inspector.tab.press("main [name=code]", "Enter")
    assert inspector.tab.is_visible(".message.bad")
    inspector.inspect()
    inspector.context.clear_cookies()
    inspector.visit("/login")
    assert not inspector.findings, "\n".join(inspector.findings)


def test_the_inspector_finds_each_kind_of_fault(lab, inspector):
    # The same server by another name is another origin.
    away = lab.address.replace("127.0.0.1", "localhost") + "/static/logo.svg"
    page = f"""<!doctype html><html lang="en"><title>Faults</title><input><img alt="" src="{away}">
        <p style="width: 900px">Wide</p><script>console.error("Loud")</script>"""
    inspector.tab.route("**/faults", lambda route: route.fulfill(body=page, content_type="text/html"))
    inspector.visit("/faults")
    for fault in ("label in 1", "px wide", "Loud", f"calls {away}"):
        assert fault in "\n".join(inspector.findings)
