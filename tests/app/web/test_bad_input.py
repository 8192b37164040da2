"""What spreadsheets, scanners and scripts send by accident is refused, and never crashes a route."""

import json
from urllib.parse import quote

import pytest

from tests.support.bundles import frozen, npz, series

ODD_TEXTS = [
    "a\0b",
    "9" * 30,
    "NaN",
    "1e999",
    "-1",
    "温" * 3000,
    "0001-01-01T00:00+23:00",
    "9999-12-31T23:59-23:00",
]
ODD_VALUES = [
    *ODD_TEXTS,
    "\ud83c",
    10**30,
    1e308,
    float("nan"),
    True,
    None,
    [[]],
    {"\0": 1},
    {"\ud83c": "\ud83c"},
]
CLOSE = {"connection": "close"}


def variants(body):
    """The body with each of its parts in turn replaced by each odd value, and what was changed."""
    for value in ODD_VALUES:
        yield ascii(value)[:30], value
    if isinstance(body, dict):
        yield "odd keys", body | {"a\0b": 1}
        yield "odd keys", body | {"\ud83c": 1}
        for key, part in body.items():
            yield from ((f"{key}: {what}", body | {key: changed}) for what, changed in variants(part))
    elif isinstance(body, list) and body:
        yield from ((what, [changed, *body[1:]]) for what, changed in variants(body[0]))


def crashes_of(client, method, path, body):
    headers = CLOSE | {"content-type": "application/json"}
    return [
        f"{path} {what}"
        for what, changed in variants(body)
        if client.request(method, path, content=json.dumps(changed), headers=headers).is_server_error
    ]


def test_odd_json_is_never_a_server_error(lab, study):
    study.ready_to_grasp("A1")
    at, url = lab.clock.ago(minutes=1), study.url
    recipe = {"models": ["cnn"], "splits": 1, "seed": 0, "max_epochs": 1, "patience": 1}
    calls = {
        "/studies": {"slug": study.slug, "name": "N", "protocol": "citrus-frost", "time_zone": "UTC"},
        "/users": {"name": study.admin.name, "roles": ["viewer"]},
        f"{url}/members": {"name": study.admin.name, "blind": False},
        f"{url}/fruit": {"code": "A1", "mass_g": 1, "group": "frost", "batch": "B", "attributes": {"a": 1}},
        f"{url}/moves": {"fruit": ["A1"], "step": "storage", "place": "P", "at": at},
        f"{url}/records": {"fruit": "A1", "step": "cut", "fields": {"frost_damage": "normal"}, "at": at},
        f"{url}/grasps": study.grasp_request("A1", position=1, reason="R"),
        f"{url}/datasets": {"target": "group"},
        f"/stations/{study.station.id}/release": {"issued_at": at},
        "/runs": {"dataset": frozen(study.api, npz(**series()))["id"], **recipe},
    }
    assert [
        crash for path, body in calls.items() for crash in crashes_of(study.api, "POST", path, body)
    ] == []


@pytest.mark.parametrize(
    "content", [b"", b"{", b"\xff\xfe", b"[" * 100_000, b'{"code": ' + b"9" * 5000 + b"}"]
)
def test_a_body_that_is_not_json_is_refused(study, content):
    reply = study.api.post(
        f"{study.url}/fruit", content=content, headers={"content-type": "application/json"}
    )
    assert (reply.is_client_error, set(reply.json())) == (True, {"detail", "errors"})


def test_odd_addresses_are_never_a_server_error(lab, study):
    study.register("A1")
    client = lab.client(headers={**study.api.headers, **CLOSE}, cookies=study.admin.pages.client.cookies)
    filters = ("limit", "cursor", "search", "sort", "stage", "group", "action")
    shared = ["/studies/{}", "/trials/{}", "/datasets/{}", "/runs/{}", "/runs/1?model={}"]
    shared += [f"{study.url}/fruit?{name}={{}}" for name in filters]
    addresses = [prefix + address for prefix in ("", "/api/v1") for address in shared]
    addresses += ["/fruit/{}", "/find?code={}", "/welcome/{}", "/login?next={}", "/static/{}"]
    addresses += [f"{study.url}/grasp?fruit={{}}", f"/api/v1{study.url}/fruit/{{}}"]
    odd = [*map(quote, ODD_TEXTS), "%ED%A0%BC", "%FF"]
    tried = [address.format(text) for address in addresses for text in odd]
    assert [address[:90] for address in tried if client.get(address).is_server_error] == []


def test_odd_text_in_any_input_is_never_a_server_error(lab, study):
    study.finish("A1")
    study.register("A2")
    dataset = frozen(study.api, npz(**series()))
    pages, crashes = study.admin.pages, []
    pages.client.headers.update(CLOSE)
    pages.client.follow_redirects = False
    for visitor, address, button, sound in (
        (pages, f"{study.url}/register", "Register", {"code": "A1"}),
        (pages, study.page_of("A2"), "Move", {"move": "out frost"}),
        (pages, study.page_of("A2"), "Save the weighing", {}),
        (pages, f"{study.url}/grasp?station={study.station.id}", "Grasp", {"fruit": "A2"}),
        (pages, f"{study.url}/datasets", "Freeze", {}),
        (pages, f"/datasets/{dataset['id']}", "Train", {"splits": "1"}),
        (pages, "/tokens", "Make a token", {}),
    ):
        page = visitor.get(address)
        for name in page.typed(button).keys() - {"_csrf", "_form"}:
            for text in ODD_TEXTS:
                if visitor.submit(page, button, sound | {name: text}).status >= 500:
                    crashes.append(f"{button} {name}={text[:30]!a}")
    assert crashes == []


def test_an_error_can_quote_half_of_an_emoji(study):
    body = json.dumps({"code": "A1", "mass_g": "1\ud83c"})
    reply = study.api.post(f"{study.url}/fruit", content=body, headers={"content-type": "application/json"})
    assert (reply.status_code, "1?" in reply.json()["detail"]) == (422, True)
