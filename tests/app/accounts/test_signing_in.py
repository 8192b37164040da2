import pytest

from tests.support.lab import ok, unique
from tests.support.visitor import Visitor

PASSWORD = " pass wörd 🍊 "
ACCEPT = "Set the password and sign in"


@pytest.fixture
def newcomer(lab):
    return lambda: Visitor(lab.client(follow_redirects=True))


@pytest.fixture
def invited(admin):
    return ok(admin.api.post("/users", json={"name": unique("Ana"), "roles": ["technician"]}))


@pytest.fixture
def signed_in(newcomer, invited):
    visitor = newcomer()
    visitor.submit(invited["link"], ACCEPT, {"password": PASSWORD})
    assert is_signed_in(visitor)
    return visitor


def is_signed_in(visitor):
    return visitor.get("/tokens").reply.url.path == "/tokens"


def sign_in(visitor, name, password=PASSWORD, address="/login"):
    return visitor.submit(address, "Sign in", {"name": name, "password": password})


def test_a_link_survives_a_short_password_and_works_once(newcomer, invited):
    visitor = newcomer()
    page = visitor.submit(invited["link"], ACCEPT, {"password": "short"})
    assert (page.status, "at least 10 characters" in page.messages) == (422, True)
    visitor.submit(page, ACCEPT, {"password": PASSWORD})
    assert (is_signed_in(visitor), newcomer().get(invited["link"]).status) == (True, 404)


def test_a_link_lasts_three_days(lab, newcomer, invited):
    lab.clock.advance(days=3)
    assert newcomer().get(invited["link"]).status == 404


def test_the_link_of_a_deactivated_user_sets_no_password(admin, newcomer, invited):
    ok(admin.api.put(f"/users/{invited['id']}", json={"roles": ["viewer"], "active": False}))
    assert newcomer().get(invited["link"]).status == 404


def test_signing_in_leads_to_the_page_that_was_wanted(newcomer, invited, signed_in):
    page = sign_in(newcomer(), invited["name"].upper(), address="/tokens")
    assert page.reply.url.path == "/tokens"


@pytest.mark.parametrize(
    "elsewhere", ["//elsewhere.invalid", "/\\elsewhere.invalid", "http://elsewhere.invalid"]
)
def test_signing_in_never_leads_to_another_site(lab, invited, signed_in, elsewhere):
    typed = {"name": invited["name"], "password": PASSWORD, "next": elsewhere}
    reply = Visitor(lab.client()).submit("/login", "Sign in", typed).reply
    assert reply.headers["location"] == "/"
    assert "HttpOnly" in reply.headers["set-cookie"]


def test_a_wrong_name_and_a_wrong_password_look_alike(newcomer, invited, signed_in):
    for name in (invited["name"], "nobody"):
        page = sign_in(newcomer(), name, "not the password")
        assert (page.status, page.messages) == (422, "The name or the password is wrong.")
        assert (page.typed("Sign in")["name"], "not the password" in page.reply.text) == ([name], False)


def test_a_session_ends_at_sign_out(signed_in):
    signed_in.submit("/tokens", "Sign out")
    assert not is_signed_in(signed_in)


def test_a_session_lasts_two_weeks(lab, signed_in):
    lab.clock.advance(days=14)
    assert not is_signed_in(signed_in)


def test_a_new_password_ends_the_other_sessions(admin, newcomer, invited, signed_in):
    link = ok(admin.api.post(f"/users/{invited['id']}/link"))["link"]
    newcomer().submit(link, ACCEPT, {"password": "another password"})
    assert (is_signed_in(signed_in), sign_in(newcomer(), invited["name"]).status) == (False, 422)


def test_a_token_is_shown_once_and_can_be_revoked(lab, invited, signed_in):
    token = signed_in.submit("/tokens", "Make a token", {"label": "notebook"}).html.select_one("#secret").text
    api = lab.client("/api/v1", headers={"authorization": f"Bearer {token}"})
    assert ok(api.get("/me"))["name"] == invited["name"]
    assert token not in signed_in.get("/tokens").reply.text
    signed_in.submit("/tokens", "Revoke")
    assert api.get("/me").status_code == 401


def test_deactivating_ends_sessions_and_tokens_at_once(lab, admin):
    person = lab.person("researcher")
    user_id = ok(person.api.get("/me"))["id"]
    ok(admin.api.put(f"/users/{user_id}", json={"roles": ["researcher"], "active": False}))
    assert (person.api.get("/me").status_code, is_signed_in(person.pages)) == (401, False)


def test_an_admin_cannot_lock_themselves_out(admin):
    address = f"/users/{ok(admin.api.get('/me'))['id']}"
    for change in ({"roles": ["viewer"]}, {"roles": ["admin"], "active": False}):
        assert admin.api.put(address, json=change).status_code == 422
