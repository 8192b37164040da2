from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select, text

from app.resending.fingerprint import Fingerprint
from app.resending.models import KeptReply
from tests.support.lab import eventually, every, ok, running_lab, unique

KEY = {"idempotency-key": "first"}


def number(study, api=None, count=2):
    return (api or study.api).post(f"{study.url}/numbering", json={"count": count}, headers=KEY)


def fruit_in(study):
    return len(every(study.api, f"{study.url}/fruit"))


def kept(lab):
    with lab.transaction() as work:
        return work.db.scalars(select(KeptReply)).all()


def test_a_write_sent_again_is_done_once_even_by_another_server(study, database_url):
    first = number(study)
    with running_lab(database_url) as restarted:
        again = number(study, restarted.client("/api/v1", headers=study.api.headers))
    assert (again.status_code, again.content, fruit_in(study)) == (201, first.content, 2)
    assert ("idempotent-replayed" in first.headers, again.headers["idempotent-replayed"]) == (False, "true")


def test_a_second_sending_waits_for_the_first(lab, study):
    def waiting():
        with lab.transaction() as work:
            return work.db.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted"))

    with ThreadPoolExecutor() as pool, lab.transaction() as holder:
        holder.db.execute(text("SELECT FROM study WHERE slug = :slug FOR UPDATE"), {"slug": study.slug})
        sendings = [pool.submit(number, study) for _ in range(3)]
        eventually(lambda: waiting() == 3)
    assert (len({ok(one.result())["action"] for one in sendings}), fruit_in(study)) == (1, 2)


def test_the_write_and_its_reply_are_stored_together_or_not_at_all(study, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("app.resending.service._CLEAR", text("SELECT pg_terminate_backend(pg_backend_pid())"))
        assert (number(study).status_code, fruit_in(study)) == (503, 0)
    assert (number(study).status_code, fruit_in(study)) == (201, 2)


def test_a_key_belongs_to_one_request_of_one_user(study):
    assert number(study, count=0).status_code == 422
    ok(number(study))
    for reply in (
        number(study, count=3),
        study.api.post(f"{study.url}/numbering?x=1", json={"count": 2}, headers=KEY),
    ):
        assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, "Idempotency-Key")
    ok(number(study, study.member("technician").api))
    assert fruit_in(study) == 4


def test_keys_expire_and_are_cleared(lab, study):
    ok(number(study))
    ok(study.api.post(f"{study.url}/fruit", json={"code": "A"}, headers={"idempotency-key": "other"}))
    lab.clock.advance(days=7, minutes=1)
    ok(number(study))
    assert (fruit_in(study), [one.key for one in kept(lab)]) == (5, ["first"])


def test_an_upload_is_the_same_whatever_its_boundary(study):
    first, again, other = (
        study.api.post(f"{study.url}/fruit/import", files={"file": ("a.csv", sheet)}, headers=KEY)
        for sheet in (b"code\nA1\n", b"code\nA1\n", b"code\nA2\n")
    )
    assert first.request.headers["content-type"] != again.request.headers["content-type"]
    assert (ok(first)["imported"], ok(again)["imported"], other.status_code) == (1, 1, 422)


def test_a_reply_without_a_body_is_given_again(study):
    address = f"{study.url}/members/{study.member('viewer').name}"
    assert [study.api.delete(address, headers=KEY).status_code for _ in range(2)] == [204, 204]


@pytest.mark.parametrize(
    ("path", "secret"), [("/tokens", "token"), ("/stations", "token"), ("/users", "link")]
)
def test_a_secret_is_kept_sealed_and_opens_only_for_the_same_token(lab, admin, path, secret):
    name = unique("new")
    body = {
        "/tokens": {"label": name},
        "/stations": {"name": name},
        "/users": {"name": name, "roles": ["viewer"]},
    }[path]
    first, again = (ok(admin.api.post(path, json=body, headers=KEY)) for _ in range(2))
    assert first == again
    assert not any(first[secret][-40:].encode() in one.body for one in kept(lab))
    sibling = lab.api(ok(admin.api.post("/tokens", json={"label": "x", "access": "write"}))["token"])
    assert sibling.post(path, json=body, headers=KEY).status_code == 422


@pytest.mark.parametrize("key", [b"", b"a b", b"k" * 256, b"\xe9"])
def test_an_odd_key_is_refused(study, key):
    reply = study.api.post(f"{study.url}/numbering", json={"count": 1}, headers={"idempotency-key": key})
    assert (reply.status_code, fruit_in(study)) == (422, 0)


@given(st.lists(st.text("-xyz\r\n", max_size=12), max_size=4), st.integers(1, 9), st.integers(1, 9))
def test_a_fingerprint_depends_on_neither_the_boundary_nor_how_the_body_arrives(parts, one_size, other_size):
    def fingerprint(parts, boundary, size):
        body, found = f"--{boundary}".join(parts).encode(), Fingerprint("POST /", boundary.encode())
        for start in range(0, len(body), size):
            found.add(body[start : start + size])
        return found.sha256()

    assert fingerprint(parts, "ab", one_size) == fingerprint(parts, "cdefg", other_size)
    assert fingerprint([*parts, "x"], "ab", one_size) != fingerprint([*parts, "y"], "ab", one_size)


def test_a_reply_is_not_given_again_to_one_who_has_lost_the_right_to_it(lab, study):
    person = study.member("technician")
    ok(number(study, person.api))
    ok(study.post("members", name=person.name, blind=True))
    assert number(study, person.api).status_code == 403
    study.api.delete(f"{study.url}/members/{person.name}")
    assert number(study, person.api).status_code == 404
    ok(study.post("members", name=person.name))
    assert number(study, person.api).headers["idempotent-replayed"] == "true"
    [user] = ok(study.api.get("/users", params={"search": person.name}))["items"]
    ok(study.api.put(f"/users/{user['id']}", json={"roles": ["viewer"], "active": True}))
    assert (number(study, person.api).status_code, fruit_in(study)) == (403, 2)
